"""Finding a device, sizing work to its memory, and launching kernels."""

from functools import cache
from typing import Any

import numpy as np

from ..._extras import import_extra
from .source import BLOCK, GROUP, cuda_source

OPTIONS = ("--std=c++17",)
# Enough work for one launch to fill the largest device. More would only hold memory.
_STRIP_BYTES, _STRIP_POINTS = 2**29, 2**20


def cupy() -> Any:
    """Give the CuPy module."""
    return import_extra("cupy", "cuda12", "cuda13")


def require_device() -> None:
    """Raise unless CuPy is installed and sees a GPU."""
    try:
        cupy().cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise RuntimeError(
            f"backend='cupy' needs an NVIDIA GPU, but CuPy finds none ({error}). Check the driver "
            "with nvidia-smi, or pass backend='cpu'."
        ) from error


def free_bytes() -> int:
    """Give the device memory that CuPy can still take, including what its pool holds idle."""
    pool = cupy().get_default_memory_pool()
    free = cupy().cuda.Device().mem_info[0] + pool.free_bytes()
    return int(min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free)


def strips(run: range, bytes_each: int) -> list[range]:
    """Cut a run of points into strips whose working arrays take a share of the free memory."""
    length = min(max(min(free_bytes() // 4, _STRIP_BYTES) // bytes_each, 1), _STRIP_POINTS)
    return [run[start : start + length] for start in range(0, len(run), length)]


def blocks_for(count: int, each: int) -> int:
    """Give the number of blocks that cover ``count`` items."""
    return -(-int(count) // each)


@cache
def _compiled(library: Any) -> Any:
    return library.RawModule(code=cuda_source(), options=OPTIONS)


@cache
def _kernel(library: Any, name: str) -> Any:
    return _compiled(library).get_function(name)


def launch(name: str, grid: tuple[int, ...], *arguments: Any, threads: int = BLOCK) -> None:
    """Run a kernel on the current stream. Its integer parameters must all be ``Long``."""
    passed = [np.int64(a) if isinstance(a, int | np.integer) else a for a in arguments]
    _kernel(cupy(), name)(tuple(map(int, grid)), (threads,), tuple(passed))


def launch_each(name: str, count: int, *arguments: Any, copies: int = 1) -> None:
    """Run a kernel with a thread for each of ``count`` items, which is its first parameter."""
    launch(name, (blocks_for(count, GROUP), copies), count, *arguments, threads=GROUP)
