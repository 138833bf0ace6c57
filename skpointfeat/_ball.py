"""Evenly spread points in the unit ball."""

import numpy as np

from ._typing import Floats

# Powers of the root of x^4 = x + 1 step through the cube more evenly than other numbers.
_STEP = 1.2207440846057596 ** -np.arange(1.0, 4.0)


def ball_points(count: int, shift: Floats | float) -> Floats:
    """Map a Kronecker sequence that starts at ``shift`` into the ball, keeping volumes."""
    volume, height, turn = ((np.arange(count)[:, None] * _STEP + shift) % 1).T
    z = 2 * height - 1
    ring, angle = np.sqrt(1 - z * z), 2 * np.pi * turn
    return np.cbrt(volume)[:, None] * np.column_stack(
        [ring * np.cos(angle), ring * np.sin(angle), z]
    )
