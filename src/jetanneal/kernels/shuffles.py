"""Permutations and partial sums of the lanes of float32 blocks. A quad is four adjacent lanes."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from jetanneal.kernels.simd import BLOCK_LANES_32
from jetanneal.kernels.simd_types import VectorType

_TRANSPOSITION = [lane % 4 * 4 + lane // 4 for lane in range(BLOCK_LANES_32)]


def _emit_shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    """Select `lanes` from the concatenation of `first` and `second`."""
    pattern = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
    return builder.shuffle_vector(first, second, pattern)


def _emit_quad_sums(builder: Any, vectors: Sequence[Any]) -> Any:
    """Lane 4 i + j is the sum of quad i of `vectors[j]`. No value crosses a quad, which is fast."""
    count = vectors[0].type.count
    even = [i + lane for i in range(0, count, 4) for lane in (0, 2, count, count + 2)]

    def add_pairs(a: Any, b: Any) -> Any:
        odd = [lane + 1 for lane in even]
        return builder.fadd(_emit_shuffle(builder, a, b, even), _emit_shuffle(builder, a, b, odd))

    return add_pairs(add_pairs(*vectors[:2]), add_pairs(*vectors[2:]))


def _define_permutation(lanes: Sequence[int]) -> Any:
    def infer_permutation(_typing: Any, block: Any) -> Any:
        def emit_code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return _emit_shuffle(builder, values[0], values[0], lanes)

        return block(block), emit_code

    return intrinsic(infer_permutation)


repeat_first_quad = _define_permutation([lane % 4 for lane in range(BLOCK_LANES_32)])
transpose_quads = _define_permutation(_TRANSPOSITION)
"""The transpose of a 4 x 4 matrix that has one row in each quad."""


@intrinsic
def sum_quads(_typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sum of each of the sixteen quads of the blocks a, b, c and d."""

    def emit_code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        sums = _emit_quad_sums(builder, values)
        return _emit_shuffle(builder, sums, sums, _TRANSPOSITION)

    return a(a, b, c, d), emit_code


@intrinsic
def sum_vectors(_typing: Any, vectors: Any) -> Any:
    """A block whose lane i is the total of `vectors[i]`, or 0. Its length is a multiple of 4."""

    def emit_code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        elements, rows = cgutils.unpack_tuple(builder, values[0]), []
        for start in range(0, len(elements), 4):
            sums = _emit_quad_sums(builder, elements[start : start + 4])
            quad_lanes = (range(i, i + 4) for i in range(0, sums.type.count, 4))
            quads = [_emit_shuffle(builder, sums, sums, lanes) for lanes in quad_lanes]
            rows.append(reduce(builder.fadd, quads))
        rows += [rows[0].type(None)] * (4 - len(rows))
        front = _emit_shuffle(builder, rows[0], rows[1], range(8))
        back = _emit_shuffle(builder, rows[2], rows[3], range(8))
        return _emit_shuffle(builder, front, back, range(BLOCK_LANES_32))

    return VectorType(vectors.dtype.dtype, BLOCK_LANES_32)(vectors), emit_code
