"""Short vectors for numba kernels, as generic LLVM that is lowered for any CPU.

Vectors take ``+ - * /``, ``< <= > >=``, ``&``, ``abs``, ``min`` and ``max`` lane by lane. A
scalar operand is cast to the vector's type and repeated. The functions here can only be called
from compiled code, and none checks bounds: arrays are padded so that whole vectors fit.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.core.types.containers import BaseTuple
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .._typing import Floats
from .jit import kernel

LANES = 16
_CPU_FEATURES = (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
#: The float32 lanes that fill two registers.
WIDE_LANES = 32 if "+avx512f" in _CPU_FEATURES else 16

INT32 = ir.IntType(32)


def whole_vectors(count: int) -> int:
    """Round up to a multiple of ``LANES``."""
    return (count + LANES - 1) // LANES * LANES


@kernel
def aligned_floats(count: int) -> Floats:
    """Allocate float32 values on a cache line, so that no vector straddles two."""
    values = np.empty(count + LANES, np.float32)
    skip = -np.int64(values.ctypes.data) % 64 // 4
    return values[skip : skip + count]


def aligned_rows(count: int, dtype: Any = np.float64) -> Floats:
    """Allocate (count, LANES) values on a cache line, from Python."""
    return np.ndarray((count, LANES), dtype, aligned_floats(2 * count * LANES))


class Vector(types.Type):
    """The numba type of ``width`` values of one ``dtype``."""

    def __init__(self, dtype: Any, width: int = LANES) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Vector({dtype}, {width})")


_TAGS = Vector(types.int64)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.width))


def pick_lanes(builder: Any, value: Any, lanes: Any) -> Any:
    """Emit a vector of some of another's lanes."""
    lanes = list(lanes)
    return builder.shuffle_vector(value, value, ir.VectorType(INT32, len(lanes))(lanes))


def as_vector(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    """Emit a vector as it is, or a scalar repeated."""
    if isinstance(given, Vector):
        return value
    scalar = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(context.get_value_type(vector)(None), scalar, INT32(0))
    return pick_lanes(builder, first, [0] * vector.width)


def _call(builder: Any, name: str, *operands: Any) -> Any:
    vector = operands[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(vector, [vector] * len(operands)),
        f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}",
    )
    return builder.call(function, operands)


