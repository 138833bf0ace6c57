"""Preparing a network's input on several threads."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched

from .._kernels.threads import each

_BURST_BYTES = 2**25


def in_bursts[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], bytes_each: int, n_threads: int
) -> Iterator[tuple[Job, Result]]:
    """Yield each job with its result, preparing many at a time.

    Preparing and using them in turn keeps our threads from competing with torch's.
    """
    for taken in batched(jobs, n_threads * max(_BURST_BYTES // bytes_each, 1)):
        yield from zip(taken, list(each(work, taken, n_threads)), strict=True)
