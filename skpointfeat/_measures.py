"""What is measured on a neighbourhood, from its moments and their eigenvectors."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ._kernels.eigen import decompose
from ._kernels.moments import COUNT, COVARIANCE, HIGHEST, LOWEST, MEAN_X, MEAN_Y, MEAN_Z, RADIUS
from ._typing import Floats

_TINY = np.finfo(np.float64).tiny


class Shape:
    """The neighbourhoods in a (moments, n) table. Every ratio is 0 for a lone point."""

    def __init__(self, moments: Floats) -> None:
        self.moments = moments
        self.trace, self.shares, self.vectors = decompose(moments[COVARIANCE])

    @cached_property
    def ratios(self) -> Floats:
        """The eigenvalues over the largest."""
        return np.asarray(self.shares / np.maximum(self.shares[0], _TINY))

    @cached_property
    def root_ratios(self) -> Floats:
        """The deviations along the axes, over the largest."""
        return np.asarray(np.sqrt(self.ratios))

    @cached_property
    def length(self) -> Floats:
        """The deviation along the main axis."""
        return np.asarray(np.sqrt(self.shares[0] * self.trace))

    @cached_property
    def entropy(self) -> Floats:
        """The entropy of the eigenvalues' shares."""
        return np.asarray(0 - (self.shares * np.log(np.maximum(self.shares, _TINY))).sum(axis=0))


def _weighted_verticality(shape: Shape) -> Floats:
    spread = np.einsum("vn,van->an", shape.shares, np.abs(shape.vectors))
    return np.asarray(spread[2] / np.maximum(np.linalg.norm(spread, axis=0), _TINY))


def _component(vector: int, axis: int) -> Callable[[Shape], Floats]:
    return lambda s: s.vectors[vector, axis]


MEASURES: dict[str, Callable[[Shape], Floats]] = {
    **{
        f"{name}_{letter}": _component(vector, axis)
        for name, vector in (("normal", 2), ("major", 0), ("middle", 1))
        for axis, letter in enumerate("xyz")
    },
    "linearity": lambda s: s.ratios[0] - s.ratios[1],
    "planarity": lambda s: s.ratios[1] - s.ratios[2],
    "sphericity": lambda s: s.ratios[2],
    "anisotropy": lambda s: s.ratios[0] - s.ratios[2],
    "root_linearity": lambda s: s.root_ratios[0] - s.root_ratios[1],
    "root_planarity": lambda s: s.root_ratios[1] - s.root_ratios[2],
    "scattering": lambda s: s.root_ratios[2],
    "curvature": lambda s: s.root_ratios[2] / np.maximum(s.root_ratios.sum(axis=0), _TINY),
    "pca1": lambda s: s.shares[0],
    "pca2": lambda s: s.shares[1],
    "surface_variation": lambda s: s.shares[2],
    "eigenentropy": lambda s: s.entropy,
    "verticality": lambda s: np.maximum(1 - np.abs(s.vectors[2, 2]), 0),
    "weighted_verticality": _weighted_verticality,
    "eigenvalue1": lambda s: s.shares[0] * s.trace,
    "eigenvalue2": lambda s: s.shares[1] * s.trace,
    "eigenvalue3": lambda s: s.shares[2] * s.trace,
    "eigenvalue_sum": lambda s: s.trace,
    "omnivariance": lambda s: np.cbrt(s.shares.prod(axis=0)) * s.trace,
    "length": lambda s: s.length,
    "surface": lambda s: s.length * np.sqrt(s.root_ratios[1]),
    "volume": lambda s: s.length * np.cbrt(s.root_ratios[1] * s.root_ratios[2]),
    "count": lambda s: s.moments[COUNT],
    "radius": lambda s: s.moments[RADIUS],
    "above_lowest": lambda s: 0 - s.moments[LOWEST],
    "below_highest": lambda s: s.moments[HIGHEST],
    "above_mean": lambda s: 0 - s.moments[MEAN_Z],
    "height_range": lambda s: s.moments[HIGHEST] - s.moments[LOWEST],
    "height_std": lambda s: np.sqrt(np.maximum(s.moments[2], 0)),
    "off_centre": lambda s: np.sqrt(s.moments[MEAN_X] ** 2 + s.moments[MEAN_Y] ** 2),
    "off_plane": lambda s: np.abs((s.moments[MEAN_X:] * s.vectors[2]).sum(axis=0)),
}
