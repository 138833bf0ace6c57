"""Overlapping parts of a centred cloud."""

import numpy as np

from .._typing import Floats, Integers, Mask
from .columns import vectors_at
from .jit import inner, kernel
from .runs import extremes, median
from .selection import new_keys
from .simd import LANES, sqrt, store

REGIONS = ("all", "bottom", "middle", "top", "inner", "outer", "core", "shell")
BAND_STEP, BAND_HEIGHT = 0.3, 0.4


@inner
def _mark(measure: Floats, low: float, high: float, tolerance: float, members: Mask) -> None:
    """Mark the points between two bounds or, if there are none, those that come closest."""
    gap = 0.0
    for _ in range(2):
        found = 0
        for i in range(len(members)):
            beyond = max(low - measure[i], measure[i] - high)
            members[i] = beyond <= gap + tolerance
            found += beyond <= gap
        if found:
            return
        gap = np.inf
        for i in range(len(members)):
            gap = min(gap, max(low - measure[i], measure[i] - high))


@kernel
def _mark_regions(
    xyz: Floats, tolerance: float, lengths: Floats, key: Floats, order: Integers, members: Mask
) -> None:
    count = members.shape[1]
    low, high = extremes(xyz, 2, 0, count)
    for band in range(3):
        floor = low + BAND_STEP * band * (high - low)
        _mark(xyz[2], floor, floor + BAND_HEIGHT * (high - low), tolerance, members[1 + band])
    for with_height in range(2):
        for at in range(0, count, LANES):
            x, y, z = vectors_at(xyz, at)
            store(lengths, (0, at), sqrt(x * x + y * y + z * z * with_height))
        middle = median(lengths, 0, count, key, order)
        _mark(lengths[0], 0.0, middle, tolerance, members[4 + 2 * with_height])
        _mark(lengths[0], middle, np.inf, tolerance, members[5 + 2 * with_height])


def region_members(xyz: Floats, count: int, tolerance: float) -> Mask:
    """Give a (REGIONS, count) mask for padded columns. A point on a border is on both sides."""
    members = np.ones((len(REGIONS), count), bool)
    _mark_regions(xyz, tolerance, np.empty((1, xyz.shape[1])), *new_keys(count), members)
    return members
