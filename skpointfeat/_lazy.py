"""A batch whose clouds are read when they are needed."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ._typing import Floats


class LazyClouds:
    """A sequence of clouds that holds only where they are, and reads one at each access.

    A slice, a mask or an array of indices gives another ``LazyClouds``, so cross-validation
    reads nothing, and a worker process is sent only the sources.

    Parameters
    ----------
    read : callable
        Takes a source and gives its cloud as an array, the same one every time. For worker
        processes, it must pickle.
    sources : sequence
        One entry for each cloud, such as a path. Errors name a cloud by it.

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat.datasets import LazyClouds
    >>> clouds = LazyClouds(lambda n_points: np.zeros((n_points, 3)), [10, 20, 30])
    >>> clouds[[2, 0]], clouds[1].shape
    (<LazyClouds of 2 clouds>, (20, 3))
    """

    def __init__(self, read: Callable[[Any], Floats], sources: Sequence[Any]) -> None:
        self.read, self.sources = read, list(sources)

    @property
    def shape(self) -> tuple[int]:
        """The number of clouds. With it, scikit-learn takes subsets as it does of an array."""
        return (len(self.sources),)

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[Floats]:
        return map(self._read, self.sources)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            return self._read(self.sources[key])
        if isinstance(key, slice):
            return LazyClouds(self.read, self.sources[key])
        return LazyClouds(self.read, [self.sources[i] for i in np.arange(len(self))[key]])

    def _read(self, source: Any) -> Floats:
        try:
            return self.read(source)
        except Exception as error:
            error.add_note(f"This was while reading the cloud {source}.")
            raise

    def __repr__(self) -> str:
        return f"<LazyClouds of {len(self):,} clouds>"
