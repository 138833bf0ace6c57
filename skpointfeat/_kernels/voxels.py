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
def voxelise(xyz: Floats, count: int, side: float) -> tuple[Integers, Floats]:
    """Give the voxel of each of ``xyz[:, :count]``, numbered as they appear, and the centroids."""
    sums = np.empty((count, 3))
    for at in range(count):
        for axis in range(3):
            sums[at, axis] = np.floor(xyz[axis, at] / side + _SHIFT[axis])
    voxel, members, n_voxels = first_copies(sums), np.empty(count), 0
    for at in range(count):
        if voxel[at] == at:
            voxel[at] = n_voxels
            sums[n_voxels, 0] = sums[n_voxels, 1] = sums[n_voxels, 2] = members[n_voxels] = 0
            n_voxels += 1
        else:
            voxel[at] = voxel[voxel[at]]
        members[voxel[at]] += 1
        for axis in range(3):
            sums[voxel[at], axis] += xyz[axis, at]
    centroids = np.empty((n_voxels, 3))
    for at in range(n_voxels):
        for axis in range(3):
            centroids[at, axis] = sums[at, axis] / members[at]
    return voxel, centroids


def index_centroids(centroids: Floats, source: Tree, n_threads: int) -> Tree:
    """Index centroids about the origin of the tree that they came from."""
    return index_points(Local(centroids, np.zeros(3), source.eps, source.offset), n_threads)


def thinned_copies(tree: Tree, sides: Floats, n_threads: int) -> list[Tree]:
    """For each side, index the centroids of its voxels. These trees have no rows."""
    copies, ones, no_rows = [], np.ones(tree.size), np.arange(0)
    for side in sides:
        thinned = index_centroids(voxelise(tree.xyz, tree.size, side)[1], tree, n_threads)
        copies.append(thinned._replace(weight=ones, row=no_rows, first_copy=no_rows))
        del thinned  # A large scan has no memory to spare.
    return copies
