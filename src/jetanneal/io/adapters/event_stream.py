"""Events from generator text, in which each event is a run of lines: HepMC, HEPEVT and LHE."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import BoolArray, Int64Array
from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.events.nesting import ListLayer, compute_offsets
from jetanneal.io.column_roles import resolve_collection
from jetanneal.io.file_schema import CollectionSchema, InputWarning
from jetanneal.io.particle_collections import build_unknown_collection_error
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.scanning.fields import Fields, InvalidFieldError
from jetanneal.io.schema import Columns, RawEvents, RawParticles, Reader

# Pythia assigns status 23 to the outgoing particles of the hard process.
STATUS_BY_COLLECTION = {"partons": 23, "b_hadrons": 2, "particles": 1}
# Several blocks make a chunk, which amortises its fixed cost.
CHUNK_VALUES = 150_000
# The b hadrons that decay weakly, and so end each chain of b hadrons.
_B_HADRON_PDG_IDS = (511, 521, 531, 541, 5122, 5132, 5232, 5332, 5142, 5242, 5342, 5442)
_INTEGER_COLUMNS = ("pdg_id", "status")


@dataclass(frozen=True)
class EventLines:
    """Consecutive events. A line is an index into `fields.first_indices`."""

    fields: Fields
    bounds: Int64Array
    """Event i has the lines from `bounds[i]` to `bounds[i + 1]`."""
    first_event_index: int

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def select_range(self, start: int, stop: int | None) -> EventLines:
        """The events whose index in the file is in `start:stop`."""
        skipped_count = min(max(start - self.first_event_index, 0), len(self))
        end = len(self) if stop is None else max(stop - self.first_event_index, skipped_count)
        bounds = self.bounds[skipped_count : end + 1]
        return EventLines(self.fields, bounds, self.first_event_index + skipped_count)

    def find_lines(self, line_mask: BoolArray) -> Int64Array:
        """The lines of these events for which `line_mask`, which covers the block, is true."""
        return np.flatnonzero(line_mask[self.bounds[0] : self.bounds[-1]]) + self.bounds[0]

    def count_lines(self, lines: Int64Array) -> Int64Array:
        """The number of `lines` in each event."""
        return np.diff(np.searchsorted(lines, self.bounds))

    def find_events(self, lines: Any) -> Int64Array:
        return np.searchsorted(self.bounds, lines, "right") - 1

    def locate_fields(self, lines: Int64Array, positions: Any) -> Int64Array:
        """The index of the field at `positions`, a scalar or an array, in each of `lines`."""
        self.require_lines(self.fields.field_counts[lines] > positions, lines, "a longer line")
        return self.fields.first_indices[lines] + positions

    def decode_line(self, line: Any) -> str:
        return self.fields.decode_text(
            self.fields.first_indices[line], self.fields.field_counts[line]
        )

    def require_lines(self, valid_mask: BoolArray, lines: Int64Array, description: str) -> None:
        if not valid_mask.all():
            line = lines[np.argmin(valid_mask)]
            cause = f"expected {description}, found {self.decode_line(line)[:200]!r}"
            raise self._build_error(self.find_events(line), cause)

    def require_counts(self, expected_counts: Any, counts: Int64Array, noun: str) -> None:
        """Raise unless each event has the number of items that it declares."""
        for index in np.flatnonzero(expected_counts != counts)[:1]:
            cause = f"expected {expected_counts[index]} {noun}, found {counts[index]}"
            raise self._build_error(index, cause)

    @contextmanager
    def add_event_to_errors(self) -> Iterator[None]:
        try:
            yield
        except InvalidFieldError as error:
            line = np.searchsorted(self.fields.first_indices, error.field_index, "right") - 1
            raise self._build_error(self.find_events(line), str(error)) from None

    def _build_error(self, index: Any, cause: str) -> FileFormatError:
        return FileFormatError(
            f"event {self.first_event_index + index}: truncated or corrupt: {cause}"
        )


def resolve_particles(
    positions: Iterable[str], collection_names: Iterable[str], options: ReadOptions
) -> CollectionSchema:
    """The schema of the particles that `parse_particles` returns."""
    name = options.collection or "particles"
    if name not in collection_names:
        raise build_unknown_collection_error(name, list(collection_names))
    collection = resolve_collection(name, list(positions), options)
    return replace(collection, status=None, status_rule="all")


def parse_particles(
    events: EventLines,
    lines: Int64Array,
    positions: dict[str, int],
    collection: CollectionSchema,
    options: ReadOptions,
) -> RawParticles:
    """The particles of `collection` among `lines`, which have a field at each of `positions`."""
    fields = events.fields
    indices = fields.first_indices[lines]
    if collection.name != "particles" or options.status != "all":
        status = fields.parse_integers(indices + positions["status"])
        selection_mask = status == STATUS_BY_COLLECTION[collection.name]
        if collection.name == "b_hadrons":
            pdg_ids = fields.parse_integers(indices + positions["pdg_id"])
            selection_mask &= np.isin(np.abs(pdg_ids), _B_HADRON_PDG_IDS)
        elif collection.name == "particles" and options.status == "positive":
            selection_mask = status > 0
        lines, indices = lines.compress(selection_mask), indices.compress(selection_mask)
    names = [name for name in positions if name in collection.required_columns]
    columns: Columns = {
        name: fields.parse_integers(indices + positions[name])
        for name in names
        if name in _INTEGER_COLUMNS
    }
    # One pass over the text is a third faster than one for each column.
    names = [name for name in names if name not in columns]
    float_indices = np.empty((len(indices), len(names)), np.int64)
    for i, name in enumerate(names):
        np.add(indices, positions[name], out=float_indices[:, i])
    columns |= dict(zip(names, fields.parse_floats(float_indices).T, strict=True))
    return RawParticles(events.count_lines(lines), columns)


def parse_beams(events: EventLines, lines: Int64Array, positions: dict[str, int]) -> dict[str, Any]:
    """The `FileSchema` entries for the beam particles `lines`, if there are two."""
    if len(lines) != 2 or "E" not in positions:
        return {}
    indices = events.fields.first_indices[lines]
    momenta = events.fields.parse_floats(indices[:, None] + positions["px"] + np.arange(4))
    with np.errstate(all="ignore"):
        energy = float(np.sqrt(momenta.sum(axis=0) ** 2 @ [-1, -1, -1, 1]))
    return {
        "beams": tuple(events.fields.parse_integers(indices + positions["pdg_id"]).tolist()),
        # Rounded, because the text of the momenta is.
        "collision_energy": float(f"{energy:.7g}") if 0 < energy < np.inf else None,
    }


def build_weight_lists(counts: Int64Array, values: Any) -> ak.Array:
    return ak.Array(ListLayer(compute_offsets(counts)).wrap_content(values))


def merge_blocks(
    items: Iterable[RawEvents | InputWarning],
    collection: CollectionSchema,
    options: ReadOptions,
    open_reader: Callable[[ReadOptions], Reader],
) -> Iterator[RawEvents | InputWarning]:
    """Concatenate the events of consecutive blocks to chunks of about `CHUNK_VALUES` values.

    A block's `other_weights` is a pair of the counts and the flat values. `open_reader` reads
    the same file again, to find whether it has a final state outside the range of `options`.
    """
    pending: list[RawEvents] = []
    value_count = event_count = particle_count = 0
    for item in items:
        if isinstance(item, InputWarning):
            yield item
            continue
        if value_count >= CHUNK_VALUES:
            yield _concatenate_blocks(pending)
            pending, value_count = [], 0
        pending.append(item)
        counts = item.collections[0].counts
        event_count += len(counts)
        particle_count += int(counts.sum())
        value_count += int(counts.sum()) + len(counts) + len(item.headers["other_weights"][1])
    if event_count and not particle_count and collection.name == "particles":
        _require_final_state(options, open_reader)
    if pending:
        yield _concatenate_blocks(pending)


def _require_final_state(
    options: ReadOptions, open_reader: Callable[[ReadOptions], Reader]
) -> None:
    """Raise unless the file has a particle outside the range of `options`, which has none."""
    if options.start or options.stop is not None:
        with closing(open_reader(replace(options, start=0, stop=None, start_offset=None))) as items:
            if any(
                isinstance(item, RawEvents) and item.collections[0].counts.any() for item in items
            ):
                return
    raise SchemaError(
        "no particle has status 1 (final state): specify status='all' to read every particle"
    )


def _concatenate_blocks(blocks: list[RawEvents]) -> RawEvents:
    def concatenate_columns(tables: list[Any], names: Iterable[Any]) -> dict[Any, Any]:
        return {name: np.concatenate([table[name] for table in tables]) for name in names}

    particles = [block.collections[0] for block in blocks]
    columns = concatenate_columns([entry.columns for entry in particles], particles[0].columns)
    headers = [block.headers for block in blocks]
    merged_headers = concatenate_columns(headers, headers[0].keys() - {"other_weights"})
    weights = concatenate_columns([entry["other_weights"] for entry in headers], range(2))
    merged_headers["other_weights"] = build_weight_lists(*weights.values())
    counts = np.concatenate([entry.counts for entry in particles])
    return RawEvents([RawParticles(counts, columns)], merged_headers, blocks[-1].progress)
