"""Allocation and indexing of the arrays that kernels use."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.extending import intrinsic

from jetanneal.array_types import Float32Array, Float64Array, Int64Array
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.numba_internals import emit_aligned_matrix
from jetanneal.kernels.simd import BLOCK_BYTES, LANES_32

cast_unsigned = cast(Callable[[Any], int], np.uint32)
"""For an index within one event: it removes Numba's branch for negative indices."""


@compile_inline
def round_up_to_lanes(count: int) -> int:
    """The smallest multiple of `LANES_32` that is at least `count`."""
    return (count + LANES_32 - 1) & -LANES_32


@compile_inline
def compute_max_event_size(offsets: Int64Array) -> int:
    """The largest difference between consecutive `offsets`, or 0."""
    max_size = 0
    for i in range(len(offsets) - 1):
        max_size = max(max_size, offsets[i + 1] - offsets[i])
    return max_size


@intrinsic
def allocate_aligned(_typing: Any, row_count: Any, column_count: Any) -> Any:
    """An uninitialised float32 matrix that starts on a cache line, with one block of padding.

    Slicing and reshaping the result of `np.empty` would take longer than the allocation.
    """
    matrix_type = types.Array(types.float32, 2, "C")

    def emit_code(context: Any, builder: Any, _signature: Any, shape: Any) -> Any:
        return emit_aligned_matrix(context, builder, matrix_type, shape, BLOCK_BYTES)

    return matrix_type(types.intp, types.intp), emit_code


@compile_allocating
def allocate_aligned_zeros(row_count: int, column_count: int) -> Float32Array:
    """As `allocate_aligned`, filled with zeros."""
    matrix = allocate_aligned(row_count, column_count)
    for i in range(0, row_count * column_count, LANES_32):
        simd.store(matrix, (0, i), 0)
    return matrix


@compile_allocating
def ensure_capacity(matrix: Float64Array, row_count: int) -> Float64Array:
    """`matrix` if it has `row_count` rows, and otherwise a copy with twice `row_count`."""
    if row_count <= len(matrix):
        return matrix
    resized = np.empty((2 * row_count, matrix.shape[1]))
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            resized[row, column] = matrix[row, column]
    return resized
