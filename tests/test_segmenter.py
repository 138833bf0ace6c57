import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from clouds import AWKWARD, SURVEY, rotation, street
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks
from test_conformance import ARRAY, BAD_BATCHES, DATA_FREE_CHECKS

from skpointfeat import CovarianceFeatures, PointCloudSegmenter, PointSampler, spatial_blocks
from skpointfeat._kernels.neighbours import means_within
from skpointfeat._kernels.tree import build_tree
from skpointfeat.datasets import LazyClouds
from skpointfeat.metrics import scene_miou

SCANS, LABELS = map(list, zip(*(street(3000 + seed, seed) for seed in range(4)), strict=True))
NEW, TRUTH = street(3000, 9)


def quick(**parameters):
    tree = DecisionTreeClassifier(max_depth=8, max_features=0.3, random_state=0)
    return PointCloudSegmenter(**{"estimator": tree, "n_per_class": 300, **parameters})


@pytest.fixture(scope="module")
def model():
    return PointCloudSegmenter().fit(SCANS, LABELS)


class Recorder(ClassifierMixin, BaseEstimator):
    """Keeps what it is fitted on, and predicts the class in the first column."""

    def fit(self, X, y):
        self.X_, self.y_, self.classes_ = X, y, np.unique(y)
        return self

    def predict(self, X):
        return X[:, 0].astype(int)


def test_it_labels_a_new_street(model):
    assert model.score([NEW], [TRUTH]) == scene_miou([TRUTH], model.predict([NEW])) > 0.85


def test_probabilities_agree_with_labels_in_either_container(model):
    (shares,), (labels,) = model.predict_proba([NEW]), model.predict([NEW])
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(model.classes_[shares.argmax(axis=1)], labels)
    assert_array_equal(model.predict(np.stack([NEW, NEW])), [labels, labels], strict=True)
    assert model.predict_proba(NEW[None]).shape == (1, len(NEW), 5)


def test_position_order_batch_and_threads_change_nothing(model):
    (expected,), order = model.predict_proba([NEW]), np.random.default_rng(0).permutation(len(NEW))
    assert_array_equal(model.predict_proba([SCANS[0], NEW + SURVEY + [0, 0, 321.5]])[1], expected)
    assert_array_equal(model.predict_proba([NEW[order]])[0], expected[order])
    large = street(12_000)[0]
    one, three = (pickle.loads(pickle.dumps(model)).set_params(n_jobs=n) for n in (1, 3))
    assert_array_equal(one.predict_proba([large]), three.predict_proba([large]))


def test_a_heading_changes_few_labels(model):
    before, after = model.predict([NEW, NEW @ rotation(1, about_z=True)])
    assert np.mean(before == after) > 0.97


def test_where_the_training_scans_stood_changes_nothing():
    moved = [scan + SURVEY * index for index, scan in enumerate(SCANS)]
    here, there = (quick().fit(X, LABELS).predict_proba([NEW]) for X in (SCANS, moved))
    assert_array_equal(here, there)


def test_radii_are_learnt_in_the_datas_units_and_then_fixed(model):
    millimetres = PointCloudSegmenter().fit([scan * 1000 for scan in SCANS], LABELS)
    assert millimetres.radius_ == pytest.approx(1000 * model.radius_)
    assert min(millimetres.features_.radius) == millimetres.radius_
    assert millimetres.score([NEW * 1000], [TRUTH]) > 0.85 > 0.5 > millimetres.score([NEW], [TRUTH])


def test_a_very_dense_scan_still_gets_radii_that_span_its_objects():
    wall = np.random.default_rng(0).random((200_000, 3)) * [0.3, 0, 20]
    dense = quick(context=False, features=CovarianceFeatures(n_neighbors=4, ground_radius=None))
    # The nearest 32 points are within 2 cm.
    assert dense.fit([wall], [wall[:, 2] > 1]).radius_ > 0.15


