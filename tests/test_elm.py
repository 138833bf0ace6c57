import numpy as np
import pytest
import reference
from backends import on_every_backend
from clouds import AWKWARD, blob, scan, sheet, transform_one
from numpy.testing import assert_allclose, assert_array_equal

from skpointfeat import ELMDistanceFieldEmbedder

pytestmark = on_every_backend


def assert_matches_formula(cloud, rows=slice(None), **parameters):
    elm = ELMDistanceFieldEmbedder(**parameters)
    found = transform_one(elm, cloud)[rows, 3:]
    points = cloud.astype(np.float64)
    radius = reference.elm_radius(points, elm.radius, elm.radius_mode, elm.n_neighbors)
    slope = 0.01 if elm.activation == "leaky_relu" else 0
    samples, weights = elm.sample_points_, elm.hidden_weights_
    expected = reference.elm_weights(points, samples, weights, radius or 1, slope, rows)
    error = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert error.max() < 1e-4


@pytest.mark.parametrize("make", [blob, sheet, scan])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"k": 256, "m": 1024},
        {"k": 4, "m": 1},
        {"k": 37, "m": 45, "activation": "leaky_relu"},
        {"radius": 5},
        {"radius": 0.01},
        {"radius": 1e-7},
        {"radius": 0.05, "radius_mode": "absolute"},
        {"radius_mode": "knn", "n_neighbors": 20},
        {"radius_mode": "knn", "n_neighbors": 1000},
    ],
    ids=str,
)
def test_matches_the_formula(make, parameters):
    assert_matches_formula(make(), slice(None, None, 3), **parameters)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_clouds_match_the_formula(name):
    assert_matches_formula(AWKWARD[name])


def test_float32_matches_the_formula():
    assert_matches_formula(sheet().astype(np.float32))


@pytest.mark.parametrize("n_points", [9_000, 70_000])
@pytest.mark.parametrize("make", [blob, sheet])
def test_dense_clouds_match_the_formula(make, n_points):
    assert_matches_formula(make(n_points), slice(None, None, n_points // 25), m=40, radius=0.5)


def test_points_on_a_sphere_match_the_formula():
    # Near the middle every point is a candidate, which overflows the grid.
    points = np.random.default_rng(0).normal(size=(8000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    assert_matches_formula(points, slice(None, None, 200), radius=1.1)


def test_a_long_scan_with_a_small_radius_loses_no_precision():
    street = np.vstack([sheet(200, seed) + np.array([900 * seed, 0, 0]) for seed in range(5)])
    assert_matches_formula(street, radius=0.2, radius_mode="absolute")


@pytest.mark.parametrize("distance", [1e2, 1e6, -1e12])
@pytest.mark.parametrize("mode", ["relative", "absolute"])
def test_a_far_outlier_matches_the_formula(distance, mode):
    assert_matches_formula(np.vstack([sheet(), [distance, distance, 0]]), radius_mode=mode)


@pytest.mark.parametrize("seed", range(5))
def test_fitted_layer(seed):
    elm = ELMDistanceFieldEmbedder(k=256, m=64, random_state=seed).fit([blob()])
    assert np.linalg.norm(elm.sample_points_, axis=1).max() <= 1
    assert_allclose(elm.hidden_weights_.T @ elm.hidden_weights_, np.eye(4), atol=1e-12)
    assert reference.hidden_layer(elm.sample_points_, elm.hidden_weights_).any(axis=0).all()


def test_samples_fill_the_ball_more_evenly_than_chance():
    samples = ELMDistanceFieldEmbedder(m=1024).fit([blob()]).sample_points_
    inner = np.linalg.norm(samples, axis=1) < 0.5 ** (1 / 3)
    counts = np.bincount(np.column_stack([samples > 0, inner]) @ [1, 2, 4, 8])
    assert counts.std() < 0.5 * np.sqrt(64)


def test_the_seed_decides_the_layer():
    first, again, other = (
        transform_one(ELMDistanceFieldEmbedder(random_state=seed), blob()) for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_point_order_changes_no_bit():
    cloud = scan(5000)
    order = np.random.default_rng(0).permutation(len(cloud))
    elm = ELMDistanceFieldEmbedder(radius=0.03, radius_mode="absolute")
    assert_array_equal(transform_one(elm, cloud)[order], transform_one(elm, cloud[order]))
