import numpy as np
import pytest
from sklearn.metrics import jaccard_score

from skpointfeat.metrics import class_miou, instance_miou, scene_miou

PARTS = {"cup": [3, 10], "table": [0, 1, 7], "lamp": [1, 20, 21, 22]}


def random_case(seed):
    """Small shapes, so that parts are often absent, with some predictions from any category."""
    random = np.random.default_rng(seed)
    categories = random.choice(list(PARTS), 15)
    true = [random.choice(PARTS[name], random.integers(1, 7)) for name in categories]
    wild = [random.choice([0, 1, 3, 7, 10, 20, 99], len(own)) for own in true]
    predicted = [
        np.where(random.random(len(t)) < 0.6, t, w) for t, w in zip(true, wild, strict=True)
    ]
    return true, predicted, categories


def shape_iou(true, predicted, parts):
    return jaccard_score(true, predicted, labels=parts, average="macro", zero_division=1)


@pytest.mark.parametrize("seed", range(5))
def test_against_scikit_learns_jaccard(seed):
    true, predicted, categories = random_case(seed)
    shapes = list(zip(true, predicted, categories, strict=True))
    scores = np.array([shape_iou(t, p, PARTS[name]) for t, p, name in shapes])
    known = {"categories": categories, "parts": PARTS}
    assert instance_miou(true, predicted, **known) == pytest.approx(scores.mean())
    means = [scores[categories == name].mean() for name in set(categories)]
    assert class_miou(true, predicted, **known) == pytest.approx(np.mean(means))
    alone = np.mean([shape_iou(t, p, None) for t, p, _ in shapes])
    assert instance_miou(true, predicted) == pytest.approx(alone)
    pooled = shape_iou(np.concatenate(true), np.concatenate(predicted), None)
    assert scene_miou(true, predicted) == pytest.approx(pooled)


def test_a_categorys_parts_default_to_those_in_the_truth():
    true, predicted = [["a", "b"], ["c", "c"]], [["a", "a"], ["c", "c"]]
    assert instance_miou(true, predicted, categories=[0, 0]) == pytest.approx((0.5 + 1) / 2)
    assert instance_miou(true, predicted, categories=[0, 1]) == pytest.approx((0.25 + 1) / 2)


@pytest.mark.parametrize("metric", [instance_miou, scene_miou])
def test_ignored_points_do_not_count_but_predicting_the_mark_is_a_miss(metric):
    assert metric([[0, 1, -1], [-1]], [[0, 1, 5], [0]]) == 1
    assert metric([["a", "b", "?"]], [["a", "b", "a"]], ignore_label="?") == 1
    assert metric([[0, 0]], [[0, -1]]) == 0.5
    assert metric(np.array([[0.0, 1.0]]), np.array([[0, 1]], np.uint8)) == 1


@pytest.mark.parametrize(
    ("true", "predicted", "options", "message"),
    [
        ([0, 1], [0, 1], {}, r"wrap its labels in a list"),
        ([[0, 1]], [[0]], {}, "Cloud 0 has 2 points, but 1 labels in y_pred"),
        ([[0]], [[0], [1]], {}, "y_pred has labels for 2 clouds"),
        ([[0, 1]], [["0", "1"]], {}, "text and one numbers"),
        ([[-1]], [[0]], {}, "no labelled points"),
        ([], [], {}, "y_true must hold"),
        ([[0]], [[0]], {"categories": [1, 2]}, "2 entries for 1 clouds"),
        ([[0]], [[0]], {"parts": PARTS}, "parts needs categories"),
        ([[0]], [[0]], {"parts": PARTS, "categories": [0]}, "among its keys"),
    ],
)
def test_bad_input(true, predicted, options, message):
    with pytest.raises(ValueError, match=message):
        instance_miou(true, predicted, **options)


def test_the_ignored_label_is_no_part():
    known = {"categories": np.array([["a"]]), "parts": {"a": [-1, 0, 1]}}
    assert instance_miou([[0, 0, 1, 1]], [[0, 1, 1, 1]], **known) == pytest.approx(7 / 12)


def test_class_miou_needs_categories():
    with pytest.raises(ValueError, match="category_column"):
        class_miou([[0]], [[0]], categories=None)
