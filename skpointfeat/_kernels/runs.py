"""The extremes and the median of a run of values, in a few vector passes."""

from typing import Any

import numpy as np

from .._typing import Floats, Integers
from .jit import inner
from .selection import select
from .simd import LANES, bits, count_bits, first_bit, greatest, least, load, where

_LANE = np.arange(LANES, dtype=np.float64)
_GUESSES = 8
_LONG_RUN, _ONE_IN = 2**15, 127


@inner
def lanes_before(stop: int, at: int) -> Any:
    """Mark the lanes of a vector read from ``at`` that lie before ``stop``."""
    return load(_LANE, 0) < stop - at


@inner
def extremes(values: Floats, row: int, start: int, stop: int) -> tuple[float, float]:
    """Give the least and greatest of ``values[row, start:stop]``. Whole vectors are read."""
    low = high = where(lanes_before(stop, start), load(values, (row, start)), values[row, start])
    for at in range(start + LANES, stop, LANES):
        part = load(values, (row, min(at, stop - LANES)))
        low, high = min(part, low), max(part, high)
    return least(low), greatest(high)


@inner
def _close_in(values: Floats, row: int, count: int) -> tuple[float, float]:
    """Give two values with the median between them. Counting is far cheaper than partitioning."""
    low, high = extremes(values, row, 0, count)
    rank, below, upto = count // 2, 0, count
    for _ in range(_GUESSES):
        if upto - below <= count // 64 + 8 or low == high:
            break
        # Aiming a little past the median moves the bound that is farther from it.
        guess = low + (high - low) * (0.1 + 0.8 * (rank - below) / (upto - below))
        smaller = 0
        for i in range(count):
            smaller += values[row, i] < guess
        if smaller <= rank:
            low, below = guess, smaller
        else:
            high, upto = guess, smaller
    return low, high


@inner
def median(values: Floats, row: int, count: int, key: Floats, order: Integers) -> float:
    """Give the upper median of ``values[row, :count]``, with working space as for ``select``.

    Only the values between two bounds are ranked. A long run first tries bounds from a sample.
    """
    n_sampled = count // _ONE_IN if count > _LONG_RUN else 0
    while True:
        if n_sampled:
            for i in range(n_sampled):
                key[i] = values[row, i * _ONE_IN]
            aside = int(2 * np.sqrt(n_sampled))
            high = select(key, order, n_sampled, n_sampled // 2 + aside)
            low = select(key, order, n_sampled // 2 + aside, n_sampled // 2 - aside)
        else:
            low, high = _close_in(values, row, count)
        rank, kept = count // 2, 0
        for at in range(0, count, LANES):
            part = where(lanes_before(count, at), load(values, (row, at)), np.inf)
            rank -= count_bits(bits(part < low))
            found = bits((part >= low) & (part <= high))
            while found:
                key[np.uint64(kept)] = values[row, np.uint64(at + first_bit(found))]
                kept, found = kept + 1, found & found - 1
        if 0 <= rank < kept or not n_sampled:
            break
        n_sampled = 0
    return select(key, order, kept, rank)
