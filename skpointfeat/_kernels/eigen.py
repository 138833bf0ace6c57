"""Eigenvalues and eigenvectors of many 3 x 3 covariances, by Jacobi's method on vectors.

The closed form is no faster here, and loses half its digits on flat and straight shapes.
"""

import numpy as np

from .._typing import Floats
from .jit import inner, kernel
from .simd import LANES, bits, fma, load, sqrt, store, where, whole_vectors

_SWEEPS = 5
_STRIP = 8 * LANES
# All these are shares of the trace.
_CONVERGED, _ROUNDING, _TIED = 2.0**-60, 2.0**-48, 2.0**-33
# Among tied directions, the last is the nearest to z, and the first the nearest to x.
_TIE_BREAK = 2.0**-23 * np.array([1 + 2.0**-10, 1, 0, 0, 0, 0])[:, None]
# A component this small may be rounding, so it does not choose its vector's sign.
_LEVEL = 2.0**-16


@inner
def _rotate(matrix: Floats, vectors: Floats, p: int, q: int, at: int) -> None:
    """Clear the entry (p, q). The entry (i, j) is in row ``2 + i + j``."""
    r = 3 - p - q
    pp, qq, entry = load(matrix, (p, at)), load(matrix, (q, at)), load(matrix, (2 + p + q, at))
    turning = abs(entry) > _CONVERGED
    if bits(turning) == 0:
        return
    pq, gap = where(turning, entry, 0), qq - pp
    gap = where(abs(gap) > _CONVERGED, gap, _CONVERGED)
    root = sqrt(fma(gap, gap, 4 * pq * pq))
    inverse = 1 / sqrt(2 * root * (abs(gap) + root))
    cos = where(turning, (abs(gap) + root) * inverse, 1)
    sin = where(gap < 0, -2 * pq, 2 * pq) * inverse
    tan = 2 * root * inverse * sin
    store(matrix, (p, at), pp - tan * pq)
    store(matrix, (q, at), qq + tan * pq)
    store(matrix, (2 + p + q, at), entry - pq)
    rp, rq = load(matrix, (2 + r + p, at)), load(matrix, (2 + r + q, at))
    store(matrix, (2 + r + p, at), cos * rp - sin * rq)
    store(matrix, (2 + r + q, at), sin * rp + cos * rq)
    for axis in range(3):
        vp, vq = load(vectors, (p, axis, at)), load(vectors, (q, axis, at))
        store(vectors, (p, axis, at), cos * vp - sin * vq)
        store(vectors, (q, axis, at), sin * vp + cos * vq)


@inner
def _larger_first(matrix: Floats, vectors: Floats, p: int, q: int, at: int) -> None:
    pp, qq = load(matrix, (p, at)), load(matrix, (q, at))
    swap = qq > pp
    store(matrix, (p, at), where(swap, qq, pp))
    store(matrix, (q, at), where(swap, pp, qq))
    for axis in range(3):
        vp, vq = load(vectors, (p, axis, at)), load(vectors, (q, axis, at))
        store(vectors, (p, axis, at), where(swap, vq, vp))
        store(vectors, (q, axis, at), where(swap, vp, vq))


@inner
def _point_up(vectors: Floats, p: int, at: int) -> None:
    x, y, z = load(vectors, (p, 0, at)), load(vectors, (p, 1, at)), load(vectors, (p, 2, at))
    down = where(abs(z) > _LEVEL, z, where(abs(y) > _LEVEL, y, x)) < 0
    for axis in range(3):
        component = load(vectors, (p, axis, at))
        store(vectors, (p, axis, at), where(down, 0 - component, component))


@kernel
def _diagonalise(matrix: Floats, vectors: Floats) -> None:
    for start in range(0, matrix.shape[1], _STRIP):
        stop = min(start + _STRIP, matrix.shape[1])
        for turn in range(3 * _SWEEPS):
            for at in range(start, stop, LANES):
                _rotate(matrix, vectors, turn % 3 // 2, min(turn % 3 + 1, 2), at)
        for at in range(start, stop, LANES):
            for turn in range(3):
                _larger_first(matrix, vectors, turn // 2, min(turn + 1, 2), at)
            for p in range(3):
                _point_up(vectors, p, at)


def _solve(unit: Floats) -> tuple[Floats, Floats]:
    count = unit.shape[1]
    length = whole_vectors(count)
    matrix, vectors = np.zeros((6, length)), np.zeros((3, 3, length))
    matrix[:, :count] = unit
    vectors.reshape(9, -1)[::4] = 1
    _diagonalise(matrix, vectors)
    return matrix[:3, :count], vectors[..., :count]


def decompose(covariance: Floats) -> tuple[Floats, Floats, Floats]:
    """Split (6, n) covariances, as xx, yy, zz, xy, xz, yz.

    Gives the trace, the (3, n) eigenvalues as shares of it, largest first, and the (3, xyz, n)
    eigenvectors. Each points up or, if level, towards +y or else +x.
    """
    trace = np.maximum(covariance[0] + covariance[1] + covariance[2], 0)
    unit = covariance / np.where(trace > 0, trace, np.inf)
    shares, vectors = _solve(unit)
    shares *= shares > _ROUNDING
    tied = np.flatnonzero(np.minimum(shares[0] - shares[1], shares[1] - shares[2]) <= _TIED)
    if len(tied):
        vectors[..., tied] = _solve(unit[:, tied] + _TIE_BREAK)[1]
    return trace, shares, vectors
