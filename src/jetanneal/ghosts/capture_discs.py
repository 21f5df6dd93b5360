"""The disc within which each pseudojet of an anti-kt history can capture ghosts.

A ghost has an infinite weight, so it changes no step and joins no other ghost before the end. Its
distance to a pseudojet of weight w is d = w dR^2 / R^2. Before each step, every remaining ghost
with a d below that of the step joins the pseudojet with the smallest d. A pseudojet can therefore
capture only the ghosts whose d is below its *reach*: the largest step distance in its lifetime.
"""

import math
from typing import NamedTuple

from jetanneal.array_types import BoolArray, Float64Array, Int32Array
from jetanneal.events.momenta import Momenta
from jetanneal.ghosts.grid import PHI, RAPIDITY
from jetanneal.jets.recombination import measures
from jetanneal.jets.recombination.history_arrays import BEAM_NODE, HistoryArrays
from jetanneal.jets.recombination.measures import Measure
from jetanneal.jets.recombination.schemes import preprocess_momentum, recombine_momenta
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_inline, compile_subroutine
from jetanneal.kernels.kinematics import (
    TWO_PI,
    FourMomentum,
    compute_phi_simd,
    compute_rapidity_simd,
)
from jetanneal.kernels.simd import LANES_64

# The rows of the node matrix. `compute_discs` replaces the momentum in rows 0 to 3.
RADIUS, SCALE, REACH = 2, 4, 5
NODE_ROW_COUNT = 6


class Steps(NamedTuple):
    """The steps of one event, as far as they can add a ghost to a jet."""

    particle_count: int
    step_count: int
    distances: Float64Array
    previous_larger: Int32Array
    """The latest earlier step with a larger distance, or -1."""
    running_maxima: Float64Array
    transient_mask: BoolArray
    """Whether the next step consumes this step's node, before any other pseudojet can capture a
    ghost. It cannot if it has outlived a larger distance, as in most steps of a growing jet."""


@compile_subroutine
def label_nodes(
    history: HistoryArrays, labels: Int32Array, limits: tuple[int, float], node_labels: Int32Array
) -> int:
    """Fill `node_labels`, and return the number of steps up to the last that involves a jet.

    That includes the first step beyond `limits`, because ghosts are captured before it.
    """
    particle_count, step_count = len(labels), 0
    for i in range(particle_count):
        node_labels[i] = labels[i]
    for step_index in range(particle_count):
        if step_index == limits[0] or history.distance[step_index] > limits[1]:
            return step_index + 1
        label = node_labels[cast_unsigned(history.parent1[step_index])]
        node_labels[cast_unsigned(particle_count + step_index)] = label
        step_count = step_index + 1 if label >= 0 else step_count
    return step_count


@compile_subroutine
def index_steps(history: HistoryArrays, distance_limit: float, steps: Steps) -> None:
    """Fill the arrays of `steps`."""
    # A chain is a sequence of steps of which each consumes the node of the one before.
    maximum = chain_maximum = -1.0
    for step_index in range(steps.step_count):
        distance, previous = min(history.distance[step_index], distance_limit), step_index - 1
        if distance >= maximum:
            previous, maximum = -1, distance
        else:
            while steps.distances[cast_unsigned(previous)] <= distance:
                previous = steps.previous_larger[cast_unsigned(previous)]
        steps.distances[step_index], steps.previous_larger[step_index] = distance, previous
        steps.running_maxima[step_index], steps.transient_mask[step_index] = maximum, False
        if step_index:
            parent = max(history.parent1[step_index], history.parent2[step_index])
            is_chained = parent == steps.particle_count + step_index - 1
            steps.transient_mask[step_index - 1] = is_chained & (distance <= chain_maximum)
            chain_maximum *= is_chained
        chain_maximum = max(chain_maximum, distance)


@compile_inline
def find_reach(steps: Steps, node: int, step_index: int) -> float:
    """The largest distance from the step after the creation of `node` up to `step_index`."""
    creation_step = node - steps.particle_count
    if creation_step < 0:
        return steps.running_maxima[cast_unsigned(step_index)]
    while steps.previous_larger[cast_unsigned(step_index)] > creation_step:
        step_index = steps.previous_larger[cast_unsigned(step_index)]
    return steps.distances[cast_unsigned(step_index)]


