"""What the choice of a pose measures on each cloud's points, on the CPU."""

from collections.abc import Sequence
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
    scores = np.empty(n_flips)
    for flip in range(n_flips):
        a, b, c, total = FLIPS[flip, 0], FLIPS[flip, 1], FLIPS[flip, 2], 0.0
        for row in range(len(points)):
            x, y = a * along(axes, 0, points, row), b * along(axes, 1, points, row)
            z = c * along(axes, 2, points, row)
            if rule == SKEW:
                total += x**3 + y**3 + z**3
            else:
                total += np.sin(4 * (GENERIC[0] * x + GENERIC[1] * y + GENERIC[2] * z) + 1)
        scores[flip] = total / len(points)
    return scores


@kernel
def _field_of_part(samples: Floats, points: Floats, axes: Floats) -> Floats:
    turned = np.empty((3, len(points)), np.float32)
    for axis in range(3):
        for row in range(len(points)):
            turned[axis, row] = along(axes, axis, points, row)
    return nearest_distances(samples, turned)


class CpuShapes:
    """``Shapes`` for centred (n, 3) points, which ``matrices`` take to radius 1."""

    def __init__(
        self, centred: Sequence[Floats], n_threads: int, matrices: Floats, tolerances: Floats
    ) -> None:
        self._clouds = [points @ own.T for points, own in zip(centred, matrices, strict=True)]
        self.tolerances, self._n_threads = tolerances, n_threads

    def moments(self) -> Floats:
        return np.array([covariance(points, np.ones(len(points))) for points in self._clouds])

    def farthest(self, axes: Floats, first: int, stops: Integers) -> Floats:
        out = np.empty((len(axes), 4))
        for i, points in enumerate(self._clouds):
            row, out[i, 3] = _farthest(points, axes[i], first, stops[i], self.tolerances[i])
            out[i, :3] = points[row]
        return out

    def flip_scores(self, rule: int, axes: Floats, n_flips: int) -> Floats:
        pairs = zip(self._clouds, axes, strict=True)
        return np.array([_flip_scores(points, rule, own, n_flips) for points, own in pairs])

    def distance_fields(self, samples: Floats, axes: Floats) -> Floats:
        def field_of(points: Floats, own: Floats) -> Floats:
            parts = [points[start : start + _PART] for start in range(0, len(points), _PART)]
            fields = each(lambda part: _field_of_part(samples, part, own), parts, self._n_threads)
            return reduce(np.minimum, fields)

        return np.array(list(map(field_of, self._clouds, axes)))
