"""Working through a batch a portion at a time, here or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from operator import length_hint
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from ._cluster import uses_cluster
from ._errors import numbered
from ._kernels.cuda.arrays import on_gpu
from ._lazy import LazyClouds
from ._mapping import chunks_of, sizes_of, take
from ._progress import with_progress
from ._typing import Batch

# Enough to keep many threads busy, and small beside any machine's memory.
_POINTS_AT_ONCE = 2**19
# A task should outweigh its dispatch, and be cheap to repeat if its worker is lost.
_TASKS_PER_WORKER, _MOST_CLOUDS_IN_TASK = 4, 256


def needs_portions(clouds: Batch | LazyClouds, n_jobs: int | None) -> bool:
    """Tell whether a batch is to be read bit by bit, or shared out."""
    if isinstance(clouds, LazyClouds):
        return True
    return len(clouds) > 1 and uses_cluster(n_jobs) and not on_gpu(clouds[0])


def _portions(clouds: Batch | LazyClouds) -> Iterator[tuple[range, Any]]:
    if not isinstance(clouds, LazyClouds):
        chunks = chunks_of(sizes_of(clouds), _POINTS_AT_ONCE)
        yield from ((chunk, take(clouds, chunk)) for chunk in chunks)
        return
    held, n_points = [], 0
    for stop, cloud in enumerate(clouds, 1):
        held.append(cloud)
        n_points += length_hint(cloud, _POINTS_AT_ONCE)
        if n_points >= _POINTS_AT_ONCE or stop == len(clouds):
            yield range(stop - len(held), stop), held
            held, n_points = [], 0


def _work_through[Result](
    work: Callable[..., Result], clouds: Batch | LazyClouds, paired: Sequence[Any]
) -> Iterator[tuple[int, list[Result]]]:
    for chunk, portion in _portions(clouds):
        with numbered(chunk, clouds):
            yield len(chunk), [work(portion, *(own[chunk.start : chunk.stop] for own in paired))]


def _task[Result](
    work: Callable[..., Result], clouds: Batch | LazyClouds, paired: Sequence[Any], run: range
) -> tuple[int, list[Result]]:
    with numbered(run):
        return len(run), [result for _, (result,) in _work_through(work, clouds, paired)]


def _share_out[Result](
    work: Callable[..., Result], clouds: Batch | LazyClouds, paired: Sequence[Any]
) -> Iterator[tuple[int, list[Result]]]:
    n_tasks = max(_TASKS_PER_WORKER * effective_n_jobs(-1), len(clouds) // _MOST_CLOUDS_IN_TASK)
    edges = np.unique(np.arange(n_tasks + 1) * len(clouds) // n_tasks).tolist()
    # joblib would leave plain arguments on one worker, and they would be lost with it.
    tasks = (
        partial(_task, work, clouds[a:b], [own[a:b] for own in paired], range(a, b))
        for a, b in pairwise(edges)
    )
    parallel = Parallel(n_jobs=-1, batch_size=1, return_as="generator")
    yield from parallel(delayed(task)() for task in tasks)


def map_portions[Result](
    work: Callable[..., Result],
    clouds: Batch | LazyClouds,
    n_jobs: int | None,
    label: str | None,
    paired: Sequence[Any] = (),
) -> list[Result]:
    """Give ``work(some clouds, *their entries of each paired sequence)``, in order.

    ``work`` must pickle, and check its clouds: those of a lazy batch come straight from disk.
    """
    run = _share_out if needs_portions(clouds, n_jobs) and uses_cluster(n_jobs) else _work_through
    done = with_progress(run(work, clouds, paired), len(clouds), label)
    return [result for results in done for result in results]


def joined(parts: list[Any]) -> Any:
    """Join the portions' results, which are all lists or all arrays."""
    if isinstance(parts[0], list):
        return [result for part in parts for result in part]
    return np.concatenate(parts).view(type=type(parts[0]))
