"""One point from each of a given number of voxels."""

import numpy as np

from .._typing import Floats, Integers
from .selection import spread_evenly
from .tree import first_copies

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
