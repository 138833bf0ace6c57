"""The points of a tree within a distance of one place."""

from typing import Any

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .shuffles import append_positions
from .simd import LANES, bits, first_bit, fma, load
from .tree import MAX_DEPTH, Tree


@inner
def squared_gaps(boxes: Floats, at: int, x: float, y: float, z: float) -> Any:
    """Give the squared distances from a place to the 16 boxes from ``at``."""
    dx = max(max(load(boxes, (0, at)) - x, x - load(boxes, (3, at))), 0)
    dy = max(max(load(boxes, (1, at)) - y, y - load(boxes, (4, at))), 0)
    dz = max(max(load(boxes, (2, at)) - z, z - load(boxes, (5, at))), 0)
    return fma(dx, dx, fma(dy, dy, dz * dz))


@inner
def within(
    tree: Tree, x: float, y: float, z: float, reach: float, most: int, found: Integers
) -> int:
    """List the positions whose squared distance is at most ``reach``, in tree order.

    Gives their count, and stops early once that passes ``most``. ``found`` comes from
    ``position_buffer``; ``reach`` must be finite.
    """
    xyz, boxes, level_start = tree.xyz, tree.boxes, tree.level_start
    top = level = len(level_start) - 1
    pending = len(found) - 1 - top
    group = count = 0
    near = bits(squared_gaps(boxes, level_start[top], x, y, z) <= reach)
    while count <= most:
        if near == 0:
            if level == top:
                break
            level, group = level + 1, group // LANES
            near = found[pending + level]
            continue
        node = group * LANES + first_bit(near)
        near &= near - 1
        at = node * LANES
        if level == 0:
            dx, dy, dz = load(xyz, (0, at)) - x, load(xyz, (1, at)) - y, load(xyz, (2, at)) - z
            inside = fma(dx, dx, fma(dy, dy, dz * dz)) <= reach
            count += append_positions(found, count, inside, at)
        else:
            found[pending + level] = near
            level, group = level - 1, node
            near = bits(squared_gaps(boxes, level_start[level] + at, x, y, z) <= reach)
    return count


@kernel
def position_buffer(size: int) -> Integers:
    """Make room for what ``within`` finds in a tree, and for its stack at the end."""
    return np.empty(size + LANES + MAX_DEPTH, np.int32)
