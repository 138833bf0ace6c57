import numpy as np
import pytest

from skpointfeat._kernels.columns import local_columns


def beating_the_sample(count):
    """A regular sample sees only the outliers."""
    values = np.random.default_rng(0).random(count)
    values[::127] += 10
    return values


RUNS = {
    "skewed": lambda count: np.random.default_rng(0).lognormal(0, 5, count),
    "sorted": lambda count: np.sqrt(np.arange(count)),
    "tied": lambda count: np.random.default_rng(0).integers(0, 3, count).astype(float),
    "periodic": beating_the_sample,
}


@pytest.mark.parametrize("count", [1, 2, 17, 1000, 50_001])
@pytest.mark.parametrize("name", RUNS)
def test_the_local_origin_is_the_upper_median(name, count):
    values = RUNS[name](count)
    cloud = np.column_stack([values, -values, values[::-1]])
    origin = local_columns([cloud], cloud).origins[0]
    assert origin.tolist() == np.sort(cloud, axis=0)[count // 2].tolist()
