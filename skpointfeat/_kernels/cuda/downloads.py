"""Copying large results from the GPU to main memory."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from ..._typing import Floats, Integers
from ..threads import each
from .runtime import cupy

_PIECE_BYTES = 2**22
_PIECES_AT_ONCE = 32


class Move(NamedTuple):
    """Rows on the GPU, and where they go."""

    #: Contiguous, of the target's type.
    source: Any
    target: Floats
    #: The target's row for each, if they are not in its order.
    rows: Integers | None = None


def download(moves: Iterable[Move], n_threads: int) -> None:
    """Copy through pinned memory, from which threads write to the targets.

    Mapping a fresh target's pages takes several times as long as the transfer itself.
    """
    for pieces in batched(_pieces(moves), _PIECES_AT_ONCE):
        staged = [piece._replace(source=_pinned(piece.source)) for piece in pieces]
        n_bytes = sum(piece.source.nbytes for piece in staged)
        list(each(_write, staged, min(n_threads, 1 + n_bytes // _PIECE_BYTES)))


def _pieces(moves: Iterable[Move]) -> Iterator[Move]:
    for source, target, rows in moves:
        length = max(_PIECE_BYTES * len(source) // source.nbytes, 1)
        for start in range(0, len(source), length):
            part = slice(start, start + length)
            place = (target[part], None) if rows is None else (target, rows[part])
            yield Move(source[part], *place)


def _pinned(source: Any) -> Floats:
    memory = cupy().cuda.alloc_pinned_memory(source.nbytes)
    staging = np.frombuffer(memory, np.uint8, source.nbytes).view(source.dtype)
    return source.get(out=staging.reshape(source.shape))


def _write(piece: Move) -> None:
    piece.target[... if piece.rows is None else piece.rows] = piece.source
