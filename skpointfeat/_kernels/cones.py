"""The share of each point's neighbours that lies in each cone."""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .pivots import NO_AXIS, Z_AXIS, cone_frame, dot, unit
from .search import NOISE, Neighbourhoods, find_neighbours, in_slot, new_neighbourhoods, take_points
from .shuffles import store_columns
from .simd import (
    LANES,
    aligned_rows,
    as_float32,
    as_float64,
    bits,
    fma,
    lane_value,
    load,
    repeat,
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


# Neighbours are counted so many at a time, each as these rows after its unit offset.
_BATCH = 32
_MARGIN, _COPIES, _ROWS = 3, 4, 5


class Cones(NamedTuple):
    """The cones and scales, laid out for the kernel."""

    #: (5, cones) float32: each cone's axis, cosine, and distance from the z axis.
    table: Floats
    #: So many cones in a row share an axis.
    n_angles: int
    #: The neighbour ranks, ascending.
    ranks: Floats
    #: (columns, 2): each column's place among the ranks, and its cone.
    sources: Integers


class _Room(NamedTuple):
    """One thread's working space."""

    units: Floats
    #: (1 + scales, cones, LANES): zeros, and then each scale's counts.
    counts: Floats
    #: Two rows for each scale, which add up to one over its number of neighbours.
    inverses: Floats
    #: Each lane's row of the output.
    rows: Integers


def lay_out_cones(directions: Floats, half_angles: Floats, n_neighbors: Integers) -> Cones:
    """Arrange cones whose columns run by direction, then angle, then scale."""
    table = np.empty((5, len(directions), len(half_angles)), np.float32)
    table[:COSINE], table[COSINE] = directions.T[..., None], np.cos(np.radians(half_angles))
    table[ACROSS] = np.hypot(directions[:, :1], directions[:, 1:2])
    ranks, sources = np.sort(n_neighbors), np.empty((table[0].size, len(n_neighbors), 2), np.int64)
    sources[..., 0] = ranks.searchsorted(n_neighbors)
    sources[..., 1] = np.arange(len(sources))[:, None]
    return Cones(table.reshape(5, -1), len(half_angles), ranks * 1.0, sources.reshape(-1, 2))


@inner
def _share_of_turn(cosine: Any, height: float, across: float, offset_height: Any) -> Any:
    """Give the part of a full turn about z for which a unit offset is in a cone."""
    needed = cosine - height * offset_height
    swing = across * sqrt(max(1 - offset_height * offset_height, 0))
    ratio = min(abs(needed) / max(swing, 1e-30), 1)
    share = ratio * 0
    for coefficient in _ARC_POLYNOMIAL:
        share = fma(share, ratio, coefficient)
    share = share * sqrt(1 - ratio)
    return where(needed < 0, 1 - share, share)


@inner
def _count(
    table: Floats, n_angles: int, units: Floats, n_rows: int, source: Floats, target: Floats
) -> None:
    """Add the units in each cone to the counts in ``source``, giving those in ``target``."""
    # Two angles share each product. An odd one out is paired with itself.
    for angle in range(0, n_angles, 2):
        step = np.uint64(angle + 1 < n_angles)
        for cone in range(np.uint64(angle), np.uint64(table.shape[1]), np.uint64(n_angles)):
            x, y, z, other = table[0, cone], table[1, cone], table[2, cone], cone + step
            first, second = load(source, (cone, 0)), load(source, (other, 0))
            # Steps that the compiler knows need no register each.
            for slot in range(n_rows // _ROWS):
                at = slot * _ROWS * LANES
                cosine = load(units, (0, at + _MARGIN * LANES))
                cosine = fma(load(units, (0, at + 2 * LANES)), z, cosine)
                cosine = fma(load(units, (0, at + LANES)), y, cosine)
                cosine = fma(load(units, (0, at)), x, cosine)
                copies = load(units, (0, at + _COPIES * LANES))
                first = first + where(cosine > table[COSINE, cone], copies, 0)
                second = second + where(cosine > table[COSINE, other], copies, 0)
            store(target, (cone, 0), first)
            store(target, (other, 0), second)


@inner
def _count_turning(
    table: Floats, fixed: Any, height: Any, margin: Any, copies: Any, source: Floats, target: Floats
) -> None:
    """Like ``_count`` for one unit, averaged over the rotation that the pivots leave free."""
    for cone in range(table.shape[1]):
        cosine = table[COSINE, cone]
        share = _share_of_turn(cosine - margin, table[2, cone], table[ACROSS, cone], height)
        share = where(fixed < NO_AXIS, share, (1 - cosine) / 2)
        store(target, (cone, 0), fma(share, copies, load(source, (cone, 0))))


@inner
def _count_scales(
    tree: Tree, hoods: Neighbourhoods, table: Floats, n_angles: int, pivot: int, room: _Room
) -> None:
    """Fill the counts and their inverses for the points in the lanes."""
    fixed, x, y, z, wobble = cone_frame(tree, hoods, pivot)
    noise, included, turning = load(hoods.lanes, (NOISE, 0)), repeat(0.0), bits(fixed >= Z_AXIS)
    units, counts, inverses, _ = room
    for scale in range(len(hoods.scales)):
        above, up_to = load(hoods.limit, (scale, 0)), load(hoods.limit, (scale + 1, 0))
        source, target = counts[scale], counts[scale + 1]
        start, stop = hoods.slots[scale, 0], hoods.slots[scale, 1]
        # A scale that adds no slot must still take over the last one's counts.
        for first in range(start, max(stop, start + 1), _BATCH):
            n_rows = 0
            for slot in range(first, min(first + _BATCH, stop)):
                offset, key, copies = in_slot(tree, hoods, slot)
                new = (key > above) & (key <= up_to)
                if bits(new) == 0:
                    continue
                (direction, inverse), copies = unit(offset), where(new, copies, 0)
                edge = max(min(EDGE_SAFETY * fma(inverse, noise, wobble), WIDEST_EDGE), EDGE)
                height, margin = as_float32(dot(direction, z)), as_float32(0 - edge)
                included = included + copies
                if turning:
                    free = as_float32(where(fixed >= Z_AXIS, copies, 0))
                    _count_turning(table, as_float32(fixed), height, margin, free, source, target)
                    source, copies = target, where(fixed < Z_AXIS, copies, 0)
                store(units, (n_rows, 0), as_float32(dot(direction, x)))
                store(units, (n_rows + 1, 0), as_float32(dot(direction, y)))
                store(units, (n_rows + 2, 0), height)
                store(units, (n_rows + _MARGIN, 0), margin)
                store(units, (n_rows + _COPIES, 0), as_float32(copies))
                n_rows += _ROWS
            _count(table, n_angles, units, n_rows, source, target)
            source = target
        # In two parts, a reciprocal gives the very result of dividing, several times faster.
        divisor = max(included, 1)
        rough = as_float64(as_float32(1 / divisor))
        store(inverses, (2 * scale, 0), rough)
        store(inverses, (2 * scale + 1, 0), (1 - rough * divisor) / divisor)


@inner
def _shares(counts: Floats, inverses: Floats, sources: Integers, column: int) -> Any:
    at = np.uint64(column)
    scale = sources[at, 0]
    count = as_float64(load(counts, (scale + 1, sources[at, 1], 0)))
    return fma(count, load(inverses, (2 * scale, 0)), count * load(inverses, (2 * scale + 1, 0)))


@kernel
def _fill(
    tree: Tree,
    positions: Integers,
    hoods: Neighbourhoods,
    table: Floats,
    n_angles: int,
    sources: Integers,
    pivot: int,
    room: _Room,
    out: Floats,
    rows: Integers,
    first_column: int,
) -> None:
    _, counts, inverses, lane_rows = room
    done, n_columns = 0, len(sources)
    while done < len(positions):
        count = take_points(tree, positions, done, hoods)
        find_neighbours(tree, hoods)
        _count_scales(tree, hoods, table, n_angles, pivot, room)
        for lane in range(LANES):
            lane_rows[lane] = rows[done + min(lane, count - 1)]
        for at in range(0, n_columns - 3, 4):
            a = _shares(counts, inverses, sources, at)
            b = _shares(counts, inverses, sources, at + 1)
            c = _shares(counts, inverses, sources, at + 2)
            d = _shares(counts, inverses, sources, at + 3)
            store_columns(out, lane_rows, first_column + at, (a, b, c, d))
        for at in range(n_columns // 4 * 4, n_columns):
            shares = _shares(counts, inverses, sources, at)
            for lane in range(count):
                out[lane_rows[lane], first_column + at] = lane_value(shares, lane)
        done += count


def cone_shares(
    tree: Tree,
    positions: Integers,
    cones: Cones,
    pivot: int,
    out: Floats,
    rows: Integers,
    first_column: int,
) -> None:
    """Write the shares for ascending positions to ``out[rows]``, from ``first_column`` on."""
    table, n_angles, ranks, sources = cones
    counts = aligned_rows((1 + len(ranks)) * table.shape[1], np.float32)
    counts = counts.reshape(1 + len(ranks), -1, LANES)
    counts[0] = 0
    units, inverses = aligned_rows(_BATCH * _ROWS, np.float32), aligned_rows(2 * len(ranks))
    room, hoods = (
        _Room(units, counts, inverses, np.empty(LANES, np.int64)),
        new_neighbourhoods(tree, ranks),
    )
    _fill(tree, positions, hoods, table, n_angles, sources, pivot, room, out, rows, first_column)
