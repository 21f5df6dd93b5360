"""Explicit ghosts: cluster each event again with them, and trace each to a real particle."""

from dataclasses import replace
from typing import Any

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.ghosts.grid import count_ghosts
from jetanneal.jets.cone.definitions import Cone, SISCone
from jetanneal.jets.recombination.base import Recombination
from jetanneal.jets.recombination.engine import get_clustering_kernel
from jetanneal.jets.recombination.history_arrays import BEAM_NODE, HistoryArrays
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.kernels.decorators import compile_kernel

# The energy of an event's most energetic ghost. It is lost in rounding beside any real particle,
# and its square does not underflow.
GHOST_ENERGY = 1e-100
_MIN_REAL_PT = 1e-50
_GHOST_LABEL = -2


def label_by_recombination(
    definition: Recombination,
    ghosts: Momenta,
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    ghost_ranges: Int64Array,
    labels: Int32Array,
    step_limits: Int64Array,
    distance_limits: Float64Array,
) -> Int32Array:
    """Give each ghost the label of the first pseudojet with a real particle that it joins."""
    measure = definition.measure
    # The weight E^2p of a ghost must not underflow or overflow.
    ghost_energy = GHOST_ENERGY ** (1 / max(abs(getattr(measure, "power", 1)), 1))
    columns, all_offsets = _append_ghosts(momenta, offsets, ghosts, ghost_ranges, ghost_energy)
    history = get_clustering_kernel(measure)(
        Momenta.from_matrix(columns), all_offsets, cancellation_flag, measure, definition.scheme
    )
    if cancellation_flag[0]:  # `history` is then partly uninitialised
        return np.empty(0, np.int32)
    return _propagate_labels(history, all_offsets, offsets, labels, step_limits, distance_limits)


def label_by_cones(
    definition: Cone | SISCone,
    ghosts: Momenta,
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    ghost_ranges: Int64Array,
    labels: Int32Array,
) -> Int32Array:
    """Give each ghost the label of the most energetic real particle of the jet that it joins."""
    columns, all_offsets = _append_ghosts(momenta, offsets, ghosts, ghost_ranges, GHOST_ENERGY)
    # No ghost is a seed, and no jet consists of ghosts alone.
    cuts: dict[str, Any] = {
        name: max(getattr(definition, name), _MIN_REAL_PT)
        for name in ("seed_et", "min_pt")
        if hasattr(definition, name)
    }
    jets = replace(definition, **cuts)._cluster_chunk(
        Momenta.from_matrix(columns), all_offsets, cancellation_flag
    )
    return _translate_labels(jets.labels, all_offsets, momenta, offsets, labels)


@compile_kernel
def _append_ghosts(
    momenta: Momenta,
    offsets: Int64Array,
    ghosts: Momenta,
    ghost_ranges: Int64Array,
    ghost_energy: float,
) -> tuple[Float64Array, Int64Array]:
    """The columns and offsets of events that have their particles, and then their ghosts.

    One factor scales all ghosts of an event, because their ratios decide how they merge.
    """
    columns = np.empty((4, offsets[-1] + count_ghosts(ghost_ranges)))
    all_offsets = np.zeros(len(offsets), np.int64)
    for event_index in range(len(ghost_ranges)):
        start, end = offsets[event_index], offsets[event_index + 1]
        ghost_start, ghost_end = ghost_ranges[event_index, 0], ghost_ranges[event_index, 1]
        max_energy = ghost_energy
        for i in range(ghost_start, ghost_end):
            max_energy = max(max_energy, ghosts.E[i])
        first, scale = all_offsets[event_index], ghost_energy / max_energy
        first_ghost = first + end - start
        for axis in range(4):
            for i in range(end - start):
                columns[axis, first + i] = momenta[axis][start + i]
            for i in range(ghost_end - ghost_start):
                columns[axis, first_ghost + i] = ghosts[axis][ghost_start + i] * scale
        all_offsets[event_index + 1] = first_ghost + ghost_end - ghost_start
    return columns, all_offsets


@compile_kernel
def _propagate_labels(
    history: HistoryArrays,
    all_offsets: Int64Array,
    offsets: Int64Array,
    labels: Int32Array,
    step_limits: Int64Array,
    distance_limits: Float64Array,
) -> Int32Array:
    """Pass labels up `history` as far as the limits admit, and then down to the ghosts."""
    ghost_labels = np.empty(all_offsets[-1] - offsets[-1], np.int32)
    for event_index in range(len(step_limits)):
        first, start = all_offsets[event_index], offsets[event_index]
        size, real_count = all_offsets[event_index + 1] - first, offsets[event_index + 1] - start
        # The last entry, which `BEAM_NODE` indexes, is never `_GHOST_LABEL`.
        node_labels = np.full(2 * size + 1, _GHOST_LABEL, np.int32)
        node_labels[BEAM_NODE] = -1
        for i in range(real_count):
            node_labels[i] = labels[start + i]
        step_count = real_step_count = 0
        while step_count < size:
            row = first + step_count
            label1, label2 = node_labels[history.parent1[row]], node_labels[history.parent2[row]]
            real_step_count += min(label1, label2) > _GHOST_LABEL
            if real_step_count > step_limits[event_index]:
                break
            if history.distance[row] > distance_limits[event_index]:
                break
            node_labels[size + step_count] = max(label1, label2)
            step_count += 1
        for step_index in range(step_count - 1, -1, -1):
            for parent in (
                history.parent1[first + step_index],
                history.parent2[first + step_index],
            ):
                if node_labels[parent] == _GHOST_LABEL:
                    node_labels[parent] = node_labels[size + step_index]
        for i in range(size - real_count):
            ghost_labels[first - start + i] = max(node_labels[real_count + i], -1)
    return ghost_labels


@compile_kernel
def _translate_labels(
    all_labels: Int32Array,
    all_offsets: Int64Array,
    momenta: Momenta,
    offsets: Int64Array,
    labels: Int32Array,
) -> Int32Array:
    """Convert the ghosts' entries of `all_labels` to the numbering of `labels`."""
    ghost_labels = np.empty(all_offsets[-1] - offsets[-1], np.int32)
    for event_index in range(len(offsets) - 1):
        first, start = all_offsets[event_index], offsets[event_index]
        size, real_count = all_offsets[event_index + 1] - first, offsets[event_index + 1] - start
        translations, max_energies = np.full(size + 1, -1, np.int32), np.zeros(size + 1)
        for i in range(real_count):
            jet, energy = all_labels[first + i], momenta.E[start + i]
            if jet >= 0 and energy > max_energies[jet]:
                translations[jet], max_energies[jet] = labels[start + i], energy
        for i in range(size - real_count):
            ghost_labels[first - start + i] = translations[all_labels[first + real_count + i]]
    return ghost_labels
