"""Distances from a fixed set of places to the nearest point of a cloud."""

from typing import Any

import numpy as np

from .._typing import Floats, Integers
from .buckets import Heap, Room, fill_buckets
from .columns import vectors_at
from .jit import inner, kernel
from .simd import LANES, bits, fma, repeat, sqrt, store

_BUCKET = 64


def in_compact_runs(places: Floats) -> Floats:
    """Give (3, m) float32 places, where each vector's are close. m must be a power of two."""
    runs = places[None]
    while runs.shape[1] > LANES:
        longest = runs[np.arange(len(runs)), :, np.ptp(runs, axis=1).argmax(axis=1)]
        runs = np.take_along_axis(runs, longest.argsort(axis=1, kind="stable")[..., None], axis=1)
        runs = runs.reshape(2 * len(runs), -1, 3)
    return np.ascontiguousarray(runs.reshape(-1, 3).T, np.float32)


@inner
def _to_point(xyz: Floats, i: int, x: Any, y: Any, z: Any) -> Any:
    at = np.uint64(i)
    dx, dy, dz = x - xyz[0, at], y - xyz[1, at], z - xyz[2, at]
    return fma(dx, dx, fma(dy, dy, dz * dz))


@inner
def _search(xyz: Floats, heap: Heap, x: Any, y: Any, z: Any, queue: Integers) -> Any:
    """Go down level by level. One point of each node seen bounds the distances early."""
    first_bucket, boxes, spans = heap
    closest = repeat(np.float32(np.inf))
    queue[0], head, tail = 0, 0, 1
    while head < tail:
        node, head = np.uint32(queue[head]), head + 1
        dx = max(max(boxes[0, node] - x, x - boxes[3, node]), 0)
        dy = max(max(boxes[1, node] - y, y - boxes[4, node]), 0)
        dz = max(max(boxes[2, node] - z, z - boxes[5, node]), 0)
        if bits(fma(dx, dx, fma(dy, dy, dz * dz)) < closest) == 0:
            continue
        if node >= first_bucket:
            for i in range(spans[0, node], spans[1, node]):
                closest = min(_to_point(xyz, i, x, y, z), closest)
            continue
        for child in range(LANES * node + 1, LANES * node + 1 + LANES):
            start, stop = spans[0, np.uint32(child)], spans[1, np.uint32(child)]
            if start < stop:
                closest = min(_to_point(xyz, (start + stop) >> 1, x, y, z), closest)
                queue[tail], tail = child, tail + 1
    return sqrt(closest)


@kernel
def nearest_distances(places: Floats, points: Floats, count: int, room: Room) -> Floats:
    """Measure from ``in_compact_runs`` places to the nearest of padded ``points[:, :count]``."""
    heap = fill_buckets(points, count, _BUCKET, room)
    queue, out = np.empty(heap.spans.shape[1], np.int32), np.empty(places.shape[1], np.float32)
    for at in range(0, len(out), LANES):
        store(out, at, _search(room.xyz, heap, *vectors_at(places, at), queue))
    return out
