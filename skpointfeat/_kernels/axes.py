"""Principal axes of a centred cloud of radius 1, given as (n, 3) points.

Axes are the rows of a rotation. Only the first ``n_free`` are solved for: all 3, or 2 when
z is known. Where symmetry leaves a choice, fixed rules make it, never rounding or order.
"""

import numpy as np

from .._typing import Floats
from .jit import inner, kernel

# A direction that no lattice or symmetry plane favours.
_GENERIC = (0.8191725133961645, 0.4710436067037893, 0.3272004779019703)
# The sign changes that keep a rotation proper. The first two leave z alone.
_FLIPS = np.array([[1.0, 1, 1], [-1, -1, 1], [-1, 1, -1], [1, -1, -1]])
_SWEEPS = 10


@inner
def along(axes: Floats, axis: int, points: Floats, row: int) -> float:
    """Give a point's coordinate along an axis."""
    x, y, z = points[row, 0], points[row, 1], points[row, 2]
    return axes[axis, 0] * x + axes[axis, 1] * y + axes[axis, 2] * z


@inner
def _lean(vectors: Floats, row: int) -> float:
    x, y, z = vectors[row, 0], vectors[row, 1], vectors[row, 2]
    return _GENERIC[0] * x + _GENERIC[1] * y + _GENERIC[2] * z


@inner
def _between(moment: Floats, axes: Floats, first: int, second: int) -> float:
    total = 0.0
    for i in range(3):
        total += axes[first, i] * along(moment, i, axes, second)
    return total


@inner
def _rotate(axes: Floats, first: int, second: int, angle: float) -> None:
    cos, sin = np.cos(angle), np.sin(angle)
    for i in range(3):
        a, b = axes[first, i], axes[second, i]
        axes[first, i], axes[second, i] = cos * a + sin * b, cos * b - sin * a


@inner
def _length_along(axes: Floats, first: int, stop: int, points: Floats, row: int) -> float:
    squared = 0.0
    for axis in range(first, stop):
        squared += along(axes, axis, points, row) ** 2
    return np.sqrt(squared)


@inner
def _break_tie(axes: Floats, first: int, stop: int, points: Floats, tolerance: float) -> None:
    """Turn interchangeable axes so that the first points at the farthest point."""
    longest, best = 0.0, -1
    for row in range(len(points)):
        longest = max(longest, _length_along(axes, first, stop, points, row))
    for row in range(len(points)):
        far = _length_along(axes, first, stop, points, row) >= longest - tolerance
        if far and (best < 0 or _lean(points, row) > _lean(points, best)):
            best = row
    for other in range(first + 1, stop):
        if longest > tolerance:
            angle = np.arctan2(along(axes, other, points, best), along(axes, first, points, best))
        else:
            angle = np.arctan2(_lean(axes, other), _lean(axes, first))
        _rotate(axes, first, other, angle)


@inner
def _flip_score(rule: int, flip: int, axes: Floats, points: Floats) -> float:
    """Score a pose by skew, then by any other asymmetry, then by a fixed direction."""
    a, b, c = _FLIPS[flip, 0], _FLIPS[flip, 1], _FLIPS[flip, 2]
    if rule == 2:
        return a * _lean(axes, 0) + b * _lean(axes, 1) / np.e + c * _lean(axes, 2) / np.pi
    total = 0.0
    for row in range(len(points)):
        x, y = a * along(axes, 0, points, row), b * along(axes, 1, points, row)
        z = c * along(axes, 2, points, row)
        if rule == 0:
            total += x**3 + y**3 + z**3
        else:
            total += np.sin(4 * (_GENERIC[0] * x + _GENERIC[1] * y + _GENERIC[2] * z) + 1)
    return total / len(points)


@kernel
def choose_signs(axes: Floats, points: Floats, n_free: int, tolerance: float) -> None:
    """Flip a rotation's axes, in pairs, towards positive skew."""
    scores = np.zeros(2 * n_free - 2)
    for rule in range(3):
        best = 0
        for flip in range(len(scores)):
            if scores[flip] > -np.inf:
                scores[flip] = _flip_score(rule, flip, axes, points)
                best = flip if scores[flip] > scores[best] else best
        tied = 0
        for flip in range(len(scores)):
            scores[flip] = scores[flip] if scores[flip] >= scores[best] - tolerance else -np.inf
            tied += scores[flip] > -np.inf
        if tied == 1:
            break
    for axis in range(3):
        for i in range(3):
            axes[axis, i] *= _FLIPS[best, axis]


@kernel
def principal_axes(
    places: Floats, weights: Floats, points: Floats, n_free: int, tolerance: float
) -> Floats:
    """Give the axes of weighted (n, 3) ``places``, widest first. ``points`` settle ties."""
    moment, axes, mean, mass = np.zeros((3, 3)), np.zeros((3, 3)), np.zeros(3), 0.0
    for row in range(len(places)):
        mass += weights[row]
        for i in range(3):
            weighted = weights[row] * places[row, i]
            mean[i] += weighted
            for j in range(3):
                moment[i, j] += weighted * places[row, j]
    for i in range(3):
        axes[i, i] = 1
        for j in range(3):
            moment[i, j] = (moment[i, j] - mean[i] * mean[j] / mass) / mass
    # Jacobi's method, with the angle that also puts the wider axis first.
    for _ in range(_SWEEPS):
        for i in range(n_free):
            for j in range(i + 1, n_free):
                lead = _between(moment, axes, i, i) - _between(moment, axes, j, j)
                _rotate(axes, i, j, np.arctan2(2 * _between(moment, axes, i, j), lead) / 2)
    slack = tolerance * (_between(moment, axes, 0, 0) + tolerance)
    for first in range(n_free - 1):
        stop, least = first + 1, _between(moment, axes, first, first) - slack
        while stop < n_free and _between(moment, axes, stop, stop) >= least:
            stop += 1
        if stop > first + 1:
            _break_tie(axes, first, stop, points, tolerance)
    choose_signs(axes, points, n_free, tolerance)
    return axes
