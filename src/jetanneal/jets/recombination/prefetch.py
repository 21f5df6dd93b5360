"""Prefetch the memory that later clustering steps will read.

A large event exceeds the CPU cache, and consecutive steps access unrelated tiles. After each step,
however, the new minimum of the affected tournament subtree is known, and is due a few steps later.
"""

import math

from jetanneal.jets.recombination import tiling, tournament_tree
from jetanneal.jets.recombination.clustering_state import ClusteringState
from jetanneal.jets.recombination.jet_store import JET_INDEX_ROW, NEIGHBOUR_DISTANCE_ROW
from jetanneal.jets.recombination.nearest_neighbours import estimate_search_radius
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline, compile_subroutine

# A smaller event fits in the CPU cache.
MIN_PREFETCH_PARTICLES = 16_000
_SUBTREE_COUNT = 32
_PREFETCHED_TREE_LEVELS = 4
_SEARCHED_ROWS = (0, 1, NEIGHBOUR_DISTANCE_ROW, JET_INDEX_ROW)

# The indices of the pseudojets that enter the second and third stages.
type PrefetchPipeline = tuple[int, int]


@compile_subroutine
def prefetch_next_steps(
    state: ClusteringState, previous_jet_index: int, pipeline: PrefetchPipeline
) -> PrefetchPipeline:
    """Advance `pipeline` by one stage: a pseudojet's record, then its slot, then the nearby tiles.

    The addresses of each stage depend on the data that the previous stage loaded.
    """
    jet_index = tournament_tree.get_subtree_min_index(
        state.tree, state.leaf_count, previous_jet_index, _SUBTREE_COUNT
    )
    if jet_index == pipeline[0]:
        return pipeline
    simd.prefetch(state.store.jets, jet_index)
    _prefetch_jet_data(state, pipeline[0])
    _prefetch_nearby_slots(state, pipeline[1])
    return jet_index, pipeline[0]


@compile_inline
def _prefetch_jet_data(state: ClusteringState, jet_index: int) -> None:
    jets, slots, tiles, _ = state.store
    jet = jets[jet_index]
    simd.prefetch(jets, jet.neighbour_index)
    for slot_row in _SEARCHED_ROWS:
        simd.prefetch(slots, (slot_row, jet.slot))
    for row_offset in (-1, 0, 1):
        simd.prefetch(tiles, jet.tile_index + row_offset * state.grid.column_count)
    for level in range(_PREFETCHED_TREE_LEVELS):
        simd.prefetch(state.tree, (state.leaf_count + jet_index) >> level)


@compile_inline
def _prefetch_nearby_slots(state: ClusteringState, jet_index: int) -> None:
    jets, slots, tiles, _ = state.store
    y, phi = slots[0, jets[jet_index].slot], slots[1, jets[jet_index].slot]
    if not math.isnan(y):  # NaN if the slot was released since the first stage
        radius = estimate_search_radius(state.grid, 0.0)
        start_row, end_row = tiling.compute_row_range(state.grid, y, radius)
        start_column, end_column = tiling.compute_column_range(state.grid, phi, radius)
        for row in (start_row, end_row - 1):
            for column in (start_column, end_column - 1):
                tile = tiles[tiling.get_tile_index(state.grid, row, column)]
                for slot_row in _SEARCHED_ROWS:
                    simd.prefetch(slots, (slot_row, tile.start))
                    simd.prefetch(slots, (slot_row, tile.end - 1))
