"""The pseudojets of one event, grouped by tile so that a search loads one SIMD vector at a time.

A pseudojet has a record, whose index is stable, and a slot: a column of the values that searches
read. Each tile has a range of slots, whose capacity is a multiple of the vector length.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array
from jetanneal.jets.recombination.history_arrays import BEAM_NODE
from jetanneal.jets.recombination.measures import MAX_COORDINATES
from jetanneal.jets.recombination.tiling import compute_max_tile_count
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.kernels.kinematics import FourMomentum
from jetanneal.kernels.simd import LANES_32, LANES_64, VECTOR_BYTES, Vector

# The rows of `slots` that follow the coordinates. The first coordinate of a free slot is NaN.
# The row of indices holds the bits of integers.
NEIGHBOUR_DISTANCE_ROW, JET_INDEX_ROW = MAX_COORDINATES, MAX_COORDINATES + 1
_ROW_COUNT = MAX_COORDINATES + 2
# The `node` of a removed pseudojet, and the `neighbour_node` after a search without a result.
REMOVED_NODE, UNKNOWN_NODE = -2, -3

_TILE_DTYPE = np.dtype(
    [
        # The slots from `start` to `end` are occupied, and those up to `capacity_end` are free.
        *[(name, "u4") for name in ("start", "end", "capacity_end")],
        ("first_jet_index", "u4"),
        ("min_search_radius", "f8"),
    ]
)
_JET_DTYPE = np.dtype(
    [
        *[(name, "f8") for name in ("px", "py", "pz", "E", "weight")],
        *[(name, "u4") for name in ("tile_index", "slot", "neighbour_index")],
        # History nodes. A merged pseudojet reuses a parent's record with a new node, so a
        # neighbour is stale if its `node` differs from `neighbour_node`.
        *[(name, "i4") for name in ("node", "neighbour_node")],
    ],
    align=True,
)


class TiledJetStore(NamedTuple):
    jets: Any
    """`_JET_DTYPE` records. The last two are sentinels for an unknown neighbour and the beam."""
    slots: Float64Array
    tiles: Any
    """`_TILE_DTYPE` records. The last is a sentinel whose `start` is the first unallocated slot."""
    vector_slots: Int32Array
    """Scratch space: the first slot of each vector that the current search scans."""


@compile_allocating
def allocate_store(max_particle_count: int) -> TiledJetStore:
    tile_count = compute_max_tile_count(max_particle_count)
    # n particles cause at most 2n insertions. Capacities double, so all the ranges of a tile sum
    # to less than four times its insertions and padding. Untouched slots use no physical memory.
    slot_count = 8 * max_particle_count + 4 * LANES_64 * tile_count
    buffer = np.empty(_ROW_COUNT * slot_count + LANES_64)
    start = -np.int64(buffer.ctypes.data) % VECTOR_BYTES // 8  # aligns vectors to cache lines
    slots = buffer[start : start + _ROW_COUNT * slot_count].reshape(_ROW_COUNT, slot_count)
    jets = np.empty(max_particle_count + 2, _JET_DTYPE)
    jets[max_particle_count].node, jets[max_particle_count + 1].node = UNKNOWN_NODE, BEAM_NODE
    vector_slots = np.empty(max_particle_count + LANES_32, np.int32)
    return TiledJetStore(jets, slots, np.empty(tile_count + 1, _TILE_DTYPE), vector_slots)


@compile_subroutine
def initialise_tiles(
    store: TiledJetStore,
    tile_count: int,
    tile_indices: Int32Array,
    ranks: Int32Array,
    particle_count: int,
) -> None:
    """Give each tile slots for the particles that `tile_indices` assigns, and at least one more.

    `ranks` receives each particle's offset from its tile's `start` and `first_jet_index`.
    """
    tiles = store.tiles
    for tile_index in range(tile_count):
        tiles[tile_index].end = 0
    for i in range(particle_count):
        tile = tiles[cast_unsigned(tile_indices[i])]
        ranks[i] = tile.end
        tile.end += 1
    start = jet_index = 0
    for tile_index in range(tile_count):
        tile = tiles[tile_index]
        jet_count = tile.end
        tile.first_jet_index, jet_index = jet_index, jet_index + jet_count
        tile.start, tile.end = start, start + jet_count
        tile.capacity_end = start = start + (jet_count + LANES_64 & -LANES_64)
        tile.min_search_radius = 0
        simd.store(store.slots, (0, np.uint64(start - LANES_64)), math.nan)
    tiles[len(tiles) - 1].start = start


@compile_inline
def get_momentum(jet: Any) -> FourMomentum:
    return jet.px, jet.py, jet.pz, jet.E


@compile_inline
def load_four_rows(matrix: Float64Array, column: int) -> tuple[Vector, Vector, Vector, Vector]:
    """A vector from each of rows 0 to 3. LLVM eliminates the loads that a measure does not use."""
    return (
        simd.load(matrix, (0, column)),
        simd.load(matrix, (1, column)),
        simd.load(matrix, (2, column)),
        simd.load(matrix, (3, column)),
    )


@compile_inline
def acquire_slot(store: TiledJetStore, jet_index: int, tile_index: int) -> None:
    """Append a pseudojet to a tile. The caller writes its coordinates and neighbour distance."""
    tile = store.tiles[cast_unsigned(tile_index)]
    if tile.end == tile.capacity_end:
        _double_tile_capacity(store, tile_index)
    assign_slot(store, jet_index, tile_index, tile.end)
    tile.end += 1


@compile_inline
def assign_slot(store: TiledJetStore, jet_index: int, tile_index: int, slot: int) -> None:
    store.slots[JET_INDEX_ROW, slot] = np.int64(jet_index).view(np.float64)
    store.jets[jet_index].slot, store.jets[jet_index].tile_index = slot, tile_index


@compile_inline
def release_slot(store: TiledJetStore, jet_index: int, coordinate_count: int) -> None:
    """Remove a pseudojet from its tile, by moving the tile's last pseudojet into its slot."""
    tile = store.tiles[store.jets[jet_index].tile_index]
    tile.end -= 1
    _move_slot(store, tile.end, store.jets[jet_index].slot, coordinate_count)
    store.slots[0, tile.end] = math.nan


@compile_inline
def _move_slot(store: TiledJetStore, source: int, target: int, coordinate_count: int) -> None:
    slots = store.slots
    for axis in range(coordinate_count):
        slots[axis, target] = slots[axis, source]
    distance, jet_index = slots[NEIGHBOUR_DISTANCE_ROW, source], slots[JET_INDEX_ROW, source]
    slots[NEIGHBOUR_DISTANCE_ROW, target], slots[JET_INDEX_ROW, target] = distance, jet_index
    store.jets[np.float64(jet_index).view(np.uint64)].slot = target


@compile_subroutine
def _double_tile_capacity(store: TiledJetStore, tile_index: int) -> None:
    """Move a full tile to the start of the unallocated slots."""
    tile, sentinel = store.tiles[tile_index], store.tiles[len(store.tiles) - 1]
    start, jet_count = sentinel.start, np.int64(tile.end) - tile.start
    for i in range(jet_count):
        _move_slot(store, tile.start + i, start + i, MAX_COORDINATES)
        store.slots[0, start + jet_count + i] = math.nan
    tile.start, tile.end = start, start + jet_count
    tile.capacity_end = sentinel.start = start + 2 * jet_count
