"""SoftKiller (Cacciari, Salam and Soyez, arXiv:1407.0408): a pT cut that adapts to each event."""

from dataclasses import dataclass

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.batch import EventBatch
from jetanneal.events.momenta import Momenta
from jetanneal.events.runner import run_kernel
from jetanneal.ghosts.grid import (
    PHI,
    PT,
    RAPIDITY,
    Grid,
    allocate_coordinates,
    compute_cell_index,
    compute_coordinates,
)
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.kernels.decorators import compile_kernel, compile_subroutine
from jetanneal.pileup.base import ParticleWeighting
from jetanneal.pileup.cells import (
    BLOCK_SIZE,
    build_grid,
    check_acceptance,
    compute_grid,
    estimate_grid_cost,
    find_acceptance_edge,
    find_order_statistic,
)

# Particles whose pT equals the median to rounding are all removed. fjcontrib has 1e-12 on pT^2.
_THRESHOLD_FACTOR = 1 + 0.5e-12


@dataclass(frozen=True, repr=False)
class SoftKiller(ParticleWeighting):
    """Remove the particles below the lowest pT threshold that empties half the cells of a grid.

    Args:
        max_rapidity: The detector's acceptance, which the grid covers. As in fjcontrib, the
            threshold also applies to particles beyond it.
        cell_size: The approximate side of a cell. Larger cells give a higher threshold.

    Raises:
        ValueError: A parameter is out of range.
    """

    cell_size: float = 0.4

    def __post_init__(self) -> None:
        build_grid(self.max_rapidity, self.cell_size)

    def compute_weights(self, batch: EventBatch, threads: int | None) -> Float64Array:
        grid = compute_grid(self.max_rapidity, self.cell_size)
        weights, acceptance_edges = run_kernel(
            _compute_weights,
            batch,
            grid,
            threads=threads,
            estimate_cost=lambda counts: estimate_grid_cost(grid, counts),
        )
        check_acceptance(grid, acceptance_edges)
        return weights


@compile_kernel
def _compute_weights(
    momenta: Momenta, offsets: Int64Array, _cancellation_flag: CancellationFlag, grid: Grid
) -> tuple[Float64Array, Float64Array]:
    """1 where pT exceeds the median over cells of the maximum pT; and the acceptance edges."""
    weights, acceptance_edges = np.empty(offsets[-1]), np.empty(len(offsets) - 1)
    coordinates, cell_count = allocate_coordinates(BLOCK_SIZE), grid.row_count * grid.column_count
    for event_index in range(len(offsets) - 1):
        event_start, event_end = offsets[event_index], offsets[event_index + 1]
        max_pts = np.zeros(cell_count + 1)
        for start in range(event_start, event_end, BLOCK_SIZE):
            end = min(start + BLOCK_SIZE, event_end)
            compute_coordinates(momenta, start, end, coordinates)
            _update_maxima(grid, coordinates, weights[start:end], max_pts)
        acceptance_edges[event_index] = find_acceptance_edge(grid, max_pts)
        threshold = _THRESHOLD_FACTOR * find_order_statistic(max_pts, cell_count, cell_count // 2)
        pts = weights[event_start:event_end]
        for i in range(len(pts)):
            pts[i] = pts[i] >= threshold
    return weights, acceptance_edges


@compile_subroutine
def _update_maxima(
    grid: Grid, coordinates: Float64Array, pts: Float64Array, max_pts: Float64Array
) -> None:
    """Copy the pT of each particle to `pts`, and raise that of its cell in `max_pts`."""
    for i in range(len(pts)):
        cell_index = compute_cell_index(grid, coordinates[RAPIDITY, i], coordinates[PHI, i])
        pts[i] = coordinates[PT, i]
        max_pts[cell_index] = max(max_pts[cell_index], coordinates[PT, i])
