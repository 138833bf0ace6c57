"""Finding equal points."""

import numpy as np

from .._typing import Floats, Integers
from .jit import kernel


def first_copies(points: Floats) -> Integers:
    """For each row of (n, 3) ``points``, give the first row that equals it."""
    n_bits, first = (2 * len(points) - 1).bit_length(), np.empty(len(points), np.int32)
    _hash_rows(points, np.full(1 << n_bits, -1, np.int32), 64 - n_bits, first)
    return first


@kernel
def _hash_rows(points: Floats, slots: Integers, shift: int, first: Integers) -> None:
    for i in range(len(points)):
        code = np.uint64(0)
        for axis in range(3):
            code ^= np.float64(points[i, axis] + 0.0).view(np.uint64)  # -0.0 becomes 0.0
            code = (code ^ (code >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.intp(code >> np.uint64(shift))
        while slots[slot] >= 0:
            j = slots[slot]
            x, y, z = points[j, 0], points[j, 1], points[j, 2]
            if x == points[i, 0] and y == points[i, 1] and z == points[i, 2]:
                break
            slot = (slot + 1) & (len(slots) - 1)
        else:
            slots[slot] = i
        first[i] = slots[slot]
