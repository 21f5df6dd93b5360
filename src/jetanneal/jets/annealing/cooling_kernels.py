"""The kernels of the cooling path: the minimum at each beta, and the tree of its clusters."""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import BoolArray, Float32Array, Float64Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.annealing.cluster_arrays import COLUMN_COUNT, write_clusters, write_momenta
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Geometry,
    build_frame,
    compute_displacements,
    compute_sigma,
    get_position,
    replace_beta,
)
from jetanneal.jets.annealing.geometry.binning import (
    OFFSET,
    BinnedPoints,
    find_window,
    get_span,
    intersect_spans,
)
from jetanneal.jets.annealing.mixture import (
    ACROSS2,
    ALONG2,
    ISOTROPIC_CURVATURE,
    MIXED,
    Mixture,
    compute_memberships,
    compute_total_weight,
    get_span_row,
    get_span_rows,
)
from jetanneal.jets.annealing.model import build_model, compute_free_energy, compute_normalisation
from jetanneal.jets.annealing.neighbours import find_nearest_point, index_clusters
from jetanneal.jets.annealing.points import project_particles
from jetanneal.jets.annealing.solver import minimise_globally
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, ensure_capacity
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_kernel
from jetanneal.kernels.loops import iterate_vector_offsets

# Additional columns of the cluster table.
MEAN_DISTANCE, CRITICAL_BETA, PARENT, COSINE_SIMILARITY = range(COLUMN_COUNT, COLUMN_COUNT + 4)
# Candidate parents lie within the distance of the nearest one plus this many sigma.
_PARENT_RANGE = 2.0
# The most similar child continues its parent's branch if it has this fraction of the total weight
# of the children. Otherwise, every child starts a branch.
_MIN_CONTINUATION_FRACTION = 2 / 3


class CoolingPathArrays(NamedTuple):
    """The fields of `ClusterArrays`. `counts`, `free_energy` and `gap` are events * betas."""

    table: Float64Array
    counts: Int64Array
    weight_sums: Float64Array
    free_energy: Float64Array
    gap: Float64Array

    def select_events(self, event_mask: BoolArray) -> CoolingPathArrays:
        row_mask = np.repeat(event_mask, self.counts.sum(axis=1))
        return CoolingPathArrays(
            self.table[row_mask],
            self.counts[event_mask],
            self.weight_sums[event_mask],
            self.free_energy[event_mask],
            self.gap[event_mask],
        )


class _MembershipProfiles(NamedTuple):
    """The vector sqrt(w) p(k|x) of each cluster, in the layout of `Mixture.boltzmann_factors`."""

    mixture: Mixture
    order: Int64Array
    values: Float32Array
    norms: Float64Array


@compile_kernel
def compute_cooling_paths(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    geometry: Geometry,
    threshold: float,
    betas: Float64Array,
) -> CoolingPathArrays:
    """Minimise at each of `betas`, starting from the solution at the previous beta."""
    shape = len(offsets) - 1, len(betas)
    table, row_count = np.empty((0, COSINE_SIMILARITY + 1)), 0
    counts, weight_sums = np.zeros(shape, np.int64), np.zeros(shape[0])
    free_energies, gaps = np.zeros(shape), np.zeros(shape)
    for event_index in range(shape[0]):
        binned, weight_sums[event_index] = project_particles(
            geometry, momenta, offsets[event_index], offsets[event_index + 1]
        )
        previous, initial_clusters = None, allocate_aligned(4, 0)
        for stage in range(len(betas) if len(binned.source_indices) else 0):
            if is_cancelled(cancellation_flag):
                break
            stage_geometry = replace_beta(geometry, betas[stage])
            model = build_model(stage_geometry, threshold, weight_sums[event_index])
            mixture, gaps[event_index, stage] = minimise_globally(
                model, binned, initial_clusters, cancellation_flag
            )
            cluster_count = counts[event_index, stage] = mixture.clusters.shape[1]
            cluster_weight = compute_total_weight(mixture.clusters)
            free_energies[event_index, stage] = compute_free_energy(
                model, mixture.objective, cluster_weight
            )
            table = ensure_capacity(table, row_count + cluster_count)
            rows = table[row_count : row_count + cluster_count]
            order = write_clusters(
                mixture.clusters, compute_normalisation(model, cluster_weight), rows
            )
            write_momenta(momenta, offsets[event_index], binned, mixture, order, rows)
            profiles = _write_cluster_statistics(stage_geometry, binned, mixture, order, rows)
            if previous is not None:
                _assign_parents(replace_beta(geometry, betas[stage - 1]), previous, profiles, rows)
            previous, initial_clusters = profiles, mixture.clusters
            row_count += cluster_count
    return CoolingPathArrays(table[:row_count], counts, weight_sums, free_energies, gaps)


