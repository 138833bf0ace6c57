from itertools import permutations, product

import numpy as np
import pytest
from backends import on_every_backend
from clouds import AWKWARD, SURVEY, blob, rotation, sheet, transform_one
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from skpointfeat import ShapeEmbedder

EVERYTHING = ("slab", "depth", "normal", "edge", "field", "corner", "shell", "bend")
POSES = [np.diag(s)[list(p)] for p in permutations(range(3)) for s in product((1, -1), repeat=3)]


def suffix(way):
    return "".join(
        "+-"[int(step < 0)] + axis for step, axis in zip(way, "xyz", strict=True) if step
    )


def hat(places, node):
    return np.maximum(1 - abs(places - node), 0)


def plain_values(cloud):
    """Each per-point value of docs/method.md by name, for a cloud in its final pose."""
    points = cloud - cloud.mean(axis=0)
    points /= np.linalg.norm(points, axis=1).max()
    ordered, skip = np.sort(points, axis=0), len(points) // 500
    low, high = ordered[skip], ordered[-1 - skip]
    boxed = np.clip((2 * points - low - high) / (high - low), -1, 1)
    nearest = np.argsort(cdist(points, points), axis=1)
    patches = {rank: points[nearest[:, : rank + 1]] for rank in (8, 24)}
    spreads = {rank: np.array([np.cov(p.T) for p in own]) for rank, own in patches.items()}
    spreads = {k: own / np.einsum("nii->n", own)[:, None, None] for k, own in spreads.items()}
    lean = patches[24].mean(axis=1) - points
    lean /= np.linalg.norm(patches[24][:, -1] - points, axis=1, keepdims=True)
    radii = np.linalg.norm(points, axis=1)
    values = {"one": np.full(len(points), 0.5)}
    for way in map(np.array, product((-1, 0, 1), repeat=3)):
        steps, name, unit = np.count_nonzero(way), suffix(way), way / (np.linalg.norm(way) or 1)
        corner = hat(boxed * np.sqrt((high - low) / max(high - low)), way).prod(axis=1)
        values["corner" + name] = 1.6 * (corner - 1 / 27)
        for reach in (0.1, 0.25, 0.6) if steps % 2 else ():
            field = cdist(points + reach * unit, points).min(axis=1) / reach
            values[f"field{reach}{name}"] = 0.7 * (field - 0.51)
        for rank in (8, 24) if steps in (1, 2) and name[0] == "+" else ():
            values[f"normal{rank}{name}"] = 1.8 * (
                1 / (1 + 20 * spreads[rank] @ unit @ unit) - 0.173
            )
        if steps == 1:
            along, (u, v) = boxed @ way, 6 * boxed[:, way == 0].T[..., None]
            u, v = hat(u, np.arange(-6, 7)), hat(v, np.arange(-6, 7))
            in_line = (u @ u.T) * (v @ v.T)
            ahead = (in_line * np.exp(8 * (along - along[:, None]))).sum(1) / in_line.sum(1)
            values["depth" + name] = np.sqrt(np.log1p(ahead) / 16) - 0.47
            values["edge" + name] = 2 * (np.maximum(lean @ way, 0) - 0.06)
            for slab in range(name[0] == "-", 7):
                values[f"slab{slab}{name}"] = 0.7 * (hat(6 * along, slab) - 1 / 13)
            if name[0] == "+":
                values["crowd" + name] = np.log(144 * in_line.mean(axis=1)) / 4 - 0.1
    values |= {f"shell{i}": 0.7 * (hat(4 * radii, i) - 0.2) for i in range(5)}
    for rank, own in spreads.items():
        least, middle, most = np.linalg.eigvalsh(own).T
        outward = np.einsum("ni,nij,nj->n", points, own, points) / (radii + 0.02) ** 2
        bends = {
            "thick": np.sqrt(3 * least),
            "long": most - middle,
            "facing": 1 / (1 + 20 * outward),
        }
        values |= {f"{name}{rank}": 0.8 * (bend - 0.35) for name, bend in bends.items()}
    return values


def plain_entries(cloud):
    names, values = zip(*plain_values(cloud).items(), strict=True)
    products = np.array(values) @ np.array(values).T / len(cloud)
    eigenvalues, vectors = np.linalg.eigh(products)
    matrix = vectors * (eigenvalues / (eigenvalues + 0.02)) @ vectors.T
    return dict(zip(map("_".join, product(names, repeat=2)), matrix.ravel(), strict=True))


def named_row(cloud, **parameters):
    embedder = ShapeEmbedder(measures=EVERYTHING, **parameters)
    row = transform_one(embedder, cloud)
    return dict(zip(embedder.get_feature_names_out(), row, strict=True))


def block(row, name):
    return {key.removeprefix(f"{name}_"): row[key] for key in row if key.startswith(name)}


@on_every_backend
@pytest.mark.parametrize("cloud", [blob(90), sheet(1100)], ids=["blob", "sheet"])
def test_matches_the_formulas(cloud):
    found, expected = block(named_row(cloud, rotation=None), "given_mean"), plain_entries(cloud)
    assert len(found) == 153 * 154 / 2
    twice = [len(set(pair.split("_"))) for pair in found]
    assert_allclose(list(found.values()) / np.sqrt(twice), [expected[p] for p in found], atol=3e-5)


