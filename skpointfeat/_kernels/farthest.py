"""Farthest-point sampling in O(n log n)."""

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .local import tie_tolerance
from .simd import LANES, bits, first_bit, greatest, load
from .tree import Tree, position_buffer, within

_EVERYWHERE = 1e300


@inner
def _refresh(tree: Tree, gaps: Floats, node_gaps: Floats, changed: Integers, count: int) -> None:
    """Carry the largest gap up the tree, above some positions given in ascending order."""
    for level in range(len(tree.level_start)):
        parents = 0
        for i in range(count):
            node = changed[i] // LANES
            if parents == 0 or changed[parents - 1] != node:
                changed[parents] = node
                parents += 1
                if level == 0:
                    children = load(gaps, node * LANES)
                else:
                    children = load(node_gaps, tree.level_start[level - 1] + node * LANES)
                node_gaps[tree.level_start[level] + node] = greatest(children)
        count = parents


@kernel
def farthest_positions(tree: Tree, n_chosen: int) -> Integers:
    """Choose positions in turn, each the farthest from those before it.

    The first is the farthest from the centroid. A tie goes to the first in tree order.
    """
    xyz, level_start = tree.xyz, tree.level_start
    gaps, node_gaps = np.zeros(xyz.shape[1]), np.zeros(tree.boxes.shape[1])
    found, chosen = position_buffer(tree.size), np.empty(n_chosen, np.int64)
    x, y, z = tree.centroid[0], tree.centroid[1], tree.centroid[2]
    noise, widest = tree.eps * tree.offset, _EVERYWHERE
    for turn in range(n_chosen):
        # The centroid is not a chosen point, so its distances are forgotten at turn 1.
        count = within(tree, x, y, z, widest if turn > 1 else _EVERYWHERE, tree.size, found)
        for i in range(count):
            at = np.uint64(found[i])
            squared = (xyz[0, at] - x) ** 2 + (xyz[1, at] - y) ** 2 + (xyz[2, at] - z) ** 2
            gaps[at] = min(gaps[at], squared) if turn > 1 else squared
        _refresh(tree, gaps, node_gaps, found, count)
        widest = greatest(load(node_gaps, level_start[-1]))
        tied = (np.sqrt(widest) - tie_tolerance(np.sqrt(widest), noise)) ** 2
        node = 0
        for level in range(len(level_start) - 1, -1, -1):
            children = load(node_gaps, level_start[level] + node * LANES)
            node = node * LANES + first_bit(bits(children >= tied))
        node = node * LANES + first_bit(bits(load(gaps, node * LANES) >= tied))
        chosen[turn] = node
        x, y, z = xyz[0, node], xyz[1, node], xyz[2, node]
    return chosen
