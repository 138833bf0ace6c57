"""Principal axes of centred clouds of radius 1, decided here for both devices.

Axes are the rows of a rotation, one for each cloud. Only the first ``n_free`` are solved for:
all 3, or 2 when z is known. Where symmetry leaves a choice, fixed rules make it, never
rounding or order.
"""

from typing import Protocol

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel

#: A direction that no lattice or symmetry plane favours.
GENERIC = (0.8191725133961645, 0.4710436067037893, 0.3272004779019703)
#: The sign changes that keep a rotation proper. The first two leave z alone.
FLIPS = np.array([[1.0, 1, 1], [-1, -1, 1], [-1, 1, -1], [1, -1, -1]])
#: The rules that score a pose by its points.
SKEW, ASYMMETRY = range(2)
_SWEEPS = 10


class Shapes(Protocol):
    """The measurements that need the points. Each has an entry for each cloud."""

    #: Lengths closer than this are equal.
    tolerances: Floats

    def moments(self) -> Floats:
        """Give the points' covariance matrices."""

    def farthest(self, axes: Floats, first: int, stops: Integers) -> Floats:
        """Give x, y, z and length of the longest point in the span of ``axes[first:stop]``.

        Of several, take the one that leans most towards ``GENERIC``.
        """

    def flip_scores(self, rule: int, axes: Floats, n_flips: int) -> Floats:
        """Score the first ``FLIPS`` of ``axes``, by ``SKEW`` or ``ASYMMETRY``."""

    def distance_fields(self, samples: Floats, axes: Floats) -> Floats:
        """Measure from (3, m) float32 samples, in the frame of ``axes``, to the points."""


@inner
def along(axes: Floats, axis: int, points: Floats, row: int) -> float:
    """Give a point's coordinate along an axis."""
    x, y, z = points[row, 0], points[row, 1], points[row, 2]
    return axes[axis, 0] * x + axes[axis, 1] * y + axes[axis, 2] * z


@inner
def lean(vectors: Floats, row: int) -> float:
    """Give a vector's coordinate along ``GENERIC``."""
    x, y, z = vectors[row, 0], vectors[row, 1], vectors[row, 2]
    return GENERIC[0] * x + GENERIC[1] * y + GENERIC[2] * z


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


@kernel
def _eigenvectors(moments: Floats, n_free: int) -> Floats:
    """Use Jacobi's method, with the angle that also puts the wider axis first."""
    out = np.zeros((len(moments), 3, 3))
    for cloud in range(len(out)):
        moment, axes = moments[cloud], out[cloud]
        for i in range(3):
            axes[i, i] = 1
        for _ in range(_SWEEPS):
            for i in range(n_free):
                for j in range(i + 1, n_free):
                    lead = _between(moment, axes, i, i) - _between(moment, axes, j, j)
                    _rotate(axes, i, j, np.arctan2(2 * _between(moment, axes, i, j), lead) / 2)
    return out


@kernel
def _find_ties(
    moments: Floats, axes: Floats, first: int, n_free: int, tolerances: Floats, stops: Integers
) -> bool:
    """Find where each run of axes as wide as ``first`` stops; tell whether any has several."""
    tied = False
    for cloud in range(len(axes)):
        moment, own, tolerance = moments[cloud], axes[cloud], tolerances[cloud]
        slack = tolerance * (_between(moment, own, 0, 0) + tolerance)
        stop, least = first + 1, _between(moment, own, first, first) - slack
        while stop < n_free and _between(moment, own, stop, stop) >= least:
            stop += 1
        stops[cloud] = stop
        tied |= stop > first + 1
    return tied


@kernel
def _break_ties(axes: Floats, first: int, stops: Integers, far: Floats, tolerances: Floats) -> None:
    """Turn interchangeable axes so that the first points at the farthest point."""
    for cloud in range(len(axes)):
        own = axes[cloud]
        for other in range(first + 1, stops[cloud]):
            if far[cloud, 3] > tolerances[cloud]:
                angle = np.arctan2(along(own, other, far, cloud), along(own, first, far, cloud))
            else:
                angle = np.arctan2(lean(own, other), lean(own, first))
            _rotate(own, first, other, angle)


@kernel
def _keep_best_flips(scores: Floats, tolerances: Floats, axes: Floats, alive: Integers) -> bool:
    """Strike out the flips that score worse, and apply any that is left alone.

    Tells whether every cloud is settled. ``alive`` has a bit for each flip in the running.
    """
    settled = True
    for cloud in range(len(axes)):
        best, kept = -1, 0
        for flip in range(scores.shape[1]):
            if alive[cloud] >> flip & 1 and (best < 0 or scores[cloud, flip] > scores[cloud, best]):
                best = flip
        if best < 0:
            continue
        for flip in range(scores.shape[1]):
            if flip != best and scores[cloud, flip] >= scores[cloud, best] - tolerances[cloud]:
                kept |= alive[cloud] & 1 << flip
        alive[cloud] = kept | 1 << best if kept else 0
        settled &= kept == 0
        for axis in range(0 if kept else 3):
            for i in range(3):
                axes[cloud, axis, i] *= FLIPS[best, axis]
    return settled


def choose_signs(axes: Floats, shapes: Shapes, n_free: int) -> None:
    """Flip axes in pairs: towards positive skew, then any other asymmetry, then a direction."""
    n_flips, alive = 2 * n_free - 2, np.full(len(axes), 2 ** len(FLIPS) - 1)
    for rule in (SKEW, ASYMMETRY):
        scores = shapes.flip_scores(rule, axes, n_flips)
        if _keep_best_flips(scores, shapes.tolerances, axes, alive):
            return
    leans = (axes * GENERIC).sum(axis=2) / (1, np.e, np.pi)
    scores = (leans[:, None] * FLIPS[:n_flips]).sum(axis=2)
    _keep_best_flips(scores, np.full(len(axes), -np.inf), axes, alive)


def principal_axes(moments: Floats, shapes: Shapes, n_free: int) -> Floats:
    """Give the axes of covariance matrices, widest first. The ``shapes`` settle ties."""
    axes, stops = _eigenvectors(moments, n_free), np.empty(len(moments), np.int64)
    for first in range(n_free - 1):
        if _find_ties(moments, axes, first, n_free, shapes.tolerances, stops):
            _break_ties(axes, first, stops, shapes.farthest(axes, first, stops), shapes.tolerances)
    choose_signs(axes, shapes, n_free)
    return axes
