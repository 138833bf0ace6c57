"""A cloud as small patches of surface, turned so that they lie along the axes."""

from typing import NamedTuple

import numpy as np

from ._kernels.frames import square_up
from ._kernels.moments import MEAN_X, N_MOMENTS, RADIUS, moments_by_rank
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
    #: (ranks, 9, n): each patch's covariance, row by row, with a trace of 1 or 0.
    patches: Floats
    #: (3, n): from each point to the middle of its widest patch, in the patch's radii.
    leans: Floats
    #: The cloud's greatest distance from its centroid, in its own units.
    radius: float


def _over(values: Floats, sizes: Floats) -> Floats:
    return np.asarray(values * (1 / np.where(sizes > 1e-300, sizes, np.inf)))


def surface_of(cloud: Floats) -> Surface:
    """Measure a cloud. Repeated points count once."""
    tree = build_tree(cloud)
    tree = tree._replace(weight=np.ones(tree.size))
    patches, leans = np.empty((len(RANKS), 9, tree.size)), np.empty((3, tree.size))
    for tile in tiles_of(tree):
        moments, run = np.empty((N_MOMENTS, len(RANKS), len(tile))), slice(tile.start, tile.stop)
        moments_by_rank(tree, tile.start, np.array(RANKS, np.float64), moments)
        patches[..., run] = _over(moments[:6], moments[:3].sum(axis=0))[_SQUARE].swapaxes(0, 1)
        leans[:, run] = _over(moments[MEAN_X:, -1], moments[RADIUS, -1])
    points = tree.xyz[:, : tree.size]
    points = points - points.mean(axis=1, keepdims=True)
    radius = float(np.sqrt(np.square(points).sum(axis=0).max()))
    return Surface(points / (radius or 1), patches, leans, radius)


def _frame(surface: Surface, upright: Floats, n_free: int) -> Floats:
    """Give right-handed axes as rows, widest first. Those after ``n_free`` are ``upright``'s."""
    spread, patches = surface.points @ surface.points.T, surface.patches[-1]
    whole = spread.ravel() / (np.trace(spread) or 1)
    moments = patches @ patches.T / patches.shape[1] + _SPREAD_WEIGHT * np.outer(whole, whole)
    axes = np.array(np.linalg.eigh(spread)[1].T if n_free == 3 else upright, order="C")
    square_up(moments, axes, n_free)
    axes[:n_free] = axes[np.argsort(-np.diag(axes @ spread @ axes.T)[:n_free])]
    axes[0] *= np.sign(np.linalg.det(axes))
    return axes


def squared_up(surface: Surface, upright: Floats, n_free: int) -> Surface:
    """Turn a surface ``upright``, and then its first ``n_free`` axes to fit its patches."""
    axes = _frame(surface, upright, n_free) if n_free else upright
    pairs = (axes[:, None, :, None] * axes[None, :, None, :]).reshape(9, 9)
    points, patches, leans, radius = surface
    return Surface(axes @ points, pairs @ patches, axes @ leans, radius)