def test_heights_that_mark_missing_data_do_not_set_the_radii():
    spoiled = NEW.copy()
    spoiled[:3, 2] = -9999, -3.4e38, 9999
    radii = [quick(context=False).fit([scan], [TRUTH]).radius_ for scan in (NEW, spoiled)]
    assert radii[1] == pytest.approx(radii[0], rel=0.2)


def test_false_returns_under_the_ground_change_few_labels(model):
    strays = np.random.default_rng(0).uniform([0, 0, -12], [30, 12, -4], (12, 3))
    clean, noisy = model.predict([NEW, np.vstack([NEW, strays])])
    assert np.mean(clean == noisy[:-12]) > 0.97


def test_one_odd_scan_does_not_set_the_radii():
    scans, labels = zip(*(street(40_000, seed) for seed in range(3)), strict=True)
    plain = quick(context=False, features=CovarianceFeatures(n_neighbors=4, ground_radius=None))
    usual = clone(plain).fit(scans, labels).radius_
    for odd in range(3):
        mixed = [scan * 10 if index == odd else scan for index, scan in enumerate(scans)]
        assert clone(plain).fit(mixed, labels).radius_ == pytest.approx(usual, rel=0.2)


def test_up_axis(model):
    lying = [scan[:, [0, 2, 1]] * [1, 1, -1] for scan in (*SCANS, NEW)]
    found = quick(up_axis="y").fit(lying[:-1], LABELS).predict(lying[-1:])
    assert_array_equal(found, quick().fit(SCANS, LABELS).predict([NEW]))
    with pytest.raises(ValueError, match=r"Cloud 0 .*normals=3"):
        quick(up_axis="y").fit([np.hstack([NEW, NEW * 0 + [0.6, 0, -0.8]])], [TRUTH])


@pytest.mark.parametrize("tiled", [True, False])
def test_each_training_row_is_its_points_channels_and_features(tiled):
    # Over one tile, with repeated points whose channels and labels differ.
    points = np.tile(street(5000)[0], (2, 1))
    codes = np.random.default_rng(0).integers(-1, 3, len(points))
    cloud = np.column_stack([points + SURVEY, codes, np.arange(len(points))])
    features = CovarianceFeatures()
    given = features if tiled else make_pipeline(features, FunctionTransformer())
    model = PointCloudSegmenter(features=given, estimator=Recorder(), n_per_class=700)
    model.set_params(context=False).fit([cloud[:50], cloud], [[-1] * 50, codes])
    table, targets = model.estimator_.X_, model.estimator_.y_
    assert np.bincount(targets).tolist() == [700] * 3
    rows = table[:, 1].astype(int)
    assert_array_equal(targets, codes[rows])
    assert_allclose(table, features.fit_transform([cloud])[0][rows, 3:], atol=1e-6)
    assert_array_equal(model.predict([cloud])[0][codes >= 0], codes[codes >= 0])


