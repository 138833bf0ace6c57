"""Room for results, on the device where the input is."""

import math
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
import psutil

from ._errors import OutputTooLargeError, in_units
from ._kernels.cuda.arrays import is_array, library_of, on_gpu
from ._kernels.cuda.runtime import free_bytes
from ._typing import Batch
from ._validation import float_type, mark_if_tiny

_ALWAYS_FITS = 2**26
_STREAM_INSTEAD = (
    "For many clouds, pass this step as PointPooling(features=...), which runs it on a few at "
    "a time. For one large cloud, use fewer points (PointSampler), fewer columns or float32."
)


def check_fits_in_memory(n_bytes: int, cure: str, gpu: bool = False) -> None:
    """Refuse an output larger than the free memory."""
    if n_bytes <= _ALWAYS_FITS:
        return
    if n_bytes > (free := free_bytes() if gpu else psutil.virtual_memory().available):
        raise OutputTooLargeError(
            f"The output would take {in_units(n_bytes)}, but {in_units(free)} of "
            f"{'GPU ' * gpu}memory is free. {cure}"
        )


def empty_batch(clouds: Batch, width: int, n_rows: Callable[[int], int] = int) -> Batch:
    """Make a batch of the same kind, with ``n_rows(n_points)`` rows for each cloud."""
    library, gpu = library_of(clouds[0]), on_gpu(clouds[0])
    if is_array(clouds):
        shape, dtype = (len(clouds), n_rows(len(clouds[0])), width), float_type(clouds[0])
        check_fits_in_memory(math.prod(shape) * dtype.itemsize, _STREAM_INSTEAD, gpu)
        return mark_if_tiny(library.empty(shape, dtype))
    # A list's clouds share one block, which the system maps far faster than many small ones.
    kinds = [((n_rows(len(cloud)), width), float_type(cloud)) for cloud in clouds]
    sizes = [-(-shape[0] * width * dtype.itemsize // 8) * 8 for shape, dtype in kinds]
    check_fits_in_memory(sum(sizes), _STREAM_INSTEAD, gpu)
    block = library.empty(sum(sizes), np.uint8)

    def view(shape: tuple[int, int], dtype: Any, at: int) -> Any:
        return block[at : at + shape[0] * width * dtype.itemsize].view(dtype).reshape(shape)

    places = zip(kinds, accumulate(sizes, initial=0), strict=False)
    return [
        mark_if_tiny(view(*kind, at) if gpu else np.ndarray(*kind, block, at))
        for kind, at in places
    ]
