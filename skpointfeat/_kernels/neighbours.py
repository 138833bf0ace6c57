"""The nearest neighbours of a cloud's own points, with ties included.

A point that coincides with the query is not its neighbour. Other copies all count.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .local import tie_tolerance
from .selection import spread_evenly
from .simd import LANES, greatest, least, load, maximum, minimum, repeat, store, total, where
from .threads import in_parts
from .tree import Tree, padded, position_buffer, share_with_copies, within

# Each search starts a little beyond the last point's reach, so that one is usually enough.
_HEADROOM = 1.25
_LEAST_REACH = 1e-290
# Counting is quadratic, and gives every rank at once.
_QUICK_TO_COUNT = 32
_TYPICAL_SAMPLE = 127


class Neighbourhood(NamedTuple):
    """What ``find_neighbours`` leaves behind: the neighbours, among some farther points."""

    found: Integers
    #: (5, padded count): the offset, its squared length, and the number of copies.
    near: Floats
    #: For each rank, the distance to that neighbour.
    distance: Floats
    #: For each rank, the squared distance up to which points are neighbours.
    limit: Floats
    next_reach: Floats


SQUARED, WEIGHT = 3, 4


@kernel
def new_neighbourhood(size: int, n_ranks: int) -> Neighbourhood:
    """Make the working space for searches among ``size`` distinct points."""
    next_reach = np.empty(1)
    next_reach[0] = 1.0
    # The odd 8 keeps the rows from sharing cache sets.
    near = np.empty((5, padded(size) + LANES + 8))
    return Neighbourhood(
        position_buffer(size), near, np.empty(n_ranks), np.empty(n_ranks), next_reach
    )


@inner
def noise_at(tree: Tree, at: int) -> float:
    """Give the rounding of the coordinates at a position."""
    xyz = tree.xyz
    return tree.eps * (max(abs(xyz[0, at]), abs(xyz[1, at]), abs(xyz[2, at])) + tree.offset)


@inner
def widened(tree: Tree, distance: float, noise: float) -> float:
    """Give the squared distance up to which points tie with ``distance``."""
    return (distance + tie_tolerance(distance, noise + tree.eps * distance)) ** 2


@inner
def gather(
    tree: Tree, place: tuple[float, ...], skip: float, reach: float, most: int, hood: Neighbourhood
) -> tuple[int, float]:
    """Collect the points within ``reach``, unless over ``most``; give count and copies.

    Those within ``skip`` get no weight. Both distances are squared.
    """
    xyz, near = tree.xyz, hood.near
    x, y, z = place
    count = within(tree, x, y, z, reach, most, hood.found)
    copies = 0.0
    if count <= most:
        for i in range(count):
            other = np.uint64(hood.found[i])
            dx, dy, dz = xyz[0, other] - x, xyz[1, other] - y, xyz[2, other] - z
            squared = dx * dx + dy * dy + dz * dz
            weight = (tree.weight[other] if len(tree.weight) else 1.0) * (squared > skip)
            near[0, i], near[1, i], near[2, i] = dx, dy, dz
            near[SQUARED, i], near[WEIGHT, i] = squared, weight
            copies += weight
        for row in range(len(near)):
            store(near, (row, count), repeat(0.0))
    return count, copies


@inner
def _rank(near: Floats, count: int, ranks: Floats, ranked: Floats) -> None:
    """Find the squared distance at each rank, by counting the closer points."""
    for scale in range(len(ranks)):
        ranked[scale] = 0
    for at in range(0, count, LANES):
        squared, closer = load(near, (SQUARED, at)), repeat(0.0)
        for i in range(count):
            closer = where(squared > near[SQUARED, i], closer + near[WEIGHT, i], closer)
        for scale in range(len(ranks)):
            ranked[scale] = max(ranked[scale], greatest(where(closer < ranks[scale], squared, 0)))


@inner
def _close_in(near: Floats, count: int, rank: float, copies: float, reach: float) -> float:
    """Find the squared distance at one rank, by interpolating between points on either side."""
    low, high, below, up_to, turn = 0.0, reach, 0.0, copies, 0
    rank = min(rank, copies)
    while low < high:
        turn += 1
        share = (rank - 0.5 - below) / (up_to - below) if turn % 4 else 0.5
        guess = low + (high - low) * share
        guess = guess if guess < high else low
        weights, last, following = repeat(0.0), repeat(0.0), repeat(np.inf)
        for at in range(0, count, LANES):
            squared = load(near, (SQUARED, at))
            closer = squared <= guess
            weights = where(closer, weights + load(near, (WEIGHT, at)), weights)
            last = where(closer, maximum(last, squared), last)
            following = where(closer, following, minimum(following, squared))
        if total(weights) >= rank:
            high, up_to = greatest(last), total(weights)
        else:
            low, below = least(following), total(weights)
    return min(low, high)


@inner
def find_neighbours(tree: Tree, at: int, ranks: Floats, hood: Neighbourhood) -> int:
    """Fill ``hood`` for one position and ascending ``ranks``; give how many points it holds."""
    most = 2 * int(min(ranks[-1], tree.size)) + LANES
    reach, step = max(hood.next_reach[0], _LEAST_REACH), 1.5
    too_short, too_long = 0.0, np.inf
    place = tree.xyz[0, at], tree.xyz[1, at], tree.xyz[2, at]
    while True:
        count, copies = gather(tree, place, 0.0, reach, most, hood)
        if count > most:
            too_long = reach
        elif copies >= ranks[-1] or count == tree.size:
            too_long = 0.0
            break
        else:
            too_short = reach
        if too_long <= max(too_short * (1 + 2.0**-40), _LEAST_REACH):
            # A crowd ties at too_long, and supplies the ranks that nearer points do not.
            reach = too_short
            count, copies = gather(tree, place, 0.0, reach, tree.size, hood)
            break
        if too_long == np.inf:
            reach = too_short * step
        elif too_short == 0:
            reach = max(too_long / step, _LEAST_REACH)
        else:
            reach = np.sqrt(too_short) * np.sqrt(too_long)
        step = min(step * step, 1e8)

    if count <= _QUICK_TO_COUNT * (len(ranks) + 1):
        _rank(hood.near, count, ranks, hood.limit)
    else:
        for scale in range(len(ranks)):
            hood.limit[scale] = _close_in(hood.near, count, ranks[scale], copies, 2 * reach)
    noise = noise_at(tree, at)
    for scale in range(len(ranks)):
        distance = np.sqrt(
            hood.limit[scale] if ranks[scale] <= copies else max(hood.limit[scale], too_long)
        )
        hood.distance[scale] = distance
        hood.limit[scale] = widened(tree, distance, noise)
    hood.next_reach[0] = _HEADROOM * hood.limit[-1]
    if hood.limit[-1] > reach:
        count = gather(tree, place, 0.0, hood.limit[-1], tree.size, hood)[0]
    return count


@kernel
def _distances(tree: Tree, positions: Integers, ranks: Floats) -> Floats:
    hood, out = new_neighbourhood(tree.size, len(ranks)), np.empty((len(positions), len(ranks)))
    for i, at in enumerate(positions):
        find_neighbours(tree, at, ranks, hood)
        for scale in range(len(ranks)):
            out[i, scale] = hood.distance[scale]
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
    distances = np.sort(_distances(tree, sample, ascending), axis=0)
    return list(distances[len(sample) // 2, places])


@kernel
def _means(tree: Tree, start: int, stop: int, values: Floats, radius: float, out: Floats) -> None:
    found, xyz = position_buffer(tree.size), tree.xyz
    for at in range(start, stop):
        reach = widened(tree, radius, noise_at(tree, at))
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
