"""The validated, flat form of the input that every kernel works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from jetanneal.array_types import BoolArray, Float64Array, Int32Array, Int64Array
from jetanneal.errors import EventError
from jetanneal.events.flattening import FlattenedInput, flatten_particles, flatten_weights
from jetanneal.events.momenta import Momenta
from jetanneal.events.nesting import Nesting, compute_offsets
from jetanneal.events.particle_records import convert_to_vectors, scale_record_momenta
from jetanneal.kernels.decorators import compile_kernel
from jetanneal.validation import require_choice

type InvalidPolicy = Literal["raise", "skip"]
MAX_PARTICLES = 1_000_000
# Far above any energy in any unit, and low enough that products of momenta stay finite.
MAX_MOMENTUM = 1e50
# Below this, an energy computed from the momentum can underflow to 0.
_MIN_MOMENTUM = 1e-150

# As weights, these select the usable particles.
_INVALID, _ZERO, _USABLE = -1, 0, 1


@dataclass(frozen=True)
class EventBatch:
    """Events as kernels see them: no None, no skipped event and no all-zero particle.

    Event `i` is the particles from `offsets[i]` up to `offsets[i + 1]`.
    """

    momenta: Momenta
    offsets: Int64Array
    nesting: Nesting
    skipped_count: int
    source: FlattenedInput
    source_indices: Int64Array | None = None
    """The index in `source` of each particle; None if the batch has all of them."""
    source_event_mask: BoolArray | None = None
    """Which events of `source` the batch has; None if it has all particles."""
    particle_weights: Float64Array | None = None
    """The factor by which each momentum has been scaled; None if there is none."""
    invalid: InvalidPolicy = "raise"
    """What an algorithm does with an event that it cannot process."""

    @property
    def event_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def particle_counts(self) -> Int64Array:
        return self.offsets[1:] - self.offsets[:-1]

    def compute_event_indices(self) -> Int64Array:
        """The index of each particle's event."""
        return np.repeat(np.arange(self.event_count), self.particle_counts)

    def compute_input_indices(self) -> tuple[Int64Array, Int64Array]:
        """Each particle's index and the events' offsets, counting the ignored particles too."""
        if self.source_indices is None or self.source_event_mask is None:
            return np.arange(self.offsets[-1]), self.offsets
        offsets = compute_offsets(np.diff(self.source.offsets)[self.source_event_mask])
        skipped_particle_counts = self.source.offsets[:-1][self.source_event_mask] - offsets[:-1]
        shifts = np.repeat(skipped_particle_counts, self.particle_counts)
        return self.source_indices - shifts, offsets

    def wrap_particle_values(self, values: NDArray[Any], fill_value: float) -> Any:
        """`values`, nested as the input. Particles that the batch omits get `fill_value`."""
        if self.source_indices is None:
            return self.nesting.wrap_event_lists(values, self.offsets)
        input_indices, offsets = self.compute_input_indices()
        input_values = np.full(offsets[-1], fill_value, values.dtype)
        input_values[input_indices] = values
        return self.nesting.wrap_event_lists(input_values, offsets)

    def gather_records(self, indices: Int32Array | Int64Array) -> ak.Array:
        """The particles at `indices` of the batch, with every field of the input.

        In a weighted batch the momenta are scaled, and `particle_weight` holds the factor.
        """
        weights = None if self.particle_weights is None else self.particle_weights[indices]
        if self.nesting.typetracer is not None:
            ak.typetracer.touch_data(self.nesting.typetracer)
        if self.source.records is None:
            records = ak.Array(self.momenta.select_rows(indices).build_records())
        else:
            records = ak.drop_none(self.source.records[self._get_source_indices(indices)], axis=0)
            if weights is not None:
                records = scale_record_momenta(records, weights)
            records = convert_to_vectors(records, self.momenta, indices)
        return records if weights is None else ak.with_field(records, weights, "particle_weight")

    def scale_particles(self, weights: Float64Array) -> EventBatch:
        """This batch with each four-momentum times its weight, and without those of weight 0."""
        columns, offsets, indices = _compact_particles(self.momenta, self.offsets, weights)
        if self.particle_weights is not None:
            weights = weights * self.particle_weights
        return replace(
            self,
            momenta=Momenta.from_matrix(columns),
            offsets=offsets,
            source_indices=self._get_source_indices(indices),
            source_event_mask=self._build_source_event_mask(),
            particle_weights=weights[indices],
        )

    def skip_events(self, skip_mask: BoolArray) -> EventBatch:
        """This batch without the events of `skip_mask`, whose results become None."""
        indices = np.flatnonzero(np.repeat(~skip_mask, self.particle_counts))
        event_mask = self._build_source_event_mask()
        event_mask[event_mask] = ~skip_mask
        weights = self.particle_weights
        return replace(
            self,
            momenta=self.momenta.select_rows(indices),
            offsets=compute_offsets(self.particle_counts[~skip_mask]),
            nesting=self.nesting.mask_events(skip_mask),
            skipped_count=self.skipped_count + int(skip_mask.sum()),
            source_indices=self._get_source_indices(indices),
            source_event_mask=event_mask,
            particle_weights=None if weights is None else weights[indices],
        )

    def _get_source_indices(self, indices: NDArray[Any]) -> NDArray[Any]:
        return indices if self.source_indices is None else self.source_indices[indices]

    def _build_source_event_mask(self) -> BoolArray:
        mask = self.source_event_mask
        return np.ones(self.event_count, bool) if mask is None else mask.copy()


