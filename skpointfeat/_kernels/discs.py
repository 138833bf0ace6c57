"""The least of some values within a level disc around each point."""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .search import noise_at, widened
from .simd import LANES, bits, first_bit, fma, greatest, least, load, store, where
from .threads import in_parts
from .tree import Tree, bound_nodes


class _Field(NamedTuple):
    """A value for each position of a tree, and the least in each node. Padding is infinite."""

    values: Floats
    node_least: Floats


def _field(tree: Tree, values: Floats) -> _Field:
    node_least, unused = np.full((2, tree.boxes.shape[1]), np.inf)
    bound_nodes(values, tree.size, tree.level_start, node_least, unused)
    return _Field(values, node_least)


@inner
def _across(low_x: Any, low_y: Any, high_x: Any, high_y: Any, box: tuple[Any, ...]) -> Any:
    """Give squared level distances between boxes."""
    dx = max(max(low_x - box[2], box[0] - high_x), 0)
    dy = max(max(low_y - box[3], box[1] - high_y), 0)
    return fma(dx, dx, dy * dy)


@inner
def _box(boxes: Floats, node: int) -> tuple[float, float, float, float]:
    return boxes[0, node], boxes[1, node], boxes[3, node], boxes[4, node]


@inner
def _least_for_leaf(tree: Tree, field: _Field, leaf: int, reach: float, waiting: Floats) -> Any:
    """Search for 16 points at once, lowest node first, until no node can lower any of them."""
    xyz, boxes, level_start = tree.xyz, tree.boxes, tree.level_start
    x, y, own = load(xyz, (0, leaf * LANES)), load(xyz, (1, leaf * LANES)), _box(boxes, leaf)
    best = where(x < np.inf, load(field.values, leaf * LANES), -np.inf)
    top = level = len(level_start) - 1
    group, entering = 0, True
    while level <= top:
        if entering:
            at = level_start[level] + group * LANES
            low_x, low_y = load(boxes, (0, at)), load(boxes, (1, at))
            near = _across(low_x, low_y, load(boxes, (3, at)), load(boxes, (4, at)), own) <= reach
            store(waiting, (level, 0), where(near, load(field.node_least, at), np.inf))
            entering = False
        lowest = least(load(waiting, (level, 0)))
        if lowest >= greatest(best):
            level, group = level + 1, group // LANES
            continue
        lane = first_bit(bits(load(waiting, (level, 0)) <= lowest))
        waiting[level, lane] = np.inf
        node = group * LANES + lane
        gaps = _across(x, y, x, y, _box(boxes, level_start[level] + node))
        if bits((gaps <= reach) & (best > lowest)) == 0:
            continue
        if level > 0:
            level, group, entering = level - 1, node, True
            continue
        lower = bits(load(field.values, node * LANES) < greatest(best))
        while lower:
            other = node * LANES + first_bit(lower)
            lower &= lower - 1
            dx, dy = x - xyz[0, other], y - xyz[1, other]
            best = where(fma(dx, dx, dy * dy) <= reach, min(best, field.values[other]), best)
    return best


@kernel
def _search_leaves(tree: Tree, field: _Field, radius: float, leaves: Integers, out: Floats) -> None:
    waiting = np.empty((len(tree.level_start), LANES))
    for leaf in leaves:
        reach = widened(tree.eps, radius, noise_at(tree, leaf * LANES))
        store(out, leaf * LANES, _least_for_leaf(tree, field, leaf, reach, waiting))


def least_in_discs(
    tree: Tree, values: Floats, radius: float, n_threads: int, wanted: Integers | None = None
) -> Floats:
    """Take and give a value for each position, padded with infinity to whole leaves.

    Only the ``wanted`` positions are sure to get one, if they are given.
    """
    field, out = _field(tree, values), np.empty(len(values))
    leaves = np.arange(len(values) // LANES) if wanted is None else np.unique(wanted // LANES)

    def search(start: int, stop: int) -> None:
        _search_leaves(tree, field, radius, leaves[start:stop], out)

    in_parts(search, len(leaves), n_threads)
    out[tree.size :] = np.inf
    return out
