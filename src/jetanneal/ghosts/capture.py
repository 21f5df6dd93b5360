"""Ghosts in anti-kt jets, derived from the history without clustering them.

Pseudojets are visited in order of creation. Each claims the ghosts in its disc (`capture_discs`)
to which it is closer than the present owner is, unless that owner has already captured them.
"""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.ghosts.capture_discs import (
    NODE_ROW_COUNT,
    RADIUS,
    REACH,
    SCALE,
    Steps,
    compute_discs,
    find_reach,
    index_steps,
    label_nodes,
    remove_covered_discs,
    replay_steps,
)
from jetanneal.ghosts.ghost_index import GhostIndex, build_ghost_index, compute_column, compute_row
from jetanneal.ghosts.grid import PHI, RAPIDITY, count_ghosts
from jetanneal.jets.recombination.history_arrays import BEAM_NODE, HistoryArrays
from jetanneal.jets.recombination.measures import Measure
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned, compute_max_event_size
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_inline, compile_kernel, compile_subroutine
from jetanneal.kernels.kinematics import TWO_PI
from jetanneal.kernels.simd import LANES_64

# The rows of the claim matrix: the distance to the owner, and the owner's node.
_DISTANCE, _OWNER = range(2)
# As a distance, it is below that of any later claim.
_CAPTURED = -1.0


class _Claimant(NamedTuple):
    """A pseudojet, whose distance to a ghost is `scale` * dR^2."""

    node: int
    rapidity: float
    phi: float
    scale: float
    reach: float
    max_earlier_distance: float
    """A ghost this far from its owner cannot have been captured before `node` was created."""
    next_distance: float
    """A ghost closer than this is captured before another pseudojet is created."""


@compile_kernel
def label_by_capture(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    ghost_ranges: Int64Array,
    ghost_coordinates: Float64Array,
    index: GhostIndex,
    labels: Int32Array,
    history: HistoryArrays,
    step_limits: Int64Array,
    distance_limits: Float64Array,
    measure: Measure,
    scheme: int,
) -> Int32Array:
    """The label of the pseudojet that captures each ghost, or -1.

    `index` is used for the events whose range of ghosts it covers, and rebuilt for the others.
    """
    ghost_labels, position = np.empty(count_ghosts(ghost_ranges), np.int32), 0
    max_size = compute_max_event_size(offsets)
    nodes = np.empty((NODE_ROW_COUNT, 2 * max_size + LANES_64))
    node_labels = np.empty(2 * max_size + 1, np.int32)
    node_labels[BEAM_NODE] = -1
    buffers = (
        np.empty(max_size),
        np.empty(max_size, np.int32),
        np.empty(max_size),
        np.empty(max_size, np.bool_),
    )
    for event_index in range(len(ghost_ranges)):
        ghost_start, ghost_end = ghost_ranges[event_index, 0], ghost_ranges[event_index, 1]
        if ghost_start == ghost_end:
            continue
        if ghost_start != index.start or ghost_end != index.end:
            index = build_ghost_index(ghost_coordinates, ghost_start, ghost_end)
        start, end = offsets[event_index], offsets[event_index + 1]
        event_history = HistoryArrays(
            history.parent1[start:end], history.parent2[start:end], history.distance[start:end]
        )
        limits = step_limits[event_index], distance_limits[event_index]
        step_count = label_nodes(event_history, labels[start:end], limits, node_labels)
        steps = Steps(end - start, step_count, *buffers)
        node_count = steps.particle_count + step_count - 1 if step_count else 0
        index_steps(event_history, limits[1], steps)
        replay_steps(momenta, start, event_history, steps, scheme, nodes)
        compute_discs(measure, node_count, nodes)
        remove_covered_discs(steps, nodes)
        claims = np.empty((2, len(index.order) + LANES_64))
        _assign_ghosts(index, steps, nodes, node_count, claims, cancellation_flag)
        for i in range(len(index.order)):
            ghost_labels[np.uint64(position + index.order[i])] = node_labels[int(claims[_OWNER, i])]
        position += len(index.order)
    return ghost_labels


