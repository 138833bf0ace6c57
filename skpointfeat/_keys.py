"""Digests of all that a cached result depends on: the cloud, the fitted steps and the code."""

import platform
import sys
from hashlib import sha256
from pathlib import Path
from typing import Any

import joblib
import numba
import numpy as np
import scipy

from ._typing import Floats

# Neither these nor the columns that a step passes through change what it computes.
_IRRELEVANT = {"n_jobs", "verbose", "n_features_in_", "channel_names_in_"}


def _source_digest() -> bytes:
    here = Path(__file__).parent
    paths = sorted([*here.glob("[!.]*.py"), *here.glob("_kernels/[!.]*.py")])
    return sha256(b"".join(path.read_bytes() for path in paths)).digest()


# Read on import: a later edit changes the files, but not the code that is running.
_CODE = _source_digest(), platform.machine(), np.__version__, scipy.__version__, numba.__version__


def state_of(step: Any) -> tuple[str, dict[str, Any]]:
    """Give what decides the output of a built-in step: its parameters, and what it has fitted."""
    state = {name: value for name, value in vars(step).items() if name not in _IRRELEVANT}
    return type(step).__name__, state


def work_key(*settings: Any) -> bytes:
    """Name the work that this version of the code does with some plain values."""
    version = sys.modules[__package__].__version__
    return str(joblib.hash((_CODE, version, settings), "sha1")).encode()


def cloud_key(cloud: Floats) -> bytes:
    """Name a cloud by its shape, type and values."""
    digest = sha256(f"{cloud.shape}{cloud.dtype.str}".encode())
    digest.update(np.ascontiguousarray(cloud).view(np.uint8).data)
    return digest.digest()
