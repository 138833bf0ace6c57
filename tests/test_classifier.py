import enum

import numpy as np
import pandas as pd
import pytest
from clouds import AWKWARD, SURVEY, blob, grid, rotation
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from skpointfeat import ConeODFTransformer, PointCloudClassifier
from skpointfeat.datasets import make_shapes

TRAIN, TEST = make_shapes(300), make_shapes(600, random_state=1)
FEW, FEW_LABELS = make_shapes(20, 128, classes=["mug", "lamp"])
Kind = enum.Enum("Kind", "MUG LAMP")


@pytest.fixture(scope="module")
def model():
    return PointCloudClassifier().fit(*TRAIN)


def test_the_features_matter(model):
    coordinates_only = PointCloudClassifier(features=FunctionTransformer()).fit(*TRAIN)
    assert model.score(*TEST) > 0.93
    assert model.score(*TEST) > coordinates_only.score(*TEST) + 0.05


@pytest.mark.parametrize("kind", ["inside", "near", "far", "clump"])
def test_a_few_strays_cost_at_most_a_point(model, kind):
    random, (clouds, labels) = np.random.default_rng(0), TEST
    low, high = clouds.min(axis=1, keepdims=True), clouds.max(axis=1, keepdims=True)
    strays = {
        "inside": random.uniform(low, high, (len(clouds), 5, 3)),
        "near": random.uniform(-1, 1.5, (len(clouds), 5, 3)),
        "far": random.normal(size=(len(clouds), 5, 3)) * 1000,
        "clump": 3 + random.normal(size=(len(clouds), 5, 3)) / 100,
    }[kind]
    assert model.score(np.hstack([clouds, strays]), labels) >= model.score(*TEST) - 0.01


@pytest.mark.parametrize("promise", [None, "z", "any"])
@pytest.mark.parametrize("preset", ["quick", "accurate"])
def test_ignores_what_it_promises(promise, preset):
    model = PointCloudClassifier(preset=preset, rotation=promise).fit(FEW, FEW_LABELS)
    turn = np.eye(3) if promise is None else rotation(0, about_z=promise == "z")
    moved = 40 * FEW[:, ::-1] @ turn.T + SURVEY
    assert_allclose(model.decision_function(moved), model.decision_function(FEW), atol=1e-4)


@pytest.mark.parametrize(
    ("promise", "change"),
    [(None, [-1, -1, 1]), ("z", [1, -1, -1]), ("any", [-1, 1, 1])],
    ids=["heading", "upside down", "mirror image"],
)
def test_ignores_nothing_more(promise, change):
    labels = np.arange(60) % 2
    shapes = [np.vstack([blob(150, s), blob(60, s + 99) / 3 + [3, 2, 1]]) for s in range(60)]
    clouds = [
        cloud * change if label else cloud for cloud, label in zip(shapes, labels, strict=True)
    ]
    model = PointCloudClassifier(rotation=promise).fit(clouds[:40], labels[:40])
    assert model.score(clouds[40:], labels[40:]) >= 0.9


@pytest.mark.parametrize("promise", [None, "z"])
def test_y_up_clouds_and_their_normals(promise):
    clouds = np.dstack([FEW, FEW / np.linalg.norm(FEW, axis=2, keepdims=True)])
    y_up = clouds[:, :, [0, 2, 1, 3, 5, 4]] * [1, 1, -1, 1, 1, -1]
    scores = [
        PointCloudClassifier(rotation=promise, up_axis=axis, normals=3)
        .fit(X, FEW_LABELS)
        .decision_function(X)
        for axis, X in [("z", clouds), ("y", y_up)]
    ]
    assert_allclose(*scores, atol=1e-6)


