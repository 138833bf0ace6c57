"""Picking items by rank. numba's own partition is much slower to compile."""

import numpy as np

from .._typing import Floats, Integers
from .jit import inner


def spread_evenly(count: int, among: int) -> Integers:
    """Give ``count`` evenly spaced numbers below ``among``."""
    return (2 * np.arange(count) + 1) * among // (2 * count)


def new_keys(count: int) -> tuple[Floats, Integers]:
    """Make the working space for ``select``."""
    return np.empty(count), np.empty(count, np.int32)


@inner
def _partition(key: Floats, order: Integers, start: int, stop: int, below: float) -> int:
    """Move keys less than ``below`` to the front, without branching on them."""
    front = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        value, item = key[i], order[i]
        key[i], order[i] = key[front], order[front]
        key[front], order[front] = value, item
        front += np.uint64(value < below)
    return int(np.int64(front))


@inner
def select(key: Floats, order: Integers, count: int, rank: int) -> float:
    """Give the key that sorting the first ``count`` would put at ``rank``, and put it there.

    Smaller keys end before it and larger ones after. ``order`` moves with ``key``.
    """
    start, stop, turn = 0, count, 0
    while stop - start > 1:
        turn += 1
        a = key[start + (((stop - start) * (turn * 40503 & 65535)) >> 16)]
        b = key[start + (((stop - start) * (turn * 27145 & 65535)) >> 16)]
        pivot = max(min(a, b), min(max(a, b), key[rank]))
        cut = _partition(key, order, start, stop, pivot)
        if cut == start:
            cut = _partition(key, order, start, stop, np.nextafter(pivot, np.inf))
            if cut > rank:
                break
        start, stop = (cut, stop) if cut <= rank else (start, cut)
    return key[rank]
