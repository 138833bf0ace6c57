"""Overlapping parts of a centred cloud."""

import numpy as np

from .._typing import Floats, Mask
from .jit import inner, kernel
from .selection import select
from .tree import bounds

REGIONS = ("all", "bottom", "middle", "top", "inner", "outer", "core", "shell")
BAND_STEP, BAND_HEIGHT = 0.3, 0.4


@inner
def _mark(measure: Floats, low: float, high: float, tolerance: float, members: Mask) -> None:
    """Mark the points between two bounds or, if there are none, those that come closest."""
    gap = np.inf
    for value in measure:
        gap = min(gap, max(low - value, value - high, 0.0))
    for i in range(len(measure)):
        members[i] = max(low - measure[i], measure[i] - high) <= gap + tolerance


@kernel
def region_members(points: Floats, tolerance: float) -> Mask:
    """Give a (REGIONS, n) mask. A point on a border belongs to both sides."""
    count = len(points)
    members, measures = np.empty((len(REGIONS), count), np.bool_), np.empty((3, count))
    for i in range(count):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        members[0, i], measures[0, i] = True, z
        measures[1, i], measures[2, i] = np.sqrt(x * x + y * y), np.sqrt(x * x + y * y + z * z)
    low, high = bounds(measures, 0, 0, count)
    for band in range(3):
        floor = low + BAND_STEP * band * (high - low)
        _mark(measures[0], floor, floor + BAND_HEIGHT * (high - low), tolerance, members[1 + band])
    key, order = np.empty(count), np.empty(count, np.int64)
    for measure in range(1, 3):
        for i in range(count):
            key[i] = measures[measure, i]
        median = select(key, order, count, count // 2)
        _mark(measures[measure], 0.0, median, tolerance, members[2 + 2 * measure])
        _mark(measures[measure], median, np.inf, tolerance, members[3 + 2 * measure])
    return members
