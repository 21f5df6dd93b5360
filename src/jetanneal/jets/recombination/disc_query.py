"""List the vectors of slots that a search must scan to cover a disc in (rapidity, azimuth).

One loop over this list mispredicts one branch, where nested loops would mispredict one per tile.
"""

import numpy as np

from jetanneal.jets.recombination import tiling
from jetanneal.jets.recombination.jet_store import TiledJetStore
from jetanneal.jets.recombination.tiling import TileGrid
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_inline
from jetanneal.kernels.simd import LANES_32, LANES_64

# A terminator, unlike a count, keeps LLVM from unrolling the loop, which would add branches.
END_OF_LIST = -1
# With more rows than this, skipping the corners of the bounding box is worth a square root per row.
_MAX_BOUNDING_BOX_ROWS = 7


@compile_inline
def list_disc_vectors(
    store: TiledJetStore, grid: TileGrid, y: float, phi: float, radius: float, end_slot: int
) -> None:
    """Fill `store.vector_slots` for the tiles within `radius` of the point, up to `END_OF_LIST`."""
    if radius > tiling.BLOCK_RADIUS * grid.tile_size:
        count = _list_large_disc_vectors(store, grid, y, phi, radius, end_slot)
    else:
        first, second = tiling.compute_block_tiles(grid, y, phi)
        count = _append_tile(store, first, 0, end_slot)
        count = _append_tile(store, second, count, end_slot)
        count = _append_tile(store, first + grid.column_count, count, end_slot)
        count = _append_tile(store, second + grid.column_count, count, end_slot)
    store.vector_slots[np.uint64(count)] = END_OF_LIST


@compile_inline
def _list_large_disc_vectors(
    store: TiledJetStore, grid: TileGrid, y: float, phi: float, radius: float, end_slot: int
) -> int:
    start_row, end_row = tiling.compute_row_range(grid, y, radius)
    column_range, count = tiling.compute_column_range(grid, phi, radius), 0
    for row in range(start_row, end_row):
        if end_row - start_row > _MAX_BOUNDING_BOX_ROWS:
            half_width = tiling.compute_disc_half_width(grid, row, y, radius)
            column_range = tiling.compute_column_range(grid, phi, half_width)
        column, end_column = column_range
        while column < end_column:
            count = _append_tile(store, tiling.get_tile_index(grid, row, column), count, end_slot)
            column += 1
    return count


@compile_inline
def _append_tile(store: TiledJetStore, tile_index: int, count: int, end_slot: int) -> int:
    """List the vectors of a tile that start below `end_slot`, and return the new `count`."""
    tile = store.tiles[np.uint64(tile_index)]
    end_slot = min(tile.end, max(end_slot, tile.start))
    end = count + cast_unsigned(end_slot - tile.start + LANES_64 - 1) // LANES_64
    slots = simd.lane_numbers(simd.splat(np.int32(0))) * LANES_64 + tile.start
    while True:
        simd.store(store.vector_slots, count, slots)
        count, slots = count + LANES_32, slots + LANES_32 * LANES_64
        if count >= end:
            return int(end)
