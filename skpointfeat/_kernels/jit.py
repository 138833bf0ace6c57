"""How kernels are compiled.

Kernels are serial and release the GIL. Callers spread them over plain threads, because
none of numba's threading layers is safe under both fork and threads.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCE_DIGEST = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, cached on disk where a folder is writable."""
    # numba misses edits to callees in other files, but it names cache entries by this.
    function.__qualname__ += f"_{_SOURCE_DIGEST:08x}"
    try:
        return cast(Function, numba.njit(cache=True, _nrt=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(_nrt=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate.

    Reference counting is off: its atomic updates make threads fight over shared arrays.
    """
    return cast(
        Function,
        numba.njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function),
    )
