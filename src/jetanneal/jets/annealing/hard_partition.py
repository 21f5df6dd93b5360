"""The hard partition into `n_jets` clusters of minimum distortion.

The problem is not convex, so there is no certificate. After a greedy initialisation, a local
search relocates one centre and repeats Lloyd iterations, until no relocation improves the result.
"""

import math

import numpy as np

from jetanneal.array_types import Float32Array, Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.annealing.cluster_arrays import COLUMN_COUNT, ClusterArrays, write_clusters
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Geometry,
    build_frame,
    compute_displacements,
    get_position,
    set_point,
)
from jetanneal.jets.annealing.geometry.binning import BinnedPoints
from jetanneal.jets.annealing.lloyd import DISTORTION, LABEL, SCORE, run_lloyd_iterations
from jetanneal.jets.annealing.points import copy_points, find_max_index, project_particles
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, allocate_aligned_zeros, ensure_capacity
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_allocating, compile_kernel
from jetanneal.kernels.simd import LANES_32
from jetanneal.kernels.sorting import compute_sort_indices

# Each sweep tries the centres of lowest removal cost at the points of highest weighted distortion.
_RELOCATED_CENTRE_COUNT, _CANDIDATE_COUNT = 6, 10
# Relative to the distortion. A trial only has to identify its basin of attraction.
_TRIAL_TOLERANCE, _FINAL_TOLERANCE = 1e-5, 2e-7
# Exceeds the distortion between any two points.
_DISTORTION_BOUND = 1e4


@compile_kernel
def find_partitions(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    geometry: Geometry,
    n_jets: int,
) -> ClusterArrays:
    """Partition each event. The free energy at zero temperature is the distortion."""
    event_count = len(offsets) - 1
    table, row_count = np.empty((0, COLUMN_COUNT)), 0
    counts, labels = np.zeros(event_count, np.int64), np.empty(offsets[-1], np.int32)
    weight_sums, distortions = np.zeros(event_count), np.zeros(event_count)
    labels.fill(-1)
    for event_index in range(event_count):
        binned, weight_sums[event_index] = project_particles(
            geometry, momenta, offsets[event_index], offsets[event_index + 1]
        )
        counts[event_index] = min(n_jets, len(binned.source_indices))
        if counts[event_index] == 0 or is_cancelled(cancellation_flag):
            continue
        workspace = allocate_aligned(4, binned.points.shape[1])
        centres = _optimise_centres(
            geometry, binned.points, counts[event_index], workspace, cancellation_flag
        )
        distortions[event_index] = run_lloyd_iterations(
            geometry,
            binned.points,
            centres,
            workspace,
            _FINAL_TOLERANCE,
            math.inf,
            cancellation_flag,
        )
        table = ensure_capacity(table, row_count + counts[event_index])
        _write_partition(
            binned, centres, workspace, table[row_count:], labels[offsets[event_index] :]
        )
        row_count += counts[event_index]
    return ClusterArrays(
        table[:row_count], counts, labels, weight_sums, distortions, np.zeros(event_count)
    )


