"""Turning the normals of a cloud along with its points."""

from typing import Any

import numpy as np

from ._errors import CloudError, numbered
from ._kernels.cuda.arrays import to_host
from ._parameters import is_integer, require
from ._typing import Batch, Floats

_ROWS_TO_INSPECT, _FEWEST_ROWS = 64, 8
# Wide enough for normals saved with two decimals.
_UNIT_LENGTH = 0.01


def check_normals(normals: Any, n_columns: int | None = None) -> None:
    """Require a ``normals`` parameter that fits clouds of ``n_columns``, if that is known."""
    if normals is None or normals is False:
        return
    accepted = "None, False, or the first of three columns after x, y and z"
    require(is_integer(normals, 3), "normals", normals, accepted)
    if n_columns is not None:
        require(normals + 3 <= n_columns, "normals", normals, f"{accepted} (of {n_columns})")


def refuse_undeclared_normals(cloud: Floats, normals: int | None) -> None:
    """Raise if three channels are plainly unit vectors, and ``normals`` says nothing."""
    if normals is not None or cloud.shape[1] < 6 or len(cloud) < _FEWEST_ROWS:
        return
    some_rows = to_host(cloud[:: -(-len(cloud) // _ROWS_TO_INSPECT), 3:])
    squares = np.square(some_rows, dtype=np.float64)
    lengths = np.sqrt(squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:])
    # Failed estimates of normals are often stored as zeros.
    unit = np.abs(lengths - 1) < _UNIT_LENGTH
    for first in 3 + np.flatnonzero(
        (unit | (lengths == 0)).all(axis=0) & (unit.mean(axis=0) > 0.8)
    ):
        values = to_host(cloud[:, int(first) : int(first) + 3])
        # One-hot codes and a uniform colour can have unit length too.
        one_hot, uniform = (np.sort(values, axis=1)[:, 1] == 0).all(), (values == values[0]).all()
        if (values < 0).any() or not (one_hot or uniform):
            raise CloudError(
                f"has unit vectors in columns {first} to {first + 2}, which would not turn with "
                f"its points. Pass normals={first}, or normals=False if they are not normals."
            )


def refuse_any_undeclared_normals(clouds: Batch, normals: int | None) -> None:
    """Do that for each cloud of a batch."""
    for index, cloud in enumerate(clouds if normals is None and clouds[0].shape[1] >= 6 else ()):
        with numbered([index]):
            refuse_undeclared_normals(cloud, normals)


def turn_normals(cloud: Floats, rotation: Floats, normals: int | None) -> None:
    """Rotate a cloud's declared normals in place."""
    if normals:
        cloud[:, normals : normals + 3] = cloud[:, normals : normals + 3] @ rotation.T
