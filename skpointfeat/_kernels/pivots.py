"""The frame in which a point's cones stand."""

import numpy as np

from .._typing import Floats
from .jit import inner
from .local import tie_tolerance
from .neighbours import SQUARED, WEIGHT, Neighbourhood, noise_at
from .simd import LANES, fma, load, repeat, total, where
from .tree import Tree

NO_PIVOT, PIVOT_XY, PIVOT_XYZ = range(3)
#: How much of a frame the pivots fix. Cones are averaged over the rotation left free.
ALL_AXES, Z_AXIS, NO_AXIS = range(3)
# A pivot has vanished when it is within this many tie tolerances of zero.
VANISHED = 4

Triple = tuple[float, float, float]


@inner
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def _unit(a: Triple) -> tuple[Triple, float]:
    length = np.sqrt(_dot(a, a))
    return (a[0] / length, a[1] / length, a[2] / length), length


@inner
def _mean_offset(near: Floats, count: int, limit: float) -> Triple:
    x = y = z = copies = repeat(0.0)
    for at in range(0, count, LANES):
        weight = where(load(near, (SQUARED, at)) <= limit, load(near, (WEIGHT, at)), 0)
        x = fma(weight, load(near, (0, at)), x)
        y = fma(weight, load(near, (1, at)), y)
        z = fma(weight, load(near, (2, at)), z)
        copies = copies + weight
    included = max(total(copies), 1.0)
    return total(x) / included, total(y) / included, total(z) / included


@inner
def cone_frame(
    tree: Tree, at: int, hood: Neighbourhood, count: int, pivot: int
) -> tuple[int, Triple, Triple, Triple, float]:
    """Give what is fixed, the x, y and z axes, and the angle that rounding may turn them."""
    x, y, z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    if pivot == NO_PIVOT:
        return ALL_AXES, x, y, z, 0.0
    mean = _mean_offset(hood.near, count, hood.limit[-1])
    reach = hood.distance[-1]
    noise = noise_at(tree, at) + tree.eps * reach
    wobble = 0.0
    if pivot == PIVOT_XY:
        towards, length = _unit((mean[0], mean[1], 0.0))
    else:
        centroid, xyz = tree.centroid, tree.xyz
        z, length = _unit(
            (centroid[0] - xyz[0, at], centroid[1] - xyz[1, at], centroid[2] - xyz[2, at])
        )
        if length <= VANISHED * tie_tolerance(reach, tree.eps * (tree.radius + tree.offset)):
            z, length = _unit(mean)
            if length <= VANISHED * tie_tolerance(reach, noise):
                return NO_AXIS, x, y, x, 0.0
            return Z_AXIS, x, y, z, noise / length
        wobble = noise / length
        noise += wobble * np.sqrt(_dot(mean, mean))
        towards, length = _unit(_cross(z, mean))
    if length <= VANISHED * tie_tolerance(reach, noise):
        return Z_AXIS, x, y, z, wobble
    return ALL_AXES, towards, _cross(z, towards), z, wobble + noise / length
