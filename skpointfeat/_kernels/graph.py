"""Each point's nearest neighbours, as a table of row numbers."""

import numpy as np

from .._typing import Floats, Integers
from .copies import share_with_copies
from .jit import inner, kernel
from .search import Neighbourhoods, find_neighbours, in_slot, new_neighbourhoods, take_points
from .simd import LANES, lane_value, tags
from .tree import Tree, build_tree


@inner
def _link(
    tree: Tree, hoods: Neighbourhoods, lane: int, row: int, tied: Integers, out: Integers
) -> None:
    limit, n_linked, n_tied = hoods.limit[1, lane], 0, 0
    nearer = (2 * hoods.distance[0, lane] - np.sqrt(limit)) ** 2
    for slot in range(hoods.slots[0, 1]):
        keys = in_slot(tree, hoods, slot)[1]
        key, other = lane_value(keys, lane), tree.row[lane_value(tags(keys, hoods.tag_mask), lane)]
        if key < nearer and n_linked < out.shape[1]:
            out[row, n_linked] = other
            n_linked += 1
        elif key <= limit:
            tied[n_tied] = other
            n_tied += 1
    for place in range(n_linked, out.shape[1]):
        least = 0
        for i in range(n_tied):
            least = i if tied[i] < tied[least] else least
        out[row, place] = tied[least] if n_tied else row
        if n_tied:
            n_tied -= 1
            tied[least] = tied[n_tied]


@kernel
def _link_all(tree: Tree, positions: Integers, hoods: Neighbourhoods, out: Integers) -> None:
    tied = np.empty(tree.size, np.int64)
    for start in range(0, tree.size, LANES):
        count = take_points(tree, positions, start, hoods)
        find_neighbours(tree, hoods)
        for lane in range(count):
            _link(tree, hoods, lane, tree.row[start + lane], tied, out)


def neighbour_graph(cloud: Floats, n_neighbors: int) -> Integers:
    """Give (n_points, n_neighbors) rows, in no order. A tie goes to the earlier row.

    A repeated point is listed once. Places left over hold the point itself.
    """
    tree, out = build_tree(cloud), np.empty((len(cloud), n_neighbors), np.int64)
    hoods = new_neighbourhoods(tree, np.array([n_neighbors], np.float64))
    _link_all(tree, np.arange(tree.size), hoods, out)
    share_with_copies(tree, out)
    return out