def test_context_tells_apart_points_that_differ_only_in_their_surroundings():
    random = np.random.default_rng(0)

    def patches():
        points = random.random((6000, 3)) * [60, 10, 0]
        codes = (points[:, 0] // 15 % 2).astype(int)
        return [np.column_stack([points, codes + random.normal(0, 1, 6000)])], [codes]

    train, test = patches(), patches()
    plain = PointCloudSegmenter(features=FunctionTransformer(), n_per_class=1000)
    assert plain.set_params(context=False).fit(*train).score(*test) < 0.6
    assert plain.set_params(context=True).fit(*train).score(*test) > 0.8


def test_means_within_a_radius():
    points = np.unique(NEW[:800], axis=0)
    values = np.random.default_rng(0).random((len(points), 2), np.float32)
    near = cdist(points, points) <= 1.5 + 1e-9
    expected = near @ values / near.sum(axis=1, keepdims=True)
    assert_allclose(means_within(build_tree(points), values, 1.5, 2), expected, rtol=1e-5)


def test_a_few_labelled_points_are_enough():
    sparse = np.where(np.arange(len(SCANS[0])) % 10, "?", LABELS[0])
    model = PointCloudSegmenter(ignore_label="?").fit(SCANS[:1], [sparse])
    assert "?" not in model.classes_
    assert model.score(SCANS[:1], LABELS[:1]) > 0.7


def test_a_classifier_without_probabilities():
    model = PointCloudSegmenter(estimator=RidgeClassifier()).fit(SCANS, LABELS)
    assert model.score([NEW], [TRUTH]) > 0.7
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_clouds(model, name):
    cloud = AWKWARD[name]
    assert np.isfinite(model.predict_proba([cloud])).all()
    fitted = quick().fit([cloud, cloud], [[0] * len(cloud), [1] * len(cloud)])
    assert fitted.predict([cloud])[0].shape == (len(cloud),)


def test_a_lazy_batch_gives_the_same_model():
    lazy = LazyClouds(SCANS.__getitem__, range(4))
    found = quick().fit(lazy, LABELS).predict_proba(lazy[:2])
    assert_array_equal(
        np.vstack(found), np.vstack(quick().fit(SCANS, LABELS).predict_proba(SCANS[:2]))
    )


def test_grid_search_on_ragged_scans_under_pandas_output():
    grid = {"features__n_neighbors": [1, 32]}
    search = GridSearchCV(
        quick(features=CovarianceFeatures(ground_radius=None), context=False), grid, cv=2
    )
    with config_context(transform_output="pandas"):
        assert search.fit(SCANS, LABELS).best_params_ == {"features__n_neighbors": 32}
        assert PointCloudSegmenter(n_per_class=200).fit(SCANS, LABELS).score([NEW], [TRUTH]) > 0.7


@pytest.mark.parametrize("check", DATA_FREE_CHECKS)
def test_scikit_learns_checks_without_data(check):
    getattr(estimator_checks, check)("PointCloudSegmenter", PointCloudSegmenter())


def test_pickles_name_only_public_classes(model):
    stored = pickle.dumps(model)
    assert_array_equal(pickle.loads(stored).predict_proba([NEW]), model.predict_proba([NEW]))
    words = {word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)}
    assert {word for word in words if "skpointfeat" in word or "numba" in word} == {"skpointfeat"}


@pytest.mark.parametrize("name", BAD_BATCHES)
def test_bad_batches(model, name):
    X, message = BAD_BATCHES[name]
    with pytest.raises(ValueError, match=message):
        quick().fit(X, ARRAY[..., 0] > 0)
    with pytest.raises(ValueError, match=message):
        model.predict(X)


@pytest.mark.parametrize("container", [list, lambda X: LazyClouds(X.__getitem__, range(len(X)))])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([*LABELS[:3], LABELS[3][1:]], r"Cloud 3 .*points, but \d+ labels"),
        ([np.ma.masked_equal(own, "car") for own in LABELS], "Cloud 0 .*masked labels"),
        (LABELS[:3], "labels for 3 clouds, but there are 4"),
        ([0, 1, 0, 1], "single labels"),
        ([np.where(own == "road", 0, -1) for own in LABELS], "At least two"),
    ],
)
def test_bad_labels_leave_it_unfitted(container, y, message):
    model = quick()
    with pytest.raises(ValueError, match=message):
        model.fit(container(SCANS), y)
    with pytest.raises(NotFittedError):
        model.predict(SCANS)


@pytest.mark.parametrize("bad", [["nonsense"], np.nan, {}], ids=str)
def test_every_parameter_is_checked(bad):
    for name in PointCloudSegmenter().get_params():
        with pytest.raises(ValueError, match=f"{name} must be"):
            PointCloudSegmenter(**{name: bad}).fit(SCANS, LABELS)


