import numpy as np
import pytest
from backends import on_every_backend
from clouds import AWKWARD, SURVEY, blob, rotation, sheet, transform_one
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from skpointfeat import CanonicalPoseAligner

pytestmark = on_every_backend

METHODS = ["distance_field", "pca", "svd", None]


def unit_vectors(n):
    vectors = np.random.default_rng(5).normal(size=(n, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("up_axis", [None, "x", "y", "z"])
@pytest.mark.parametrize("scale", [True, False])
def test_poses_are_proper_and_give_the_transform(method, up_axis, scale):
    clouds = [blob() + 7, sheet() + SURVEY, *AWKWARD.values()]
    aligner = CanonicalPoseAligner(method=method, up_axis=up_axis, scale=scale).fit(clouds)
    for cloud, pose, aligned in zip(
        clouds, aligner.poses(clouds), aligner.transform(clouds), strict=True
    ):
        radius = np.linalg.norm(cloud - cloud.mean(axis=0), axis=1).max()
        turn = pose[:3, :3] * (radius if scale and radius > 1e-9 else 1)
        assert_allclose(turn @ turn.T, np.eye(3), atol=1e-7)
        assert np.linalg.det(turn) > 0
        assert_array_equal(pose[3], [0, 0, 0, 1])
        assert_allclose(cloud @ pose[:3, :3].T + pose[:3, 3], aligned, atol=1e-7)
        assert_allclose(aligned.mean(axis=0), 0, atol=1e-12)
        if up_axis:
            assert_allclose(turn[:, "xyz".index(up_axis)], [0, 0, 1], atol=1e-7)


def test_pca_matches_a_plain_decomposition():
    cloud = blob() @ rotation(0).T
    centred = cloud - cloud.mean(axis=0)
    axes = np.linalg.svd(centred, full_matrices=False)[2]
    skew = ((centred @ axes.T) ** 3).mean(axis=0)
    axes *= np.sign(skew)[:, None]
    axes[np.abs(skew).argmin()] *= np.sign(np.linalg.det(axes))
    aligned = transform_one(CanonicalPoseAligner(method="pca", scale=False), cloud)
    assert_allclose(aligned, centred @ axes.T, atol=1e-10)


def test_the_default_diagonalises_the_distance_fields_moment():
    cloud = np.vstack([sheet(400), blob(400) / 4])
    probes = unit_vectors(30_000) * np.cbrt(np.random.default_rng(0).random((30_000, 1)))

    def off_diagonal(method):
        aligned = transform_one(CanonicalPoseAligner(method=method), cloud)
        weights = np.exp(-((cdist(probes, aligned).min(axis=1) / 0.15) ** 2))
        moment = np.cov(probes.T, aweights=weights)
        assert moment[0, 0] > moment[1, 1] > moment[2, 2]
        return np.abs(np.triu(moment, 1)).max() / moment[0, 0]

    assert off_diagonal("distance_field") < 0.03 < off_diagonal("pca")


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("method", ["distance_field", "pca"])
def test_symmetric_shapes_align_to_the_same_point_set(name, method):
    clouds = [AWKWARD[name], AWKWARD[name] @ rotation(3).T]
    first, second = CanonicalPoseAligner(method=method).fit_transform(clouds)
    assert cdist(first, second).min(axis=1).max() < 1e-6


def test_a_shape_without_skew_still_has_one_pose():
    cloud = np.vstack([blob(), -blob()])
    aligned = CanonicalPoseAligner().fit_transform([cloud @ rotation(s).T for s in range(6)])
    assert_allclose(aligned, [aligned[0]] * 6, atol=1e-6)


def test_a_lone_point_goes_to_the_origin():
    assert not transform_one(CanonicalPoseAligner(), AWKWARD["copies of one point"]).any()


def test_normals_turn_and_other_channels_stay():
    cloud = np.column_stack([9 * blob(), np.arange(300), unit_vectors(300)])
    aligner = CanonicalPoseAligner(normals=4)
    aligned, pose = transform_one(aligner, cloud), aligner.poses([cloud])[0, :3, :3]
    assert_array_equal(aligned[:, 3], cloud[:, 3])
    assert_allclose(aligned[:, 4:], cloud[:, 4:] @ pose.T / np.linalg.norm(pose[0]), atol=1e-12)


@pytest.mark.parametrize(
    "normals",
    [
        unit_vectors(300),
        unit_vectors(300).round(2),
        np.abs(unit_vectors(300)),
        unit_vectors(300) * (np.arange(300) % 31 > 0)[:, None],
        np.vstack([np.eye(3), -np.eye(3)])[np.arange(300) % 6],
    ],
    ids=["plain", "rounded", "one octant", "some zero", "of a box"],
)
def test_undeclared_normals_are_an_error(normals):
    plain, cloud = (
        np.column_stack([blob(), blob(), blob()[:, 0]]),
        np.column_stack([blob(), 5 + blob()[:, 0], normals]),
    )
    with pytest.raises(ValueError, match=r"Cloud 1 .* normals=4"):
        CanonicalPoseAligner().fit_transform([plain, cloud])
    assert_array_equal(transform_one(CanonicalPoseAligner(normals=False), cloud)[:, 4:], normals)


@pytest.mark.parametrize(
    "channels",
    [
        np.random.default_rng(0).random((300, 3)),
        np.eye(3)[np.arange(300) % 3],
        np.full((300, 3), 0.58),
    ],
    ids=["colour", "one-hot", "grey"],
)
def test_other_channels_are_not_taken_for_normals(channels):
    aligned = transform_one(CanonicalPoseAligner(), np.column_stack([blob(), channels]))
    assert_array_equal(aligned[:, 3:], channels)
