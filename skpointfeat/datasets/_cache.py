"""The folder that keeps downloads and converted arrays. An entry is whole, or absent."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .._typing import Floats
from ._conventions import PathLike, absolute

#: Names the folder of converted arrays. Raise it if their layout or meaning changes, and keep
#: reading the earlier ones: their archive may be gone.
FORMAT = "v1"


def get_data_home(data_home: PathLike | None = None) -> Path:
    """Give the folder that holds downloads and converted arrays.

    Parameters
    ----------
    data_home : path, optional
        By default, the environment variable ``SKPOINTFEAT_DATA``, or ``~/skpointfeat_data``.

    Examples
    --------
    >>> from skpointfeat.datasets import get_data_home
    >>> get_data_home("~/clouds").name
    'clouds'
    """
    return absolute(data_home or os.environ.get("SKPOINTFEAT_DATA") or "~/skpointfeat_data")


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Give a path to write a file or folder at, which becomes ``target`` if nothing is raised."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        # Otherwise, a power cut could leave the new name on unwritten data.
        for path in filter(Path.is_file, Path(scratch).rglob("*")):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        try:
            draft.rename(target)
        except OSError:
            # Another process may have finished the same work first.
            if not target.exists():
                raise


def cached_arrays(
    entry: Path, keys: Sequence[str], convert: Callable[[], Mapping[str, Any]]
) -> list[Any]:
    """Give some arrays of a cache entry, mapped read-only. ``convert`` makes an absent entry."""
    if not entry.exists():
        arrays = convert()
        with staged(entry) as draft:
            draft.mkdir()
            for key, array in arrays.items():
                np.save(draft / f"{key}.npy", array, allow_pickle=False)
    try:
        return [np.load(entry / f"{key}.npy", mmap_mode="r") for key in keys]
    except (EOFError, FileNotFoundError, ValueError) as error:
        raise OSError(f"{entry} is damaged ({error}). Delete it to have it made again.") from error


def cached_clouds(
    entry: Path, convert: Callable[[], Sequence[tuple[str, Floats]]]
) -> list[tuple[str, Floats]]:
    """Give the named clouds of a cache entry, read-only. ``convert`` makes an absent entry."""

    def stacked() -> dict[str, Any]:
        names, clouds = zip(*convert(), strict=True)
        sizes = np.array([len(cloud) for cloud in clouds], np.int64)
        return {"names": names, "sizes": sizes, "points": np.vstack(clouds, dtype=np.float32)}

    names, sizes, points = cached_arrays(entry, ["names", "sizes", "points"], stacked)
    clouds = np.split(np.asarray(points), np.cumsum(sizes)[:-1])
    return list(zip(names.tolist(), clouds, strict=True))
