"""Glyphs of the cones' shares."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.spatial import KDTree

from .._kernels.tree import build_tree
from .._odf import ConeODFTransformer
from .._parameters import check_integer, is_integer, neighbour_ranks, require
from .._typing import Floats, Integers
from ._canvas import FAINT, MAX_POINTS, draw_lines, draw_points, one_axes, shown_rows, upright
from ._inputs import as_cloud, check_row, features_at, fitted_on_cpu, spread_rows

# Of the usual gap between glyphs, and at most of the cloud's longest side.
_GAP_SHARE, _SIDE_SHARE = 0.5, 0.15


def plot_cones(
    odf: ConeODFTransformer,
    cloud: Any,
    points: Any = 30,
    *,
    half_angle: float | None = None,
    n_neighbors: int | None = None,
    up_axis: str = "z",
    max_points: int = MAX_POINTS,
    ax: Axes | None = None,
) -> Any:
    """Draw some points' orientation distributions as glyphs on their cloud.

    A glyph has a spike in each cone's direction, as long as that cone's share of the neighbours
    against the point's largest. So a face gives a disc, an edge a fan and a pole a needle. Cones
    are counted without a ``pivot``, so that the spikes point at the neighbours.

    Parameters
    ----------
    odf : ConeODFTransformer
        Fitted or not.
    cloud : array of shape (n_points, 3 + c)
    points : int or sequence of int, default=30
        How many glyphs to spread over the cloud, or the rows to put them at.
    half_angle : float, optional
        By default, the narrowest of ``odf``.
    n_neighbors : int, optional
        By default, the most of ``odf``.
    up_axis : {"x", "y", "z"}, default="z"
    max_points : int, default=20_000
        A larger cloud is thinned for display. Its cones count all its points.
    ax : matplotlib axes, optional
        By default, new 3-D axes. Plain 2-D axes show the cloud from above.

    Returns
    -------
    ax : matplotlib axes

    Examples
    --------
    >>> from skpointfeat import ConeODFTransformer
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.plot import plot_cones
    >>> clouds, _ = make_shapes(1, 1000)
    >>> plot_cones(ConeODFTransformer(), clouds[0]).get_title()
    '42 cones of 31.71°, 32 neighbours'
    """
    xyz = as_cloud(cloud)[:, :3]
    odf = fitted_on_cpu("odf", odf, ConeODFTransformer, xyz)
    angle = min(odf._angles()) if half_angle is None else half_angle
    rank = max(neighbour_ranks(odf.n_neighbors)) if n_neighbors is None else n_neighbors
    odf.set_params(half_angles=[angle], n_neighbors=[rank], pivot=None)._check_parameters()
    rows = _glyph_rows(points, xyz)
    shares = features_at(odf, xyz, build_tree(xyz), rows)
    shown, centres = (
        upright(xyz[own], up_axis) for own in (shown_rows(len(xyz), max_points), rows)
    )
    gap = np.median(KDTree(centres).query(centres, [2])[0]) or np.inf
    longest = min(_GAP_SHARE * gap, _SIDE_SHARE * np.ptp(shown, axis=0).max())
    lengths = longest * shares / np.maximum(shares.max(axis=1, keepdims=True), 1e-9)
    directions = upright(odf.directions_, up_axis)
    tips = centres + lengths.T[..., None] * directions[:, None]

    draw_points(ax := one_axes(ax), shown, FAINT, tips)
    for direction, own in zip(directions, tips, strict=True):
        draw_lines(ax, centres, own, color=0.9 * direction**2, linewidth=1.3)
    ax.set_title(f"{len(odf.directions_)} cones of {angle:g}°, {rank} neighbours")
    return ax


def _glyph_rows(points: Any, xyz: Floats) -> Integers:
    if is_integer(points):
        check_integer("points", points, 1)
        return spread_rows(xyz, points)
    require(np.ndim(points) == 1 and len(points), "points", points, "a count, or some row numbers")
    for row in points:
        check_row("points", row, xyz)
    return np.asarray(points)