@pytest.mark.parametrize("container", [list, pd.Series])
@pytest.mark.parametrize(
    "names",
    [
        ("b", "a"),
        (70, -3),
        (True, False),
        (0.5, 2.5),
        (b"m", b"l"),
        (1, "lamp"),
        ((1, 2), (0, 5)),
        tuple(Kind),
    ],
    ids=str,
)
@pytest.mark.parametrize("head", [None, LogisticRegression()], ids=["default", "own head"])
def test_any_label_type(names, container, head):
    labels = container([names[i % 2] for i in range(20)])
    model = PointCloudClassifier(estimator=head).fit(FEW, labels)
    assert model.predict(FEW).tolist() == list(labels)
    assert model.score(FEW, labels) == 1
    assert_array_equal(model.classes_[model.predict_proba(FEW).argmax(axis=1)], model.predict(FEW))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "y is None"),
        ([0, 1], "2 labels for 20"),
        ([1] * 20, "one class"),
        ([0, 1] * 9 + [np.nan, 1], "Label 18"),
        (["a", "b"] * 9 + ["a", None], "Label 19"),
        (["a", "b"] * 9 + ["a", np.nan], "Label 19"),
        (pd.array(["a", "b"] * 9 + ["a", None]), "Label 19"),
        (np.linspace(0, 1, 20), "continuous"),
        (np.zeros((20, 128)), "one label for each"),
        ([np.zeros(n + 1) for n in range(20)], "one label for each"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        PointCloudClassifier().fit(FEW, labels)


def test_nullable_integer_labels_stay_exact():
    labels = pd.Series(2**60 + np.arange(20) % 2, dtype="Int64")
    assert PointCloudClassifier().fit(FEW, labels).predict(FEW).tolist() == labels.tolist()


@pytest.mark.parametrize("preset", ["quick", "accurate"])
def test_a_channel_with_a_large_offset_is_not_lost(preset):
    labels = np.random.default_rng(0).integers(2, size=100)
    times = 1e9 + 10 * labels[:, None] + np.random.default_rng(1).normal(size=(100, 64))
    clouds = np.dstack([[blob(64, seed) for seed in range(100)], times])
    model = PointCloudClassifier(preset=preset).fit(clouds[:70], labels[:70])
    assert model.score(clouds[70:], labels[70:]) > 0.9
    assert_allclose(model.pipeline_.predict_proba(clouds), model.predict_proba(clouds), atol=1e-5)


@pytest.mark.parametrize("features", [None, FunctionTransformer()], ids=["default", "own features"])
@pytest.mark.parametrize("size", ["auto", True, False])
def test_size_counts_where_it_tells_classes_apart(size, features):
    labels = np.arange(80) % 2
    clouds = [blob(64, seed) * (1 + 2 * label) for seed, label in enumerate(labels)]
    model = PointCloudClassifier(size=size, features=features).fit(clouds[:40], labels[:40])
    assert model.uses_size_ is bool(size)
    assert (model.score(clouds[40:], labels[40:]) > 0.9) == bool(size)


@pytest.mark.parametrize("seed", range(3))
def test_sizes_that_say_nothing_are_ignored(seed):
    clouds, labels = make_shapes(60, 64, random_state=seed)
    clouds = clouds * np.random.default_rng(seed).lognormal(size=(60, 1, 1))
    model = PointCloudClassifier().fit(clouds, labels)
    assert not model.uses_size_
    assert_allclose(model.predict_proba(1000 * clouds), model.predict_proba(clouds), atol=1e-4)


def test_height_counts_where_the_radius_hardly_shows_it():
    labels, random = np.arange(120) % 2, np.random.default_rng(0)
    sides = np.column_stack([random.uniform(1, 3, (120, 2)), 1 + labels / 10])
    clouds = grid(4, 4, 4) * sides[:, None]
    model = PointCloudClassifier(size=True).fit(clouds[:60], labels[:60])
    assert model.score(clouds[60:], labels[60:]) == 1
    weights = model.pipeline_["weigh"].weights_
    assert weights["shape__height"] > max(weights["shape__length"], weights["shape__width"]) > 0


def test_copies_of_one_cloud_give_the_classes_shares():
    model = PointCloudClassifier().fit([blob(50)] * 12, [0, 0, 0, 1] * 3)
    assert model.predict([blob(50), blob(50, 1)]).tolist() == [0, 0]


def test_scoring_against_another_label_type_is_an_error(model):
    with pytest.raises(ValueError, match="Use one type"):
        model.score(FEW, np.arange(20))


def test_twenty_clouds_and_a_class_of_one():
    clouds, labels = make_shapes(40, 128, classes=["mug", "lamp"], random_state=1)
    model = PointCloudClassifier().fit([*FEW[:19], blob()], [*FEW_LABELS[:19], "blob"])
    assert model.score(clouds, labels) == 1
    assert_allclose(model.predict_proba(clouds).sum(axis=1), 1)


def test_awkward_clouds_give_probabilities(model):
    clouds = list(AWKWARD.values())
    refitted = PointCloudClassifier().fit(clouds, np.arange(len(clouds)) % 2)
    for classifier in (model, refitted):
        assert_allclose(classifier.predict_proba(clouds).sum(axis=1), 1)


def test_the_exposed_pipeline_is_the_model(model):
    assert_allclose(model.pipeline_.predict_proba(FEW), model.predict_proba(FEW), atol=1e-5)
    names = model.pipeline_[:-1].get_feature_names_out()
    assert len(set(names)) == model.pipeline_[-1].n_features_in_


def test_own_features_and_head():
    head, features = LogisticRegression(), ConeODFTransformer(directions=12)
    model = PointCloudClassifier(features=features, estimator=head).fit(FEW, FEW_LABELS)
    assert model.score(FEW, FEW_LABELS) == 1
    sizes = {f"shape__{name}": 1 for name in ("length", "width", "height", "radius")}
    assert model.pipeline_["weigh"].blocks == sizes | {"features": 2 * 8 * 4 * (3 + 96)}
    assert len(model.pipeline_[-1].coef_) == 1
    assert not hasattr(head, "coef_")
    assert not hasattr(PointCloudClassifier(estimator=LinearSVC()), "predict_proba")


def test_one_glaring_point_does_not_outweigh_the_shape():
    clouds, labels = make_shapes(120, 200)
    lit = np.dstack([clouds, np.random.default_rng(0).normal(30, 8, (120, 200))])
    model = PointCloudClassifier().fit(lit[:60], labels[:60])
    usual = model.score(lit[60:], labels[60:])
    for glare in (255, 1e60):
        lit[:, 0, 3] = glare
        assert model.score(lit[60:], labels[60:]) > usual - 0.06


def test_the_rounding_in_normalised_clouds_is_not_a_size():
    clouds = np.array([grid(6, 5, 5) @ rotation(seed) for seed in range(8)])
    clouds -= clouds.mean(axis=1, keepdims=True)
    clouds /= np.linalg.norm(clouds, axis=2).max(axis=1)[:, None, None]
    assert not PointCloudClassifier(size=True, rotation="any").fit(clouds, [0, 1] * 4).uses_size_


def test_a_small_difference_in_size_is_found():
    clouds, labels = make_shapes(40, 128, classes=["mug"])[0], np.arange(40) % 2
    clouds -= clouds.mean(axis=1, keepdims=True)
    clouds *= ((1 + 0.08 * labels) / np.linalg.norm(clouds, axis=2).max(axis=1))[:, None, None]
    assert PointCloudClassifier().fit(clouds, labels).uses_size_


def test_the_size_of_a_rare_class_is_found_among_normalised_clouds():
    clouds, large = make_shapes(160, 256, classes=["mug"])[0], np.arange(160) < 7
    clouds -= clouds.mean(axis=1, keepdims=True)
    clouds *= ((1 + 4 * large) / np.linalg.norm(clouds, axis=2).max(axis=1))[:, None, None]
    assert PointCloudClassifier().fit(clouds, large).predict(5 * clouds[-10:]).all()


def test_one_example_of_each_class_gives_telling_probabilities():
    shapes = make_shapes(10, 256)[0]
    model = PointCloudClassifier().fit(shapes[:, :128], range(10))
    assert model.predict_proba(shapes[:, 128:]).diagonal().mean() > 0.3


def test_the_fitted_head_decides_which_methods_there_are():
    model = PointCloudClassifier(estimator=LinearSVC()).fit(FEW, FEW_LABELS)
    assert not hasattr(model.set_params(estimator=None), "predict_proba")
