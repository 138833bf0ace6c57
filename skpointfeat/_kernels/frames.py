"""The axes along which a cloud's surfaces lie."""

import numpy as np

from .._typing import Floats
from .jit import kernel

_SWEEPS = 12


@kernel
def square_up(moments: Floats, axes: Floats, n_free: int) -> None:
    """Turn the first ``n_free`` rows of ``axes`` until many 3 x 3 matrices are most diagonal.

    ``moments`` is the (9, 9) mean of their outer products. This is Jacobi's method for a set of
    matrices, where the best turn of two axes has a closed form.
    """
    for _ in range(_SWEEPS if n_free > 2 else 1):
        for p in range(n_free):
            for q in range(p + 1, n_free):
                both = 0j
                for row in range(9):
                    for column in range(9):
                        term = moments[row, column] + 0j
                        for i in (row // 3, row % 3, column // 3, column % 3):
                            term *= complex(axes[p, i], axes[q, i])
                        both += term
                angle = np.arctan2(both.imag, both.real) / 4
                cos, sin = np.cos(angle), np.sin(angle)
                for i in range(3):
                    a, b = axes[p, i], axes[q, i]
                    axes[p, i], axes[q, i] = cos * a + sin * b, cos * b - sin * a
