"""Nearest-point distances for every centre plus offset, by look-up in a grid.

Lengths are in radii, so every offset is within 1 of its centre. Space is halved until at
most 16 points can be nearest anywhere in a box, or the box is one cell. A query is then a
table look-up and a 16-lane minimum.
"""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .candidates import new_lists, prune
from .jit import inner, kernel
from .shuffles import append_positions, least_of_rows
from .simd import LANES, aligned_floats, as_int32, floor, fma, from_int32, load, sqrt, store
from .tree import MAX_DEPTH, bounds, padded

_REACH = 1.001
_QUERIES_PER_CELL = 6
_SMALLEST_SIDE = 1 / 16
# Cell numbers are worked out in float32, and block counts must fit in _COUNT_BITS.
_MOST_CELLS = 2**21
_MOST_POINTS = 2**15
_MOST_BLOCKS = 160_000  # 30 MB
_COUNT_BITS = 12
_COUNT_MASK = 2**_COUNT_BITS - 1
_BLOCK = 3 * LANES
# Queries handled together, so that their working space stays in the first-level cache.
_ROUND = 512
_Y, _Z = np.uint64(_ROUND), np.uint64(2 * _ROUND)


class Grid(NamedTuple):
    """Candidate points for each cell of a box around some centres."""

    #: False when the candidates would take too much memory. The grid is then unusable.
    complete: bool
    corner: Floats
    side: float
    #: For each cell: its last block, then ``_COUNT_BITS`` bits for how many come before.
    cells: Integers
    #: Runs of 16 x, 16 y and 16 z.
    blocks: Floats
    # Working space for one round of queries.
    places: Floats
    entries: Integers
    waiting: Integers
    squared: Floats


@inner
def _fill(
    corner: Floats,
    side: float,
    cells: Integers,
    blocks: Floats,
    lists: Floats,
    count: int,
    stack: Integers,
) -> bool:
    """Give every cell within reach its blocks, unless they run out."""
    half = np.float32(side / 2)
    i0 = j0 = k0 = start = used = depth = 0
    i1, j1, k1 = cells.shape
    while True:
        ni, nj, nk = i1 - i0, j1 - j0, k1 - k0
        box = (
            corner[0] + np.float32(i0 + i1) * half,
            corner[1] + np.float32(j0 + j1) * half,
            corner[2] + np.float32(k0 + k1) * half,
            np.float32(ni) * half,
            np.float32(nj) * half,
            np.float32(nk) * half,
        )
        start, (count, gap) = start + padded(count), prune(lists, start, count, box)
        if gap <= (_REACH + half * np.sqrt(np.float32(ni * ni + nj * nj + nk * nk))) ** 2:
            if count > LANES and ni * nj * nk > 1:
                later = stack[depth]
                later[0], later[1], later[2], later[3], later[4], later[5] = i0, j0, k0, i1, j1, k1
                later[6], later[7] = start, count
                depth += 1
                if ni >= nj and ni >= nk:
                    i1 = later[0] = i0 + ni // 2
                elif nj >= nk:
                    j1 = later[1] = j0 + nj // 2
                else:
                    k1 = later[2] = k0 + nk // 2
                continue
            n_blocks = padded(count) // LANES
            if (used + n_blocks) * _BLOCK > len(blocks):
                return False
            for block in range(n_blocks):
                for axis in range(3):
                    at = start + block * LANES
                    store(blocks, (used + block) * _BLOCK + axis * LANES, load(lists, (axis, at)))
            for i in range(np.uint64(i0), np.uint64(i1)):
                for j in range(np.uint64(j0), np.uint64(j1)):
                    for k in range(np.uint64(k0), np.uint64(k1)):
                        cells[i, j, k] = (used + n_blocks - 1) << _COUNT_BITS | (n_blocks - 1)
            used += n_blocks
        if depth == 0:
            return True
        depth -= 1
        later = stack[depth]
        i0, j0, k0, i1, j1, k1 = later[0], later[1], later[2], later[3], later[4], later[5]
        start, count = later[6], later[7]


