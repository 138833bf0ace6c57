"""Parts and scenes."""

import tracemalloc

import numpy as np
import pytest
from clouds import SURVEY, blob
from heads import CLOUDS, LABELS, NAMED_PARTS, PARTS, SEGMENTERS, name_of, shares, with_columns
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skorch.callbacks import EarlyStopping, EpochScoring

from skpointfeat import ELMDistanceFieldEmbedder, PointSampler, metrics
from skpointfeat.datasets import make_shapes
from skpointfeat.nn import PointMLPSegmenter

CATEGORIES = np.where(LABELS == "cup", 40, 7)
CATEGORISED = with_columns(CLOUDS, CATEGORIES)


@pytest.fixture(params=SEGMENTERS, ids=name_of)
def head(request):
    return clone(request.param)


def room(seed, n=3000):
    """A floor with red patches, and posts, which only colour and only shape tell apart."""
    random = np.random.default_rng(seed)
    xyz = random.random((n, 3)) * [6, 4, 0.01]
    labels = np.where(np.sin(2 * xyz[:, 0] + seed) > 0.3, "rug", "floor")
    posts = random.random(n) < 0.2
    feet = random.random((5, 3))[random.integers(5, size=n)] * [6, 4, 0]
    xyz[posts] = (feet + random.random((n, 3)) * [0.05, 0.05, 2] + [0, 0, 0.1])[posts]
    labels[posts] = "post"
    colour = random.integers(40, 90, (n, 3)) + np.outer(labels == "rug", [150, 0, 0])
    return np.c_[xyz, colour], labels


def test_parts_are_learnt_in_order_for_clouds_of_any_size(head):
    options = {"classes": ["table", "lamp"], "return_parts": True, "rotation": None}
    X, _, y = make_shapes(24, 80, **options)
    head.set_params(max_epochs=25).fit(X, y)
    for n_points in (81, 1500):
        X, _, y = make_shapes(4, n_points, random_state=1, **options)
        assert head.predict(X).shape == y.shape
        assert np.mean(head.predict(X) == y) > 0.85


def test_label_types_give_the_same_model(head):
    codes = np.unique(np.concatenate(NAMED_PARTS), return_inverse=True)[1]
    spaced = np.split(codes * 300 - 7, np.cumsum([len(cloud) for cloud in CLOUDS])[:-1])
    expected = shares(head.fit(CLOUDS, spaced))
    assert set(np.concatenate(head.predict(CLOUDS))) <= set(codes * 300 - 7)
    columns = [own[:, None].astype(float) for own in spaced]
    objects = [own.astype(object) for own in NAMED_PARTS]
    for y in (columns, objects, [own.tolist() for own in NAMED_PARTS], NAMED_PARTS):
        assert_array_equal(shares(head.fit(CLOUDS, y)), expected)
    assert_array_equal(head.classes_, np.unique(np.concatenate(NAMED_PARTS)))
    assert_array_equal(np.concatenate(head.predict(CLOUDS)), head.classes_[expected.argmax(axis=1)])


@pytest.mark.parametrize("parts", [PARTS, NAMED_PARTS], ids=["numbers", "text"])
def test_ignored_points_are_no_class(head, parts):
    y = [[-1 if i % 3 or n == 4 else v for i, v in enumerate(own)] for n, own in enumerate(parts)]
    assert set(head.fit(CLOUDS, y).classes_) <= set(np.concatenate(parts))
    assert 0 < head.score(CLOUDS, y) <= 1
    assert_array_equal(clone(head).fit(CLOUDS, list(map(np.array, y))).classes_, head.classes_)
    assert len(head.classes_) + 1 == len(head.set_params(ignore_label=None).fit(CLOUDS, y).classes_)


@pytest.mark.parametrize("column", [3, -1])
def test_a_category_confines_the_parts(head, column):
    head.set_params(category_column=column, max_epochs=1).fit(CATEGORISED, NAMED_PARTS)
    assert {name: set(parts) for name, parts in head.parts_.items()} == {
        40: set(np.concatenate(NAMED_PARTS[::2])),
        7: {"top", "leg"},
    }
    all_tables = with_columns(CLOUDS, [7] * 12)
    assert set(np.concatenate(head.predict(all_tables))) <= {"top", "leg"}
    assert not shares(head, all_tables)[:, ~np.isin(head.classes_, ["top", "leg"])].any()


def test_a_category_passes_through_a_pipeline_to_the_scorers(head):
    last = type(head)(category_column=3, max_epochs=2)
    model = make_pipeline(ELMDistanceFieldEmbedder(k=4), last)
    scoring = {
        name: getattr(metrics, f"{name}_miou_scorer") for name in ("instance", "class", "scene")
    }
    split = [(np.arange(9), np.arange(9, 12))]
    found = cross_validate(model, CATEGORISED, PARTS, cv=split, scoring=scoring)
    predicted = model.fit(CATEGORISED[:9], PARTS[:9]).predict(CATEGORISED[9:])
    known = {"categories": CATEGORIES[9:], "parts": last.parts_}
    assert found["test_instance"] == metrics.instance_miou(PARTS[9:], predicted, **known)
    assert found["test_instance"] == model.score(CATEGORISED[9:], PARTS[9:])
    assert found["test_class"] == metrics.class_miou(PARTS[9:], predicted, **known)
    assert found["test_scene"] == metrics.scene_miou(PARTS[9:], predicted)


