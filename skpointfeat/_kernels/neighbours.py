"""The nearest neighbours of a cloud's own points, with ties included.

A point that coincides with the query is not its neighbour. Other copies all count.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .local import tie_tolerance
from .simd import LANES, greatest, load, repeat, store, where
from .threads import in_parts
from .tree import Tree, padded, position_buffer, share_with_copies, within

# Each search starts a little beyond the last point's reach, so that one is usually enough.
_HEADROOM = 1.25
_LEAST_REACH = 1e-290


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
def _gather(tree: Tree, at: int, reach: float, most: int, hood: Neighbourhood) -> tuple[int, float]:
    """Collect the points within ``reach``, unless over ``most``; give count and copies."""
    xyz, near = tree.xyz, hood.near
    x, y, z = xyz[0, at], xyz[1, at], xyz[2, at]
    count = within(tree, x, y, z, reach, most, hood.found)
    copies = 0.0
    if count <= most:
        for i in range(count):
            other = np.uint64(hood.found[i])
            dx, dy, dz = xyz[0, other] - x, xyz[1, other] - y, xyz[2, other] - z
            squared = dx * dx + dy * dy + dz * dz
            weight = tree.weight[other] * (squared > 0)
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
def find_neighbours(tree: Tree, at: int, ranks: Floats, hood: Neighbourhood) -> int:
    """Fill ``hood`` for one position and ascending ``ranks``; give how many points it holds."""
    most = 2 * int(min(ranks[-1], tree.size)) + LANES
    reach, step = max(hood.next_reach[0], _LEAST_REACH), 1.5
    too_short, too_long = 0.0, np.inf
    while True:
        count, copies = _gather(tree, at, reach, most, hood)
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
            count, copies = _gather(tree, at, reach, tree.size, hood)
            break
        if too_long == np.inf:
            reach = too_short * step
        elif too_short == 0:
            reach = max(too_long / step, _LEAST_REACH)
        else:
            reach = np.sqrt(too_short) * np.sqrt(too_long)
        step = min(step * step, 1e8)

    _rank(hood.near, count, ranks, hood.limit)
    noise = noise_at(tree, at)
    for scale in range(len(ranks)):
        distance = np.sqrt(
            hood.limit[scale] if ranks[scale] <= copies else max(hood.limit[scale], too_long)
        )
        hood.distance[scale] = distance
        hood.limit[scale] = (distance + tie_tolerance(distance, noise + tree.eps * distance)) ** 2
    hood.next_reach[0] = _HEADROOM * hood.limit[-1]
    if hood.limit[-1] > reach:
        count = _gather(tree, at, hood.limit[-1], tree.size, hood)[0]
    return count


@kernel
def _distances(tree: Tree, start: int, stop: int, ranks: Floats, out: Floats) -> None:
    """Write the distance to each ranked neighbour to ``out[row]``, for some positions."""
    hood = new_neighbourhood(tree.size, len(ranks))
    for at in range(start, stop):
        find_neighbours(tree, at, ranks, hood)
        for scale in range(len(ranks)):
            out[tree.row[at], scale] = hood.distance[scale]


def neighbour_distances(tree: Tree, ranks: Sequence[int], n_threads: int = 1) -> Floats:
    """Give each row's distance to its neighbours of the given ascending ranks."""
    out, wanted = np.empty((len(tree.first_copy), len(ranks))), np.array(ranks, np.float64)
    in_parts(lambda start, stop: _distances(tree, start, stop, wanted, out), tree.size, n_threads)
    share_with_copies(tree, out)
    return out
