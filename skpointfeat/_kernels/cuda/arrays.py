"""Arrays that may be on either device. NumPy's functions hand CuPy's arrays on to CuPy."""

import sys
from typing import Any

import numpy as np

from ..._typing import Floats
from .runtime import cupy


def on_gpu(array: Any) -> bool:
    """Tell whether this is a CuPy array, without importing CuPy."""
    return "cupy" in sys.modules and isinstance(array, getattr(sys.modules["cupy"], "ndarray", ()))


def is_array(value: Any) -> bool:
    """Tell whether this is an array of NumPy or of CuPy."""
    return isinstance(value, np.ndarray) or on_gpu(value)


def library_of(array: Any) -> Any:
    """Give the module that makes arrays on the same device."""
    return cupy() if on_gpu(array) else np


def to_host(array: Any) -> Floats:
    """Give an array as NumPy's."""
    return array.get() if on_gpu(array) else array


def to_gpu(array: Any, dtype: Any = None) -> Any:
    """Give an array as a contiguous one of CuPy's."""
    return cupy().asarray(array, dtype, order="C")


def beside(other: Any, array: Any) -> Any:
    """Give ``array`` on the device where ``other`` is."""
    return cupy().asarray(array) if on_gpu(other) else to_host(array)
