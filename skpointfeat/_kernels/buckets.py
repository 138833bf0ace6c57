"""Points sorted into compact buckets, for searches too few to repay a kd-tree.

A counting sort along a Morton curve makes them, and repeats within crowded cells. The buckets
and their order depend only on the coordinates.
"""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .runs import extremes
from .simd import LANES

_MOST_BITS = 16
# Cells are a little too long, and axes weigh a little differently, so that a lattice does not
# sit on their faces and leave the choice to rounding.
_LEAN = 0.0007548776662466927
# Squares vanish below this, so a smaller cluster is as good as one point.
_SHORTEST = 1e-200


class Room(NamedTuple):
    """Space for the buckets of one cloud at a time."""

    #: The points in bucket order, with a vector's padding, and the row of each.
    xyz: Floats
    row: Integers
    #: Two rows of working space.
    spare: Integers


class Heap(NamedTuple):
    """Boxes around buckets. The children of node i start at ``16 i + 1``."""

    first_bucket: int
    #: (6, nodes): low and high corners, infinitely far for a node without points.
    boxes: Floats
    #: (2, nodes): the positions where each node starts and stops.
    spans: Integers


def new_room(size: int, dtype: Any) -> Room:
    """Make room for clouds of up to ``size`` points."""
    xyz = np.zeros((3, size + LANES), dtype)
    return Room(xyz, np.empty(size, np.int32), np.empty((2, size), np.int32))


@inner
def _find_cells(
    xyz: Floats, start: int, stop: int, n_bits: int, grid: Floats, codes: Integers, cell: Integers
) -> bool:
    """Number the cells of a run's box along the curve, unless the box is a point."""
    for axis in range(3):
        low, high = extremes(xyz, axis, start, stop)
        grid[0, axis], grid[1, axis] = low, (np.float64(high) - low) * (1 + (axis + 1) * _LEAN)
        grid[2, axis], codes[axis, 0] = 1, 0
    if max(grid[1, 0], grid[1, 1], grid[1, 2]) < _SHORTEST:
        return False
    for bit in range(n_bits):
        axis = 0
        for other in range(1, 3):
            if grid[1, other] > grid[1, axis]:
                axis = other
        for i in range(int(grid[2, axis]) - 1, -1, -1):
            codes[axis, 2 * i + 1] = codes[axis, i] | 1 << (n_bits - 1 - bit)
            codes[axis, 2 * i] = codes[axis, i]
        grid[1, axis], grid[2, axis] = grid[1, axis] / 2, grid[2, axis] * 2
    x, y, z = grid[0, 0], grid[0, 1], grid[0, 2]
    a, b, c = 1 / (grid[1, 0] + 1e-300), 1 / (grid[1, 1] + 1e-300), 1 / (grid[1, 2] + 1e-300)
    for at in range(np.uint64(start), np.uint64(stop)):
        cell[at] = (
            codes[0, np.uint32((xyz[0, at] - x) * a)]
            | codes[1, np.uint32((xyz[1, at] - y) * b)]
            | codes[2, np.uint32((xyz[2, at] - z) * c)]
        )
    return True


@inner
def _sort_run(
    points: Floats, room: Room, start: int, stop: int, n_cells: int, edges: Integers
) -> None:
    """Sort a run by cell. Cell i then reaches from ``edges[i]`` to ``edges[i + 1]``."""
    xyz, row, spare = room
    run = range(np.uint64(start), np.uint64(stop))
    for i in range(n_cells + 2):
        edges[i] = 0
    for at in run:
        edges[np.uint32(spare[0, at] + 2)] += 1
        spare[1, at] = row[at]
    reached = start
    for i in range(n_cells + 2):
        reached = edges[i] = reached + edges[i]
    for at in run:
        cursor = np.uint32(spare[0, at] + 1)
        row[np.uint32(edges[cursor])] = spare[1, at]
        edges[cursor] += 1
    for axis in range(3):
        for at in run:
            xyz[axis, at] = points[axis, np.uint32(row[at])]


@kernel
def _heap(xyz: Floats, stops: Integers, size: int) -> Heap:
    """Put boxes around the buckets, each of which has its stop stored at its start."""
    count = start = first = 0
    while start < size:
        count, start = count + 1, stops[start]
    while first * (LANES - 1) + 1 < count:
        first = first * LANES + 1
    boxes = np.empty((6, first + count + LANES), xyz.dtype)
    spans, start = np.empty((2, first + count + LANES), np.int64), 0
    for node in range(boxes.shape[1]):
        stop = stops[start] if first <= node < first + count else start
        spans[0, node], spans[1, node], start = start, stop, stop
    for node in range(boxes.shape[1] - 1, -1, -1):
        child = LANES * node + 1
        last = min(child + LANES, first + count) - 1
        while last >= child and spans[0, last] == spans[1, last]:
            last -= 1
        for axis in range(3):
            low = high = np.inf
            if last >= child:
                spans[0, node], spans[1, node] = spans[0, child], spans[1, last]
                low = extremes(boxes, axis, child, last + 1)[0]
                high = extremes(boxes, axis + 3, child, last + 1)[1]
            elif spans[0, node] < spans[1, node]:
                low, high = extremes(xyz, axis, spans[0, node], spans[1, node])
            boxes[axis, node], boxes[axis + 3, node] = low, high
    return Heap(first, boxes, spans)


@kernel
def fill_buckets(points: Floats, size: int, most: int, room: Room) -> Heap:
    """Sort padded ``points[:, :size]`` into buckets of ``most`` at most, copies apart."""
    n_cells = min(size, 1 << _MOST_BITS)
    grid, codes = np.empty((3, 3)), np.empty((3, n_cells), np.int32)
    edges, crowded = np.empty(n_cells + 2, np.int32), np.empty(size // most + 1, np.int32)
    # A run's cell numbers are spent once it is sorted, which leaves room for its buckets' stops.
    stops = room.spare[0]
    for at in range(size):
        room.row[at] = at
    crowded[0], stops[0], waiting, values = 0, size, 1, points
    while waiting:
        waiting -= 1
        start: Any = np.int64(crowded[waiting])
        stop: Any = np.int64(stops[start])
        n_bits = 0
        while size > most and n_bits < _MOST_BITS and 4 << n_bits <= stop - start:
            n_bits += 1
        if not _find_cells(values, start, stop, n_bits, grid, codes, stops):
            n_bits = 0
            for at in range(start, stop):
                stops[at] = 0
        _sort_run(points, room, start, stop, 1 << n_bits, edges)
        cell, values = 0, room.xyz
        while cell < 1 << n_bits:
            width = cell & -cell if cell else 1 << n_bits
            while width > 1 and edges[cell + width] - edges[cell] > most:
                width //= 2
            start, stop, cell = edges[cell], edges[cell + width], cell + width
            if start < stop:
                stops[start] = stop
            if stop - start > most and n_bits:
                crowded[waiting] = start
                waiting += 1
    return _heap(room.xyz, stops, size)