def test_bad_categories(head):
    for column in (2, 4, -2, -9):
        with pytest.raises(ValueError, match="category_column must be"):
            head.set_params(category_column=column).fit(CATEGORISED, PARTS)
    head.set_params(category_column=3).fit(CATEGORISED, PARTS)
    with pytest.raises(ValueError, match=r"Cloud 1 has the category 8.*\[7, 40\]"):
        head.predict(with_columns(CLOUDS[:2], [7, 8]))
    with pytest.raises(ValueError, match=r"Cloud 0 has values from.*category column"):
        head.predict([np.c_[blob(), blob()[:, 0]]])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "array of point labels"),
        (LABELS, "single labels"),
        (PARTS[:11], "labels for 11 clouds, but there are 12"),
        ([*PARTS[:5], PARTS[5][1:], *PARTS[6:]], r"Cloud 5 has \d+ points, but \d+ labels"),
        ([np.eye(9)[own] for own in PARTS], "Cloud 0 has labels of shape"),
        ([*PARTS[:5], PARTS[5] * np.nan, *PARTS[6:]], "Cloud 5 has the point label nan"),
        ([own * 0 for own in PARTS], "At least two"),
        ([cloud[:, 0] for cloud in CLOUDS], "continuous"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_labels_that_do_not_match_the_points(head, y, message):
    with pytest.raises(ValueError, match=message):
        head.fit(CLOUDS, y)


def test_resampling_cannot_lose_the_labels():
    sampler = PointSampler(n_points=20)
    with pytest.raises(ValueError, match=r"Cloud .* must keep every point"):
        PointMLPSegmenter(features=sampler).fit(CLOUDS, PARTS)
    with pytest.raises(ValueError, match="Cloud 0 has 20 points, but"):
        make_pipeline(sampler, PointMLPSegmenter()).fit(CLOUDS, PARTS)


def test_a_scene_is_learnt_from_colour_and_shape_wherever_it_stands(head):
    (train, known), (scan, truth) = room(0), room(1)
    head.set_params(block_size=1.5, max_epochs=8, batch_size=8).fit([train], [known])
    score = head.score([scan], [truth])
    assert score == metrics.scene_miou([truth], head.predict([scan])) > 0.9
    moved = scan + np.r_[SURVEY + 123.456, 0, 0, 0]
    assert_allclose(shares(head, [moved]), shares(head, [scan]), atol=1e-3)
    stray = np.vstack([scan, [1e7, 0, 0, 0, 0, 0]])
    assert np.mean(head.predict([stray])[0][:-1] == truth) > 0.95


def test_one_scan_can_be_validated_by_its_blocks(head):
    scan, labels = room(0, 600)
    head.set_params(block_size=1.5, validation_fraction=0.3, max_epochs=1).fit([scan], [labels])
    assert 0 <= head.net_.history[-1, "valid_acc"] <= 1


@pytest.mark.parametrize("block_size", [None, 3])
def test_without_augmentation_a_large_cloud_is_still_used_whole(block_size):
    (scan, labels), seen = room(0, 400), set()
    spy = FunctionTransformer(lambda clouds: seen.update(*(c[:, -1] for c in clouds)) or clouds)
    head = PointMLPSegmenter(features=spy, augment=None, n_points=100, max_epochs=20)
    head.set_params(block_size=block_size).fit([np.c_[scan, np.arange(400)]], [labels])
    assert len(seen) > 390


def test_a_sliced_scan_is_not_copied_for_each_block():
    scan, labels = room(0, 50_000)
    head = PointMLPSegmenter(max_epochs=1).fit([scan[:99, :-1]], [labels[:99]])
    inputs = head._voter([scan[:99, :-1]]).inputs
    tracemalloc.start()
    inputs.posed(scan[:, :-1], np.arange(10), np.eye(3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scan.nbytes / 10


def test_a_block_size_in_the_wrong_units(head):
    scan, labels = room(0, 300)
    with pytest.raises(ValueError, match="block_size must be large enough"):
        head.set_params(block_size=1.5).fit([scan * 1000], [labels])


def test_an_unlabelled_category_is_left_out(head):
    X, y = with_columns(CLOUDS, [5, *CATEGORIES[1:]]), [PARTS[0] * 0 - 1, *PARTS[1:]]
    assert set(head.set_params(category_column=3).fit(X, y).parts_) == {7, 40}


def test_early_stopping_on_iou(head):
    stop = EarlyStopping("valid_miou", lower_is_better=False)
    last = head.set_params(callbacks=[stop]).fit(CLOUDS, PARTS).net_.history[-1]
    assert 0 < last["valid_miou"] <= last["valid_acc"] <= 1
    with pytest.raises(ValueError, match="Monitor valid_acc or valid_miou"):
        head.set_params(callbacks=[EpochScoring("accuracy")]).fit(CLOUDS, PARTS)


def test_one_labelled_object_is_enough_to_label_the_rest_of_it(head):
    (cloud,), _, (parts,) = make_shapes(1, 600, classes=["table"], return_parts=True)
    head.set_params(max_epochs=20).fit([cloud], [np.where(np.arange(600) % 2, parts, -1)])
    assert np.mean(head.predict([cloud])[0][::2] == parts[::2]) > 0.9
