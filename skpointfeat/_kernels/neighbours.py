"""Distances to ranked neighbours, and means within a radius.

A point that coincides with the query is not its neighbour. Other copies all count.
"""

from collections.abc import Sequence

import numpy as np

from .._typing import Floats, Integers
from .jit import kernel
from .search import find_neighbours, new_neighbourhoods, noise_at, take_points, widened
from .selection import spread_evenly
from .threads import in_parts
from .tree import Tree, position_buffer, share_with_copies, within

_TYPICAL_SAMPLE = 127


@kernel
def _distances(tree: Tree, positions: Integers, ranks: Floats) -> Floats:
    hoods = new_neighbourhoods(tree, len(ranks), ranks[-1])
    out, done = np.empty((len(positions), len(ranks))), np.int64(0)
    while done < len(positions):
        count = take_points(tree, positions, done, hoods)
        find_neighbours(tree, ranks, hoods)
        for lane in range(count):
            for scale in range(len(ranks)):
                out[done + lane, scale] = hoods.distance[scale, lane]
        done += count
    return out


def neighbour_distances(tree: Tree, ranks: Sequence[int], n_threads: int = 1) -> Floats:
    """Give each row's distance to its neighbours of the given ascending ranks."""
    out, wanted = np.empty((len(tree.first_copy), len(ranks))), np.array(ranks, np.float64)

    def measure(start: int, stop: int) -> None:
        out[tree.row[start:stop]] = _distances(tree, np.arange(start, stop), wanted)

    in_parts(measure, tree.size, n_threads)
    share_with_copies(tree, out)
    return out


def typical_distances(tree: Tree, ranks: Sequence[int]) -> list[float]:
    """Give the median distance to each ranked neighbour, over a sample that no pose changes."""
    from_centroid = sum(np.square(tree.xyz[a, : tree.size] - tree.centroid[a]) for a in range(3))
    sample = np.argsort(from_centroid)[spread_evenly(min(tree.size, _TYPICAL_SAMPLE), tree.size)]
    ascending, places = np.unique(np.array(ranks, np.float64), return_inverse=True)
    distances = np.sort(_distances(tree, np.sort(sample), ascending), axis=0)
    return list(distances[len(sample) // 2, places])


@kernel
def _means(tree: Tree, start: int, stop: int, values: Floats, radius: float, out: Floats) -> None:
    found, xyz = position_buffer(tree.size), tree.xyz
    for at in range(start, stop):
        reach = widened(tree.eps, radius, noise_at(tree, at))
        count = within(tree, xyz[0, at], xyz[1, at], xyz[2, at], reach, tree.size, found)
        for column in range(values.shape[1]):
            summed = 0.0
            for i in range(count):
                summed += values[np.uint64(found[i]), column]
            out[tree.row[at], column] = summed / count


def means_within(tree: Tree, values: Floats, radius: float, n_threads: int) -> Floats:
    """Give each of a tree's distinct points the mean of ``values`` within ``radius``."""
    out, in_order = np.empty_like(values), values[tree.row]
    in_parts(
        lambda start, stop: _means(tree, start, stop, in_order, radius, out), tree.size, n_threads
    )
    return out
