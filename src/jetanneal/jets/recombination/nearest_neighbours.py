"""The geometric nearest neighbour of each pseudojet, updated lazily.

Each pseudojet stores the neighbour that its last search found, and the separation from it: its
*neighbour distance*. The invariant is that, in every pair, the pseudojet of lower weight has a
neighbour distance of at most the pair's separation. The minimum of weight * neighbour distance is
therefore a lower bound on every d_ij. If the neighbour of that pseudojet still exists, they are the
closest pair; only otherwise is its search repeated. A search that finds nothing within its radius
stores the squared radius and an unknown neighbour, so it too is repeated only if necessary.

A merged pseudojet can lie within the neighbour distance of an older one of lower weight, so its
search also updates these *reverse neighbours*. If all weights are equal, that is unnecessary: its
own neighbour distance bounds those pairs.
"""

import math

from jetanneal.jets.recombination import tiling, tournament_tree
from jetanneal.jets.recombination.clustering_state import (
    ClusteringState,
    compute_priority,
    get_coordinates,
    get_neighbour_distance,
    is_tiled,
    set_neighbour,
    set_neighbour_distance,
    update_priority,
)
from jetanneal.jets.recombination.jet_store import UNKNOWN_NODE, TiledJetStore, get_momentum
from jetanneal.jets.recombination.measures import (
    Coordinates,
    Measure,
    compute_beam_separation,
    weights_vary,
)
from jetanneal.jets.recombination.slot_scan import (
    ALL_JETS,
    ALL_JETS_AND_REVERSE,
    EARLIER_JETS,
    EARLIER_JETS_AND_REVERSE,
    OTHER_JETS,
    find_min_key,
    truncate_distance,
    unpack_distance,
)
from jetanneal.jets.recombination.tiling import TileGrid
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_inline, compile_subroutine

# In tile sizes. A new neighbour is rarely much farther away than the previous one.
_SEARCH_MARGIN = 0.1
# The factor on the radius after a search that found nothing.
_RADIUS_GROWTH = 1.5


@compile_subroutine
def initialise_neighbours(
    measure: Measure, state: ClusteringState, jet_count: int, cancellation_flag: CancellationFlag
) -> None:
    """Find the neighbour of every particle, visiting each pair once, and build the tree."""
    radius, leaves = estimate_search_radius(state.grid, 0.0), state.tree[state.leaf_count :]
    for jet_index in range(jet_count):
        if is_cancelled(cancellation_flag):
            return
        coordinates = get_coordinates(state, jet_index)
        if weights_vary(measure):
            key = find_min_key(
                measure, state, jet_index, coordinates, radius, EARLIER_JETS_AND_REVERSE
            )
        else:
            key = find_min_key(measure, state, jet_index, coordinates, radius, EARLIER_JETS)
        leaves[jet_index] = key
    for jet_index in range(jet_count):
        key = min(leaves[jet_index], get_neighbour_distance(state, jet_index))
        distance = _set_neighbour_from_key(measure, state, jet_index, key, radius)
        set_neighbour_distance(state, jet_index, distance)
        leaves[jet_index] = compute_priority(state, jet_index, distance)
    tournament_tree.build_tree(state.tree, state.leaf_count, jet_count)


@compile_inline
def replace_stale_neighbour(measure: Measure, state: ClusteringState, jet_index: int) -> int:
    """Repeat the search of `jet_index`, and return the index of the minimum of the tree."""
    radius = estimate_search_radius(state.grid, get_neighbour_distance(state, jet_index))
    if state.store.jets[jet_index].neighbour_node == UNKNOWN_NODE:
        radius *= _RADIUS_GROWTH
    coordinates = get_coordinates(state, jet_index)
    key = find_min_key(measure, state, jet_index, coordinates, radius, OTHER_JETS)
    distance = _set_neighbour_from_key(measure, state, jet_index, key, radius)
    return update_neighbour_distance(measure, state, jet_index, distance)


@compile_inline
def find_merged_jet_neighbour(
    measure: Measure,
    state: ClusteringState,
    jet_index: int,
    coordinates: Coordinates,
    tile_index: int,
    parent_separation: float,
) -> float:
    """Set the neighbour of a new pseudojet, whose slot must be NaN, and return their separation."""
    radius = estimate_search_radius(state.grid, parent_separation)
    if weights_vary(measure):
        radius = max(radius, state.store.tiles[tile_index].min_search_radius)
        key = find_min_key(measure, state, jet_index, coordinates, radius, ALL_JETS_AND_REVERSE)
    else:
        key = find_min_key(measure, state, jet_index, coordinates, radius, ALL_JETS)
    return _set_neighbour_from_key(measure, state, jet_index, key, radius)


@compile_inline
def update_neighbour_distance(
    measure: Measure, state: ClusteringState, jet_index: int, distance: float
) -> int:
    """Store `distance` for `jet_index`, and return the index of the minimum of the tree."""
    set_neighbour_distance(state, jet_index, distance)
    min_index = update_priority(state, jet_index, distance)
    if is_tiled(measure, state) and weights_vary(measure):
        # The minimum is processed before any pseudojet is created, so no search has to find it.
        distance *= min_index != jet_index
        if distance > (tiling.BLOCK_RADIUS * state.grid.tile_size) ** 2:
            slot = state.store.jets[jet_index].slot
            _raise_min_search_radius(state.store, state.grid, slot, math.sqrt(distance))
    return min_index


@compile_inline
def estimate_search_radius(grid: TileGrid, previous_distance: float) -> float:
    """A radius that probably contains the next neighbour. `previous_distance` is a dR^2."""
    radius = math.sqrt(previous_distance) + _SEARCH_MARGIN * grid.tile_size
    return max(radius, tiling.BLOCK_RADIUS * grid.tile_size)


@compile_inline
def _set_neighbour_from_key(
    measure: Measure, state: ClusteringState, jet_index: int, key: float, radius: float
) -> float:
    """Set the neighbour that a search of `radius` found, and return the neighbour distance."""
    jets = state.store.jets
    beam_separation = compute_beam_separation(measure, get_momentum(jets[jet_index]))
    bound = min(beam_separation, radius * radius) if is_tiled(measure, state) else beam_separation
    max_key, sentinel_index = (
        truncate_distance(state, bound),
        len(jets) - 1 - (bound < beam_separation),
    )
    neighbour_index = tournament_tree.unpack_leaf_index(key, state.leaf_count)
    set_neighbour(
        state, jet_index, cast_unsigned(neighbour_index if key < max_key else sentinel_index)
    )
    return unpack_distance(state, min(key, max_key))


@compile_subroutine
def _raise_min_search_radius(
    store: TiledJetStore, grid: TileGrid, slot: int, radius: float
) -> None:
    """Raise `min_search_radius` to `radius` in each tile within that distance of `slot`.

    A pseudojet later created in one of these tiles then finds that slot as a reverse neighbour.
    """
    y, phi = store.slots[0, slot], store.slots[1, slot]
    start_row, end_row = tiling.compute_row_range(grid, y, radius)
    start_column, end_column = tiling.compute_column_range(grid, phi, radius)
    for row in range(start_row, end_row):
        for column in range(start_column, end_column):
            tile = store.tiles[tiling.get_tile_index(grid, row, column)]
            tile.min_search_radius = max(tile.min_search_radius, radius)
