"""The pile-up density of one event as a function of rapidity, from the medians of rows of cells."""

import math

import numpy as np

from jetanneal.array_types import BoolArray, Float64Array
from jetanneal.ghosts.grid import Grid, compute_cell_area
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.pileup.background_estimation import ONE_SIGMA_QUANTILE
from jetanneal.pileup.cells import compute_quantile

# The widths in rapidity of the smoothing window. A narrower one is used only if the wider one
# misses the row medians, as at the edge of a tracker.
_WINDOW_WIDTHS = (2.0, 1.0, 0.5)
# The mean squared pull of the rows above which a fit misses. Chance gives about 0.8.
_MAX_MEAN_SQUARED_PULL = 2.0
# In standard deviations. The distribution of pile-up has a long tail, which must stay below this.
_JET_SIGNIFICANCE = 6.0
# In cells. It pulls slope and curvature to 0 where fewer than three rows constrain them.
_RIDGE = 0.01
# In GeV. The lower bound of a cell's fitted pT, whose square root is a divisor.
_MIN_CELL_PT = 1e-12


@compile_allocating
def estimate_profile(grid: Grid, cell_pts: Float64Array) -> tuple[Float64Array, float]:
    """rho for each row of `grid`, and the constant sigma / sqrt(rho).

    Two jets can cover most of a row, and would raise its median. So a first fit, in the widest
    window, finds the cells that contain jets, and the second omits them and their neighbours.
    """
    usable_mask = np.ones((grid.row_count, grid.column_count), np.bool_)
    fitted_pts = np.empty(grid.row_count)
    spread = _fit_profile(grid, cell_pts, usable_mask, 1, fitted_pts)
    _mask_jets(grid, cell_pts, fitted_pts, spread, usable_mask)
    if usable_mask.any():
        spread = _fit_profile(grid, cell_pts, usable_mask, len(_WINDOW_WIDTHS), fitted_pts)
    for row in range(grid.row_count):
        fitted_pts[row] /= compute_cell_area(grid)
    return fitted_pts, spread


@compile_inline
def interpolate_profile(grid: Grid, rho: Float64Array, rapidity: float) -> float:
    """Linear between the centres of the rows, and constant beyond the outermost ones."""
    position = (rapidity + grid.max_rapidity) / _compute_row_height(grid) - 0.5
    position = min(max(position, 0.0), grid.row_count - 1.0)
    row = int(position)
    return float(rho[row] + (position - row) * (rho[min(row + 1, grid.row_count - 1)] - rho[row]))


@compile_inline
def _compute_row_height(grid: Grid) -> float:
    return 2 * grid.max_rapidity / grid.row_count


@compile_allocating
def _fit_profile(
    grid: Grid,
    cell_pts: Float64Array,
    usable_mask: BoolArray,
    window_count: int,
    fitted_pts: Float64Array,
) -> float:
    """Write the smoothed median pT of each row's usable cells, and return sigma / sqrt(rho).

    It tries the first `window_count` of `_WINDOW_WIDTHS`.
    """
    medians, cell_counts = np.zeros(grid.row_count), np.empty(grid.row_count)
    scratch_buffer = np.empty(usable_mask.size)
    for row in range(grid.row_count):
        count = 0
        for column in range(grid.column_count):
            scratch_buffer[count] = cell_pts[row * grid.column_count + column]
            count += usable_mask[row, column]
        cell_counts[row] = count
        if count:
            medians[row] = compute_quantile(scratch_buffer, count, 0.5)
    spread = 0.0
    for window_index in range(window_count):
        step = _compute_row_height(grid) / _WINDOW_WIDTHS[window_index]
        _smooth_medians(medians, cell_counts, step, fitted_pts)
        spread = _compute_spread(grid, cell_pts, usable_mask, fitted_pts, scratch_buffer)
        if _is_good_fit(medians, cell_counts, fitted_pts, spread):
            break
    return spread


@compile_subroutine
def _smooth_medians(
    medians: Float64Array, cell_counts: Float64Array, step: float, fitted_pts: Float64Array
) -> None:
    """Local quadratic regression in a Gaussian window; adjacent rows are `step` widths apart."""
    for row in range(len(medians)):
        # m_k and v_k are the weighted sums of x^k and of x^k times the median.
        m0 = m1 = m2 = m3 = m4 = v0 = v1 = v2 = 0.0
        for other_row in range(len(medians)):
            x = (other_row - row) * step
            weight = cell_counts[other_row] * math.exp(-x * x / 2)
            m0, m1, m2 = m0 + weight, m1 + weight * x, m2 + weight * x**2
            m3, m4 = m3 + weight * x**3, m4 + weight * x**4
            term = weight * medians[other_row]
            v0, v1, v2 = v0 + term, v1 + term * x, v2 + term * x**2
        # The constant term of the normal equations, by Cramer's rule.
        slope_norm, curvature_norm = m2 + _RIDGE, m4 + _RIDGE
        c0 = slope_norm * curvature_norm - m3 * m3
        c1, c2 = m2 * m3 - m1 * curvature_norm, m1 * m3 - m2 * slope_norm
        value = (c0 * v0 + c1 * v1 + c2 * v2) / (c0 * m0 + c1 * m1 + c2 * m2)
        fitted_pts[row] = value if value > _MIN_CELL_PT else _MIN_CELL_PT


@compile_subroutine
def _compute_spread(
    grid: Grid,
    cell_pts: Float64Array,
    usable_mask: BoolArray,
    fitted_pts: Float64Array,
    residuals: Float64Array,
) -> float:
    """The lower one-sigma half-width of (pT - fit) / sqrt(fit), over the usable cells."""
    count = 0
    for row in range(grid.row_count):
        scale = 1 / math.sqrt(fitted_pts[row])
        for column in range(grid.column_count):
            residuals[count] = (
                cell_pts[row * grid.column_count + column] - fitted_pts[row]
            ) * scale
            count += usable_mask[row, column]
    median = compute_quantile(residuals, count, 0.5)
    return median - compute_quantile(residuals, count, ONE_SIGMA_QUANTILE)


@compile_subroutine
def _is_good_fit(
    medians: Float64Array, cell_counts: Float64Array, fitted_pts: Float64Array, spread: float
) -> bool:
    """The chi-squared test, for medians whose variance is pi / 2 times that of a mean."""
    total = 0.0
    for row in range(len(medians)):
        total += cell_counts[row] * (medians[row] - fitted_pts[row]) ** 2 / fitted_pts[row]
    return total <= _MAX_MEAN_SQUARED_PULL * len(medians) * math.pi / 2 * spread**2


@compile_subroutine
def _mask_jets(
    grid: Grid,
    cell_pts: Float64Array,
    fitted_pts: Float64Array,
    spread: float,
    usable_mask: BoolArray,
) -> None:
    """Clear `usable_mask` in the 3 x 3 cells around each cell above `_JET_SIGNIFICANCE`."""
    for row in range(grid.row_count):
        threshold = fitted_pts[row] + _JET_SIGNIFICANCE * spread * math.sqrt(fitted_pts[row])
        for column in range(grid.column_count):
            if cell_pts[row * grid.column_count + column] > threshold:
                for masked_row in range(max(row - 1, 0), min(row + 2, grid.row_count)):
                    for masked_column in range(column - 1, column + 2):
                        usable_mask[masked_row, masked_column % grid.column_count] = False
