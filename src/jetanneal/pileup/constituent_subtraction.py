"""Event-wide constituent subtraction (Berta, Spousta, Miller and Leitner, arXiv:1403.3108).

Ghosts on a regular grid carry the pile-up pT. In order of increasing pT^alpha dR^2, each pair of a
particle and a ghost cancels as much pT as both still have. Instead of sorting all pairs, a
tournament tree orders the particles by the distance to their nearest ghost that had pT left.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.batch import EventBatch
from jetanneal.events.momenta import Momenta
from jetanneal.events.runner import run_kernel
from jetanneal.ghosts.grid import (
    PHI,
    PT,
    RAPIDITY,
    Grid,
    allocate_coordinates,
    compute_cell_area,
    compute_coordinates,
)
from jetanneal.jets.recombination import tournament_tree
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned, compute_max_event_size
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import (
    compile_allocating,
    compile_inline,
    compile_kernel,
)
from jetanneal.kernels.kinematics import TWO_PI
from jetanneal.pileup.background_estimation import (
    DEFAULT_CELL_SIZE,
    allocate_cell_sums,
    compute_medians,
    sum_cells,
)
from jetanneal.pileup.base import ParticleWeighting
from jetanneal.pileup.cells import check_acceptance, compute_grid
from jetanneal.validation import require_number

# fjcontrib's default ghost area of 0.01. A row of ghosts then fits in the bits of an int64.
_GHOST_SPACING, _COLUMN_COUNT = 0.1, 63
_FULL_ROW = 2**_COLUMN_COUNT - 1
# Beyond it, pT^alpha can overflow.
_MAX_ALPHA = 6
# A particle takes about 100 ns.
_PARTICLES_PER_COST = 8


@dataclass(frozen=True, repr=False)
class ConstituentSubtraction(ParticleWeighting):
    """Subtract the grid-median rho from the nearest particles, as fjcontrib's event-wide form.

    Args:
        max_rapidity: The detector's acceptance. As in fjcontrib, particles with a larger |eta| are
            removed.
        max_distance: The largest dR between a particle and a ghost that is subtracted from it.
        alpha: Pairs are processed by increasing pT^alpha dR^2, so a larger value removes soft
            particles first. This is what fjcontrib computes; its paper has pT^alpha dR.

    Raises:
        ValueError: A parameter is out of range.
    """

    max_distance: float = 0.25
    alpha: float = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("max_distance", self.max_distance, above=0)
        require_number("alpha", self.alpha, at_least=-_MAX_ALPHA, at_most=_MAX_ALPHA)

    def compute_weights(self, batch: EventBatch, threads: int | None) -> Float64Array:
        grid = compute_grid(self.max_rapidity, DEFAULT_CELL_SIZE)
        ghost_grid = compute_grid(self.max_rapidity, _GHOST_SPACING)
        weights, acceptance_edges = run_kernel(
            _compute_weights,
            batch,
            grid,
            ghost_grid,
            float(self.max_distance),
            float(self.alpha),
            threads=threads,
            estimate_cost=lambda counts: (counts + ghost_grid.row_count) // _PARTICLES_PER_COST + 1,
        )
        check_acceptance(grid, acceptance_edges)
        return weights


class _Ghosts(NamedTuple):
    grid: Grid
    pts: Float64Array
    """The remaining pT, at index 64 * row + column."""
    row_masks: Int64Array
    """For each row, a bit for each ghost with pT left: by column, and by reversed column."""


@compile_kernel
def _compute_weights(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    grid: Grid,
    ghost_grid: Grid,
    max_distance: float,
    alpha: float,
) -> tuple[Float64Array, Float64Array]:
    """The remaining fraction of each particle's pT; and the acceptance edges."""
    weights, acceptance_edges = np.empty(offsets[-1]), np.empty(len(offsets) - 1)
    coordinates = allocate_coordinates(compute_max_event_size(offsets))
    cell_sums, max_slope = allocate_cell_sums(grid), math.sinh(grid.max_rapidity)
    for event_index in range(len(offsets) - 1):
        start, end = offsets[event_index], offsets[event_index + 1]
        compute_coordinates(momenta, start, end, coordinates)
        sum_cells(grid, coordinates, end - start, cell_sums)
        rho, _, _, acceptance_edges[event_index] = compute_medians(grid, cell_sums)
        pts, pz, remaining = coordinates[PT], momenta.pz[start:end], weights[start:end]
        for i in range(end - start):
            remaining[i] = pts[i] if abs(pz[i]) < max_slope * pts[i] else 0.0
        if rho > 0:
            ghosts = _Ghosts(
                ghost_grid,
                np.full(64 * ghost_grid.row_count, rho * compute_cell_area(ghost_grid)),
                np.full((ghost_grid.row_count, 2), _FULL_ROW),
            )
            _cancel_pairs(ghosts, coordinates, remaining, max_distance, alpha, cancellation_flag)
        for i in range(end - start):
            remaining[i] = remaining[i] / pts[i] if remaining[i] > 0 else 0.0
    return weights, acceptance_edges