@compile_subroutine
def replay_steps(
    momenta: Momenta,
    start: int,
    history: HistoryArrays,
    steps: Steps,
    scheme: int,
    nodes: Float64Array,
) -> None:
    """Write the momentum and the reach of each node. A beam step creates a node of reach 0."""
    particle_count, last_step = steps.particle_count, steps.step_count - 1
    for i in range(particle_count):
        nodes[0, i], nodes[1, i], nodes[2, i], nodes[3, i] = preprocess_momentum(
            scheme, momenta, start + i
        )
        nodes[REACH, i] = math.inf
    for step_index in range(last_step):
        node = cast_unsigned(particle_count + step_index)
        parent1, parent2 = history.parent1[step_index], history.parent2[step_index]
        p = _get_momentum(nodes, parent1)
        # Ordering the parents by age makes the branches of `find_reach` predictable.
        younger, older = max(parent1, parent2), min(parent1, parent2)
        nodes[REACH, cast_unsigned(younger)] = find_reach(steps, younger, step_index)
        nodes[REACH, node] = 0.0
        if older != BEAM_NODE:
            p = recombine_momenta(scheme, p, _get_momentum(nodes, parent2))
            nodes[REACH, cast_unsigned(older)] = find_reach(steps, older, step_index)
            nodes[REACH, node] = math.inf
        nodes[0, node], nodes[1, node], nodes[2, node], nodes[3, node] = p
    for node in range(particle_count + last_step if last_step >= 0 else 0):
        if nodes[REACH, node] == math.inf:
            nodes[REACH, node] = find_reach(steps, node, last_step)


@compile_inline
def compute_discs(measure: Measure, node_count: int, nodes: Float64Array) -> None:
    """Replace each momentum by its rapidity, azimuth and the dR of its reach; write w / R^2."""
    for node in range(node_count):
        weight = measures.weight(measure, _get_momentum(nodes, node))
        nodes[SCALE, node] = weight * (1 / measure.limit)
    for i in range(0, node_count, LANES_64):
        px, py = simd.load(nodes, (0, i)), simd.load(nodes, (1, i))
        pz, energy = simd.load(nodes, (2, i)), simd.load(nodes, (3, i))
        phi = compute_phi_simd(px, py)
        simd.store(nodes, (RAPIDITY, i), compute_rapidity_simd(px, py, pz, energy))
        simd.store(nodes, (PHI, i), simd.where(phi < 0, phi + TWO_PI, phi))
        radii = simd.sqrt(simd.load(nodes, (REACH, i)) / simd.load(nodes, (SCALE, i)))
        simd.store(nodes, (RADIUS, i), radii)


@compile_subroutine
def remove_covered_discs(steps: Steps, nodes: Float64Array) -> None:
    """Set the radius to 0 of each transient node whose disc is inside that of a later one.

    Consecutive transient nodes are stages of one jet, and no other competes for their ghosts.
    """
    cover_rapidity = cover_phi = cover_radius = 0.0
    for step_index in range(steps.step_count - 2, -1, -1):
        node = cast_unsigned(steps.particle_count + step_index)
        rapidity, phi, radius = nodes[RAPIDITY, node], nodes[PHI, node], nodes[RADIUS, node]
        is_transient = steps.transient_mask[cast_unsigned(step_index)]
        shift_squared = (rapidity - cover_rapidity) ** 2 + (phi - cover_phi) ** 2
        if is_transient & (radius < cover_radius) & (shift_squared < (cover_radius - radius) ** 2):
            nodes[RADIUS, node] = 0.0
        else:
            cover_rapidity, cover_phi, cover_radius = rapidity, phi, radius * is_transient


@compile_inline
def _get_momentum(nodes: Float64Array, node: int) -> FourMomentum:
    i = cast_unsigned(node)
    return nodes[0, i], nodes[1, i], nodes[2, i], nodes[3, i]
