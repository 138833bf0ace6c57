"""Distances to ranked neighbours, and means within a radius.

A point that coincides with the query is not its neighbour. Other copies all count.
"""

from collections.abc import Sequence

import numpy as np

from .._typing import Floats, Integers
from .copies import share_with_copies
from .jit import kernel
from .search import (
    Neighbourhoods,
    find_neighbours,
    new_neighbourhoods,
    noise_at,
    take_points,
    widened,
)
from .selection import spread_evenly
from .threads import in_parts
from .tree import Tree
from .within import position_buffer, within

_TYPICAL_SAMPLE = 127


@kernel
def _measure(tree: Tree, positions: Integers, hoods: Neighbourhoods, out: Floats) -> None:
    done = 0
    while done < len(positions):
        count = take_points(tree, positions, done, hoods)
        find_neighbours(tree, hoods)
        for lane in range(count):
            for scale in range(out.shape[1]):
                out[done + lane, scale] = hoods.distance[scale, lane]
        done += count


def _distances(tree: Tree, positions: Integers, ranks: Sequence[int]) -> Floats:
    out = np.empty((len(positions), len(ranks)))
    _measure(tree, positions, new_neighbourhoods(tree, np.array(ranks, np.float64)), out)
    return out


def neighbour_distances(tree: Tree, ranks: Sequence[int], n_threads: int = 1) -> Floats:
    """Give each row's distance to its neighbours of the given ascending ranks."""
    out = np.empty((len(tree.first_copy), len(ranks)))

    def measure(start: int, stop: int) -> None:
        out[tree.row[start:stop]] = _distances(tree, np.arange(start, stop), ranks)

    in_parts(measure, tree.size, n_threads)
    share_with_copies(tree, out)
    return out


def typical_distances(tree: Tree, ranks: Sequence[int]) -> list[float]:
    """Give the median distance to each ranked neighbour, over a sample that no pose changes."""
    sample, ascending = np.arange(min(tree.size, _TYPICAL_SAMPLE)), sorted(set(ranks))
    if len(sample) < tree.size:
        squares = sum(np.square(tree.xyz[a, : tree.size] - tree.centroid[a]) for a in range(3))
        sample = np.sort(np.argsort(squares)[spread_evenly(len(sample), tree.size)])
    medians = np.sort(_distances(tree, sample, ascending), axis=0)[len(sample) // 2]
    return [medians[ascending.index(rank)] for rank in ranks]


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
