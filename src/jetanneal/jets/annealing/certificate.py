"""A proven upper bound on the maximum of the dual function c, and the points where c exceeds 1.

c is evaluated on a grid, and cells in which it could exceed 1 are interpolated to a 16 times
finer one. Two facts bound the error, with lengths in units of 1 / sharpness:

- The second derivative of ln c along each axis is at least -1, so in a cell of side h, ln c
  exceeds its maximum over the corners by at most h^2 / 4.
- |c(t + is)| <= max c * exp(s^2 / 2), so Cauchy's formula bounds each derivative of c by a
  multiple of max c, and therefore the interpolation error.
"""

import math

import numpy as np

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Chart,
    Geometry,
    Position,
    build_chart,
    compute_sigma,
    convert_chart_position,
    get_position,
    set_point,
    sum_on_grid,
)
from jetanneal.jets.annealing.geometry.binning import BinnedPoints
from jetanneal.jets.annealing.geometry.grid import (
    FIRST_COLUMN,
    LAGRANGE_COEFFICIENTS,
    MARGIN,
    SPACING,
    STENCIL,
    SUBDIVISIONS,
    Grid,
    allocate_grid,
)
from jetanneal.jets.annealing.mixture import Mixture
from jetanneal.jets.annealing.model import MixtureModel
from jetanneal.jets.annealing.points import copy_points
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, allocate_aligned_zeros, cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.simd import BLOCK_LANES_32
from jetanneal.kernels.sorting import compute_bin

# The weight of each node of a stencil (rows) at each subdivision of its cell (columns).
_LAGRANGE_WEIGHTS = np.ascontiguousarray(
    (np.vander(np.arange(SUBDIVISIONS) / SUBDIVISIONS, STENCIL) @ LAGRANGE_COEFFICIENTS).T,
    np.float32,
)
# The Lebesgue constant: the amplification of node errors by interpolation along one axis.
_LEBESGUE_CONSTANT = float(np.abs(_LAGRANGE_WEIGHTS).sum(axis=0).max())
# The mean of exp(s^2 / 2) / r^n over the circle r^2 = n bounds the n-th derivative over n!.
_DERIVATIVE_BOUND = math.exp(STENCIL / 4) * np.i0(STENCIL / 4) / STENCIL ** (STENCIL / 2)
_REMAINDER_BOUND = float(
    _DERIVATIVE_BOUND * np.prod(SPACING * np.abs(np.arange(STENCIL) - MARGIN - 0.5))
)
# Smaller maxima are not resolved. With the error bound added, this is still below 1.
_MIN_BOUND = 0.999
# c stays below that in a cell if it is below these values at the corners, or on every fifth subrow.
_COARSE_STRIDE = 5
_CORNER_THRESHOLD = _MIN_BOUND * math.exp(-(SPACING**2) / 4)
_COARSE_THRESHOLD = _MIN_BOUND * math.exp(-((_COARSE_STRIDE * SPACING / SUBDIVISIONS) ** 2) / 8)
# The histogram of `find_row_range`: its bin width in sigma, and the maximum of G between two bins.
_BIN_WIDTH, _BIN_RADIUS = 0.4, 12
_BIN_DISTANCES = np.maximum(np.abs(np.arange(-_BIN_RADIUS, _BIN_RADIUS + 1)) - 1, 0) * _BIN_WIDTH
_BIN_FACTORS = np.exp(-(_BIN_DISTANCES**2) / 2).astype(np.float32)
# Below `_MIN_BOUND` by more than the rounding error of a float32 sum over a bin.
_MAX_MARGINAL_BOUND = 0.98


