"""Checks on which device holds a user's data."""

from typing import Any

import numpy as np

from ._errors import CloudError
from ._kernels.cuda.arrays import on_gpu
from ._kernels.cuda.runtime import cupy


def _is_held_by_gpu(item: Any) -> bool:
    """Tell whether this is a CuPy array or a CUDA tensor."""
    return not isinstance(item, np.ndarray) and (
        on_gpu(item) or getattr(item, "is_cuda", False) is True
    )


def in_main_memory(labels: Any) -> Any:
    """Give labels that are on a GPU as a NumPy array, and any others as they are."""
    if not _is_held_by_gpu(labels):
        return labels
    return labels.get() if on_gpu(labels) else labels.cpu().numpy()


def refuse_gpu(item: Any, index: int) -> None:
    """Refuse a cloud or a batch that is on a GPU, for a step that runs on the CPU."""
    if _is_held_by_gpu(item):
        raise CloudError(
            "is on a GPU, but reached a step that runs on the CPU. Only the neural heads take such "
            "clouds, and the aligner, the embedder, the cones and PointPooling with "
            "backend='cupy'. For any other step, move them with cupy.asnumpy or tensor.cpu().",
            index,
        )


def check_devices(clouds: list[Any]) -> None:
    """Require every cloud to be in main memory, or every one on the current GPU."""
    current = cupy().cuda.Device().id if on_gpu(clouds[0]) else None
    for index, cloud in enumerate(clouds):
        if on_gpu(cloud) != (current is not None):
            places = ["in main memory", "on a GPU"][:: 1 if on_gpu(cloud) else -1]
            raise CloudError(
                f"is {places[1]}, but the clouds before it are {places[0]}. Move them all to one.",
                index,
            )
        if current is not None and (own := cloud.device.id) != current:
            raise CloudError(
                f"is on GPU {own}, but CuPy is using GPU {current}. Move it, or work inside "
                f"`with cupy.cuda.Device({own}):`.",
                index,
            )
