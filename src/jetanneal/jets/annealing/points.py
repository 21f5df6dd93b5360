"""An event as weighted points, and operations on point tables."""

import math

import numpy as np

from jetanneal.array_types import Float32Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Geometry,
    compute_coordinates,
    compute_sigma,
    compute_weight,
    get_position,
    set_point,
)
from jetanneal.jets.annealing.geometry.binning import BinnedPoints, sort_points
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, round_up_to_lanes
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.simd import LANES_32, LANES_64

# Smaller weight fractions are raised to this, so that Z fits float32. That can only increase c.
_MIN_WEIGHT_FRACTION = 1e-20
# In sigma: about the radius at which the Boltzmann factor is truncated.
_QUERY_RADIUS = 5.0


@compile_inline
def compute_query_radius(geometry: Geometry) -> float:
    return _QUERY_RADIUS * compute_sigma(geometry)


@compile_allocating
def project_particles(
    geometry: Geometry, momenta: Momenta, start: int, end: int
) -> tuple[BinnedPoints, float]:
    """The particles with nonzero weight, normalised to a sum of 1; and the unnormalised sum."""
    point_count = end - start
    projected = np.zeros((4, round_up_to_lanes(point_count)))
    px, py, pz = momenta.px[start:end], momenta.py[start:end], momenta.pz[start:end]
    energy = momenta.E[start:end]
    for i in range(point_count):
        pt_squared = px[i] * px[i] + py[i] * py[i]
        inverse_norm = 1 / math.sqrt(pt_squared + pz[i] * pz[i])
        weight = compute_weight(geometry, energy[i], math.sqrt(pt_squared) * inverse_norm)
        projected[WEIGHT, i] = weight if inverse_norm < math.inf else 0.0
        projected[0, i] = px[i] * inverse_norm
        projected[1, i] = py[i] * inverse_norm
        projected[2, i] = pz[i] * inverse_norm
    weight_sum = 0.0
    for i in range(0, point_count, LANES_64):
        x = simd.load(projected, (0, i))
        y = simd.load(projected, (1, i))
        z = simd.load(projected, (2, i))
        u, v, w = compute_coordinates(geometry, x, y, z)
        simd.store(projected, (0, i), u)
        simd.store(projected, (1, i), v)
        simd.store(projected, (2, i), w)
        weight_sum += simd.total(simd.load(projected, (WEIGHT, i)))
    points = allocate_aligned(4, round_up_to_lanes(point_count))
    for i in range(point_count):
        weight = projected[WEIGHT, i]
        fraction = max(weight * (1 / weight_sum), _MIN_WEIGHT_FRACTION) if weight > 0 else 0.0
        set_point(points, i, (projected[0, i], projected[1, i], projected[2, i]), fraction)
    return sort_points(points, point_count, compute_query_radius(geometry)), weight_sum


@compile_allocating
def copy_points(points: Float32Array, point_count: int) -> Float32Array:
    """A new table of the first `point_count` points."""
    table = allocate_aligned(4, point_count)
    for k in range(point_count):
        set_point(table, k, get_position(points, k), points[WEIGHT, k])
    return table


@compile_inline
def find_max_index(values: Float32Array, start: int, end: int) -> int:
    """The first index of the maximum in row 0 of `values`, within a lane-aligned range."""
    maxima = simd.load(values, (0, start))
    for i in iterate_vector_offsets(start + LANES_32, end):
        maxima = simd.maximum(maxima, simd.load(values, (0, i)))
    maximum = simd.highest(maxima)
    for i in iterate_vector_offsets(start, end):
        match_bits = simd.bits(simd.load(values, (0, i)) == maximum)
        if match_bits:
            return i + simd.first_bit(match_bits)
    return start
