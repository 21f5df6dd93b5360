"""Resolve the overlaps of protojets by split-merge.

The hardest protojet is paired with the hardest one that overlaps it. They merge if the shared
scale exceeds `overlap` times the softer one's; otherwise each shared particle is assigned to the
nearer axis. A hardest protojet without an overlap is a jet.
"""

from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Int32Array
from jetanneal.jets.cone.binned_particles import Axis, BinnedParticles, compute_axis_distance
from jetanneal.jets.cone.protojets import (
    Protojets,
    append_members,
    can_overlap,
    get_member,
    grow_protojets,
    has_capacity,
    mark_members,
    push_protojet,
    remove_protojet,
    replace_protojet,
)
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import (
    compile_inline,
    compile_ir_inline,
    compile_subroutine,
    dispatch_method,
)

_ALL_PROTOJETS = 2**62


class SplitMergeRules(NamedTuple):
    overlap: float
    removes_duplicates: bool
    """Whether a split that reproduces another protojet leaves only one of the two."""
    min_scale: float
    """Jets below this scale are not needed, and may be left unlabelled."""


@dispatch_method
def compute_axis(axis_scheme: Any, protojets: Protojets, start: int, end: int) -> Any:
    """The `Axis` of the members from `start` to `end`. `axis_scheme` is a NamedTuple."""


@compile_ir_inline
def split_merge_protojets(
    particles: BinnedParticles,
    protojets: Protojets,
    axis_scheme: Any,
    rules: SplitMergeRules,
    labels: Int32Array,
    cancellation_flag: CancellationFlag,
) -> None:
    """Write the index of each particle's jet to `labels`, which starts at the event."""
    jet_count, candidate_count = 0, _ALL_PROTOJETS
    while _can_give_jet(protojets, rules.min_scale) and not is_cancelled(cancellation_flag):
        if not has_capacity(protojets):
            protojets = grow_protojets(protojets)
        jet_count, candidate_count = _process_hardest(
            particles, protojets, axis_scheme, rules, labels, jet_count, candidate_count
        )


@compile_inline
def _can_give_jet(protojets: Protojets, min_scale: float) -> bool:
    """False if not even the union of all protojets could reach `min_scale`."""
    count = protojets.counts[0].protojets
    return bool(count > 0 and protojets.records[count - 1].scale * count >= min_scale)


@compile_subroutine
def _process_hardest(
    particles: BinnedParticles,
    protojets: Protojets,
    axis_scheme: Any,
    rules: SplitMergeRules,
    labels: Int32Array,
    jet_count: int,
    candidate_count: int,
) -> tuple[int, int]:
    """Split or merge the hardest protojet, or make it a jet. Returns both counts, updated.

    Only the softest `candidate_count` protojets can overlap it. While the same protojet stays the
    hardest and gains no member, the others need no second comparison.
    """
    protojets.counts[0].protojets -= 1
    hard = protojets.records[protojets.counts[0].protojets]
    start, end = hard.start, hard.end
    mark_members(protojets, start, end, True)
    soft_index, shared_scale = _find_hardest_overlap(protojets, hard.occupancy, candidate_count)
    if soft_index < 0:
        mark_members(protojets, start, end, False)
        for i in range(start, end):
            labels[particles.source_indices[get_member(protojets, i)]] = jet_count
        return jet_count + 1, _ALL_PROTOJETS
    soft, member_count = protojets.records[soft_index], end - start
    if shared_scale > rules.overlap * soft.scale:
        start, end = _merge_members(protojets, start, end, soft)
        remove_protojet(protojets, soft_index)
    else:
        hard_axis = compute_axis(axis_scheme, protojets, start, end)
        soft_axis = compute_axis(axis_scheme, protojets, soft.start, soft.end)
        soft_end = _assign_shared_members(particles, protojets, soft, hard_axis, soft_axis)
        end = _retain_marked_members(protojets, start, end)
        replace_protojet(protojets, soft_index, soft.start, soft_end, rules.removes_duplicates)
    push_protojet(protojets, start, end, rules.removes_duplicates)
    hardest = protojets.records[protojets.counts[0].protojets - 1]
    can_resume = hardest.start == start and 0 < end - start <= member_count
    return jet_count, soft_index + 1 if can_resume else _ALL_PROTOJETS


@compile_inline
def _find_hardest_overlap(
    protojets: Protojets, occupancy: int, candidate_count: int
) -> tuple[int, float]:
    """The index of the hardest protojet with a marked member, or -1; and the marked scale."""
    for index in range(min(candidate_count, protojets.counts[0].protojets) - 1, -1, -1):
        record = protojets.records[np.uint64(index)]
        if can_overlap(occupancy, record.occupancy):
            shared_scale = 0.0
            for i in range(record.start, record.end):
                member = get_member(protojets, i)
                shared_scale += protojets.particle_scales[member] * protojets.member_mask[member]
            if shared_scale > 0:
                return index, shared_scale
    return -1, 0.0


@compile_inline
def _merge_members(protojets: Protojets, start: int, end: int, soft: Any) -> tuple[int, int]:
    """The range of the union of `soft` and the marked members, which are then unmarked."""
    if end != protojets.counts[0].members:
        start, end = append_members(protojets, protojets.members, start, end)
    for i in range(soft.start, soft.end):
        member = get_member(protojets, i)
        if not protojets.member_mask[member]:
            protojets.members[np.uint64(end)] = member
            end += 1
    protojets.counts[0].members = end
    mark_members(protojets, start, end, False)
    return start, end


@compile_inline
def _assign_shared_members(
    particles: BinnedParticles, protojets: Protojets, soft: Any, hard_axis: Axis, soft_axis: Axis
) -> int:
    """Unmark each shared member nearer to `soft_axis`, and remove the others from `soft`.

    Returns:
        The new end of the members of `soft`.
    """
    end: int = soft.start
    for i in range(soft.start, soft.end):
        member = get_member(protojets, i)
        hard_distance = compute_axis_distance(particles, member, hard_axis)
        is_nearer_hard = hard_distance <= compute_axis_distance(particles, member, soft_axis)
        protojets.member_mask[member] &= is_nearer_hard
        protojets.members[np.uint64(end)] = member
        end += not protojets.member_mask[member]
    return end


@compile_inline
def _retain_marked_members(protojets: Protojets, start: int, end: int) -> int:
    """Move the marked members to `start`, unmark them, and return their new end."""
    new_end = start
    for i in range(start, end):
        member = get_member(protojets, i)
        protojets.members[np.uint64(new_end)] = member
        new_end += protojets.member_mask[member]
        protojets.member_mask[member] = False
    return new_end
