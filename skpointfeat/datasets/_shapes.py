"""Generated objects with class and part labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from .._parameters import (
    check_flag,
    check_integer,
    check_option,
    check_seed,
    draw_seeds,
    is_integer,
    is_positive,
    require,
    some_of,
)
from .._typing import Floats, Integers
from ._objects import RECIPES, Parts

SHAPE_CLASSES = tuple(RECIPES)
PART_NAMES = ("seat", "back", "leg", "top", "body", "handle", "base", "pole", "shade")


def _sample(parts: Parts, n_points: int, random: np.random.Generator) -> tuple[Floats, Integers]:
    surfaces = [surface for part in parts.values() for surface in part]
    labels = [PART_NAMES.index(name) for name, part in parts.items() for _ in part]
    areas = np.array([surface.area for surface in surfaces])
    counts = random.multinomial(n_points, areas / areas.sum())
    pieces = [s.place(random.random((n, 3))) for s, n in zip(surfaces, counts, strict=True)]
    order = random.permutation(n_points)
    return np.vstack(pieces)[order], np.repeat(labels, counts)[order]


def make_shapes(
    n_clouds: int = 200,
    n_points: int | tuple[int, int] = 512,
    *,
    classes: Sequence[str] = SHAPE_CLASSES,
    rotation: str | None = "z",
    noise: float = 0.01,
    return_parts: bool = False,
    random_state: Any = 0,
) -> tuple[Any, ...]:
    """Generate household objects with random proportions, z up and about 1 across.

    The ten classes form five pairs that differ only in a detail, such as a slatted or a
    solid back. Classes take turns, so every run of clouds is balanced.

    Parameters
    ----------
    n_clouds : int, default=200
    n_points : int or (int, int), default=512
        Points in each cloud, or the least and the most.
    classes : sequence of str, default=SHAPE_CLASSES
        The classes to draw.
    rotation : {"z", "any", None}, default="z"
        Give each object a random heading, a random rotation, or neither.
    noise : float, default=0.01
        The standard deviation of the noise added to each coordinate.
    return_parts : bool, default=False
        Also give each point's part.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    clouds : ndarray of shape (n_clouds, n_points, 3), or a list if ``n_points`` is a range
    labels : ndarray of shape (n_clouds,)
        Class names.
    parts : ndarray of shape (n_clouds, n_points), or a list
        Indices into ``PART_NAMES``. Only with ``return_parts=True``.

    Examples
    --------
    >>> from skpointfeat.datasets import make_shapes
    >>> clouds, labels = make_shapes(3, 100)
    >>> clouds.shape, labels.tolist()
    ((3, 100, 3), ['chair', 'slatted_chair', 'table'])
    """
    check_integer("n_clouds", n_clouds, 1)
    sizes: Any = n_points if isinstance(n_points, tuple | list) else (n_points, n_points)
    valid = len(sizes) == 2 and is_integer(sizes[0], 1) and is_integer(sizes[1], sizes[0])
    require(valid, "n_points", n_points, "a positive integer, or the least and the most")
    labels = np.resize(some_of("classes", classes, SHAPE_CLASSES), n_clouds)
    check_option("rotation", rotation, ["z", "any", None])
    require(is_positive(noise) or noise == 0, "noise", noise, "zero or a positive number")
    check_flag("return_parts", return_parts)
    check_seed(random_state)

    random = np.random.default_rng(draw_seeds(random_state, 1)[0])
    clouds: Any = []
    parts: Any = []
    for label in labels:
        points, part = _sample(
            RECIPES[label](random), int(random.integers(sizes[0], sizes[1] + 1)), random
        )
        points += noise * random.normal(size=points.shape)
        quaternion = random.normal(size=4)
        if rotation is not None:
            points = Rotation.from_quat(
                quaternion * ([0, 0, 1, 1] if rotation == "z" else 1)
            ).apply(points)
        clouds.append(points)
        parts.append(part)
    if is_integer(n_points):
        clouds, parts = np.stack(clouds), np.stack(parts)
    return (clouds, labels, parts) if return_parts else (clouds, labels)
