"""Kernels for a sum of vector-valued linear splines, one for each variable.

`knots` has shape (variable, knot), in ascending order. `knot_embeddings` has shape
(variable, knot, dimension), and holds the spline's value at each knot as one SIMD vector.
"""

import numpy as np

from jetanneal.array_types import Float32Array, Float64Array, Int64Array
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline, compile_kernel

SEGMENT_COUNT = simd.BLOCK_LANES_64
MAX_DIMENSIONS = simd.BLOCK_LANES_32


@compile_kernel
def compute_knot_positions(rows: Float64Array, knots: Float64Array) -> Float32Array:
    """The fractional knot index of each value in `rows`: 2.5 is midway between knots 2 and 3."""
    knot_positions = np.empty(rows.shape, np.float32)
    for i in range(len(rows)):
        for j in range(len(knots)):
            value = max(rows[i, j], knots[j, 0])
            segment = simd.first_bit(
                simd.bits(simd.load_block(knots, (j, 1)) > value) | 1 << SEGMENT_COUNT
            )
            if segment == SEGMENT_COUNT:
                knot_positions[i, j] = SEGMENT_COUNT
            else:
                start = knots[j, segment]
                knot_positions[i, j] = segment + (value - start) / (knots[j, segment + 1] - start)
    return knot_positions


@compile_kernel
def interpolate_splines(
    knot_positions: Float32Array, row_indices: Int64Array, knot_embeddings: Float32Array
) -> Float32Array:
    """The sum of the splines for each of `row_indices`, as (row, dimension)."""
    points = np.empty((len(row_indices), MAX_DIMENSIONS), np.float32)
    for i in range(len(row_indices)):
        point, row = simd.splat_block(np.float32(0)), knot_positions[row_indices[i]]
        for j in range(len(row)):
            segment, fraction = _split_position(row[j])
            start = simd.load_block(knot_embeddings, (j, segment, 0))
            point += start + fraction * (
                simd.load_block(knot_embeddings, (j, segment + 1, 0)) - start
            )
        simd.store(points, (i, 0), point)
    return points


@compile_kernel
def backpropagate_interpolation(
    knot_positions: Float32Array, row_indices: Int64Array, point_gradients: Float32Array
) -> Float32Array:
    """The transpose of `interpolate_splines`: the gradient with respect to `knot_embeddings`."""
    knot_gradients = np.zeros(
        (knot_positions.shape[1], SEGMENT_COUNT + 1, MAX_DIMENSIONS), np.float32
    )
    for i in range(len(row_indices)):
        gradient, row = simd.load_block(point_gradients, (i, 0)), knot_positions[row_indices[i]]
        for j in range(len(row)):
            segment, fraction = _split_position(row[j])
            start, end = (j, segment, 0), (j, segment + 1, 0)
            simd.store(
                knot_gradients,
                start,
                simd.load_block(knot_gradients, start) + (gradient - fraction * gradient),
            )
            simd.store(
                knot_gradients, end, simd.load_block(knot_gradients, end) + fraction * gradient
            )
    return knot_gradients


@compile_inline
def _split_position(position: np.float32) -> tuple[int, np.float32]:
    """The segment index of `position`, and the fraction within that segment."""
    segment = max(min(int(position), SEGMENT_COUNT - 1), 0)
    return segment, position - np.float32(segment)
