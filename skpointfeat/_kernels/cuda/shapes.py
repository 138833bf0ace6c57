"""What the choice of a pose measures on each cloud's points, on the GPU."""

from typing import Any

import numpy as np

from ..._typing import Floats, Integers
from .arrays import to_gpu
from .local import LocalClouds
from .runtime import blocks_for, cupy, launch
from .source import BLOCK


class GpuShapes:
    """``Shapes`` for clouds that ``matrices`` take from their centroids to radius 1."""

    def __init__(self, local: LocalClouds, matrices: Floats, tolerances: Floats) -> None:
        self.tolerances, self._clouds = tolerances, local.clouds
        self._points = local.centred(matrices)

    def moments(self) -> Floats:
        return self._measure("shape_moments", (3,), cupy().empty((len(self._clouds), 3, 3)))

    def farthest(self, axes: Floats, first: int, stops: Integers) -> Floats:
        arguments = to_gpu(axes), first, to_gpu(stops), to_gpu(self.tolerances)
        return self._measure("shape_farthest", (), cupy().empty((len(axes), 4)), *arguments)

    def flip_scores(self, rule: int, axes: Floats, n_flips: int) -> Floats:
        out = cupy().empty((len(axes), n_flips))
        return self._measure("shape_flip_scores", (n_flips,), out, to_gpu(axes), rule)

    def distance_fields(self, samples: Floats, axes: Floats) -> Floats:
        m = samples.shape[1]
        out = cupy().full((len(axes), m), np.inf, np.float32)
        grid = self._clouds.grid()[1], blocks_for(m, BLOCK)
        return self._measure("shape_distance_fields", grid, out, to_gpu(axes), to_gpu(samples), m)

    def _measure(self, kernel: str, grid: tuple[int, ...], out: Any, *arguments: Any) -> Floats:
        launch(kernel, (len(out), *grid), self._clouds.table, self._points, *arguments, out)
        return np.asarray(out.get())
