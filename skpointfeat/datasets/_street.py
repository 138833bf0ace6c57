"""A generated street scan with a class for each point."""

from typing import Any

import numpy as np

from .._parameters import check_integer, check_seed, draw_seeds
from .._typing import Floats

_SHARES = {"road": 0.4, "wall": 0.2, "pole": 0.06, "car": 0.17, "tree": 0.17}
_LENGTH, _SLOPE, _NOISE = 30, 0.05, 0.01


def make_street(n_points: int = 20_000, *, random_state: Any = 0) -> tuple[Floats, Any]:
    """Generate a sloping street of 30 by 12 m, with a wall, poles, cars and trees.

    It is for trying out segmenters, and is far easier than a real scan: nothing is hidden, and
    the density does not fall with range.

    Parameters
    ----------
    n_points : int, default=20_000
    random_state : int, RandomState or None, default=0

    Returns
    -------
    scan : ndarray of shape (n_points, 3)
        In metres, rounded to centimetres, with z up.
    labels : ndarray of shape (n_points,)
        "road", "wall", "pole", "car" or "tree".

    Examples
    --------
    >>> from skpointfeat.datasets import make_street
    >>> scan, labels = make_street(1000)
    >>> scan.shape, int((labels == "road").sum())
    ((1000, 3), 400)
    """
    check_integer("n_points", n_points, 1)
    check_seed(random_state)
    random = np.random.default_rng(draw_seeds(random_state, 1)[0])
    edges = np.round(n_points * np.cumsum([0, *_SHARES.values()])).astype(int)
    road, wall, pole, car, tree = counts = np.diff(edges)

    def scattered(n_copies: int, shape: Floats) -> Floats:
        feet = random.random((n_copies, 3)) * [_LENGTH, 8, 0]
        return np.asarray(feet[random.integers(n_copies, size=len(shape))] + shape)

    cube = random.uniform(-1, 1, (car, 3))
    cube /= abs(cube).max(axis=1, keepdims=True)
    points = np.vstack(
        [
            random.random((road, 3)) * [_LENGTH, 12, 0],
            random.random((wall, 3)) * [_LENGTH, 0, 8] + [0, 12, 0],
            scattered(6, random.random((pole, 3)) * [0, 0, 4]),
            scattered(4, cube * [2, 0.9, 0.7] + [0, 0, 0.84]),
            scattered(4, random.normal([0, 0, 7], 0.8, (tree, 3))),
        ]
    )
    points += random.normal(0, _NOISE, points.shape) + points[:, :1] * [0, 0, _SLOPE]
    order = random.permutation(n_points)
    return points[order].round(2), np.repeat(list(_SHARES), counts)[order]
