"""A rectangular grid in rapidity and azimuth, and the coordinates of particles on it."""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import (
    compile_allocating,
    compile_inline,
    compile_kernel,
    compile_subroutine,
)
from jetanneal.kernels.kinematics import (
    TWO_PI,
    FourMomenta,
    compute_phi_simd,
    compute_rapidity_simd,
)
from jetanneal.kernels.simd import LANES_64
from jetanneal.validation import require_number

# Beyond the beam rapidity of any collider.
MAX_RAPIDITY = 20
# The rows of a matrix of coordinates. MASS_TERM is mT - pT.
RAPIDITY, PHI, PT, MASS_TERM = range(4)


class Grid(NamedTuple):
    """Equal cells over |rapidity| < `max_rapidity` and azimuth in [0, 2 pi), numbered by row."""

    max_rapidity: float
    row_count: int
    """The number of cells along rapidity."""
    column_count: int


def require_max_rapidity(max_rapidity: object) -> None:
    """Raise unless `max_rapidity` is above 0 and at most `MAX_RAPIDITY`."""
    require_number("max_rapidity", max_rapidity, above=0, at_most=MAX_RAPIDITY)


@compile_inline
def compute_cell_area(grid: Grid) -> float:
    return 2 * grid.max_rapidity * TWO_PI / (grid.row_count * grid.column_count)


@compile_inline
def compute_cell_index(grid: Grid, rapidity: float, phi: float) -> int:
    """The cell of a point with `phi` in [0, 2 pi]; the cell count if it is outside the grid."""
    row = (rapidity + grid.max_rapidity) * (grid.row_count / (2 * grid.max_rapidity))
    column = int(phi * (grid.column_count / TWO_PI))
    column = column if column < grid.column_count else 0
    is_inside = (row >= 0) & (row < grid.row_count)
    cell_count = grid.row_count * grid.column_count
    return cast_unsigned(int(row) * grid.column_count + column if is_inside else cell_count)


@compile_allocating
def allocate_coordinates(capacity: int) -> Float64Array:
    """A matrix for `compute_coordinates` of up to `capacity` particles."""
    return np.empty((4, capacity + LANES_64))


@compile_subroutine
def compute_coordinates(momenta: Momenta, start: int, end: int, coordinates: Float64Array) -> None:
    """Write a column for each particle from `start` to `end`. The azimuth is in [0, 2 pi]."""
    for i in range(0, end - start, LANES_64):
        px, py, pz, energy = load_momenta(momenta, start + i)
        phi, pt = compute_phi_simd(px, py), simd.sqrt(px * px + py * py)
        mt = simd.sqrt(simd.absolute((energy + pz) * (energy - pz)))
        simd.store(coordinates, (RAPIDITY, i), compute_rapidity_simd(px, py, pz, energy))
        simd.store(coordinates, (PHI, i), simd.where(phi < 0, phi + 2 * math.pi, phi))
        simd.store(coordinates, (PT, i), pt)
        simd.store(coordinates, (MASS_TERM, i), mt - pt)


@compile_inline
def load_momenta(momenta: Momenta, start: int) -> FourMomenta:
    """The particles from `start` on, one in each lane. Lanes past the last particle are 0."""
    px, py, pz, energy = momenta
    if start + LANES_64 <= len(px):
        return (
            simd.load(px, start),
            simd.load(py, start),
            simd.load(pz, start),
            simd.load(energy, start),
        )
    x = y = z = t = simd.splat(0.0)
    for i in range(start, len(px)):
        lane_mask = simd.absolute(simd.lane_numbers(x) - float(i - start)) < 0.5
        x, y = simd.where(lane_mask, px[i], x), simd.where(lane_mask, py[i], y)
        z, t = simd.where(lane_mask, pz[i], z), simd.where(lane_mask, energy[i], t)
    return x, y, z, t


@compile_kernel
def compute_all_coordinates(momenta: Momenta) -> Float64Array:
    """The matrix of `compute_coordinates` for all of `momenta`."""
    coordinates = allocate_coordinates(len(momenta.px))
    compute_coordinates(momenta, 0, len(momenta.px), coordinates)
    return coordinates


@compile_inline
def count_ghosts(ghost_ranges: Int64Array) -> int:
    """The total length of the ranges, each a row with a start and an end."""
    ghost_count = 0
    for event_index in range(len(ghost_ranges)):
        ghost_count += ghost_ranges[event_index, 1] - ghost_ranges[event_index, 0]
    return ghost_count
