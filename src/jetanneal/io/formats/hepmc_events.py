"""The lines of HepMC2 and HepMC3 events: declared counts, particles, units and cross sections."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.io.adapters.event_stream import EventLines, parse_beams, parse_particles
from jetanneal.io.file_schema import CollectionSchema, FileSchema, Units
from jetanneal.io.formats.hepmc_weights import (
    EventWeights,
    WeightLayout,
    parse_quoted_names,
    parse_run_names,
    resolve_weight_layout,
)
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import RawEvents

# P id mother pdg_id px py pz E mass status
HEPMC3_POSITIONS = dict(
    zip(("pdg_id", "px", "py", "pz", "E", "generated_mass", "status"), range(3, 10), strict=True)
)
# P barcode pdg_id px py pz E mass status theta phi end_vertex flow_count [index code]...
_HEPMC2_POSITIONS = {name: position - 1 for name, position in HEPMC3_POSITIONS.items()}
_HEPMC3_PARTICLE_FIELD_COUNT, _HEPMC2_PARTICLE_FIELD_COUNT = 10, 13
# HepMC3: E number vertex_count particle_count [@ x y z t]
_HEPMC3_PARTICLE_COUNT, _HEPMC3_MAX_EVENT_FIELD_COUNT = 3, 9
# HepMC2: E number ... vertex_count beam beam seed_count [seed]... weight_count [weight]...
_HEPMC2_VERTEX_COUNT, _HEPMC2_BEAM, _HEPMC2_SEED_COUNT = 8, 9, 11
# HepMC2: V barcode id x y z t incoming_count outgoing_count ...
_HEPMC2_INCOMING_COUNT, _HEPMC2_OUTGOING_COUNT = 7, 8
_BEAM_STATUS = 4
_MEV_PER_UNIT = {"GEV": 1000, "MEV": 1}
_CROSS_SECTION_ATTRIBUTE = "GenCrossSection"


@dataclass(frozen=True)
class Listing:
    """Consecutive events of one listing."""

    events: EventLines
    run_lines: list[str]
    """The lines before the listing's first event."""

    @cached_property
    def version(self) -> int:
        field_count = self.events.fields.field_counts[self.events.bounds[0]]
        return 2 if field_count > _HEPMC3_MAX_EVENT_FIELD_COUNT else 3

    @property
    def positions(self) -> dict[str, int]:
        return _HEPMC2_POSITIONS if self.version == 2 else HEPMC3_POSITIONS

    def resolve_weights(self, options: ReadOptions) -> WeightLayout:
        """The file's weight layout, if this listing is its first event."""
        weights = self._parse_weights()
        names = weights.name_lists[weights.name_list_indices[0]]
        return resolve_weight_layout(names, int(weights.counts[0]), options)

    def resolve_schema(self, collection: CollectionSchema, layout: WeightLayout) -> FileSchema:
        """The file's schema, if this listing is its first event."""
        units_by_size: dict[float, Units] = {1000: "GeV", 1: "MeV"}
        units = units_by_size.get(self._parse_units(0)[0])
        beams = parse_beams(self.events, self._find_beam_lines(), self.positions)
        if units == "MeV" and beams.get("collision_energy"):
            beams["collision_energy"] /= _MEV_PER_UNIT["GEV"]
        return FileSchema(
            f"HepMC{self.version}",
            (collection,),
            units,
            event_boundaries="E lines",
            event_number="the E line",
            weight=layout.description,
            other_weight_names=layout.other_names,
            has_cross_section=len(self._find_cross_section_lines()[0]) > 0,
            **beams,
        )

    def parse_events(
        self, schema: FileSchema, weight_layout: WeightLayout, options: ReadOptions
    ) -> RawEvents:
        events, collection = self.events, schema.collections[0]
        lines = self._find_particle_lines()
        particles = parse_particles(events, lines, self.positions, collection, options)
        file_unit = _MEV_PER_UNIT[(schema.units or options.units or "GeV").upper()]
        if np.any((event_units := self._parse_units(file_unit)) != file_unit):
            divisors = np.repeat(file_unit / event_units, particles.counts)
            for name in collection.coordinates.values():
                particles.columns[name] = particles.columns[name] / divisors
        headers = weight_layout.align_weights(self._parse_weights(), events)
        headers["event"] = self._parse_integers(events.bounds[:-1], 1)
        headers["cross_section"], headers["cross_section_error"] = self._parse_cross_sections(
            weight_layout.nominal_index or 0
        )
        return RawEvents([particles], headers, 0.0)

    def _find_lines(self, key: str) -> Int64Array:
        return self.events.find_lines(self.events.fields.keys == ord(key))

    def _find_single_lines(self, key: str) -> Int64Array:
        """The lines with a key that an event has at most once."""
        counts = self.events.count_lines(lines := self._find_lines(key))
        self.events.require_counts(np.minimum(counts, 1), counts, f"{key} line")
        return lines

    def _parse_integers(self, lines: Int64Array, positions: Any) -> Int64Array:
        return self.events.fields.parse_integers(self.events.locate_fields(lines, positions))

    def _find_particle_lines(self) -> Int64Array:
        """The P lines, after a check of each count that the events declare."""
        events, fields = self.events, self.events.fields
        event_lines, lines = events.bounds[:-1], self._find_lines("P")
        # `find_split_points` counts only the events of this exact form.
        starts = fields.starts[fields.first_indices[event_lines]]
        exact_mask = (starts == 0) | (fields.text[starts - 1] == ord("\n"))
        exact_mask &= fields.text.take(starts + 1, mode="clip") == ord(" ")
        events.require_lines(exact_mask, event_lines, 'a line that starts with "E "')
        field_counts = fields.field_counts[lines]
        if self.version == 3:
            valid_mask = field_counts == _HEPMC3_PARTICLE_FIELD_COUNT
            expected_counts = self._parse_integers(event_lines, _HEPMC3_PARTICLE_COUNT)
        else:
            valid_mask = (field_counts >= _HEPMC2_PARTICLE_FIELD_COUNT) & (field_counts & 1 == 1)
            vertices = self._find_lines("V")
            vertex_counts = events.count_lines(vertices)
            expected_counts = self._parse_integers(event_lines, _HEPMC2_VERTEX_COUNT)
            events.require_counts(expected_counts, vertex_counts, "vertices")
            sums = np.zeros(len(vertices) + 1, np.int64)
            sums[1:] = self._parse_integers(vertices, _HEPMC2_INCOMING_COUNT)
            sums[1:] += self._parse_integers(vertices, _HEPMC2_OUTGOING_COUNT)
            expected_counts = np.diff(sums.cumsum()[np.searchsorted(vertices, events.bounds)])
        events.require_lines(valid_mask, lines, f"a HepMC{self.version} particle")
        events.require_counts(expected_counts, events.count_lines(lines), "particles")
        return lines

    def _find_beam_lines(self) -> Int64Array:
        """The particles of status 4, or else those that a HepMC2 event names by barcode."""
        lines = self._find_particle_lines()
        beam_mask = self._parse_integers(lines, self.positions["status"]) == _BEAM_STATUS
        if self.version == 2 and not beam_mask.any():
            barcodes = self._parse_integers(self.events.bounds[[0, 0]], _HEPMC2_BEAM + np.arange(2))
            beam_mask = np.isin(self._parse_integers(lines, 1), barcodes)
        return lines[beam_mask]

    def _parse_units(self, default: float) -> Float64Array:
        """The momentum unit of each event, in MeV."""
        lines = self._find_single_lines("U")
        indices = self.events.locate_fields(lines, 1)
        names, name_indices = self.events.fields.encode_strings(indices)
        line_units = np.array([_MEV_PER_UNIT.get(name.upper(), 0) for name in names])[name_indices]
        self.events.fields.require_valid(line_units > 0, indices, "the unit GEV or MEV")
        units = np.full(len(self.events), float(default))
        units[self.events.find_events(lines)] = line_units
        return units

    def _parse_weights(self) -> EventWeights:
        events, fields = self.events, self.events.fields
        name_list_indices = np.zeros(len(events), np.int64)
        if self.version == 3:
            lines = self._find_single_lines("W")
            counts = np.zeros(len(events), np.int64)
            first_indices = counts.copy()
            counts[events.find_events(lines)] = fields.field_counts[lines] - 1
            first_indices[events.find_events(lines)] = fields.first_indices[lines] + 1
            name_lists = [parse_run_names(self.run_lines, int(counts.max()))]
        else:
            lines = events.bounds[:-1]
            seed_counts = self._parse_integers(lines, _HEPMC2_SEED_COUNT)
            positions = _HEPMC2_SEED_COUNT + 1 + seed_counts.clip(0, len(fields.text))
            counts = self._parse_integers(lines, positions)
            events.require_counts(counts, fields.field_counts[lines] - positions - 1, "weights")
            first_indices = fields.first_indices[lines] + positions + 1
            lines = self._find_single_lines("N")
            starts = fields.first_indices[lines]
            texts, indices = fields.encode_strings(starts, starts + fields.field_counts[lines] - 1)
            name_lists = [(), *map(parse_quoted_names, texts)]
            name_list_indices[events.find_events(lines)] = indices + 1
        indices = np.repeat(first_indices + counts - counts.cumsum(), counts)
        values = fields.parse_floats(indices + np.arange(len(indices)))
        return EventWeights(counts, values, name_lists, name_list_indices)

    def _find_cross_section_lines(self) -> tuple[Int64Array, int]:
        """The lines, and the position of the first value in each."""
        if self.version == 2:
            return self._find_single_lines("C"), 1
        fields, lines = self.events.fields, self._find_lines("A")
        # The comparison of lengths rejects nearly all attributes at a tenth of the cost.
        indices = np.minimum(fields.first_indices[lines] + 2, len(fields.starts) - 1)
        candidates = np.flatnonzero(fields.get_lengths(indices) == len(_CROSS_SECTION_ATTRIBUTE))
        return lines[
            candidates[fields.match_pattern(_CROSS_SECTION_ATTRIBUTE, indices[candidates])]
        ], 3

    def _parse_cross_sections(self, weight_index: int) -> Float64Array:
        """The value and the error for each event, in pb, or NaN."""
        lines, position = self._find_cross_section_lines()
        # HepMC3 may add two event counts, and then a value and an error for each further weight.
        weight_position = position + 2 * weight_index + 2 * (weight_index > 0)
        has_value_mask = self.events.fields.field_counts[lines] > weight_position + 1
        positions = np.where(has_value_mask, weight_position, position)
        indices = self.events.locate_fields(lines, positions + 1)[:, None] - np.array([1, 0])
        values = np.full((len(self.events), 2), np.nan)
        values[self.events.find_events(lines)] = self.events.fields.parse_floats(indices)
        return values.T
