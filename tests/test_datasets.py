import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skpointfeat.datasets import PART_NAMES, SHAPE_CLASSES, make_shapes, make_street


def test_classes_are_balanced_and_every_part_occurs():
    clouds, labels, parts = make_shapes(30, 200, return_parts=True)
    assert (clouds.shape, parts.shape) == ((30, 200, 3), (30, 200))
    assert sorted(labels) == sorted(SHAPE_CLASSES * 3)
    assert set(parts.ravel()) == set(range(len(PART_NAMES)))


def test_parts_follow_their_points():
    clouds, _, parts = make_shapes(4, classes=["chair"], noise=0, return_parts=True)
    for cloud, part in zip(clouds, parts, strict=True):
        leg, seat, back = (cloud[part == PART_NAMES.index(p), 2] for p in ("leg", "seat", "back"))
        assert leg.max() < seat.max()
        assert seat.min() < back.min()


def test_points_are_spread_by_area():
    cup = make_shapes(1, 50_000, classes=["cup"], noise=0, rotation=None)[0][0]
    radii = np.linalg.norm(cup[cup[:, 2] < 1e-6, :2], axis=1)
    assert (radii < radii.max() / 2).mean() == pytest.approx(0.25, abs=0.02)
    rim = np.linalg.norm(cup[cup[:, 2].argmax(), :2])
    base, wall = (
        radii.max() ** 2,
        (radii.max() + rim) * np.hypot(cup[:, 2].max(), rim - radii.max()),
    )
    assert len(radii) / len(cup) == pytest.approx(base / (base + wall), abs=0.01)


def test_a_range_of_sizes_gives_lists():
    clouds, _, parts = make_shapes(20, (5, 9), return_parts=True)
    assert [len(cloud) for cloud in clouds] == [len(part) for part in parts]
    assert {len(cloud) for cloud in clouds} == {5, 6, 7, 8, 9}


def test_rotations_turn_the_same_objects():
    fixed, upright, tumbled = (make_shapes(5, rotation=r)[0] for r in (None, "z", "any"))
    assert np.allclose(upright[..., 2], fixed[..., 2])
    assert not np.allclose(upright, fixed)
    assert not np.allclose(tumbled[..., 2], fixed[..., 2])
    assert np.allclose(np.linalg.norm(tumbled, axis=2), np.linalg.norm(fixed, axis=2))


def test_seeded():
    assert_array_equal(make_shapes(3, random_state=4)[0], make_shapes(3, random_state=4)[0])
    assert not np.array_equal(make_shapes(3, random_state=4)[0], make_shapes(3)[0])


@pytest.mark.parametrize(
    "bad",
    [{"n_clouds": 0}, {"n_points": (9, 5)}, {"classes": ["cat"]}, {"noise": -1}, {"rotation": "x"}],
)
def test_bad_parameters(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_shapes(**bad)


@pytest.mark.parametrize("n_points", [1, 7, 1001])
def test_a_street_has_the_points_asked_for_and_follows_its_seed(n_points):
    scan, labels = make_street(n_points)
    assert (scan.shape, labels.shape) == ((n_points, 3), (n_points,))
    assert np.array_equal(scan, make_street(n_points)[0])
    assert not np.array_equal(scan, make_street(n_points, random_state=1)[0])
