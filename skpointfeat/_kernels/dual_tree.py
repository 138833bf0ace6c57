"""Nearest-point distances for every centre plus offset, on clouds too dense for a grid.

Two trees are walked together, one over the centres and one over the offsets. A pair of
nodes bounds a box of queries and prunes its parent's candidates. Nothing is kept once a
pair is done, so memory does not grow with density.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .candidates import new_lists, prune, try_each
from .jit import inner, kernel
from .simd import LANES, load, store
from .tree import MAX_DEPTH, arrange, bounds, left_share, padded

# Trying this many (candidate, vector of queries) pairs costs less than pruning further.
_DIRECT_PAIRS = 256
# A list this long is not stored again until it has shrunk by a third.
_LONG_LIST = 2**20


class Hierarchy(NamedTuple):
    """A binary tree of boxes over points that are in tree order."""

    #: (3, n) float32, padded to whole leaves.
    xyz: Floats
    #: (nodes, 3): first leaf, end of the leaves, and first of two children (0 for none).
    links: Integers
    #: (nodes, 6): the middle of the box and half its sides.
    boxes: Floats


@kernel
def hierarchy(xyz: Floats, leaf_size: int) -> Hierarchy:
    """Put boxes around runs of (3, n) float32 points."""
    leaves = xyz.shape[1] // leaf_size
    links = np.empty((2 * leaves - 1, 3), np.int64)
    boxes = np.empty((2 * leaves - 1, 6), np.float32)
    links[0, 0], links[0, 1], used = 0, leaves, 1
    for node in range(len(links)):
        start, stop = links[node, 0], links[node, 1]
        for axis in range(3):
            low, high = bounds(xyz, axis, start * leaf_size, stop * leaf_size)
            boxes[node, axis], boxes[node, axis + 3] = (high + low) / 2, (high - low) / 2
        links[node, 2] = 0
        if stop - start > 1:
            middle = start + left_share(stop - start)
            links[node, 2] = used
            links[used, 0], links[used, 1] = start, middle
            links[used + 1, 0], links[used + 1, 1] = middle, stop
            used += 2
    return Hierarchy(xyz, links, boxes)


def arranged(points: Floats, leaf_size: int) -> tuple[Hierarchy, Integers]:
    """Build the hierarchy of (n, 3) points that fill whole leaves, and give their order."""
    xyz, order = np.array(points.T, np.float64, order="C"), np.arange(len(points), dtype=np.int32)
    arrange(xyz, order, 0, len(points), leaf_size)
    return hierarchy(xyz.astype(np.float32), leaf_size), order


@inner
def _walk(
    centres: Hierarchy, offsets: Hierarchy, lists: Floats, count: int, stack: Integers, out: Floats
) -> None:
    a_xyz, a_links, a_boxes = centres
    b_xyz, b_links, b_boxes = offsets
    a = b = np.uint64(0)
    start = depth = 0
    while True:
        box = (
            a_boxes[a, 0] + b_boxes[b, 0],
            a_boxes[a, 1] + b_boxes[b, 1],
            a_boxes[a, 2] + b_boxes[b, 2],
            a_boxes[a, 3] + b_boxes[b, 3],
            a_boxes[a, 4] + b_boxes[b, 4],
            a_boxes[a, 5] + b_boxes[b, 5],
        )
        kept = prune(lists, start, count, box)[0]
        if count < _LONG_LIST or 3 * kept < 2 * count:
            start, count = start + padded(count), kept
        vectors = (a_links[a, 1] - a_links[a, 0]) * (b_links[b, 1] - b_links[b, 0])
        if vectors > 2 and vectors * count > _DIRECT_PAIRS and count > 1:
            a_size = a_boxes[a, 3] + a_boxes[a, 4] + a_boxes[a, 5]
            b_size = b_boxes[b, 3] + b_boxes[b, 4] + b_boxes[b, 5]
            split_a = b_links[b, 2] == 0 or (a_links[a, 2] != 0 and a_size > b_size)
            a = np.uint64(a_links[a, 2]) if split_a else a
            b = b if split_a else np.uint64(b_links[b, 2])
            stack[depth, 0], stack[depth, 1] = a + np.uint64(split_a), b + np.uint64(not split_a)
            stack[depth, 2], stack[depth, 3] = start, count
            depth += 1
            continue
        for leaf in range(a_links[a, 0], a_links[a, 1]):
            at = leaf * LANES
            x, y, z = load(a_xyz, (0, at)), load(a_xyz, (1, at)), load(a_xyz, (2, at))
            for j in range(np.uint64(b_links[b, 0]), np.uint64(b_links[b, 1])):
                qx, qy, qz = x + b_xyz[0, j], y + b_xyz[1, j], z + b_xyz[2, j]
                store(out, (leaf, j * LANES), try_each(lists, start, count, qx, qy, qz))
        if depth == 0:
            return
        depth -= 1
        a, b = np.uint64(stack[depth, 0]), np.uint64(stack[depth, 1])
        start, count = stack[depth, 2], stack[depth, 3]


@kernel
def walk_distances(centres: Hierarchy, offsets: Hierarchy, points: Floats) -> Floats:
    """Measure from each ``centre + offset`` to the nearest of (3, n) float32 ``points``.

    ``centres`` has 16 points to a leaf and ``offsets`` one. The result has shape
    (leaves of centres, offsets * 16).
    """
    count, n_leaves, n_offsets = points.shape[1], centres.links[0, 1], offsets.links[0, 1]
    lists = new_lists(points, 5 + int(np.log2(n_leaves * n_offsets)))
    out = np.empty((n_leaves, n_offsets * LANES), np.float32)
    _walk(centres, offsets, lists, count, np.empty((2 * MAX_DEPTH, 4), np.int64), out)
    return out
