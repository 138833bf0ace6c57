"""The spatial index behind every search: a kd-tree with 16 children to a node.

Distinct points are stored in an order that depends only on their coordinates. That keeps
every result independent of the order in which the points came.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from .._typing import Floats, Integers
from .hashing import first_copies
from .jit import inner, kernel
from .local import localise, mean_and_radius
from .selection import new_keys, select
from .simd import LANES, bits, count_bits, greatest, least, load, where, whole_vectors
from .threads import each

# Splitting planes lean a little, and axes weigh a little differently, so that points on a
# lattice do not tie and leave the choice to rounding.
_LEAN_A, _LEAN_B = 0.0007548776662466927, 0.0005698402909980532
_WORTH_A_THREAD = 8192
MAX_DEPTH = 64


class Tree(NamedTuple):
    """A cloud's distinct points, where each aligned run of 16, 256, ... is a node."""

    size: int
    #: (3, padded size) local coordinates, infinite in the padding.
    xyz: Floats
    #: How many of the cloud's points stand at each position. A search takes none for all 1.
    weight: Floats
    #: For each position, the first row of the cloud that stands there.
    row: Integers
    #: For each row of the cloud, the first row with the same coordinates.
    first_copy: Integers
    #: (6, nodes): the low and high corner of every node, level after level, leaves first.
    boxes: Floats
    level_start: Integers
    centroid: Floats
    #: The greatest distance from the centroid.
    radius: float
    #: The rounding of the coordinates, as in ``Local``.
    eps: float
    offset: float


padded = inner(whole_vectors)


