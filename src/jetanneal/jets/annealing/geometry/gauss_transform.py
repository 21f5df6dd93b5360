"""The sum of Gaussians centred on points, at the nodes of a grid in (eta, phi).

Few points are summed directly. Many are spread onto the grid with a narrow Gaussian, and the grid
is convolved with a second one, whose variance is the remainder of sigma^2.
"""

import math

import numpy as np

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.geometry.base import Geometry, compute_boltzmann_factor, compute_sigma
from jetanneal.jets.annealing.geometry.binning import BinnedPoints
from jetanneal.jets.annealing.geometry.grid import (
    FIRST_COLUMN,
    HALO_COLUMNS,
    HALO_ROWS,
    MARGIN,
    ROW_GROUP,
    STENCIL,
    Grid,
)
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline, compile_subroutine
from jetanneal.kernels.kinematics import wrap_phi_simd
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.math_float32 import exp2
from jetanneal.kernels.simd import BLOCK_LANES_32, LANES_32, Vector

# Terms beyond this many sigma along an axis add at most 2 exp(-r^2 / 2) = 8e-6 of max c.
_ROW_CUTOFF, _DIRECT_ERROR = 5.0, 1e-5
# In grid steps. Along each axis, the stencil truncates at most 1.5e-5 of max c, and aliasing
# contributes 5e-6. Another width would increase their sum.
_SPREAD_WIDTH, _SPREAD_ERROR = 0.85, 5e-5
# Convolving one row costs as much as summing this many points directly.
_POINTS_PER_ROW = 1.0


@compile_subroutine
def compute_gauss_transform(
    plane: Geometry, binned: BinnedPoints, point_terms: Float32Array, grid: Grid
) -> float:
    """Implements `sum_on_grid`. Convolution is periodic in phi, so it requires a smooth grid."""
    points, scratch, spread = binned.points, grid.scratch, grid.padded_nodes
    if grid.is_nonsmooth or points.shape[1] < _POINTS_PER_ROW * (grid.row_count + 2 * HALO_ROWS):
        for i in iterate_vector_offsets(0, points.shape[1]):
            _add_vector_of_points(plane, points, point_terms, i, grid, scratch)
        return _DIRECT_ERROR
    for i in iterate_vector_offsets(0, spread.size):
        simd.store(spread, (0, i), 0)
    for i in iterate_vector_offsets(0, points.shape[1]):
        _spread_vector_of_points(points, point_terms, i, grid, scratch, spread)
    start = max(
        int((binned.min_coordinate - grid.first_row) / grid.row_step)
        + HALO_ROWS
        - STENCIL // 2
        - 1,
        0,
    )
    end = min(
        int((binned.max_coordinate - grid.first_row) / grid.row_step) + HALO_ROWS + STENCIL,
        grid.row_count + 2 * HALO_ROWS,
    )
    _convolve_grid(compute_sigma(plane), spread, start, end, grid, scratch)
    return _SPREAD_ERROR


@compile_inline
def _compute_gaussian(x: Vector, variance: float) -> Vector:
    return exp2(x * x * (-0.5 / (math.log(2) * variance)))


@compile_inline
def _spread_vector_of_points(
    points: Float32Array,
    point_terms: Float32Array,
    i: int,
    grid: Grid,
    scratch: Float32Array,
    spread: Float32Array,
) -> None:
    """Add each point at `i` to the `STENCIL` rows and one vector of columns around it."""
    eta, phi = simd.load(points, (0, i)), simd.load(points, (1, i))
    # Differences from the nearest nodes are formed first, to keep the precision of the positions.
    rows = simd.rint((eta - grid.first_row) * (1 / grid.row_step) - (MARGIN + 0.5))
    row_offsets = (eta - (rows * grid.row_step + grid.first_row)) * (1 / grid.row_step)
    columns = (
        wrap_phi_simd(phi - (grid.first_phi + math.pi)) * (1 / grid.column_step)
        + grid.column_count // 2
    )
    first_columns = simd.rint(columns - (MARGIN + 0.5))
    # A point whose stencil is not within the halo is beyond the cutoff of every row.
    inside_mask = (rows >= -HALO_ROWS) & (rows <= grid.row_count + HALO_ROWS - STENCIL)
    if not simd.bits(inside_mask):
        return
    terms, rows = (
        simd.where(inside_mask, simd.load(point_terms, (0, i)), 0),
        simd.where(inside_mask, rows, 0),
    )
    for row in range(STENCIL):
        factors = _compute_gaussian(row_offsets - row, _SPREAD_WIDTH**2)
        simd.store(scratch, (row, 0), factors * terms)
    simd.store(scratch, (STENCIL, 0), rows + HALO_ROWS)
    simd.store(scratch, (STENCIL + 1, 0), first_columns + HALO_COLUMNS)
    simd.store(scratch, (STENCIL + 2, 0), columns - first_columns)
    for lane in range(LANES_32):
        first_row, column = int(scratch[STENCIL, lane]), int(scratch[STENCIL + 1, lane])
        factors = _compute_gaussian(
            simd.lane_numbers(eta) - scratch[STENCIL + 2, lane], _SPREAD_WIDTH**2
        )
        for row in range(STENCIL):
            index = first_row + row, column
            simd.store(spread, index, simd.load(spread, index) + factors * scratch[row, lane])