@compile_allocating
def _cancel_pairs(
    ghosts: _Ghosts,
    coordinates: Float64Array,
    remaining: Float64Array,
    max_distance: float,
    alpha: float,
    cancellation_flag: CancellationFlag,
) -> None:
    """Subtract `ghosts` from the `remaining` pT of the particles, closest pair first."""
    count, max_separation = len(remaining), max_distance * max_distance
    leaf_count = tournament_tree.compute_leaf_count(count)
    tree, factors = np.empty(2 * leaf_count), np.empty(count)
    nearest_ghosts = np.empty(count, np.int32)
    for i in range(count):
        factors[i] = remaining[i] if alpha == 1 else remaining[i] ** alpha
        tree[leaf_count + i] = _update_nearest_ghost(
            ghosts,
            coordinates,
            i,
            remaining[i],
            factors[i],
            max_separation,
            nearest_ghosts,
            leaf_count,
        )
    tournament_tree.build_tree(tree, leaf_count, count)
    while tree[1] < tournament_tree.EMPTY_KEY and not is_cancelled(cancellation_flag):
        i = cast_unsigned(tournament_tree.get_min_index(tree, leaf_count))
        remaining[i] -= _subtract_ghost_pt(ghosts, cast_unsigned(nearest_ghosts[i]), remaining[i])
        key = _update_nearest_ghost(
            ghosts,
            coordinates,
            i,
            remaining[i],
            factors[i],
            max_separation,
            nearest_ghosts,
            leaf_count,
        )
        tournament_tree.update_key(tree, leaf_count, i, key)


@compile_inline
def _subtract_ghost_pt(ghosts: _Ghosts, ghost_index: int, max_pt: float) -> float:
    """Remove up to `max_pt` from a ghost, and return how much that was."""
    pt, row, column = ghosts.pts[ghost_index], ghost_index >> 6, np.int64(ghost_index & 63)
    is_exhausted = np.int64(pt <= max_pt)
    ghosts.row_masks[row, 0] &= ~(is_exhausted << column)
    ghosts.row_masks[row, 1] &= ~(is_exhausted << (_COLUMN_COUNT - 1 - column))
    ghosts.pts[ghost_index] = pt - min(pt, max_pt)
    return min(pt, max_pt)


@compile_inline
def _update_nearest_ghost(
    ghosts: _Ghosts,
    coordinates: Float64Array,
    i: int,
    pt: float,
    factor: float,
    max_separation: float,
    nearest_ghosts: Int32Array,
    leaf_count: int,
) -> float:
    """Set `nearest_ghosts[i]`, and return the particle's key: empty if it has no pT or ghost."""
    if pt <= 0:
        return tournament_tree.EMPTY_KEY
    nearest_ghosts[i], separation = _find_nearest_ghost(
        ghosts, coordinates[RAPIDITY, i], coordinates[PHI, i], max_separation
    )
    if nearest_ghosts[i] < 0:
        return tournament_tree.EMPTY_KEY
    return tournament_tree.pack_priority_key(leaf_count, i, factor * separation)


@compile_inline
def _find_nearest_ghost(
    ghosts: _Ghosts, rapidity: float, phi: float, max_separation: float
) -> tuple[int, float]:
    """The nearest ghost with pT left, and its dR^2; -1 if none is within `max_separation`.

    Rows are searched in order of their distance, alternately above and below.
    """
    grid = ghosts.grid
    row_height = 2 * grid.max_rapidity / grid.row_count
    row_position = (rapidity + grid.max_rapidity) * (1 / row_height)
    column_position = phi * (_COLUMN_COUNT / TWO_PI)
    column = min(int(column_position), _COLUMN_COUNT - 1)
    row = int(row_position)
    row_step = 1 if row_position - row > 0.5 else -1
    ghost_index, min_separation = -1, max_separation
    for _ in range(2 * grid.row_count + 1):
        dy = (row + 0.5 - row_position) * row_height
        if dy * dy > min_separation:
            break
        if 0 <= row < grid.row_count and ghosts.row_masks[cast_unsigned(row), 0]:
            nearest_column, dphi = _find_nearest_column(ghosts, row, column, column_position)
            separation = dy * dy + dphi * dphi
            ghost_index = 64 * row + nearest_column if separation <= min_separation else ghost_index
            min_separation = min(separation, min_separation)
        row += row_step
        row_step = -row_step - (1 if row_step > 0 else -1)
    return ghost_index, min_separation


@compile_inline
def _find_nearest_column(
    ghosts: _Ghosts, row: int, column: int, column_position: float
) -> tuple[int, float]:
    """The column and the dphi of the nearest ghost with pT left in `row`, which has one."""
    masks, reversed_column = ghosts.row_masks, _COLUMN_COUNT - 1 - column
    right = column + _count_exhausted_ghosts(masks[cast_unsigned(row), 0], column)
    left = column - _count_exhausted_ghosts(masks[cast_unsigned(row), 1], reversed_column)
    nearest = right if right + left + 1 < 2 * column_position else left
    dphi = (nearest + 0.5 - column_position) * (TWO_PI / _COLUMN_COUNT)
    return nearest + _COLUMN_COUNT * (int(nearest < 0) - int(nearest >= _COLUMN_COUNT)), dphi


@compile_inline
def _count_exhausted_ghosts(row_mask: int, column: int) -> int:
    """The number of clear bits from `column` upwards, wrapping around the azimuth."""
    return simd.first_bit((row_mask >> column) | (row_mask << (_COLUMN_COUNT - column)))
