import numpy as np
import pytest
from clouds import AWKWARD, blob, rotation, sheet, transform_one
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from skpointfeat import StrayPointFilter


@pytest.mark.parametrize(
    "strays",
    [[[1, 1, 1.2]], [[1e9, 0, 0], [0, -50, 0]], blob(10) / 100 + 6, [[5, 5, 5]] * 4],
    ids=["near", "far", "clump", "repeated"],
)
def test_strays_become_copies_of_other_rows(strays):
    points = np.vstack([sheet(), strays])
    cloud = np.column_stack([points, np.arange(len(points))])
    cleaned = transform_one(StrayPointFilter(), cloud)
    source = cleaned[:, 3].astype(int)
    assert source.max() < 300
    assert_array_equal(cleaned, cloud[source])
    assert (source[:300] == np.arange(300)).mean() > 0.98


@pytest.mark.parametrize(("n_points", "factor"), [(256, 1.75), (1500, 2.5)])
def test_matches_the_plain_rule(n_points, factor):
    cloud = blob(n_points)
    ranked = np.sort(cdist(cloud, cloud), axis=1)[:, [2, 16]]
    expected = (ranked > factor * np.quantile(ranked, 0.9, axis=0, method="lower")).any(axis=1)
    assert expected.any()
    assert_array_equal((transform_one(StrayPointFilter(), cloud) != cloud).any(axis=1), expected)


def test_the_result_turns_and_reorders_with_the_cloud():
    cloud, turn = blob(500), rotation(0).T
    plain, changed = StrayPointFilter().fit_transform([cloud, cloud[::-1] @ turn])
    assert_allclose(changed, plain[::-1] @ turn, atol=1e-12)


@pytest.mark.parametrize("name", ["one point", "two points", "copies of one point", "cubic grid"])
def test_even_clouds_are_untouched(name):
    assert_array_equal(transform_one(StrayPointFilter(), AWKWARD[name]), AWKWARD[name])
