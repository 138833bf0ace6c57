"""Sorting down every lane of a (rows, LANES) float64 table at once, without branching.

The networks work on blocks of rows, which are sorted or merged within the CPU's registers.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import UniTuple
from numba.extending import intrinsic

from .._typing import Floats
from .jit import inner
from .simd import LANES, WIDE_LANES

BLOCK = 8
_REGISTER_LANES = WIDE_LANES // 4

Network = list[tuple[int, int]]


def _merging(rows: Sequence[int]) -> Network:
    """Give Batcher's exchanges that merge the two sorted halves of ``rows``."""
    if len(rows) == 2:
        return [(rows[0], rows[1])]
    last = zip(rows[1:-1:2], rows[2::2], strict=True)
    return [*_merging(rows[::2]), *_merging(rows[1::2]), *last]


def _sorting(rows: Sequence[int]) -> Network:
    half = len(rows) // 2
    return [*_sorting(rows[:half]), *_sorting(rows[half:]), *_merging(rows)] if half else []


def _on_blocks(network: Network) -> Any:
    """Make ``run(table, first_rows)``, which applies a network to the blocks that start there."""

    def run(typing: Any, table: Any, first_rows: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data = context.make_array(table)(context, builder, values[0]).data
            part, parts = ir.VectorType(ir.DoubleType(), _REGISTER_LANES), LANES // _REGISTER_LANES
            firsts, number = cgutils.unpack_tuple(builder, values[1]), ir.IntType(64)
            starts = [builder.gep(data, [builder.mul(row, number(LANES))]) for row in firsts]
            with cgutils.for_range(builder, number(parts)) as loop:

                def address(row: int) -> Any:
                    start = builder.bitcast(starts[row // BLOCK], part.as_pointer())
                    return builder.gep(
                        builder.gep(start, [loop.index]), [number(row % BLOCK * parts)]
                    )

                # Loading late and storing early keeps the rows in use within 16 registers.
                held: dict[int, Any] = {}
                uses = Counter(row for pair in network for row in pair)
                for pair in network:
                    a, b = (held.get(row) or builder.load(address(row), align=1) for row in pair)
                    for row, order in zip(pair, "<>", strict=True):
                        held[row] = builder.select(builder.fcmp_ordered(order, a, b), a, b)
                        uses[row] -= 1
                        if not uses[row]:
                            builder.store(held[row], address(row), align=1)

        return types.void(table, UniTuple(types.int64, len(first_rows))), emit

    return intrinsic(run)


_sort_block = _on_blocks(_sorting(range(BLOCK)))
_merge_blocks = _on_blocks(_merging(range(2 * BLOCK)))


@inner
def sort_rows(table: Floats, start: int, count: int) -> None:
    """Sort ``count`` rows, in whole blocks, by Batcher's merge exchange."""
    for row in range(start, start + count, BLOCK):
        _sort_block(table, (row,))
    top = BLOCK // 2
    while 2 * top < count:
        top *= 2
    bit = top
    while bit >= BLOCK:
        span, wanted, step = top, 0, bit
        while span >= bit:
            for row in range(0, count - step, BLOCK):
                if row & bit == wanted:
                    _merge_blocks(table, (start + row, start + row + step))
            span, wanted, step = span // 2, bit, span - bit
        bit //= 2


@inner
def keep_least(table: Floats, kept: int, new: int) -> None:
    """Leave in the first ``kept`` sorted rows the least of them and of ``new`` that follow.

    The new rows are sorted too, and no more than the kept. Their blocks stay sorted.
    """
    for row in range(0, new, BLOCK):
        _merge_blocks(table, (kept - BLOCK - row, kept + row))
    # The kept blocks now rise and then fall, which a bitonic merge sorts.
    step = BLOCK // 2
    while 2 * step < kept:
        step *= 2
    while step >= BLOCK:
        for back in range(0, kept - step, BLOCK):
            if back & step == 0:
                _merge_blocks(table, (kept - BLOCK - back - step, kept - BLOCK - back))
        step //= 2
