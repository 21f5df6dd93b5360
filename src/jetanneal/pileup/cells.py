"""The cells of the grid-median methods: their layout, order statistics and acceptance check."""

import math
import warnings

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.ghosts.grid import Grid, require_max_rapidity
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_subroutine
from jetanneal.validation import require_number

# A calorimeter's towers are larger. With `MAX_RAPIDITY`, it bounds a grid to 100,000 cells.
MIN_CELL_SIZE = 0.05
# If this many cells are occupied, and this fraction of the inner ones, then an empty outermost
# row on both sides is not a fluctuation: pile-up extends beyond any detector.
_MIN_OCCUPIED_CELLS = 48
_MIN_OCCUPANCY = 0.9
# A particle or a cell takes about 8 ns.
_ITEMS_PER_COST = 32
# The coordinates of this many particles stay in the first-level cache.
BLOCK_SIZE = 512


class AcceptanceWarning(UserWarning):
    """The particles of an event end well inside `max_rapidity`, which biases the correction."""


def build_grid(max_rapidity: float, cell_size: float) -> Grid:
    """The grid whose cells are closest to squares of side `cell_size`, as FastJet divides it."""
    require_max_rapidity(max_rapidity)
    require_number("cell_size", cell_size, above=0, at_least=MIN_CELL_SIZE, at_most=math.tau)
    return compute_grid(max_rapidity, cell_size)


def compute_grid(max_rapidity: float, cell_size: float) -> Grid:
    """`build_grid` for arguments that are already validated."""
    row_count = max(int(2 * max_rapidity / cell_size + 0.5), 1)
    return Grid(float(max_rapidity), row_count, int(math.tau / cell_size + 0.5))


def estimate_grid_cost(grid: Grid, particle_counts: Int64Array) -> Int64Array:
    """The cost for `run_kernel` of one pass over the particles and the cells of each event."""
    return (particle_counts + grid.row_count * grid.column_count) // _ITEMS_PER_COST + 1


@compile_subroutine
def find_order_statistic(values: Float64Array, count: int, rank: int) -> float:
    """Quickselect: partition `values[:count]` about the item of `rank`, and return that item."""
    low, high = 0, count
    while high - low > 1:
        a, b, c = values[low], values[(low + high) // 2], values[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        boundary = _partition_values(values, low, high, pivot)
        if rank < boundary:
            high = boundary
        elif boundary > low:
            low = boundary
        else:
            # The pivot is the minimum, as 0 is where many cells are empty: remove all its copies.
            low = _partition_values(values, low, high, np.nextafter(pivot, math.inf))
            if rank < low:
                break
    return values[rank]


@compile_subroutine
def _partition_values(values: Float64Array, low: int, high: int, pivot: float) -> int:
    """Move the items below `pivot` to the front of the range, and return where they end."""
    boundary = low
    for i in range(low, high):
        value = values[cast_unsigned(i)]
        values[cast_unsigned(i)] = values[cast_unsigned(boundary)]
        values[cast_unsigned(boundary)] = value
        boundary += value < pivot
    return boundary


@compile_subroutine
def compute_quantile(values: Float64Array, count: int, fraction: float) -> float:
    """Interpolate `values[:count]`, sorted, at index `count * fraction - 1/2`. It reorders them."""
    position = min(max(count * fraction - 0.5, 0.0), count - 1.0)
    rank = int(position)
    lower = find_order_statistic(values, count, rank)
    upper = values[count - 1]
    for i in range(rank + 1, count):
        upper = min(upper, values[cast_unsigned(i)])
    return lower + (position - rank) * (upper - lower)


@compile_subroutine
def find_acceptance_edge(grid: Grid, cell_values: Float64Array) -> float:
    """The |rapidity| at which a densely filled event ends, or 0 if it is not inside the grid.

    A cell is occupied if its value is positive. The result is rounded up to the edge of a row.
    """
    occupied_count, margin = 0, grid.row_count
    for row in range(grid.row_count):
        row_occupied_count = 0
        for column in range(grid.column_count):
            row_occupied_count += cell_values[cast_unsigned(row * grid.column_count + column)] > 0
        occupied_count += row_occupied_count
        if row_occupied_count:
            margin = min(margin, row, grid.row_count - 1 - row)
    # The outermost occupied rows can be partly outside the acceptance.
    inner_cell_count = (grid.row_count - 2 * margin - 2) * grid.column_count
    is_dense = occupied_count >= max(_MIN_OCCUPIED_CELLS, _MIN_OCCUPANCY * inner_cell_count)
    return grid.max_rapidity * (1 - 2 * margin / grid.row_count) if margin and is_dense else 0.0


def check_acceptance(grid: Grid, acceptance_edges: Float64Array) -> None:
    """Issue an `AcceptanceWarning` if `find_acceptance_edge` is not 0 for some event."""
    if acceptance_edges.any():
        warnings.warn(
            f"max_rapidity={grid.max_rapidity:g} exceeds the acceptance: densely filled events "
            f"have no particle beyond |rapidity| = {acceptance_edges.max():.2f}, so the empty "
            "cells make the pile-up estimate too low. Set max_rapidity to where the particles end",
            AcceptanceWarning,
            skip_file_prefixes=(__file__.rpartition("pileup")[0],),
        )
