"""Pile-up weights from the annealing free energy at a low temperature."""

import math
from dataclasses import dataclass

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.batch import EventBatch
from jetanneal.events.momenta import Momenta
from jetanneal.events.runner import run_kernel
from jetanneal.ghosts.grid import Grid, allocate_coordinates, compute_coordinates
from jetanneal.kernels.buffers import compute_max_event_size
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.kernels.decorators import compile_kernel, compile_subroutine
from jetanneal.pileup.annealing_filter_lattice import (
    Lattice,
    allocate_fields,
    build_lattice,
    compute_node_weights,
    compute_row_rapidity,
    deposit_particles,
    interpolate_weights,
)
from jetanneal.pileup.annealing_filter_profile import estimate_profile, interpolate_profile
from jetanneal.pileup.background_estimation import DEFAULT_CELL_SIZE, allocate_cell_sums, sum_cells
from jetanneal.pileup.base import ParticleWeighting
from jetanneal.pileup.cells import (
    build_grid,
    check_acceptance,
    estimate_grid_cost,
    find_acceptance_edge,
)
from jetanneal.validation import require_number

# Kernel widths from 0.7, which is that of a jet, to 0.016, where a lattice takes up to 50 MB.
MIN_BETA, MAX_BETA = 1, 2000
# All steps together take about 10 ns for each node.
_NODES_PER_COST = 16


@dataclass(frozen=True, repr=False)
class AnnealingFilter(ParticleWeighting):
    """Weight each particle by the probability that narrow clusters, and not pile-up, explain it.

    With Z(x) = b(x) + sum_k q_k exp(-beta dR^2(x, y_k)), the q_k minimise
    sum_k q_k - sum_x pT(x) ln Z(x), and a particle's weight is 1 - b(x) / Z(x). The background is
    b = (pi / beta) (rho + significance sigma sqrt(beta / 2 pi)), where the pile-up density rho
    and its fluctuation sigma are functions of rapidity that are estimated from the same event.
    The weights depend only on the flow of pT, so they are collinear safe.

    Args:
        max_rapidity: The detector's acceptance. Particles beyond it have weight 0.
        beta: The inverse temperature, from 1 to 2,000. Clusters have the width 1 / sqrt(2 beta).
        significance: The standard deviations by which a cluster must exceed the pile-up.

    Raises:
        ValueError: A parameter is out of range.
    """

    beta: float = 78
    significance: float = 1.8

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("beta", self.beta, at_least=MIN_BETA, at_most=MAX_BETA)
        require_number("significance", self.significance, at_least=0, at_most=100)

    def compute_weights(self, batch: EventBatch, threads: int | None) -> Float64Array:
        grid = build_grid(self.max_rapidity, DEFAULT_CELL_SIZE)
        lattice = build_lattice(float(self.max_rapidity), float(self.beta))
        lattice_cost = lattice.row_count * lattice.column_count // _NODES_PER_COST
        weights, acceptance_edges = run_kernel(
            _compute_weights,
            batch,
            grid,
            lattice,
            float(self.significance),
            threads=threads,
            estimate_cost=lambda counts: estimate_grid_cost(grid, counts) + lattice_cost,
        )
        check_acceptance(grid, acceptance_edges)
        return weights


@compile_kernel
def _compute_weights(
    momenta: Momenta,
    offsets: Int64Array,
    _cancellation_flag: CancellationFlag,
    grid: Grid,
    lattice: Lattice,
    significance: float,
) -> tuple[Float64Array, Float64Array]:
    """The weight of each particle, and the acceptance edge of each event."""
    weights, acceptance_edges = np.zeros(offsets[-1]), np.zeros(len(offsets) - 1)
    coordinates = allocate_coordinates(compute_max_event_size(offsets))
    cell_sums, fields = allocate_cell_sums(grid), allocate_fields(lattice)
    backgrounds = np.empty(lattice.row_count)
    for event_index in range(len(offsets) - 1):
        start, end = offsets[event_index], offsets[event_index + 1]
        compute_coordinates(momenta, start, end, coordinates)
        total_pt = deposit_particles(lattice, coordinates, end - start, fields)
        if total_pt == 0:
            continue
        sum_cells(grid, coordinates, end - start, cell_sums)
        acceptance_edges[event_index] = find_acceptance_edge(grid, cell_sums[0])
        rho, spread = estimate_profile(grid, cell_sums[0])
        _compute_backgrounds(grid, lattice, rho, significance * spread, backgrounds)
        compute_node_weights(lattice, backgrounds, total_pt, fields)
        interpolate_weights(lattice, coordinates, fields, weights[start:end])
    return weights, acceptance_edges


@compile_subroutine
def _compute_backgrounds(
    grid: Grid, lattice: Lattice, rho: Float64Array, scaled_spread: float, backgrounds: Float64Array
) -> None:
    """b for each row of `lattice`, with significance * sigma = `scaled_spread` * sqrt(rho)."""
    for row in range(lattice.row_count):
        density = interpolate_profile(grid, rho, compute_row_rapidity(lattice, row))
        fluctuation = scaled_spread * math.sqrt(density * lattice.beta / math.tau)
        backgrounds[row] = lattice.kernel_area * (density + fluctuation)
