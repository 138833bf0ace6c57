"""Compact runs of the tree's order. They depend on the cloud alone, and so do their results."""

from itertools import pairwise

import numpy as np

from .._typing import Floats, Integers
from .copies import rows_in_order
from .jit import kernel
from .tree import MAX_DEPTH, Tree, bounds, left_share

#: Positions in the tree, from the start of a leaf.
type Tile = range

_TILE_POINTS = 4096
# Every tile may start from the whole cloud, so tiles grow with it to keep the total linear.
_TILES = 64


@kernel
def cut_run(
    xyz: Floats, start: int, stop: int, most: int, short_side: float, long_side: float
) -> Integers:
    """Give the edges of runs within ``long_side``, of ``most`` points or within ``short_side``."""
    edges = np.empty(stop - start + 1, np.int64)
    ends = np.empty(MAX_DEPTH, np.int64)
    edges[0], ends[0] = start, stop
    runs = depth = 0
    while depth >= 0:
        start, stop = edges[runs], ends[depth]
        side = long_side if stop - start <= most else short_side
        small = side > 0
        for axis in range(3):
            if small and side < np.inf:
                low, high = bounds(xyz, axis, start, stop)
                small = high - low <= side
        if small:
            runs, depth = runs + 1, depth - 1
            edges[runs] = stop
        else:
            depth += 1
            ends[depth] = start + left_share(stop - start)
    return edges[: runs + 1]


def tiles_of(tree: Tree, most: int | None = None) -> list[Tile]:
    """Cut a cloud into tiles, of at ``most`` so many points if that is given."""
    usual = max(_TILE_POINTS, tree.size // _TILES)
    if tree.size <= (most := min(usual, most or usual)):
        return [range(tree.size)]
    edges = cut_run(tree.xyz, 0, tree.size, most, 0.0, np.inf)
    return [range(start, stop) for start, stop in pairwise(edges.tolist())]


def tiles_with_rows(
    tree: Tree, cloud: Floats, most: int | None = None
) -> list[tuple[Tile, Integers]]:
    """Give each tile with all the cloud's rows that lie in it, repeated points included."""
    tiles = tiles_of(tree, most)
    sizes = np.add.reduceat(tree.weight[: tree.size], [tile.start for tile in tiles])
    rows = np.split(rows_in_order(tree, cloud), np.cumsum(sizes[:-1]).astype(np.int64))
    return list(zip(tiles, rows, strict=True))
