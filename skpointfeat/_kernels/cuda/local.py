"""Coordinates about each cloud's local origin, as ``local`` gives them on the CPU."""

from functools import cached_property
from typing import Any

import numpy as np

from ..._typing import Floats
from ..local import EPS64, cloud_tolerance, decimal_steps
from .batch import Clouds, records
from .runtime import cupy, launch


class LocalClouds:
    """All the clouds' points in one float64 CuPy array. Their few measures are NumPy's."""

    def __init__(self, clouds: Clouds) -> None:
        self.clouds, medians = clouds, cupy().empty((len(clouds), 2, 3))
        launch("find_medians", (len(clouds), 3), clouds.table, medians)
        self.origins, reaches = medians.get().swapaxes(0, 1)
        eps = np.where(clouds.is_single, float(np.finfo(np.float32).eps), EPS64)
        offsets = np.abs(self.origins).max(axis=1)
        steps = np.array(list(map(decimal_steps, reaches.max(axis=1), eps, offsets)))

        self.points = cupy().empty((clouds.n_points, 3))
        self.extents = cupy().empty((len(clouds), 5))
        rounding = records(self.origins, eps, offsets, steps)
        launch("localise", (len(clouds),), clouds.table, rounding, self.points, self.extents)
        extents = self.extents.get()
        #: The centroids, from the origins.
        self.means, self.radii, snapped = extents[:, :3], extents[:, 3], extents[:, 4] == 1
        self.eps, self.offsets = np.where(snapped, EPS64, eps), np.where(snapped, 0.0, offsets)

    @cached_property
    def tolerances(self) -> Floats:
        """For each cloud, how far apart two lengths may be and still be equal."""
        return np.array(list(map(cloud_tolerance, self.radii, self.eps, self.offsets)))

    def centred(self, matrices: Floats) -> Any:
        """Give the points about their centroids, times one 3 x 3 matrix or one for each cloud."""
        clouds, out = self.clouds, cupy().empty(self.points.shape)
        arguments = self.points, self.extents, clouds.matrices(matrices), out
        launch("centre_points", clouds.grid(), clouds.table, *arguments)
        return out
