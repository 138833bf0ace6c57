"""Each point's nearest neighbours, as a table of row numbers."""

import numpy as np

from .._typing import Floats, Integers
from .jit import kernel
from .neighbours import SQUARED, find_neighbours, new_neighbourhood
from .tree import Tree, build_tree, share_with_copies


@kernel
def _link(tree: Tree, ranks: Floats, out: Integers) -> None:
    hood, tied = new_neighbourhood(tree.size, 1), np.empty(tree.size, np.int64)
    for at in range(tree.size):
        count = find_neighbours(tree, at, ranks, hood)
        nearer = (2 * hood.distance[0] - np.sqrt(hood.limit[0])) ** 2
        row, n_linked, n_tied = tree.row[at], 0, 0
        for i in range(count):
            squared, other = hood.near[SQUARED, i], tree.row[hood.found[i]]
            if 0 < squared < nearer and n_linked < out.shape[1]:
                out[row, n_linked] = other
                n_linked += 1
            elif 0 < squared <= hood.limit[0]:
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


def neighbour_graph(cloud: Floats, n_neighbors: int) -> Integers:
    """Give (n_points, n_neighbors) rows, in no order. A tie goes to the earlier row.

    A repeated point is listed once. Places left over hold the point itself.
    """
    tree, out = build_tree(cloud), np.empty((len(cloud), n_neighbors), np.int64)
    _link(tree, np.array([n_neighbors], np.float64), out)
    share_with_copies(tree, out)
    return out
