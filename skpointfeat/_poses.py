"""Sets of poses to pool over."""

from itertools import permutations, product
from typing import Any

import numpy as np

from ._kernels.local import centre
from ._normals import turn_normals
from ._parameters import as_number_array, is_among, require
from ._typing import Floats
from ._validation import float_type

_SIGNED_PERMUTATIONS = np.array(
    [
        np.diag(signs)[list(order)]
        for order in permutations(range(3))
        for signs in product((1.0, -1.0), repeat=3)
    ]
)
_CUBE = _SIGNED_PERMUTATIONS[np.linalg.det(_SIGNED_PERMUTATIONS) > 0]
_NAMED = {
    "half_turns": _CUBE[:4][_CUBE[:4, 2, 2] == 1],
    "quarter_turns": _CUBE[_CUBE[:, 2, 2] == 1],
    "flips": _CUBE[:4],
    "cube": _CUBE,
}


def pose_matrices(poses: Any) -> Floats | None:
    """Read a ``poses`` parameter as an (n, 3, 3) array."""
    if poses is None:
        return None
    if is_among(poses, _NAMED):
        return _NAMED[poses].copy()
    matrices = as_number_array(poses, (3, 3))
    valid = matrices is not None and np.allclose(
        matrices @ matrices.swapaxes(1, 2), np.eye(3), atol=1e-5
    )
    require(valid, "poses", poses, f"None, one of {list(_NAMED)}, or (n, 3, 3) orthogonal matrices")
    return np.asarray(matrices)


def in_pose(cloud: Floats, matrix: Floats, normals: int | None) -> Floats:
    """Give a turned copy of a cloud."""
    turned = np.array(cloud, float_type(cloud))
    # Swapping and negating axes is exact anywhere. Other turns lose least about the centroid.
    exact = np.count_nonzero(matrix) == 3
    turned[:, :3] = (cloud[:, :3] if exact else centre(turned).points) @ matrix.T
    turn_normals(turned, matrix, normals)
    return turned
