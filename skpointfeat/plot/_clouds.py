"""Clouds, coloured by their labels or features."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like, to_rgba

from .._containers import channel_names
from .._labels import as_labels
from .._parameters import check_integer, is_integer, require
from .._placement import in_main_memory
from .._point_labels import IGNORED, as_point_labels, check_ignore_label, encode_pair, encode_points
from .._typing import BatchLike, Floats, Integers
from .._validation import check_shapes, column_names, unless_lazy
from ._canvas import (
    FAINT,
    MAX_POINTS,
    add_colour_bar,
    as_text,
    axes_for,
    draw_on_top,
    draw_points,
    one_axes,
    shown_rows,
    upright,
)
from ._classes import Palette, class_colours
from ._inputs import as_cloud, coordinates_of

_WRONG = "tab:red"
# In square points, so that a lone mistake shows in a dense cloud.
_MISTAKE_SIZE = 5


def plot_cloud(
    cloud: Any,
    *,
    labels: Any = None,
    values: Any = None,
    classes: Any = None,
    ignore_label: Any = -1,
    up_axis: str = "z",
    max_points: int = MAX_POINTS,
    ax: Axes | None = None,
    **options: Any,
) -> Any:
    """Draw one cloud, coloured by its points' labels, by a feature, or else by height.

    Parameters
    ----------
    cloud : array of shape (n_points, 3 + c)
    labels : array of shape (n_points,), optional
        Each point's class. A legend names up to 20.
    values : int, str, or array of shape (n_points,) or (n_points, 3), optional
        A column's number or name, a number for each point, or its red, green and blue from 0
        to 1. A point whose value is not finite is grey.
    classes : sequence, optional
        Every class, so that text labels keep their colours from one cloud to the next. Whole
        numbers always do.
    ignore_label : label or None, default=-1
        Marks points with no label, which are grey.
    up_axis : {"x", "y", "z"}, default="z"
    max_points : int, default=20_000
        A larger cloud is thinned at random for display. Rare classes keep some points.
    ax : matplotlib axes, optional
        By default, new 3-D axes. Plain 2-D axes show the cloud from above.
    **options
        For matplotlib's ``scatter``, such as ``cmap``, ``vmax`` or the marker size ``s``.
        Each applies to all the points.

    Returns
    -------
    ax : matplotlib axes

    Examples
    --------
    >>> from skpointfeat import CovarianceFeatures
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.plot import plot_cloud
    >>> clouds, _, parts = make_shapes(1, 2000, return_parts=True)
    >>> ax = plot_cloud(clouds[0], labels=parts[0])
    >>> described = CovarianceFeatures(measures="planarity").fit_transform(clouds)
    >>> ax = plot_cloud(described[0], values=3)
    """
    checked = as_cloud(cloud)
    if sum(given is not None for given in (labels, values, options.get("color"))) > 1:
        raise ValueError("Pass only one of labels, values and color: a point has one colour.")
    options = _for_all_points(options)
    if labels is not None:
        check_ignore_label(ignore_label)
        found, (codes,) = encode_points([_labels_of(checked, labels, "labels")], ignore_label)
        palette, rows = (
            Palette(found.tolist(), classes),
            shown_rows(len(checked), max_points, codes),
        )
        points, ax = upright(checked[rows], up_axis), one_axes(ax)
        draw_points(ax, points, palette(codes[rows]), **options)
        palette.add_legend(ax, codes)
        return ax
    rows = shown_rows(len(checked), max_points)
    points = upright(checked[rows], up_axis)
    if values is None:
        draw_points(ax := one_axes(ax), points, options.pop("color", points[:, 2]), **options)
        return ax
    name, numbers = _named_values(values, checked, channel_names(cloud))
    numbers, ax = numbers[rows], one_axes(ax)
    known = np.isfinite(numbers).reshape(len(rows), -1).all(axis=1)
    if not known.all():
        draw_points(ax, points[~known], FAINT, points, s=options.get("s", 2))
    if known.any():
        drawn = draw_points(ax, points[known], numbers[known], **options)
        if numbers.ndim == 1:
            add_colour_bar(ax, drawn, name)
    return ax


def plot_clouds(
    X: BatchLike,
    y: Any = None,
    y_pred: Any = None,
    *,
    max_clouds: int = 10,
    up_axis: str = "z",
    max_points: int = MAX_POINTS // 4,
    axes: Any = None,
) -> Any:
    """Draw some clouds of a batch, each under its index, its class and any other prediction.

    Mistakes come first, with their titles in red. Classes then take turns.

    Parameters
    ----------
    X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)
        Of a lazy batch, only the clouds that are drawn are read.
    y, y_pred : sequence of length n_clouds, optional
        The true classes, which give the colours, and the predicted ones.
    max_clouds : int, default=10
    up_axis : {"x", "y", "z"}, default="z"
    max_points : int, default=5000
        For each cloud.
    axes : array of matplotlib axes, optional
        One for each cloud that is drawn. By default, new 3-D axes in rows of five.

    Returns
    -------
    axes : ndarray of shape (n_drawn,)

    Examples
    --------
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.plot import plot_clouds
    >>> clouds, labels = make_shapes(2, classes=["mug", "lamp"])
    >>> [ax.get_title() for ax in plot_clouds(clouds, labels, ["mug", "mug"])]
    ['1: lamp\\npredicted mug', '0: mug']
    """
    clouds = unless_lazy(check_shapes, X)
    check_integer("max_clouds", max_clouds, 1)
    require(y is not None or y_pred is None, "y", y, "given with y_pred")
    truth = [None] * len(clouds) if y is None else as_labels(y, len(clouds)).tolist()
    predicted = truth if y_pred is None else as_labels(y_pred, len(clouds)).tolist()
    wrong = np.array([own != other for own, other in zip(truth, predicted, strict=True)])
    classes = {label: code for code, label in enumerate(sorted(set(truth), key=str))}
    codes = np.array([classes[label] for label in truth])
    chosen = np.lexsort([_turns(2 * codes + wrong), ~wrong])[:max_clouds].tolist()
    shown = [coordinates_of(clouds, index) for index in chosen]
    shown = [upright(xyz[shown_rows(len(xyz), max_points)], up_axis) for xyz in shown]
    colours = class_colours(list(classes))
    axes = axes_for(axes, [True] * len(chosen), 5, (2.0, 2.2))
    for ax, index, points in zip(axes, chosen, shown, strict=True):
        draw_points(
            ax, points, points[:, 2] if y is None else _shaded(colours[codes[index]], points)
        )
        title = f"{index}" if y is None else f"{index}: {as_text(truth[index])}"
        if wrong[index]:
            ax.set_title(f"{title}\npredicted {as_text(predicted[index])}", color=_WRONG, size=10)
        else:
            ax.set_title(title, size=10)
    return axes


def plot_segmentation(
    cloud: Any,
    y_true: Any,
    y_pred: Any,
    *,
    classes: Any = None,
    ignore_label: Any = -1,
    up_axis: str = "z",
    max_points: int = MAX_POINTS,
    axes: Any = None,
) -> Any:
    """Draw a cloud's true point labels, its predicted ones, and in black where they differ.

    Parameters
    ----------
    cloud : array of shape (n_points, 3 + c)
    y_true, y_pred : array of shape (n_points,)
    classes : sequence, optional
        As in :func:`plot_cloud`.
    ignore_label : label or None, default=-1
        Marks points with no true label. They are grey, and are never mistakes.
    up_axis : {"x", "y", "z"}, default="z"
    max_points : int, default=20_000
        A larger cloud is thinned for display. The share of mistakes is that of all its points.
    axes : three matplotlib axes, optional
        By default, new 3-D axes. Plain 2-D axes show the cloud from above.

    Returns
    -------
    axes : ndarray of shape (3,)

    Examples
    --------
    >>> from skpointfeat.plot import plot_segmentation
    >>> cloud = [[0, 0, 0], [1, 0, 0], [1, 0, 1], [1, 0, 2]]
    >>> plot_segmentation(cloud, [0, 0, 1, 1], [0, 1, 1, 1])[2].get_title()
    'Mistakes: 1 of 4 (25.0%)'
    """
    checked = as_cloud(cloud)
    given = [_labels_of(checked, y_true, "y_true")], [_labels_of(checked, y_pred, "y_pred")]
    found, (truth,), (predicted,) = encode_pair(*given, ignore_label)
    palette, scored = Palette(found, classes), truth != IGNORED
    wrong = scored & (truth != predicted)
    rows = shown_rows(len(checked), max_points, 2 * truth.astype(np.intp) + wrong)
    points = upright(checked[rows], up_axis)
    axes = axes_for(axes, [True] * 3, 3, (3.8, 3.6))
    draw_points(axes[0], points, palette(truth[rows]))
    draw_points(axes[1], points, palette(predicted[rows]))
    size = draw_points(axes[2], points, FAINT).get_sizes()[0]
    draw_on_top(axes[2], points[wrong[rows]], color="black", s=max(size, _MISTAKE_SIZE))
    palette.add_legend(axes[2], truth, predicted)
    count = f"{wrong.sum():,} of {scored.sum():,} ({wrong.sum() / scored.sum():.1%})"
    for ax, title in zip(axes, ["Truth", "Prediction", f"Mistakes: {count}"], strict=True):
        ax.set_title(title)
    return axes


def _for_all_points(options: dict[str, Any]) -> dict[str, Any]:
    """Refuse options with an entry for each point: they would not follow thinning and sorting."""
    if "color" in options:
        require(is_color_like(options["color"]), "color", options["color"], "one colour")
        options = options | {"color": to_rgba(options["color"])}
    for name, value in options.items():
        if name == "c" or np.size(value) > 4:
            raise ValueError(f"{name}= cannot differ between points. To colour them, pass values=.")
    return options


def _labels_of(cloud: Floats, labels: Any, name: str) -> Any:
    valid = np.shape(in_main_memory(labels)) in [(len(cloud),), (len(cloud), 1)]
    if not valid:
        raise ValueError(
            f"{name} must hold a label for each of the {len(cloud)} points, but has shape "
            f"{np.shape(in_main_memory(labels))}."
        )
    return as_point_labels([labels], name=name)[0]


def _named_values(values: Any, cloud: Floats, channels: Any) -> tuple[str | None, Floats]:
    names = column_names(cloud.shape[1], None, channels)
    if isinstance(values, str) or is_integer(values):
        valid = values in [*names, *range(-len(names), len(names))]
        require(valid, "values", values, f"a column number below {len(names)}, or one of {names}")
        column = names.index(values) if isinstance(values, str) else int(values)
        return as_text(names[column]) if channels or column in range(3) else None, cloud[:, column]
    given: Any = np.ma.asarray(in_main_memory(values))
    given = given[:, 0] if given.shape[1:] == (1,) else given
    if given.dtype.kind not in "biuf" or given.shape not in [(len(cloud),), (len(cloud), 3)]:
        raise ValueError(
            f"values must hold one number or three for each of the {len(cloud)} points, but has "
            f"shape {given.shape} and type {given.dtype}. For classes, pass labels instead."
        )
    numbers = given.astype(np.float64).filled(np.nan)
    if numbers.ndim == 2 and ((numbers < 0) | (numbers > 1)).any():
        raise ValueError("values of three columns are red, green and blue. Scale them from 0 to 1.")
    return None, numbers


def _turns(codes: Integers) -> Integers:
    """Give how many of the same code come before each."""
    order = np.argsort(codes, kind="stable")
    turns = np.empty(len(codes), np.intp)
    turns[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return turns


def _shaded(colour: Floats, points: Floats) -> Floats:
    """Darken lower points, as one flat colour hides a shape."""
    heights = (points[:, 2:] - points[:, 2].min()) / (np.ptp(points[:, 2]) or 1)
    return np.asarray(colour[:3] * (0.45 + 0.55 * heights))
