"""Errors about users' input."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ._lazy import LazyClouds


class CloudError(ValueError):
    """A fault in one cloud. ``problem`` continues the sentence "Cloud 3 ..."."""

    #: Where a lazy batch reads the cloud from.
    source: str | None = None

    def __init__(self, problem: str, index: int = 0) -> None:
        super().__init__(problem, index)
        self.problem, self.index = problem, index

    def __str__(self) -> str:
        source = "" if self.source is None else f" ({self.source})"
        return f"Cloud {self.index}{source} {self.problem}"


class OutputTooLargeError(MemoryError, ValueError):
    """The result asked for would not fit in memory."""


def in_units(n_bytes: int) -> str:
    """Write an amount of memory for a message."""
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"


@contextmanager
def numbered(indices: Sequence[int], batch: object = None) -> Iterator[None]:
    """Name clouds by their place in the whole ``batch``, while working on ``indices`` of it."""
    try:
        yield
    except CloudError as error:
        error.index = int(indices[error.index])
        error.args = (error.problem, error.index)
        if isinstance(batch, LazyClouds):
            error.source = str(batch.sources[error.index])
        raise


def naming_sources(batch: Any) -> AbstractContextManager[None]:
    """Name the clouds of a lazy batch by where they are read from."""
    return numbered(range(len(batch)), batch)
