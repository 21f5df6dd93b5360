"""The particles of one event, sorted by rapidity so that a cone scans only a band of them."""

from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array
from jetanneal.events.momenta import Momenta
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.kernels.kinematics import compute_eta_simd, compute_phi_simd, wrap_phi, wrap_phi_simd
from jetanneal.kernels.math_float64 import compute_half_log_ratio
from jetanneal.kernels.simd import LANES_64, Vector
from jetanneal.kernels.sorting import BinIndex, compute_bin, get_index_range, sort_by_bin

# The outermost bins also hold all particles beyond this |y|.
_MAX_BINNED_RAPIDITY = 8.0

# A rapidity and an azimuth.
type Axis = tuple[float, float]


class BinnedParticles(NamedTuple):
    """The particles with a positive scale, sorted by `y` bin. Columns have a vector of padding."""

    y: Float64Array
    """The rapidity; for the seeded cone, the pseudorapidity."""
    phi: Float64Array
    scale: Float64Array
    """pT; for the seeded cone, E_T = E sin(theta). A particle is removed by setting it to 0."""
    source_indices: Int32Array
    """The index of each particle within its event."""
    y_index: BinIndex


@compile_allocating
def bin_particles(
    momenta: Momenta, start: int, particle_count: int, is_snowmass: bool
) -> BinnedParticles:
    """Bin one event by pseudorapidity with scale E_T if `is_snowmass`, else by rapidity with pT."""
    rows = np.zeros((4, particle_count + LANES_64))
    for axis in range(4):
        column = momenta[axis][start:]
        for i in range(particle_count):
            rows[axis, i] = column[i]
    _convert_to_coordinates(rows, particle_count, is_snowmass)
    y, phi, scale = rows[0], rows[1], rows[2]
    bin_count = particle_count // 2 + 1
    lower_edge, bins_per_unit = -_MAX_BINNED_RAPIDITY, bin_count / (2 * _MAX_BINNED_RAPIDITY)
    bins = np.empty(particle_count, np.int32)
    for i in range(particle_count):
        bins[i] = compute_bin(y[i], lower_edge, bins_per_unit, bin_count) if scale[i] > 0 else -1
    order, bin_offsets = sort_by_bin(bins, bin_count)
    columns = np.zeros((3, len(order) + LANES_64))
    for i in range(len(order)):
        source = cast_unsigned(order[i])
        columns[0, i], columns[1, i], columns[2, i] = y[source], phi[source], scale[source]
    y_index = BinIndex(bin_offsets, lower_edge, bins_per_unit)
    return BinnedParticles(columns[0], columns[1], columns[2], order, y_index)


@compile_subroutine
def _convert_to_coordinates(rows: Float64Array, particle_count: int, is_snowmass: bool) -> None:
    """Replace the rows px, py, pz by y, phi and the scale, which is 0 if y is undefined."""
    for i in range(0, particle_count, LANES_64):
        px, py = simd.load(rows, (0, i)), simd.load(rows, (1, i))
        pz, energy = simd.load(rows, (2, i)), simd.load(rows, (3, i))
        pt_squared = px * px + py * py
        if is_snowmass:
            y = compute_eta_simd(px, py, pz)
            scale = energy * simd.sqrt(pt_squared / (pt_squared + pz * pz))
        else:
            y = compute_half_log_ratio(energy + pz, energy - pz)
            scale = simd.where(energy > simd.absolute(pz), simd.sqrt(pt_squared), 0.0)
        simd.store(rows, (0, i), y)
        simd.store(rows, (1, i), compute_phi_simd(px, py))
        simd.store(rows, (2, i), scale)


@compile_subroutine
def find_cone_members(
    particles: BinnedParticles, axis: Axis, radius: float, members: Int32Array
) -> int:
    """Write the indices of the particles within `radius` of `axis`, and return their number."""
    member_count = 0
    for offset in get_vector_offsets(particles, axis, radius):
        lane_mask = simd.bits(compute_cone_terms(particles, offset, axis, radius)[0] > 0)
        while lane_mask:
            members[member_count] = offset + simd.first_bit(lane_mask)
            member_count += 1
            lane_mask &= lane_mask - 1
    return member_count


@compile_inline
def get_vector_offsets(particles: BinnedParticles, axis: Axis, radius: float) -> range:
    """The offsets of the vectors that include all particles within `radius` of `axis`."""
    start, end = get_index_range(particles.y_index, axis[0], radius)
    return range(np.int64(start), np.int64(end), LANES_64)


@compile_inline
def compute_cone_terms(
    particles: BinnedParticles, offset: int, axis: Axis, radius: float
) -> tuple[Vector, Vector, Vector]:
    """For one vector of particles: the scale (0 outside the cone), and dy and dphi from `axis`."""
    dy = simd.load(particles.y, offset) - axis[0]
    dphi = wrap_phi_simd(simd.load(particles.phi, offset) - axis[1])
    inside_mask = dy * dy + dphi * dphi < radius * radius
    return simd.where(inside_mask, simd.load(particles.scale, offset), 0.0), dy, dphi


@compile_inline
def compute_axis_distance(particles: BinnedParticles, particle_index: int, axis: Axis) -> float:
    """dy^2 + dphi^2 between a particle and `axis`."""
    dy = particles.y[particle_index] - axis[0]
    dphi = wrap_phi(particles.phi[particle_index] - axis[1])
    return dy * dy + dphi * dphi
