"""Running a step over a batch on the GPU, as many clouds at a time as its memory holds."""

from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from ._errors import OutputTooLargeError, in_units, numbered
from ._kernels.cuda.arrays import is_array, on_gpu, to_gpu
from ._kernels.cuda.runtime import free_bytes
from ._kernels.cuda.tree import BYTES_PER_POINT
from ._mapping import chunks_of, sizes_of
from ._progress import with_progress
from ._typing import Batch
from ._validation import as_floats, check_all_values, float_type, mark_if_tiny

# Launches cost little beside this much work, and a chunk's features may be in main memory too.
_CHUNK_BYTES = 2**31
# Its rows in the tables, and the distance field that gives its pose.
_BYTES_PER_CLOUD = 10_000


def upload(clouds: Any) -> Batch:
    """Give a batch as floats on the GPU. One that is so already is not copied."""
    if on_gpu(clouds[0]):
        return as_floats(clouds) if is_array(clouds) else list(map(as_floats, clouds))
    if is_array(clouds):
        return mark_if_tiny(to_gpu(clouds, float_type(clouds[0])))
    moved = []
    for dtype, alike in groupby(clouds, float_type):
        block = to_gpu(np.concatenate(run := list(alike), dtype=dtype))
        edges = [0, *np.cumsum(sizes_of(run)).tolist()]
        moved += [mark_if_tiny(block[start:stop]) for start, stop in pairwise(edges)]
    return moved


def upload_checked(clouds: Batch) -> Batch:
    """Upload a batch, and check its values there."""
    check_all_values(moved := upload(clouds))
    return moved


def download(clouds: Any, out: Batch) -> None:
    """Copy a batch from the GPU into one of the same kind."""
    for source, target in [(clouds, out)] if is_array(out) else zip(clouds, out, strict=True):
        source.get(out=target)


def check_room_to_work(n_points: int) -> None:
    """Refuse a cloud too large to index."""
    if (needed := n_points * BYTES_PER_POINT) > (free := free_bytes()):
        raise OutputTooLargeError(
            f"The cloud of {n_points:,} points needs {in_units(needed)} of GPU memory to work "
            f"in, but {in_units(free)} is free. Cut it with spatial_blocks, thin it with "
            "PointSampler, or pass backend='cpu'."
        )


def map_on_gpu[Result](
    work: Callable[[range], Result],
    clouds: Batch,
    label: str | None,
    values_per_point: int = 0,
    values_per_cloud: int = 0,
) -> list[Result]:
    """Give ``work(chunk)`` for each run of clouds, where it holds so many floats of its own."""
    sizes = sizes_of(clouds)
    check_room_to_work(int(sizes.max()))
    n_values = clouds[0].shape[1] + values_per_point
    costs = sizes * (BYTES_PER_POINT + 8 * n_values) + _BYTES_PER_CLOUD + 8 * values_per_cloud

    def run(chunk: range) -> tuple[int, Result]:
        with numbered(chunk):
            return len(chunk), work(chunk)

    chunks = chunks_of(costs, min(free_bytes() // 2, _CHUNK_BYTES))
    return list(with_progress(map(run, chunks), len(clouds), label))
