"""Totals over the output of a job."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.io.file_schema import FileSchema
from jetanneal.jobs.processors import compute_missing_mask, count_items


@dataclass
class JobSummary:
    """Totals over the output of a job. A total is None if the output lacks its column.

    Args:
        event_count: The number of events, including skipped and null ones.
        particle_count: The number of input particles.
        jet_count: The number of jets.
        skipped_event_count: The number of invalid events, with `invalid="skip"`.
        max_gap: The maximum of the annealing `gap` column.
        resumed_shard_count: The number of shards that an earlier run had completed.
        null_event_count: The number of events that are None in the input.
        rho_sum: The sum of the `rho` column.
        labelled_jet_count: The number of jets whose `label` is not 0.
        truncated_jet_count: The number of jets with more than `max_constituents`.
        truncated_constituent_count: The number of constituents that `max_constituents` cut.
        settings: The parameters that the output records.
        schemas: The name and the schema of each input.
        warnings: The readers' reports of inputs that may be incomplete.
    """

    event_count: int = 0
    particle_count: int = 0
    jet_count: int | None = None
    skipped_event_count: int | None = None
    max_gap: float | None = None
    resumed_shard_count: int = 0
    null_event_count: int = 0
    rho_sum: float | None = None
    labelled_jet_count: int | None = None
    truncated_jet_count: int | None = None
    truncated_constituent_count: int | None = None
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    schemas: list[tuple[str, FileSchema]] = field(default_factory=list, repr=False)
    warnings: list[str] = field(default_factory=list)

    def add_chunk(self, chunk: ak.Array) -> None:
        """Add the events of the output chunk `chunk` to the totals."""
        self.event_count += len(chunk)
        self._add_to_total("particle_count", chunk.n_particles)
        for name in {"jets", "particles"} & set(chunk.fields):
            self._add_to_total("null_event_count", compute_missing_mask(chunk[name]))
        if "jets" in chunk.fields:
            self._add_jets(chunk.jets)
        if "skipped" in chunk.fields:
            self._add_to_total("skipped_event_count", chunk.skipped)
        if "rho" in chunk.fields:
            self._add_to_total("rho_sum", chunk["rho"])
        if "gap" in chunk.fields:
            self.max_gap = float(np.nanmax(np.asarray(chunk.gap), initial=self.max_gap or 0.0))

    def add_warnings(self, messages: Iterable[str]) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *messages]))

    def track_chunks(self, chunks: Iterable[ak.Array]) -> Iterator[ak.Array]:
        """Yield `chunks` unchanged, adding each to the totals."""
        for chunk in chunks:
            self.add_chunk(chunk)
            yield chunk

    def _add_jets(self, jets: ak.Array) -> None:
        self._add_to_total("jet_count", count_items(jets))
        if "label" in jets.fields:
            self._add_to_total("labelled_jet_count", ak.flatten(jets["label"]) != 0)
        if max_constituents := self.settings.get("max_constituents"):
            excess_counts = np.asarray(ak.flatten(jets["n_constituents"])) - max_constituents
            self._add_to_total("truncated_jet_count", excess_counts > 0)
            self._add_to_total("truncated_constituent_count", excess_counts.clip(min=0))

    def _add_to_total(self, name: str, values: Any) -> None:
        setattr(self, name, (getattr(self, name) or 0) + np.nansum(np.asarray(values)).item())