def build_batch(
    particles: Any,
    *,
    invalid: InvalidPolicy = "raise",
    max_particles: int = MAX_PARTICLES,
    coordinates: str | Sequence[str] | None = None,
    particle_weight: Any = None,
) -> EventBatch:
    """Flatten and validate `particles`. `cluster` documents the arguments.

    Raises:
        SchemaError: The meaning of the columns is unknown, or contradicts their values.
        EventError: A momentum is invalid and `invalid` is "raise", or an event has more than
            `max_particles` particles.
    """
    require_choice("invalid", invalid, ("raise", "skip"))
    source = flatten_particles(particles, coordinates)
    weights = None if particle_weight is None else flatten_weights(particle_weight, source)
    status, zero_count, invalid_count = _classify_momenta(source.momenta)
    if weights is not None:
        status[(status == _USABLE) & ~((weights >= 0) & (weights < MAX_MOMENTUM))] = _INVALID
        invalid_count = int(np.count_nonzero(status == _INVALID))
    if zero_count or invalid_count or weights is not None:
        batch = _select_usable_particles(source, status, weights, invalid)
    else:
        batch = EventBatch(
            source.momenta, source.offsets, source.nesting, 0, source, invalid=invalid
        )
    if invalid_count:
        batch = _skip_invalid_events(batch, np.flatnonzero(status == _INVALID), weights)
    require_event_sizes(batch, max_particles)
    return batch


def require_event_sizes(batch: EventBatch, max_particles: int) -> None:
    """Raise `EventError` for the first event of `batch` with more than `max_particles`."""
    if batch.offsets[-1] <= max_particles:
        return
    counts = batch.particle_counts
    for event_index in np.flatnonzero(counts > max_particles)[:1]:
        raise EventError(
            batch.nesting.get_input_index(int(event_index)),
            f"{counts[event_index]:,} particles exceed the limit of {max_particles:,}",
        )


@compile_kernel
def _classify_momenta(momenta: Momenta) -> tuple[NDArray[np.int8], int, int]:
    """The status of each particle, and the numbers that are `_ZERO` and `_INVALID`."""
    px, py, pz, energy = momenta
    status = np.empty(len(px), np.int8)
    zero_count = invalid_count = 0
    for i in range(len(px)):
        norm = abs(px[i]) + abs(py[i]) + abs(pz[i]) + abs(energy[i])
        has_energy = (energy[i] > 0) | ((energy[i] == 0) & (norm < _MIN_MOMENTUM))
        is_valid = (norm < MAX_MOMENTUM) & has_energy
        status[i] = (_USABLE if norm > 0 else _ZERO) if is_valid else _INVALID
        zero_count += norm == 0
        invalid_count += not is_valid
    return status, zero_count, invalid_count


@compile_kernel
def _compact_particles(
    momenta: Momenta, offsets: Int64Array, weights: Float64Array
) -> tuple[Float64Array, Int64Array, Int64Array]:
    """The scaled momenta, event offsets and indices of the particles with a positive weight."""
    indices, new_offsets = np.empty(len(weights) + 1, np.int64), np.zeros(len(offsets), np.int64)
    count = 0
    for event_index in range(len(offsets) - 1):
        for i in range(offsets[event_index], offsets[event_index + 1]):
            indices[np.uint64(count)] = i
            count += weights[np.uint64(i)] > 0
        new_offsets[event_index + 1] = count
    columns = np.empty((4, count))
    for row in range(count):
        index = np.uint64(indices[row])
        for axis in range(4):
            columns[axis, row] = momenta[axis][index] * weights[index]
    return columns, new_offsets, indices[:count]


def _select_usable_particles(
    source: FlattenedInput,
    status: NDArray[np.int8],
    weights: Float64Array | None,
    invalid: InvalidPolicy,
) -> EventBatch:
    factors = status.astype(float) if weights is None else np.where(status == _USABLE, weights, 0.0)
    columns, offsets, indices = _compact_particles(source.momenta, source.offsets, factors)
    event_mask = np.ones(len(offsets) - 1, bool)
    weights = None if weights is None else weights[indices]
    momenta = Momenta.from_matrix(columns)
    return EventBatch(
        momenta, offsets, source.nesting, 0, source, indices, event_mask, weights, invalid
    )


def _skip_invalid_events(
    batch: EventBatch, invalid_indices: Int64Array, weights: Float64Array | None
) -> EventBatch:
    """Apply `batch.invalid` to the events of these particles of `batch.source`."""
    source = batch.source
    event_indices = np.searchsorted(source.offsets, invalid_indices, side="right") - 1
    if batch.invalid == "skip":
        return batch.skip_events(np.bincount(event_indices, minlength=batch.event_count) > 0)
    event_index, index = int(event_indices[0]), invalid_indices[0]
    if weights is None or 0 <= weights[index] < MAX_MOMENTUM:
        cause = _describe_invalid_momentum([column[index] for column in source.momenta])
    else:
        cause = f"particle_weight {weights[index]:g}, which must be finite and not negative"
    raise EventError(
        source.nesting.get_input_index(event_index),
        f"particle {index - source.offsets[event_index]} has {cause}",
    )


def _describe_invalid_momentum(values: list[float]) -> str:
    cause = "a momentum that is NaN or infinite"
    if values[3] <= 0:
        cause = "a negative energy or pT" if values[3] else "a momentum but an energy of 0"
    return f"{cause} (px, py, pz, E = {', '.join(f'{value:g}' for value in values)})"
