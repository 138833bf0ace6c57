"""What the choice of a pose measures on one cloud's points, on the CPU."""

from functools import reduce

import numpy as np

from .._typing import Floats, Integers
from .axes import FLIPS, GENERIC, SKEW, along, lean
from .candidates import nearest_distances
from .jit import inner, kernel
from .threads import each

# Points tried at once; they stay in the cache.
_PART = 4096


@kernel
def covariance(places: Floats, weights: Floats) -> Floats:
    """Give the covariance matrix of weighted (n, 3) places."""
    moment, mean, mass = np.zeros((3, 3)), np.zeros(3), 0.0
    for row in range(len(places)):
        mass += weights[row]
        for i in range(3):
            weighted = weights[row] * places[row, i]
            mean[i] += weighted
            for j in range(3):
                moment[i, j] += weighted * places[row, j]
    for i in range(3):
        for j in range(3):
            moment[i, j] = (moment[i, j] - mean[i] * mean[j] / mass) / mass
    return moment


@inner
def _length_along(axes: Floats, first: int, stop: int, points: Floats, row: int) -> float:
    squared = 0.0
    for axis in range(first, stop):
        squared += along(axes, axis, points, row) ** 2
    return np.sqrt(squared)


@kernel
def _farthest(
    points: Floats, axes: Floats, first: int, stop: int, tolerance: float
) -> tuple[int, float]:
    longest, best = 0.0, -1
    for row in range(len(points)):
        longest = max(longest, _length_along(axes, first, stop, points, row))
    for row in range(len(points)):
        far = _length_along(axes, first, stop, points, row) >= longest - tolerance
        if far and (best < 0 or lean(points, row) > lean(points, best)):
            best = row
    return best, longest


@kernel
def _flip_scores(points: Floats, rule: int, axes: Floats, n_flips: int) -> Floats:
    scores = np.empty((1, n_flips))
    for flip in range(n_flips):
        a, b, c, total = FLIPS[flip, 0], FLIPS[flip, 1], FLIPS[flip, 2], 0.0
        for row in range(len(points)):
            x, y = a * along(axes, 0, points, row), b * along(axes, 1, points, row)
            z = c * along(axes, 2, points, row)
            if rule == SKEW:
                total += x**3 + y**3 + z**3
            else:
                total += np.sin(4 * (GENERIC[0] * x + GENERIC[1] * y + GENERIC[2] * z) + 1)
        scores[0, flip] = total / len(points)
    return scores


@kernel
def _field_of_part(samples: Floats, points: Floats, axes: Floats) -> Floats:
    turned = np.empty((3, len(points)), np.float32)
    for axis in range(3):
        for row in range(len(points)):
            turned[axis, row] = along(axes, axis, points, row)
    return nearest_distances(samples, turned)


class OneShape:
    """``Shapes`` for a batch of one cloud, given as (n, 3) points."""

    def __init__(self, points: Floats, tolerances: Floats, n_threads: int) -> None:
        self._points, self.tolerances, self._n_threads = points, tolerances, n_threads

    def moments(self) -> Floats:
        return covariance(self._points, np.ones(len(self._points)))[None]

    def farthest(self, axes: Floats, first: int, stops: Integers) -> Floats:
        row, length = _farthest(self._points, axes[0], first, stops[0], self.tolerances[0])
        return np.array([[*self._points[row], length]])

    def flip_scores(self, rule: int, axes: Floats, n_flips: int) -> Floats:
        return _flip_scores(self._points, rule, axes[0], n_flips)

    def distance_fields(self, samples: Floats, axes: Floats) -> Floats:
        parts = [self._points[at : at + _PART] for at in range(0, len(self._points), _PART)]
        fields = each(lambda part: _field_of_part(samples, part, axes[0]), parts, self._n_threads)
        return reduce(np.minimum, fields)[None]
