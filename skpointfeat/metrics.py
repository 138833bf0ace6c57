"""Intersection over union for segmenters, as functions and as scorers.

Every score is a share from 0 to 1. ``y_true`` and ``y_pred`` hold an array of point labels for
each cloud. Points whose true label is ``ignore_label`` are left out.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ._categories import categories_in, parts_seen
from ._overlap import mean_iou, overlap
from ._point_labels import as_point_labels, encode_pair, marks_of
from ._typing import BatchLike, Floats

__all__ = [
    "class_miou",
    "class_miou_scorer",
    "instance_miou",
    "instance_miou_scorer",
    "scene_miou",
    "scene_miou_scorer",
]

Parts = Mapping[Any, Iterable[Any]]


def instance_miou(
    y_true: Any,
    y_pred: Any,
    *,
    categories: Sequence[Any] | None = None,
    parts: Parts | None = None,
    ignore_label: Any = -1,
) -> float:
    """Give the mean over shapes of each shape's mean IoU over its parts.

    Parameters
    ----------
    y_true, y_pred : sequence of arrays of shape (n_points,)
    categories : sequence of length n_clouds, optional
        With it, a shape is scored on all its category's parts, and a part absent from both
        truth and prediction scores 1, as in the ShapeNetPart protocol. Without it, a shape is
        scored on the labels in its own truth or prediction.
    parts : mapping from category to labels, optional
        Parts that a category has besides those in ``y_true``.
    ignore_label : label or None, default=-1

    Examples
    --------
    >>> from skpointfeat.metrics import instance_miou
    >>> truth, predicted = [[0, 0, 1, 1], [0, 0]], [[0, 0, 1, 0], [0, 0]]
    >>> round(instance_miou(truth, predicted), 3)
    0.792
    """
    scores = _shape_scores(y_true, y_pred, categories, parts, ignore_label)
    return float(np.concatenate(scores).mean())


def class_miou(
    y_true: Any,
    y_pred: Any,
    *,
    categories: Sequence[Any],
    parts: Parts | None = None,
    ignore_label: Any = -1,
) -> float:
    """Give the mean over categories of :func:`instance_miou`, whose parameters it takes."""
    if categories is None:
        raise ValueError(
            "Class mIoU needs each cloud's category. Pass categories, or for a scorer give the "
            "segmenter a category_column."
        )
    scores = _shape_scores(y_true, y_pred, categories, parts, ignore_label)
    return float(np.mean([np.mean(own) for own in scores]))


def scene_miou(y_true: Any, y_pred: Any, *, ignore_label: Any = -1) -> float:
    """Give the mean IoU over the classes that are true or predicted, with all points pooled.

    Examples
    --------
    >>> from skpointfeat.metrics import scene_miou
    >>> scene_miou([["road", "road", "tree"], ["tree"]], [["road", "tree", "tree"], ["road"]])
    0.3333333333333333
    """
    classes, true, predicted = encode_pair(y_true, y_pred, ignore_label)
    pairs = zip(true, predicted, strict=True)
    return mean_iou(np.sum([overlap(*pair, len(classes)) for pair in pairs], axis=0))


def instance_miou_scorer(estimator: Any, X: BatchLike, y: Any) -> float:
    """Score a fitted segmenter, or a pipeline that ends in one. Pass it as ``scoring``."""
    return _score_parts(instance_miou, *_segmenter_and_input(estimator, X), y)


def class_miou_scorer(estimator: Any, X: BatchLike, y: Any) -> float:
    """Score a fitted segmenter that has a ``category_column``. Pass it as ``scoring``."""
    return _score_parts(class_miou, *_segmenter_and_input(estimator, X), y)


def scene_miou_scorer(estimator: Any, X: BatchLike, y: Any) -> float:
    """Score a fitted segmenter, or a pipeline that ends in one. Pass it as ``scoring``."""
    return _score(scene_miou, *_segmenter_and_input(estimator, X), y)


def _segmenter_and_input(estimator: Any, X: BatchLike) -> tuple[Any, Any]:
    if hasattr(estimator, "best_estimator_"):
        return _segmenter_and_input(estimator.best_estimator_, X)
    if isinstance(estimator, Pipeline):
        steps = estimator[:-1]
        return _segmenter_and_input(estimator[-1], steps.transform(X) if len(steps) else X)
    return estimator, X


def _score(metric: Callable[..., float], segmenter: Any, X: Any, y: Any, **options: Any) -> float:
    predicted = segmenter.predict(X)
    truth = as_point_labels(y, predicted)
    ignore_label = getattr(segmenter, "ignore_label", -1)
    return metric(truth, predicted, ignore_label=ignore_label, **options)


def _score_parts(metric: Callable[..., float], segmenter: Any, X: Any, y: Any) -> float:
    column = getattr(segmenter, "category_column_", None)
    if column is None:
        return _score(metric, segmenter, X, y, categories=None)
    categories = categories_in(segmenter._check_shapes(X), column)
    return _score(metric, segmenter, X, y, categories=categories, parts=segmenter.parts_)


def _shape_scores(
    y_true: Any, y_pred: Any, categories: Any, parts: Parts | None, ignore_label: Any
) -> list[list[Floats]]:
    """Give the scores of the shapes that have labels, category by category."""
    classes, true, predicted = encode_pair(y_true, y_pred, ignore_label)
    names = (
        [None] * len(true) if categories is None else list(np.ravel(np.array(categories, object)))
    )
    if len(names) != len(true):
        raise ValueError(f"categories has {len(names)} entries for {len(true)} clouds.")
    if parts is not None and parts.keys().isdisjoint(names):
        raise ValueError(f"parts needs categories that are among its keys, {list(parts)}.")
    labels = {
        name: {classes[code] for code in codes}.union((parts or {}).get(name, ()))
        - marks_of(ignore_label)
        for name, codes in parts_seen(names, true).items()
    }
    scores: dict[Any, list[Floats]] = {name: [] for name in labels}
    for name, own, guessed in zip(names, true, predicted, strict=True):
        both, either = overlap(own, guessed, len(classes))
        if either.any():
            counted = either > 0
            if categories is not None:
                counted &= [label in labels[name] for label in classes]
            n_absent = 0 if categories is None else len(labels[name]) - counted.sum()
            ious = both[counted] / either[counted]
            scores[name].append((ious.sum() + n_absent) / (len(ious) + n_absent))
    return list(scores.values())
