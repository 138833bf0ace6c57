"""One point's distance field, and what its embedding keeps of it."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from .._elm import ELMDistanceFieldEmbedder
from .._kernels.tree import build_tree
from .._parameters import check_option, require
from .._typing import Floats
from ._canvas import (
    FAINT,
    MAX_POINTS,
    add_colour_bar,
    axes_for,
    draw_lines,
    draw_points,
    is_solid,
    shown_rows,
    upright,
)
from ._inputs import as_cloud, check_row, features_at, fitted_on_cpu

_PLANES = ("xz", "yz", "xy")
_PIXELS, _MOST_DOTS = 101, 500
# Points this near the slice, in radii, are drawn on it.
_SLAB = 0.1


def plot_distance_field(
    embedder: ELMDistanceFieldEmbedder,
    cloud: Any,
    point: int,
    *,
    plane: str | None = None,
    up_axis: str = "z",
    max_points: int = MAX_POINTS,
    axes: Any = None,
) -> Any:
    """Draw a slice of one point's distance field, beside the ELM's reconstruction of it.

    The first axes show where the slice lies in the cloud. The reconstruction uses only the
    ``k`` columns that the embedder gives that point. Lengths are in radii of the ball.

    Parameters
    ----------
    embedder : ELMDistanceFieldEmbedder
        Fitted or not.
    cloud : array of shape (n_points, 3 + c)
    point : int
        The point's row.
    plane : {"xz", "yz", "xy"}, optional
        The cloud's axes along which the slice runs. By default, those on which the field varies
        most, so that it cuts across the surface.
    up_axis : {"x", "y", "z"}, default="z"
        The axis that is drawn upright.
    max_points : int, default=20_000
        A larger cloud is thinned for display. The field is that of all its points.
    axes : three matplotlib axes, optional
        The last two must be 2-D.

    Returns
    -------
    axes : ndarray of shape (3,)

    Examples
    --------
    >>> from skpointfeat import ELMDistanceFieldEmbedder
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.plot import plot_distance_field
    >>> clouds, _ = make_shapes(1, 2000)
    >>> axes = plot_distance_field(ELMDistanceFieldEmbedder(k=256, m=1024), clouds[0], 0)
    """
    xyz = as_cloud(cloud)[:, :3]
    check_row("point", point, xyz)
    check_option("plane", plane, [*_PLANES, None])
    embedder = fitted_on_cpu("embedder", embedder, ELMDistanceFieldEmbedder, xyz)
    tree = build_tree(xyz)
    radius, centre = embedder._radius_in(tree, 1), xyz[point].astype(np.float64)
    # A "knn" radius takes a search of the whole cloud, which the weights need not repeat.
    embedder.set_params(radius=radius, radius_mode="absolute")
    offsets = (xyz - centre) / radius
    lengths = np.linalg.norm(offsets, axis=1)

    pixels = np.stack(np.meshgrid(*[np.linspace(-1, 1, _PIXELS)] * 2), axis=-1)
    inside = np.linalg.norm(pixels, axis=-1) <= 1
    # No place in the ball is farther than one radius from the point itself.
    nearby = KDTree(offsets[tree.row[lengths[tree.row] <= 2]], balanced_tree=False)
    # The up axis, if a plane has it, comes second.
    planes = [p[::-1] if p[0] == up_axis else p for p in ([plane] if plane else _PLANES)]
    slices = {name: nearby.query(pixels[inside] @ _spanning(name))[0] for name in planes}
    plane = max(slices, key=lambda name: slices[name].std())
    field, spanning = slices[plane], _spanning(plane)
    (weights,) = features_at(embedder, xyz, tree, np.array([point]))
    rebuilt = embedder._hidden_layer(pixels[inside] @ spanning) @ weights

    rows = shown_rows(len(xyz), max_points)
    points, in_ball = upright(xyz[rows], up_axis), lengths[rows] <= 1
    axes = axes_for(axes, [True, False, False], 3, (3.7, 3.4))
    require(not any(map(is_solid, axes[1:])), "axes", axes, "2-D, but for the first")
    rim = upright(centre + radius * _circle() @ spanning, up_axis)
    draw_points(axes[0], points, np.where(in_ball, "tab:blue", FAINT), rim)
    draw_lines(axes[0], rim[:-1], rim[1:], color="tab:red")
    axes[0].set_title(f"Point {point}, radius {radius:.3g}")

    near = offsets[(lengths <= 1) & (abs(offsets @ np.cross(*spanning)) <= _SLAB)]
    dots = near[shown_rows(len(near), _MOST_DOTS)] @ spanning.T
    error = np.sqrt(np.mean((rebuilt - field) ** 2))
    titles = "Distance field", f"ELM, k={len(weights)}: RMS error {error:.2f}"
    for ax, values, title in zip(axes[1:], (field, rebuilt), titles, strict=True):
        image = np.full(inside.shape, np.nan)
        image[inside] = values
        drawn = ax.imshow(image, extent=(-1, 1, -1, 1), origin="lower", vmin=0, vmax=field.max())
        ax.plot(*dots.T, ".", color="white", markersize=3)
        ax.set(title=title, xlabel=plane[0], ylabel=plane[1], xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    add_colour_bar(axes[2], drawn, "distance to the cloud")
    return axes


def _spanning(plane: str) -> Floats:
    return np.eye(3)[["xyz".index(axis) for axis in plane]]


def _circle() -> Floats:
    angles = np.linspace(0, 2 * np.pi, 65)
    return np.column_stack([np.cos(angles), np.sin(angles)])
