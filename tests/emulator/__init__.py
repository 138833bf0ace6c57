"""A stand-in for the ``cupy`` module, which runs the package's CUDA source on the CPU.

It shows that the kernels and their launches give the right numbers. It cannot show speed,
races between blocks, or anything about streams.
"""

from types import SimpleNamespace

import numpy as np

from .arrays import memory, ndarray
from .kernels import RawModule

__all__ = [
    "RawModule",
    "arange",
    "asarray",
    "cuda",
    "empty",
    "from_dlpack",
    "full",
    "get_default_memory_pool",
    "ndarray",
    "zeros",
]

cuda = SimpleNamespace(
    runtime=SimpleNamespace(
        getDeviceCount=lambda: 1,
        deviceSynchronize=lambda: None,
        getDeviceProperties=lambda device: {"name": b"Emulator"},
    ),
    Device=lambda: SimpleNamespace(id=0, mem_info=(memory.size - memory.used, memory.size)),
)


def get_default_memory_pool():
    return SimpleNamespace(
        free_bytes=lambda: 0,
        free_all_blocks=lambda: None,
        used_bytes=lambda: memory.used,
        total_bytes=lambda: memory.used,
        get_limit=lambda: memory.limit,
        set_limit=lambda size: setattr(memory, "limit", size),
    )


def empty(shape, dtype=float):
    values = np.empty(shape, dtype)
    # NaN or -1, so that reading what was never written shows.
    values.reshape(-1).view(np.uint8).fill(255)
    return ndarray(values)


def zeros(shape, dtype=float):
    return ndarray(np.zeros(shape, dtype))


def full(shape, fill_value, dtype=None):
    return ndarray(np.full(shape, fill_value, dtype))


def arange(start, dtype=None):
    return ndarray(np.arange(start, dtype=dtype))


def asarray(a, dtype=None, order=None):
    if isinstance(a, ndarray):
        return a.astype(dtype or a.dtype, order=order or "K", copy=False)
    values = np.array(a, dtype, order=order or "K")
    assert values.dtype.kind in "biuf" and values.dtype.isnative, (
        f"Unsupported dtype {values.dtype}"
    )
    return ndarray(values)


def from_dlpack(array):
    return ndarray(np.from_dlpack(array))
