"""The ways to find canonical poses. Arguments are as in ``axes``."""

from itertools import product

import numpy as np

from .._typing import Floats
from .axes import Shapes, choose_signs, principal_axes
from .columns import vectors_at
from .jit import kernel
from .nearest import in_compact_runs
from .simd import LANES, fma, load, repeat, total

_SURFACE_WIDTH = 0.15


def mirrored(samples: Floats) -> Floats:
    """Give (3, 8n) float32 samples that every axis flip maps to themselves."""
    signs = np.array(list(product((1, -1), repeat=3)))
    return np.ascontiguousarray(np.hstack(signs[..., None] * in_compact_runs(samples)), np.float32)


@kernel
def _weighted_covariances(samples: Floats, weights: Floats) -> Floats:
    """Give a matrix for each row of weights, from (3, m) samples in whole vectors."""
    out, sums = np.empty((len(weights), 3, 3)), np.empty((4, 4))
    for cloud in range(len(out)):
        # The first row of sums is of the samples alone, and the last column is of the weights.
        for i in range(4):
            x = y = z = mass = repeat(0.0)
            for at in range(0, samples.shape[1], LANES):
                weight = load(weights, (cloud, at))
                weight = weight * load(samples, (i - 1, at)) if i else weight
                a, b, c = vectors_at(samples, at)
                x, y, z, mass = (
                    fma(weight, a, x),
                    fma(weight, b, y),
                    fma(weight, c, z),
                    mass + weight,
                )
            sums[i, 0], sums[i, 1], sums[i, 2], sums[i, 3] = (
                total(x),
                total(y),
                total(z),
                total(mass),
            )
        for i in range(3):
            for j in range(3):
                means = sums[0, i] * sums[0, j] / sums[0, 3]
                out[cloud, i, j] = (sums[i + 1, j] - means) / sums[0, 3]
    return out


def pca_axes(shapes: Shapes, n_free: int) -> Floats:
    """Align the points' own second moment."""
    return principal_axes(shapes.moments(), shapes, n_free)


def distance_field_axes(shapes: Shapes, n_free: int, samples: Floats) -> Floats:
    """Align the second moment of the space near the surface, whatever its point density.

    Sampling in the PCA frame makes the result turn exactly with the cloud.
    """
    frames = pca_axes(shapes, n_free)
    weights = np.exp(np.square(shapes.distance_fields(samples, frames)) / -(_SURFACE_WIDTH**2))
    moments = _weighted_covariances(samples.astype(np.float64), weights.astype(np.float64))
    return principal_axes(frames.swapaxes(1, 2) @ moments @ frames, shapes, n_free)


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