@compile_allocating
def _optimise_centres(
    geometry: Geometry,
    points: Float32Array,
    n_jets: int,
    workspace: Float32Array,
    cancellation_flag: CancellationFlag,
) -> Float32Array:
    workspace.fill(_DISTORTION_BOUND)  # The first centre is then the point of maximum weight.
    trial = _select_farthest_points(geometry, points, n_jets, workspace, cancellation_flag)
    best_centres, best_distortion = trial, math.inf
    candidates, removal_order, attempt = trial, np.empty(0, np.int64), 0
    while not is_cancelled(cancellation_flag):
        distortion = run_lloyd_iterations(
            geometry, points, trial, workspace, _TRIAL_TOLERANCE, best_distortion, cancellation_flag
        )
        if distortion < best_distortion * (1 - _TRIAL_TOLERANCE):
            best_centres, best_distortion, attempt = trial, distortion, 0
            removal_order = compute_sort_indices(
                _compute_removal_costs(geometry, points, best_centres, workspace)
            )[:_RELOCATED_CENTRE_COUNT]
            candidates = _select_farthest_points(
                geometry, points, _CANDIDATE_COUNT, workspace, cancellation_flag
            )
        if attempt == len(removal_order) * _CANDIDATE_COUNT:
            break
        trial = copy_points(best_centres, n_jets)
        set_point(
            trial,
            removal_order[attempt // _CANDIDATE_COUNT],
            get_position(candidates, attempt % _CANDIDATE_COUNT),
            0.0,
        )
        attempt += 1
    return best_centres


@compile_allocating
def _select_farthest_points(
    geometry: Geometry,
    points: Float32Array,
    count: int,
    workspace: Float32Array,
    cancellation_flag: CancellationFlag,
) -> Float32Array:
    """Greedily select `count` points of maximum w d, and update d after each selection."""
    candidates = allocate_aligned_zeros(4, count)
    for candidate in range(count):
        if is_cancelled(cancellation_flag):
            break
        for i in range(0, points.shape[1], LANES_32):
            d = simd.load(workspace, (DISTORTION, i))
            if candidate:
                frame = build_frame(geometry, candidates, candidate - 1)
                d = simd.minimum(d, compute_displacements(geometry, frame, points, i)[2])
            simd.store(workspace, (DISTORTION, i), d)
            simd.store(workspace, (SCORE, i), d * simd.load(points, (WEIGHT, i)))
        set_point(
            candidates,
            candidate,
            get_position(points, find_max_index(workspace, 0, points.shape[1])),
            0.0,
        )
    return candidates


@compile_allocating
def _compute_removal_costs(
    geometry: Geometry, points: Float32Array, centres: Float32Array, workspace: Float32Array
) -> Float64Array:
    """The increase of the distortion if each centre is removed."""
    removal_costs = np.zeros(centres.shape[1])
    for i in range(0, points.shape[1], LANES_32):
        label = simd.load(workspace, (LABEL, i))
        second_distortion = label * 0 + _DISTORTION_BOUND
        for k in range(centres.shape[1]):
            d = compute_displacements(geometry, build_frame(geometry, centres, k), points, i)[2]
            second_distortion = simd.where(
                label == k, second_distortion, simd.minimum(d, second_distortion)
            )
        increase = (second_distortion - simd.load(workspace, (DISTORTION, i))) * simd.load(
            points, (WEIGHT, i)
        )
        simd.store(workspace, (SCORE, i), increase)
    for i in range(points.shape[1]):
        removal_costs[int(workspace[LABEL, i])] += workspace[SCORE, i]
    return removal_costs


@compile_allocating
def _write_partition(
    binned: BinnedPoints,
    centres: Float32Array,
    workspace: Float32Array,
    rows: Float64Array,
    labels: Int32Array,
) -> None:
    n_jets, point_count = centres.shape[1], len(binned.source_indices)
    member_counts, weights = np.zeros(n_jets, np.int64), np.zeros(n_jets)
    for j in range(point_count):
        member_counts[int(workspace[LABEL, j])] += 1
    # Collinear particles can leave a cluster empty. It receives a point from a larger cluster.
    donor_index = 0
    for k in range(n_jets):
        while member_counts[k] == 0:
            if member_counts[int(workspace[LABEL, donor_index])] > 1:
                member_counts[int(workspace[LABEL, donor_index])] -= 1
                workspace[LABEL, donor_index], member_counts[k] = k, 1
                set_point(centres, k, get_position(binned.points, donor_index), 0.0)
            donor_index += 1
    for j in range(point_count):
        weights[int(workspace[LABEL, j])] += binned.points[WEIGHT, j]
    total_weight = 0.0
    for k in range(n_jets):
        centres[WEIGHT, k] = weights[k]
        total_weight += centres[WEIGHT, k]
    order, row_indices = write_clusters(centres, total_weight, rows), member_counts
    for row in range(n_jets):
        row_indices[order[row]] = row
    for j in range(point_count):
        labels[binned.source_indices[j]] = row_indices[int(workspace[LABEL, j])]
