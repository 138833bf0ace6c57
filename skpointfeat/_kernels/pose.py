"""The ways to find canonical poses. Arguments are as in ``axes``."""

from itertools import product

import numpy as np

from .._typing import Floats
from .axes import Shapes, choose_signs, principal_axes
from .jit import kernel
from .shapes import covariance

_SURFACE_WIDTH = 0.15


def mirrored(samples: Floats) -> Floats:
    """Give (3, 8n) float32 samples that every axis flip maps to themselves."""
    signs = np.array(list(product((1, -1), repeat=3)))
    return np.ascontiguousarray((signs[:, None] * samples).reshape(-1, 3).T, np.float32)


@kernel
def _moment_of_field(samples: Floats, field: Floats, frame: Floats) -> Floats:
    places, weights = np.zeros((len(field), 3)), np.empty(len(field))
    for row in range(len(field)):
        weights[row] = np.exp(-((field[row] / _SURFACE_WIDTH) ** 2))
        for axis in range(3):
            for i in range(3):
                places[row, i] += samples[axis, row] * frame[axis, i]
    return covariance(places, weights)


def pca_axes(shapes: Shapes, n_free: int) -> Floats:
    """Align the points' own second moment."""
    return principal_axes(shapes.moments(), shapes, n_free)


def distance_field_axes(shapes: Shapes, n_free: int, samples: Floats) -> Floats:
    """Align the second moment of the space near the surface, whatever its point density.

    Sampling in the PCA frame makes the result turn exactly with the cloud.
    """
    frames = pca_axes(shapes, n_free)
    fields = zip(shapes.distance_fields(samples, frames), frames, strict=True)
    moments = np.array([_moment_of_field(samples, field, frame) for field, frame in fields])
    return principal_axes(moments, shapes, n_free)


def svd_axes(shapes: Shapes, n_free: int, samples: Floats) -> Floats:
    """Give the rotation nearest to the paper's projection of [samples, distances]."""
    axes = np.tile(np.eye(3), (len(shapes.tolerances), 1, 1))
    for own, field in zip(axes, shapes.distance_fields(samples, axes), strict=True):
        table = np.vstack([samples[:n_free], field], dtype=np.float64)
        vectors = np.linalg.eigh(table @ table.T)[1].T[::-1]
        spatial = np.delete(vectors, np.argmax(np.abs(vectors[:, -1])), axis=0)[:, :-1]
        left, _, right = np.linalg.svd(spatial)
        own[:n_free, :n_free] = left @ right
        own[0] *= np.sign(np.linalg.det(own))
    choose_signs(axes, shapes, n_free)
    return axes
