"""Explicit vector code for kernels.

A vector holds `VECTOR_BYTES`, which follows the CPU that Numba compiles for: no kernel may assume
a lane count. A block holds 64 bytes on every CPU, and LLVM splits it into native registers.
Operators work lane by lane and broadcast scalars.
Loads and stores are not bounds-checked: pad arrays to a multiple of the lane count.
"""

from contextlib import suppress
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from jetanneal.kernels.decorators import compile_inline
from jetanneal.kernels.simd_types import (
    VectorType,
    broadcast_operands,
    broadcast_value,
    call_llvm,
    find_common_vector_type,
)


def _select_vector_bytes(cpu_features: str) -> int:
    """One register with AVX-512 or AVX2. On Arm, two registers: it has twice as many as AVX2."""
    return 64 if "+avx512f" in cpu_features.split(",") else 32


def _get_cpu_features() -> str:
    """The features that Numba compiles for. NUMBA_CPU_NAME changes them only if it is "generic"."""
    if config.CPU_FEATURES is not None:
        return str(config.CPU_FEATURES)
    with suppress(RuntimeError):  # LLVM cannot list the features of some CPUs.
        return str(binding.get_host_cpu_features().flatten()) if config.ENABLE_AVX else ""
    return ""


Vector = Any
VECTOR_BYTES = _select_vector_bytes(_get_cpu_features())
LANES_32 = VECTOR_BYTES // 4
LANES_64 = VECTOR_BYTES // 8
BLOCK_BYTES = 64
"""A block is a vector of fixed width, for data whose shape must not depend on the CPU."""
BLOCK_LANES_32 = BLOCK_BYTES // 4
BLOCK_LANES_64 = BLOCK_BYTES // 8


def _get_vector_type(dtype: Any, byte_count: int) -> VectorType:
    return VectorType(dtype, byte_count * 8 // dtype.bitwidth)


def _emit_item_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        parts = [(values[1], index_type)]
    indices = [context.cast(builder, index, source, types.intp) for index, source in parts]
    return cgutils.get_item_pointer(context, builder, array_type, array, indices)


def _emit_vector_pointer(
    context: Any, builder: Any, signature: Any, values: Any, vector: Any
) -> Any:
    item_pointer = _emit_item_pointer(context, builder, signature, values)
    return builder.bitcast(item_pointer, context.get_value_type(vector).as_pointer())


def _define_load(byte_count: int) -> Any:
    def infer_load(_typing: Any, array: Any, index: Any) -> Any:
        """The vector that starts at `array[index]`; `index` is an integer or a tuple of them."""
        vector = _get_vector_type(array.dtype, byte_count)

        def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pointer = _emit_vector_pointer(context, builder, signature, values, vector)
            return builder.load(pointer, align=1)

        return vector(array, index), emit_code

    return intrinsic(infer_load)


def _define_splat(byte_count: int) -> Any:
    def infer_splat(_typing: Any, value: Any) -> Any:
        """A vector with `value` in every lane, of that value's type."""
        vector = _get_vector_type(types.unliteral(value), byte_count)

        def emit_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return broadcast_value(context, builder, values[0], value, vector)

        return vector(value), emit_code

    return intrinsic(infer_splat)


load, load_block = _define_load(VECTOR_BYTES), _define_load(BLOCK_BYTES)
splat, splat_block = _define_splat(VECTOR_BYTES), _define_splat(BLOCK_BYTES)


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector or a block from `array[index]` on. A scalar fills one vector."""
    vector = _get_vector_type(array.dtype, VECTOR_BYTES)
    if isinstance(value, VectorType):
        vector = VectorType(array.dtype, value.lanes)

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = broadcast_value(context, builder, values[2], value, vector)
        pointer = _emit_vector_pointer(context, builder, signature, values, vector)
        builder.store(lanes, pointer, align=1)

    return types.void(array, index, value), emit_code


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]` into the cache. Any index is safe."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(
            _emit_item_pointer(context, builder, signature, values), cgutils.voidptr_t
        )
        read_access, max_locality, data_cache = map(cgutils.int32_t, (0, 3, 1))
        arguments = [address, read_access, max_locality, data_cache]
        function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0"),
            arguments,
        )

    return types.void(array, index), emit_code


@intrinsic
def lane_numbers(_typing: Any, like: Any) -> Any:
    """0, 1, 2, ... in a vector of the same type as `like`."""

    def emit_code(context: Any, _builder: Any, _signature: Any, _values: Any) -> Any:
        return context.get_value_type(like)(list(range(like.lanes)))

    return like(like), emit_code


@intrinsic
def lane(_typing: Any, vector: Any, index: Any) -> Any:
    """The value in one lane."""

    def emit_code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.extract_element(values[0], values[1])

    return vector.dtype(vector, types.intp), emit_code


@intrinsic
def where(_typing: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    vector = find_common_vector_type(if_true, if_false)

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = broadcast_operands(context, builder, values[1:], signature.args[1:])
        return builder.select(values[0], *choices)

    return vector and (vector(mask, if_true, if_false), emit_code)


def _define_selection(symbol: str) -> Any:
    # A compare and a select is one instruction on x86; llvm.minnum also tests for NaN.
    def infer_selection(_typing: Any, left: Any, right: Any) -> Any:
        vector: Any = find_common_vector_type(left, right)

        def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first, second = broadcast_operands(context, builder, values, signature.args)
            compare = builder.fcmp_ordered if vector.is_float else builder.icmp_signed
            return builder.select(compare(symbol, first, second), first, second)

        return vector(left, right), emit_code

    return intrinsic(infer_selection)


def _define_elementwise(name: str) -> Any:
    def infer_elementwise(_typing: Any, vector: Any) -> Any:
        def emit_code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return call_llvm(builder, name, values[0].type, values, vector)

        return vector(vector), emit_code

    return intrinsic(infer_elementwise)


def _define_reduction(float_name: str, integer_name: str) -> Any:
    def infer_reduction(_typing: Any, vector: Any) -> Any:
        def emit_code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            lane = values[0].type.element
            name = float_name if vector.is_float else integer_name
            arguments = [lane(-0.0), *values] if name == "fadd" else values
            result = call_llvm(builder, f"vector.reduce.{name}", lane, arguments, vector)
            if vector.is_float:
                result.fastmath.add("reassoc")
                result.fastmath.add("nnan")
            return result

        return vector.dtype(vector), emit_code

    return intrinsic(infer_reduction)


minimum = _define_selection("<")
maximum = _define_selection(">")
absolute = _define_elementwise("fabs")
sqrt = _define_elementwise("sqrt")
rint = _define_elementwise("rint")
total = _define_reduction("fadd", "add")
lowest = _define_reduction("fmin", "smin")
highest = _define_reduction("fmax", "smax")


@intrinsic
def reinterpret(_typing: Any, vector: Any) -> Any:
    """The bits of floats as integers of the same width, or the reverse."""
    other = getattr(types, f"{'int' if vector.is_float else 'float'}{vector.dtype.bitwidth}")
    result = VectorType(other, vector.lanes)

    def emit_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(vector), emit_code


@intrinsic
def bits(_typing: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def emit_code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit_code


@intrinsic
def first_bit(_typing: Any, integer: Any) -> Any:
    """The position of the lowest set bit."""

    def emit_code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return integer(integer), emit_code


@compile_inline
def first(vector: Vector) -> Any:
    return lane(vector, 0)
