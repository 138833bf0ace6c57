import numpy as np
import pytest
import reference
from backends import on_every_backend
from clouds import AWKWARD, blob, grid, rotation, scan, sheet, transform_one
from numpy.testing import assert_allclose, assert_array_equal

from skpointfeat import ConeODFTransformer
from skpointfeat._kernels.tree import build_tree

pytestmark = on_every_backend


def assert_matches_formula(cloud, rows=None, edge=2e-6, **parameters):
    odf = ConeODFTransformer(**parameters)
    found = transform_one(odf, cloud)[slice(None) if rows is None else rows, 3:]
    angles, ranks = np.atleast_1d(odf.half_angles), np.atleast_1d(odf.n_neighbors)
    expected = reference.cone_shares(cloud, odf.directions_, angles, ranks, odf.pivot, rows, edge)
    sure = ~np.isnan(expected)
    assert sure.mean() > 0.9
    assert_array_equal(found[sure], expected[sure])


@pytest.mark.parametrize("make", [blob, sheet])
@pytest.mark.parametrize("pivot", ["xy", "xyz", None])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"directions": 12, "half_angles": 45, "n_neighbors": 1},
        {"directions": 162, "half_angles": (120, 10, 89), "n_neighbors": (50, 3, 9)},
        {"directions": [[1, 2, 3], [0, -4, 1]], "n_neighbors": (5, 1000)},
    ],
    ids=str,
)
def test_matches_the_formula(make, pivot, parameters):
    cloud = make(150)
    if pivot == "xyz" and parameters.get("n_neighbors") == (5, 1000):
        # With every point a neighbour, the two pivots would be parallel.
        parameters = {**parameters, "n_neighbors": (5, 100)}
    assert_matches_formula(cloud, pivot=pivot, **parameters)


@pytest.mark.parametrize("name", [name for name in AWKWARD if "one point" not in name])
def test_ties_copies_and_edges_follow_the_rules(name):
    assert_matches_formula(AWKWARD[name], edge=0, pivot=None)


def test_a_large_uneven_cloud_with_outliers_matches_the_formula():
    cloud = np.vstack([blob(20) * 100, blob(3000) / 1000, sheet(20_000)])
    assert_matches_formula(cloud, rows=[*range(20), *range(20, len(cloud), 400)])


def test_a_crowd_tied_at_one_distance_is_all_included():
    ring = np.exp(2j * np.pi * np.arange(500) / 500)
    cloud = np.vstack(
        [[0, 0, 0], blob(5) / 9, np.column_stack([ring.real, ring.imag, 0 * ring.real])]
    )
    assert_matches_formula(cloud, rows=[0], edge=0, pivot=None, n_neighbors=(2, 5, 6, 32))


def test_an_offset_on_an_edge_is_outside():
    odf = ConeODFTransformer(half_angles=60, n_neighbors=1, pivot=None)
    shares = transform_one(odf, np.array([[0.0, 0, 0], [1, 0, 0]]))[0, 3:]
    on_edge = np.isclose(odf.directions_[:, 0], 0.5)
    assert on_edge.sum() == 4
    assert_array_equal(shares, (odf.directions_[:, 0] > 0.5) & ~on_edge)


@pytest.mark.parametrize("name", ["one point", "copies of one point"])
@pytest.mark.parametrize("pivot", ["xy", "xyz", None])
def test_a_point_without_neighbours_gets_zeros(name, pivot):
    assert not transform_one(ConeODFTransformer(pivot=pivot), AWKWARD[name])[:, 3:].any()


def test_a_vanished_pivot_averages_over_headings():
    cloud, odf = grid(7, 7, 7), ConeODFTransformer()
    middle = len(cloud) // 2
    found = transform_one(odf, cloud)[middle, 3:].reshape(42, 2, 4)
    turns = np.exp(2j * np.pi * (np.arange(3600) + 0.5) / 3600)[:, None]
    for scale, offsets in enumerate(reference.neighbourhoods(cloud, middle, odf.n_neighbors)[0]):
        xy = (turns * (offsets[:, 0] + 1j * offsets[:, 1])).ravel()
        turned = np.column_stack([xy.real, xy.imag, np.tile(offsets[:, 2], len(turns))])
        cosines = reference.cone_cosines(turned, odf.directions_)
        for place, angle in enumerate(odf.half_angles):
            expected = (cosines > np.cos(np.radians(angle)) + 1e-9).mean(axis=1)
            assert_allclose(found[:, place, scale], expected, atol=5e-4)


def test_with_no_pivot_at_all_a_cone_gets_its_share_of_the_sphere():
    found = transform_one(ConeODFTransformer(pivot="xyz", half_angles=60), grid(5, 5, 5))
    assert_allclose(found[62, 3:], 0.25, atol=1e-6)


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("pivot", ["xy", "xyz"])
def test_rounding_never_chooses_the_frame(name, pivot):
    cloud, odf = AWKWARD[name], ConeODFTransformer(pivot=pivot)
    turned = cloud @ rotation(1, about_z=pivot == "xy").T
    assert_allclose(transform_one(odf, turned)[:, 3:], transform_one(odf, cloud)[:, 3:], atol=1e-4)


@pytest.mark.parametrize("turn", [np.eye(3), rotation(0, about_z=True)], ids=["lattice", "turned"])
def test_float32_keeps_a_lattices_ties(turn):
    cloud, odf = (
        scan() @ turn.T + [2, 1, 0],
        ConeODFTransformer(half_angles=90, pivot=None, directions=[[1, 2, 3]]),
    )
    rounded = transform_one(odf, cloud.astype(np.float32))
    assert_allclose(rounded[:, 3:], transform_one(odf, cloud)[:, 3:], atol=1e-6)


@pytest.mark.parametrize(("count", "covering_angle"), [(12, 37.4), (42, 20.9), (162, 10.8)])
def test_directions_cover_the_sphere(count, covering_angle):
    directions = ConeODFTransformer(directions=count).fit([blob()]).directions_
    assert directions.shape == (count, 3)
    assert_allclose(np.linalg.norm(directions, axis=1), 1)
    probes = np.random.default_rng(0).normal(size=(50_000, 3))
    gap = np.degrees(np.arccos(reference.cone_cosines(probes, directions).max(axis=0).min()))
    assert covering_angle - 0.5 < gap < covering_angle + 0.1


def test_names_run_by_direction_then_angle_then_scale():
    names = ConeODFTransformer().fit([blob()]).get_feature_names_out()
    assert names[[3, 4, 7, 11]].tolist() == [
        "odf_d0_a31.71_n8",
        "odf_d0_a31.71_n16",
        "odf_d0_a60_n8",
        "odf_d1_a31.71_n8",
    ]


@pytest.mark.parametrize("one_in", [2, 8, 200])
def test_some_points_get_the_shares_that_they_get_among_all(one_in):
    cloud, odf = blob(1000), ConeODFTransformer()
    expected, tree = transform_one(odf, cloud)[:, 3:], build_tree(cloud)
    wanted, found = np.flatnonzero(tree.row % one_in == 0), np.zeros_like(expected)
    odf._counter()(tree, wanted, found, tree.row[wanted], 0)
    assert_array_equal(found[::one_in], expected[::one_in])
