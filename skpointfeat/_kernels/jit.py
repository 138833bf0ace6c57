"""How kernels are compiled.

Kernels are serial and release the GIL. Callers spread them over plain threads, because
none of numba's threading layers is safe under both fork and threads.
"""

import gc
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCE_DIGEST = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
)


class _Unfinished(JITCodeLibrary):
    """Code that is only ever linked into a kernel, which optimises and assembles all of it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), func.__qualname__)
        self.state.flags.no_compile = True
        return super().compile_extra(func)


class _Callee(CPUDispatcher):
    """A function as compiled code calls it."""

    def add_overload(self, cres: Any) -> None:
        # Callers look a function up by its entry point, which need not be machine code.
        self.overloads[cres.signature.args] = cres._replace(entry_point=cres.fndesc)
        self.targetctx.insert_user_function(cres.fndesc, cres.fndesc, [cres.library])

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would compile it again for each constant, even a variable's first value.
        return super().get_call_template(tuple(map(unliteral, args)), kws)


class _Kernel(CPUDispatcher):
    """A function as Python calls it. That needs a wrapper, which is slow to compile."""

    @global_compiler_lock
    def compile(self, sig: Any) -> Any:
        # Compiling makes so many objects that collections would take an eighth of its time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(sig)
        finally:
            if collecting:
                gc.enable()

    @cached_property
    def _unwrapped(self) -> Any:
        return _callee(self.py_func, _nrt=True)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._unwrapped)


def _callee(function: Any, **options: bool) -> Any:
    chosen = _OPTIONS | options | {"no_cpython_wrapper": True}
    return _Callee(function, targetoptions=chosen, pipeline_class=_CalleeCompiler)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, cached on disk where a folder is writable."""
    # numba misses edits to callees in other files, but it names cache entries by this.
    function.__qualname__ += f"_{_SOURCE_DIGEST:08x}"
    compiled = _Kernel(function, targetoptions=_OPTIONS | {"_nrt": True})
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate.

    Reference counting is off: its atomic updates make threads fight over shared arrays.
    """
    return cast(Function, _callee(function, _nrt=False, forceinline=True))
