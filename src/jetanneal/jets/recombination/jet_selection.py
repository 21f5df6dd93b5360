"""Select jets from a clustering history. Recomputing its momenta is cheaper than storing them."""

from typing import Any

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.assembly import FlatJets, build_flat_jets, rank_jets
from jetanneal.jets.recombination.history_arrays import BEAM_NODE, HistoryArrays
from jetanneal.jets.recombination.schemes import (
    E_SCHEME,
    preprocess_momentum,
    recombine_momenta,
    sum_visible_energy,
)
from jetanneal.kernels.buffers import cast_unsigned, compute_max_event_size
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.kernels.decorators import compile_inline, compile_kernel, compile_subroutine
from jetanneal.kernels.kinematics import FourMomentum, add_momenta

# The cut types, named after the parameters of a definition. Only MIN_PT selects inclusive jets.
MIN_PT, N_JETS, D_CUT, Y_CUT = range(4)
_UNASSIGNED_LABEL = -2


@compile_kernel
def select_jets(
    momenta: Momenta,
    offsets: Int64Array,
    _cancellation_flag: CancellationFlag,
    history: HistoryArrays,
    scheme: int,
    by_energy: bool,
    cut_type: int,
    cut_value: float,
    min_energy: float,
) -> FlatJets:
    """The jets of each event, ordered by pT or `by_energy`. The time is nearly linear.

    Inclusive jets are the final jets with pT >= `cut_value`. Exclusive jets are the pseudojets
    that remain when `cut_value` stops the clustering. Both need E >= `min_energy`.
    """
    event_count, max_size = len(offsets) - 1, compute_max_event_size(offsets)
    node_momenta, node_labels = np.empty((2 * max_size, 4)), np.empty(2 * max_size, np.int32)
    candidates, jets = np.empty((max_size, 4)), np.empty((offsets[-1], 4))
    counts, labels = np.empty(event_count, np.int64), np.empty(offsets[-1], np.int32)
    root_nodes = np.empty(max_size, np.int32)
    is_inclusive = cut_type == MIN_PT
    min_pt = cut_value if is_inclusive else 0.0
    jet_count = 0
    for event_index in range(event_count):
        start, size = offsets[event_index], offsets[event_index + 1] - offsets[event_index]
        step_count = _count_steps(
            momenta, history.distance, scheme, start, size, cut_type, cut_value
        )
        _compute_node_momenta(momenta, history, scheme, start, size, step_count, node_momenta)
        candidate_count = _label_nodes(
            history, start, size, step_count, is_inclusive, node_labels, root_nodes
        )
        for row in range(candidate_count):
            _set_row(candidates, row, _get_row(node_momenta, root_nodes[row]))
        ranks, counts[event_index] = rank_jets(
            candidates, candidate_count, by_energy, min_pt, jets, jet_count, min_energy
        )
        jet_count += counts[event_index]
        for i in range(size):
            labels[np.uint64(start + i)] = ranks[node_labels[i]]
    return build_flat_jets(jets, jet_count, counts, labels)


@compile_kernel
def compute_step_momenta(
    momenta: Momenta,
    offsets: Int64Array,
    _cancellation_flag: CancellationFlag,
    history: HistoryArrays,
    scheme: int,
) -> Float64Array:
    """For each step, a row with the momentum of the pseudojet that it creates or finalises."""
    step_momenta = np.empty((offsets[-1], 4))
    node_momenta = np.empty((2 * compute_max_event_size(offsets), 4))
    for event_index in range(len(offsets) - 1):
        start, size = offsets[event_index], offsets[event_index + 1] - offsets[event_index]
        _compute_node_momenta(momenta, history, scheme, start, size, size, node_momenta)
        for step_index in range(size):
            _set_row(step_momenta, start + step_index, _get_row(node_momenta, size + step_index))
    return step_momenta


@compile_kernel
def compute_visible_energies(
    momenta: Momenta, offsets: Int64Array, _cancellation_flag: CancellationFlag, scheme: int
) -> Float64Array:
    """`sum_visible_energy` of each event."""
    energies = np.empty(len(offsets) - 1)
    for i in range(len(energies)):
        energies[i] = sum_visible_energy(scheme, momenta, offsets[i], offsets[i + 1] - offsets[i])
    return energies


