"""The input of every substructure function, and the groomed jets that can be such an input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import BoolArray, Float64Array, Int64Array
from jetanneal.events.batch import EventBatch, InvalidPolicy, build_batch
from jetanneal.events.flattening import FlattenedInput
from jetanneal.events.momenta import Momenta
from jetanneal.events.records import mask_undefined_values
from jetanneal.jets.base import Result
from jetanneal.validation import require_choice


@dataclass(frozen=True)
class JetConstituents:
    """A batch with one event for each jet, and the batch that has its particles' other fields."""

    batch: EventBatch
    source: EventBatch
    source_indices: Int64Array | None = None
    """The index in `source` of each particle; None if `source` is `batch`."""

    def select_particles(self, selection_mask: BoolArray) -> JetConstituents:
        batch, indices = self.batch, np.flatnonzero(selection_mask)
        momenta = batch.momenta.select_rows(indices)
        offsets = np.searchsorted(indices, batch.offsets)
        flattened = FlattenedInput(momenta, offsets, batch.nesting)
        return JetConstituents(
            EventBatch(momenta, offsets, batch.nesting, batch.skipped_count, flattened),
            self.source,
            indices if self.source_indices is None else self.source_indices[indices],
        )


@dataclass(frozen=True, eq=False, repr=False)
class GroomedJets:
    """One groomed jet for each input jet, in the same order and nesting."""

    groomer: Any
    ungroomed: JetConstituents
    momentum_rows: Float64Array
    retained_mask: BoolArray

    @cached_property
    def jets(self) -> ak.Array:
        """The four-momentum sum of each jet's retained constituents, as Momentum4D records."""
        records = Momenta.from_matrix(self.momentum_rows.T).build_records()
        return self.ungroomed.batch.nesting.wrap_event_values(records)

    @cached_property
    def constituents(self) -> ak.Array:
        """The retained particles of each jet, in input order and with all their fields."""
        batch, source_indices = self.retained.batch, self.retained.source_indices
        assert source_indices is not None
        records = self.retained.source.gather_records(source_indices)
        nested = batch.nesting.wrap_event_lists(records, batch.offsets)
        return nested if nested is None else ak.Array(nested, behavior=records.behavior)

    @cached_property
    def retained(self) -> JetConstituents:
        return self.ungroomed.select_particles(self.retained_mask)

    def __repr__(self) -> str:
        return (
            f"<{len(self.momentum_rows):,} jets with {np.count_nonzero(self.retained_mask):,} of "
            f"{len(self.retained_mask):,} constituents, groomed by {self.groomer}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class SoftDropJets(GroomedJets):
    """Groomed jets, with the splitting that passed the soft-drop condition."""

    splittings: Float64Array
    """A row of zg and rg for each jet, with NaN if no splitting passed."""

    @cached_property
    def zg(self) -> ak.Array:
        """The softer branch's fraction of the scalar pT sum; None if no splitting passed."""
        return self._wrap_splitting_column(0)

    @cached_property
    def rg(self) -> ak.Array:
        """The distance dR between the two branches; None if no splitting passed."""
        return self._wrap_splitting_column(1)

    def _wrap_splitting_column(self, column_index: int) -> ak.Array:
        values = mask_undefined_values(self.splittings[:, column_index])
        return self.ungroomed.batch.nesting.wrap_event_values(values)


def collect_constituents(
    jets: Any, particle_weight: Any, coordinates: str | Sequence[str] | None, invalid: InvalidPolicy
) -> JetConstituents:
    """Flatten and validate `jets`. `groom_jets` documents the arguments."""
    if not isinstance(jets, Result | GroomedJets):
        batch = build_batch(
            jets, invalid=invalid, coordinates=coordinates, particle_weight=particle_weight
        )
        return JetConstituents(batch, batch)
    require_choice("invalid", invalid, ("raise", "skip"))
    if particle_weight is not None or coordinates is not None:
        raise ValueError(
            "particle_weight= and coordinates= apply to arrays of constituents, not to a result: "
            "pass them to the function that produced it"
        )
    if isinstance(jets, GroomedJets):
        return jets.retained
    batch, source_indices = jets.build_constituent_batch()
    return JetConstituents(batch, jets.batch, source_indices)