def test_features_must_keep_the_points_and_add_something():
    with pytest.raises(ValueError, match=r"Cloud 0 .*must keep every point"):
        quick(features=make_pipeline(PointSampler(), CovarianceFeatures())).fit(SCANS, LABELS)
    with pytest.raises(ValueError, match="features must be a transformer that leaves columns"):
        quick(features=FunctionTransformer()).fit(SCANS, LABELS)


def test_an_interrupted_fit_stops(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        PointCloudSegmenter().fit(SCANS[:1], LABELS[:1])


@pytest.mark.parametrize("n_blocks", [2, 3, 7, 10])
@pytest.mark.parametrize("gap", [0, 0.5])
def test_blocks_are_apart_and_share_the_labelled_points(n_blocks, gap):
    labels = np.where(NEW[:, 0] < 20, TRUTH, "-1")
    clouds, own, rows = spatial_blocks(NEW + SURVEY, labels, n_blocks, gap=gap, return_rows=True)
    assert len(clouds) == n_blocks
    for block, block_labels, block_rows in zip(clouds, own, rows, strict=True):
        assert_array_equal(block, (NEW + SURVEY)[block_rows])
        assert_array_equal(block_labels, labels[block_rows])
    for first, second in zip(*np.triu_indices(n_blocks, 1), strict=True):
        a, b = clouds[first][:, :2], clouds[second][:, :2]
        assert max(*(a.min(axis=0) - b.max(axis=0)), *(b.min(axis=0) - a.max(axis=0))) > gap - 1e-6
    if not gap:
        assert_array_equal(np.sort(np.concatenate(rows)), np.arange(len(NEW)))
        counts = [np.count_nonzero(block != "-1") for block in own]
        assert max(counts) < 1.2 * min(counts)


def test_a_tables_blocks_keep_its_names():
    table = pd.DataFrame(NEW[:, ::-1], columns=["z", "y", "x"]).assign(heat=1.0)
    blocks, _, rows = spatial_blocks(table, TRUTH, return_rows=True)
    assert_array_equal(rows[3], spatial_blocks(NEW, TRUTH, return_rows=True)[2][3])
    assert blocks[3].equals(table.iloc[rows[3]])


def test_a_regressor_is_refused():
    with pytest.raises(ValueError, match="estimator must be a classifier"):
        quick(estimator=Ridge()).fit(SCANS, LABELS)


def test_blocks_stand_along_the_up_axis():
    upright = spatial_blocks(NEW, TRUTH, return_rows=True)[2]
    lying = spatial_blocks(NEW[:, [0, 2, 1]], TRUTH, up_axis="y", return_rows=True)[2]
    assert_array_equal(np.concatenate(lying), np.concatenate(upright))


def test_blocks_give_an_honest_score():
    streets = [street(8000, seed) for seed in range(3)]
    scores = [cross_val_score(quick(), *spatial_blocks(*own, 3), cv=3) for own in streets]
    assert np.mean(scores) > 0.55
    scan = streets[0][0]
    # Labels that only a memory of each place could give score as chance does.
    arbitrary = np.random.default_rng(0).integers(2, size=(40, 20))[
        *(scan[:, :2].T // 1).astype(int)
    ]
    assert cross_val_score(quick(), *spatial_blocks(scan, arbitrary, 3), cv=3).mean() < 0.4


def test_blocks_that_cannot_be_cut():
    with pytest.raises(ValueError, match="Lower n_blocks or gap"):
        spatial_blocks(NEW, TRUTH, gap=100)
    with pytest.raises(ValueError, match="Lower n_blocks or gap"):
        spatial_blocks(AWKWARD["vertical line"], np.arange(41) % 2)
    with pytest.raises(ValueError, match="one cloud, not a batch"):
        spatial_blocks([NEW], [TRUTH])
    with pytest.raises(ValueError, match="3000 points, but 5 labels"):
        spatial_blocks(NEW, TRUTH[:5])
