"""Vector functions that move values between lanes: packing, and transposing."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .simd import INT32, LANES, Vector, as_vector, chooser, pick_lanes, vector_address

# For each 8-bit mask, the lanes that are set, moved to the front.
_SET_LANES_FIRST = np.argsort(
    1 - np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little"),
    kind="stable",
).astype(np.uint8)


def _append(context: Any, builder: Any, signature: Any, values: Any, arrange: Any) -> Any:
    """Store ``arrange(start, order)`` for each 8 lanes, advancing by those that are set.

    LLVM's own compressing store branches on every lane unless the CPU has AVX-512.
    """
    table_type = types.Array(types.uint8, 2, "C")
    table = context.make_constant_array(builder, table_type, _SET_LANES_FIRST)
    eight = ir.VectorType(ir.IntType(8), 8)
    orders = builder.bitcast(
        context.make_array(table_type)(context, builder, table).data, eight.as_pointer()
    )
    mask = builder.bitcast(values[2], ir.IntType(LANES))
    cursor = vector_address(context, builder, signature, values, INT32)
    count = ir.IntType(64)(0)
    for start in range(0, LANES, 8):
        byte = builder.trunc(builder.lshr(mask, mask.type(start)), ir.IntType(8))
        byte = builder.zext(byte, count.type)
        order = builder.load(builder.gep(orders, [byte]), align=1)
        packed = arrange(start, builder.zext(order, ir.VectorType(INT32, 8)))
        address = builder.bitcast(builder.gep(cursor, [count]), packed.type.as_pointer())
        builder.store(packed, address, align=1)
        count = builder.add(count, builder.ctpop(byte))
    return count


@intrinsic
def append_values(typing: Any, array: Any, index: Any, mask: Any, vector: Any) -> Any:
    """Write the masked float32 lanes side by side from ``array[index]``; give their count.

    Up to ``LANES`` entries are overwritten.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def arrange(start: int, order: Any) -> Any:
            packed = part = pick_lanes(builder, values[3], range(start, start + 8))
            for lane in map(INT32, range(8)):
                moved = builder.extract_element(part, builder.extract_element(order, lane))
                packed = builder.insert_element(packed, moved, lane)
            return packed

        return _append(context, builder, signature, values, arrange)

    fits = array.dtype == vector.dtype == types.float32
    return (types.int64(array, index, mask, vector), emit) if fits else None


@intrinsic
def append_positions(typing: Any, array: Any, index: Any, mask: Any, first: Any) -> Any:
    """Like ``append_values``, for the int32 numbers ``first + lane``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def arrange(start: int, order: Any) -> Any:
            base = as_vector(context, builder, values[3], first, Vector(types.int32, 8))
            return builder.add(order, builder.add(base, order.type([start] * 8)))

        return _append(context, builder, signature, values, arrange)

    return (types.int64(array, index, mask, first), emit) if array.dtype == types.int32 else None


@intrinsic
def store_columns(typing: Any, table: Any, rows: Any, column: Any, four: Any) -> Any:
    """Write four float64 vectors to ``table[rows[:LANES], column : column + 4]``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        numbers = context.make_array(rows)(context, builder, values[1]).data
        vectors, stored = cgutils.unpack_tuple(builder, values[3]), Vector(table.dtype, 4)

        def mix(a: Any, b: Any, *choices: list[int]) -> list[Any]:
            return [builder.shuffle_vector(a, b, ir.VectorType(INT32, 4)(c)) for c in choices]

        def write(value: Any, lane: int, step: int) -> None:
            row = builder.load(builder.gep(numbers, [INT32(lane)]))
            index = [row, builder.add(values[2], values[2].type(step))]
            item = cgutils.get_item_pointer(context, builder, table, array, index)
            builder.store(value, builder.bitcast(item, value.type.as_pointer()), align=1)

        for start in range(0, LANES, 4):
            a, b, c, d = (
                pick_lanes(builder, vector, range(start, start + 4)) for vector in vectors
            )
            pairs = (mix(*pair, [0, 4, 2, 6], [1, 5, 3, 7]) for pair in ((a, b), (c, d)))
            for odd, pair in enumerate(zip(*pairs, strict=True)):
                for half, row in enumerate(mix(*pair, [0, 1, 4, 5], [2, 3, 6, 7])):
                    row, lane = builder.fptrunc(row, context.get_value_type(stored)), start + odd
                    if table.layout == "C":
                        write(row, lane + 2 * half, 0)
                    else:
                        for step in range(4):
                            write(builder.extract_element(row, INT32(step)), lane + 2 * half, step)

    return (types.void(table, rows, types.int64, four), emit) if rows.dtype == types.int64 else None


@intrinsic
def least_of_rows(typing: Any, square: Any) -> Any:
    """Give the least value in each run of 16 in an array of 256, faster than row by row."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row_type = context.get_value_type(signature.return_type)
        data = context.make_array(square)(context, builder, values[0]).data
        first = builder.bitcast(data, row_type.as_pointer())
        rows = [builder.load(builder.gep(first, [INT32(i)]), align=1) for i in range(LANES)]
        while (half := len(rows) // 2) > 0:
            low = [lane for lane in range(2 * LANES) if lane // half % 2 == 0]
            halves = [ir.VectorType(INT32, LANES)([i + by for i in low]) for by in (0, half)]
            rows = [
                chooser("<")(builder, *(builder.shuffle_vector(a, b, lanes) for lanes in halves))
                for a, b in zip(rows[::2], rows[1::2], strict=True)
            ]
        return rows[0]

    return Vector(square.dtype)(square), emit
