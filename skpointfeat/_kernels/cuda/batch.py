"""A batch on the GPU as kernels see it: a table that says where each cloud lies."""

from typing import Any

import numpy as np

from ..._typing import Floats, Integers
from .arrays import on_gpu, to_gpu
from .runtime import blocks_for, cupy, launch
from .source import BLOCK

# Enough blocks to fill a device. A small cloud leaves most of its share idle.
_MOST_BLOCKS = 16384


def records(*fields: Any) -> Any:
    """Upload a C struct for each cloud, from a column or several of each 8-byte field."""
    columns = [np.asarray(f, np.result_type(f, np.int64)).view(np.int64) for f in fields]
    return to_gpu(np.column_stack(columns))


class Clouds:
    """A 3-D CuPy array or a list of 2-D ones, of float32 or float64. Nothing is copied."""

    def __init__(self, batch: Any) -> None:
        self._batch = batch  # The table's addresses must stay valid.
        if on_gpu(batch):
            rows = np.tile(np.array(_layout(batch[0]), np.int64), (len(batch), 1))
            rows[:, 0] += np.arange(len(batch)) * batch.strides[0]
        else:
            rows = np.array([_layout(cloud) for cloud in batch], np.int64)
        self.width: int = batch[0].shape[1]
        self.is_single, self.sizes = rows[:, 3] == 1, rows[:, 4]
        self.starts, self.n_points = np.cumsum(self.sizes) - self.sizes, int(self.sizes.sum())
        self.table = records(rows, self.starts)

    def __len__(self) -> int:
        return len(self.sizes)

    def grid(self, items_in_row: float = 1) -> tuple[int, int]:
        """Give the grid for a kernel that calls ``for_each_in_cloud``."""
        wanted = blocks_for(int(self.sizes.max() * items_in_row) + 1, 4 * BLOCK)
        return len(self), min(wanted, 1 + _MOST_BLOCKS // len(self))

    def holding_values_beyond(self, limit: float) -> Integers:
        """Give the clouds that hold NaN, or a value of greater size than ``limit``."""
        flags = cupy().zeros(len(self), np.int32)
        launch("flag_values_beyond", self.grid(self.width), self.table, self.width, limit, flags)
        return np.flatnonzero(flags.get())

    def copy_to(self, out: "Clouds") -> None:
        """Fill the first columns of as many clouds of the same sizes."""
        launch("copy_columns", self.grid(self.width), self.table, self.width, out.table)

    def set_points(self, points: Any) -> None:
        """Overwrite x, y and z, from one float64 array of all the clouds' points."""
        launch("set_points", self.grid(), self.table, points)

    def turn_columns(self, first: int, matrices: Floats) -> None:
        """Multiply three columns in place, by one 3 x 3 matrix or by one for each cloud."""
        launch("turn_columns", self.grid(), self.table, first, self.matrices(matrices))

    def matrices(self, matrices: Floats) -> Any:
        """Upload a 3 x 3 matrix for each cloud, given those or one for all."""
        return to_gpu(np.broadcast_to(matrices, (len(self), 3, 3)).copy(), np.float64)


def _layout(cloud: Any) -> tuple[int, ...]:
    return cloud.data.ptr, *cloud.strides, cloud.itemsize == 4, len(cloud)