@compile_subroutine
def _count_steps(
    momenta: Momenta,
    distances: Float64Array,
    scheme: int,
    start: int,
    particle_count: int,
    cut_type: int,
    cut_value: float,
) -> int:
    """The number of steps before the first that exceeds the cut; later steps are not examined."""
    if cut_type == MIN_PT:
        return particle_count
    if cut_type == N_JETS:
        return int(max(particle_count - cut_value, 0))
    visible_energy = 0.0
    if cut_type == Y_CUT:
        visible_energy = sum_visible_energy(scheme, momenta, start, particle_count)
    # The same division as in `y_merge`, so that a `y_cut` equal to a merge scale includes its step.
    divisor = visible_energy * visible_energy if visible_energy > 0 else 1.0
    step_count = 0
    while step_count < particle_count and distances[start + step_count] / divisor <= cut_value:
        step_count += 1
    return step_count


@compile_subroutine
def _compute_node_momenta(
    momenta: Momenta,
    history: HistoryArrays,
    scheme: int,
    start: int,
    particle_count: int,
    step_count: int,
    node_momenta: Float64Array,
) -> None:
    """Fill `node_momenta` for the particles and the first `step_count` steps of one event."""
    for i in range(particle_count):
        _set_row(node_momenta, i, preprocess_momentum(scheme, momenta, start + i))
    for step_index in range(step_count):
        node, row = particle_count + step_index, np.uint64(start + step_index)
        p, parent2 = _get_row(node_momenta, history.parent1[row]), history.parent2[row]
        if scheme == E_SCHEME:
            # A beam step adds a row of zeros, which is faster than an unpredictable branch.
            _set_row(node_momenta, node, (0.0, 0.0, 0.0, 0.0))
            p = add_momenta(p, _get_row(node_momenta, _select_second_parent(parent2, node)))
        elif parent2 != BEAM_NODE:
            p = recombine_momenta(scheme, p, _get_row(node_momenta, parent2))
        _set_row(node_momenta, node, p)


@compile_subroutine
def _label_nodes(
    history: HistoryArrays,
    start: int,
    particle_count: int,
    step_count: int,
    is_inclusive: bool,
    node_labels: Int32Array,
    root_nodes: Int32Array,
) -> int:
    """List the root nodes, label each subtree with its index in that list, and return the count.

    For exclusive jets, the subtree of a beam step receives the label -1 instead.
    """
    for i in range(particle_count + step_count):
        node_labels[i] = _UNASSIGNED_LABEL
    # Beam steps are unpredictable, so the loops select values instead of branching.
    root_count = 0
    for step_index in range(step_count - 1, -1, -1):
        node, row = np.uint64(particle_count + step_index), np.uint64(start + step_index)
        parent1, parent2 = history.parent1[row], history.parent2[row]
        is_root = node_labels[node] == _UNASSIGNED_LABEL
        is_discarded = (parent2 == BEAM_NODE) & (not is_inclusive)
        label = node_labels[node] + is_root * (root_count - _UNASSIGNED_LABEL)
        label |= -np.int64(is_discarded)
        node_labels[cast_unsigned(parent1)] = label
        node_labels[_select_second_parent(parent2, node)] = label
        root_nodes[cast_unsigned(root_count)] = node
        root_count += is_root & (not is_discarded)
    for i in range(particle_count - 1, -1, -1):
        if node_labels[i] == _UNASSIGNED_LABEL:
            node_labels[i], root_nodes[root_count] = root_count, i
            root_count += 1
    return root_count


@compile_inline
def _select_second_parent(parent2: int, node: Any) -> int:
    """`parent2`, or for a beam step the step's own `node`. `BEAM_NODE` is the largest unsigned."""
    return min(cast_unsigned(parent2), cast_unsigned(node))


@compile_inline
def _get_row(matrix: Float64Array, row: int) -> FourMomentum:
    i = np.uint64(row)
    return matrix[i, 0], matrix[i, 1], matrix[i, 2], matrix[i, 3]


@compile_inline
def _set_row(matrix: Float64Array, row: int, p: FourMomentum) -> None:
    i = np.uint64(row)
    matrix[i, 0], matrix[i, 1], matrix[i, 2], matrix[i, 3] = p
