"""The ways to find a canonical pose. Arguments are as in ``axes``."""

from functools import reduce
from itertools import product

import numpy as np

from .._typing import Floats
from .axes import along, choose_signs, principal_axes
from .candidates import nearest_distances
from .jit import kernel
from .threads import each

_SURFACE_WIDTH = 0.15
# Points tried at once; they stay in the cache.
_PART = 4096


def mirrored(samples: Floats) -> Floats:
    """Give (3, 8n) float32 samples that every axis flip maps to themselves."""
    signs = np.array(list(product((1, -1), repeat=3)))
    return np.ascontiguousarray((signs[:, None] * samples).reshape(-1, 3).T, np.float32)


@kernel
def _field_of_part(samples: Floats, points: Floats, axes: Floats) -> Floats:
    turned = np.empty((3, len(points)), np.float32)
    for axis in range(3):
        for row in range(len(points)):
            turned[axis, row] = along(axes, axis, points, row)
    return nearest_distances(samples, turned)


def _distance_field(samples: Floats, points: Floats, axes: Floats, n_threads: int) -> Floats:
    """Measure from (3, m) samples, which are in the frame of ``axes``, to the cloud."""
    parts = [points[start : start + _PART] for start in range(0, len(points), _PART)]
    return reduce(
        np.minimum, each(lambda part: _field_of_part(samples, part, axes), parts, n_threads)
    )


@kernel
def _axes_of_field(
    samples: Floats, field: Floats, frame: Floats, points: Floats, n_free: int, tolerance: float
) -> Floats:
    places, weights = np.zeros((len(field), 3)), np.empty(len(field))
    for row in range(len(field)):
        weights[row] = np.exp(-((field[row] / _SURFACE_WIDTH) ** 2))
        for axis in range(3):
            for i in range(3):
                places[row, i] += samples[axis, row] * frame[axis, i]
    return principal_axes(places, weights, points, n_free, tolerance)


def pca_axes(points: Floats, n_free: int, tolerance: float) -> Floats:
    """Align the points' own second moment."""
    return principal_axes(points, np.ones(len(points)), points, n_free, tolerance)


def distance_field_axes(
    points: Floats, n_free: int, tolerance: float, samples: Floats, n_threads: int
) -> Floats:
    """Align the second moment of the space near the surface, whatever its point density.

    Sampling in the PCA frame makes the result turn exactly with the cloud.
    """
    frame = pca_axes(points, n_free, tolerance)
    field = _distance_field(samples, points, frame, n_threads)
    return _axes_of_field(samples, field, frame, points, n_free, tolerance)


def svd_axes(
    points: Floats, n_free: int, tolerance: float, samples: Floats, n_threads: int
) -> Floats:
    """Give the rotation nearest to the paper's projection of [samples, distances]."""
    axes = np.eye(3)
    field = _distance_field(samples, points, axes, n_threads)
    table = np.vstack([samples[:n_free], field], dtype=np.float64)
    vectors = np.linalg.eigh(table @ table.T)[1].T[::-1]
    spatial = np.delete(vectors, np.argmax(np.abs(vectors[:, -1])), axis=0)[:, :-1]
    left, _, right = np.linalg.svd(spatial)
    axes[:n_free, :n_free] = left @ right
    axes[0] *= np.sign(np.linalg.det(axes))
    choose_signs(axes, points, n_free, tolerance)
    return axes
