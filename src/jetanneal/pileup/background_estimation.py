"""The grid-median estimate of the pile-up density."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.batch import EventBatch, InvalidPolicy, build_batch
from jetanneal.events.momenta import Momenta
from jetanneal.events.nesting import build_records
from jetanneal.events.runner import run_kernel
from jetanneal.ghosts.grid import (
    MASS_TERM,
    PHI,
    PT,
    RAPIDITY,
    Grid,
    allocate_coordinates,
    compute_cell_area,
    compute_cell_index,
    compute_coordinates,
)
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.kernels.decorators import compile_allocating, compile_kernel, compile_subroutine
from jetanneal.pileup.cells import (
    BLOCK_SIZE,
    build_grid,
    check_acceptance,
    compute_quantile,
    estimate_grid_cost,
    find_acceptance_edge,
)

DEFAULT_CELL_SIZE = 0.55
# The quantile one standard deviation below the median of a Gaussian, with FastJet's digits.
ONE_SIGMA_QUANTILE = (1 - 0.6827) / 2


class Background(NamedTuple):
    """One value for each event. `estimate_background` defines the first three."""

    rho: Float64Array
    sigma: Float64Array
    rho_m: Float64Array
    acceptance_edge: Float64Array
    """The argument of `check_acceptance`."""


def estimate_background(
    particles: Any,
    max_rapidity: float,
    cell_size: float = DEFAULT_CELL_SIZE,
    *,
    particle_weight: Any = None,
    coordinates: str | Sequence[str] | None = None,
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> Any:
    """Estimate the pile-up density of each event, as FastJet's `GridMedianBackgroundEstimator`.

    Args:
        particles: As for `cluster`.
        max_rapidity: The detector's acceptance. Particles beyond it are ignored.
        cell_size: The approximate side of a cell, in rapidity and azimuth.
        particle_weight, coordinates, threads, invalid: As for `cluster`.

    Returns:
        A record for each event. `rho` is the median over cells of the scalar pT per unit area,
        `sigma` its standard deviation in a unit area, and `rho_m` the median for mT - pT.

    Raises:
        ValueError: `max_rapidity` or `cell_size` is out of range.
        SchemaError, EventError: As for `cluster`.
    """
    grid = build_grid(max_rapidity, cell_size)
    batch = build_batch(
        particles, invalid=invalid, coordinates=coordinates, particle_weight=particle_weight
    )
    rho, sigma, rho_m, acceptance_edges = estimate_batch_background(batch, grid, threads)
    check_acceptance(grid, acceptance_edges)
    records = build_records({"rho": rho, "sigma": sigma, "rho_m": rho_m})
    return batch.nesting.wrap_event_values(records)


def estimate_batch_background(batch: EventBatch, grid: Grid, threads: int | None) -> Background:
    """The background of each event of `batch`, without the acceptance check."""
    return run_kernel(
        _estimate_backgrounds,
        batch,
        grid,
        threads=threads,
        estimate_cost=lambda counts: estimate_grid_cost(grid, counts),
    )


@compile_kernel
def _estimate_backgrounds(
    momenta: Momenta, offsets: Int64Array, _cancellation_flag: CancellationFlag, grid: Grid
) -> Background:
    values = np.empty((4, len(offsets) - 1))
    coordinates = allocate_coordinates(BLOCK_SIZE)
    cell_sums = allocate_cell_sums(grid)
    for i in range(len(offsets) - 1):
        sum_cells(grid, coordinates, 0, cell_sums)
        for start in range(offsets[i], offsets[i + 1], BLOCK_SIZE):
            end = min(start + BLOCK_SIZE, offsets[i + 1])
            compute_coordinates(momenta, start, end, coordinates)
            _add_to_cells(grid, coordinates, end - start, cell_sums)
        values[0, i], values[1, i], values[2, i], values[3, i] = compute_medians(grid, cell_sums)
    return Background(values[0], values[1], values[2], values[3])


@compile_allocating
def allocate_cell_sums(grid: Grid) -> Float64Array:
    """The matrix for `sum_cells`. Its last column receives the particles outside `grid`."""
    return np.empty((2, grid.row_count * grid.column_count + 1))


@compile_subroutine
def sum_cells(
    grid: Grid, coordinates: Float64Array, particle_count: int, cell_sums: Float64Array
) -> None:
    """Write the sums of pT to row 0 of `cell_sums`, and those of mT - pT to row 1."""
    for cell_index in range(cell_sums.shape[1]):
        cell_sums[0, cell_index] = cell_sums[1, cell_index] = 0.0
    _add_to_cells(grid, coordinates, particle_count, cell_sums)


@compile_subroutine
def _add_to_cells(
    grid: Grid, coordinates: Float64Array, particle_count: int, cell_sums: Float64Array
) -> None:
    for i in range(particle_count):
        cell_index = compute_cell_index(grid, coordinates[RAPIDITY, i], coordinates[PHI, i])
        cell_sums[0, cell_index] += coordinates[PT, i]
        cell_sums[1, cell_index] += coordinates[MASS_TERM, i]


@compile_subroutine
def compute_medians(grid: Grid, cell_sums: Float64Array) -> tuple[float, float, float, float]:
    """The fields of `Background` for one event. It reorders the rows of `cell_sums`."""
    cell_count, area = grid.row_count * grid.column_count, compute_cell_area(grid)
    acceptance_edge = find_acceptance_edge(grid, cell_sums[0])
    median = compute_quantile(cell_sums[0], cell_count, 0.5)
    spread = median - compute_quantile(cell_sums[0], cell_count, ONE_SIGMA_QUANTILE)
    mass_median = compute_quantile(cell_sums[1], cell_count, 0.5)
    return median / area, spread / math.sqrt(area), mass_median / area, acceptance_edge