@kernel
def left_share(count: int) -> int:
    """Give the size of the first half when a run of the tree's order is split in two."""
    unit = 1
    while unit * LANES < count:
        unit *= LANES
    return unit * ((count + 2 * unit - 1) // (2 * unit))


@inner
def bounds(values: Floats, axis: int, start: int, stop: int) -> tuple[float, float]:
    """Give the least and the greatest of ``values[axis, start:stop]``."""
    if stop - start >= LANES:
        lows = highs = load(values, (axis, stop - LANES))
        for at in range(start, stop - LANES, LANES):
            lows, highs = min(lows, load(values, (axis, at))), max(highs, load(values, (axis, at)))
        return least(lows), greatest(highs)
    low = high = values[axis, start]
    for i in range(np.uint64(start), np.uint64(stop)):
        low = min(low, values[axis, i])
        high = max(high, values[axis, i])
    return low, high


def arrange(xyz: Floats, row: Integers, start: int, stop: int, run: int) -> None:
    """Reorder ``xyz[:, start:stop]`` and ``row`` in place into tree order.

    Runs of up to ``run`` points are not split. Short ones are sorted along their length.
    """
    _arrange(xyz, row, start, stop, run, *new_keys(whole_vectors(stop - start)))


@kernel
def _arrange(
    xyz: Floats, row: Integers, start: int, stop: int, run: int, key: Floats, order: Integers
) -> None:
    ends = np.empty(MAX_DEPTH, np.int64)
    ends[0], depth = stop, 0
    while depth >= 0:
        stop = ends[depth]
        count = stop - start
        if count > run or count <= LANES:
            main, longest = 0, -1.0
            for axis in range(3):
                low, high = bounds(xyz, axis, start, stop)
                length = (high - low) * (1 + axis * _LEAN_A)
                if length > longest:
                    main, longest = axis, length
            second, third = (main + 1) % 3, (main + 2) % 3
            for i in range(count):
                at = np.uint64(start + i)
                key[i] = xyz[main, at] + _LEAN_A * xyz[second, at] + _LEAN_B * xyz[third, at]
                order[i] = start + i
            if count > run:
                select(key, order, count, left_share(count))
            else:
                keys = load(key, 0)
                for i in range(count):
                    before = bits(keys < key[i]) | bits(keys <= key[i]) & (1 << i) - 1
                    order[count_bits(before & (1 << count) - 1)] = start + i
            for axis in range(3):
                for i in range(count):
                    key[i] = xyz[axis, np.uint64(order[i])]
                for i in range(count):
                    xyz[axis, np.uint64(start + i)] = key[i]
            for i in range(count):
                order[i] = row[np.uint64(order[i])]
            for i in range(count):
                row[np.uint64(start + i)] = order[i]
        if count > run:
            depth += 1
            ends[depth] = start + left_share(count)
        else:
            start = stop
            while depth >= 0 and ends[depth] == start:
                depth -= 1


@kernel
def _distinct(points: Floats, first_copy: Integers, xyz: Floats, row: Integers) -> int:
    size = 0
    for i in range(len(points)):
        row[size] = i
        for axis in range(3):
            xyz[axis, size] = points[i, axis]
        size += first_copy[i] == i
    for axis in range(3):
        for i in range(size, xyz.shape[1]):
            xyz[axis, i] = np.inf
    return size


@kernel
def bound_nodes(
    values: Floats, size: int, level_start: Integers, low: Floats, high: Floats
) -> None:
    """Write each node's least and greatest value. All three arrays are padded with infinity."""
    for level in range(len(level_start)):
        size = (size + LANES - 1) // LANES
        for node in range(size):
            if level:
                below = level_start[level - 1] + node * LANES
                lows, highs = load(low, below), load(high, below)
            else:
                lows = highs = load(values, node * LANES)
            at = level_start[level] + node
            low[at], high[at] = least(lows), greatest(where(highs < np.inf, highs, -np.inf))


def _boxes(xyz: Floats, size: int) -> tuple[Floats, Integers]:
    edges, nodes = [0], size
    while len(edges) == 1 or nodes > LANES:
        nodes = whole_vectors(nodes) // LANES
        edges.append(edges[-1] + whole_vectors(nodes))
    boxes, level_start = np.full((6, edges[-1]), np.inf), np.array(edges[:-1], np.int64)
    for axis in range(3):
        bound_nodes(xyz[axis], size, level_start, boxes[axis], boxes[axis + 3])
    return boxes, level_start


def _arrange_in_threads(xyz: Floats, row: Integers, start: int, stop: int, n_threads: int) -> None:
    if n_threads == 1 or stop - start < _WORTH_A_THREAD:
        arrange(xyz, row, start, stop, LANES)
        return
    arrange(xyz, row, start, stop, stop - start - 1)
    middle = start + left_share(stop - start)
    # The halves can be very uneven, so the first keeps every thread while it is the bulk.
    first = n_threads if 5 * (middle - start) > 3 * (stop - start) else (n_threads + 1) // 2
    halves = [(start, middle, first), (middle, stop, n_threads // 2)]
    list(each(lambda half: _arrange_in_threads(xyz, row, *half), halves, 2))


def put_in_order(xyz: Floats, row: Integers, n_threads: int) -> tuple[Floats, Integers]:
    """Reorder distinct points and their rows in place; give a tree's boxes and level starts."""
    _arrange_in_threads(xyz, row, 0, len(row), n_threads)
    return _boxes(xyz, len(row))


def build_tree(cloud: Floats, n_threads: int = 1) -> Tree:
    """Index the coordinates of a cloud."""
    points, _, eps, offset = localise(cloud)
    first_copy, extent = first_copies(points), mean_and_radius(points)
    xyz, row = np.empty((3, whole_vectors(len(points)))), np.empty(len(points), np.int32)
    row = row[: _distinct(points, first_copy, xyz, row)]
    del points
    nodes, weight = put_in_order(xyz, row, n_threads), np.ones(len(row))
    if len(row) < len(first_copy):
        weight[:] = np.bincount(first_copy)[row]
    return Tree(len(row), xyz, weight, row, first_copy, *nodes, *extent, eps, offset)


def build_tree_and_copy(cloud: Floats, out: Floats, n_threads: int) -> Tree:
    """Index a cloud while it is copied to the first columns of ``out``.

    The copy is what maps a fresh output's memory, which hides the build's serial steps.
    """
    jobs: list[Callable[[], Tree | None]] = [
        partial(build_tree, cloud, n_threads),
        partial(np.copyto, out[:, : cloud.shape[1]], cloud),
    ]
    tree, _ = each(lambda job: job(), jobs, n_threads)
    return cast(Tree, tree)
