"""A Numba type for LLVM's fixed-width vectors, with Python's operators on it."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable


class VectorType(types.Type):
    """`lanes` values of one `dtype`. A vector of booleans is a mask."""

    def __init__(self, dtype: types.Type, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def find_common_vector_type(*operands: types.Type) -> VectorType | None:
    """The one vector type among operands that are otherwise scalars."""
    vectors = {operand for operand in operands if not isinstance(operand, types.Number)}
    vector = vectors.pop() if len(vectors) == 1 else None
    return vector if isinstance(vector, VectorType) else None


def broadcast_value(context: Any, builder: Any, value: Any, source: Any, vector: VectorType) -> Any:
    """Scalars take the vector's precision, so literals never widen float32 code."""
    if source == vector:
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    lane = context.cast(builder, value, source, vector.dtype)
    first = builder.insert_element(empty, lane, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), vector.lanes)(None))


def broadcast_operands(context: Any, builder: Any, values: Any, sources: Any) -> list[Any]:
    vector = find_common_vector_type(*sources)
    assert vector is not None
    return [
        broadcast_value(context, builder, *pair, vector)
        for pair in zip(values, sources, strict=True)
    ]


def call_llvm(builder: Any, name: str, returns: Any, arguments: Sequence[Any], vector: Any) -> Any:
    """Call the variant of the intrinsic `llvm.<name>` that takes this vector type."""
    suffix = f"v{vector.lanes}{'f' if vector.is_float else 'i'}{vector.dtype.bitwidth}"
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments)


def _define_binary_operator(
    functions: Sequence[Any], emit_code: Callable[..., Any], *, returns_mask: bool = False
) -> None:
    def build_typer(_context: Any) -> Any:
        def infer_result_type(left: Any, right: Any) -> VectorType | None:
            vector = find_common_vector_type(left, right)
            return VectorType(types.boolean, vector.lanes) if vector and returns_mask else vector

        return infer_result_type

    def lower_operation(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = broadcast_operands(context, builder, values, signature.args)
        return emit_code(builder, find_common_vector_type(*signature.args), *operands)

    for function in functions:
        type_callable(function)(build_typer)
        lower_builtin(function, VectorType, VectorType)(lower_operation)
        lower_builtin(function, VectorType, types.Number)(lower_operation)
        lower_builtin(function, types.Number, VectorType)(lower_operation)


def _define_arithmetic(name: str, float_instruction: str, integer_instruction: str) -> None:
    def emit_code(builder: Any, vector: VectorType, left: Any, right: Any) -> Any:
        return getattr(builder, float_instruction if vector.is_float else integer_instruction)(
            left, right
        )

    _define_binary_operator(
        [getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")], emit_code
    )


def _define_comparison(function: Any, symbol: str) -> None:
    def emit_code(builder: Any, vector: VectorType, left: Any, right: Any) -> Any:
        compare = builder.fcmp_ordered if vector.is_float else builder.icmp_signed
        return compare(symbol, left, right)

    _define_binary_operator([function], emit_code, returns_mask=True)


_define_arithmetic("add", "fadd", "add")
_define_arithmetic("sub", "fsub", "sub")
_define_arithmetic("mul", "fmul", "mul")
_define_arithmetic("truediv", "fdiv", "sdiv")
_define_arithmetic("and", "and_", "and_")
_define_arithmetic("or", "or_", "or_")
_define_arithmetic("lshift", "shl", "shl")
_define_arithmetic("rshift", "ashr", "ashr")
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")
