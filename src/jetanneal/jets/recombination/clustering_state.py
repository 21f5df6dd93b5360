"""The state of the clustering of one event, and its accessors."""

from typing import NamedTuple

from jetanneal.array_types import Float64Array
from jetanneal.jets.recombination import measures, tournament_tree
from jetanneal.jets.recombination.jet_store import NEIGHBOUR_DISTANCE_ROW, TiledJetStore
from jetanneal.jets.recombination.measures import Coordinates, Measure
from jetanneal.jets.recombination.tiling import TileGrid
from jetanneal.kernels.decorators import compile_inline
from jetanneal.kernels.kinematics import broadcast_momentum


class ClusteringState(NamedTuple):
    """The pseudojets of the current event, and their tournament tree of distances."""

    store: TiledJetStore
    grid: TileGrid
    tree: Float64Array
    leaf_count: int


@compile_inline
def get_coordinate_count(measure: Measure) -> int:
    """A compile-time constant."""
    return len(measures.place(measure, broadcast_momentum((1.0, 0.0, 0.0, 1.0))))


@compile_inline
def is_tiled(measure: Measure, state: ClusteringState) -> bool:
    return get_coordinate_count(measure) == 2 and state.grid.row_count > 1


@compile_inline
def get_coordinates(state: ClusteringState, jet_index: int) -> Coordinates:
    slots, slot = state.store.slots, state.store.jets[jet_index].slot
    return broadcast_momentum((slots[0, slot], slots[1, slot], slots[2, slot], slots[3, slot]))


@compile_inline
def get_neighbour_distance(state: ClusteringState, jet_index: int) -> float:
    return state.store.slots[NEIGHBOUR_DISTANCE_ROW, state.store.jets[jet_index].slot]


@compile_inline
def set_neighbour_distance(state: ClusteringState, jet_index: int, distance: float) -> None:
    state.store.slots[NEIGHBOUR_DISTANCE_ROW, state.store.jets[jet_index].slot] = distance


@compile_inline
def set_neighbour(state: ClusteringState, jet_index: int, neighbour_index: int) -> None:
    jets, jet = state.store.jets, state.store.jets[jet_index]
    jet.neighbour_index, jet.neighbour_node = neighbour_index, jets[neighbour_index].node


@compile_inline
def compute_priority(state: ClusteringState, jet_index: int, neighbour_distance: float) -> float:
    """The tournament tree's key for weight * `neighbour_distance`."""
    distance = state.store.jets[jet_index].weight * neighbour_distance
    return tournament_tree.pack_priority_key(state.leaf_count, jet_index, distance)


@compile_inline
def update_priority(state: ClusteringState, jet_index: int, neighbour_distance: float) -> int:
    """Update the key of `jet_index` in the tournament tree, and return the index of the minimum."""
    key = compute_priority(state, jet_index, neighbour_distance)
    return tournament_tree.update_key(state.tree, state.leaf_count, jet_index, key)
