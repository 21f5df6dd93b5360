"""The inner loop of a neighbour search, over one vector of slots at a time.

As in the tournament tree, a key is a separation with a pseudojet's index in its lowest bits, so one
minimum finds both. The key of a free or excluded slot is NaN, which the minimum ignores.
"""

import math
import sys

import numpy as np

from jetanneal.jets.recombination import tournament_tree
from jetanneal.jets.recombination.clustering_state import (
    ClusteringState,
    is_tiled,
    set_neighbour,
    set_neighbour_distance,
    update_priority,
)
from jetanneal.jets.recombination.disc_query import END_OF_LIST, list_disc_vectors
from jetanneal.jets.recombination.jet_store import (
    JET_INDEX_ROW,
    NEIGHBOUR_DISTANCE_ROW,
    load_four_rows,
)
from jetanneal.jets.recombination.measures import Coordinates, Measure, separation
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_inline
from jetanneal.kernels.simd import LANES_64, Vector

# The scan modes. Each call passes a constant, so that its loop has only the code of that mode.
EARLIER_JETS = 0
"""The pseudojets of lower index. Before the first step, slots are in the order of indices."""
EARLIER_JETS_AND_REVERSE = 1
"""Also keep, as each one's neighbour distance, the minimum key of the scans that visit it."""
OTHER_JETS = 2
ALL_JETS = 3
ALL_JETS_AND_REVERSE = 4
"""Also become the neighbour of each pseudojet whose neighbour distance this reduces."""

# The smallest normal float. It keeps the key of a separation of 0 from being flushed to zero.
_KEY_OFFSET = sys.float_info.min
_ALL_SLOTS = 2**32


@compile_inline
def find_min_key(
    measure: Measure,
    state: ClusteringState,
    jet_index: int,
    coordinates: Coordinates,
    radius: float,
    mode: int,
) -> float:
    """The minimum key from `coordinates`, over at least the disc of `radius`; infinite if none."""
    store, min_keys = state.store, simd.splat(math.inf)
    end_slot = int(np.int64(store.jets[jet_index].slot)) if mode < OTHER_JETS else _ALL_SLOTS
    if is_tiled(measure, state):
        y, phi = simd.first(coordinates[0]), simd.first(coordinates[1])
        list_disc_vectors(
            store, state.grid, y, phi, min(radius, math.sqrt(measure.limit)), end_slot
        )
        i = 0
        while store.vector_slots[np.uint64(i)] != END_OF_LIST:
            slot = cast_unsigned(store.vector_slots[np.uint64(i)])
            keys = _scan_vector(measure, state, jet_index, coordinates, slot, mode)
            min_keys, i = simd.minimum(keys, min_keys), i + 1
    else:
        slot, end_slot = int(np.int64(store.tiles[0].start)), min(store.tiles[0].end, end_slot)
        while slot < end_slot:
            keys = _scan_vector(measure, state, jet_index, coordinates, slot, mode)
            min_keys, slot = simd.minimum(keys, min_keys), slot + LANES_64
    return float(simd.lowest(min_keys))


@compile_inline
def truncate_distance(state: ClusteringState, distance: float) -> float:
    """`distance` without the bits in which a key has an index."""
    return float(np.int64(np.float64(distance).view(np.int64) & -state.leaf_count).view(np.float64))


@compile_inline
def unpack_distance(state: ClusteringState, key: float) -> float:
    return truncate_distance(state, key) - _KEY_OFFSET


@compile_inline
def _scan_vector(
    measure: Measure,
    state: ClusteringState,
    jet_index: int,
    coordinates: Coordinates,
    slot: int,
    mode: int,
) -> Vector:
    """The keys of the vector at `slot`, after the update of reverse neighbours that `mode` has."""
    slots, distance_index = state.store.slots, (NEIGHBOUR_DISTANCE_ROW, slot)
    distances = separation(measure, coordinates, load_four_rows(slots, slot)) + _KEY_OFFSET
    distance_bits = simd.reinterpret(distances) & -state.leaf_count
    indices = simd.reinterpret(simd.load(slots, (JET_INDEX_ROW, slot)))
    if mode < OTHER_JETS:
        distance_bits |= simd.where(indices > jet_index - 1, simd.splat(-1), 0)
    elif mode == OTHER_JETS:
        distance_bits |= simd.where(indices == jet_index, simd.splat(-1), 0)
    keys = simd.reinterpret(distance_bits | indices)
    if mode == EARLIER_JETS_AND_REVERSE:
        reverse_keys = simd.reinterpret(distance_bits | jet_index)
        # Without `absolute`, LLVM emits a masked store, which takes 20 cycles on AMD CPUs.
        previous_keys = simd.absolute(simd.load(slots, distance_index))
        simd.store(slots, distance_index, simd.minimum(reverse_keys, previous_keys))
    elif mode == ALL_JETS_AND_REVERSE:
        lane_mask = simd.bits(keys < simd.load(slots, distance_index))
        if lane_mask:
            _update_reverse_neighbours(state, jet_index, keys, lane_mask)
    return keys


@compile_inline
def _update_reverse_neighbours(
    state: ClusteringState, jet_index: int, keys: Vector, lane_mask: int
) -> None:
    """Make `jet_index` the neighbour of the pseudojet of each of `keys` in `lane_mask`."""
    while lane_mask:
        key = simd.lane(keys, simd.first_bit(lane_mask))
        other_index = cast_unsigned(tournament_tree.unpack_leaf_index(key, state.leaf_count))
        set_neighbour(state, other_index, jet_index)
        set_neighbour_distance(state, other_index, unpack_distance(state, key))
        update_priority(state, other_index, unpack_distance(state, key))
        lane_mask &= lane_mask - 1
