"""The clustering loop: merge the closest pair, or finalise the pseudojet closest to the beam."""

import functools
import math
from typing import Any

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.recombination import jet_store, measures, tiling, tournament_tree
from jetanneal.jets.recombination.clustering_state import (
    ClusteringState,
    get_coordinate_count,
    get_neighbour_distance,
    is_tiled,
)
from jetanneal.jets.recombination.history_arrays import BEAM_NODE, HistoryArrays
from jetanneal.jets.recombination.jet_store import (
    NEIGHBOUR_DISTANCE_ROW,
    REMOVED_NODE,
    UNKNOWN_NODE,
    get_momentum,
)
from jetanneal.jets.recombination.measures import (
    MAX_COORDINATES,
    NO_VETO,
    VETO_FIRST,
    VETO_SECOND,
    Measure,
)
from jetanneal.jets.recombination.nearest_neighbours import (
    find_merged_jet_neighbour,
    initialise_neighbours,
    replace_stale_neighbour,
    update_neighbour_distance,
)
from jetanneal.jets.recombination.prefetch import MIN_PREFETCH_PARTICLES, prefetch_next_steps
from jetanneal.jets.recombination.schemes import preprocess_momentum, recombine_momenta
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned, compute_max_event_size
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import (
    compile_inline,
    compile_kernel,
    compile_subroutine,
    compile_uncached,
)
from jetanneal.kernels.kinematics import FourMomentum, add_momenta, broadcast_momentum
from jetanneal.kernels.simd import LANES_64


def get_clustering_kernel(measure: Measure) -> Any:
    """`cluster_events`, or a copy without a disk cache if the class of `measure` is a user's."""
    measure_class: type = type(measure)
    is_built_in = measure_class.__module__.startswith("jetanneal.")
    return cluster_events if is_built_in else _compile_user_kernel(measure_class)


@functools.cache
def _compile_user_kernel(_measure_class: type) -> Any:
    """One dispatcher for each class, because Numba conflates classes that have the same name."""
    return compile_uncached(cluster_events)


@compile_kernel
def cluster_events(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    measure: Measure,
    scheme: int,
) -> HistoryArrays:
    """The complete clustering history of each event, by `measure` and recombination `scheme`."""
    step_count, max_size = offsets[-1], compute_max_event_size(offsets)
    history = HistoryArrays(
        np.empty(step_count, np.int32), np.empty(step_count, np.int32), np.empty(step_count)
    )
    store = jet_store.allocate_store(max_size)
    tree = np.empty(2 * tournament_tree.compute_leaf_count(max_size))
    coordinates = np.zeros((MAX_COORDINATES, max_size + LANES_64))
    scratch_buffer = np.empty((2, max_size), np.int32)
    for event_index in range(len(offsets) - 1):
        start, size = offsets[event_index], offsets[event_index + 1] - offsets[event_index]
        total = _compute_coordinates(measure, scheme, momenta, start, size, coordinates)
        event_measure = measures.bind_event(measure, total)
        if get_coordinate_count(measure) == 2:
            grid = tiling.build_grid(coordinates[0], size, math.sqrt(measure.limit))
        else:
            grid = tiling.build_single_tile_grid()
        state = ClusteringState(store, grid, tree, tournament_tree.compute_leaf_count(size))
        _insert_particles(
            event_measure, scheme, momenta, start, size, state, coordinates, scratch_buffer
        )
        initialise_neighbours(event_measure, state, size, cancellation_flag)
        _run_steps(event_measure, scheme, state, size, total[3], history, start, cancellation_flag)
    return history


@compile_inline
def _compute_coordinates(
    measure: Measure,
    scheme: int,
    momenta: Momenta,
    start: int,
    particle_count: int,
    coordinates: Float64Array,
) -> FourMomentum:
    """Fill one column of `coordinates` for each particle, and return the sum of the momenta."""
    total = 0.0, 0.0, 0.0, 0.0
    for i in range(particle_count):
        p = preprocess_momentum(scheme, momenta, start + i)
        coordinates[0, i], coordinates[1, i], coordinates[2, i], coordinates[3, i] = p
        total = add_momenta(total, p)
    for i in range(0, particle_count, LANES_64):
        vectors = measures.place(measure, jet_store.load_four_rows(coordinates, i))
        for axis in range(len(vectors)):
            simd.store(coordinates, (axis, i), vectors[axis])
    return total


@compile_subroutine
def _insert_particles(
    measure: Measure,
    scheme: int,
    momenta: Momenta,
    start: int,
    particle_count: int,
    state: ClusteringState,
    coordinates: Float64Array,
    scratch_buffer: Int32Array,
) -> None:
    """Create a pseudojet for each particle. Those of one tile have consecutive records."""
    store, grid, tile_indices, ranks = state.store, state.grid, scratch_buffer[0], scratch_buffer[1]
    for i in range(particle_count):
        tile_indices[i] = _compute_tile_index(measure, state, coordinates[0, i], coordinates[1, i])
    tile_count = grid.row_count * grid.column_count
    jet_store.initialise_tiles(store, tile_count, tile_indices, ranks, particle_count)
    for i in range(particle_count):
        tile = store.tiles[cast_unsigned(tile_indices[i])]
        jet_index = cast_unsigned(tile.first_jet_index + ranks[i])
        slot = cast_unsigned(tile.start + ranks[i])
        p = preprocess_momentum(scheme, momenta, start + i)
        _initialise_jet(measure, store.jets[jet_index], p, i)
        jet_store.assign_slot(store, jet_index, tile_indices[i], slot)
        for axis in range(get_coordinate_count(measure)):
            store.slots[axis, slot] = coordinates[axis, i]
        store.slots[NEIGHBOUR_DISTANCE_ROW, slot] = math.inf


