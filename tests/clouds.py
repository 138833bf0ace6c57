"""Seeded clouds for the tests."""

import numpy as np
from scipy.spatial.transform import Rotation

from skpointfeat.datasets import make_street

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
    return make_street(n, random_state=seed)
