import numpy as np
import pytest
import reference
from clouds import AWKWARD, SURVEY, blob, grid, scan, sheet, transform_one
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from skpointfeat import PointSampler

METHODS = ["farthest", "random", "voxel"]


def rows_of(cloud, **parameters):
    return PointSampler(**parameters).fit([cloud]).sample_indices([cloud])[0]


@pytest.mark.parametrize(("n", "count"), [(10, 1), (17, 16), (300, 299), (5000, 150)])
def test_farthest_matches_the_plain_algorithm(n, count):
    assert_array_equal(rows_of(blob(n), n_points=count), reference.farthest_points(blob(n), count))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("count", [1, 16, 45, 700])
def test_rows_keep_their_order_and_repeat_evenly(method, name, count):
    cloud = np.column_stack([AWKWARD[name], np.arange(len(AWKWARD[name]))])
    sampler = PointSampler(n_points=count, method=method, random_state=None).fit([cloud])
    rows = sampler.sample_indices([cloud])[0]
    assert len(rows) == count
    assert (np.diff(rows) >= 0).all()
    assert np.ptp(np.bincount(rows, minlength=len(cloud))) <= 1
    assert_array_equal(sampler.transform([cloud])[0], cloud[rows])


def test_small_clouds_can_pass_through():
    small, large = PointSampler(n_points=100, upsample=False).fit_transform([blob(30), blob(300)])
    assert_array_equal(small, blob(30))
    assert len(large) == 100


@pytest.mark.parametrize("method", ["farthest", "voxel"])
@pytest.mark.parametrize("outlier", [[0, 0, 0], [1e9, 0, 0]])
def test_even_methods_ignore_density(method, outlier):
    cloud = np.vstack([sheet(2000), blob(8000) / 100, outlier])
    gap = cdist(cloud[:-1], transform_one(PointSampler(n_points=200, method=method), cloud)).min(
        axis=1
    )
    random = transform_one(PointSampler(n_points=200, method="random"), cloud)
    assert gap.max() < 0.5 * cdist(cloud[:-1], random).min(axis=1).max()


def test_random_keeps_density_and_follows_its_seed():
    first, again, other = (
        rows_of(blob(2000), n_points=500, method="random", random_state=s) for s in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert 200 < np.count_nonzero(first < 1000) < 300


def test_indices_of_an_array_are_an_array():
    clouds = np.stack([blob(50, 0), blob(50, 1)])
    assert PointSampler(n_points=7).fit(clouds).sample_indices(clouds).shape == (2, 7)


def chosen_set(cloud, **parameters):
    sample = cloud[rows_of(cloud, **parameters)]
    return sample[np.lexsort(sample.T)]


def test_farthest_is_exact_in_nested_clusters():
    """Crowded cells are sorted again, and their buckets are several levels deep."""
    cloud = np.vstack([blob(4000, seed) / 8**seed + seed for seed in range(5)])
    chosen, gaps = [], np.linalg.norm(cloud - cloud.mean(axis=0), axis=1)
    for turn in range(6000):
        chosen.append(gaps.argmax())
        to_last = cdist(cloud[chosen[-1:]], cloud)[0]
        gaps = np.minimum(gaps, to_last) if turn else to_last
    assert_array_equal(rows_of(cloud, n_points=6000), np.sort(chosen))


@pytest.mark.parametrize("method", ["farthest", "voxel"])
@pytest.mark.parametrize("count", [3, 200, 2500])
@pytest.mark.parametrize("points", [grid(20, 15, 10), scan(4000), np.tile(blob(30), (99, 1))])
def test_ties_across_buckets_ignore_order_and_position(method, count, points):
    cloud = np.column_stack([points, np.arange(len(points))])
    moved = np.random.default_rng(0).permutation(cloud) + np.r_[SURVEY, 0]
    ours, again = (chosen_set(own, n_points=count, method=method) for own in (cloud, moved))
    assert_array_equal(ours[:, 3], again[:, 3])


@pytest.mark.parametrize("method", METHODS)
def test_clouds_that_share_a_chunk_do_not_affect_each_other(method):
    clouds = [blob(900) * 1e6, np.float32(scan(200)), blob(7), grid(6, 6, 6), np.ones((90, 3), int)]
    together = PointSampler(n_points=40, method=method).fit(clouds).sample_indices(clouds)
    for cloud, rows in zip(clouds, together, strict=True):
        assert_array_equal(rows, rows_of(cloud, n_points=40, method=method))


@pytest.mark.parametrize("count", [2, 10, 100, 1000])
def test_voxels_reach_clusters_that_are_far_apart(count):
    cloud = np.vstack([blob(1000, seed) / 1e4 + place for seed, place in enumerate(np.eye(3))])
    rows = rows_of(cloud, n_points=count, method="voxel")
    assert len(set(rows)) == count
    assert len(set(rows // 1000)) == min(count, 3)
