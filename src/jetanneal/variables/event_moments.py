"""The sums over an event's particles from which its variables are computed."""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.kernels.buffers import compute_max_event_size
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.kernels.decorators import compile_kernel, compile_subroutine
from jetanneal.kernels.kinematics import compute_rapidity
from jetanneal.kernels.simd import LANES_64
from jetanneal.variables.thrust import (
    Vector3,
    allocate_cell_stack,
    compute_dot,
    find_thrust_vector,
    normalise_vector,
)

RAPIDITY_MOMENT_COUNT = 6
# An M^2 below this fraction of E^2 is rounding error, and defines no rest frame.
_MASSLESS_TOLERANCE = 1e-12


class EventMoments(NamedTuple):
    """The first index is the event. Hemispheres, pT and rapidity refer to the thrust axis."""

    thrust_axis: Float64Array
    projections: Float64Array
    """sum |p . n| along the thrust, major and minor axes."""
    hemispheres: Float64Array
    """For each hemisphere: the four-momentum in the thrust frame, sum |p| and sum pT."""
    quadratic_tensor: Float64Array
    """sum p_a p_b. Only the lower triangle of each tensor is filled."""
    linear_tensor: Float64Array
    """sum p_a p_b / |p|."""
    rest_frame_tensor: Float64Array
    """sum p_a p_b in the rest frame of all particles; NaN if their total momentum is massless."""
    rapidity_moments: Float64Array
    """sum |y|^n pT for n from 1."""


@compile_kernel
def compute_event_moments(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    include_four_jet: bool,
) -> EventMoments:
    """`rest_frame_tensor` and `rapidity_moments` are filled only if `include_four_jet`."""
    event_count, max_event_size = len(offsets) - 1, compute_max_event_size(offsets)
    moments = EventMoments(
        np.zeros((event_count, 3)),
        np.zeros((event_count, 3)),
        np.zeros((event_count, 2, 6)),
        np.zeros((event_count, 3, 3)),
        np.zeros((event_count, 3, 3)),
        np.zeros((event_count, 3, 3)),
        np.zeros((event_count, RAPIDITY_MOMENT_COUNT)),
    )
    p, cells = np.zeros((4, max_event_size + LANES_64)), allocate_cell_stack()
    for event in range(event_count):
        start, particle_count = offsets[event], offsets[event + 1] - offsets[event]
        for component in range(4):
            for i in range(particle_count):
                p[component, i] = momenta[component][start + i]
            for i in range(particle_count, particle_count + LANES_64):
                p[component, i] = 0.0
        _accumulate_tensors(
            p, particle_count, moments.quadratic_tensor[event], moments.linear_tensor[event]
        )
        if include_four_jet:
            _accumulate_rest_frame_tensor(p, particle_count, moments.rest_frame_tensor[event])
        thrust_vector = find_thrust_vector(p, particle_count, False, cells, cancellation_flag)
        if compute_dot(thrust_vector, thrust_vector) > 0:
            moments.projections[event, 0] = math.sqrt(compute_dot(thrust_vector, thrust_vector))
            _rotate_to_thrust_frame(
                p, particle_count, normalise_vector(thrust_vector), moments.thrust_axis[event]
            )
        _accumulate_hemispheres(p, particle_count, moments.hemispheres[event])
        if include_four_jet:
            _accumulate_rapidity_moments(p, particle_count, moments.rapidity_moments[event])
        _compute_major_and_minor(
            p, particle_count, cells, cancellation_flag, moments.projections[event]
        )
    return moments


@compile_subroutine
def _accumulate_tensors(
    p: Float64Array, particle_count: int, quadratic: Float64Array, linear: Float64Array
) -> None:
    for i in range(particle_count):
        v = p[0, i], p[1, i], p[2, i]
        inverse_length = 1 / math.sqrt(compute_dot(v, v)) if compute_dot(v, v) > 0 else 0.0
        for a in range(3):
            for b in range(a + 1):
                quadratic[a, b] += v[a] * v[b]
                linear[a, b] += v[a] * v[b] * inverse_length


@compile_subroutine
def _accumulate_rest_frame_tensor(
    p: Float64Array, particle_count: int, tensor: Float64Array
) -> None:
    """In the rest frame of (P, E) with mass M: p' = p + P ((P . p) / (E + M) - e) / M."""
    px = py = pz = energy = 0.0
    for i in range(particle_count):
        px, py, pz, energy = px + p[0, i], py + p[1, i], pz + p[2, i], energy + p[3, i]
    total = px, py, pz
    mass_squared = energy * energy - compute_dot(total, total)
    total_mass = (
        math.sqrt(mass_squared)
        if particle_count > 1 and mass_squared > _MASSLESS_TOLERANCE * energy * energy
        else math.nan
    )
    for i in range(particle_count):
        shift = (
            compute_dot(total, (p[0, i], p[1, i], p[2, i])) / (energy + total_mass) - p[3, i]
        ) / total_mass
        v = p[0, i] + shift * px, p[1, i] + shift * py, p[2, i] + shift * pz
        for a in range(3):
            for b in range(a + 1):
                tensor[a, b] += v[a] * v[b]


@compile_subroutine
def _rotate_to_thrust_frame(
    p: Float64Array, particle_count: int, direction: Vector3, axis: Float64Array
) -> None:
    """Store `direction`, signed so that z >= 0, in `axis`, and rotate it onto z along with `p`."""
    x, y, z = direction if direction[2] >= 0 else (-direction[0], -direction[1], -direction[2])
    axis[0], axis[1], axis[2] = x, y, z
    for i in range(particle_count):
        longitudinal = x * p[0, i] + y * p[1, i] + z * p[2, i]
        shift = (longitudinal + p[2, i]) / (1 + z)
        p[0, i], p[1, i], p[2, i] = p[0, i] - shift * x, p[1, i] - shift * y, longitudinal


@compile_subroutine
def _accumulate_hemispheres(
    p: Float64Array, particle_count: int, hemispheres: Float64Array
) -> None:
    for i in range(particle_count):
        hemisphere = int(p[2, i] < 0)
        for component in range(4):
            hemispheres[hemisphere, component] += p[component, i]
        pt2 = p[0, i] * p[0, i] + p[1, i] * p[1, i]
        hemispheres[hemisphere, 4] += math.sqrt(pt2 + p[2, i] * p[2, i])
        hemispheres[hemisphere, 5] += math.sqrt(pt2)


@compile_subroutine
def _accumulate_rapidity_moments(
    p: Float64Array, particle_count: int, moments: Float64Array
) -> None:
    for i in range(particle_count):
        y = abs(compute_rapidity((p[0, i], p[1, i], p[2, i], p[3, i])))
        term = math.sqrt(p[0, i] * p[0, i] + p[1, i] * p[1, i])
        for power in range(RAPIDITY_MOMENT_COUNT):
            term *= y
            moments[power] += term


@compile_subroutine
def _compute_major_and_minor(
    p: Float64Array,
    particle_count: int,
    cells: Float64Array,
    cancellation_flag: CancellationFlag,
    projections: Float64Array,
) -> None:
    """Set `projections[1:]`. Overwrites `p` with its projection transverse to the thrust axis."""
    for i in range(particle_count):
        p[2, i] = 0.0
    major = find_thrust_vector(p, particle_count, True, cells, cancellation_flag)
    if compute_dot(major, major) > 0:
        projections[1] = math.sqrt(compute_dot(major, major))
        x, y, _ = normalise_vector(major)
        for i in range(particle_count):
            projections[2] += abs(x * p[1, i] - y * p[0, i])
