import numpy as np
import pytest
import reference
from clouds import AWKWARD, SURVEY, blob, grid, rotation, scan, sheet, street, transform_one
from numpy.testing import assert_allclose, assert_array_equal

from skpointfeat import CovarianceFeatures

CLOUDS = {"blob": blob(), "sheet": sheet()} | {
    name: cloud for name, cloud in AWKWARD.items() if np.ptp(cloud, axis=0).any()
}


def named(cloud, **parameters):
    descriptor = CovarianceFeatures(**{"measures": "all", **parameters})
    columns = transform_one(descriptor, cloud).T
    return dict(zip(descriptor.get_feature_names_out(), columns, strict=True))


def assert_matches(found, suffix, row, offsets, radius):
    expected = reference.covariance_measures(offsets, radius)
    assert len(expected) == sum(name.endswith(suffix) for name in found)
    for name, value in expected.items():
        if not np.isnan(value):
            assert found[name + suffix][row] == pytest.approx(value, abs=1e-7), name


@pytest.mark.parametrize("name", CLOUDS)
@pytest.mark.parametrize("ranks", [(20, 6), (150,)], ids=str)
def test_ranks_match_eigh(name, ranks):
    cloud = CLOUDS[name]
    found = named(cloud, n_neighbors=ranks)
    for row in range(0, len(cloud), 1 + len(cloud) // 25):
        for rank in ranks:
            radius = reference.rank_radius(cloud, row, rank)
            offsets = reference.ball(cloud, cloud[row], radius)
            assert_matches(found, f"_n{rank}", row, offsets, radius)


@pytest.mark.parametrize(
    ("cloud", "radii"), [(blob(), (0.9, 0.5)), (scan(), (0.05, 0.03)), (grid(7, 7, 3), (0.02,))]
)
def test_radii_match_eigh_with_the_edge_included(cloud, radii):
    found = named(cloud + SURVEY * (len(cloud) != 300), radius=radii)
    for row in range(0, len(cloud), 9):
        for radius in radii:
            offsets = reference.ball(cloud, cloud[row], radius)
            if offsets.any():
                assert_matches(found, f"_r{radius}", row, offsets, radius)


@pytest.mark.parametrize("radius", [1.0, 9.0])
def test_a_radius_may_hold_a_few_points_here_and_thousands_there(radius):
    cloud = np.random.default_rng(0).normal(size=(9000, 3))
    found = named(cloud, radius=radius)
    assert found[f"count_r{radius:g}"].max() > 1500
    for row in range(0, len(cloud), 200):
        offsets = reference.ball(cloud, cloud[row], radius)
        assert_matches(found, f"_r{radius:g}", row, offsets, radius)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("lattice", [False, True])
def test_axis_aligned_planes(axis, lattice):
    plane = np.roll(grid(15, 15, 1) if lattice else blob() * [1, 1, 0], axis + 1, axis=1)
    found = named(plane + SURVEY)
    normals = np.column_stack([found[f"normal_{letter}_n32"] for letter in "xyz"])
    assert_allclose(normals, np.broadcast_to(np.eye(3)[axis], normals.shape), atol=1e-12)
    assert_allclose(found["verticality_n32"], axis != 2, atol=1e-12)
    for zero in ("sphericity", "omnivariance", "volume", "scattering"):
        assert_array_equal(found[f"{zero}_n32"], 0)


@pytest.mark.parametrize("seed", range(4))
def test_a_lines_normal_is_the_one_nearest_to_vertical(seed):
    along = rotation(seed)[0]
    found = named(np.arange(50)[:, None] * along)
    assert_allclose(found["linearity_n32"], 1, atol=1e-12)
    assert_allclose(found["normal_z_n32"], np.hypot(*along[:2]), atol=1e-5)
    assert_allclose(found["major_z_n32"], abs(along[2]), atol=1e-6)


def test_a_lone_point_is_level_and_has_no_shape():
    found = named(np.vstack([[50, 0, 0], blob()]), radius=0.5)
    expected = {"x": 50, "normal_z": 1, "major_x": 1, "middle_y": 1, "count": 1, "radius": 0.5}
    first = {name.removesuffix("_r0.5"): column[0] for name, column in found.items() if column[0]}
    assert first == expected


@pytest.mark.parametrize("scales", [{"n_neighbors": range(4, 60, 5)}, {"radius": (0.6, 0.1, 0.3)}])
def test_the_best_scale_has_the_least_entropy(scales):
    cloud, ((kind, values),) = blob(), scales.items()
    every, best = named(cloud, **scales), named(cloud, **scales, best_scale=True)
    values = sorted(values, reverse=True)

    def table(measure):
        return np.array([every[f"{measure}_{kind[0]}{value}"] for value in values])

    chosen = np.where(table("count") < 4, np.inf, table("eigenentropy")).argmin(axis=0)
    assert len(set(chosen)) > 2
    assert_array_equal(best["best_scale"], np.array(values)[chosen])
    for measure in ("normal_x", "planarity", "count"):
        assert_allclose(best[f"{measure}_best"], np.choose(chosen, table(measure)), atol=1e-12)


@pytest.mark.parametrize(
    ("cloud", "radii"),
    [
        (street(2500)[0], (0.5, 3, 100)),
        (np.tile(scan(), (2, 1)), (0.01, 0.05)),
        *((cloud, (0.02, 0.4)) for cloud in AWKWARD.values()),
    ],
)
def test_the_ground_is_the_opening_by_a_disc(cloud, radii):
    found = named(cloud, measures="count", ground_radius=radii)
    for radius in radii:
        expected = reference.height_above_ground(cloud, radius)
        assert_allclose(found[f"above_ground_r{radius}"], expected, atol=1e-12)


@pytest.mark.parametrize("slope", [(0, 0), (0.3, -0.1)])
def test_the_default_ground_follows_a_slope_under_a_roof_and_over_false_returns(slope):
    random = np.random.default_rng(0)
    xy = random.uniform(-50, 50, (40_000, 2))
    height = np.where((abs(xy - [35, 0]) < 8).all(axis=1), 7.0, 0)
    height[:40] = -random.uniform(10, 30, 40)
    found = named(np.column_stack([xy, xy @ slope + height]), measures="count")["above_ground"]
    assert_allclose(found[40:], height[40:], atol=1e-6)
    assert_allclose(found[:40], height[:40], atol=0.1)


def test_voxels_leave_out_strays_under_the_ground_but_not_those_above():
    ground = np.random.default_rng(0).uniform(-20, 20, (5000, 3)) * [1, 1, 0]
    found = named(np.vstack([ground, [0, 0, -9], [5, 5, 8]]), radius=50, resolution=10)
    assert_array_equal(found["above_lowest_r50"][:5000], 0)
    assert_array_equal(found["below_highest_r50"][:5000], 8)


def test_a_resolution_keeps_the_shape_and_evens_out_the_density():
    random, turn = np.random.default_rng(0), rotation(1)
    even = random.uniform(-1, 1, (20_000, 3)) * [1, 1, 0]
    stripe = random.uniform(-1, 1, (20_000, 3)) * [1, 0.01, 0]
    cloud = np.vstack([even, stripe]) @ turn
    middle = np.flatnonzero(np.linalg.norm(cloud, axis=1) < 0.1)
    measures = ["planarity", "normal_z", "length", "count"]
    exact, thinned = (named(cloud, radius=0.2, measures=measures, resolution=r) for r in (None, 6))
    assert np.median(exact["planarity_r0.2"][middle]) < 0.3
    assert thinned["planarity_r0.2"][middle].min() > 0.75
    assert_allclose(thinned["normal_z_r0.2"], abs(turn[2, 2]), atol=1e-9)
    # A disc's deviation is half its radius.
    assert_allclose(thinned["length_r0.2"][middle], 0.1, rtol=0.08)
    assert thinned["count_r0.2"].max() < 220


def test_voxels_finer_than_the_points_change_nothing():
    fine, exact = (named(blob(), radius=(0.4, 0.8), resolution=r) for r in (1e5, None))
    for name, column in exact.items():
        assert_allclose(fine[name], column, atol=1e-6, err_msg=name)


POWERS = {"eigenvalue": 2, "omnivariance": 2, "surface_variation": 0} | dict.fromkeys(
    ["length", "surface", "volume", "radius", "above", "below", "height", "off"], 1
)


@pytest.mark.parametrize("unit", [1e-6, 1000])
def test_only_lengths_depend_on_the_units(unit):
    cloud = street(1500)[0]
    scaled = named(cloud * unit)
    for name, column in list(named(cloud).items())[3:]:
        power = next((power for start, power in POWERS.items() if name.startswith(start)), 0)
        assert_allclose(scaled[name] / unit**power, column, atol=1e-6, err_msg=name)


def test_a_heading_changes_only_directions():
    cloud = street(1500)[0]
    turned = named(cloud @ rotation(3, about_z=True))
    for name, column in list(named(cloud).items())[3:]:
        if not any(part in name for part in ("_x_", "_y_", "weighted")):
            assert_allclose(abs(turned[name]), abs(column), atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ({"n_neighbors": 8, "radius": 1}, "n_neighbors"),
        ({"resolution": 4}, "resolution"),
        ({"radius": 1, "resolution": 0.1}, "resolution"),
        ({"radius": (1, 0)}, "radius"),
        ({"measures": ["flatness"]}, "measures"),
        ({"ground_radius": 0}, "ground_radius"),
    ],
)
def test_parameters_out_of_range(parameters, name):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        CovarianceFeatures(**parameters).fit([blob()])
