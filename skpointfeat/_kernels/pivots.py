"""The frame in which each lane's cones stand."""

from typing import Any

from .jit import inner
from .local import tie_width
from .search import NOISE, Neighbourhoods, in_slot
from .simd import fma, load, repeat, sqrt, where
from .tree import Tree

NO_PIVOT, PIVOT_XY, PIVOT_XYZ = range(3)
#: How much of a frame the pivots fix. Cones are averaged over the rotation left free.
ALL_AXES, Z_AXIS, NO_AXIS = range(3)
# A pivot has vanished when it is within this many tie tolerances of zero.
VANISHED = 4

Triple = tuple[Any, Any, Any]


@inner
def dot(a: Triple, b: Triple) -> Any:
    """Give each lane's scalar product."""
    return fma(a[0], b[0], fma(a[1], b[1], a[2] * b[2]))


@inner
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def unit(a: Triple) -> tuple[Triple, Any]:
    """Give directions, and one over the lengths. Both are 0 where there is no length."""
    length = sqrt(dot(a, a))
    inverse = where(length > 0, 1 / length, 0)
    return (a[0] * inverse, a[1] * inverse, a[2] * inverse), inverse


@inner
def _mean_offset(tree: Tree, hoods: Neighbourhoods) -> Triple:
    x = y = z = included = repeat(0.0)
    limit = load(hoods.limit, (len(hoods.slots), 0))
    for slot in range(hoods.slots[-1, 1]):
        (dx, dy, dz), key, copies = in_slot(tree, hoods, slot)
        copies = where(key <= limit, copies, 0)
        x, y, z = fma(copies, dx, x), fma(copies, dy, y), fma(copies, dz, z)
        included = included + copies
    share = 1 / max(included, 1)
    return x * share, y * share, z * share


@inner
def _pivot(a: Triple, reach: Any, noise: Any) -> tuple[Triple, Any, Any]:
    """Give a pivot's direction, one over its length, and whether it has not vanished."""
    direction, inverse = unit(a)
    return direction, inverse, dot(a, direction) > VANISHED * tie_width(reach, noise)


@inner
def cone_frame(
    tree: Tree, hoods: Neighbourhoods, pivot: int
) -> tuple[Any, Triple, Triple, Triple, Any]:
    """Give what is fixed, the x, y and z axes, and the angle that rounding may turn them."""
    zero, one = repeat(0.0), repeat(1.0)
    z, fixed, wobble = (zero, zero, one), zero + ALL_AXES, zero
    if pivot == NO_PIVOT:
        return fixed, (one, zero, zero), (zero, one, zero), z, wobble
    lanes, mean = hoods.lanes, _mean_offset(tree, hoods)
    reach = load(hoods.distance, (len(hoods.slots) - 1, 0))
    noise, towards = load(lanes, (NOISE, 0)) + tree.eps * reach, (mean[0], mean[1], zero)
    if pivot == PIVOT_XYZ:
        x0, y0, z0 = tree.centroid[0], tree.centroid[1], tree.centroid[2]
        inwards = x0 - load(lanes, (0, 0)), y0 - load(lanes, (1, 0)), z0 - load(lanes, (2, 0))
        z, inverse, off_centre = _pivot(
            inwards, reach, zero + tree.eps * (tree.radius + tree.offset)
        )
        # At the centroid, the mean offset is the only pivot.
        other, other_inverse, lopsided = _pivot(mean, reach, noise)
        z = (
            where(off_centre, z[0], other[0]),
            where(off_centre, z[1], other[1]),
            where(off_centre, z[2], other[2]),
        )
        fixed = where(off_centre, fixed, where(lopsided, zero + Z_AXIS, NO_AXIS))
        wobble = noise * where(off_centre, inverse, where(lopsided, other_inverse, 0))
        noise, towards = fma(wobble, sqrt(dot(mean, mean)), noise), _cross(z, mean)
    x, inverse, headed = _pivot(towards, reach, noise)
    fixed = where(headed, fixed, max(fixed, Z_AXIS))
    return fixed, x, _cross(z, x), z, wobble + where(fixed < Z_AXIS, noise * inverse, 0)
