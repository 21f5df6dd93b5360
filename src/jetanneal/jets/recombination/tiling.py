"""A grid of square tiles on the (rapidity, azimuth) cylinder, sized by the particle density.

A small event, or a measure on the sphere, has a single tile, so a search scans all pseudojets.
"""

import math
from typing import NamedTuple

from jetanneal.array_types import Float64Array
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_inline, compile_subroutine
from jetanneal.kernels.kinematics import TWO_PI
from jetanneal.kernels.simd import LANES_64

_MIN_TILED_PARTICLES = 32 * LANES_64
# A tile holds about two vectors of particles, or fewer if the jet radius allows smaller tiles.
_MIN_PARTICLES_PER_TILE, _MAX_PARTICLES_PER_TILE = 5 * LANES_64 // 4, 2 * LANES_64
# In standard deviations of rapidity. The first and last rows extend to infinity.
_GRID_HALF_LENGTH = 2.0
# Rapidities are clamped, so that particles along the beam do not dominate the standard deviation.
_MAX_RAPIDITY = 12.0
# In tile sizes. The 2 x 2 tiles nearest to a point contain the disc of this radius around it.
BLOCK_RADIUS = 0.499


class TileGrid(NamedTuple):
    """Rows divide the rapidity, and columns the azimuth."""

    row_count: int
    column_count: int
    min_rapidity: float
    tile_size: float
    tiles_per_unit: float


@compile_inline
def compute_max_tile_count(particle_count: int) -> int:
    return 2 * (particle_count // _MIN_PARTICLES_PER_TILE) + 1


@compile_inline
def build_single_tile_grid() -> TileGrid:
    return TileGrid(1, 1, 0.0, math.inf, 0.0)


@compile_subroutine
def build_grid(rapidities: Float64Array, particle_count: int, max_radius: float) -> TileGrid:
    """A grid for searches of up to `max_radius`, centred on the mean rapidity."""
    if particle_count < _MIN_TILED_PARTICLES:
        return build_single_tile_grid()
    y_sum = y_squared_sum = 0.0
    for i in range(particle_count):
        y = min(max(rapidities[i], -_MAX_RAPIDITY), _MAX_RAPIDITY)
        y_sum += y
        y_squared_sum += y * y
    mean = y_sum / particle_count
    variance = max(y_squared_sum / particle_count - mean * mean, 0.0)
    length = 2 * _GRID_HALF_LENGTH * math.sqrt(variance)
    particles_per_tile = particle_count / (TWO_PI * length) * (max_radius / BLOCK_RADIUS) ** 2
    particles_per_tile = min(
        max(particles_per_tile, _MIN_PARTICLES_PER_TILE), _MAX_PARTICLES_PER_TILE
    )
    tile_count = int(particle_count / particles_per_tile)
    column_count = max(int(min(math.sqrt(tile_count * TWO_PI / length), tile_count // 2)), 2)
    tile_size = TWO_PI / column_count
    max_row_count = compute_max_tile_count(particle_count) // column_count
    row_count = max(min(int(length / tile_size) + 1, max_row_count), 2)
    min_rapidity = mean - row_count * tile_size / 2
    return TileGrid(row_count, column_count, min_rapidity, tile_size, 1 / tile_size)


@compile_inline
def compute_tile_index(grid: TileGrid, y: float, phi: float) -> int:
    return get_tile_index(grid, _compute_row(grid, y), _compute_column(grid, phi))


@compile_inline
def compute_block_tiles(grid: TileGrid, y: float, phi: float) -> tuple[int, int]:
    """The two tiles in the first row of the 2 x 2 tiles nearest to a point."""
    row = int(
        _clamp_position((y - grid.min_rapidity) * grid.tiles_per_unit - 0.5, grid.row_count - 2.0)
    )
    column = _wrap_column(grid, _compute_column(grid, phi - grid.tile_size / 2))
    next_column = column + 1 if column + 1 < grid.column_count else 0
    return row * grid.column_count + column, row * grid.column_count + next_column


@compile_inline
def get_tile_index(grid: TileGrid, row: int, column: int) -> int:
    return cast_unsigned(row * grid.column_count + _wrap_column(grid, column))


@compile_inline
def _wrap_column(grid: TileGrid, column: int) -> int:
    """`column` must be below 3 * `grid.column_count`."""
    column -= grid.column_count if column >= grid.column_count else 0
    return column - grid.column_count if column >= grid.column_count else column


@compile_inline
def _clamp_position(value: float, upper_bound: float) -> float:
    return min(max(value, 0.0), upper_bound)


@compile_inline
def compute_row_range(grid: TileGrid, y: float, radius: float) -> tuple[int, int]:
    """The half-open range of the rows within `radius` of `y`."""
    return _compute_row(grid, y - radius), _compute_row(grid, y + radius) + 1


@compile_inline
def compute_column_range(grid: TileGrid, phi: float, radius: float) -> tuple[int, int]:
    """The half-open range of the columns within `radius` of `phi`, for `get_tile_index`."""
    half_width = min(radius, math.pi)
    start = _compute_column(grid, phi - half_width)
    return start, min(_compute_column(grid, phi + half_width) + 1, start + grid.column_count)


@compile_inline
def compute_disc_half_width(grid: TileGrid, row: int, y: float, radius: float) -> float:
    """The maximum azimuthal half-width, within `row`, of a disc centred at rapidity `y`."""
    if row == _compute_row(grid, y):
        return radius
    dy = abs(y - grid.min_rapidity - (row + 0.5) * grid.tile_size) - grid.tile_size / 2
    return math.sqrt(max(radius * radius - dy * dy, 0.0))


@compile_inline
def _compute_row(grid: TileGrid, y: float) -> int:
    return int(_clamp_position((y - grid.min_rapidity) * grid.tiles_per_unit, grid.row_count - 1.0))


@compile_inline
def _compute_column(grid: TileGrid, phi: float) -> int:
    """The offset of one period keeps the result non-negative for `phi` down to -2 pi."""
    return int((phi + 3 * math.pi) * grid.tiles_per_unit)
