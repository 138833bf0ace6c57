"""Handing arrays to torch."""

from typing import Any

import torch

from .._kernels.cuda.arrays import on_gpu


def as_tensor(array: Any) -> torch.Tensor:
    """Give a tensor on the same memory as a NumPy or CuPy array."""
    return torch.from_dlpack(array) if on_gpu(array) else torch.from_numpy(array)