@compile_allocating
def _write_cluster_statistics(
    geometry: Geometry,
    binned: BinnedPoints,
    mixture: Mixture,
    order: Int64Array,
    rows: Float64Array,
) -> _MembershipProfiles:
    """Write each cluster's mean distance (eq. 16) and critical beta, and return the profiles.

    At the critical beta, 2 beta times the largest eigenvalue of the covariance equals 1.
    """
    values, norms = allocate_aligned(1, mixture.boltzmann_factors.shape[1]), np.empty(len(order))
    for row in range(len(order)):
        k = order[row]
        frame = build_frame(geometry, mixture.clusters, k)
        weight = distance_sum = squared_norm = simd.splat(np.float32(0))
        for span in range(*get_span_rows(mixture.span_offsets, k)):
            start, end, offset = get_span_row(mixture.spans, span)
            for i in iterate_vector_offsets(start, end):
                distortion = compute_displacements(geometry, frame, binned.points, i)[2]
                sqrt_weight = simd.sqrt(simd.load(binned.points, (WEIGHT, i)))
                value = sqrt_weight * compute_memberships(mixture, k, offset, i)
                simd.store(values, (0, offset + i), value)
                term = sqrt_weight * value
                squared_norm += value * value
                weight += term
                distance_sum += term * simd.sqrt(distortion)
        moments = mixture.derivatives[k]
        anisotropy = math.hypot(moments[ALONG2] - moments[ACROSS2], 2 * moments[MIXED])
        max_eigenvalue = (moments[ALONG2] + moments[ACROSS2] + anisotropy) / 2
        rows[row, CRITICAL_BETA] = geometry.beta * moments[ISOTROPIC_CURVATURE] / max_eigenvalue
        rows[row, MEAN_DISTANCE] = simd.total(distance_sum) / simd.total(weight)
        rows[row, PARENT], rows[row, COSINE_SIMILARITY] = -1, 0
        norms[k] = math.sqrt(simd.total(squared_norm))
    return _MembershipProfiles(mixture, order, values, norms)


@compile_allocating
def _assign_parents(
    geometry: Geometry,
    previous: _MembershipProfiles,
    current: _MembershipProfiles,
    rows: Float64Array,
) -> None:
    """Set each cluster's parent to the previous cluster with the most similar profile."""
    clusters, parent_count = current.mixture.clusters, len(previous.order)
    margin = _PARENT_RANGE * compute_sigma(geometry)
    parents = index_clusters(previous.mixture.clusters, parent_count, margin)
    row_indices = np.empty(parent_count, np.int64)
    for row in range(parent_count):
        row_indices[previous.order[row]] = row
    for row in range(len(rows) if parent_count else 0):
        k, nearest, radius = current.order[row], -1, margin / 2
        while nearest < 0:
            nearest, radius = find_nearest_point(geometry, parents, clusters, k, 2 * radius)
        frame = build_frame(geometry, clusters, k)
        window, end = find_window(parents, get_position(clusters, k), radius + margin), 0
        for band in range(window.band_count):
            start, end = get_span(parents, window, band, end)
            for i in iterate_vector_offsets(start, end):
                d = compute_displacements(geometry, frame, parents.points, i)[2]
                valid_mask = simd.lane_numbers(d) < parent_count - i
                candidate_bits = simd.bits((d < window.radius * window.radius) & valid_mask)
                while candidate_bits:
                    parent = parents.source_indices[i + simd.first_bit(candidate_bits)]
                    candidate_bits &= candidate_bits - 1
                    similarity = _compute_cosine_similarity(previous, parent, current, k)
                    if rows[row, PARENT] < 0 or similarity > rows[row, COSINE_SIMILARITY]:
                        rows[row, PARENT] = row_indices[parent]
                        rows[row, COSINE_SIMILARITY] = similarity


