"""Farthest-point sampling in O(n log n)."""

import numpy as np

from .._typing import Floats, Integers, Mask
from .buckets import Heap, Room, fill_buckets, new_room
from .columns import Columns, block_at, mean_of, precedes, vectors_at
from .jit import inner, kernel
from .local import tie_tolerance
from .runs import lanes_before
from .shuffles import append_positions
from .simd import LANES, bits, first_bit, fma, greatest, load, repeat, store, where
from .within import squared_gaps


@inner
def _approach(
    xyz: Floats,
    heap: Heap,
    place: tuple[float, float, float],
    afresh: bool,
    gaps: Floats,
    node_gaps: Floats,
    queue: Integers,
) -> None:
    """Lower the squared gaps to those from ``place``, or set them so; keep each node's widest."""
    (first_bucket, boxes, spans), (x, y, z) = heap, place
    queue[0], head, tail = 0, 0, 1
    while head < tail and queue[head] < first_bucket:
        at = LANES * queue[head] + 1
        reach = repeat(np.inf) if afresh else load(node_gaps, at)
        tail += append_positions(queue, tail, squared_gaps(boxes, at, x, y, z) < reach, at)
        head += 1
    for i in range(head, tail):
        node, widest = np.uint32(queue[i]), repeat(0.0)
        # A vector may run into the next bucket, where the same update is just as true.
        for at in range(spans[0, node], spans[1, node], LANES):
            px, py, pz = vectors_at(xyz, at)
            dx, dy, dz = px - x, py - y, pz - z
            gap = fma(dx, dx, fma(dy, dy, dz * dz))
            gap = gap if afresh else min(gap, load(gaps, at))
            store(gaps, at, gap)
            widest = max(where(lanes_before(spans[1, node], at), gap, 0), widest)
        node_gaps[node] = greatest(widest)
    for i in range(head - 1, -1, -1):
        node_gaps[np.uint32(queue[i])] = greatest(load(node_gaps, LANES * queue[i] + 1))


@inner
def _first_beyond(
    room: Room, heap: Heap, channels: Floats, gaps: Floats, node_gaps: Floats, tied: float
) -> int:
    """In the first bucket that has gaps of at least ``tied``, give the one that ``precedes``."""
    node, best = 0, -1
    while node < heap.first_bucket:
        node = LANES * node + 1 + first_bit(bits(load(node_gaps, LANES * node + 1) >= tied))
    stop = heap.spans[1, node]
    for at in range(heap.spans[0, node], stop, LANES):
        found = bits((load(gaps, at) >= tied) & lanes_before(stop, at))
        while found:
            i = at + first_bit(found)
            found &= found - 1
            if best < 0 or precedes(room.xyz, i, best, channels, room.row[i], room.row[best]):
                best = i
    return best


@kernel
def _mark(
    columns: Columns, channels: Floats, wanted: Integers, room: Room, gaps: Floats, chosen: Mask
) -> None:
    stop = 0
    for cloud in range(len(wanted)):
        size = columns.sizes[cloud]
        points = block_at(columns.values, columns.starts[cloud], size)
        start, stop = stop, stop + size
        if wanted[cloud] == 0:
            continue
        # Each choice changes about size / wanted gaps at the least, and far more at first.
        heap = fill_buckets(points, size, min(64 + 4 * size // wanted[cloud], 512), room)
        node_gaps, queue = np.empty(heap.spans.shape[1]), np.empty(heap.spans.shape[1], np.int32)
        for node in range(len(node_gaps)):
            node_gaps[node] = 0
        place = mean_of(points, 0, size), mean_of(points, 1, size), mean_of(points, 2, size)
        noise, own = columns.eps[cloud] * columns.offsets[cloud], channels[start:stop]
        for turn in range(wanted[cloud]):
            # The centroid is not a chosen point, so its distances are forgotten at turn 1.
            _approach(room.xyz, heap, place, turn < 2, gaps, node_gaps, queue)
            widest = np.sqrt(node_gaps[0])
            tied = min((widest - tie_tolerance(widest, noise)) ** 2, node_gaps[0])
            if tied == 0:
                break
            at = _first_beyond(room, heap, own, gaps, node_gaps, tied)
            chosen[start + room.row[at]] = True
            place = room.xyz[0, at], room.xyz[1, at], room.xyz[2, at]


def mark_farthest(columns: Columns, channels: Floats, wanted: Integers, chosen: Mask) -> None:
    """Mark ``wanted`` stacked rows of each cloud in turn, each the farthest from those before it.

    The first is the farthest from the centroid. Distances tie within their rounding, and the
    coordinates alone settle a tie. A cloud may run out of distinct points.
    """
    size = max(columns.sizes.tolist())
    _mark(columns, channels, wanted, new_room(size, np.float64), np.zeros(size + LANES), chosen)
