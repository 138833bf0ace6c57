import tracemalloc

import numpy as np
import pytest
import reference
from backends import on_cpu, on_every_backend
from clouds import SURVEY, blob, grid, rotation, sheet, transform_one
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    ELMDistanceFieldEmbedder,
    PointPooling,
    PointSampler,
    PoseScaler,
)

pytestmark = on_every_backend

QUARTER_TURN = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


def by_name(pool, cloud):
    row = transform_one(pool, cloud)
    return dict(zip(pool.get_feature_names_out(), row, strict=True))


@pytest.mark.parametrize(
    "parameters", [{}, {"regions": ["shell", "top"], "statistics": ("min", "mean")}], ids=str
)
def test_matches_plain_statistics(parameters):
    cloud = np.column_stack([blob(301), 1e9 + sheet(301)[:, 0]])
    pool, expected = PointPooling(**parameters), reference.pooled(cloud)
    names, values = [], []
    for region in pool.regions:
        for statistic in pool.statistics:
            names += [f"{region}_{statistic}_{c}" for c in ("x", "y", "z", "channel0")]
            values += list(expected[region, statistic])
    assert_allclose(transform_one(pool, cloud), values, atol=1e-12, rtol=1e-9)
    assert pool.get_feature_names_out().tolist() == names


def test_an_empty_band_takes_the_nearest_points():
    cloud = np.array([[0, 0, 0, 1], [0, 0, 0.1, 2], [0, 0, 1, 3]])
    assert by_name(PointPooling(), cloud)["middle_mean_channel0"] == 2


def test_what_is_truly_zero_is_exactly_zero():
    features = ConeODFTransformer(directions=12)
    row = by_name(PointPooling(features=features, poses="quarter_turns"), blob() + 3)
    zero = ["posemean_all_mean_x", "posestd_all_mean_z", "posemean_top_mean_y", "posestd_top_max_z"]
    zero += [name for name in row if name.startswith("posestd") and "odf" in name]
    assert not any(row[name] for name in zero)


@pytest.mark.parametrize("shift", [0, SURVEY], ids=["origin", "survey"])
def test_streaming_equals_a_pipeline(shift):
    clouds = [blob(n, n) + shift for n in (3, 40, 5000, 5000, 300)] + [grid(5, 5, 5) + shift]
    features = make_pipeline(
        CanonicalPoseAligner(),
        PointSampler(n_points=200, upsample=False),
        ELMDistanceFieldEmbedder(),
        ConeODFTransformer(directions=12),
    )
    streamed, piped = PointPooling(features=features), make_pipeline(features, PointPooling())
    assert_array_equal(streamed.fit_transform(clouds), piped.fit_transform(clouds))
    assert_array_equal(streamed.get_feature_names_out(), piped.get_feature_names_out())


@on_cpu
def test_streaming_holds_only_a_few_clouds():
    clouds = np.random.default_rng(0).random((800, 256, 3))
    pool = PointPooling(features=ConeODFTransformer(), regions="all").fit(clouds)
    tracemalloc.start()
    pool.transform(clouds)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * clouds.size / 3 * 339 * 8


class Recorder(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.seen_ = np.array([cloud[0, 0] for cloud in X]), y
        return self

    def transform(self, X):
        return X


def test_a_clone_is_fitted_on_a_bounded_seeded_sample():
    labels, recorder = np.arange(1000), Recorder()
    clouds = blob(500) * 0 + labels[:, None, None]
    first, again = (PointPooling(features=recorder).fit(clouds, labels) for _ in range(2))
    marks, given = first.features_.seen_
    assert not hasattr(recorder, "seen_")
    assert 50 < len(marks) < 200
    assert marks.max() > 900
    assert_array_equal(marks, given)
    assert_array_equal(marks, again.features_.seen_[0])
    assert first.get_feature_names_out()[0] == "all_mean_x"


@pytest.mark.parametrize(
    "features",
    [
        ELMDistanceFieldEmbedder(),
        make_pipeline(ELMDistanceFieldEmbedder(k=5), ELMDistanceFieldEmbedder(k=9, radius=0.1)),
        make_pipeline(ELMDistanceFieldEmbedder(), FunctionTransformer()),
    ],
    ids=["shared search", "two shared searches", "pose by pose"],
)
def test_poses_combine_the_rows_of_turned_clouds(features):
    cloud, poses = np.column_stack([blob(), sheet()]), [np.eye(3), rotation(0), rotation(1)]
    turned = [np.column_stack([blob() @ pose.T, sheet() @ pose.T]) for pose in poses]
    rows = PointPooling(features=features).fit_transform(turned)
    pool = PointPooling(
        features=features, poses=poses, pose_statistics=["std", "first", "mean"], normals=3
    )
    expected = np.r_[rows.std(0), rows[0], rows.mean(0)]
    assert_allclose(transform_one(pool, cloud + np.r_[SURVEY, 0, 0, 0]), expected, atol=2e-5)


@pytest.mark.parametrize(
    ("poses", "count", "turn"),
    [
        ("half_turns", 2, np.diag([-1, -1, 1])),
        ("quarter_turns", 4, QUARTER_TURN),
        ("flips", 4, np.diag([1, -1, -1])),
        ("cube", 24, np.eye(3)[[1, 2, 0]]),
    ],
)
def test_named_poses_are_groups_of_rotations(poses, count, turn):
    pool = PointPooling(features=ELMDistanceFieldEmbedder(k=8, m=16), poses=poses)
    plain, turned, mirrored = pool.fit_transform([blob(), blob() @ turn.T, blob() * [1, 1, -1]])
    assert_array_equal(pool.poses_[0], np.eye(3))
    assert len(np.unique(pool.poses_, axis=0)) == count
    assert_allclose(turned, plain, atol=1e-5)
    assert not np.allclose(mirrored, plain, atol=1e-3)


def test_poses_need_features():
    with pytest.raises(ValueError, match="poses needs features="):
        PointPooling(poses="flips").fit([blob()])


def test_poses_refuse_undeclared_normals():
    cloud = np.column_stack([blob(), blob() / np.linalg.norm(blob(), axis=1, keepdims=True)])
    with pytest.raises(ValueError, match="normals=3"):
        transform_one(PointPooling(features=FunctionTransformer(), poses="flips"), cloud)


def test_features_must_give_clouds():
    with pytest.raises(ValueError, match="do not belong there"):
        PointPooling(features=PointPooling()).fit([blob()])


def test_features_that_give_nan_are_an_error():
    def blank_small(clouds):
        return [np.where(len(cloud) < 20, np.nan, cloud) for cloud in clouds]

    pool = PointPooling(features=FunctionTransformer(blank_small)).fit([blob()])
    with pytest.raises(ValueError, match=r"Cloud 40 has NaN.*features"):
        pool.transform([blob()] * 40 + [blob(10)])


def test_the_pose_scaler_divides_by_the_deviation_over_clouds_and_poses():
    values = np.random.default_rng(0).normal(size=(4, 50, 3)) * [1, 10, 0] + 0.1
    rows = np.hstack([values.mean(axis=0), values.std(axis=0)])
    scale = np.tile([*values.std(axis=(0, 1))[:2], 1], 2)
    assert_allclose(PoseScaler().fit_transform(rows), (rows - rows.mean(0)) / scale, atol=1e-12)
    weighted = PoseScaler(weights=(1, 1, 0.5)).fit_transform(np.hstack([rows, values[0]]))
    assert_allclose(weighted[:, 6:], (values[0] - values[0].mean(0)) / scale[:3] / 2, atol=1e-12)
