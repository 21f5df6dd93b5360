"""Each groomer selects nodes of a jet's tree. The groomed jet is the sum of those nodes."""

import math
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import BoolArray, Float64Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.recombination import measures
from jetanneal.jets.recombination.history_arrays import BEAM_NODE, HistoryArrays
from jetanneal.jets.recombination.measures import NO_VETO, VETO_FIRST, VETO_SECOND, Coordinates
from jetanneal.kernels.buffers import cast_unsigned, compute_max_event_size
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_inline, compile_kernel, dispatch_method
from jetanneal.kernels.kinematics import (
    MIN_PT_SQUARED,
    FourMomenta,
    FourMomentum,
    add_momenta,
    compute_pt_squared,
)
from jetanneal.kernels.simd import Vector
from jetanneal.substructure.declustering import (
    CAMBRIDGE_AACHEN,
    E_SCHEME,
    NO_NODE,
    UNBOUNDED_LIMIT,
    JetTree,
    allocate_node_momenta,
    compute_node_pt_squared,
    decluster_node,
    get_momentum,
    is_merged_node,
    replay_history,
    set_momentum,
)


class _Selection(NamedTuple):
    """The output of a groomer for one chunk, and its scratch buffers."""

    momentum_rows: Float64Array
    splittings: Float64Array
    retained_mask: BoolArray
    node_mask: BoolArray
    """The selected nodes of the current jet. It is all false between jets."""
    node_momenta: Float64Array


@dispatch_method
def select_nodes(
    rule: Any, selection: _Selection, jet_index: int, tree: JetTree, root: int
) -> None:
    """Call `_select_node` for each node of `tree` that the groomer's `rule` retains."""


class SoftDropRule(NamedTuple):
    """Select the first primary node with z > z_cut (dR / radius)^beta, and record its z and dR."""

    z_cut: float
    beta: float
    radius: float

    def select_nodes(self, selection: _Selection, jet_index: int, tree: JetTree, root: int) -> None:
        node = root
        while is_merged_node(tree, node):
            harder, softer, distance = decluster_node(tree, node)
            softer_pt = math.sqrt(compute_node_pt_squared(tree, softer))
            z = softer_pt / (softer_pt + math.sqrt(compute_node_pt_squared(tree, harder)))
            delta_r = math.sqrt(distance * UNBOUNDED_LIMIT)
            if z > self.z_cut * (1 if self.beta == 0 else (delta_r / self.radius) ** self.beta):
                selection.splittings[jet_index, 0], selection.splittings[jet_index, 1] = z, delta_r
                break
            node = harder
        _select_node(selection, jet_index, node)


class TrimmingRule(NamedTuple):
    """Select the final pseudojets with at least `min_pt_fraction` of the jet's pT."""

    min_pt_fraction: float

    def select_nodes(self, selection: _Selection, jet_index: int, tree: JetTree, root: int) -> None:
        total = 0.0, 0.0, 0.0, 0.0
        for i in range(tree.end - tree.start):
            total = add_momenta(total, get_momentum(tree.node_momenta, i))
        min_pt_squared = max(self.min_pt_fraction**2 * compute_pt_squared(total), MIN_PT_SQUARED)
        for row in range(np.uint64(tree.start), np.uint64(tree.end)):
            node, is_final = tree.history.parent1[row], tree.history.parent2[row] == BEAM_NODE
            if is_final & (compute_node_pt_squared(tree, node) >= min_pt_squared):
                _select_node(selection, jet_index, node)


