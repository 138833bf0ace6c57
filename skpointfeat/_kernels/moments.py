"""The first and second moments of each point's neighbourhoods, the point included."""

from .._typing import Floats
from .jit import inner, kernel
from .neighbours import (
    SQUARED,
    WEIGHT,
    Neighbourhood,
    find_neighbours,
    gather,
    new_neighbourhood,
    noise_at,
    widened,
)
from .simd import LANES, fma, greatest, least, load, maximum, minimum, repeat, total, where
from .tree import Tree

# The rows of a table of moments. The covariance runs xx, yy, zz, xy, xz, yz. The others that
# are lengths are offsets from the point itself.
COVARIANCE = slice(0, 6)
COUNT, RADIUS, LOWEST, HIGHEST, MEAN_X, MEAN_Y, MEAN_Z = range(6, 13)
N_MOMENTS = 13
# Room for a whole large scan would be mapped and unmapped on every call.
_FIRST_ROOM = 1024


@inner
def _sum_up(
    hood: Neighbourhood, count: int, own: float, limit: float, out: Floats, scale: int, i: int
) -> None:
    """Write ``out[:, scale, i]`` for the points within ``limit``, and ``own`` more at zero."""
    near = hood.near
    n = x = y = z = xx = yy = zz = xy = xz = yz = low = high = repeat(0.0)
    for at in range(0, count, LANES):
        inside = load(near, (SQUARED, at)) <= limit
        weight = where(inside, load(near, (WEIGHT, at)), 0)
        dx, dy, dz = load(near, (0, at)), load(near, (1, at)), load(near, (2, at))
        wx, wy, wz = weight * dx, weight * dy, weight * dz
        n, x, y, z = n + weight, x + wx, y + wy, z + wz
        xx, yy, zz = fma(wx, dx, xx), fma(wy, dy, yy), fma(wz, dz, zz)
        xy, xz, yz = fma(wx, dy, xy), fma(wx, dz, xz), fma(wy, dz, yz)
        low, high = minimum(low, where(inside, dz, 0)), maximum(high, where(inside, dz, 0))
    out[COUNT, scale, i] = total(n) + own
    share = 1 / max(out[COUNT, scale, i], 1.0)
    mx, my, mz = total(x) * share, total(y) * share, total(z) * share
    out[0, scale, i] = total(xx) * share - mx * mx
    out[1, scale, i] = total(yy) * share - my * my
    out[2, scale, i] = total(zz) * share - mz * mz
    out[3, scale, i] = total(xy) * share - mx * my
    out[4, scale, i] = total(xz) * share - mx * mz
    out[5, scale, i] = total(yz) * share - my * mz
    out[LOWEST, scale, i], out[HIGHEST, scale, i] = least(low), greatest(high)
    out[MEAN_X, scale, i], out[MEAN_Y, scale, i], out[MEAN_Z, scale, i] = mx, my, mz


@kernel
def moments_by_rank(tree: Tree, start: int, ranks: Floats, out: Floats) -> None:
    """Fill (moments, ranks, points) ``out`` for the positions from ``start``. Ranks ascend."""
    hood = new_neighbourhood(tree.size, len(ranks))
    for i in range(out.shape[2]):
        count = find_neighbours(tree, start + i, ranks, hood)
        for scale in range(len(ranks)):
            _sum_up(hood, count, tree.weight[start + i], hood.limit[scale], out, scale, i)
            out[RADIUS, scale, i] = hood.distance[scale]


@inner
def _by_radius(
    tree: Tree,
    start: int,
    among: Tree,
    radii: Floats,
    out: Floats,
    first_scale: int,
    done: int,
    room: int,
    hood: Neighbourhood,
) -> int:
    """Go on from point ``done`` until one has more neighbours than ``room``; give that point."""
    xyz = tree.xyz
    for i in range(done, out.shape[2]):
        at = start + i
        noise, place = noise_at(tree, at), (xyz[0, at], xyz[1, at], xyz[2, at])
        count = gather(among, place, -1.0, widened(tree, radii[-1], noise), room, hood)[0]
        if count > room:
            return i
        for scale in range(len(radii)):
            limit = widened(tree, radii[scale], noise)
            _sum_up(hood, count, 0.0, limit, out, first_scale + scale, i)
            out[RADIUS, first_scale + scale, i] = radii[scale]
    return out.shape[2]


@kernel
def moments_by_radius(
    tree: Tree, start: int, among: Tree, radii: Floats, out: Floats, first_scale: int
) -> None:
    """Fill ``out`` from ``first_scale`` on, with the points of ``among`` within ascending radii."""
    done, room = 0, _FIRST_ROOM
    while done < out.shape[2]:
        hood = new_neighbourhood(room, 1)
        done = _by_radius(tree, start, among, radii, out, first_scale, done, room, hood)
        room *= 8
