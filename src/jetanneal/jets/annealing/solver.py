"""Global minimisation of the free energy: minimise locally, insert clusters where c > 1, repeat."""

import math

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.certificate import compute_gap_bound, find_row_range
from jetanneal.jets.annealing.cluster_updates import insert_clusters
from jetanneal.jets.annealing.coarsening import coarsen_points
from jetanneal.jets.annealing.geometry.base import build_chart, compute_sigma
from jetanneal.jets.annealing.geometry.binning import BinnedPoints, sort_points
from jetanneal.jets.annealing.local_minimisation import minimise_locally
from jetanneal.jets.annealing.mixture import (
    Mixture,
    compute_background_weight,
    compute_total_weight,
)
from jetanneal.jets.annealing.model import MixtureModel, compute_gap
from jetanneal.jets.annealing.points import compute_query_radius, copy_points
from jetanneal.jets.annealing.seeding import select_candidates, select_seeds
from jetanneal.jets.annealing.solver_settings import RELAXED_ITERATION, compute_solver_settings
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_allocating, compile_ir_inline

MAX_GAP = 1e-3
"""The limit on the gap, above which an event is not certified."""

_MAX_ITERATIONS = 200
# A warm start skips the EM steps and large merge distances of the iterations before this one.
_WARM_START_ITERATION = 2
# A dense event is solved on a coarse grid, then on a fine one, then on its particles. For each
# grid: its spacing, and the factor by which it must reduce the point count to save time.
_COARSE_SPACING, _COARSE_REDUCTION = 0.56, 1.5
_FINE_SPACING, _FINE_REDUCTION = 0.3, 3.0
_MAX_GRID_ITERATIONS = 3
# Many insertions despite a small gap mean that c is flat, as for a uniform lattice. The minimum is
# then nearly degenerate, and the strict tolerances would take hundreds of steps.
_DEGENERATE_INSERTION_COUNT, _DEGENERATE_GAP = 10, 5e-3
_FLOAT32_ERROR = 2e-7


@compile_ir_inline
def minimise_globally(
    model: MixtureModel,
    binned: BinnedPoints,
    initial_clusters: Float32Array,
    cancellation_flag: CancellationFlag,
) -> tuple[Mixture, float]:
    """The mixture of minimum free energy, and an upper bound on beta (F - F_min).

    `initial_clusters` is the solution at a nearby beta, or an empty table for a cold start.
    """
    geometry = model.geometry
    sigma = compute_sigma(geometry)
    # The relative error of c from float32 positions and sums.
    max_abs_coordinate = max(-binned.min_coordinate, binned.max_coordinate, math.pi)
    rounding_error = _FLOAT32_ERROR * (max_abs_coordinate / sigma + 10)
    chart = build_chart(geometry, binned.min_coordinate, binned.max_coordinate, (0.0, 0.0, 0.0))
    points, hessian_points = coarsen_points(
        geometry, chart, binned, _COARSE_SPACING, _COARSE_REDUCTION
    )
    is_dense = len(points.source_indices) < len(binned.source_indices)
    clusters, iteration = initial_clusters, _WARM_START_ITERATION
    if initial_clusters.shape[1] == 0:
        clusters, iteration = select_seeds(model, hessian_points, cancellation_flag), 0
    while True:
        is_on_grid = len(points.source_indices) < len(binned.source_indices)
        settings = compute_solver_settings(model, iteration, rounding_error, is_dense, is_on_grid)
        clusters = _sort_clusters(clusters, compute_query_radius(geometry))
        mixture, is_stationary = minimise_locally(
            model, points, hessian_points, clusters, settings, cancellation_flag
        )
        row_range = find_row_range(model, points, mixture)
        log_max_dual, peaks = compute_gap_bound(
            geometry, points, mixture, row_range, settings.insertion_threshold
        )
        cluster_weight = compute_total_weight(mixture.clusters)
        background_weight = compute_background_weight(model, mixture)
        gap = compute_gap(model, log_max_dual + rounding_error, cluster_weight, background_weight)
        clusters = mixture.clusters
        if peaks.shape[1]:
            candidates = select_candidates(geometry, peaks, cancellation_flag)
            clusters = insert_clusters(
                model, points, mixture, candidates, settings.insertion_threshold
            )
        insertion_count = clusters.shape[1] - mixture.clusters.shape[1]
        iteration += 1
        if is_cancelled(cancellation_flag) or iteration > _MAX_ITERATIONS:
            return mixture, gap
        # The first iteration on a grid ends early, so its insertions are no evidence.
        is_degenerate = insertion_count > _DEGENERATE_INSERTION_COUNT and gap < _DEGENERATE_GAP
        if is_degenerate and not (is_on_grid and iteration == 1):
            points, iteration = binned, max(iteration, RELAXED_ITERATION)
        is_relaxed = iteration >= RELAXED_ITERATION
        if not is_on_grid:
            if gap < MAX_GAP and (is_relaxed or (is_stationary and insertion_count == 0)):
                return mixture, gap
        elif not is_relaxed and (insertion_count == 0 or iteration >= _MAX_GRID_ITERATIONS):
            is_coarse = len(points.source_indices) == len(hessian_points.source_indices)
            points, iteration = binned, 1
            if is_coarse:
                points = coarsen_points(geometry, chart, binned, _FINE_SPACING, _FINE_REDUCTION)[0]


@compile_allocating
def _sort_clusters(clusters: Float32Array, query_radius: float) -> Float32Array:
    """Sort `clusters` by bin, which improves memory locality when there are thousands."""
    sorted_clusters = sort_points(clusters, clusters.shape[1], query_radius)
    return copy_points(sorted_clusters.points, len(sorted_clusters.source_indices))
