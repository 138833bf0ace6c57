"""Which points drove a prediction."""

from collections.abc import Iterator
from itertools import batched
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from scipy.spatial import KDTree
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .._errors import CloudError
from .._kernels.selection import spread_evenly
from .._parameters import check_integer, is_positive, require
from .._typing import Floats, Integers, Mask
from .._validation import some_rows
from ._canvas import (
    FAINT,
    MAX_POINTS,
    add_colour_bar,
    as_text,
    draw_points,
    one_axes,
    shown_rows,
    upright,
)
from ._inputs import as_cloud, spread_rows

_POINTS_AT_ONCE = 2**20
_HEAT = LinearSegmentedColormap.from_list("heat", [FAINT, "gold", "tab:red", "darkred"])


def point_importance(
    model: Any, cloud: Any, *, label: Any = None, n_patches: int = 64, patch_share: float = 0.1
) -> Floats:
    """Measure how much a classifier's choice rests on each point of a cloud.

    Overlapping patches are hidden one at a time, and the cloud is scored again. A point's
    importance is how far the class's lead over its best rival falls, on average, when the point
    is hidden. Hidden rows become copies of the others, so the cloud keeps its length.

    Parameters
    ----------
    model : fitted classifier of clouds
        Any, also a pipeline or a search. The lead is in its ``decision_function`` or, without
        one, in the logarithm of its ``predict_proba``.
    cloud : array of shape (n_points, 3 + c)
    label : label, optional
        The class to explain. By default, the predicted one.
    n_patches : int, default=64
        Each costs a copy of the cloud, and one prediction.
    patch_share : float, default=0.1
        The share of the points in a patch.

    Returns
    -------
    ndarray of shape (n_points,)
        Compare points with each other. A hole anywhere is unlike the training clouds, which
        often shifts all the values together.

    Examples
    --------
    >>> from skpointfeat import PointCloudClassifier
    >>> from skpointfeat.datasets import PART_NAMES, make_shapes
    >>> from skpointfeat.plot import point_importance
    >>> clouds, labels, parts = make_shapes(40, classes=["cup", "mug"], return_parts=True)
    >>> model = PointCloudClassifier().fit(clouds[2:], labels[2:])
    >>> importance = point_importance(model, clouds[1])
    >>> PART_NAMES[parts[1, importance.argmax()]]
    'handle'
    """
    check_integer("n_patches", n_patches, 2)
    valid = is_positive(patch_share) and patch_share < 1
    require(valid, "patch_share", patch_share, "a number between 0 and 1")
    checked, label = as_cloud(cloud), _class_to_explain(model, cloud, label)

    patches: list[Integers] = []
    scores = [_scores(model, [cloud])]
    at_once = max(_POINTS_AT_ONCE // len(checked), 1)
    for group in batched(_patches(checked[:, :3], n_patches, patch_share), at_once):
        patches += map(np.packbits, group)
        scores.append(_scores(model, [some_rows(cloud, checked, _without(own)) for own in group]))
    whole, *leads = _leads(model, np.concatenate(scores), model.classes_.tolist().index(label))
    falls, counts = np.zeros((2, len(checked)))
    for packed, lead in zip(patches, leads, strict=True):
        rows = np.flatnonzero(np.unpackbits(packed))
        falls[rows] += whole - lead
        counts[rows] += 1
    return np.asarray(falls / counts)


def plot_importance(
    model: Any,
    cloud: Any,
    *,
    label: Any = None,
    n_patches: int = 64,
    patch_share: float = 0.1,
    up_axis: str = "z",
    max_points: int = MAX_POINTS,
    ax: Axes | None = None,
) -> Any:
    """Draw which points drove a prediction: from grey for the least to red for the most.

    Parameters
    ----------
    model, cloud, label, n_patches, patch_share
        As in :func:`point_importance`.
    up_axis : {"x", "y", "z"}, default="z"
    max_points : int, default=20_000
        A larger cloud is thinned for display. The model is given all its points.
    ax : matplotlib axes, optional
        By default, new 3-D axes, turned so that the reddest point is on the right. Plain 2-D
        axes show the cloud from above.

    Returns
    -------
    ax : matplotlib axes

    Examples
    --------
    >>> from skpointfeat import PointCloudClassifier
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.plot import plot_importance
    >>> clouds, labels = make_shapes(40, classes=["cup", "mug"])
    >>> model = PointCloudClassifier().fit(clouds[2:], labels[2:])
    >>> plot_importance(model, clouds[1]).get_title()
    'Evidence for mug'
    """
    checked = as_cloud(cloud)
    rows = shown_rows(len(checked), max_points)
    points = upright(checked[rows], up_axis)
    label = _class_to_explain(model, cloud, label)
    values = point_importance(
        model, cloud, label=label, n_patches=n_patches, patch_share=patch_share
    )
    low, high = values.min(), values.max()
    scale = {"vmin": low, "vmax": high if high > low else low + 1}
    is_new, ax = ax is None, one_axes(ax)
    if is_new:
        # Seen from the side, the points that matter most are not mixed up with those behind them.
        x, y, _ = points[values[rows].argmax()] - points.mean(axis=0)
        ax.view_init(azim=np.degrees(np.arctan2(y, x)) - 90)
    drawn = draw_points(ax, points, values[rows], cmap=_HEAT, **scale)
    add_colour_bar(ax, drawn, "lead lost when hidden")
    name = as_text(label)
    ax.set_title(f"Evidence for {name}" if high > low else f"No one patch decides for {name}")
    return ax


def _class_to_explain(model: Any, cloud: Any, label: Any) -> Any:
    """Check a model, and give ``label`` or else its prediction."""
    valid = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
    require(valid and is_classifier(model), "model", model, "a classifier of whole clouds")
    check_is_fitted(model)
    _refuse_pairwise_scores(getattr(model, "best_estimator_", model))
    label = model.predict([cloud])[0] if label is None else label
    require(label in model.classes_.tolist(), "label", label, f"one of {model.classes_.tolist()}")
    return label


def _patches(xyz: Floats, n_patches: int, share: float) -> Iterator[Mask]:
    """Yield patches around evenly spread points. Every point is in that of its nearest."""
    centres = np.unique(xyz[spread_rows(xyz, n_patches)], axis=0)
    nearest = KDTree(centres).query(xyz)[1]
    for index, centre in enumerate(centres):
        distances = np.square(xyz - centre, dtype=np.float64).sum(axis=1)
        patch = (distances < np.quantile(distances, share)) | (nearest == index)
        if patch.all():
            raise CloudError("has only one distinct point, so no part of it can be hidden.")
        yield patch


def _without(patch: Mask) -> Integers:
    """Give rows that skip a patch. The others keep their places, and so a random subsample."""
    rows, kept = np.arange(len(patch)), np.flatnonzero(~patch)
    rows[patch] = kept[spread_evenly(int(patch.sum()), len(kept))]
    return rows


def _refuse_pairwise_scores(model: Any) -> None:
    for name, value in model.get_params().items():
        if name.endswith("decision_function_shape") and len(model.classes_) > 2:
            require(value != "ovo", name, value, "'ovr', which gives a score for each class")


def _scores(model: Any, clouds: list[Any]) -> Floats:
    if not hasattr(model, "decision_function"):
        require(hasattr(model, "predict_proba"), "model", model, "one that scores its classes")
        return np.asarray(model.predict_proba(clouds))
    scores = np.asarray(model.decision_function(clouds))
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


def _leads(model: Any, scores: Floats, column: int) -> Floats:
    if not hasattr(model, "decision_function"):
        # A forest gives some classes no votes at all.
        scores = np.log(np.maximum(scores, scores[scores > 0].min() / 2))
    return np.asarray(scores[:, column] - np.delete(scores, column, axis=1).max(axis=1))