def _lanewise(function: Any, emit: Callable[..., Any], arity: int, mask: bool = False) -> Any:
    """Teach numba ``function`` on vectors, with ``emit(builder, *operands)`` as its code."""

    def vector_among(*given: Any) -> Any:
        vectors = {kind for kind in given if isinstance(kind, Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def result(*given: Any) -> Any:
        vector = vector_among(*given)
        return Vector(types.boolean, vector.width) if vector and mask else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = vector_among(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(as_vector(context, builder, *pair, vector) for pair in pairs))

    # numba reads the arity from the typing function's own signature.
    typers = (lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c))
    type_callable(function)(lambda context: typers[arity - 1])
    for kinds in np.ndindex(*[2] * arity):
        if any(kinds):
            lower_builtin(function, *(Vector if k else types.Number for k in kinds))(lower)
    return function


def _declare(arity: int, emit: Callable[..., Any]) -> Any:
    def compiled_only(*operands: Any) -> Any:
        raise TypeError("Vector functions exist only in compiled code.")

    return _lanewise(compiled_only, emit, arity)


def _compare(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def chooser(symbol: str) -> Callable[..., Any]:
    """Give an emitter of each lane's lesser value, for "<", or its greater, for ">"."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


_lanewise(operator.add, ir.IRBuilder.fadd, 2)
_lanewise(operator.sub, ir.IRBuilder.fsub, 2)
_lanewise(operator.mul, ir.IRBuilder.fmul, 2)
_lanewise(operator.truediv, ir.IRBuilder.fdiv, 2)
_lanewise(operator.and_, ir.IRBuilder.and_, 2)
_lanewise(operator.lt, _compare("<"), 2, mask=True)
_lanewise(operator.le, _compare("<="), 2, mask=True)
_lanewise(operator.gt, _compare(">"), 2, mask=True)
_lanewise(operator.ge, _compare(">="), 2, mask=True)
_lanewise(abs, lambda builder, a: _call(builder, "fabs", a), 1)
_lanewise(min, chooser("<"), 2)
_lanewise(max, chooser(">"), 2)

sqrt = _declare(1, lambda builder, a: _call(builder, "sqrt", a))
floor = _declare(1, lambda builder, a: _call(builder, "floor", a))
#: ``a * b + c``
fma = _declare(3, lambda builder, a, b, c: _call(builder, "fmuladd", a, b, c))


def _reduction(combine: Callable[..., Any]) -> Any:
    def reduce(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = values[0]
            while (half := value.type.count // 2) > 0:
                low, high = range(half), range(half, 2 * half)
                value = combine(
                    builder, pick_lanes(builder, value, low), pick_lanes(builder, value, high)
                )
            return builder.extract_element(value, INT32(0))

        return vector.dtype(vector), emit

    return intrinsic(reduce)


least = _reduction(chooser("<"))
greatest = _reduction(chooser(">"))
total = _reduction(ir.IRBuilder.fadd)


def vector_address(
    context: Any, builder: Any, signature: Any, values: Any, vector_type: Any
) -> Any:
    """Point at ``array[index]``, which are the first two arguments, as a vector."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, BaseTuple):
        pairs = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    else:
        pairs = zip([values[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    array = context.make_array(array_type)(context, builder, values[0])
    item = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(item, vector_type.as_pointer())


def loader(width: int) -> Any:
    """Make a ``load`` of so many lanes."""

    def load(typing: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            loaded = context.get_value_type(signature.return_type)
            return builder.load(
                vector_address(context, builder, signature, values, loaded), align=1
            )

        return (Vector(array.dtype, width)(array, index), emit) if array.layout == "C" else None

    return intrinsic(load)


#: ``load(array, index)`` reads the lanes that start at ``array[index]``.
load = loader(LANES)
load_wide = loader(WIDE_LANES)


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the lanes from ``array[index]`` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = vector_address(context, builder, signature, values, values[2].type)
        builder.store(values[2], address, align=1)

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, index, vector), emit) if fits else None


@intrinsic
def repeat(typing: Any, scalar: Any) -> Any:
    """Make a vector with ``scalar`` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return as_vector(context, builder, values[0], scalar, signature.return_type)

    return Vector(scalar)(scalar), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Take the vector ``chosen`` where ``mask`` is set, and ``other`` elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest = as_vector(context, builder, values[2], other, chosen)
        return builder.select(values[0], values[1], rest)

    return chosen(mask, chosen, other), emit


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """Turn a mask into an integer with one bit for each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def first_bit(typing: Any, number: Any) -> Any:
    """Give the position of the lowest set bit of a non-zero integer."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@intrinsic
def count_bits(typing: Any, number: Any) -> Any:
    """Give how many bits of an integer are set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), emit


@intrinsic
def lane_value(typing: Any, vector: Any, lane: Any) -> Any:
    """Read one lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return vector.dtype(vector, types.int64), emit


def _converter(dtype: Any, instruction: Callable[..., Any]) -> Any:
    def convert(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return instruction(builder, values[0], context.get_value_type(signature.return_type))

        return Vector(dtype, vector.width)(vector), emit

    return intrinsic(convert)


#: For whole numbers only.
as_int32 = _converter(types.int32, ir.IRBuilder.fptosi)
from_int32 = _converter(types.float32, ir.IRBuilder.sitofp)
as_float32 = _converter(types.float32, ir.IRBuilder.fptrunc)
as_float64 = _converter(types.float64, ir.IRBuilder.fpext)


@intrinsic
def tagged(typing: Any, vector: Any, mask: Any, tag: Any) -> Any:
    """Put the number ``tag`` in the low bits, ``mask``, of float64 lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, number = (as_vector(context, builder, v, types.int64, _TAGS) for v in values[1:])
        high = builder.and_(builder.bitcast(values[0], low.type), builder.not_(low))
        return builder.bitcast(builder.or_(high, number), values[0].type)

    return vector(vector, types.int64, types.int64), emit


@intrinsic
def tags(typing: Any, vector: Any, mask: Any) -> Any:
    """Read what ``tagged`` wrote."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low = as_vector(context, builder, values[1], types.int64, _TAGS)
        return builder.and_(builder.bitcast(values[0], low.type), low)

    return _TAGS(vector, types.int64), emit


@intrinsic
def gather(typing: Any, array: Any, index: Any, steps: Any) -> Any:
    """Read each lane from so many ``steps`` past ``array[index]``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        found = context.get_value_type(signature.return_type)(None)
        first = vector_address(context, builder, signature, values, found.type.element)
        for lane in map(INT32, range(LANES)):
            item = builder.gep(first, [builder.extract_element(values[2], lane)])
            found = builder.insert_element(found, builder.load(item), lane)
        return found

    return (Vector(array.dtype)(array, index, steps), emit) if array.layout == "C" else None