@compile_inline
def _run_steps(
    measure: Measure,
    scheme: int,
    state: ClusteringState,
    particle_count: int,
    visible_energy: float,
    history: HistoryArrays,
    start: int,
    cancellation_flag: CancellationFlag,
) -> None:
    """Cluster until no pseudojet remains, and record the steps from row `start` of `history`.

    Each function that changes the tournament tree returns the index of its new minimum.
    """
    jets, has_beam = state.store.jets, measure.limit < math.inf
    step_index, jet_index, pipeline = 0, cast_unsigned(0), (0, 0)
    min_index = tournament_tree.get_min_index(state.tree, state.leaf_count)
    while step_index < particle_count and not is_cancelled(cancellation_flag):
        if particle_count >= MIN_PREFETCH_PARTICLES and is_tiled(measure, state):
            pipeline = prefetch_next_steps(state, jet_index, pipeline)
        jet_index = cast_unsigned(min_index)
        jet, neighbour = jets[jet_index], jets[jets[jet_index].neighbour_index]
        separation = get_neighbour_distance(state, jet_index)
        distance = jet.weight * (separation / measure.limit if has_beam else separation)
        row = start + step_index
        if jet.neighbour_node == BEAM_NODE:
            beam_separation = measures.compute_beam_separation(measure, get_momentum(jet))
            beam_distance = jet.weight * (beam_separation / measure.limit)
            _record_step(history, row, jet.node, BEAM_NODE, beam_distance if has_beam else math.inf)
            min_index = _remove_jet(measure, state, jet_index)
        elif (jet.neighbour_node != neighbour.node) | (jet.neighbour_node == UNKNOWN_NODE):
            min_index = replace_stale_neighbour(measure, state, jet_index)
            continue
        else:
            veto = _select_vetoed(measure, jet, neighbour, separation, visible_energy)
            if veto == NO_VETO:
                _record_step(history, row, jet.node, neighbour.node, distance)
                p = recombine_momenta(scheme, get_momentum(jet), get_momentum(neighbour))
                min_index = _merge_jets(
                    measure, state, jet_index, p, particle_count + step_index, separation
                )
            else:
                vetoed_index = jet_index if veto == VETO_FIRST else jet.neighbour_index
                _record_step(history, row, jets[vetoed_index].node, BEAM_NODE, distance)
                min_index = _remove_jet(measure, state, vetoed_index)
        step_index += 1


@compile_inline
def _select_vetoed(
    measure: Measure, jet: Any, neighbour: Any, separation: float, visible_energy: float
) -> Any:
    """`measures.select_vetoed`, unless `measures.freezes` vetoes the softer pseudojet."""
    if measures.freezes(measure, min(jet.E, neighbour.E) / visible_energy, separation):
        return VETO_FIRST if jet.E < neighbour.E else VETO_SECOND
    return measures.select_vetoed(measure, get_momentum(jet), get_momentum(neighbour), separation)


@compile_inline
def _merge_jets(
    measure: Measure,
    state: ClusteringState,
    jet_index: int,
    p: FourMomentum,
    node: int,
    separation: float,
) -> int:
    """Replace pseudojet `jet_index` and its neighbour by history node `node`, of momentum `p`."""
    store, jet = state.store, state.store.jets[jet_index]
    coordinates = measures.place(measure, broadcast_momentum(p))
    _remove_jet(measure, state, jet.neighbour_index)
    store.slots[0, jet.slot] = math.nan
    _initialise_jet(measure, jet, p, node)
    y, phi = simd.first(coordinates[0]), simd.first(coordinates[1])
    tile_index = _compute_tile_index(measure, state, y, phi)
    distance = find_merged_jet_neighbour(
        measure, state, jet_index, coordinates, tile_index, separation
    )
    # The slot is written after the search, whose vector loads would stall on these scalar stores.
    if tile_index != jet.tile_index:
        jet_store.release_slot(store, jet_index, len(coordinates))
        jet_store.acquire_slot(store, jet_index, tile_index)
    for axis in range(len(coordinates)):
        store.slots[axis, jet.slot] = simd.first(coordinates[axis])
    return update_neighbour_distance(measure, state, jet_index, distance)


@compile_inline
def _compute_tile_index(measure: Measure, state: ClusteringState, y: float, phi: float) -> int:
    return tiling.compute_tile_index(state.grid, y, phi) if is_tiled(measure, state) else 0


@compile_inline
def _remove_jet(measure: Measure, state: ClusteringState, jet_index: int) -> int:
    state.store.jets[jet_index].node = REMOVED_NODE
    jet_store.release_slot(state.store, jet_index, get_coordinate_count(measure))
    return tournament_tree.update_key(
        state.tree, state.leaf_count, jet_index, tournament_tree.EMPTY_KEY
    )


@compile_inline
def _initialise_jet(measure: Measure, jet: Any, p: FourMomentum, node: int) -> None:
    jet.px, jet.py, jet.pz, jet.E = p
    jet.weight, jet.node = measures.weight(measure, p), node


@compile_inline
def _record_step(
    history: HistoryArrays, row: int, parent1: int, parent2: int, distance: float
) -> None:
    history.parent1[row], history.parent2[row], history.distance[row] = parent1, parent2, distance
