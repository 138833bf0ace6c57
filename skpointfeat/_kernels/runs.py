"""The extremes and the median of a run of values, in a few vector passes."""

from typing import Any

import numpy as np

from .._typing import Floats, Integers
from .jit import inner
from .selection import select
from .simd import LANES, greatest, least, load, maximum, minimum, where

_LANE = np.arange(LANES, dtype=np.float64)
_GUESSES = 8
_LONG_RUN, _ONE_IN = 2**13, 127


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
        low, high = minimum(part, low), maximum(part, high)
    return least(low), greatest(high)


@inner
def median(values: Floats, row: int, count: int, key: Floats, order: Integers) -> float:
    """Give the upper median of ``values[row, :count]``, with working space as for ``select``.

    Counting is far cheaper than partitioning, so a few guesses first close in on it. A long run
    takes two from either side of a sample's median, which skewed values cannot mislead.
    """
    low, high = extremes(values, row, 0, count)
    rank, below, upto = count // 2, 0, count
    n_sampled = count // _ONE_IN if count > _LONG_RUN else 0
    for i in range(n_sampled):
        key[i] = values[row, i * _ONE_IN]
    for turn in range(_GUESSES):
        if upto - below <= count // 64 + 8 + 2 * n_sampled or low == high:
            break
        # Aiming a little past the median moves the bound that is farther from it.
        guess = low + (high - low) * (0.1 + 0.8 * (rank - below) / (upto - below))
        if n_sampled and turn < 2:
            aside = (2 * turn - 1) * int(1.5 * np.sqrt(n_sampled))
            guess = min(max(select(key, order, n_sampled, n_sampled // 2 + aside), low), high)
        smaller = 0
        for i in range(count):
            smaller += values[row, i] < guess
        if smaller <= rank:
            low, below = guess, smaller
        else:
            high, upto = guess, smaller
    kept = 0
    for i in range(count):
        value = key[np.uint64(kept)] = values[row, i]
        kept += (value >= low) & (value <= high)
    return select(key, order, kept, rank - below)