@pytest.mark.parametrize(
    ("name", "poses"),
    [
        ("roof_mean", [p for p in POSES if p[2, 2] == 1 and p[0, 0]]),
        ("pyramid_std", [p for p in POSES if p[2, 2] == 1]),
    ],
)
def test_a_block_is_a_statistic_over_real_poses(name, poses):
    cloud = np.random.default_rng(0).beta(1.5, 1.2, (200, 3)) * [3, 2, 1]
    found, posed = (
        block(named_row(cloud, rotation=None), name),
        [plain_entries(cloud @ p) for p in poses],
    )
    table = np.array([[entries[pair] for pair in found] for entries in posed])
    reduce = np.std if name.endswith("std") else np.mean
    places = np.array([len(set(column.round(10))) for column in table.T])
    places *= [len(set(pair.split("_"))) for pair in found]
    assert_allclose(list(found.values()) / np.sqrt(places), reduce(table, axis=0), atol=3e-5)
    # No entry is left out: the block holds all that the statistic of the whole matrix does.
    whole = reduce([list(entries.values()) for entries in posed], axis=0)
    assert np.linalg.norm(list(found.values())) == pytest.approx(np.linalg.norm(whole), rel=1e-3)


def test_a_box_is_squared_up_by_its_faces_and_not_by_its_spread():
    random = np.random.default_rng(0)
    inside = random.uniform(-1, 1, (3000, 3))
    cube = inside / abs(inside).max(axis=1, keepdims=True) * [1.05, 1, 1]
    # Crowding two opposite edges puts the principal axes on the diagonals.
    cube = cube[(cube[:, 0] * cube[:, 1] > 0) | (random.random(3000) < 0.4)]
    given = block(named_row(cube, rotation=None), "pyramid_std")
    turned = block(named_row(cube @ rotation(1, about_z=True).T), "pyramid_std")
    aslant = block(named_row(cube @ rotation(1, about_z=True).T, rotation=None), "pyramid_std")
    gaps = [np.linalg.norm([row[key] - given[key] for key in given]) for row in (turned, aslant)]
    assert gaps[0] < gaps[1] / 3


@pytest.mark.parametrize("promise", [None, "z", "any"])
@pytest.mark.parametrize("name", ["blob", "sheet", *AWKWARD])
def test_ignores_what_it_promises(name, promise):
    cloud = {"blob": blob(), "sheet": sheet(), **AWKWARD}[name]
    turns = [np.eye(3) if promise is None else rotation(s, promise == "z") for s in range(3)]
    moved = [40 * cloud[::-1] @ turn.T + 100 for turn in turns]
    clouds = [cloud, *moved, np.vstack([cloud, cloud[:5]]), 1000 * cloud + SURVEY]
    rows = ShapeEmbedder(rotation=promise, measures=EVERYTHING).fit_transform(clouds)
    assert np.isfinite(rows).all()
    assert_allclose(rows, np.tile(rows[0], (len(rows), 1)), atol=2e-4)


@pytest.mark.parametrize("scale", [1e-99, 1e99])
def test_extreme_units(scale):
    rows = ShapeEmbedder(measures=EVERYTHING).fit_transform([blob(), blob() * scale])
    assert_allclose(*rows, atol=1e-4)


@pytest.mark.parametrize("promise", ["z", "any"])
def test_a_mirror_image_negates_the_hand_block_and_nothing_else(promise):
    embedder = ShapeEmbedder(rotation=promise)
    row, mirrored = embedder.fit_transform([blob(), blob() * [-1, 1, 1]])
    handed = np.array(["_hand_" in name for name in embedder.get_feature_names_out()])
    assert abs(row[handed]).max() > 0.01
    assert_allclose(mirrored, np.where(handed, -row, row), atol=1e-4)


@pytest.mark.parametrize(("axis", "columns"), [("x", [2, 0, 1]), ("y", [1, 2, 0])])
def test_another_axis_may_be_up(axis, columns):
    found = transform_one(ShapeEmbedder(up_axis=axis), blob()[:, columns])
    assert_allclose(found, transform_one(ShapeEmbedder(), blob()), atol=1e-4)


@pytest.mark.parametrize("promise", [None, "z", "any"])
@pytest.mark.parametrize("measures", [*EVERYTHING, ("size", "edge"), "size"], ids=str)
def test_blocks_and_names_cover_the_row(measures, promise):
    embedder = ShapeEmbedder(rotation=promise, measures=measures)
    row, names = transform_one(embedder, blob(50)), embedder.get_feature_names_out()
    owners = np.repeat(list(embedder.blocks_), list(embedder.blocks_.values()))
    assert len(row) == len(set(names))
    assert all(name.startswith(owner) for name, owner in zip(names, owners, strict=True))


@pytest.mark.parametrize(
    ("rotation", "up_axis", "sides"),
    [(None, "z", [4, 2, 6]), ("z", "z", [4, 2, 6]), ("z", "x", [6, 4, 2]), ("any", "z", [6, 4, 2])],
)
def test_size_is_the_log_of_the_sides_and_the_radius(rotation, up_axis, sides):
    box = np.array(list(product([-1, 1], [-2, 2], [-3, 3])), float) + 100
    embedder = ShapeEmbedder(rotation=rotation, up_axis=up_axis, measures=["size", "slab"])
    sized = transform_one(embedder, box)
    assert_allclose(sized[-4:], np.log([*sides, 14**0.5]), atol=1e-4)
    assert list(embedder.get_feature_names_out()[-4:]) == ["length", "width", "height", "radius"]
    assert_array_equal(sized[:-4], transform_one(embedder.set_params(measures="slab"), box))
