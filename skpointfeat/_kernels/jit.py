"""How kernels are compiled.

Kernels are serial and release the GIL. Callers spread them over plain threads, because
none of numba's threading layers is safe under both fork and threads.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from numba.core import types
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCE_DIGEST = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
)


class _Callee(CPUDispatcher):
    """A function as compiled code calls it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would compile it again for each constant, even a variable's first value.
        return super().get_call_template(tuple(map(unliteral, args)), kws)


class _Kernel(CPUDispatcher):
    """A function as Python calls it. That needs a wrapper, which is slow to compile."""

    @cached_property
    def _unwrapped(self) -> Any:
        return _callee(self.py_func, _nrt=True)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._unwrapped)


def _callee(function: Any, **options: bool) -> Any:
    return _Callee(function, targetoptions=_OPTIONS | options | {"no_cpython_wrapper": True})


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, cached on disk where a folder is writable."""
    # numba misses edits to callees in other files, but it names cache entries by this.
    function.__qualname__ += f"_{_SOURCE_DIGEST:08x}"
    compiled = _Kernel(function, targetoptions=_OPTIONS | {"_nrt": True})
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate.

    Reference counting is off: its atomic updates make threads fight over shared arrays.
    """
    return cast(Function, _callee(function, _nrt=False, forceinline=True))