@compile_allocating
def find_row_range(
    model: MixtureModel, binned: BinnedPoints, mixture: Mixture
) -> tuple[float, float]:
    """A range of the first coordinate outside which c has no maximum above `_MIN_BOUND`.

    With a background, c is small far from jets. It is at most the sum that ignores the other
    coordinates, which is evaluated on a histogram.
    """
    first, last = binned.min_coordinate, binned.max_coordinate
    if not model.background:
        return first, last
    bin_width = _BIN_WIDTH * compute_sigma(model.geometry)
    bin_count = int((last - first) / bin_width) + 1
    histogram = allocate_aligned_zeros(1, bin_count + len(_BIN_FACTORS) + BLOCK_LANES_32)
    total = 0.0
    for i in range(len(binned.source_indices)):
        index = compute_bin(binned.points[0, i], first, 1 / bin_width, bin_count)
        histogram[0, cast_unsigned(index + _BIN_RADIUS)] += mixture.point_terms[0, i]
        total += abs(mixture.point_terms[0, i])
    limit = _MAX_MARGINAL_BOUND - total * math.exp(-((_BIN_RADIUS * _BIN_WIDTH) ** 2) / 2)
    first_bin, last_bin = bin_count, 0
    for start in range(0, bin_count, BLOCK_LANES_32):
        bounds = simd.splat_block(np.float32(0))
        for j in range(len(_BIN_FACTORS)):
            bounds += simd.load_block(histogram, (0, start + j)) * _BIN_FACTORS[j]
        indices = simd.lane_numbers(bounds) + start
        first_bin = min(first_bin, int(simd.lowest(simd.where(bounds > limit, indices, bin_count))))
        last_bin = max(last_bin, int(simd.highest(simd.where(bounds > limit, indices + 1, 0))))
    last = min(first + last_bin * bin_width, last)
    return min(first + first_bin * bin_width, last), last


@compile_allocating
def compute_gap_bound(
    geometry: Geometry,
    binned: BinnedPoints,
    mixture: Mixture,
    row_range: tuple[float, float],
    threshold: float,
) -> tuple[float, Float32Array]:
    """An upper bound on ln max c, and the cell maxima above `threshold`, with c as their weight."""
    chart = build_chart(
        geometry,
        row_range[0],
        row_range[1],
        _find_max_weight_position(mixture.clusters),
    )
    grid = allocate_grid(chart)
    node_error = sum_on_grid(geometry, binned, mixture.point_terms, grid)
    nodes, end = grid.nodes, FIRST_COLUMN + grid.column_count
    for row in range(grid.row_count):
        simd.store(nodes, (row, 0), simd.load_block(nodes, (row, grid.column_count)))
        simd.store(nodes, (row, end), simd.load_block(nodes, (row, FIRST_COLUMN)))

    peaks = allocate_aligned(4, grid.row_count * grid.column_count)
    peak_count = 0
    max_dual_value = _MIN_BOUND
    for row in range(MARGIN, grid.row_count - STENCIL + MARGIN + 1):
        for start in range(FIRST_COLUMN, end, BLOCK_LANES_32):
            cell_bits = _find_candidate_cells(grid, row, start)
            while cell_bits:
                column = start + simd.first_bit(cell_bits)
                cell_bits &= cell_bits - 1
                dual_value, u, phi = _find_cell_maximum(grid, row, column, grid.scratch)
                max_dual_value = max(max_dual_value, dual_value)
                if dual_value > threshold:
                    set_point(
                        peaks, peak_count, convert_chart_position(geometry, u, phi), dual_value
                    )
                    peak_count += 1
    bound = math.log(max_dual_value) + _compute_interpolation_error_bound(chart, grid, node_error)
    return bound, copy_points(peaks, peak_count)


@compile_inline
def _find_max_weight_position(clusters: Float32Array) -> Position:
    if clusters.shape[1] == 0:
        return np.float32(0), np.float32(0), np.float32(0)  # type: ignore[return-value]
    max_index = 0
    for k in range(clusters.shape[1]):
        max_index = k if clusters[WEIGHT, k] > clusters[WEIGHT, max_index] else max_index
    return get_position(clusters, max_index)


