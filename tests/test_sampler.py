import numpy as np
import pytest
import reference
from clouds import AWKWARD, blob, sheet, transform_one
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
