"""One point for each voxel."""

from typing import NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .hashing import first_copies
from .jit import kernel
from .simd import whole_vectors
from .tree import Tree, put_in_order

#: The grid is shifted, so that a lattice does not sit on its faces.
SHIFT = np.array([0.3191725133961645, 0.6710436067037893, 0.5497004779019703])
_NONE = np.empty(0, np.int32)


@kernel
def _runs(xyz: Floats, side: float, run: Integers, corners: Floats) -> int:
    """Number the runs of positions that share a voxel, and note each one's corner."""
    n_runs = 0
    for at in range(len(run)):
        if run[at] >= 0:
            new = n_runs == 0
            for axis in range(3):
                corners[n_runs, axis] = np.floor(xyz[axis, at] / side + SHIFT[axis])
                new |= corners[n_runs, axis] != corners[max(n_runs - 1, 0), axis]
            n_runs += new
            run[at] = n_runs - 1
    return n_runs


@kernel
def _number(first_copy: Integers) -> int:
    """Turn first copies into numbers that count up as they appear."""
    count = 0
    for at in range(len(first_copy)):
        new = first_copy[at] == at
        first_copy[at] = count if new else first_copy[first_copy[at]]
        count += new
    return count


@kernel
def _sum(xyz: Floats, voxel: Integers, of_run: Integers, sums: Floats, members: Integers) -> None:
    """Turn runs into voxels, and add up each voxel's points."""
    for at in range(len(voxel)):
        if voxel[at] >= 0:
            voxel[at] = of_run[voxel[at]]
            members[voxel[at]] += 1
            for axis in range(3):
                sums[axis, voxel[at]] += xyz[axis, at]


class Voxels(NamedTuple):
    """Occupied voxels, numbered as they first appear."""

    size: int
    #: For each position, its voxel.
    of_position: Integers
    #: (3, padded size), infinite in the padding.
    centroids: Floats


def voxelise(xyz: Floats, count: int, side: float, without: Integers = _NONE) -> Voxels:
    """Group ``xyz[:, :count]``. The positions ``without`` get the voxel -1."""
    voxel, corners = np.zeros(count, np.int32), np.empty((count, 3))
    voxel[without] = -1
    of_run = first_copies(corners[: _runs(xyz, side, voxel, corners)])
    del corners
    size = _number(of_run)
    centroids, members = np.zeros((3, whole_vectors(size))), np.zeros(size, np.int32)
    _sum(xyz, voxel, of_run, centroids, members)
    centroids[:, :size] /= members
    centroids[:, size:] = np.inf
    return Voxels(size, voxel, centroids)


def index_centroids(voxels: Voxels, source: Tree, n_threads: int) -> Tree:
    """Index centroids, reordering them in place, about the origin of the tree they came from."""
    row = np.arange(voxels.size, dtype=np.int32)
    boxes, level_start = put_in_order(voxels.centroids, row, n_threads)
    return source._replace(
        size=voxels.size,
        xyz=voxels.centroids,
        weight=np.empty(0),
        row=row,
        first_copy=_NONE,
        boxes=boxes,
        level_start=level_start,
    )


def thinned_copies(tree: Tree, without: Integers, sides: Floats, n_threads: int) -> list[Tree]:
    """For each side, index the centroids of its voxels. These trees are only searched by radius."""

    def thinned(side: float) -> Tree:
        return index_centroids(voxelise(tree.xyz, tree.size, side, without), tree, n_threads)

    return [thinned(side)._replace(row=_NONE) for side in sides]
