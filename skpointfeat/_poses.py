"""Standing a cloud upright, and sets of poses to pool over."""

from itertools import permutations, product
from typing import Any

import numpy as np

from ._allocation import empty_batch
from ._kernels.cuda.arrays import on_gpu
from ._kernels.cuda.batch import Clouds
from ._kernels.cuda.local import LocalClouds
from ._kernels.local import centre
from ._normals import turn_normals
from ._parameters import as_number_array, is_among, require
from ._typing import Batch, Floats
from ._validation import float_type

#: The quarter turn that takes each axis to +z.
UPRIGHT = {
    "x": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "z": np.eye(3),
    None: np.eye(3),
}
SIGNED_PERMUTATIONS = np.array(
    [
        np.diag(signs)[list(order)]
        for order in permutations(range(3))
        for signs in product((1.0, -1.0), repeat=3)
    ]
)
_CUBE = SIGNED_PERMUTATIONS[np.linalg.det(SIGNED_PERMUTATIONS) > 0]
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


def _is_exact(matrix: Floats) -> bool:
    """Swapping and negating axes is exact anywhere. Other turns lose least about the centroid."""
    return bool(np.count_nonzero(matrix) == 3)


def in_pose(cloud: Floats, matrix: Floats, normals: int | None) -> Floats:
    """Give a turned copy of a cloud."""
    turned = np.array(cloud, float_type(cloud))
    turned[:, :3] = (cloud[:, :3] if _is_exact(matrix) else centre(turned).points) @ matrix.T
    turn_normals(turned, matrix, normals)
    return turned


def batch_in_pose(clouds: Batch, matrix: Floats, normals: int | None) -> Batch:
    """Give a turned copy of a batch. On the GPU, it must hold floats."""
    if not on_gpu(clouds[0]):
        turned = [in_pose(cloud, matrix, normals) for cloud in clouds]
        return np.stack(turned) if isinstance(clouds, np.ndarray) else turned
    given, copies = Clouds(clouds), Clouds(out := empty_batch(clouds, clouds[0].shape[1]))
    given.copy_to(copies)
    if _is_exact(matrix):
        copies.turn_columns(0, matrix)
    else:
        copies.set_points(LocalClouds(given).centred(matrix))
    if normals:
        copies.turn_columns(normals, matrix)
    return out
