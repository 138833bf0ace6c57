"""Sums over the points that stand in line, through a coarse lattice."""

import numpy as np

from .._typing import Floats
from .jit import kernel


@kernel
def sum_along(places: Floats, n_cells: int, values: Floats, out: Floats) -> None:
    """Give each point the sums of ``values[axis]`` over the points in line with it on that axis.

    ``places`` is (3, n), from 0 to ``n_cells``; the others are (3, sums, n). A point is shared
    among the four lines around it, so that the result changes smoothly as it moves.
    """
    for axis in range(3):
        lines = np.zeros((n_cells + 2, n_cells + 2, values.shape[1]))
        across, up = places[(axis + 1) % 3], places[(axis + 2) % 3]
        for reading in range(2):
            for point in range(len(up)):
                i, j = np.uint64(across[point]), np.uint64(up[point])
                next_i, next_j = i + np.uint64(1), j + np.uint64(1)
                u, v = across[point] - i, up[point] - j
                a, b, c, d = (1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v
                for k in range(values.shape[1]):
                    if reading:
                        near = a * lines[i, j, k] + b * lines[i, next_j, k]
                        far = c * lines[next_i, j, k] + d * lines[next_i, next_j, k]
                        out[axis, k, point] = near + far
                    else:
                        value = values[axis, k, point]
                        lines[i, j, k] += a * value
                        lines[i, next_j, k] += b * value
                        lines[next_i, j, k] += c * value
                        lines[next_i, next_j, k] += d * value
