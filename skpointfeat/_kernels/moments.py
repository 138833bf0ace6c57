"""The first and second moments of each point's neighbourhoods, the point included."""

from typing import Any

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .search import Neighbourhoods, find_neighbours, in_slot, new_neighbourhoods, take_points
from .simd import LANES, fma, load, repeat, store, where
from .tree import Tree

# The rows of a table of moments. The covariance runs xx, yy, zz, xy, xz, yz. The others that
# are lengths are offsets from the point itself.
COVARIANCE = slice(0, 6)
COUNT, RADIUS, LOWEST, HIGHEST, MEAN_X, MEAN_Y, MEAN_Z = range(6, 13)
N_MOMENTS = 13


@inner
def _sum_up(tree: Tree, hoods: Neighbourhoods, n: Any, out: Floats) -> None:
    """Fill (moments, scales, LANES) ``out``, from ``n`` points at zero. Each scale adds its own."""
    x = y = z = xx = yy = zz = xy = xz = yz = low = high = repeat(0.0)
    for scale in range(len(hoods.slots)):
        above, up_to = load(hoods.limit, (scale, 0)), load(hoods.limit, (scale + 1, 0))
        for slot in range(hoods.slots[scale, 0], hoods.slots[scale, 1]):
            (dx, dy, dz), key, copies = in_slot(tree, hoods, slot)
            copies = where((key > above) & (key <= up_to), copies, 0)
            wx, wy, wz = copies * dx, copies * dy, copies * dz
            n, x, y, z = n + copies, x + wx, y + wy, z + wz
            xx, yy, zz = fma(wx, dx, xx), fma(wy, dy, yy), fma(wz, dz, zz)
            xy, xz, yz = fma(wx, dy, xy), fma(wx, dz, xz), fma(wy, dz, yz)
            height = where(copies > 0, dz, 0)
            low, high = min(low, height), max(high, height)
        share = 1 / max(n, 1)
        mx, my, mz = x * share, y * share, z * share
        store(out, (0, scale, 0), xx * share - mx * mx)
        store(out, (1, scale, 0), yy * share - my * my)
        store(out, (2, scale, 0), zz * share - mz * mz)
        store(out, (3, scale, 0), xy * share - mx * my)
        store(out, (4, scale, 0), xz * share - mx * mz)
        store(out, (5, scale, 0), yz * share - my * mz)
        store(out, (COUNT, scale, 0), n)
        store(out, (RADIUS, scale, 0), load(hoods.distance, (scale, 0)))
        store(out, (LOWEST, scale, 0), low)
        store(out, (HIGHEST, scale, 0), high)
        store(out, (MEAN_X, scale, 0), mx)
        store(out, (MEAN_Y, scale, 0), my)
        store(out, (MEAN_Z, scale, 0), mz)


@kernel
def _fill(
    tree: Tree,
    positions: Integers,
    among: Tree,
    hoods: Neighbourhoods,
    sums: Floats,
    out: Floats,
    first_scale: int,
) -> None:
    done = 0
    while done < len(positions):
        count = take_points(tree, positions, done, hoods)
        find_neighbours(among, hoods)
        # A search by radius finds the point itself.
        for lane in range(LANES):
            at = positions[done + min(lane, count - 1)]
            sums[COUNT, 0, lane] = tree.weight[at] if hoods.rank else 0
        _sum_up(among, hoods, load(sums, (COUNT, 0, 0)), sums)
        for moment in range(N_MOMENTS):
            for scale in range(sums.shape[1]):
                if count == LANES:
                    store(out, (moment, first_scale + scale, done), load(sums, (moment, scale, 0)))
                else:
                    for lane in range(count):
                        out[moment, first_scale + scale, done + lane] = sums[moment, scale, lane]
        done += count


def _moments(
    tree: Tree, start: int, among: Tree, hoods: Neighbourhoods, out: Floats, first_scale: int
) -> None:
    sums = np.empty((N_MOMENTS, len(hoods.scales), LANES))
    _fill(tree, np.arange(start, start + out.shape[2]), among, hoods, sums, out, first_scale)


def moments_by_rank(tree: Tree, start: int, ranks: Floats, out: Floats) -> None:
    """Fill (moments, ranks, points) ``out`` for the positions from ``start``. Ranks ascend."""
    _moments(tree, start, tree, new_neighbourhoods(tree, ranks), out, 0)


def moments_by_radius(
    tree: Tree, start: int, among: Tree, radii: Floats, out: Floats, first_scale: int
) -> None:
    """Fill ``out`` from ``first_scale`` on, with the points of ``among`` within ascending radii."""
    _moments(tree, start, among, new_neighbourhoods(among, radii, by_rank=False), out, first_scale)
