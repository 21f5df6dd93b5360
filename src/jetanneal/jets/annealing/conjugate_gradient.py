"""A preconditioned conjugate gradient solver for sparse symmetric matrices of 3 x 3 blocks.

A block is one SIMD block: a 4 x 4 matrix whose last row and column are 0. The three unknowns of
a cluster occupy one quad. Unlike a factorisation, an iteration is linear in the block count.
"""

from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float32Array, Int64Array
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned_zeros, cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.kernels.shuffles import repeat_first_quad, sum_quads, transpose_quads
from jetanneal.kernels.simd import BLOCK_LANES_32, Vector

# The residual norm is insensitive to clusters of small weight, so the maximum norm of the
# preconditioned residual must also converge, to this multiple of the tolerance.
_MAX_NORM_TOLERANCE_FACTOR = 3
_MIN_SQUARED_NORM = 1e-34
_SOLUTION_ROW, _RESIDUAL_ROW, _DIRECTION_ROW, _PRODUCT_ROW = range(4)


class BlockMatrix(NamedTuple):
    diagonal: Float32Array
    pairs: Int64Array
    """The row and the column of each block above the diagonal."""
    couplings: Float32Array


class _InterleavedMatrix(NamedTuple):
    """Block rows interleaved in groups of four, and zero-padded to equal length in each group.

    This gives four independent accumulators, and a quarter of the mispredicted loop exits.
    """

    group_starts: Int64Array
    columns: Int64Array
    blocks: Float32Array


