"""The grid on which the dual function c is evaluated for interpolation."""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.geometry.base import Chart
from jetanneal.kernels.buffers import allocate_aligned, allocate_aligned_zeros
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.simd import BLOCK_LANES_32

SPACING = 0.36
"""The maximum distance between adjacent nodes, in units of 1 / sharpness."""
STENCIL = 8
"""Nodes along each axis that the interpolation in a cell reads."""
MARGIN = STENCIL // 2 - 1
"""The number of stencil nodes that precede the cell."""
LAGRANGE_COEFFICIENTS = np.linalg.inv(np.vander(np.arange(STENCIL, dtype=float) - MARGIN))
"""Column i is the interpolation weight of node i: a polynomial, from the highest power down."""
SUBDIVISIONS = BLOCK_LANES_32
"""Interpolated values along each side of a cell."""
ROW_GROUP = 4
"""The number of rows that a geometry may fill together, and the number of padding rows."""
FIRST_COLUMN = BLOCK_LANES_32
"""The column of `first_phi`. Columns outside one period are periodic copies."""
HALO_ROWS, HALO_COLUMNS = 20, 32
"""These exceed the 5 sigma of a convolution. The rows also hold half of a stencil."""
# Above this nonsmoothness, interpolation in phi loosens the bound too much, and the number of
# columns is multiplied by the refinement factor instead.
_MAX_NONSMOOTHNESS, _COLUMN_REFINEMENT = 7e-5, 8


class Grid(NamedTuple):
    nodes: Float32Array
    scratch: Float32Array
    """Uninitialised: a block for each row, and `2 * HALO_ROWS` more."""
    padded_nodes: Float32Array
    """Uninitialised: the nodes, with `HALO_ROWS` and `HALO_COLUMNS` on each side."""
    row_count: int
    column_count: int
    first_row: float
    first_phi: float
    row_step: float
    column_step: float
    is_nonsmooth: bool
    """Whether the columns are refined, so that only the rows are interpolated."""


@compile_inline
def is_chart_nonsmooth(chart: Chart) -> bool:
    return chart.nonsmoothness_bound > _MAX_NONSMOOTHNESS


@compile_allocating
def allocate_grid(chart: Chart) -> Grid:
    step = SPACING / chart.sharpness
    row_count = int((chart.max_coordinate - chart.min_coordinate) / step) + 1 + STENCIL
    is_nonsmooth = is_chart_nonsmooth(chart)
    column_count = BLOCK_LANES_32 * math.ceil(
        2 * math.pi / step * (_COLUMN_REFINEMENT if is_nonsmooth else 1) / BLOCK_LANES_32
    )
    nodes = allocate_aligned_zeros(row_count + ROW_GROUP, column_count + 2 * FIRST_COLUMN)
    first_row = chart.min_coordinate - MARGIN * step
    return Grid(
        nodes,
        allocate_aligned(row_count + 2 * HALO_ROWS, BLOCK_LANES_32),
        allocate_aligned(row_count + 2 * HALO_ROWS + ROW_GROUP, column_count + 2 * HALO_COLUMNS),
        row_count,
        column_count,
        first_row,
        chart.first_phi,
        step,
        2 * math.pi / column_count,
        is_nonsmooth,
    )
