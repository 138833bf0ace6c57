"""A cloud as small patches of surface, turned so that they lie along the axes."""

from typing import NamedTuple, Self

import numpy as np

from ._kernels.frames import square_up
from ._kernels.moments import N_MOMENTS, moments_by_rank
from ._kernels.tiles import tiles_of
from ._kernels.tree import build_tree
from ._typing import Floats

#: The neighbours in each point's patches.
RANKS = (8, 24)
_SQUARE = [0, 3, 4, 3, 1, 5, 4, 5, 2]
# The whole cloud's spread decides the axes only where its surfaces leave them open.
_SPREAD_WEIGHT = 0.05


class Surface(NamedTuple):
    """A cloud's distinct points, within a unit distance of their centroid."""

    #: (3, n)
    points: Floats
    #: (9, ranks, n): each patch's covariance, row by row, with a trace of 1 or 0.
    patches: Floats
    #: The cloud's greatest distance from its centroid, in its own units.
    radius: float

    def moved(self, matrix: Floats) -> Self:
        """Turn or stretch the surface."""
        pairs = (matrix[:, None, :, None] * matrix[None, :, None, :]).reshape(9, 9)
        patches = (pairs @ self.patches.reshape(9, -1)).reshape(self.patches.shape)
        return self._replace(points=matrix @ self.points, patches=_unit_trace(patches))


def _unit_trace(covariances: Floats) -> Floats:
    trace = covariances[0] + covariances[4] + covariances[8]
    return np.asarray(covariances / np.where(trace > 0, trace, np.inf))


def surface_of(cloud: Floats) -> Surface:
    """Measure a cloud. Repeated points count once."""
    tree = build_tree(cloud)
    tree = tree._replace(weight=np.ones(tree.size))
    patches = np.empty((9, len(RANKS), tree.size))
    for tile in tiles_of(tree):
        moments = np.empty((N_MOMENTS, len(RANKS), len(tile)))
        moments_by_rank(tree, tile.start, np.array(RANKS, np.float64), moments)
        patches[..., tile.start : tile.stop] = moments[_SQUARE]
    points = tree.xyz[:, : tree.size]
    points = points - points.mean(axis=1, keepdims=True)
    radius = float(np.sqrt(np.square(points).sum(axis=0).max()))
    return Surface(points / (radius or 1), _unit_trace(patches), radius)


def frame_of(surface: Surface, upright: Floats, n_free: int) -> Floats:
    """Give right-handed axes as rows, widest first. Those after ``n_free`` are ``upright``'s."""
    axes = upright.copy()
    if n_free:
        spread, patches = surface.points @ surface.points.T, surface.patches[:, -1]
        whole = _unit_trace(spread.ravel())
        moments = patches @ patches.T / patches.shape[1] + _SPREAD_WEIGHT * np.outer(whole, whole)
        if n_free == 3:
            axes[:] = np.linalg.eigh(spread)[1].T
        square_up(moments, axes, n_free)
        axes[:n_free] = axes[np.argsort(-np.diag(axes @ spread @ axes.T)[:n_free])]
        axes[0] *= np.sign(np.linalg.det(axes))
    return axes
