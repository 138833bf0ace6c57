"""The spatial index on the GPU. No result depends on the order in which it stores points."""

from typing import Any

import numpy as np

from .batch import records
from .local import LocalClouds
from .runtime import cupy, launch
from .source import LEAF

#: The most that a forest holds for each point while it is built and searched.
BYTES_PER_POINT = 200


class Forest:
    """A tree for each cloud. A position is a point's place in all the trees' orders, joined."""

    def __init__(self, local: LocalClouds) -> None:
        self.local, self.clouds = local, local.clouds
        clouds, xp = local.clouds, cupy()
        depths = np.frexp((clouds.sizes - 1) // LEAF)[1].astype(np.int64)
        # In fours, so that the boxes of two children share a cache line.
        n_places = (4 << depths) + (clouds.sizes + 3) // 4 * 4
        layout = clouds.sizes, clouds.starts, depths, np.cumsum(n_places) - n_places
        self.table = records(*layout, local.means, local.radii, local.eps, local.offsets)
        #: For each position, its cloud and its row there.
        self.owners, self.rows = (xp.empty(clouds.n_points, np.int32) for _ in range(2))
        launch("number_points", clouds.grid(), self.table, self.owners, self.rows)
        self._sort(int(depths.max()), (int(n_places.sum()) // 4).bit_length())
        self.places = xp.zeros((int(n_places.sum()), 3))
        for height in range(depths.max() + 1):
            arguments = self.table, height, local.points, self.rows, self.places
            launch("fit_boxes", clouds.grid(0.5**height), *arguments)

    def _sort(self, n_levels: int, node_bits: int) -> None:
        axes = cupy().empty(len(self.rows), np.int32)
        keys = cupy().empty(len(self.rows), np.uint64)
        for level in range(n_levels):
            arguments = self.table, level, self.local.points, self.rows, axes
            launch("choose_axes", self.clouds.grid(0.5 ** (n_levels - level)), *arguments)
            launch("split_keys", self.clouds.grid(), *arguments, node_bits, keys)
            self.rows = self.rows[keys.argsort()]

    def strip(self, positions: range) -> tuple[Any, ...]:
        """Give the arguments that tell a kernel which positions its threads take."""
        return positions.start, self.owners, self.table
