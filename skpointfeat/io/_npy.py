"""NPY, NumPy's format."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._validation import could_be_transposed
from ._contents import Contents, FileFault
from ._fields import by_name, by_position


def read_npy(path: Path, columns: Sequence[str] | None) -> Contents:
    """Read a table, or an array of records."""
    # Mapping refuses pickles, and checks the declared shape against the file's size.
    array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    if array.dtype.names:
        return Contents({name: array.ravel()[name] for name in array.dtype.names})
    if array.size == 0:
        raise FileFault("it holds no points.")
    if array.ndim != 2 or array.shape[1] < 3:
        raise FileFault(f"its shape is {array.shape}, but one cloud is (n_points, 3 + channels).")
    if columns is not None:
        return Contents(by_name(columns, list(array.T)))
    if could_be_transposed(array.shape):
        raise FileFault(
            f"its shape is {array.shape}, so it looks transposed. Use numpy.load(path).T, or name "
            "its columns with columns=."
        )
    return Contents(by_position(list(array.T)))
