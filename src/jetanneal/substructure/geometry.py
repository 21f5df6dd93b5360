"""Constituents as weighted points on the (rapidity, azimuth) cylinder, and powers of distances."""

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned, compute_max_event_size, round_up_to_lanes
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.kernels.kinematics import (
    MIN_PT_SQUARED,
    compute_phi_simd,
    compute_pt_squared,
    compute_rapidity_simd,
    wrap_phi_simd,
)
from jetanneal.kernels.math_float64 import compute_cosh_sinh, compute_half_log_ratio
from jetanneal.kernels.simd import LANES_64, Vector

# The rows of a matrix of points. The weight is the fraction of the scalar pT sum.
RAPIDITY_ROW, PHI_ROW, WEIGHT_ROW = range(3)
# Above every exponent in use, and low enough that products of angles stay within float64.
MAX_BETA = 10
# A smaller dR is rounding error, which a power below 1 or a ratio would amplify.
MIN_DISTANCE = 1e-13


@compile_allocating
def allocate_point_rows(row_count: int, offsets: Int64Array) -> Float64Array:
    """A matrix with a column for each constituent of the largest jet, and padding."""
    return np.empty((row_count, round_up_to_lanes(compute_max_event_size(offsets)) + LANES_64))


@compile_subroutine
def project_constituents(momenta: Momenta, start: int, end: int, points: Float64Array) -> int:
    """Fill four-row `points` with the particles of pT > 0, and return their count.

    The last vector is padded with points of weight 0.
    """
    count = 0
    for i in range(end - start):
        row, column = np.uint64(start + i), cast_unsigned(count)
        p = momenta.px[row], momenta.py[row], momenta.pz[row], momenta.E[row]
        points[0, column], points[1, column], points[2, column], points[3, column] = p
        count += compute_pt_squared(p) > MIN_PT_SQUARED
    for axis in range(4):
        simd.store(points, (axis, count), 0.0)
    pt_sums = simd.splat(0.0)
    for i in range(0, count, LANES_64):
        rapidity, phi, pt = compute_y_phi_pt(points, 0, i)
        simd.store(points, (RAPIDITY_ROW, i), rapidity)
        simd.store(points, (PHI_ROW, i), phi)
        simd.store(points, (WEIGHT_ROW, i), pt)
        pt_sums += pt
    scale = 1 / simd.total(pt_sums)
    for i in range(0, count, LANES_64):
        simd.store(points, (WEIGHT_ROW, i), simd.load(points, (WEIGHT_ROW, i)) * scale)
    return count


@compile_inline
def compute_y_phi_pt(matrix: Float64Array, first_row: int, i: int) -> tuple[Vector, Vector, Vector]:
    """The rapidity, azimuth and pT of the momenta in four rows of `matrix`, from column `i`."""
    px, py = simd.load(matrix, (first_row, i)), simd.load(matrix, (first_row + 1, i))
    pz, energy = simd.load(matrix, (first_row + 2, i)), simd.load(matrix, (first_row + 3, i))
    pt = simd.sqrt(px * px + py * py)
    return compute_rapidity_simd(px, py, pz, energy), compute_phi_simd(px, py), pt


@compile_inline
def compute_displacements(
    points: Float64Array, i: int, rapidity: float, phi: float
) -> tuple[Vector, Vector]:
    """dy and dphi from (`rapidity`, `phi`) to each point of the vector at column `i`."""
    dy = simd.load(points, (RAPIDITY_ROW, i)) - rapidity
    return dy, wrap_phi_simd(simd.load(points, (PHI_ROW, i)) - phi)


@compile_inline
def compute_angle(dy: Vector, dphi: Vector, beta: float) -> Vector:
    """dR^beta, and exactly 0 between two points of the same direction."""
    distance_squared = dy * dy + dphi * dphi
    power = compute_distance_power(distance_squared, beta)
    return simd.where(distance_squared > MIN_DISTANCE**2, power, 0.0)


@compile_inline
def compute_distance_power(distance_squared: Vector, beta: float) -> Vector:
    """distance^beta, for a positive distance."""
    if beta == 1:
        return simd.sqrt(distance_squared)
    if beta == 2:
        return distance_squared
    exponent = beta * compute_half_log_ratio(distance_squared, simd.splat(1.0))
    # cosh x + sinh x would cancel for x < 0.
    cosh, sinh = compute_cosh_sinh(simd.absolute(exponent))
    return simd.where(exponent < 0, 1 / (cosh + sinh), cosh + sinh)
