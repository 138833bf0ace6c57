"""Simple surfaces that can be sampled evenly by area."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._typing import Floats


class Surface(NamedTuple):
    """An area, and a map from (n, 3) uniform numbers to points spread evenly over it."""

    area: float
    place: Callable[[Floats], Floats]


def box(middle: Sequence[float], sides: Sequence[float]) -> Surface:
    """Give the six faces of an upright box."""
    face_areas = np.tile(np.prod(sides) / np.array(sides), 2)

    def place(uniform: Floats) -> Floats:
        face = np.searchsorted(np.cumsum(face_areas)[:-1], uniform[:, 0] * face_areas.sum())
        local = np.column_stack([face // 3, uniform[:, 1:]]) - 0.5
        local = np.take_along_axis(local, (np.arange(3) - face[:, None]) % 3, axis=1)
        return np.asarray(local * sides + middle)

    return Surface(face_areas.sum(), place)


def cone(start: Sequence[float], end: Sequence[float], first: float, last: float) -> Surface:
    """Give the side of a cut cone between two points, with radii ``first`` and ``last``."""
    axis = np.subtract(end, start)
    length = float(np.linalg.norm(axis))
    across = np.linalg.svd(axis[None])[2][1:]

    def place(uniform: Floats) -> Floats:
        radius = np.sqrt(first**2 + uniform[:, :1] * (last**2 - first**2))
        along = uniform[:, :1] * (first + last) / (first + radius)
        angle = 2 * np.pi * uniform[:, 1:2]
        ring = np.hstack([np.cos(angle), np.sin(angle)]) @ across
        return np.asarray(along * axis + start + radius * ring)

    return Surface(np.pi * (first + last) * np.hypot(length, last - first), place)


def rod(start: Sequence[float], end: Sequence[float], radius: float) -> Surface:
    """Give the side of a cylinder."""
    return cone(start, end, radius, radius)


def disc(height: float, radius: float) -> Surface:
    """Give a level disc about the z axis."""
    return cone((0, 0, height), (0, 0, height + 1e-9), radius, 0)


def revolved(heights: Sequence[float], radii: Sequence[float]) -> list[Surface]:
    """Give the surface that a profile sweeps about the z axis."""
    return [
        cone((0, 0, heights[i]), (0, 0, heights[i + 1]), radii[i], radii[i + 1])
        for i in range(len(heights) - 1)
    ]
