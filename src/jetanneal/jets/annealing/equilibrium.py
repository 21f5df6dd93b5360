"""The kernels that compute each event's clusters and memberships at one beta."""

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.annealing.cluster_arrays import (
    COLUMN_COUNT,
    ClusterArrays,
    write_clusters,
    write_momenta,
)
from jetanneal.jets.annealing.geometry.base import WEIGHT, Geometry, set_point
from jetanneal.jets.annealing.geometry.binning import BinnedPoints
from jetanneal.jets.annealing.mixture import (
    Mixture,
    compute_memberships,
    compute_total_weight,
    evaluate_mixture,
    get_span_row,
    get_span_rows,
)
from jetanneal.jets.annealing.model import (
    MixtureModel,
    build_model,
    compute_free_energy,
    compute_normalisation,
)
from jetanneal.jets.annealing.points import project_particles
from jetanneal.jets.annealing.solver import minimise_globally
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, ensure_capacity
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_allocating, compile_kernel
from jetanneal.kernels.loops import iterate_vector_offsets


@compile_kernel
def find_equilibria(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    geometry: Geometry,
    threshold: float,
    min_weight: float,
) -> ClusterArrays:
    """Minimise each event's free energy. Only clusters above `min_weight` get a four-momentum."""
    event_count = len(offsets) - 1
    table, row_count = np.empty((0, COLUMN_COUNT)), 0
    counts, labels = np.zeros(event_count, np.int64), np.empty(offsets[-1], np.int32)
    weight_sums = np.zeros(event_count)
    free_energies = np.zeros(event_count)
    gaps = np.zeros(event_count)
    labels.fill(-1)
    for event_index in range(event_count):
        start = offsets[event_index]
        binned, weight_sums[event_index] = project_particles(
            geometry, momenta, start, offsets[event_index + 1]
        )
        if len(binned.source_indices) == 0 or is_cancelled(cancellation_flag):
            continue
        model = build_model(geometry, threshold, weight_sums[event_index])
        mixture, gaps[event_index] = minimise_globally(
            model, binned, allocate_aligned(4, 0), cancellation_flag
        )
        cluster_weight = compute_total_weight(mixture.clusters)
        free_energies[event_index] = compute_free_energy(model, mixture.objective, cluster_weight)
        counts[event_index] = mixture.clusters.shape[1]
        table = ensure_capacity(table, row_count + counts[event_index])
        rows = table[row_count : row_count + counts[event_index]]
        order = write_clusters(mixture.clusters, compute_normalisation(model, cluster_weight), rows)
        selected_count = 0
        for row in range(len(rows)):
            selected_count += rows[row, WEIGHT] > min_weight
        write_momenta(momenta, start, binned, mixture, order[:selected_count], rows)
        _write_labels(model, binned, mixture, order, labels[start:])
        row_count += counts[event_index]
    return ClusterArrays(table[:row_count], counts, labels, weight_sums, free_energies, gaps)


@compile_allocating
def _write_labels(
    model: MixtureModel,
    binned: BinnedPoints,
    mixture: Mixture,
    order: Int64Array,
    labels: Int32Array,
) -> None:
    # For each point: the maximum of b and q G in row 0, and the label of that term in row 1.
    maxima = allocate_aligned(2, binned.points.shape[1])
    for i in iterate_vector_offsets(0, binned.points.shape[1]):
        simd.store(maxima, (0, i), model.background)
        simd.store(maxima, (1, i), -1)
    for row in range(len(order)):
        k = order[row]
        q = mixture.clusters[WEIGHT, k]
        for span in range(*get_span_rows(mixture.span_offsets, k)):
            start, end, offset = get_span_row(mixture.spans, span)
            for i in iterate_vector_offsets(start, end):
                joint = simd.load(mixture.boltzmann_factors, (0, offset + i)) * q
                maximum, label = simd.load(maxima, (0, i)), simd.load(maxima, (1, i))
                simd.store(maxima, (0, i), simd.maximum(joint, maximum))
                simd.store(maxima, (1, i), simd.where(joint > maximum, row, label))
    for j in range(len(binned.source_indices)):
        labels[binned.source_indices[j]] = maxima[1, j]


@compile_kernel
def compute_jet_memberships(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    geometry: Geometry,
    threshold: float,
    weight_sums: Float64Array,
    table: Float64Array,
    cluster_offsets: Int64Array,
    jet_of_cluster: Int32Array,
    _jet_of_cluster_offsets: Int64Array,
    jet_counts: Int64Array,
) -> Float64Array:
    """p(jet | particle): a flattened particles * jets matrix for each event.

    `weight_sums` are those of the clustered events, so `momenta` may be any other particles.
    """
    value_count = 0
    for event_index in range(len(jet_counts)):
        value_count += (offsets[event_index + 1] - offsets[event_index]) * jet_counts[event_index]
    values, matrix_start = np.zeros(value_count), 0
    for event_index in range(len(jet_counts)):
        if is_cancelled(cancellation_flag):
            break
        first_row, jet_count = cluster_offsets[event_index], jet_counts[event_index]
        cluster_count = cluster_offsets[event_index + 1] - first_row
        binned, _ = project_particles(
            geometry, momenta, offsets[event_index], offsets[event_index + 1]
        )
        clusters = allocate_aligned(4, cluster_count)
        column = allocate_aligned(1, binned.points.shape[1])
        for k in range(cluster_count):
            row = table[first_row + k]
            set_point(clusters, k, (row[0], row[1], row[2]), row[WEIGHT])
        model = build_model(geometry, threshold, weight_sums[event_index])
        mixture = evaluate_mixture(model, binned, clusters)
        for k in range(cluster_count):
            jet_index = jet_of_cluster[first_row + k]
            if jet_index < 0:
                continue
            for span in range(*get_span_rows(mixture.span_offsets, k)):
                start, end, offset = get_span_row(mixture.spans, span)
                for i in iterate_vector_offsets(start, end):
                    simd.store(column, (0, i), compute_memberships(mixture, k, offset, i))
                for j in range(start, min(end, len(binned.source_indices))):
                    values[matrix_start + binned.source_indices[j] * jet_count + jet_index] = (
                        column[0, j]
                    )
        matrix_start += (offsets[event_index + 1] - offsets[event_index]) * jet_count
    return values
