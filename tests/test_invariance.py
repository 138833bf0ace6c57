"""What each estimator promises to ignore."""

import numpy as np
import pytest
from backends import as_tested, on_cpu, on_every_backend
from clouds import AWKWARD, SURVEY, blob, rotation, scan, sheet, transform_one
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skpointfeat import CanonicalPoseAligner as Aligner
from skpointfeat import ConeODFTransformer as ODF
from skpointfeat import CovarianceFeatures, PointPooling, PointSampler, StrayPointFilter
from skpointfeat import ELMDistanceFieldEmbedder as ELM

pytestmark = on_every_backend

# name: (estimator, the columns that are promised, what they ignore beyond order and position)
NEW, ALL = slice(3, None), slice(None)
PROMISES = {
    "elm": (ELM(), NEW, {"scale"}),
    "elm knn": (ELM(radius_mode="knn", n_neighbors=30), NEW, {"scale"}),
    "elm absolute": (ELM(radius_mode="absolute", radius=0.1), NEW, set()),
    "odf fixed": (ODF(pivot=None), NEW, {"scale"}),
    "odf xy": (ODF(), NEW, {"scale", "heading"}),
    "odf xyz": (ODF(pivot="xyz"), NEW, {"scale", "heading", "rotation"}),
    "covariance": (CovarianceFeatures(n_neighbors=(5, 90), measures="all"), NEW, set()),
    "covariance voxels": (CovarianceFeatures(radius=(0.03, 0.4), resolution=3), NEW, set()),
    "align": (Aligner(), ALL, {"scale", "heading", "rotation"}),
    "align pca": (Aligner(method="pca"), ALL, {"scale", "heading", "rotation"}),
    "align upright": (Aligner(up_axis="z"), ALL, {"scale", "heading"}),
    "align svd": (Aligner(method="svd"), ALL, {"scale"}),
    "align unscaled": (Aligner(scale=False), ALL, {"heading", "rotation"}),
    "align, elm": (make_pipeline(Aligner(), ELM()), ALL, {"scale", "heading", "rotation"}),
}
SHAPES = {"blob": blob(200, 1), "sheet": sheet(200, 2), "scan": scan(400, 3)}
LATTICES = [name for name in AWKWARD if "grid" in name or name in ("scan", "vertical line")]


def promising(what=None):
    names = [name for name, promise in PROMISES.items() if what is None or what in promise[2]]
    return pytest.mark.parametrize("name", names)


def features(name, cloud):
    estimator, columns, _ = PROMISES[name]
    return transform_one(as_tested(estimator), cloud)[:, columns]


def assert_same(name, changed, cloud):
    assert_allclose(features(name, changed), features(name, cloud), atol=5e-6)


@promising()
@pytest.mark.parametrize("shape", AWKWARD)
def test_point_order(name, shape):
    cloud = AWKWARD[shape]
    order = np.random.default_rng(0).permutation(len(cloud))
    expected = features(name, cloud)[order]
    assert np.isfinite(expected).all()
    assert_allclose(features(name, cloud[order]), expected, atol=5e-6)


@promising()
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("shift", [[-3.3, np.pi, 70], SURVEY], ids=["near", "survey"])
def test_translation(name, shape, shift):
    assert_same(name, SHAPES[shape] + shift, SHAPES[shape])


@promising()
@pytest.mark.parametrize("shape", LATTICES)
def test_a_lattice_at_survey_coordinates_changes_no_bit(name, shape):
    assert_array_equal(features(name, AWKWARD[shape] + SURVEY), features(name, AWKWARD[shape]))


@promising("scale")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("factor", [1e-6, np.e, 1e6])
def test_scale(name, shape, factor):
    assert_same(name, SHAPES[shape] * factor, SHAPES[shape])


@promising("heading")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_rotation_about_z(name, shape, seed):
    assert_same(name, SHAPES[shape] @ rotation(seed, about_z=True).T, SHAPES[shape])


@promising("rotation")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_any_rotation(name, shape, seed):
    assert_same(name, SHAPES[shape] @ rotation(seed).T, SHAPES[shape])


@pytest.mark.parametrize("name", ["elm", "odf fixed", "odf xy", "align upright"])
def test_the_others_do_see_a_rotation(name):
    turned = blob() @ rotation(0).T
    assert np.abs(features(name, turned) - features(name, blob())).max() > 0.01


@pytest.mark.parametrize("shape", AWKWARD)
@pytest.mark.parametrize("poses", [None, "flips"])
def test_pooling_ignores_order_and_position(shape, poses):
    cloud, pool = AWKWARD[shape], PointPooling(features=ELM(k=8, m=32), poses=poses)
    moved = np.random.default_rng(0).permutation(cloud) + SURVEY
    expected = transform_one(pool, cloud)
    assert np.isfinite(expected).all()
    assert_allclose(transform_one(pool, moved), expected, atol=1e-5)


@pytest.mark.parametrize("shape", AWKWARD)
@pytest.mark.parametrize(
    "estimator",
    [
        PointSampler(n_points=20),
        PointSampler(n_points=20, method="voxel"),
        StrayPointFilter(threshold=1.2),
    ],
    ids=str,
)
@on_cpu
def test_chosen_points_ignore_order_and_position(estimator, shape):
    cloud = AWKWARD[shape]
    cloud = np.column_stack([cloud, np.arange(len(cloud))])
    moved = np.random.default_rng(0).permutation(cloud) + np.r_[SURVEY, 0]
    chosen = transform_one(estimator, moved)[:, 3]
    assert sorted(chosen) == sorted(transform_one(estimator, cloud)[:, 3])