@compile_inline
def _compute_cosine_similarity(
    profiles: _MembershipProfiles, k: int, other_profiles: _MembershipProfiles, other: int
) -> float:
    spans, other_spans = profiles.mixture.spans, other_profiles.mixture.spans
    j, j_end = get_span_rows(profiles.mixture.span_offsets, k)
    m, m_end = get_span_rows(other_profiles.mixture.span_offsets, other)
    dot = simd.splat(np.float32(0))
    while j < j_end and m < m_end:
        offset, other_offset = spans[j, OFFSET], other_spans[m, OFFSET]
        start, end, j, m = intersect_spans(spans, j, other_spans, m)
        for i in iterate_vector_offsets(start, end):
            value = simd.load(profiles.values, (0, offset + i))
            dot += value * simd.load(other_profiles.values, (0, other_offset + i))
    return simd.total(dot) / (profiles.norms[k] * other_profiles.norms[other])


class ClusterTree(NamedTuple):
    branch_of_cluster: Int64Array
    """For each row of the table, the index of its branch within the event."""
    counts: Int64Array
    parent: Int64Array
    born: Float64Array
    ended: Float64Array
    is_secondary: Int64Array
    """1 for a branch that increased the cluster count: any child except the most similar."""


@compile_kernel
def build_cluster_tree(path_arrays: CoolingPathArrays, betas: Float64Array) -> ClusterTree:
    """Group the clusters at successive `betas` into branches."""
    table, row_count = path_arrays.table, len(path_arrays.table)
    branch_indices = np.empty(row_count, np.int64)
    counts = np.zeros(len(path_arrays.counts), np.int64)
    parents, is_secondary = np.empty(row_count, np.int64), np.empty(row_count, np.int64)
    born, ended = np.empty(row_count), np.empty(row_count)
    similarities = table[:, COSINE_SIMILARITY]
    start = previous_start = branch_count = 0
    for event_index in range(len(counts)):
        first_branch = branch_count
        for stage in range(len(betas)):
            end, beta = start + path_arrays.counts[event_index, stage], betas[stage]
            # For each cluster of the previous stage: its most similar child, and all their weight.
            primary_child_rows = np.zeros(start - previous_start, np.int64)
            child_weight_sums = np.zeros(start - previous_start)
            for row in range(start, end if start > previous_start and stage else start):
                parent = int(table[row, PARENT])
                is_first_child = child_weight_sums[parent] == 0
                if is_first_child or similarities[row] > similarities[primary_child_rows[parent]]:
                    primary_child_rows[parent] = row
                child_weight_sums[parent] += table[row, WEIGHT]

            for row in range(start, end):
                parent_branch, start_beta, is_primary = -1, beta, True
                if table[row, PARENT] >= 0:
                    parent = int(table[row, PARENT])
                    parent_branch = branch_indices[previous_start + parent]
                    is_primary = primary_child_rows[parent] == row
                    min_weight = _MIN_CONTINUATION_FRACTION * child_weight_sums[parent]
                    parent_index = first_branch + parent_branch
                    if is_primary and table[row, WEIGHT] >= min_weight:
                        branch_indices[row], ended[parent_index] = parent_branch, beta
                        continue
                    critical_beta = table[previous_start + parent, CRITICAL_BETA]
                    if betas[stage - 1] < critical_beta < beta:
                        start_beta = critical_beta
                    ended[parent_index] = max(ended[parent_index], start_beta)
                branch_indices[row] = branch_count - first_branch
                parents[branch_count], is_secondary[branch_count] = parent_branch, not is_primary
                born[branch_count], ended[branch_count] = start_beta, beta
                branch_count += 1
            previous_start, start = start, end
        counts[event_index] = branch_count - first_branch
    return ClusterTree(
        branch_indices,
        counts,
        parents[:branch_count],
        born[:branch_count],
        ended[:branch_count],
        is_secondary[:branch_count],
    )
