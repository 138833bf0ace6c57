"""A few clouds' coordinates as columns, for kernels that take them all in one call."""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Batch, Floats, Integers
from .jit import inner, kernel
from .local import EPS64, snap_to_decimals, tie_tolerance
from .runs import lanes_before, median
from .selection import new_keys
from .simd import LANES, fma, greatest, load, repeat, store, total, where
from .tree import padded

_EPS = {kind: float(np.finfo(kind).eps) for kind in (np.float32, np.float64)}


class Columns(NamedTuple):
    """Clouds about their local origins, as ``localise`` defines them."""

    #: One (3, padded size) block after another, zero in the padding.
    values: Floats
    #: Where each cloud's block starts, in points.
    starts: Integers
    sizes: Integers
    origins: Floats
    #: As in ``Local``.
    eps: Floats
    offsets: Floats


def stacked(clouds: Batch) -> Floats:
    """Give all the clouds' rows as one array, with no copy if they are that already."""
    if isinstance(clouds, np.ndarray):
        return clouds.reshape(-1, clouds.shape[2])
    return clouds[0] if len(clouds) == 1 else np.concatenate(clouds)


@kernel
def block_at(values: Floats, start: int, size: int) -> Floats:
    """Give one cloud's x, y and z."""
    return values[3 * start : 3 * (start + padded(size))].reshape(3, padded(size))


@kernel
def _transpose(rows: Floats, columns: Columns) -> None:
    first = start = 0
    for cloud in range(len(columns.sizes)):
        columns.starts[cloud] = start
        xyz = block_at(columns.values, columns.starts[cloud], columns.sizes[cloud])
        for i in range(columns.sizes[cloud]):
            at = np.uint64(first + i)
            xyz[0, i], xyz[1, i], xyz[2, i] = rows[at, 0], rows[at, 1], rows[at, 2]
        first, start = first + columns.sizes[cloud], start + xyz.shape[1]


@inner
def _subtract(xyz: Floats, axis: int, at: int, size: int, amount: float) -> None:
    store(xyz, (axis, at), where(lanes_before(size, at), load(xyz, (axis, at)) - amount, 0))


@kernel
def _localise(columns: Columns, key: Floats, order: Integers) -> None:
    for cloud in range(len(columns.sizes)):
        start, size = columns.starts[cloud], columns.sizes[cloud]
        xyz, offset = block_at(columns.values, start, size), 0.0
        for axis in range(3):
            middle = columns.origins[cloud, axis] = median(xyz, axis, size, key, order)
            for at in range(0, size, LANES):
                _subtract(xyz, axis, at, size, middle)
            offset = max(offset, abs(middle))
        flat = columns.values[3 * start : 3 * start + xyz.size]
        if snap_to_decimals(flat, columns.eps[cloud], offset):
            columns.eps[cloud], offset = EPS64, 0.0
        columns.offsets[cloud] = offset


def local_columns(clouds: Batch, rows: Floats) -> Columns:
    """Lay out clouds whose ``stacked`` rows are given."""
    sizes, count = [len(cloud) for cloud in clouds], len(clouds)
    columns = Columns(
        np.empty(3 * (len(rows) + LANES * count)),
        np.empty(count, np.int64),
        np.array(sizes),
        np.empty((count, 3)),
        np.array([_EPS.get(cloud.dtype.type, EPS64) for cloud in clouds]),
        np.empty(count),
    )
    kind = np.float32 if rows.dtype.type is np.float32 else np.float64
    _transpose(np.ascontiguousarray(rows, kind), columns)
    _localise(columns, *new_keys(max(sizes)))
    return columns


@inner
def mean_of(xyz: Floats, axis: int, size: int) -> float:
    """Give the mean of one of a block's coordinates."""
    sums = repeat(0.0)
    for at in range(0, size, LANES):
        sums = sums + load(xyz, (axis, at))
    return total(sums) / size


@inner
def vectors_at(xyz: Floats, at: int) -> tuple[Any, Any, Any]:
    """Read 16 points."""
    return load(xyz, (0, at)), load(xyz, (1, at)), load(xyz, (2, at))


@kernel
def centre_columns(columns: Columns) -> tuple[Floats, Floats]:
    """Move the origins to the centroids; give the radii and tolerances of ``Centred``."""
    radii, tolerances = np.empty(len(columns.sizes)), np.empty(len(columns.sizes))
    for cloud in range(len(radii)):
        size = columns.sizes[cloud]
        xyz, squared = block_at(columns.values, columns.starts[cloud], size), repeat(0.0)
        means = mean_of(xyz, 0, size), mean_of(xyz, 1, size), mean_of(xyz, 2, size)
        for axis in range(3):
            columns.origins[cloud, axis] += means[axis]
        for at in range(0, size, LANES):
            for axis in range(3):
                _subtract(xyz, axis, at, size, means[axis])
            x, y, z = vectors_at(xyz, at)
            squared = max(fma(x, x, fma(y, y, z * z)), squared)
        radius = radii[cloud] = np.sqrt(greatest(squared))
        noise = columns.eps[cloud] * (radius + columns.offsets[cloud])
        tolerances[cloud] = tie_tolerance(radius, noise)
    return radii, tolerances


@inner
def precedes(xyz: Floats, i: int, j: int, channels: Floats, row_i: int, row_j: int) -> bool:
    """Order two points by their coordinates, and copies as ``rows_in_order`` does."""
    for axis in range(3):
        if xyz[axis, i] != xyz[axis, j]:
            return xyz[axis, i] < xyz[axis, j]
    for column in range(channels.shape[1] - 1, -1, -1):
        if channels[row_i, column] != channels[row_j, column]:
            return channels[row_i, column] < channels[row_j, column]
    return row_i < row_j