@compile_inline
def _compute_interpolation_error_bound(chart: Chart, grid: Grid, node_error: float) -> float:
    """The bound on ln max c minus the logarithm of the maximum interpolated value."""
    delta_row = SPACING / SUBDIVISIONS
    delta_column = chart.sharpness * grid.column_step / (1 if grid.is_nonsmooth else SUBDIVISIONS)
    if grid.is_nonsmooth:
        error = _REMAINDER_BOUND + node_error * _LEBESGUE_CONSTANT
    else:
        error = _REMAINDER_BOUND * (1 + _LEBESGUE_CONSTANT) + (
            node_error + chart.nonsmoothness_bound
        ) * (1 + _LEBESGUE_CONSTANT * _LEBESGUE_CONSTANT)
    return (delta_row * delta_row + delta_column * delta_column) / 8 - math.log1p(-error)


@compile_inline
def _find_candidate_cells(grid: Grid, row: int, start: int) -> int:
    """A bit mask of the cells from column `start` in which c could exceed 1."""
    nodes = grid.nodes
    left = simd.maximum(
        simd.load_block(nodes, (row, start)), simd.load_block(nodes, (row + 1, start))
    )
    right = simd.maximum(
        simd.load_block(nodes, (row, start + 1)), simd.load_block(nodes, (row + 1, start + 1))
    )
    cell_bits = simd.bits(simd.maximum(left, right) > _CORNER_THRESHOLD)
    return min(cell_bits, 1) if grid.is_nonsmooth else cell_bits


@compile_inline
def _interpolate_lines(grid: Grid, row: int, column: int, lines: Float32Array) -> None:
    """c at the subdivisions of a cell's columns, on each row of its stencil."""
    stencil = grid.nodes[row - MARGIN :, column - MARGIN :]
    for i in range(STENCIL):
        line = simd.splat_block(np.float32(0))
        for j in range(STENCIL):
            line += simd.load_block(_LAGRANGE_WEIGHTS, (j, 0)) * stencil[i, j]
        simd.store(lines, (i, 0), line)


@compile_inline
def _interpolate_subrow(lines: Float32Array, subrow: int) -> simd.Vector:
    """c at the subdivisions of one subrow of a cell."""
    values = simd.splat_block(np.float32(0))
    for i in range(STENCIL):
        values += simd.load_block(lines, (i, 0)) * _LAGRANGE_WEIGHTS[i, subrow]
    return values


@compile_inline
def _find_cell_maximum(
    grid: Grid, row: int, column: int, lines: Float32Array
) -> tuple[float, float, float]:
    """The maximum interpolated c in a cell, with its (u, phi); zeros if c stays below 1."""
    if grid.is_nonsmooth:
        for i in range(STENCIL):
            simd.store(lines, (i, 0), simd.load_block(grid.nodes, (row - MARGIN + i, column)))
    else:
        _interpolate_lines(grid, row, column, lines)
    coarse_maximum = dual_values = subrows = zero = simd.splat_block(np.float32(0))
    for subrow in range(0, SUBDIVISIONS, _COARSE_STRIDE):
        coarse_maximum = simd.maximum(_interpolate_subrow(lines, subrow), coarse_maximum)
    if not simd.bits(coarse_maximum > _COARSE_THRESHOLD):
        return 0.0, 0.0, 0.0

    for subrow in range(SUBDIVISIONS):
        values = _interpolate_subrow(lines, subrow)
        subrows = simd.where(values >= dual_values, subrow, subrows)
        dual_values = simd.maximum(values, dual_values)
    dual_value = simd.highest(dual_values)
    lane = simd.first_bit(simd.bits(dual_values == dual_value))
    delta_row = simd.highest(simd.where(simd.lane_numbers(zero) == lane, subrows, 0)) / SUBDIVISIONS
    delta_column = column - FIRST_COLUMN + lane / (1 if grid.is_nonsmooth else SUBDIVISIONS)
    return (
        dual_value,
        grid.first_row + (row + delta_row) * grid.row_step,
        grid.first_phi + delta_column * grid.column_step,
    )
