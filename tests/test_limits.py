"""Input at and past the stated limits."""

import numpy as np
import pytest
from backends import as_tested, on_cpu, on_every_backend
from clouds import blob, transform_one
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    CovarianceFeatures,
    ELMDistanceFieldEmbedder,
    PointPooling,
    PointSampler,
    StrayPointFilter,
)

pytestmark = on_every_backend


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (ELMDistanceFieldEmbedder(k=3), "k"),
        (ELMDistanceFieldEmbedder(k=32.0), "k"),
        (ELMDistanceFieldEmbedder(m=10**9), "m"),
        (ELMDistanceFieldEmbedder(radius=0), "radius"),
        (ELMDistanceFieldEmbedder(radius=np.inf), "radius"),
        (ELMDistanceFieldEmbedder(backend="cuda"), "backend"),
        (ELMDistanceFieldEmbedder(n_jobs=0), "n_jobs"),
        (ConeODFTransformer(directions=40), "directions"),
        (ConeODFTransformer(directions=[[0, 0, 0]]), "directions"),
        (ConeODFTransformer(half_angles=(30, 180)), "half_angles"),
        (ConeODFTransformer(n_neighbors=(8, 8)), "n_neighbors"),
        (CanonicalPoseAligner(normals=0), "normals"),
        (CanonicalPoseAligner(normals=3), "normals"),
        (PointPooling(features=PointSampler), "features"),
        (PointPooling(features=PointSampler(), poses=[2 * np.eye(3)]), "poses"),
        (StrayPointFilter(threshold=0.5), "threshold"),
    ],
)
@on_cpu
def test_parameters_out_of_range(estimator, name):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        estimator.fit([blob()])


@pytest.mark.parametrize("container", [np.asarray, list])
@pytest.mark.parametrize(
    "estimator", [ConeODFTransformer(), ELMDistanceFieldEmbedder(k=256)], ids=str
)
def test_a_huge_output_is_refused_before_any_value_is_read(estimator, container):
    X = container(np.broadcast_to(np.nan, (2000, 10**7, 3)))
    with pytest.raises(MemoryError, match="features="):
        as_tested(estimator).fit_transform(X)


@pytest.mark.parametrize("n_points", [1, 2, 3, 5, 12, 13])
@pytest.mark.parametrize("container", [np.asarray, list])
def test_a_tiny_cloud_with_features_is_not_taken_for_transposed(n_points, container):
    steps = make_pipeline(
        ELMDistanceFieldEmbedder(), ConeODFTransformer(), PointPooling(features=PointSampler())
    )
    assert np.isfinite(steps.fit_transform(container([blob(n_points)]))).all()


@pytest.mark.parametrize("scale", [1e-170, 1e-30, 1e90])
@pytest.mark.parametrize(
    "estimator",
    [
        CanonicalPoseAligner(),
        ConeODFTransformer(pivot="xyz"),
        CovarianceFeatures(measures="all"),
        CovarianceFeatures(radius=1, resolution=4, best_scale=True),
        ELMDistanceFieldEmbedder(),
        ELMDistanceFieldEmbedder(radius_mode="absolute"),
        PointPooling(),
        PointSampler(n_points=9),
        PointSampler(n_points=9, method="voxel"),
        StrayPointFilter(),
    ],
    ids=str,
)
def test_extreme_scales_stay_finite(estimator, scale):
    assert np.isfinite(transform_one(as_tested(estimator), blob() * scale)).all()


@pytest.mark.parametrize("descriptor", [ConeODFTransformer(), ELMDistanceFieldEmbedder()], ids=str)
def test_repeated_points_share_features_but_keep_their_channels(descriptor):
    cloud = np.column_stack([np.tile(blob(), (2, 1)), np.arange(600)])
    found = transform_one(as_tested(descriptor), cloud)
    assert_array_equal(found[:, :4], cloud)
    assert_array_equal(found[:300, 4:], found[300:, 4:])


def test_a_mixed_list_keeps_each_clouds_type():
    elm = ELMDistanceFieldEmbedder(k=4)
    single, double = elm.fit_transform([blob(5).astype(np.float32), blob(5)])
    assert (single.dtype, double.dtype) == (np.float32, np.float64)
    assert_array_equal(double, transform_one(elm, blob(5)))


def test_a_repeated_descriptor_gets_distinct_names():
    steps = make_pipeline(*[ELMDistanceFieldEmbedder(k=4) for _ in range(3)]).fit([blob()])
    assert steps.get_feature_names_out()[3::4].tolist() == ["elm0", "elm0__2", "elm0__3"]
