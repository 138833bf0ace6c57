"""Column statistics over overlapping sets of rows."""

import numpy as np

from .._typing import Floats, Mask
from .jit import kernel
from .simd import LANES, fma, load, maximum, minimum, repeat, sqrt, store

STATISTICS = ("mean", "std", "max", "min")


@kernel
def _padded_statistics(values: Floats, members: Mask) -> Floats:
    out = np.empty((len(members), len(STATISTICS), values.shape[1]))
    rows = np.empty(len(values), np.int64)
    for group in range(len(members)):
        count = 0
        for row in range(len(values)):
            rows[np.uint64(count)] = row
            count += members[group, row]
        for at in range(0, values.shape[1], LANES):
            # Sums run from a member, so that a large mean does not swamp the spread.
            first = high = low = load(values, (rows[0], at))
            steps = squares = repeat(0.0)
            for i in range(count):
                value = load(values, (rows[i], at))
                step = value - first
                steps, squares = steps + step, fma(step, step, squares)
                high, low = maximum(value, high), minimum(value, low)
            step = steps / count
            store(out, (group, 0, at), first + step)
            store(out, (group, 1, at), sqrt(maximum(squares / count - step * step, 0)))
            store(out, (group, 2, at), high)
            store(out, (group, 3, at), low)
    return out


def column_statistics(points: Floats, channels: Floats, members: Mask) -> Floats:
    """Give (sets, STATISTICS, 3 + channels) in float64, for (sets, rows) non-empty ``members``."""
    width = 3 + channels.shape[1]
    values = np.zeros((len(points), width + -width % LANES))
    values[:, :3], values[:, 3:width] = points, channels
    return _padded_statistics(values, members)[..., :width]
