"""The seeded cone, whose axis is the E_T-weighted centroid of its members."""

from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.cone.binned_particles import (
    Axis,
    BinnedParticles,
    bin_particles,
    compute_cone_terms,
    find_cone_members,
    get_vector_offsets,
)
from jetanneal.jets.cone.protojets import (
    Protojets,
    add_cone,
    allocate_protojets,
    get_member,
    grow_protojets,
    has_capacity,
)
from jetanneal.jets.cone.split_merge import SplitMergeRules, split_merge_protojets
from jetanneal.kernels import simd
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_allocating, compile_kernel, compile_subroutine
from jetanneal.kernels.kinematics import wrap_phi
from jetanneal.kernels.sorting import compute_sort_indices

# A shift of the axis below this is rounding error.
_CONVERGENCE_TOLERANCE = 1e-12
# Each iteration increases the E_T density at the axis, so only rounding can prevent convergence.
_MAX_ITERATIONS = 1000


class CentroidAxisScheme(NamedTuple):
    """The E_T-weighted centroid, with azimuths taken relative to the hardest member."""

    particles: BinnedParticles

    def compute_axis(self, protojets: Protojets, start: int, end: int) -> Axis:
        eta, phi, et = self.particles.y, self.particles.phi, self.particles.scale
        hardest = get_member(protojets, start)
        for i in range(start, end):
            member = get_member(protojets, i)
            hardest = member if et[member] > et[hardest] else hardest
        et_sum = eta_moment = phi_moment = 0.0
        for i in range(start, end):
            member = get_member(protojets, i)
            et_sum += et[member]
            eta_moment += et[member] * eta[member]
            phi_moment += et[member] * wrap_phi(phi[member] - phi[hardest])
        return eta_moment / et_sum, wrap_phi(phi[hardest] + phi_moment / et_sum)


@compile_kernel
def label_by_progressive_removal(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    radius: float,
    seed_et: float,
) -> Int32Array:
    """The index of each particle's jet within its event, or -1.

    The stable cone of the hardest remaining seed is a jet, and its particles are removed.
    """
    labels = np.full(offsets[-1], -1, np.int32)
    for event_index in range(len(offsets) - 1):
        start, size = offsets[event_index], offsets[event_index + 1] - offsets[event_index]
        particles, members = bin_particles(momenta, start, size, True), np.empty(size, np.int32)
        jet_count = 0
        for seed_index in _find_seeds(particles, seed_et):
            # A stable cone need not contain its seed, which is then used again.
            while particles.scale[seed_index] > 0 and not is_cancelled(cancellation_flag):
                for i in range(_find_stable_cone(particles, seed_index, radius, members)):
                    particles.scale[members[i]] = 0
                    labels[start + particles.source_indices[members[i]]] = jet_count
                jet_count += 1
    return labels


@compile_kernel
def label_by_split_merge(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    radius: float,
    seed_et: float,
    overlap: float,
) -> Int32Array:
    """As `label_by_progressive_removal`, by split-merge of the stable cones of all seeds."""
    labels, rules = np.full(offsets[-1], -1, np.int32), SplitMergeRules(overlap, True, 0.0)
    for event_index in range(len(offsets) - 1):
        start, size = offsets[event_index], offsets[event_index + 1] - offsets[event_index]
        particles, members = bin_particles(momenta, start, size, True), np.empty(size, np.int32)
        protojets = allocate_protojets(particles)
        for seed_index in _find_seeds(particles, seed_et):
            if is_cancelled(cancellation_flag):
                break
            if not has_capacity(protojets):
                protojets = grow_protojets(protojets)
            add_cone(protojets, members, _find_stable_cone(particles, seed_index, radius, members))
        scheme = CentroidAxisScheme(particles)
        split_merge_protojets(
            particles, protojets, scheme, rules, labels[start:], cancellation_flag
        )
    return labels


@compile_allocating
def _find_seeds(particles: BinnedParticles, seed_et: float) -> Int64Array:
    """The indices of the particles with E_T > `seed_et`, hardest first."""
    particle_count = len(particles.source_indices)
    seed_indices, sort_keys = np.empty(particle_count, np.int64), np.empty(particle_count)
    seed_count = 0
    for i in range(particle_count):
        seed_indices[seed_count], sort_keys[seed_count] = i, -particles.scale[i]
        seed_count += particles.scale[i] > seed_et
    order = compute_sort_indices(sort_keys[:seed_count])
    for i in range(seed_count):
        order[i] = seed_indices[order[i]]
    return order


@compile_subroutine
def _find_stable_cone(
    particles: BinnedParticles, seed_index: int, radius: float, members: Int32Array
) -> int:
    """Move a cone from particle `seed_index` to its centroid until it converges.

    Returns:
        The number of particles in the cone. Their indices are written to `members`.
    """
    axis = particles.y[seed_index], particles.phi[seed_index]
    for _ in range(_MAX_ITERATIONS):
        et_sum = eta_moment = phi_moment = simd.splat(0.0)
        for offset in get_vector_offsets(particles, axis, radius):
            et, deta, dphi = compute_cone_terms(particles, offset, axis, radius)
            et_sum = et_sum + et
            eta_moment, phi_moment = eta_moment + et * deta, phi_moment + et * dphi
        eta_shift = simd.total(eta_moment) / simd.total(et_sum)
        phi_shift = simd.total(phi_moment) / simd.total(et_sum)
        if not abs(eta_shift) + abs(phi_shift) > _CONVERGENCE_TOLERANCE:
            break
        axis = axis[0] + eta_shift, wrap_phi(axis[1] + phi_shift)
    member_count = find_cone_members(particles, axis, radius, members)
    if member_count == 0:  # `radius` is below the rounding error of eta
        members[0], member_count = seed_index, 1
    return member_count
