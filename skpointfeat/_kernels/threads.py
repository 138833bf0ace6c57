"""Plain threads for kernels that release the GIL."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

_PARTS_PER_THREAD = 8


def each[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Iterator[Result]:
    """Yield ``work(item)`` in order. No thread outlives the call, so forking stays safe.

    joblib's threads would add 10 ms of polling to every call.
    """
    if n_threads == 1 or len(items) < 2:
        yield from map(work, items)
    else:
        with ThreadPoolExecutor(n_threads) as pool:
            yield from pool.map(work, items)


def in_parts(work: Callable[[int, int], None], count: int, n_threads: int) -> None:
    """Run ``work(start, stop)`` over ``range(count)``, in enough parts to even out."""
    parts = 1 if n_threads == 1 else min(count, _PARTS_PER_THREAD * n_threads)
    runs = [(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
    list(each(lambda run: work(*run), runs, n_threads))
