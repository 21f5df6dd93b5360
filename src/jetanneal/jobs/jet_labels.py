"""Jet labels, by ghost association with the particles of a second collection."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from jetanneal.array_types import BoolArray, Int64Array
from jetanneal.errors import SchemaError
from jetanneal.events.nesting import compute_offsets
from jetanneal.io.chunks import read_chunks, read_file_schema
from jetanneal.io.column_names import find_column_name
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions
from jetanneal.jets.base import Result
from jetanneal.jobs.processors import count_items, fill_missing_lists
from jetanneal.validation import require_number

LABEL_COLUMNS = ("label", "label_count")
_QUARKS_BY_HADRON_CLASS = {"b": 5, "c": 4}
# The codes above are for supersymmetric and other exotic states, and for nuclei.
_MAX_HADRON_PDG_ID = 999_999
_MAX_ELEMENTARY_PDG_ID = 100
_PROBE_EVENT_COUNT = 20


@dataclass(frozen=True)
class JetLabelling:
    """The particles that label jets. `cluster_files` documents the arguments."""

    collection: str | None
    particle_types: tuple[str, ...]
    """In order of precedence: "b", "c", or the digits of a PDG ID. If empty, every particle."""
    min_pt: float | None

    def build_read_options(self, options: ReadOptions) -> ReadOptions:
        """The options that read every candidate, from the `options` of the clustered particles."""
        if self.collection is not None:
            options = replace(options, collection=self.collection, pdg_id_column=None)
        return replace(
            options,
            neutrinos=True,
            status="all",
            min_pt=self.min_pt,
            max_eta=None,
            particle_weight=None,
            columns=(),
            event_columns=(),
        )

    def check_input(self, file: InputFile, options: ReadOptions) -> None:
        """Raise `SchemaError` if `file` cannot hold the particles, so all labels would be 0."""
        options = self.build_read_options(options)
        for collection in read_file_schema(file, options).collections:
            if self.particle_types and collection.pdg_id is None:
                raise SchemaError(f"{file}: label_pdg_id= requires PDG IDs in {collection.name}")
            if self.collection is None and _QUARKS_BY_HADRON_CLASS.keys() & {*self.particle_types}:
                status_column = find_column_name("status", collection.available_columns)
                if not (status_column and _has_decayed_hadrons(file, options, status_column)):
                    raise SchemaError(
                        f"{file}: {collection.name} has no decayed hadrons: "
                        "specify label_collection="
                    )

    def compute_columns(
        self, result: Result, candidates: ak.Array, threads: int | None
    ) -> dict[str, NDArray[np.int32]]:
        """The `LABEL_COLUMNS`, with one value for each jet of `result`."""
        from jetanneal.ghosts.association import associate_ghosts

        candidates = fill_missing_lists(candidates)
        type_indices = self._find_type_indices(np.asarray(ak.flatten(candidates.pdg_id)))
        type_indices = ak.unflatten(type_indices, count_items(candidates))
        candidates, type_indices = candidates[type_indices >= 0], type_indices[type_indices >= 0]
        local_indices = associate_ghosts(result, candidates, threads=threads)
        jet_offsets = compute_offsets(count_items(result.jets))
        jet_indices, type_indices = (
            np.asarray(ak.flatten(values[local_indices >= 0], axis=None), np.int64)
            for values in (local_indices + jet_offsets[:-1], type_indices)
        )
        codes = [_QUARKS_BY_HADRON_CLASS.get(name) or int(name) for name in self.particle_types]
        labels = np.array([*(codes or [1]), 0], np.int32)
        best_indices = np.full(jet_offsets[-1], len(labels) - 1)
        np.minimum.at(best_indices, jet_indices, type_indices)
        labelling_indices = jet_indices[type_indices == best_indices[jet_indices]]
        counts = np.bincount(labelling_indices, minlength=len(best_indices))
        return {"label": labels[best_indices], "label_count": counts.astype(np.int32)}

    def _find_type_indices(self, pdg_ids: NDArray[Any]) -> Int64Array:
        """The index of each particle's first match in `particle_types`, or -1."""
        if not self.particle_types:
            return np.zeros(len(pdg_ids), np.int64)
        masks = [_match_particle_type(abs(pdg_ids), name) for name in self.particle_types]
        return np.select(masks, list(range(len(masks))), -1)


def build_jet_labelling(
    collection: str | None, pdg_ids: str | int | Sequence[str | int] | None, min_pt: float | None
) -> JetLabelling | None:
    """Validate the arguments `label_collection`, `label_pdg_id` and `label_min_pt`."""
    if min_pt is not None:
        require_number("label_min_pt", min_pt, at_least=0)
    if collection is None and pdg_ids is None:
        if min_pt is not None:
            raise ValueError("label_min_pt= requires label_collection= or label_pdg_id=")
        return None
    if pdg_ids is None:
        return JetLabelling(collection, (), min_pt)
    entries = str(pdg_ids).split(",") if np.ndim(pdg_ids) == 0 else np.asarray(pdg_ids, str)
    names = tuple(entry.strip().lower() for entry in entries)
    if not names or not all(map(_is_particle_type, names)):
        raise ValueError(
            f"label_pdg_id must list b, c or positive PDG IDs, as in b,c,15, not {pdg_ids!r}"
        )
    return JetLabelling(collection, names, min_pt)


def _has_decayed_hadrons(file: InputFile, options: ReadOptions, status_column: str) -> bool:
    """Whether the first events have one, as each event of a full record has. Beams do not count."""
    options = replace(
        options, columns=(status_column,), min_pt=None, start=0, stop=_PROBE_EVENT_COUNT
    )
    with closing(read_chunks(file, options)) as chunks:
        for particles in (chunk.events.particles for chunk in chunks):
            hadrons = particles[
                (abs(particles.pdg_id) > _MAX_ELEMENTARY_PDG_ID) & (particles.pt > 0)
            ]
            if ak.any(hadrons[status_column] != 1):
                return True
    return False


def _is_particle_type(name: str) -> bool:
    return name in _QUARKS_BY_HADRON_CLASS or (name.isdecimal() and 0 < int(name) < 2**31)


def _match_particle_type(pdg_ids: NDArray[Any], name: str) -> BoolArray:
    """A hadron's last four digits are its quarks, heaviest first and 0 for a meson, and 2J + 1."""
    if name not in _QUARKS_BY_HADRON_CLASS:
        return pdg_ids == int(name)
    first, second, third = (pdg_ids // divisor % 10 for divisor in (1000, 100, 10))
    is_hadron = (second > 0) & (third > 0) & (pdg_ids <= _MAX_HADRON_PDG_ID)
    is_quarkonium = (first == 0) & (second == third)
    return is_hadron & ~is_quarkonium & (np.maximum(first, second) == _QUARKS_BY_HADRON_CLASS[name])