@compile_allocating
def solve_conjugate_gradient(
    matrix: BlockMatrix, right_hand_side: Float32Array, tolerance: float, max_iterations: int
) -> Float32Array:
    """Solve A x = `right_hand_side` to a relative `tolerance`. x is row 0 of the result."""
    size = right_hand_side.shape[1]
    inverses = allocate_aligned_zeros(size // 4, BLOCK_LANES_32)
    workspace = allocate_aligned_zeros(4, size)
    for k in range(len(matrix.diagonal)):
        _invert_block(matrix.diagonal, k, inverses)
    for i in range(0, size, BLOCK_LANES_32):
        simd.store(workspace, (_RESIDUAL_ROW, i), simd.load_block(right_hand_side, (0, i)))
    _run_iterations(_interleave_rows(matrix), inverses, workspace, tolerance, max_iterations)
    return workspace


@compile_allocating
def _interleave_rows(matrix: BlockMatrix) -> _InterleavedMatrix:
    diagonal, pairs, couplings = matrix
    group_count = (len(diagonal) + 3) // 4
    lengths, starts = np.zeros(4 * group_count, np.int64), np.zeros(group_count + 1, np.int64)
    for pair in range(len(pairs)):
        lengths[pairs[pair, 0]] += 1
        lengths[pairs[pair, 1]] += 1
    next_slots = lengths
    for group in range(group_count):
        k = 4 * group
        max_length = max(lengths[k], lengths[k + 1], lengths[k + 2], lengths[k + 3])
        starts[group + 1] = starts[group] + 4 * (1 + max_length)
        for row in range(4):
            next_slots[k + row] = starts[group] + row
    columns, blocks = (
        np.zeros(starts[-1], np.int64),
        allocate_aligned_zeros(starts[-1], BLOCK_LANES_32),
    )
    rows = _InterleavedMatrix(starts, columns, blocks)
    for k in range(len(diagonal)):
        _append_block(rows, next_slots, k, k, simd.load_block(diagonal, (k, 0)))
    for pair in range(len(pairs)):
        k, other, block = pairs[pair, 0], pairs[pair, 1], simd.load_block(couplings, (pair, 0))
        _append_block(rows, next_slots, k, other, block)
        _append_block(rows, next_slots, other, k, transpose_quads(block))
    return rows


@compile_inline
def _append_block(
    rows: _InterleavedMatrix, next_slots: Int64Array, row: int, column: int, block: Vector
) -> None:
    block_index = cast_unsigned(next_slots[cast_unsigned(row)])
    rows.columns[block_index] = column
    simd.store(rows.blocks, (block_index, 0), block)
    next_slots[cast_unsigned(row)] += 4


@compile_subroutine
def _run_iterations(
    matrix: _InterleavedMatrix,
    inverses: Float32Array,
    workspace: Float32Array,
    tolerance: float,
    max_iterations: int,
) -> None:
    size = workspace.shape[1]
    squared_norm = squared_norm_limit = max_norm_limit = 0.0
    for iteration in range(max_iterations):
        previous_squared_norm = squared_norm
        squared_norm, max_norm = _apply_preconditioner(inverses, workspace)
        if iteration == 0:
            squared_norm_limit = tolerance * tolerance * squared_norm
            max_norm_limit = _MAX_NORM_TOLERANCE_FACTOR * tolerance * max_norm
        if not (
            squared_norm > _MIN_SQUARED_NORM
            and (squared_norm > squared_norm_limit or max_norm > max_norm_limit)
        ):
            break
        direction_coefficient = squared_norm / previous_squared_norm if iteration else 0.0
        for i in range(0, size, BLOCK_LANES_32):
            direction = (
                simd.load_block(workspace, (_PRODUCT_ROW, i))
                + simd.load_block(workspace, (_DIRECTION_ROW, i)) * direction_coefficient
            )
            simd.store(workspace, (_DIRECTION_ROW, i), direction)
        curvature = _multiply_matrix(matrix, workspace)
        if not curvature > 0:
            break
        for i in range(0, size, BLOCK_LANES_32):
            _add_multiple(workspace, _SOLUTION_ROW, _DIRECTION_ROW, i, squared_norm / curvature)
            _add_multiple(workspace, _RESIDUAL_ROW, _PRODUCT_ROW, i, -squared_norm / curvature)


@compile_inline
def _add_multiple(
    workspace: Float32Array, target_row: int, source_row: int, i: int, multiple: float
) -> None:
    simd.store(
        workspace,
        (target_row, i),
        simd.load_block(workspace, (target_row, i))
        + simd.load_block(workspace, (source_row, i)) * multiple,
    )


@compile_inline
def _invert_block(blocks: Float32Array, k: int, inverses: Float32Array) -> None:
    """Invert the symmetric block `k` by cofactors, for the block-Jacobi preconditioner."""
    block, inverse = blocks[k], inverses[k]
    a, b, c = np.float64(block[0]), np.float64(block[1]), np.float64(block[2])
    d, e, f = np.float64(block[5]), np.float64(block[6]), np.float64(block[10])
    cofactor_0, cofactor_1, cofactor_2 = d * f - e * e, c * e - b * f, b * e - c * d
    scale = 1 / (a * cofactor_0 + b * cofactor_1 + c * cofactor_2)
    inverse[0] = cofactor_0 * scale
    inverse[1] = inverse[4] = cofactor_1 * scale
    inverse[2] = inverse[8] = cofactor_2 * scale
    inverse[5] = (a * f - c * c) * scale
    inverse[6] = inverse[9] = (b * c - a * e) * scale
    inverse[10] = (a * d - b * b) * scale


@compile_inline
def _multiply_block(
    blocks: Float32Array, block: int, workspace: Float32Array, row: int, k: int
) -> Vector:
    """The elementwise products of a block and the unknowns of cluster `k`, before `sum_quads`."""
    return simd.load_block(blocks, (block, 0)) * repeat_first_quad(
        simd.load_block(workspace, (row, 4 * k))
    )


@compile_inline
def _apply_preconditioner(inverses: Float32Array, workspace: Float32Array) -> tuple[float, float]:
    """Set product = D^-1 residual. Returns residual . product, and max |product|."""
    dot = maxima = simd.splat_block(np.float32(0))
    for k in range(0, len(inverses), 4):
        product = sum_quads(
            _multiply_block(inverses, k, workspace, _RESIDUAL_ROW, k),
            _multiply_block(inverses, k + 1, workspace, _RESIDUAL_ROW, k + 1),
            _multiply_block(inverses, k + 2, workspace, _RESIDUAL_ROW, k + 2),
            _multiply_block(inverses, k + 3, workspace, _RESIDUAL_ROW, k + 3),
        )
        simd.store(workspace, (_PRODUCT_ROW, 4 * k), product)
        dot += product * simd.load_block(workspace, (_RESIDUAL_ROW, 4 * k))
        maxima = simd.maximum(maxima, simd.absolute(product))
    return simd.total(dot), simd.highest(maxima)


@compile_inline
def _multiply_matrix(matrix: _InterleavedMatrix, workspace: Float32Array) -> float:
    """Set product = A direction. Returns direction . product."""
    starts, columns, blocks = matrix
    dot = zero = simd.splat_block(np.float32(0))
    for group in range(len(starts) - 1):
        a = b = c = d = zero
        for slot in range(cast_unsigned(starts[group] // 4), cast_unsigned(starts[group + 1] // 4)):
            block_index = 4 * slot
            a += _multiply_block(
                blocks, block_index, workspace, _DIRECTION_ROW, columns[block_index]
            )
            b += _multiply_block(
                blocks, block_index + 1, workspace, _DIRECTION_ROW, columns[block_index + 1]
            )
            c += _multiply_block(
                blocks, block_index + 2, workspace, _DIRECTION_ROW, columns[block_index + 2]
            )
            d += _multiply_block(
                blocks, block_index + 3, workspace, _DIRECTION_ROW, columns[block_index + 3]
            )
        product = sum_quads(a, b, c, d)
        simd.store(workspace, (_PRODUCT_ROW, BLOCK_LANES_32 * group), product)
        dot += product * simd.load_block(workspace, (_DIRECTION_ROW, BLOCK_LANES_32 * group))
    return simd.total(dot)
