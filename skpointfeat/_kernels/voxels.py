"""One point for each voxel."""

import numpy as np

from .._typing import Floats, Integers
from .jit import kernel
from .local import Local
from .selection import spread_evenly
from .tree import Tree, first_copies, index_points

# The grid is shifted, and its side irrational, so that a lattice does not sit on its faces.
_SHIFT = np.array([0.3191725133961645, 0.6710436067037893, 0.5497004779019703])
_SIDE_STEP = 2.0 ** (-1 / 24)
_FINEST_STEP = 24 * 60
_NONE = np.empty(0, np.int32)


def voxel_rows(points: Floats, n_chosen: int) -> Integers:
    """Choose among more than ``n_chosen`` distinct (n, 3) points about a local origin.

    Bisection finds a side that just gives enough voxels. Each offers the point nearest its
    middle, and any surplus is thinned evenly.
    """
    coarsest = np.pi * np.abs(points).max()

    def in_voxels(step: int) -> Floats:
        return np.asarray(points / (coarsest * _SIDE_STEP**step) + _SHIFT)

    too_few, enough = 0, _FINEST_STEP
    while enough - too_few > 1:
        step = min((too_few + enough) // 2, 2 * too_few + 96)
        first = first_copies(np.floor(in_voxels(step)))
        if np.count_nonzero(first == np.arange(len(points))) >= n_chosen:
            enough = step
        else:
            too_few = step
    scaled = in_voxels(enough)
    corners = np.floor(scaled)
    voxel, gap = first_copies(corners), np.square(scaled - corners - 0.5).sum(axis=1)
    least = np.full(len(points), np.inf)
    np.minimum.at(least, voxel, gap)
    rows = np.flatnonzero(gap == least[voxel])
    rows = rows[np.lexsort(corners[rows].T)]
    return np.asarray(rows[spread_evenly(n_chosen, len(rows))])


@kernel
def _number_and_sum(xyz: Floats, voxel: Integers, sums: Floats, members: Integers) -> int:
    """Turn first copies into voxel numbers, and add up each voxel's points."""
    n_voxels = 0
    for at in range(len(voxel)):
        if voxel[at] < 0:
            continue
        if voxel[at] == at:
            voxel[at] = n_voxels
            sums[n_voxels, 0] = sums[n_voxels, 1] = sums[n_voxels, 2] = members[n_voxels] = 0
            n_voxels += 1
        else:
            voxel[at] = voxel[voxel[at]]
        members[voxel[at]] += 1
        for axis in range(3):
            sums[voxel[at], axis] += xyz[axis, at]
    return n_voxels


@kernel
def _corners(xyz: Floats, side: float, out: Floats) -> None:
    for at in range(len(out)):
        for axis in range(3):
            out[at, axis] = np.floor(xyz[axis, at] / side + _SHIFT[axis])


def voxelise(
    xyz: Floats, count: int, side: float, without: Integers = _NONE
) -> tuple[Integers, Floats]:
    """Give the voxel of each of ``xyz[:, :count]``, numbered as they appear, and the centroids.

    The positions ``without`` get the voxel -1.
    """
    table, members = np.empty((count, 3)), np.empty(count, np.int32)
    _corners(xyz, side, table)
    table[without] = np.inf
    voxel = first_copies(table)
    voxel[without] = -1
    n_voxels = _number_and_sum(xyz, voxel, table, members)
    table.resize((n_voxels, 3), refcheck=False)
    table /= members[:n_voxels, None]
    return voxel, table


def index_centroids(centroids: Floats, source: Tree, n_threads: int) -> Tree:
    """Index centroids about the origin of the tree that they came from."""
    return index_points(Local(centroids, np.zeros(3), source.eps, source.offset), n_threads)


def thinned_copies(tree: Tree, without: Integers, sides: Floats, n_threads: int) -> list[Tree]:
    """For each side, index the centroids of its voxels. These trees serve only ``gather``."""
    copies = []
    for side in sides:
        thinned = index_centroids(voxelise(tree.xyz, tree.size, side, without)[1], tree, n_threads)
        copies.append(thinned._replace(weight=np.empty(0), row=_NONE, first_copy=_NONE))
        del thinned  # A large scan has no memory to spare.
    return copies
