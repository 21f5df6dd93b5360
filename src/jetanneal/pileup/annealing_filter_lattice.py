"""The free energy of `AnnealingFilter`, minimised with a cluster on each node of a square lattice.

With fixed positions, Z = b + G * q and c = G * (pT / Z) are convolutions with the Gaussian G, and
each separates into a pass along rapidity and a pass along azimuth.
"""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float32Array, Float64Array
from jetanneal.ghosts.grid import PHI, PT, RAPIDITY
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned_zeros, cast_unsigned, round_up_to_lanes
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.simd import Vector

# Gives 128 columns at the default beta.
_NODES_PER_SIGMA = 1.63
# In nodes. The Gaussian is below 1e-3 at the next node.
_KERNEL_RADIUS = 5
# At least `_KERNEL_RADIUS`, and aligned for any vector width.
_LINE_START = 16
# Whether each step is q <- q c^2 or q <- q c. Squared steps converge twice as fast, but leave the
# weight of an isolated cluster oscillating, which a plain step removes.
_IS_SQUARED_STEP = (False, True, True, True, True, False)
# The remaining constants are fractions of the event's pT. This keeps Z positive without pile-up.
_MIN_BACKGROUND = 1e-9
# These two keep every product above the slow denormal range of float32.
_MIN_NODE_VALUE, _MIN_STEP_FACTOR = 1e-18, 1e-3
# Weights below this are 0, which halves the particles to cluster and lowers jets by 0.3% of the
# pile-up in them. A linear ramp up to twice this value keeps weights continuous.
_MIN_WEIGHT = 0.01


class Lattice(NamedTuple):
    """Nodes in rows of equal rapidity, which cover |rapidity| <= `max_rapidity` symmetrically."""

    max_rapidity: float
    beta: float
    spacing: float
    kernel_area: float
    """The integral of the Gaussian in `taps`."""
    row_count: int
    column_count: int
    taps: tuple[float, ...]
    """The Gaussian at distances of 0 to `_KERNEL_RADIUS` nodes."""


class Fields(NamedTuple):
    """Values on the nodes. The float32 matrices have `_KERNEL_RADIUS` rows of 0 at each end."""

    pt_sums: Float64Array
    """In float64, so that splitting a particle does not change their float32 values."""
    pt: Float32Array
    cluster_weights: Float32Array
    ratios: Float32Array
    """pT / Z during the minimisation, and 1 - b / Z after it."""
    line: Float32Array
    """One row, from index `_LINE_START`, with its periodic continuation on both sides."""


def build_lattice(max_rapidity: float, beta: float) -> Lattice:
    column_count = math.ceil(math.tau * math.sqrt(2 * beta) * _NODES_PER_SIGMA)
    spacing = math.tau / column_count
    row_count = math.floor(2 * max_rapidity / spacing + 1e-6) + 2
    # Bilinear interpolation adds spacing^2 / 6 to the variance, which restores 1 / (2 beta).
    variance = 1 / (2 * beta) - spacing**2 / 6
    taps = tuple(
        math.exp(-((k * spacing) ** 2) / (2 * variance)) for k in range(_KERNEL_RADIUS + 1)
    )
    kernel_area = ((2 * sum(taps) - 1) * spacing) ** 2
    return Lattice(max_rapidity, beta, spacing, kernel_area, row_count, column_count, taps)


@compile_allocating
def allocate_fields(lattice: Lattice) -> Fields:
    width, height = round_up_to_lanes(lattice.column_count), lattice.row_count + 2 * _KERNEL_RADIUS
    return Fields(
        np.zeros((lattice.row_count, lattice.column_count)),
        allocate_aligned_zeros(height, width),
        allocate_aligned_zeros(height, width),
        allocate_aligned_zeros(height, width),
        allocate_aligned_zeros(1, width + 2 * _LINE_START),
    )


@compile_inline
def compute_row_rapidity(lattice: Lattice, row: int) -> float:
    return (row - (lattice.row_count - 1) / 2) * lattice.spacing


@compile_inline
def _is_accepted(lattice: Lattice, coordinates: Float64Array, index: int) -> bool:
    is_inside = abs(coordinates[RAPIDITY, index]) <= lattice.max_rapidity
    return bool(is_inside & (coordinates[PT, index] > 0))


@compile_inline
def _find_nodes(
    lattice: Lattice, rapidity: float, phi: float
) -> tuple[int, int, int, float, float]:
    """The row below a point, the columns on both sides, and its fractional offsets from them."""
    y = rapidity * (1 / lattice.spacing) + (lattice.row_count - 1) / 2
    x = phi * (1 / lattice.spacing)
    row, left = int(y), min(int(x), lattice.column_count - 1)
    right = left + 1 if left + 1 < lattice.column_count else 0
    return row, cast_unsigned(left), cast_unsigned(right), y - row, x - left


@compile_subroutine
def deposit_particles(
    lattice: Lattice, coordinates: Float64Array, particle_count: int, fields: Fields
) -> float:
    """Add each pT within the acceptance to its four nodes, bilinearly, and return the total."""
    sums, total_pt = fields.pt_sums, 0.0
    for i in range(particle_count):
        if _is_accepted(lattice, coordinates, i):
            row, left, right, dy, dx = _find_nodes(
                lattice, coordinates[RAPIDITY, i], coordinates[PHI, i]
            )
            lower, upper = cast_unsigned(row), cast_unsigned(row + 1)
            pt = coordinates[PT, i]
            sums[lower, left] += pt * (1 - dy) * (1 - dx)
            sums[lower, right] += pt * (1 - dy) * dx
            sums[upper, left] += pt * dy * (1 - dx)
            sums[upper, right] += pt * dy * dx
            total_pt += pt
    return total_pt


