"""Events from a table with one row for each particle."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.errors import SchemaError
from jetanneal.events.momenta import Momenta
from jetanneal.events.unnamed_columns import require_cartesian_rows
from jetanneal.io.column_names import find_column_name, find_column_names
from jetanneal.io.column_roles import resolve_collection, resolve_headers
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.particle_selection import require_particle_count
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import (
    Columns,
    RawEvents,
    RawParticles,
    get_row_count,
    require_numeric_column,
)

PLACEHOLDER_COLUMN = ""
"""The key of an optional boolean column: true for the one row of an event without particles."""
_MOMENTA = ["px", "py", "pz", "E"]
_UNNAMED_LAYOUTS = (_MOMENTA, [*_MOMENTA, "id"], ["event", *_MOMENTA], ["event", *_MOMENTA, "id"])
# Rounding and detector resolution can put E slightly below |p|, but not below this ratio.
_MIN_ENERGY_TO_MOMENTUM_RATIO = 0.9


class RowBlock(NamedTuple):
    """Consecutive rows, which may start or end inside an event."""

    columns: Columns
    progress: float
    event_ends: Int64Array = np.empty(0, np.int64)
    """The number of rows before each end-of-event marker, if the file has markers."""


def infer_column_names(sample: Float64Array) -> list[str]:
    """The only one of `_UNNAMED_LAYOUTS` in which the rows of `sample` are physical."""
    sample = sample[np.isfinite(sample).all(axis=1) & sample.any(axis=1)]
    column_count = sample.shape[1]
    candidates = [
        layout
        for layout in _UNNAMED_LAYOUTS
        if len(layout) == column_count and _is_physical(dict(zip(layout, sample.T, strict=True)))
    ]
    if len(candidates) == 1:
        first_index = candidates[0].index("px")
        require_cartesian_rows(Momenta.from_columns(*sample.T[first_index : first_index + 4]))
        return candidates[0]
    if candidates:
        cause = f"could be {' or '.join(' '.join(layout) for layout in candidates)}"
    else:
        cause = "are not [event] px py pz E [id], with E at least the momentum"
    raise SchemaError(
        f"the {column_count} unnamed columns {cause}: "
        "state their order, as in coordinates='event,E,px,py,pz' or coordinates='pt,eta,phi,_'"
    )


@np.errstate(over="ignore")
def _is_physical(columns: Columns) -> bool:
    has_integer_ids = all(np.all(columns[name] % 1 == 0) for name in columns.keys() - set(_MOMENTA))
    momentum = np.hypot(np.hypot(columns["px"], columns["py"]), columns["pz"])
    spacelike_mask = np.abs(columns["E"]) < _MIN_ENERGY_TO_MOMENTUM_RATIO * momentum
    # Tolerate one mistyped row, or a tenth of the rows for coarsely rounded soft particles.
    max_spacelike_count = max(len(momentum) // 10, len(momentum) > 2)
    return has_integer_ids and bool(spacelike_mask.sum() <= max_spacelike_count)


def resolve_row_schema(
    format_name: str, names: Collection[str], options: ReadOptions
) -> FileSchema:
    """The schema of a table with the columns `names`."""
    collection = resolve_collection("particles", names, options)
    schema = resolve_headers(FileSchema(format_name, (collection,)), names, options)
    if options.event_weight is None and schema.weight in collection.required_columns:
        schema = replace(schema, weight=None)
    key_names = find_key_names(names)
    boundaries = f"a change of {', '.join(key_names)}" if key_names else "all rows are one event"
    return replace(schema, event_boundaries=boundaries)


def find_key_names(names: Collection[str]) -> list[str]:
    """The file, run and event columns, which identify an event. Empty without an event column."""
    if find_column_name("event", names) is None:
        return []
    return list(find_column_names(("file", "run", "event"), names).values())


def find_required_columns(names: Collection[str], schema: FileSchema) -> list[str]:
    """The particle and header columns among `names`."""
    header_names = [*_get_header_names(schema).values(), *find_key_names(names)]
    return list(dict.fromkeys([*schema.collections[0].required_columns, *header_names]))


def _get_header_names(schema: FileSchema) -> dict[str, str]:
    names = {"run": schema.run_number, "event": schema.event_number, "weight": schema.weight}
    return {role: name for role, name in names.items() if name} | schema.event_columns


def group_rows(
    blocks: Iterable[RowBlock], schema: FileSchema, options: ReadOptions
) -> Iterator[RawEvents]:
    """Yield the selected events. An event ends at a marker, or where its key columns change."""
    event_count = 0
    seen_keys: set[tuple[int, ...]] = set()
    for columns, offsets, progress in _align_blocks_to_events(blocks):
        _require_unique_keys(
            [columns[name] for name in find_key_names(columns)], offsets, seen_keys
        )
        selected = options.get_event_range(event_count + len(offsets) - 1)
        edges = offsets[max(selected.start - event_count, 0) : selected.stop - event_count + 1]
        if len(edges) > 1:
            rows = {name: values[edges[0] : edges[-1]] for name, values in columns.items()}
            first_index = max(selected.start, event_count)
            yield _build_raw_events(rows, edges - edges[0], schema, first_index, progress)
        event_count += len(offsets) - 1
        if options.stop is not None and event_count >= options.stop:
            return


def _align_blocks_to_events(
    blocks: Iterable[RowBlock],
) -> Iterator[tuple[Columns, Int64Array, float]]:
    """Yield (columns, event offsets, progress). An incomplete event moves to the next block."""
    pending: Columns = {}
    event_count = 0
    for columns, progress, event_ends in blocks:
        if pending:
            event_ends = event_ends + get_row_count(pending)
            columns = {name: np.concatenate([pending[name], columns[name]]) for name in columns}
        if key_names := find_key_names(columns):
            for name in key_names:
                require_numeric_column(name, columns[name])
            changes = [columns[name][1:] != columns[name][:-1] for name in key_names]
            # A marker between rows of one event number is then reported as a repeated number.
            event_ends = np.union1d(np.flatnonzero(np.any(changes, axis=0)) + 1, event_ends)
            event_ends = event_ends[event_ends > 0]
        offsets = np.concatenate([[0], event_ends])
        pending = {name: values[offsets[-1] :] for name, values in columns.items()}
        yield columns, offsets, progress
        event_count += len(event_ends)
        require_particle_count(event_count, get_row_count(pending))
    if pending and get_row_count(pending):
        yield pending, np.array([0, get_row_count(pending)]), 1.0


def _require_unique_keys(
    key_columns: list[Any], offsets: Int64Array, seen_keys: set[tuple[int, ...]]
) -> None:
    if not key_columns:
        return
    # Above this, a float column may have rounded the numbers of two events to one.
    dtype = key_columns[-1].dtype
    limit = 2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else np.inf
    for key in zip(*(values[offsets[:-1]].tolist() for values in key_columns), strict=True):
        if not abs(key[-1]) < limit or key[-1] % 1 != 0:
            raise SchemaError(f"the event number must be an exact integer, not {key[-1]}")
        if key in seen_keys:
            raise SchemaError(
                f"the rows of event number {int(key[-1])} are not contiguous: "
                "sort the rows by event, or make the event numbers unique"
            )
        seen_keys.add(key)


def _build_raw_events(
    columns: Columns, offsets: Int64Array, schema: FileSchema, first_index: int, progress: float
) -> RawEvents:
    counts = np.diff(offsets)
    headers = {}
    for role, name in _get_header_names(schema).items():
        require_numeric_column(name, values := columns[name])
        # An event between two markers has no row that could state a value.
        headers[role] = np.full(
            len(counts), np.nan if values.dtype.kind == "f" else 0, values.dtype
        )
        headers[role][counts > 0] = values[offsets[:-1][counts > 0]]
        expected = np.repeat(headers[role], counts)
        rows = np.flatnonzero(values != expected)
        for row in rows[~(np.isnan(values[rows]) & np.isnan(expected[rows]))][:1]:
            advice = (
                f": specify particle_weight={name!r} or event_weight='none' if it is per particle"
            )
            raise SchemaError(
                f"event {first_index + np.searchsorted(offsets, row, 'right') - 1}: column {name} "
                f"has both {expected[row]} and {values[row]}{advice if role == 'weight' else ''}"
            )
    if PLACEHOLDER_COLUMN in columns and columns[PLACEHOLDER_COLUMN].any():
        rows = np.flatnonzero(~columns[PLACEHOLDER_COLUMN])
        columns = {name: values[rows] for name, values in columns.items()}
        counts = np.diff(np.searchsorted(rows, offsets))
    return RawEvents([RawParticles(counts, columns)], headers, progress)