@compile_subroutine
def _assign_ghosts(
    index: GhostIndex,
    steps: Steps,
    nodes: Float64Array,
    node_count: int,
    claims: Float64Array,
    cancellation_flag: CancellationFlag,
) -> None:
    """Fill `claims` with the final owner of each ghost, or `BEAM_NODE`."""
    for i in range(claims.shape[1]):
        claims[_DISTANCE, i] = math.inf if i < len(index.order) else _CAPTURED
        claims[_OWNER, i] = BEAM_NODE
    for node in range(node_count):
        phi, radius = nodes[PHI, node], nodes[RADIUS, node]
        if not radius > 0 or is_cancelled(cancellation_flag):
            continue
        _scan_disc(index, steps, nodes, node, phi, claims)
        # The periodic image nearest to a ghost has the smallest distance, and so prevails.
        if phi < radius or phi + radius > TWO_PI:
            _scan_disc(
                index, steps, nodes, node, phi - math.copysign(TWO_PI, phi - math.pi), claims
            )


@compile_inline
def _scan_disc(
    index: GhostIndex,
    steps: Steps,
    nodes: Float64Array,
    node: int,
    phi: float,
    claims: Float64Array,
) -> None:
    """Let `node`, placed at azimuth `phi`, claim the ghosts within its reach."""
    radius = nodes[RADIUS, node]
    claimant = _describe_claimant(steps, nodes, node, phi)
    start_column = compute_column(index, phi - radius)
    end_column = compute_column(index, phi + radius) + 1
    cell = compute_row(index, claimant.rapidity - radius) * index.column_count
    last_cell = compute_row(index, claimant.rapidity + radius) * index.column_count
    while cell <= last_cell:
        # Aligned, so that loads coincide with recent stores. Extra ghosts fail the distance test.
        i = int(index.cell_offsets[cast_unsigned(cell + start_column)]) & -LANES_64
        end = index.cell_offsets[cast_unsigned(cell + end_column)]
        while i < end:
            _update_claims(index, steps, claimant, i, claims)
            i += LANES_64
        cell += index.column_count


@compile_inline
def _describe_claimant(steps: Steps, nodes: Float64Array, node: int, phi: float) -> _Claimant:
    creation_step = node - steps.particle_count
    return _Claimant(
        node,
        nodes[RAPIDITY, node],
        phi,
        nodes[SCALE, node],
        nodes[REACH, node],
        steps.running_maxima[cast_unsigned(creation_step)] if creation_step >= 0 else 0.0,
        steps.distances[cast_unsigned(creation_step + 1)] if creation_step >= 0 else 0.0,
    )


@compile_inline
def _update_claims(
    index: GhostIndex, steps: Steps, claimant: _Claimant, i: int, claims: Float64Array
) -> None:
    """Transfer to `claimant` those of the ghosts from `i` on that it wins."""
    dy = simd.load(index.positions, (RAPIDITY, i)) - claimant.rapidity
    dphi = simd.load(index.positions, (PHI, i)) - claimant.phi
    distances = (dy * dy + dphi * dphi) * claimant.scale
    owner_distances, owners = simd.load(claims, (_DISTANCE, i)), simd.load(claims, (_OWNER, i))
    is_closer = distances < simd.minimum(owner_distances, claimant.reach)
    if claimant.node >= steps.particle_count and not simd.bits(is_closer):
        return
    is_won = is_closer & (owner_distances >= claimant.max_earlier_distance)
    distances = simd.where(distances < claimant.next_distance, _CAPTURED, distances)
    simd.store(claims, (_DISTANCE, i), simd.where(is_won, distances, owner_distances))
    simd.store(claims, (_OWNER, i), simd.where(is_won, float(claimant.node), owners))
    # A merged owner may have been created after the step that exceeded its distance.
    lane_mask = simd.bits(is_closer & (owners >= float(steps.particle_count))) & ~simd.bits(is_won)
    while lane_mask:
        lane = simd.first_bit(lane_mask)
        _resolve_claim(steps, claimant.node, simd.lane(distances, lane), i + lane, claims)
        lane_mask &= lane_mask - 1


@compile_inline
def _resolve_claim(
    steps: Steps, node: int, distance: float, ghost_index: int, claims: Float64Array
) -> None:
    """Transfer a ghost to the merged pseudojet `node`, unless its owner has already captured it."""
    i, creation_step = cast_unsigned(ghost_index), node - steps.particle_count
    owner = int(claims[_OWNER, i])
    if owner != node and claims[_DISTANCE, i] < find_reach(steps, owner, creation_step):
        claims[_DISTANCE, i] = _CAPTURED
    else:
        claims[_DISTANCE, i], claims[_OWNER, i] = distance, node
