"""Assemble the output of a clustering kernel: sum momenta by label, then rank and relabel jets."""

from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.kernels.decorators import compile_allocating, compile_kernel
from jetanneal.kernels.sorting import compute_sort_indices, sort_by_bin


class FlatJets(NamedTuple):
    """Jets as kernels return them: ordered by event, then hardest first."""

    px: Float64Array
    py: Float64Array
    pz: Float64Array
    E: Float64Array
    counts: Int64Array
    """The number of jets in each event."""
    labels: Int32Array
    """For each particle of the batch, the index of its jet within the event, or -1."""

    @property
    def momenta(self) -> Momenta:
        """The columns as they are. Kernels take `Momenta.from_columns(*flat.momenta)`."""
        return Momenta(self.px, self.py, self.pz, self.E)


@compile_allocating
def sum_momenta_by_label(
    momenta: Momenta, labels: Int32Array, start: int, end: int, label_count: int
) -> Float64Array:
    """A row of px, py, pz, E for each label of particles `start` to `end`, and a last for -1."""
    sums = np.zeros((label_count + 1, 4))
    for i in range(start, end):
        for axis in range(4):
            sums[labels[i], axis] += momenta[axis][i]
    return sums


@compile_allocating
def rank_jets(
    candidates: Float64Array,
    candidate_count: int,
    by_energy: bool,
    min_pt: float,
    jets: Float64Array,
    start: int,
    min_energy: float = 0.0,
) -> tuple[Int32Array, int]:
    """Copy the rows of `candidates` that pass both cuts to `jets[start:]`, hardest first.

    Returns:
        The rank of each candidate, or -1 if it fails the cut; and the number copied. The ranks
        end in an extra -1, so that they map the label -1 to -1.
    """
    ranks = np.empty(candidate_count + 1, np.int32)
    selected_rows, sort_keys = np.empty(candidate_count, np.int64), np.empty(candidate_count)
    jet_count = 0
    for row in range(candidate_count):
        px, py = candidates[row, 0], candidates[row, 1]
        pt_squared = px * px + py * py
        ranks[row] = -1
        selected_rows[jet_count] = row
        sort_keys[jet_count] = -candidates[row, 3] if by_energy else -pt_squared
        jet_count += (pt_squared >= min_pt * min_pt) & (candidates[row, 3] >= min_energy)
    ranks[candidate_count] = -1
    order = compute_sort_indices(sort_keys[:jet_count])
    for rank in range(jet_count):
        row = selected_rows[order[rank]]
        ranks[row] = rank
        for axis in range(4):
            jets[start + rank, axis] = candidates[row, axis]
    return ranks, jet_count


@compile_allocating
def build_flat_jets(
    jets: Float64Array, jet_count: int, counts: Int64Array, labels: Int32Array
) -> FlatJets:
    """Copy the first `jet_count` rows of `jets` to columns, so that the buffer can be freed."""
    columns = np.empty((4, jet_count))
    for row in range(jet_count):
        for axis in range(4):
            columns[axis, row] = jets[row, axis]
    return FlatJets(columns[0], columns[1], columns[2], columns[3], counts, labels)


@compile_kernel
def build_jets_from_labels(
    momenta: Momenta, offsets: Int64Array, labels: Int32Array, min_pt: float
) -> FlatJets:
    """The four-momentum sum for each label, ordered by pT. `labels` is rewritten in place."""
    jets, counts = np.empty((offsets[-1], 4)), np.empty(len(offsets) - 1, np.int64)
    jet_count = 0
    for event_index in range(len(counts)):
        start, end = offsets[event_index], offsets[event_index + 1]
        label_count = 0
        for i in range(start, end):
            label_count = max(label_count, labels[i] + 1)
        sums = sum_momenta_by_label(momenta, labels, start, end, label_count)
        ranks, counts[event_index] = rank_jets(sums, label_count, False, min_pt, jets, jet_count)
        jet_count += counts[event_index]
        for i in range(start, end):
            labels[i] = ranks[labels[i]]
    return build_flat_jets(jets, jet_count, counts, labels)


@compile_kernel
def group_particles_by_jet(
    labels: Int32Array, offsets: Int64Array, jet_offsets: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """The indices of the labelled particles, sorted by jet, and each jet's offset in them."""
    indices = np.empty(offsets[-1], np.int64)
    constituent_offsets = np.zeros(jet_offsets[-1] + 1, np.int64)
    for event_index in range(len(offsets) - 1):
        start, first_jet = offsets[event_index], jet_offsets[event_index]
        jet_count, base = jet_offsets[event_index + 1] - first_jet, constituent_offsets[first_jet]
        order, bin_offsets = sort_by_bin(labels[start : offsets[event_index + 1]], jet_count)
        for i in range(len(order)):
            indices[base + i] = start + order[i]
        for jet_index in range(1, jet_count + 1):
            constituent_offsets[first_jet + jet_index] = base + bin_offsets[jet_index]
    return indices[: constituent_offsets[-1]], constituent_offsets
