"""Overlapping parts of a centred cloud."""

import numpy as np

from .._typing import Floats, Integers, Mask
from .jit import inner, kernel
from .runs import extremes, median
from .selection import new_keys
from .simd import LANES

REGIONS = ("all", "bottom", "middle", "top", "inner", "outer", "core", "shell")
BAND_STEP, BAND_HEIGHT = 0.3, 0.4


@inner
def _mark(measure: Floats, low: float, high: float, tolerance: float, members: Mask) -> None:
    """Mark the points between two bounds or, if there are none, those that come closest."""
    gap = np.inf
    for i in range(len(members)):
        gap = min(gap, max(low - measure[i], measure[i] - high, 0.0))
        if gap == 0:
            break
    for i in range(len(members)):
        members[i] = max(low - measure[i], measure[i] - high) <= gap + tolerance


@kernel
def _mark_regions(
    points: Floats, tolerance: float, measures: Floats, key: Floats, order: Integers, members: Mask
) -> None:
    count = len(points)
    for i in range(count):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        measures[0, i], measures[1, i], measures[2, i] = z, x * x + y * y, x * x + y * y + z * z
    low, high = extremes(measures, 0, 0, count)
    for band in range(3):
        floor = low + BAND_STEP * band * (high - low)
        _mark(measures[0], floor, floor + BAND_HEIGHT * (high - low), tolerance, members[1 + band])
    for measure in range(1, 3):
        for i in range(count):
            measures[measure, i] = np.sqrt(measures[measure, i])
        middle = median(measures, measure, count, key, order)
        _mark(measures[measure], 0.0, middle, tolerance, members[2 + 2 * measure])
        _mark(measures[measure], middle, np.inf, tolerance, members[3 + 2 * measure])


def region_members(points: Floats, tolerance: float) -> Mask:
    """Give a (REGIONS, n) mask. A point on a border belongs to both sides."""
    count = len(points)
    members = np.ones((len(REGIONS), count), bool)
    _mark_regions(points, tolerance, np.empty((3, count + LANES)), *new_keys(count), members)
    return members