@compile_inline
def _fill_taps(sigma_in_steps: float, taps: Float32Array) -> int:
    """Fill row 0 with the convolution kernel along one axis, and return its radius."""
    variance = sigma_in_steps**2 - _SPREAD_WIDTH**2
    radius = int(_ROW_CUTOFF * math.sqrt(variance))
    scale = sigma_in_steps / (math.sqrt(math.tau * variance) * _SPREAD_WIDTH)
    for i in iterate_vector_offsets(0, 2 * radius + 1):
        steps = simd.lane_numbers(simd.splat(np.float32(0))) + (i - radius)
        simd.store(taps, (0, i), _compute_gaussian(steps, variance) * scale)
    return radius


@compile_inline
def _convolve_row_group(
    source: Float32Array, row: int, column: int, taps: Float32Array, radius: int, axis: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """One block of each of four rows, convolved along `axis`."""
    a = b = c = d = simd.splat_block(np.float32(0))
    for j in range(2 * radius + 1):
        i, k = (row + j - radius, column) if axis == 0 else (row, column + j - radius)
        a += simd.load_block(source, (i, k)) * taps[0, j]
        b += simd.load_block(source, (i + 1, k)) * taps[0, j]
        c += simd.load_block(source, (i + 2, k)) * taps[0, j]
        d += simd.load_block(source, (i + 3, k)) * taps[0, j]
    return a, b, c, d


@compile_inline
def _convolve_grid(
    sigma: float, spread: Float32Array, start: int, end: int, grid: Grid, taps: Float32Array
) -> None:
    """Convolve the nonzero rows `start` to `end` along phi in place, then along eta into `grid`."""
    period, radius = grid.column_count, _fill_taps(sigma / grid.column_step, taps)
    for row in range(start, end):
        # Columns that are one period apart are the same nodes, so both receive their sum.
        for column in (HALO_COLUMNS - BLOCK_LANES_32, HALO_COLUMNS):
            total = simd.load_block(spread, (row, column)) + simd.load_block(
                spread, (row, column + period)
            )
            simd.store(spread, (row, column), total)
            simd.store(spread, (row, column + period), total)
        simd.store(spread, (row, 0), simd.load_block(spread, (row, period)))
        last = HALO_COLUMNS + BLOCK_LANES_32
        simd.store(spread, (row, last + period), simd.load_block(spread, (row, last)))
    # Each result is stored `HALO_COLUMNS` to the left, where no later block reads.
    for row in range(start, end, ROW_GROUP):
        for column in range(0, period, BLOCK_LANES_32):
            blocks = _convolve_row_group(spread, row, column + HALO_COLUMNS, taps, radius, 1)
            _store_row_group(spread, row, column, blocks)
    radius = _fill_taps(sigma / grid.row_step, taps)
    for row in range(0, grid.row_count, ROW_GROUP):
        for column in range(0, period, BLOCK_LANES_32):
            blocks = _convolve_row_group(spread, row + HALO_ROWS, column, taps, radius, 0)
            _store_row_group(grid.nodes, row, FIRST_COLUMN + column, blocks)


@compile_inline
def _store_row_group(
    nodes: Float32Array, row: int, column: int, blocks: tuple[Vector, ...]
) -> None:
    simd.store(nodes, (row, column), blocks[0])
    simd.store(nodes, (row + 1, column), blocks[1])
    simd.store(nodes, (row + 2, column), blocks[2])
    simd.store(nodes, (row + 3, column), blocks[3])


@compile_inline
def _add_vector_of_points(
    plane: Geometry,
    points: Float32Array,
    point_terms: Float32Array,
    i: int,
    grid: Grid,
    scratch: Float32Array,
) -> None:
    """Add the points at `i` as a matrix product: exp(-beta d) separates in eta and phi."""
    eta = simd.load(points, (0, i))
    radius = _ROW_CUTOFF * compute_sigma(plane)
    start = max(int((simd.lowest(eta) - radius - grid.first_row) / grid.row_step + 1), 0)
    end = min(
        int((simd.highest(eta) + radius - grid.first_row) / grid.row_step + 1), grid.row_count
    )
    if start >= end:
        return
    # `scratch` holds the phi factors of each point, followed by the eta factors of each row.
    for row in range(start, end + ROW_GROUP - 1):
        d_eta = eta - (grid.first_row + row * grid.row_step)
        factors = compute_boltzmann_factor(plane, d_eta * d_eta) * simd.load(point_terms, (0, i))
        simd.store(scratch, (LANES_32 + row - start, 0), factors)

    for column in range(0, grid.column_count, BLOCK_LANES_32):
        phi = (
            simd.lane_numbers(simd.splat_block(np.float32(0))) + column
        ) * grid.column_step + grid.first_phi
        for lane in range(LANES_32):
            d_phi = wrap_phi_simd(phi - points[1, i + lane])
            simd.store(scratch, (lane, 0), compute_boltzmann_factor(plane, d_phi * d_phi))
        for row in range(start, end, ROW_GROUP):
            _add_products(scratch, LANES_32 + row - start, grid.nodes, row, FIRST_COLUMN + column)


@compile_inline
def _add_products(
    factors: Float32Array, factor_row: int, nodes: Float32Array, row: int, column: int
) -> None:
    """Update four rows of `nodes` together, so that each phi factor is loaded once."""
    a, b = simd.load_block(nodes, (row, column)), simd.load_block(nodes, (row + 1, column))
    c, d = simd.load_block(nodes, (row + 2, column)), simd.load_block(nodes, (row + 3, column))
    eta_factors = factors[factor_row:]
    for lane in range(LANES_32):
        phi_factors = simd.load_block(factors, (lane, 0))
        a += phi_factors * eta_factors[0, lane]
        b += phi_factors * eta_factors[1, lane]
        c += phi_factors * eta_factors[2, lane]
        d += phi_factors * eta_factors[3, lane]
    _store_row_group(nodes, row, column, (a, b, c, d))
