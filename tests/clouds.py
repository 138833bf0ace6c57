"""Seeded clouds for the tests."""

import numpy as np
from scipy.spatial.transform import Rotation

SURVEY = np.array([5e5, 5e6, 0.0])


def blob(n=300, seed=0):
    """A skewed volume with no symmetry."""
    return np.random.default_rng(seed).gamma(3, size=(n, 3)) * [0.5, 0.3, 0.15]


def sheet(n=300, seed=0):
    """A wavy surface."""
    xy = np.random.default_rng(seed).random((n, 2)) ** 1.3 * [3, 2]
    return np.column_stack([xy, 0.3 * np.sin(2 * xy[:, 0]) * np.cos(xy[:, 1])])


def scan(n=600, seed=0):
    """A surface on a centimetre lattice, dense enough for ties and repeats."""
    return np.round(sheet(n, seed) / 8, 2)


def grid(*sides):
    return np.indices(sides).reshape(3, -1).T * 0.01


def rotation(seed, about_z=False):
    quaternion = np.random.default_rng(seed).normal(size=4)
    return Rotation.from_quat(quaternion * ([0, 0, 1, 1] if about_z else 1)).as_matrix()


def transform_one(estimator, cloud):
    return estimator.fit_transform([cloud])[0]


AWKWARD = {
    "one point": blob(1),
    "two points": blob(2),
    "three points": blob(3),
    "six points": blob(6),
    "seventeen points": blob(17),
    "copies of one point": np.tile([[0.1, 0.2, 0.3]], (50, 1)),
    "every point twice": np.tile(blob(40), (2, 1)),
    "flat": blob(100) * [1, 1, 0],
    "upright flat": blob(100) * [1, 0, 1],
    "collinear": blob(60)[:, :1] * [1, 2, 3],
    "vertical line": grid(1, 1, 41),
    "square grid": grid(9, 9, 1),
    "cubic grid": grid(5, 5, 5),
    "brick grid": grid(7, 5, 3),
    "scan": scan(),
}


def street(n=3000, seed=0):
    """A sloping road with a wall, poles, cars and trees, in metres; and each point's class."""
    random = np.random.default_rng(seed)

    def things(count, share, shape):
        feet = random.random((count, 3)) * [30, 8, 0]
        return feet[random.integers(count, size=int(n * share))] + shape(int(n * share))

    def box(count):
        sides = random.uniform(-1, 1, (count, 3))
        return (sides / abs(sides).max(axis=1, keepdims=True) + [0, 0, 1.2]) * [2, 0.9, 0.7]

    parts = {
        "road": random.random((int(n * 0.4), 3)) * [30, 12, 0],
        "wall": random.random((int(n * 0.2), 3)) * [30, 0, 8] + [0, 12, 0],
        "pole": things(6, 0.06, lambda count: random.random((count, 3)) * [0, 0, 4]),
        "car": things(4, 0.17, box),
        "tree": things(4, 0.17, lambda count: random.normal([0, 0, 7], 0.8, (count, 3))),
    }
    points = np.vstack(list(parts.values()))
    points += random.normal(0, 0.01, points.shape) + points[:, :1] * [0, 0, 0.05]
    order = random.permutation(len(points))
    labels = np.repeat(list(parts), [len(part) for part in parts.values()])
    return points[order].round(2), labels[order]
