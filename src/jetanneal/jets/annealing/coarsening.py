"""A dense event as weights on a grid, on which the solver does most of its iterations.

The solver only needs sums sum_x w f(x) of smooth functions. Interpolating f from the grid turns
each into a sum over the nodes, with the weights sum_x w L_node(x).
"""

import math

import numpy as np

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Chart,
    Geometry,
    compute_chart_position,
    convert_chart_position,
    get_position,
    set_point,
)
from jetanneal.jets.annealing.geometry.binning import BinnedPoints, sort_points
from jetanneal.jets.annealing.geometry.grid import (
    LAGRANGE_COEFFICIENTS,
    MARGIN,
    STENCIL,
    is_chart_nonsmooth,
)
from jetanneal.jets.annealing.points import compute_query_radius, copy_points
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, allocate_aligned_zeros, cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.simd import BLOCK_LANES_32, LANES_32, Vector

# A wider kernel is treated as this sharp, because wrapped phi limits its smoothness.
_MIN_SHARPNESS = 1.6
# The grid is expected to have at most this many nodes for each that receives weight.
_MAX_SPARSITY = 1.5
# A nonsmooth c has nearly degenerate minima, and coarsening can change which one is found. It is
# then limited to large events, so that collinear splitting does not affect those without pile-up.
_MIN_NONSMOOTH_POINT_COUNT = 6000
_LAGRANGE_ROW, _LINEAR_ROW = range(2)
_COEFFICIENTS = np.pad(LAGRANGE_COEFFICIENTS, ((0, 0), (0, BLOCK_LANES_32 - STENCIL))).astype(
    np.float32, order="C"
)


@compile_allocating
def coarsen_points(
    geometry: Geometry, chart: Chart, binned: BinnedPoints, spacing: float, min_reduction: float
) -> tuple[BinnedPoints, BinnedPoints]:
    """The nodes in one order with two sets of weights.

    `spacing` is in units of 1 / sharpness. Unless the grid divides the number of points by
    `min_reduction`, both results are `binned`.

    Returns:
        Weights from Lagrange interpolation, which are accurate but can be negative; and weights
        from linear interpolation, which keep the Hessian positive definite.
    """
    point_count, step = len(binned.source_indices), spacing / max(chart.sharpness, _MIN_SHARPNESS)
    row_count = int((chart.max_coordinate - chart.min_coordinate) / step) + 1 + STENCIL
    column_count = math.ceil(math.tau / step)
    min_point_count = _MIN_NONSMOOTH_POINT_COUNT if is_chart_nonsmooth(chart) else 0
    if point_count < max(min_reduction * row_count * column_count / _MAX_SPARSITY, min_point_count):
        return binned, binned

    # Each row of nodes has two rows of sums. Its last columns continue into the next period.
    sums = allocate_aligned_zeros(2 * row_count, column_count + 2 * BLOCK_LANES_32)
    first_row, scratch = (
        chart.min_coordinate - MARGIN * step,
        allocate_aligned(3 + LANES_32, LANES_32),
    )
    for i in iterate_vector_offsets(0, binned.points.shape[1]):
        for lane in range(LANES_32):
            position = get_position(binned.points, cast_unsigned(i + lane))
            scratch[0, lane], scratch[1, lane] = compute_chart_position(geometry, position)
        u, phi = simd.load(scratch, (0, 0)), simd.load(scratch, (1, 0))
        simd.store(scratch, (0, 0), simd.maximum((u - first_row) * (1 / step) - MARGIN, 0))
        simd.store(scratch, (1, 0), simd.maximum(phi + math.pi, 0) * (column_count / math.tau))
        simd.store(scratch, (2, 0), simd.load(binned.points, (WEIGHT, i)))
        _spread_vector_of_points(scratch, sums)

    nodes, count = allocate_aligned(5, row_count * column_count), 0
    for row in range(row_count):
        for column in range(STENCIL + 1):
            for kind in range(2):
                sums[2 * row + kind, column] += sums[2 * row + kind, column + column_count]
        for column in range(column_count):
            phi = (column - MARGIN) % column_count * math.tau / column_count - math.pi
            node = convert_chart_position(geometry, first_row + row * step, phi)
            weight = nodes[WEIGHT + 1, count] = sums[2 * row + _LAGRANGE_ROW, column]
            set_point(
                nodes, count, node, max(sums[2 * row + _LINEAR_ROW, column], 0) + binned.min_weight
            )
            count += weight != 0
    if point_count < min_reduction * count:
        return binned, binned
    linear = sort_points(nodes, count, compute_query_radius(geometry))
    points = copy_points(linear.points, linear.points.shape[1])
    for j in range(count):
        points[WEIGHT, j] = nodes[WEIGHT + 1, linear.source_indices[j]]
    return BinnedPoints(points, *linear[1:]), linear


@compile_inline
def _compute_lagrange_weights(fraction: float) -> Vector:
    """The weight of each node of a stencil, at `fraction` of its central cell."""
    weights = simd.load(_COEFFICIENTS, (0, 0))
    for power in range(1, STENCIL):
        weights = weights * fraction + simd.load(_COEFFICIENTS, (power, 0))
    return weights


@compile_inline
def _spread_vector_of_points(scratch: Float32Array, sums: Float32Array) -> None:
    """Add the points whose row, column and weight are the first three rows of `scratch`."""
    for lane in range(LANES_32):
        fraction = scratch[0, lane] - np.float32(int(scratch[0, lane]))
        simd.store(scratch, (3 + lane, 0), _compute_lagrange_weights(fraction))
    for lane in range(LANES_32):
        first_row, column = int(scratch[0, lane]), int(scratch[1, lane])
        fraction, weight = scratch[1, lane] - np.float32(column), scratch[2, lane]
        weights = _compute_lagrange_weights(fraction) * weight
        for row in range(STENCIL):
            index = 2 * (first_row + row) + _LAGRANGE_ROW, column
            simd.store(sums, index, simd.load(sums, index) + weights * scratch[3 + lane, row])
        distances = simd.absolute(simd.lane_numbers(weights) - MARGIN - fraction)
        weights = simd.maximum(1 - distances, 0) * weight
        upper_weights = weights * (scratch[0, lane] - np.float32(first_row))
        lower, upper = (
            (2 * (first_row + MARGIN) + _LINEAR_ROW, column),
            (2 * (first_row + MARGIN + 1) + _LINEAR_ROW, column),
        )
        simd.store(sums, lower, simd.load(sums, lower) + weights - upper_weights)
        simd.store(sums, upper, simd.load(sums, upper) + upper_weights)
