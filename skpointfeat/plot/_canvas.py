"""Axes, and drawing points and lines on them. 2-D axes show a cloud from above."""

from collections.abc import Sequence
from itertools import product
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection
from mpl_toolkits.mplot3d import Axes3D

from .._labels import sampling_order
from .._parameters import check_integer, check_up_axis, require
from .._poses import UPRIGHT
from .._typing import Floats, Integers

#: Beyond this, matplotlib is slow to draw and to turn a cloud.
MAX_POINTS = 20_000
#: The colour of points that are only a background.
FAINT = "0.8"
# As a share of the longest side. A flat cloud still needs a box.
_THINNEST = 0.02
# 3-D axes are a square, which a cloud may leave when the view is tilted.
_UNCLIPPED = {"clip_on": False, "in_layout": False}


def axes_for(given: Any, solid: Sequence[bool], n_columns: int, size: tuple[float, float]) -> Any:
    """Give a flat array of the user's axes, or of new ones: 3-D where ``solid``.

    New axes stand in rows of ``n_columns``, and each takes ``size`` in inches.
    """
    if given is not None:
        axes = np.ravel(np.array(given, object))
        valid = len(axes) >= len(solid) and all(isinstance(ax, Axes) for ax in axes)
        require(valid, "axes", given, f"at least {len(solid)} matplotlib axes")
        return axes[: len(solid)]
    n_columns = min(n_columns, len(solid))
    n_rows = -(-len(solid) // n_columns)
    figure = plt.figure(figsize=(size[0] * n_columns, size[1] * n_rows), layout="constrained")
    return np.array(
        [
            figure.add_subplot(n_rows, n_columns, place, projection="3d" if in_3d else None)
            for place, in_3d in enumerate(solid, 1)
        ]
    )


def one_axes(given: Any) -> Any:
    """Give the user's axes, or new 3-D ones."""
    require(isinstance(given, Axes | None), "ax", given, "None or matplotlib axes")
    return axes_for(given, [True], 1, (6.0, 4.8))[0]


def is_solid(ax: Axes) -> bool:
    """Tell whether axes have three dimensions."""
    return isinstance(ax, Axes3D)


def as_text(value: Any) -> str:
    """Write a user's label so that matplotlib does not read it as mathematics."""
    return str(value).replace("$", r"\$")


def shown_rows(n_points: int, max_points: int, codes: Integers | None = None) -> Integers:
    """Choose the rows to draw, in order. Rare classes among ``codes`` keep some."""
    check_integer("max_points", max_points, 1)
    if n_points <= max_points:
        return np.arange(n_points)
    if codes is None:
        return np.sort(np.random.default_rng(0).choice(n_points, max_points, replace=False))
    return np.sort(sampling_order(codes, max_points, 0)[:max_points])


def upright(points: Floats, up_axis: str) -> Floats:
    """Give float64 coordinates, turned so that ``up_axis`` is z."""
    check_up_axis(up_axis)
    return np.asarray(points[:, :3] @ UPRIGHT[up_axis].T)


def _frame(ax: Any, points: Floats) -> None:
    """Fit the axes around the points and any earlier drawing, at one scale."""
    names = "xyz" if is_solid(ax) else "xy"
    points = points[:, : len(names)]
    if ax.has_data():
        points = np.vstack([points, *product(*(getattr(ax, f"get_{n}lim")() for n in names))])
    low, high = points.min(axis=0), points.max(axis=0)
    middle, sides = (low + high) / 2, np.maximum(high - low, _THINNEST * ((high - low).max() or 1))
    limits = middle[:, None] + np.outer(sides, [-0.52, 0.52])
    ax.set(**{f"{name}lim": limit for name, limit in zip(names, limits, strict=True)})
    if is_solid(ax):
        ax.set(proj_type="ortho", box_aspect=tuple(sides))
        ax.set_box_aspect(tuple(sides), zoom=_zoom_to_fill(ax, points - middle, sides.max()))
        ax.set_axis_off()
    else:
        ax.set_aspect("equal")


def _zoom_to_fill(ax: Any, offsets: Floats, longest: float) -> float:
    """Give the zoom at which points about the middle just fit, seen from any heading."""
    across, tilt = np.hypot(*offsets.T[:2]), np.radians(ax.elev)
    upwards = abs(offsets[:, 2] * np.cos(tilt)) + across * abs(np.sin(tilt))
    projection, reach = ax.get_proj(), max(across.max(), upwards.max(), longest / 4)
    scale = np.linalg.norm(projection[0, :3]) / abs(projection[3, 3])
    return float(0.97 * abs(ax.viewLim.extents).min() / (scale * reach))


def draw_points(
    ax: Any, points: Floats, colours: Any, room_for: Any = (), **options: Any
) -> PathCollection:
    """Frame and draw points, in one colour or with a value or a colour each.

    The view also has ``room_for`` some further places.
    """
    _frame(ax, np.vstack([points, np.reshape(room_for, (-1, 3))]))
    area = min(ax.get_position().size * ax.figure.bbox.size / ax.figure.dpi * 72) ** 2
    # From above, higher points hide lower ones.
    order = np.arange(len(points)) if is_solid(ax) else np.argsort(points[:, 2], kind="stable")
    style: Any = {"c": colours[order]} if isinstance(colours, np.ndarray) else {"color": colours}
    style["s"] = np.clip(0.25 * area / len(points), 0.8, 24)
    return draw_on_top(ax, points[order], **style | options)


def draw_on_top(ax: Any, points: Floats, **options: Any) -> PathCollection:
    """Draw points over whatever is there, and leave the view as it is."""
    # An outline would swell a dot, but some markers are nothing else.
    style = {"rasterized": True} | ({} if "marker" in options else {"linewidth": 0})
    if is_solid(ax):
        ax.computed_zorder = False
        style |= _UNCLIPPED | {"depthshade": False}
    style |= normalize_kwargs(options, PathCollection)
    return cast(PathCollection, ax.scatter(*points.T[: 3 if is_solid(ax) else 2], **style))


def draw_lines(ax: Any, starts: Floats, ends: Floats, **options: Any) -> None:
    """Draw a line from each start to its end, in one style."""
    starts, ends = np.broadcast_arrays(starts, ends)
    path = np.stack([starts, ends, np.full_like(ends, np.nan)], axis=1).reshape(-1, 3)
    if is_solid(ax):
        ax.plot(*path.T, zorder=10, **_UNCLIPPED | options)
    else:
        ax.plot(*path.T[:2], **options)


def make_room_on_the_right(ax: Any) -> None:
    """Keep the axes' right edge still as they shrink, or a layout misjudges what sticks out."""
    ax.set_anchor("E")


def add_colour_bar(ax: Any, coloured: Any, label: str | None = None) -> None:
    """Put the scale of something that was drawn beside its axes."""
    make_room_on_the_right(ax)
    ax.figure.colorbar(coloured, cax=ax.inset_axes([1.04, 0.15, 0.04, 0.7]), label=label)
