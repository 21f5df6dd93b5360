"""The base classes of every jet definition and of every clustering result."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Literal, Protocol

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.events.batch import MAX_PARTICLES, EventBatch
from jetanneal.events.flattening import FlattenedInput
from jetanneal.events.nesting import ListLayer, compute_offsets
from jetanneal.jets.assembly import FlatJets, group_particles_by_jet


@dataclass(frozen=True, repr=False)
class ParameterSet:
    """An immutable value that prints as the call that constructs it."""

    def __repr__(self) -> str:
        fields_in_call_order = sorted(fields(self), key=lambda field: field.kw_only is True)
        values = {field.name: getattr(self, field.name) for field in fields_in_call_order}
        arguments = (f"{name}={value!r}" for name, value in values.items() if value is not None)
        return f"{type(self).__name__}({', '.join(arguments)})"


@dataclass(frozen=True, repr=False)
class Definition[ResultType: Result](ParameterSet, ABC):
    """An immutable jet algorithm with its parameters, which are validated at construction."""

    collider: ClassVar[Literal["pp", "ee"]]
    """Jets are ordered by pT at a pp collider, and by energy at an e+e- collider."""
    max_particles: ClassVar[int] = MAX_PARTICLES

    @abstractmethod
    def find_jets(self, batch: EventBatch, threads: int | None) -> ResultType: ...


def require_definition(definition: object) -> None:
    """Raise `TypeError` unless `definition` is a `Definition`."""
    if not isinstance(definition, Definition):
        raise TypeError(f"definition must be a Definition such as AntiKt(0.4), not {definition!r}")


class Correction(Protocol):
    """The pile-up correction that a result has received."""

    @property
    def method(self) -> ParameterSet: ...

    @property
    def rho(self) -> Float64Array:
        """The pile-up density of each event of the result's batch."""

    @property
    def areas(self) -> Float64Array | None:
        """The area of each jet, if the method uses it."""

    def correct_jets[ResultType: Result](self, result: ResultType) -> ResultType:
        """Correct another selection of jets from the same batch."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The jets of each event. Arrays are nested as the input was, and built on first use."""

    definition: Definition[Any]
    batch: EventBatch
    flat: FlatJets
    _: KW_ONLY
    correction: Correction | None = None

    @cached_property
    def jets(self) -> ak.Array:
        """Momentum4D records with the fields px, py, pz and E, hardest first."""
        records = self.flat.momenta.build_records()
        return self.batch.nesting.wrap_event_lists(records, self.jet_offsets)

    @cached_property
    def labels(self) -> ak.Array:
        """For each particle of the input, the index of its jet, or -1."""
        return self.batch.wrap_particle_values(self.flat.labels, fill_value=-1)

    @cached_property
    def constituents(self) -> ak.Array:
        """The particles of each jet, in input order and with all their fields."""
        indices, offsets = self._constituent_indices
        records = self.batch.gather_records(indices)
        lists = ListLayer(offsets).wrap_content(records)
        nested = self.batch.nesting.wrap_event_lists(lists, self.jet_offsets)
        return nested if nested is None else ak.Array(nested, behavior=records.behavior)

    @property
    def pileup(self) -> ParameterSet | None:
        """The `pileup` argument of `cluster`."""
        return None if self.correction is None else self.correction.method

    @cached_property
    def rho(self) -> ak.Array | None:
        """The grid-median pT per unit area before the correction; None without `pileup`."""
        if self.correction is None:
            return None
        return self.batch.nesting.wrap_event_values(self.correction.rho)

    @cached_property
    def areas(self) -> ak.Array | None:
        """The active area of each jet if `pileup` is an `AreaMedian`, and otherwise None."""
        if self.correction is None or self.correction.areas is None:
            return None
        return self.batch.nesting.wrap_event_lists(self.correction.areas, self.jet_offsets)

    @property
    def n_skipped(self) -> int:
        """The number of events that `invalid="skip"` replaced by None."""
        return self.batch.skipped_count

    @cached_property
    def jet_offsets(self) -> Int64Array:
        return compute_offsets(self.flat.counts)

    def to_numpy(self) -> Float64Array | None:
        """The jets as rows of px, py, pz, E, without the fixed cost of an Awkward array.

        Returns:
            For a single event, shape (jets, 4); None if it was skipped. For a list of events,
            shape (events, maximum jet count, 4), padded with zeros. A None event is all zeros.

        Raises:
            ValueError: The events are nested in further lists.
        """
        nesting, counts = self.batch.nesting, self.flat.counts
        rows = np.array(self.flat.momenta).T.copy()
        if nesting.is_single_event and not nesting.layers:
            return rows
        event_indices, event_count = np.arange(len(counts)), len(counts)
        for layer in reversed(nesting.layers):
            if isinstance(layer, ListLayer):
                raise ValueError("to_numpy requires one event or a flat list of events: use jets")
            event_indices = np.flatnonzero(layer.valid_mask)[event_indices]
            event_count = len(layer.valid_mask)
        if nesting.is_single_event:
            return rows if len(counts) else None
        padded = np.zeros((event_count, counts.max(initial=0), 4))
        jet_indices = np.arange(len(rows)) - np.repeat(self.jet_offsets[:-1], counts)
        padded[np.repeat(event_indices, counts), jet_indices] = rows
        return padded

    def build_constituent_batch(self) -> tuple[EventBatch, Int64Array]:
        """The input of kernels that process one jet at a time.

        Returns:
            A batch with one event for each jet, nested as `jets` is; and the index in `self.batch`
            of each of its particles, for `gather_records`.
        """
        indices, offsets = self._constituent_indices
        momenta = self.batch.momenta.select_rows(indices)
        nesting = self.batch.nesting.add_layer(ListLayer(self.jet_offsets))
        source = FlattenedInput(momenta, offsets, nesting)
        return EventBatch(momenta, offsets, nesting, self.n_skipped, source), indices

    def get_event_columns(self) -> dict[str, ak.Array]:
        """The columns of an output file, beside the jets, that have one value for each event."""
        return {}

    @cached_property
    def _constituent_indices(self) -> tuple[Int64Array, Int64Array]:
        return group_particles_by_jet(self.flat.labels, self.batch.offsets, self.jet_offsets)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result):
            return NotImplemented
        if (self.definition, self.pileup) != (other.definition, other.pileup):
            return False
        return all(
            left is right or ak.array_equal(left, right, same_content_types=False)
            for left, right in ((self.jets, other.jets), (self.labels, other.labels))
        )

    def __repr__(self) -> str:
        skipped = f", {self.n_skipped:,} skipped" if self.n_skipped else ""
        jet_count, event_count = len(self.flat.px), self.batch.event_count
        algorithm = f"{self.definition} with {self.pileup}" if self.pileup else self.definition
        return f"<{jet_count:,} jets in {event_count:,} events{skipped}, by {algorithm}>"
