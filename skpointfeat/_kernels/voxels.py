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
def _centroids(tree: Tree, side: float) -> Floats:
    sums = np.empty((tree.size, 3))
    for at in range(tree.size):
        for axis in range(3):
            sums[at, axis] = np.floor(tree.xyz[axis, at] / side + _SHIFT[axis])
    voxel, counts, n_voxels = first_copies(sums), np.empty(tree.size), 0
    for at in range(tree.size):
        if voxel[at] == at:
            voxel[at] = n_voxels
            sums[n_voxels, 0] = sums[n_voxels, 1] = sums[n_voxels, 2] = counts[n_voxels] = 0
            n_voxels += 1
        else:
            voxel[at] = voxel[voxel[at]]
        counts[voxel[at]] += 1
        for axis in range(3):
            sums[voxel[at], axis] += tree.xyz[axis, at]
    centroids = np.empty((n_voxels, 3))
    for at in range(n_voxels):
        for axis in range(3):
            centroids[at, axis] = sums[at, axis] / counts[at]
    return centroids


def voxel_centroids(tree: Tree, side: float, n_threads: int) -> Tree:
    """Index the centroids of the distinct points in each voxel, about the tree's own origin."""
    side = max(side, tree.radius * _SIDE_STEP**_FINEST_STEP)
    local = Local(_centroids(tree, side), np.zeros(3), tree.eps, tree.offset)
    # Nothing looks up a centroid's row, and a large scan has no memory to spare.
    return index_points(local, n_threads)._replace(row=tree.row[:0], first_copy=tree.row[:0])
