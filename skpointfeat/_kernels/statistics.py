"""Column statistics over overlapping sets of rows."""

import numpy as np

from .._typing import Floats, Mask
from .jit import kernel

STATISTICS = ("mean", "std", "max", "min")


@kernel
def column_statistics(values: Floats, members: Mask) -> Floats:
    """Give (sets, STATISTICS, columns) in float64, for (sets, rows) ``members``, none empty."""
    n_rows, n_columns = values.shape
    out = np.empty((len(members), len(STATISTICS), n_columns))
    for group in range(len(members)):
        mean, spread, high, low = out[group, 0], out[group, 1], out[group, 2], out[group, 3]
        count = 0
        for row in range(n_rows):
            if members[group, row]:
                if count == 0:
                    # Sums run from a member, so that a large mean does not swamp the spread.
                    first = row
                    for column in range(n_columns):
                        mean[column] = spread[column] = 0
                        high[column] = low[column] = values[row, column]
                count += 1
                for column in range(n_columns):
                    value = np.float64(values[row, column])
                    step = value - values[first, column]
                    mean[column] += step
                    spread[column] += step * step
                    high[column] = value if value > high[column] else high[column]
                    low[column] = value if value < low[column] else low[column]
        for column in range(n_columns):
            step = mean[column] / count
            mean[column] = values[first, column] + step
            spread[column] = np.sqrt(max(spread[column] / count - step * step, 0.0))
    return out