class PruningMeasure(NamedTuple):
    """Cambridge/Aachen, with a veto on merges at dR > R_cut and min(pT_a, pT_b) < z_cut pT_ab.

    Vetoed branches are final pseudojets too, so as a rule it selects the root.
    """

    limit: float
    z_cut: float
    radius_factor: float
    cut_radius_squared: float

    def place(self, p: FourMomenta) -> Coordinates:
        return measures.place(CAMBRIDGE_AACHEN, p)

    def separation(self, one: Coordinates, others: Coordinates) -> Vector:
        return measures.separation(CAMBRIDGE_AACHEN, one, others)

    def weight(self, p: FourMomentum) -> float:
        return 1.0

    def weights_vary(self) -> bool:
        return False

    def bind_event(self, total: FourMomentum) -> PruningMeasure:
        """R_cut = radius_factor * 2 m / pT of the whole jet."""
        pt_squared = compute_pt_squared(total)
        mass_squared = abs((total[3] + total[2]) * (total[3] - total[2]) - pt_squared)
        cut_radius_squared = 4 * self.radius_factor**2 * mass_squared / pt_squared
        return PruningMeasure(self.limit, self.z_cut, self.radius_factor, cut_radius_squared)

    def select_vetoed(self, a: FourMomentum, b: FourMomentum, separation: float) -> int:
        if separation <= self.cut_radius_squared:
            return NO_VETO
        a_pt_squared, b_pt_squared = compute_pt_squared(a), compute_pt_squared(b)
        if min(a_pt_squared, b_pt_squared) >= self.z_cut**2 * compute_pt_squared(add_momenta(a, b)):
            return NO_VETO
        return VETO_FIRST if a_pt_squared < b_pt_squared else VETO_SECOND

    def select_nodes(self, selection: _Selection, jet_index: int, tree: JetTree, root: int) -> None:
        _select_node(selection, jet_index, root)


@compile_kernel
def apply_grooming_rule(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    history: HistoryArrays,
    rule: Any,
) -> tuple[Float64Array, BoolArray, Float64Array]:
    """The groomed momenta, the mask of retained particles, and zg and rg or NaN."""
    selection = _Selection(
        np.zeros((len(offsets) - 1, 4)),
        np.full((len(offsets) - 1, 2), np.nan),
        np.empty(offsets[-1], np.bool_),
        np.zeros(2 * compute_max_event_size(offsets), np.bool_),
        allocate_node_momenta(offsets),
    )
    for jet_index in range(len(offsets) - 1):
        if is_cancelled(cancellation_flag):
            break
        _groom_jet(momenta, offsets, history, rule, selection, jet_index)
    return selection.momentum_rows, selection.retained_mask, selection.splittings


@compile_inline
def _groom_jet(
    momenta: Momenta,
    offsets: Int64Array,
    history: HistoryArrays,
    rule: Any,
    selection: _Selection,
    jet_index: int,
) -> None:
    tree = JetTree(history, offsets[jet_index], offsets[jet_index + 1], selection.node_momenta)
    select_nodes(rule, selection, jet_index, tree, replay_history(tree, momenta, E_SCHEME))
    _mark_retained_particles(selection, tree)


@compile_inline
def _select_node(selection: _Selection, jet_index: int, node: int) -> None:
    if node != NO_NODE:
        rows, p = selection.momentum_rows, get_momentum(selection.node_momenta, node)
        set_momentum(rows, jet_index, add_momenta(get_momentum(rows, jet_index), p))
        selection.node_mask[node] = True


@compile_inline
def _mark_retained_particles(selection: _Selection, tree: JetTree) -> None:
    """Propagate `node_mask` from each node to its branches, and move it to `retained_mask`."""
    node_mask, history, particle_count = selection.node_mask, tree.history, tree.end - tree.start
    for step_index in range(particle_count - 1, -1, -1):
        row, node = np.uint64(tree.start + step_index), cast_unsigned(particle_count + step_index)
        is_selected, node_mask[node] = node_mask[node], False
        node_mask[cast_unsigned(history.parent1[row])] |= is_selected
        # A beam step creates no node, so `is_selected` is false and the index has no effect.
        node_mask[cast_unsigned(max(history.parent2[row], 0))] |= is_selected
    for i in range(particle_count):
        selection.retained_mask[np.uint64(tree.start + i)], node_mask[i] = node_mask[i], False
