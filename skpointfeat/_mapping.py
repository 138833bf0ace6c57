"""Running a step over the clouds of a batch."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from joblib import cpu_count

from ._cluster import in_dask_task
from ._errors import numbered
from ._kernels.cuda.arrays import is_array
from ._kernels.threads import each
from ._lazy import LazyClouds
from ._progress import with_progress
from ._typing import Batch, Integers

# A few clouds' worth: enough to outweigh a call's overhead, and their features stay small.
CHUNK_POINTS = 8192


def thread_count(n_jobs: int | None) -> int:
    """Read ``n_jobs`` as scikit-learn does: None is 1, and -1 is every core."""
    # On a cluster, the other cores have tasks of their own.
    if n_jobs is None or (n_jobs < 0 and in_dask_task()):
        return 1
    return int(n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1))


def take(clouds: Any, indices: Sequence[int]) -> Any:
    """Give some clouds as a batch of the same kind."""
    if not (is_array(clouds) or isinstance(clouds, LazyClouds)):
        return [clouds[index] for index in indices]
    return clouds[indices.start : indices.stop] if isinstance(indices, range) else clouds[indices]


def sizes_of(clouds: Batch) -> Integers:
    """Give the number of points in each cloud."""
    if is_array(clouds):
        return np.full(len(clouds), len(clouds[0]))
    return np.array([len(cloud) for cloud in clouds])


def chunks_of(sizes: Integers, most: int) -> list[range]:
    """Cut a batch into runs whose ``sizes`` add up to ``most`` at most, or of one cloud."""
    chunks, start, held = [], 0, 0
    for index, size in enumerate(sizes.tolist()):
        if held and held + size > most:
            chunks.append(range(start, index))
            start, held = index, 0
        held += size
    return [*chunks, range(start, len(sizes))]


def map_chunks[Result](
    work: Callable[[range, int], Result],
    clouds: Batch,
    n_jobs: int | None,
    label: str | None,
    whole_clouds: bool = False,
    in_turn: bool = False,
    light: bool = False,
) -> list[Result]:
    """Give ``work(chunk, n_threads)`` for each run of a few clouds, in order.

    Threads take a chunk each, except that a cloud large enough to hold up the rest is
    given all of them, unless ``work`` can only handle ``whole_clouds``. With ``in_turn``,
    every chunk is given them all, and starts in the calling thread. ``light`` work, which is
    mostly copying, gets longer runs.
    """
    n_threads = thread_count(n_jobs)
    if len(clouds) == 1 and n_threads == 1 and label is None:
        return [work(range(1), 1)]
    sizes = sizes_of(clouds)
    share = int(sizes.sum()) // (4 * n_threads)
    longest = 8 * CHUNK_POINTS if light else CHUNK_POINTS
    chunks = chunks_of(sizes, longest if n_threads == 1 else min(longest, share))
    most = 0 if in_turn else np.inf if whole_clouds else max(share, CHUNK_POINTS // 2)
    large = [chunk for chunk in chunks if sizes[chunk.start] > most]
    small = [chunk for chunk in chunks if sizes[chunk.start] <= most]

    def run(chunk: range, n_inner: int = 1) -> Result:
        with numbered(chunk):
            return work(chunk, n_inner)

    def results() -> Iterator[Result]:
        yield from each(run, small, n_threads)
        yield from (run(chunk, n_threads) for chunk in large)

    counted = zip(map(len, small + large), results(), strict=True)
    done = dict(zip(small + large, with_progress(counted, len(clouds), label), strict=True))
    return [done[chunk] for chunk in chunks]