@kernel
def build_grid(centres: Floats, n_offsets: int, points: Floats) -> Grid:
    """Prepare look-ups within 1 of ``centres`` among ``points``; both are (3, n) float32."""
    corner, size = np.empty(3, np.float32), np.empty(3)
    for axis in range(3):
        low, high = bounds(centres, axis, 0, centres.shape[1])
        corner[axis], size[axis] = low - _REACH, high - low + 2 * _REACH
    queries = centres.shape[1] * n_offsets
    n_cells = min(queries / _QUERIES_PER_CELL, _MOST_CELLS)
    side = max((size[0] * size[1] * size[2] / n_cells) ** (1 / 3), _SMALLEST_SIDE)
    shape = int(size[0] / side) + 1, int(size[1] / side) + 1, int(size[2] / side) + 1
    cells = np.empty(shape, np.int32)
    blocks = aligned_floats(min(queries // 4 + LANES, _MOST_BLOCKS) * _BLOCK)
    complete = points.shape[1] <= _MOST_POINTS
    if complete:
        lists = new_lists(points, 5 + int(np.log2(cells.size)))
        stack = np.empty((MAX_DEPTH, 8), np.int64)
        complete = _fill(corner, side, cells, blocks, lists, points.shape[1], stack)
    places, squared = aligned_floats(3 * _ROUND), aligned_floats(LANES * LANES)
    entries, waiting = np.empty(_ROUND, np.int32), np.empty(_ROUND, np.int32)
    return Grid(complete, corner, side, cells, blocks, places, entries, waiting, squared)


@inner
def _to_block(blocks: Floats, entry: int, x: float, y: float, z: float) -> Any:
    """Give the squared distances to the last block of an entry."""
    at = (entry >> _COUNT_BITS) * _BLOCK
    dx, dy = load(blocks, at) - x, load(blocks, at + LANES) - y
    dz = load(blocks, at + 2 * LANES) - z
    return fma(dx, dx, fma(dy, dy, dz * dz))


@inner
def grid_distances(grid: Grid, centres: Floats, at: int, offsets: Floats, out: Floats) -> None:
    """Write the distances for ``centres[:, at:at + 16]`` plus each offset to flat ``out``."""
    _, corner, side, cells, blocks, places, entries, waiting, squared = grid
    x, y, z = load(centres, (0, at)), load(centres, (1, at)), load(centres, (2, at))
    table = cells.flat
    for first in range(0, offsets.shape[1], _ROUND // LANES):
        n_queries = min(_ROUND, (offsets.shape[1] - first) * LANES)
        result = out[first * LANES :]
        for query in range(0, n_queries, LANES):
            j = first + query // LANES
            qx, qy, qz = x + offsets[0, j], y + offsets[1, j], z + offsets[2, j]
            store(places, query, qx)
            store(places, query + _ROUND, qy)
            store(places, query + 2 * _ROUND, qz)
            cell = floor((qx - corner[0]) * (1 / side))
            cell = fma(cell, cells.shape[1], floor((qy - corner[1]) * (1 / side)))
            cell = fma(cell, cells.shape[2], floor((qz - corner[2]) * (1 / side)))
            store(entries, query, as_int32(cell))
        for query in range(n_queries):
            entries[query] = table[np.uint32(entries[query])]
        n_waiting = 0
        for query in range(0, n_queries, LANES):
            more = from_int32(load(entries, query) & _COUNT_MASK) > 0
            n_waiting += append_positions(waiting, n_waiting, more, query)
        for vector in range(n_queries // LANES):
            for lane in range(LANES):
                i = np.uint64(vector * LANES + lane)
                place = places[i], places[i + _Y], places[i + _Z]
                store(squared, lane * LANES, _to_block(blocks, entries[i], *place))
            store(result, vector * LANES, least_of_rows(squared))
        # Further blocks are taken in passes: a loop for each query would mispredict.
        while n_waiting:
            still = 0
            for start in range(0, n_waiting, LANES):
                lanes = min(LANES, n_waiting - start)
                for lane in range(lanes):
                    i = np.uint64(waiting[np.uint64(start + lane)])
                    entries[i] -= 1 << _COUNT_BITS | 1
                    place = places[i], places[i + _Y], places[i + _Z]
                    store(squared, lane * LANES, _to_block(blocks, entries[i], *place))
                store(squared, 0, least_of_rows(squared))
                for lane in range(lanes):
                    i = np.uint64(waiting[np.uint64(start + lane)])
                    result[i] = min(result[i], squared[lane])
                    waiting[np.uint64(still)] = i
                    still += entries[i] & _COUNT_MASK != 0
            n_waiting = still
        for query in range(0, n_queries, LANES):
            store(result, query, sqrt(load(result, query)))
