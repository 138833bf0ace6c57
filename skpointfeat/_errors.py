"""Errors about users' input."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class CloudError(ValueError):
    """A fault in one cloud. ``problem`` continues the sentence "Cloud 3 ..."."""

    def __init__(self, problem: str, index: int = 0) -> None:
        super().__init__(problem, index)
        self.problem, self.index = problem, index

    def __str__(self) -> str:
        return f"Cloud {self.index} {self.problem}"


class OutputTooLargeError(MemoryError, ValueError):
    """The result asked for would not fit in memory."""


@contextmanager
def numbered(indices: Sequence[int]) -> Iterator[None]:
    """Name clouds by their place in the whole batch, while working on ``indices`` of it."""
    try:
        yield
    except CloudError as error:
        error.index = int(indices[error.index])
        error.args = (error.problem, error.index)
        raise
