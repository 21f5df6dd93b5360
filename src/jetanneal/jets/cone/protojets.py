"""The protojets of one event: sets of particles that may overlap, ordered by their scalar sum."""

import math
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import BoolArray, Float64Array, Int32Array, Int64Array
from jetanneal.jets.cone.binned_particles import BinnedParticles
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine

# An occupancy has a bit for each strip of rapidity, then one for each strip of azimuth, that holds
# a member. Rapidity strips repeat, which at worst costs a needless comparison of members.
_STRIP_COUNT = 32
_STRIPS_PER_UNIT = _STRIP_COUNT / (2 * math.pi)
_RAPIDITY_STRIPS = (1 << _STRIP_COUNT) - 1
# The relative difference between two sums of the same scales in different orders is below this.
_SUM_TOLERANCE = 1e-10

_RECORD_DTYPE = np.dtype(
    [("scale", "f8"), *[(name, "i8") for name in ("occupancy", "start", "end")]]
)
_COUNTS_DTYPE = np.dtype([("protojets", "i8"), ("members", "i8")])


class Protojets(NamedTuple):
    records: Any
    """By ascending `scale`. The particle indices of each are `members[start:end]`."""
    members: Int32Array
    counts: Any
    """One record: the numbers of `records` and of `members` in use."""
    particle_scales: Float64Array
    particle_occupancies: Int64Array
    member_mask: BoolArray
    """For each particle; all False, except between `mark_members` calls."""


@compile_allocating
def allocate_protojets(particles: BinnedParticles) -> Protojets:
    particle_count = len(particles.source_indices)
    occupancies = np.empty(particle_count, np.int64)
    for i in range(particle_count):
        y_strip = math.floor(particles.y[i] * _STRIPS_PER_UNIT) & _STRIP_COUNT - 1
        phi_strip = math.floor(particles.phi[i] * _STRIPS_PER_UNIT) & _STRIP_COUNT - 1
        occupancies[i] = 1 << y_strip | 1 << _STRIP_COUNT + phi_strip
    return Protojets(
        np.empty(particle_count + 1, _RECORD_DTYPE),
        np.empty(8 * particle_count, np.int32),
        np.zeros(1, _COUNTS_DTYPE),
        particles.scale.copy(),
        occupancies,
        np.zeros(particle_count, np.bool_),
    )


@compile_inline
def has_capacity(protojets: Protojets) -> bool:
    """Whether a further protojet of all particles would fit."""
    counts, particle_count = protojets.counts[0], len(protojets.member_mask)
    has_member_capacity = counts.members + particle_count <= len(protojets.members)
    return bool(has_member_capacity and counts.protojets < len(protojets.records))


@compile_allocating
def grow_protojets(protojets: Protojets) -> Protojets:
    """A copy that `has_capacity`, without the members that no protojet uses any longer."""
    records, members, counts, scales, occupancies, member_mask = protojets
    protojet_count, member_count = counts[0].protojets, len(member_mask)
    new_records = np.empty(2 * protojet_count + 1, _RECORD_DTYPE)
    for index in range(protojet_count):
        new_records[index] = records[index]
        member_count += records[index].end - records[index].start
    grown = Protojets(
        new_records, np.empty(2 * member_count, np.int32), counts, scales, occupancies, member_mask
    )
    counts[0].members = 0
    for index in range(protojet_count):
        record = new_records[index]
        record.start, record.end = append_members(grown, members, record.start, record.end)
    return grown


@compile_inline
def append_members(
    protojets: Protojets, source: Int32Array, start: int, end: int
) -> tuple[int, int]:
    """Copy `source[start:end]` after the members in use, and return the new range."""
    new_start = protojets.counts[0].members
    for i in range(end - start):
        protojets.members[np.uint64(new_start + i)] = source[np.uint64(start + i)]
    protojets.counts[0].members = new_start + end - start
    return new_start, new_start + end - start


@compile_subroutine
def add_cone(protojets: Protojets, members: Int32Array, member_count: int) -> None:
    """Add a protojet of the first `member_count` of `members`, unless an equal one exists."""
    start, end = append_members(protojets, members, 0, member_count)
    push_protojet(protojets, start, end, True)


@compile_inline
def push_protojet(protojets: Protojets, start: int, end: int, is_unique: bool) -> None:
    """As `replace_protojet`, for a new record."""
    protojets.counts[0].protojets += 1
    replace_protojet(protojets, protojets.counts[0].protojets - 1, start, end, is_unique)


@compile_subroutine
def replace_protojet(
    protojets: Protojets, index: int, start: int, end: int, is_unique: bool
) -> None:
    """Give record `index` the members from `start` to `end`, and move it down into order.

    It is removed if it is empty, or if it must be `is_unique` and equals another protojet.
    """
    scale, occupancy = 0.0, 0
    for i in range(start, end):
        scale += protojets.particle_scales[get_member(protojets, i)]
        occupancy |= protojets.particle_occupancies[get_member(protojets, i)]
    records = protojets.records
    while start < end and index > 0 and records[np.uint64(index - 1)].scale >= scale:
        records[np.uint64(index)] = records[np.uint64(index - 1)]
        index -= 1
    record = records[index]
    record.scale, record.occupancy, record.start, record.end = scale, occupancy, start, end
    if start == end or (is_unique and _has_duplicate(protojets, index)):
        remove_protojet(protojets, index)


@compile_inline
def remove_protojet(protojets: Protojets, index: int) -> None:
    protojets.counts[0].protojets -= 1
    for i in range(index, protojets.counts[0].protojets):
        protojets.records[np.uint64(i)] = protojets.records[np.uint64(i + 1)]


@compile_subroutine
def _has_duplicate(protojets: Protojets, index: int) -> bool:
    record = protojets.records[index]
    for direction in (-1, 1):
        other_index = index + direction
        while 0 <= other_index < protojets.counts[0].protojets:
            other = protojets.records[other_index]
            if abs(other.scale - record.scale) > _SUM_TOLERANCE * record.scale:
                break
            if other.occupancy == record.occupancy and _has_equal_members(protojets, record, other):
                return True
            other_index += direction
    return False


@compile_inline
def _has_equal_members(protojets: Protojets, record: Any, other: Any) -> bool:
    is_equal = bool(other.end - other.start == record.end - record.start)
    mark_members(protojets, record.start, record.end, True)
    for i in range(other.start, other.end):
        is_equal &= protojets.member_mask[get_member(protojets, i)]
    mark_members(protojets, record.start, record.end, False)
    return is_equal


@compile_inline
def can_overlap(occupancy: int, other_occupancy: int) -> bool:
    shared_strips = occupancy & other_occupancy
    return (shared_strips & _RAPIDITY_STRIPS != 0) & (shared_strips >> _STRIP_COUNT != 0)


@compile_inline
def mark_members(protojets: Protojets, start: int, end: int, value: bool) -> None:
    for i in range(start, end):
        protojets.member_mask[get_member(protojets, i)] = value


@compile_inline
def get_member(protojets: Protojets, i: int) -> int:
    return cast_unsigned(protojets.members[np.uint64(i)])
