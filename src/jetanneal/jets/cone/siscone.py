"""SISCone: all stable cones, in passes over the particles that are in none, then split-merge.

The algorithm is that of G. P. Salam and G. Soyez, JHEP 05 (2007) 086.
"""

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.cone.binned_particles import (
    BinnedParticles,
    bin_particles,
    compute_axis_distance,
    compute_cone_terms,
    find_cone_members,
    get_vector_offsets,
)
from jetanneal.jets.cone.light_cone import MomentumAxisScheme, compute_light_cone_momenta
from jetanneal.jets.cone.protojets import (
    Protojets,
    add_cone,
    allocate_protojets,
    get_member,
    grow_protojets,
    has_capacity,
)
from jetanneal.jets.cone.seedless_search import allocate_search, find_stable_axes
from jetanneal.jets.cone.split_merge import SplitMergeRules, split_merge_protojets
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import (
    compile_allocating,
    compile_ir_inline,
    compile_kernel,
    compile_subroutine,
)
from jetanneal.kernels.sorting import compute_sort_indices

# The search treats particles closer than this as one, because only cells smaller than their
# distance could separate them. It exceeds the rounding error of float32 directions.
_COLLINEAR_DISTANCE = 1e-6


@compile_kernel
def label_by_siscone(
    momenta: Momenta,
    offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    radius: float,
    overlap: float,
    min_pt: float,
) -> Int32Array:
    """The index of each particle's jet within its event, or -1. Some are below `min_pt`."""
    labels, rules = np.full(offsets[-1], -1, np.int32), SplitMergeRules(overlap, False, min_pt)
    for event_index in range(len(offsets) - 1):
        start, size = offsets[event_index], offsets[event_index + 1] - offsets[event_index]
        particles = bin_particles(momenta, start, size, False)
        scheme = MomentumAxisScheme(compute_light_cone_momenta(momenta, start, particles))
        protojets = _find_protojets(particles, scheme.momenta.copy(), radius, cancellation_flag)
        split_merge_protojets(
            particles, protojets, scheme, rules, labels[start:], cancellation_flag
        )
    return labels


@compile_ir_inline
def _find_protojets(
    particles: BinnedParticles,
    momenta: Float64Array,
    radius: float,
    cancellation_flag: CancellationFlag,
) -> Protojets:
    """The stable cones of all passes. Their particles are removed, and `momenta` is overwritten."""
    _merge_collinear_particles(particles, momenta, cancellation_flag)
    protojets, search = allocate_protojets(particles), allocate_search(particles, momenta, radius)
    members, previous_count = np.empty(len(momenta), np.int32), -1
    while protojets.counts[0].protojets > previous_count:
        previous_count = protojets.counts[0].protojets
        axes = find_stable_axes(search, cancellation_flag)
        for row in _order_by_scale(particles, axes, radius, cancellation_flag):
            if is_cancelled(cancellation_flag):
                break
            if not has_capacity(protojets):
                protojets = grow_protojets(protojets)
            axis = axes[row, 0], axes[row, 1]
            add_cone(protojets, members, find_cone_members(particles, axis, radius, members))
        for i in range(protojets.counts[0].members):
            particles.scale[get_member(protojets, i)] = 0
    return protojets


@compile_allocating
def _order_by_scale(
    particles: BinnedParticles,
    axes: Float64Array,
    radius: float,
    cancellation_flag: CancellationFlag,
) -> Int64Array:
    """The rows of `axes`, softest cone first: in that order each protojet is added at the end."""
    scales = np.zeros(len(axes))
    for row in range(len(axes)):
        if is_cancelled(cancellation_flag):
            break
        axis, sums = (axes[row, 0], axes[row, 1]), simd.splat(0.0)
        for offset in get_vector_offsets(particles, axis, radius):
            sums += compute_cone_terms(particles, offset, axis, radius)[0]
        scales[row] = simd.total(sums)
    return compute_sort_indices(scales)


@compile_subroutine
def _merge_collinear_particles(
    particles: BinnedParticles, momenta: Float64Array, cancellation_flag: CancellationFlag
) -> None:
    """Move a particle onto an earlier collinear one of its bin, which receives its momentum."""
    bin_offsets = particles.y_index.offsets
    for bin_index in range(len(bin_offsets) - 1):
        for i in range(bin_offsets[bin_index], bin_offsets[bin_index + 1]):
            if momenta[i, 0] == 0 or is_cancelled(cancellation_flag):
                continue
            axis = particles.y[i], particles.phi[i]
            for j in range(i + 1, bin_offsets[bin_index + 1]):
                distance = compute_axis_distance(particles, cast_unsigned(j), axis)
                if distance < _COLLINEAR_DISTANCE**2 and momenta[j, 0] > 0:
                    particles.y[j], particles.phi[j] = axis
                    for component in range(4):
                        momenta[i, component] += momenta[j, component]
                    momenta[j, 0] = 0
