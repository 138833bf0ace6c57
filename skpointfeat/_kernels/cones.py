"""The share of each point's neighbours that lies in each cone."""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .neighbours import SQUARED, Neighbourhood, find_neighbours, new_neighbourhood, noise_at
from .pivots import ALL_AXES, Z_AXIS, cone_frame
from .simd import (
    LANES,
    WIDE_LANES,
    append_positions,
    fma,
    load,
    load_wide,
    maximum,
    minimum,
    sqrt,
    store,
    where,
)
from .tree import Tree

COSINE, ACROSS = 3, 4
# An offset must pass a cone's edge by this much, in cosine, to be inside. Coarser input
# needs more, up to the cap.
EDGE, EDGE_SAFETY, WIDEST_EDGE = 2.0**-21, 1.5, 2.0**-10
# arccos(t) / (pi sqrt(1 - t)) on [0, 1], highest power first.
_ARC_POLYNOMIAL = tuple(
    np.polynomial.Chebyshev.interpolate(lambda t: np.arccos(t) / np.sqrt(1 - t) / np.pi, 7, (0, 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .tolist()
)


class Cones(NamedTuple):
    """The cones and scales, laid out for the kernel."""

    #: (5, padded cones) float32: each cone's axis, cosine, and distance from the z axis.
    table: Floats
    #: The neighbour ranks, ascending.
    ranks: Floats
    #: For each output column, its place in a flattened (ranks, padded cones) array.
    source: Integers


def lay_out_cones(directions: Floats, half_angles: Floats, n_neighbors: Integers) -> Cones:
    """Arrange cones whose columns run by direction, then angle, then scale."""
    axes = np.repeat(directions, len(half_angles), axis=0).T
    cosines = np.tile(np.cos(np.radians(half_angles)), len(directions))
    table = np.zeros((5, len(cosines) + -len(cosines) % WIDE_LANES), np.float32)
    table[:, : len(cosines)] = [*axes, cosines, np.hypot(axes[0], axes[1])]
    ranks, scale = np.unique(n_neighbors, return_inverse=True)
    source = np.arange(len(cosines))[:, None] + scale * table.shape[1]
    return Cones(table, ranks.astype(np.float64), source.ravel().astype(np.uint32))


@inner
def _share_of_turn(cosine: Any, height: Any, across: Any, offset_height: float) -> Any:
    """Give the part of a full turn about z for which a unit offset is in each cone."""
    needed = cosine - height * offset_height
    swing = across * np.sqrt(max(1 - offset_height * offset_height, 0))
    ratio = minimum(abs(needed) / maximum(swing, 1e-30), 1)
    share = ratio * 0
    for coefficient in _ARC_POLYNOMIAL:
        share = fma(share, ratio, coefficient)
    share = share * sqrt(1 - ratio)
    return where(needed < 0, 1 - share, share)


@inner
def _unit_offsets(
    tree: Tree,
    point: int,
    count: int,
    pivot: int,
    hood: Neighbourhood,
    units: Floats,
    ends: Integers,
) -> int:
    """List the neighbours scale by scale, as unit vectors in the cones' frame.

    ``units`` gets them with their edge widths and copies. Gives what the pivots fix.
    """
    fixed, x, y, z, wobble = cone_frame(tree, point, hood, count, pivot)
    noise, near = noise_at(tree, point), hood.near
    for scale in range(len(ends)):
        end, inner_limit = (ends[scale - 1], hood.limit[scale - 1]) if scale else (0, 0.0)
        for at in range(0, count, LANES):
            squared = load(near, (SQUARED, at))
            new = (squared > inner_limit) & (squared <= hood.limit[scale])
            end += append_positions(hood.found, end, new, at)
        ends[scale] = end
    for at in range(0, count, LANES):
        dx, dy, dz = load(near, (0, at)), load(near, (1, at)), load(near, (2, at))
        inverse = 1 / sqrt(load(near, (SQUARED, at)))
        edge = maximum(minimum(EDGE_SAFETY * fma(inverse, noise, wobble), WIDEST_EDGE), EDGE)
        store(near, (0, at), fma(dx, x[0], fma(dy, x[1], dz * x[2])) * inverse)
        store(near, (1, at), fma(dx, y[0], fma(dy, y[1], dz * y[2])) * inverse)
        store(near, (2, at), fma(dx, z[0], fma(dy, z[1], dz * z[2])) * inverse)
        store(near, (SQUARED, at), -1 * edge)
    for i in range(ends[-1]):
        for row in range(5):
            units[i, row] = near[row, np.uint64(hood.found[i])]
    return fixed


@inner
def _count(table: Floats, fixed: int, units: Floats, ends: Integers, counts: Floats) -> None:
    """Count the neighbours in each cone at each scale."""
    for at in range(0, table.shape[1], WIDE_LANES):
        x, y, z = load_wide(table, (0, at)), load_wide(table, (1, at)), load_wide(table, (2, at))
        cosine, across = load_wide(table, (COSINE, at)), load_wide(table, (ACROSS, at))
        inside, start = abs(x) * 0, np.uint64(0)
        for scale in range(len(ends)):
            for i in range(start, np.uint64(ends[scale])):
                u, v, w = units[i, 0], units[i, 1], units[i, 2]
                margin, copies = units[i, 3], units[i, 4]
                if fixed == ALL_AXES:
                    dot = fma(x, u, fma(y, v, fma(z, w, margin)))
                    inside = where(dot > cosine, inside + copies, inside)
                elif fixed == Z_AXIS:
                    inside = fma(_share_of_turn(cosine - margin, z, across, w), copies, inside)
                else:
                    inside = fma((1 - cosine) / 2, copies, inside)
            store(counts, (scale, at), inside)
            start = np.uint64(ends[scale])


@kernel
def cone_shares(
    tree: Tree,
    positions: Integers,
    cones: Cones,
    pivot: int,
    out: Floats,
    rows: Integers,
    first_column: int,
) -> None:
    """Write the shares for some positions to ``out[rows]``, from ``first_column`` on."""
    table, ranks, source = cones
    n_scales, width = len(ranks), table.shape[1]
    hood = new_neighbourhood(tree.size, n_scales)
    units, ends = np.empty((tree.size, 5), np.float32), np.empty(n_scales, np.int64)
    counts, shares = np.empty((n_scales, width), np.float32), np.empty(n_scales * width)
    for place, point in enumerate(positions):
        count = find_neighbours(tree, point, ranks, hood)
        fixed = _unit_offsets(tree, point, count, pivot, hood, units, ends)
        _count(table, fixed, units, ends, counts)
        included, i = 0.0, 0
        for scale in range(n_scales):
            while i < ends[scale]:
                included += units[np.uint64(i), 4]
                i += 1
            for cone in range(width):
                shares[np.uint64(scale * width + cone)] = counts[scale, cone] / max(included, 1.0)
        row = np.uint64(rows[place])
        for column in range(len(source)):
            out[row, np.uint64(first_column + column)] = shares[source[column]]