@compile_subroutine
def interpolate_weights(
    lattice: Lattice, coordinates: Float64Array, fields: Fields, weights: Float64Array
) -> None:
    """Write the bilinear interpolation of the node weights for each particle in the acceptance."""
    nodes = fields.ratios
    for i in range(len(weights)):
        if _is_accepted(lattice, coordinates, i):
            row, left, right, dy, dx = _find_nodes(
                lattice, coordinates[RAPIDITY, i], coordinates[PHI, i]
            )
            lower = cast_unsigned(row + _KERNEL_RADIUS)
            upper = cast_unsigned(row + _KERNEL_RADIUS + 1)
            lower_weight = nodes[lower, left] + dx * (nodes[lower, right] - nodes[lower, left])
            upper_weight = nodes[upper, left] + dx * (nodes[upper, right] - nodes[upper, left])
            weight = lower_weight + dy * (upper_weight - lower_weight)
            weights[i] = max(min(weight, 2 * (weight - _MIN_WEIGHT), 1.0), 0.0)


@compile_subroutine
def compute_node_weights(
    lattice: Lattice, backgrounds: Float64Array, total_pt: float, fields: Fields
) -> None:
    """Minimise from q = pT, and leave 1 - b / Z in `fields.ratios`. It overwrites `backgrounds`."""
    for row in range(lattice.row_count):
        backgrounds[row] = max(backgrounds[row] / total_pt, _MIN_BACKGROUND)
    _initialise_fields(lattice, total_pt, fields)
    for step_index in range(len(_IS_SQUARED_STEP)):
        _compute_ratios(lattice, backgrounds, False, fields)
        _update_cluster_weights(lattice, _IS_SQUARED_STEP[step_index], fields)
    _compute_ratios(lattice, backgrounds, True, fields)


@compile_subroutine
def _initialise_fields(lattice: Lattice, total_pt: float, fields: Fields) -> None:
    """Set pT and q to the deposited fractions of `total_pt`, and clear the deposits."""
    scale = 1 / total_pt
    for row in range(lattice.row_count):
        sums, pt = fields.pt_sums[row], fields.pt[row + _KERNEL_RADIUS]
        for column in range(len(sums)):
            pt[column] = max(sums[column] * scale, _MIN_NODE_VALUE)
            sums[column] = 0.0
        for column in iterate_vector_offsets(0, lattice.column_count):
            simd.store(
                fields.cluster_weights, (row + _KERNEL_RADIUS, column), simd.load(pt, column)
            )


@compile_subroutine
def _compute_ratios(
    lattice: Lattice, backgrounds: Float64Array, is_final: bool, fields: Fields
) -> None:
    """pT / Z on each node, or (Z - b) / Z if `is_final`."""
    for row in range(_KERNEL_RADIUS, lattice.row_count + _KERNEL_RADIUS):
        background = backgrounds[row - _KERNEL_RADIUS]
        _convolve_along_rapidity(lattice, fields.cluster_weights, row, fields.line)
        for column in iterate_vector_offsets(0, lattice.column_count):
            signal = _convolve_along_azimuth(lattice, fields.line, column)
            numerator = signal if is_final else simd.load(fields.pt, (row, column))
            simd.store(fields.ratios, (row, column), numerator / (signal + background))


@compile_subroutine
def _update_cluster_weights(lattice: Lattice, is_squared: bool, fields: Fields) -> None:
    """q <- q c, or q c^2 if `is_squared`."""
    for row in range(_KERNEL_RADIUS, lattice.row_count + _KERNEL_RADIUS):
        _convolve_along_rapidity(lattice, fields.ratios, row, fields.line)
        for column in iterate_vector_offsets(0, lattice.column_count):
            c = simd.maximum(
                _convolve_along_azimuth(lattice, fields.line, column), _MIN_STEP_FACTOR
            )
            q = simd.load(fields.cluster_weights, (row, column)) * (c * c if is_squared else c)
            simd.store(fields.cluster_weights, (row, column), simd.maximum(q, _MIN_NODE_VALUE))


@compile_inline
def _convolve_along_rapidity(
    lattice: Lattice, source: Float32Array, row: int, line: Float32Array
) -> None:
    for column in iterate_vector_offsets(0, lattice.column_count):
        total = simd.load(source, (row, column))
        for k in range(1, _KERNEL_RADIUS + 1):
            pair = simd.load(source, (row - k, column)) + simd.load(source, (row + k, column))
            total += pair * lattice.taps[k]
        simd.store(line, (0, _LINE_START + column), total)
    end = _LINE_START + lattice.column_count
    for k in range(_KERNEL_RADIUS):
        line[0, _LINE_START - 1 - k] = line[0, cast_unsigned(end - 1 - k)]
        line[0, cast_unsigned(end + k)] = line[0, _LINE_START + k]


@compile_inline
def _convolve_along_azimuth(lattice: Lattice, line: Float32Array, column: int) -> Vector:
    centre = _LINE_START + column
    total = simd.load(line, (0, centre))
    for k in range(1, _KERNEL_RADIUS + 1):
        pair = simd.load(line, (0, centre - k)) + simd.load(line, (0, centre + k))
        total += pair * lattice.taps[k]
    return total
