"""The clusters of a batch as flat arrays, and the selection of jets from them."""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import BoolArray, Float32Array, Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.annealing.geometry.base import WEIGHT
from jetanneal.jets.annealing.geometry.binning import BinnedPoints
from jetanneal.jets.annealing.mixture import (
    Mixture,
    compute_memberships,
    get_span_row,
    get_span_rows,
)
from jetanneal.jets.assembly import FlatJets, build_flat_jets, rank_jets, sum_momenta_by_label
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.kernels.decorators import compile_allocating, compile_kernel
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.sorting import compute_sort_indices

# A row of the table of clusters is a point (three coordinates, then WEIGHT) and a four-momentum.
MOMENTUM, COLUMN_COUNT = 4, 8


class ClusterArrays(NamedTuple):
    table: Float64Array
    """One row for each cluster, by decreasing weight within an event."""
    counts: Int64Array
    labels: Int32Array
    """For each particle, the index of its most probable cluster, or -1 for the background."""
    weight_sums: Float64Array
    """For each event, the sum of E_T or of E by which the weights are normalised."""
    free_energy: Float64Array
    gap: Float64Array

    def select_events(self, event_mask: BoolArray, particle_counts: Int64Array) -> ClusterArrays:
        return ClusterArrays(
            self.table[np.repeat(event_mask, self.counts)],
            self.counts[event_mask],
            self.labels[np.repeat(event_mask, particle_counts)],
            self.weight_sums[event_mask],
            self.free_energy[event_mask],
            self.gap[event_mask],
        )


@compile_allocating
def write_clusters(clusters: Float32Array, normalisation: float, rows: Float64Array) -> Int64Array:
    """Write `clusters` to `rows` by decreasing weight / `normalisation`; return the order."""
    sort_keys = np.empty(clusters.shape[1])
    for k in range(len(sort_keys)):
        sort_keys[k] = -clusters[WEIGHT, k]
    order = compute_sort_indices(sort_keys)
    for row in range(len(order)):
        for column in range(COLUMN_COUNT):
            rows[row, column] = clusters[column, order[row]] if column < MOMENTUM else 0.0
        rows[row, WEIGHT] /= normalisation
    return order


@compile_allocating
def write_momenta(
    momenta: Momenta,
    start: int,
    binned: BinnedPoints,
    mixture: Mixture,
    order: Int64Array,
    rows: Float64Array,
) -> None:
    """Write the four-momentum sum_x p(k|x) p_x of each cluster in `order` to `rows`."""
    memberships = allocate_aligned(1, binned.points.shape[1])
    for row in range(len(order)):
        k = order[row]
        px = py = pz = energy = 0.0
        for span in range(*get_span_rows(mixture.span_offsets, k)):
            span_start, span_end, offset = get_span_row(mixture.spans, span)
            for i in iterate_vector_offsets(span_start, span_end):
                simd.store(memberships, (0, i), compute_memberships(mixture, k, offset, i))
            for j in range(
                np.uint64(span_start), np.uint64(min(span_end, len(binned.source_indices)))
            ):
                membership, particle = (
                    memberships[0, j],
                    np.uint64(start + binned.source_indices[j]),
                )
                px += membership * momenta.px[particle]
                py += membership * momenta.py[particle]
                pz += membership * momenta.pz[particle]
                energy += membership * momenta.E[particle]
        rows[row, MOMENTUM], rows[row, MOMENTUM + 1] = px, py
        rows[row, MOMENTUM + 2], rows[row, MOMENTUM + 3] = pz, energy


@compile_kernel
def select_jets(
    momenta: Momenta,
    offsets: Int64Array,
    _cancellation_flag: CancellationFlag,
    table: Float64Array,
    cluster_offsets: Int64Array,
    cluster_labels: Int32Array,
    min_weight: float,
    min_pt: float,
    is_hard: bool,
    min_constituent_sum: float,
    by_energy: bool,
    min_energy: float,
) -> tuple[FlatJets, Int32Array]:
    """The jets, and each cluster's jet index or -1. With `is_hard`, a jet sums its constituents.

    A cluster is no jet if its constituents have less pT, or energy, than `min_constituent_sum`.
    """
    requires_constituents = is_hard or min_constituent_sum > 0
    jets, jet_count = np.empty((len(table), 4)), 0
    counts, labels = np.empty(len(offsets) - 1, np.int64), np.empty(offsets[-1], np.int32)
    jet_of_cluster = np.empty(len(table), np.int32)
    for event_index in range(len(counts)):
        start, end = offsets[event_index], offsets[event_index + 1]
        first_row = cluster_offsets[event_index]
        rows = table[first_row : cluster_offsets[event_index + 1]]
        sums = sum_momenta_by_label(
            momenta, cluster_labels, start, end if requires_constituents else start, len(rows)
        )
        for k in range(len(rows)):
            constituent_sum = sums[k, 3] if by_energy else math.hypot(sums[k, 0], sums[k, 1])
            if not is_hard:
                for axis in range(4):
                    sums[k, axis] = rows[k, MOMENTUM + axis]
            if (
                rows[k, WEIGHT] <= min_weight
                or sums[k, 3] == 0
                or constituent_sum < min_constituent_sum
            ):
                sums[k, 0] = math.nan  # Fails the `min_pt` cut of `rank_jets`.
        ranks, counts[event_index] = rank_jets(
            sums, len(rows), by_energy, min_pt, jets, jet_count, min_energy
        )
        for k in range(len(rows)):
            jet_of_cluster[first_row + k] = ranks[k]
        for i in range(start, end):
            labels[i] = ranks[cluster_labels[i]]
        jet_count += counts[event_index]
    return build_flat_jets(jets, jet_count, counts, labels), jet_of_cluster
