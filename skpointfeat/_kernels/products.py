"""The mean products of per-point values, and a function of their matrix.

BLAS and LAPACK would start threads of their own, and round differently with each count.
"""

import numpy as np

from .._typing import Floats
from .jit import kernel
from .simd import LANES, fma, load, store, total, whole_vectors

# Sums in float32 stay accurate over this many points.
_RUN = 1024


@kernel
def _add_products(values: Floats, start: int, stop: int, sums: Floats) -> None:
    """Add a run of points to the upper triangle, two rows by four columns at a time."""
    zero = load(values, (0, 0)) * 0
    for i in range(0, len(values), 2):
        for j in range(i - i % 4, len(values), 4):
            a = b = c = d = e = f = g = h = zero
            for at in range(start, stop, LANES):
                p, q = load(values, (i, at)), load(values, (i + 1, at))
                w, x = load(values, (j, at)), load(values, (j + 1, at))
                y, z = load(values, (j + 2, at)), load(values, (j + 3, at))
                a, b, c, d = fma(p, w, a), fma(p, x, b), fma(p, y, c), fma(p, z, d)
                e, f, g, h = fma(q, w, e), fma(q, x, f), fma(q, y, g), fma(q, z, h)
            for place, lanes in enumerate((a, b, c, d, e, f, g, h)):
                sums[i + place // 4, j + place % 4] += total(lanes)


def mean_products(parts: list[Floats]) -> Floats:
    """Give the mean over points of each product of two rows, from (rows, points) parts."""
    n_rows, n_points = sum(map(len, parts)), parts[0].shape[1]
    values = np.zeros((n_rows + -n_rows % 4, whole_vectors(n_points)), np.float32)
    np.concatenate(parts, out=values[:n_rows, :n_points])
    sums = np.zeros((len(values), len(values)))
    for start in range(0, n_points, _RUN):
        _add_products(values, start, min(start + _RUN, n_points), sums)
    sums = sums[:n_rows, :n_rows] / n_points
    return np.where(np.tri(n_rows, dtype=bool), sums.T, sums)


@kernel
def _invert(matrix: Floats) -> None:
    """Invert a positive definite matrix in place. Its rows are padded with zeros."""
    for k in range(len(matrix)):
        pivot, matrix[k, k] = matrix[k, k], 1.0
        for at in range(0, matrix.shape[1], LANES):
            store(matrix, (k, at), load(matrix, (k, at)) * (1 / pivot))
        for i in range(len(matrix)):
            if i != k:
                factor, matrix[i, k] = -matrix[i, k], 0.0
                for at in range(0, matrix.shape[1], LANES):
                    row = fma(load(matrix, (k, at)), factor, load(matrix, (i, at)))
                    store(matrix, (i, at), row)


def saturated(matrix: Floats, level: float) -> Floats:
    """Take each eigenvalue ``v`` to ``v / (v + level)``, so that no few directions dominate.

    A logarithm serves no better, and would need the eigenvectors.
    """
    size, identity = len(matrix), np.eye(len(matrix))
    work = np.zeros((size, whole_vectors(size)))
    work[:, :size] = matrix / level + identity
    _invert(work)
    return np.asarray(identity - work[:, :size])
