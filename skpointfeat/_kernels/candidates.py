"""Lists of the points that can be nearest to some place in a box.

Lists are stacked end to end in one (3, n) float32 array, each padded with far points to
whole vectors. Both nearest-point searches narrow them down box by box.
"""

from typing import Any

import numpy as np

from .._typing import Floats
from .jit import inner, kernel
from .shuffles import append_values
from .simd import (
    LANES,
    aligned_floats,
    bits,
    first_bit,
    fma,
    lane_value,
    least,
    load,
    repeat,
    sqrt,
    store,
    where,
)
from .tree import padded

_FAR = np.float32(1e18)
# A candidate must gain more than rounding, or a tight cluster would never thin out.
_ROUNDING = np.float32(2.0**-22)


@kernel
def new_lists(points: Floats, depth: int) -> Floats:
    """Start a stack with all of (3, n) ``points``, and room for ``depth`` more lists."""
    count = points.shape[1]
    length = (depth + 1) * padded(count) + 2 * LANES
    lists = aligned_floats(3 * length).reshape(3, length)
    for axis in range(3):
        for i in range(count):
            lists[axis, i] = points[axis, i]
        store(lists, (axis, count), repeat(_FAR))
    return lists


@inner
def prune(lists: Floats, start: int, count: int, box: tuple[Any, ...]) -> tuple[int, float]:
    """Append, after a list of candidates, those that can be nearest within ``box``.

    The box is a middle and half sides. Gives the new list's length, and the squared
    distance from the middle to the nearest candidate.
    """
    x, y, z, half_x, half_y, half_z = box
    end = start + padded(count)
    closest, block = repeat(np.float32(np.inf)), repeat(np.int32(0))
    for at in range(start, end, LANES):
        dx, dy, dz = load(lists, (0, at)) - x, load(lists, (1, at)) - y, load(lists, (2, at)) - z
        squared = fma(dx, dx, fma(dy, dy, dz * dz))
        block = where(squared < closest, repeat(np.int32(at - start)), block)
        closest = min(squared, closest)
    distance = least(closest)
    lane = first_bit(bits(closest <= distance))
    best = np.uint64(start + lane_value(block, lane) + lane)
    bx, by, bz = lists[0, best], lists[1, best], lists[2, best]
    lists[0, end], lists[1, end], lists[2, end] = bx, by, bz

    # With e = p - best, p beats best at q when |e|^2 - 2 e.(q - best) < 0. The least of
    # that over the box is at a corner.
    two = np.float32(2)
    ax, ay, az = two * (bx - x), two * (by - y), two * (bz - z)
    hx, hy, hz = two * half_x, two * half_y, two * half_z
    margin = _ROUNDING * distance
    cursor = end + 1
    for at in range(start, end, LANES):
        px, py, pz = load(lists, (0, at)), load(lists, (1, at)), load(lists, (2, at))
        ex, ey, ez = px - bx, py - by, pz - bz
        loss = fma(ex, ex + ax, fma(ey, ey + ay, fma(ez, ez + az, margin)))
        keep = loss < fma(abs(ex), hx, fma(abs(ey), hy, abs(ez) * hz))
        append_values(lists, (0, cursor), keep, px)
        append_values(lists, (1, cursor), keep, py)
        cursor += append_values(lists, (2, cursor), keep, pz)
    for axis in range(3):
        store(lists, (axis, cursor), repeat(_FAR))
    return cursor - end, distance


@inner
def try_each(lists: Floats, start: int, count: int, x: Any, y: Any, z: Any) -> Any:
    """Measure from a vector of places to the nearest candidate in a list."""
    closest = repeat(np.float32(np.inf))
    for i in range(np.uint64(start), np.uint64(start + count)):
        dx, dy, dz = x - lists[0, i], y - lists[1, i], z - lists[2, i]
        closest = min(fma(dx, dx, fma(dy, dy, dz * dz)), closest)
    return sqrt(closest)
