"""A thinned copy of a scan, and the class shares around each point that it suggests."""

from collections.abc import Callable

import numpy as np

from ._kernels.copies import rows_in_order
from ._kernels.neighbours import means_within
from ._kernels.tree import Tree
from ._kernels.voxels import index_centroids, voxelise
from ._typing import Floats, Integers

# Each level's voxel, in the thinned scan's voxels, and the reach of its mean, in its own.
_LEVELS, _REACH = (1, 3, 9), 2.5


class Thinned:
    """One of a scan's own rows for each voxel."""

    def __init__(self, cloud: Floats, tree: Tree, side: float) -> None:
        self._tree, self._side = tree, side
        _, voxel, self._centroids = voxelise(tree.xyz, tree.size, side)
        in_order, copies = rows_in_order(tree, cloud), tree.weight.astype(np.int64)
        #: For each row of the scan, its voxel.
        self.voxel_of = np.empty(len(cloud), np.int32)
        self.voxel_of[in_order] = voxel = voxel.repeat(copies)
        # Voxels are numbered as they first appear.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(voxel), prepend=-1))
        self.cloud = cloud[in_order[firsts]]

    def surroundings(self, shares: Floats, n_threads: int) -> Callable[[Integers], Floats]:
        """Average the voxels' class shares at several scales; give a look-up by row."""
        voxel_of, levels = self.voxel_of, []
        for level in _LEVELS:
            voxels = voxelise(self._centroids, len(shares), level * self._side)
            tree, group = index_centroids(voxels, self._tree, n_threads), voxels.of_position
            counts = np.bincount(group)
            means = np.empty((len(counts), shares.shape[1]), np.float32)
            for column in range(shares.shape[1]):
                means[:, column] = np.bincount(group, shares[:, column]) / counts
            nearby = means_within(tree, means, _REACH * level * self._side, n_threads)
            levels.append((group, nearby.astype(np.float16)))
        return lambda rows: np.hstack([means[group[voxel_of[rows]]] for group, means in levels])
