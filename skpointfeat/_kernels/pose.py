"""The rotation that takes a centred cloud of radius 1 to its canonical pose.

Axes are the rows of a rotation. Only the first ``n_free`` are solved for: all 3, or 2 when
z is known. Where symmetry leaves a choice, fixed rules make it, never rounding or order.
"""

from functools import reduce
from itertools import product

import numpy as np

from .._typing import Floats
from .candidates import nearest_distances
from .threads import each

_SURFACE_WIDTH = 0.15
# Points tried at once; they stay in the cache.
_PART = 4096
# A direction that no lattice or symmetry plane favours.
_GENERIC = np.array([0.8191725133961645, 0.4710436067037893, 0.3272004779019703])
_SIGNS = np.array(list(product((1.0, -1.0), repeat=3)))


def mirrored(samples: Floats) -> Floats:
    """Give (3, 8n) float32 samples that every axis flip maps to themselves."""
    return np.ascontiguousarray((_SIGNS[:, None] * samples).reshape(-1, 3).T, np.float32)


def _break_tie(axes: Floats, points: Floats, tolerance: float) -> Floats:
    """Turn interchangeable axes so that the first points at the farthest point."""
    projected = points @ axes.T
    lengths = np.linalg.norm(projected, axis=1)
    if lengths.max() > tolerance:
        farthest = np.flatnonzero(lengths >= lengths.max() - tolerance)
        towards = projected[farthest[np.argmax(points[farthest] @ _GENERIC)]]
    else:
        towards = axes @ _GENERIC
    return np.asarray(np.linalg.qr(towards[:, None], mode="complete")[0].T @ axes)


def _choose_signs(axes: Floats, points: Floats, n_free: int, tolerance: float) -> Floats:
    """Flip axes towards positive skew, as far as a proper rotation allows."""
    proper = _SIGNS.prod(axis=1) * np.linalg.det(axes) > 0
    signs = _SIGNS[proper & (_SIGNS[:, n_free:] > 0).all(axis=1)]
    turned = axes @ points.T
    score = signs @ np.einsum("ij,ij,ij->i", turned, turned, turned) / len(points)
    signs = signs[score >= score.max() - tolerance]
    if len(signs) > 1:
        # Any other asymmetry decides; if there is none, the poses are the same point set.
        score = np.sin(4 * (signs * _GENERIC) @ turned + 1).mean(axis=1)
        signs = signs[score >= score.max() - tolerance]
        signs = signs[[np.argmax(signs @ (_GENERIC * (axes @ _GENERIC[::-1])))]]
    return np.asarray(signs[0, :, None] * axes)


def _principal(
    moment: Floats, basis: Floats, points: Floats, n_free: int, tolerance: float
) -> Floats:
    """Give the principal axes, widest first, of a second moment measured along ``basis``."""
    spread, vectors = np.linalg.eigh(moment[:n_free, :n_free])
    spread, axes = spread[::-1], basis.copy()
    axes[:n_free] = vectors.T[::-1] @ basis[:n_free]
    for first in range(n_free - 1):
        stop = first + np.count_nonzero(
            spread[first:] >= spread[first] - tolerance * (spread[0] + tolerance)
        )
        if stop - first > 1:
            axes[first:stop] = _break_tie(axes[first:stop], points, tolerance)
    return _choose_signs(axes, points, n_free, tolerance)


def _distance_field(samples: Floats, points: Floats, axes: Floats, n_threads: int) -> Floats:
    turned = (axes @ points.T).astype(np.float32)
    parts = [turned[:, i : i + _PART].copy() for i in range(0, len(points), _PART)]
    fields = each(lambda part: nearest_distances(samples, part), parts, n_threads)
    return np.asarray(reduce(np.minimum, fields), np.float64)


def pca_axes(points: Floats, n_free: int, tolerance: float) -> Floats:
    """Align the points' own second moment."""
    return _principal(points.T @ points / len(points), np.eye(3), points, n_free, tolerance)


def distance_field_axes(
    points: Floats, n_free: int, tolerance: float, samples: Floats, n_threads: int
) -> Floats:
    """Align the second moment of the space near the surface, whatever its point density.

    Sampling in the PCA frame makes the result turn exactly with the cloud.
    """
    start = pca_axes(points, n_free, tolerance)
    weights = np.exp(-((_distance_field(samples, points, start, n_threads) / _SURFACE_WIDTH) ** 2))
    weights /= weights.sum()
    offsets = samples - (samples @ weights)[:, None]
    return _principal((offsets * weights) @ offsets.T, start, points, n_free, tolerance)


def svd_axes(
    points: Floats, n_free: int, tolerance: float, samples: Floats, n_threads: int
) -> Floats:
    """Give the rotation nearest to the paper's projection of [samples, distances]."""
    table = np.column_stack(
        [samples[:n_free].T, _distance_field(samples, points, np.eye(3), n_threads)]
    )
    vectors = np.linalg.svd(table, full_matrices=False)[2]
    spatial = np.delete(vectors, np.argmax(np.abs(vectors[:, -1])), axis=0)[:, :-1]
    left, _, right = np.linalg.svd(spatial)
    axes = np.eye(3)
    axes[:n_free, :n_free] = left @ right
    return _choose_signs(axes, points, n_free, tolerance)
