"""Events from a `ColumnSource`: particle lists, padded arrays, or one particle in each entry."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.io.adapters import padded
from jetanneal.io.adapters.particle_rows import (
    RowBlock,
    find_required_columns,
    group_rows,
    resolve_row_schema,
)
from jetanneal.io.column_names import find_column_name
from jetanneal.io.column_roles import resolve_collection
from jetanneal.io.column_source import (
    ColumnSource,
    ColumnValues,
    convert_to_numpy,
    flatten_lists,
)
from jetanneal.io.conventions import resolve_entry_headers
from jetanneal.io.file_schema import CollectionSchema, FileSchema
from jetanneal.io.particle_collections import (
    ParticleCollection,
    find_collections,
    find_first_momentum_column,
    select_collections,
)
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import (
    Columns,
    RawEvents,
    RawParticles,
    Reader,
    SplitPoint,
    require_numeric_column,
)

WIDE_TABLE = "one event in each row of a wide table"
"""The `FileSchema.event_boundaries` of a table with the columns E_0, E_1 and so on."""
_NULL_EVENT_NUMBER = -1


def read_events(source: ColumnSource, schema: FileSchema, options: ReadOptions) -> Reader:
    """Complete `schema`, which has what the metadata states, and read the required columns."""
    stored_names = set(source.column_names)
    source, collections = _find_particle_columns(source, options)
    first_columns = [find_first_momentum_column(fields) for fields in collections.values()]
    if not all(map(source.get_entry_shape, first_columns)):
        yield from _read_particle_rows(source, collections, schema, options)
        return
    entry_count = source.get_entry_count(first_columns[0])
    collections = {
        name: _select_list_fields(source, fields, entry_count)
        for name, fields in collections.items()
    }
    schema, header_columns = resolve_entry_headers(source, schema, entry_count, options)
    schema = replace(
        schema,
        collections=tuple(resolve_collection(*entry, options) for entry in collections.items()),
        has_null_events=schema.has_null_events or source.has_null_entries(first_columns[0]),
    )
    if first_columns[0] not in stored_names and padded.find_wide_columns(stored_names):
        schema = replace(schema, event_boundaries=WIDE_TABLE)
    yield schema
    yield from _read_particle_lists(
        source, list(collections.values()), header_columns, schema, options
    )


def find_split_points(source: ColumnSource, options: ReadOptions) -> list[SplitPoint]:
    """The split points of `source` if its entries are events, and otherwise only 0."""
    source, collections = _find_particle_columns(source, options)
    column_name = find_first_momentum_column(next(iter(collections.values())))
    indices = source.get_split_points(column_name) if source.get_entry_shape(column_name) else [0]
    return [SplitPoint(int(index)) for index in indices]


def _find_particle_columns(
    source: ColumnSource, options: ReadOptions
) -> tuple[ColumnSource, dict[str, ParticleCollection]]:
    """Stored lists take precedence over a wide table, and named columns over unnamed ones."""

    def is_list(fields: ParticleCollection) -> bool:
        return bool(source.get_entry_shape(find_first_momentum_column(fields)))

    def has_lists(collections: dict[str, ParticleCollection]) -> bool:
        return any(map(is_list, collections.values()))

    collections = find_collections(source.column_names)
    requested_name = (options.collection or "").partition(",")[0].strip().lower()
    if requested_name not in ("", *map(str.lower, collections)) or not has_lists(collections):
        source = padded.add_wide_columns(source)
        collections = find_collections(source.column_names)
    if options.collection is not None:
        is_unnamed = options.collection in set(source.column_names).difference(collections)
    else:
        is_unnamed = (
            options.coordinates is not None
            and not has_lists(collections)
            and any(map(source.get_entry_shape, source.column_names))
        )
    if is_unnamed or not collections:
        source, array_name = padded.name_array_columns(source, options)
        prefix = f"{array_name}."
        names = [name for name in source.column_names if name.startswith(prefix)]
        return source, {array_name: {name.removeprefix(prefix): name for name in names}}
    return source, select_collections(collections, options.collection, is_list)


def _select_list_fields(
    source: ColumnSource, fields: ParticleCollection, entry_count: int
) -> ParticleCollection:
    """The per-particle columns: a scalar `id` or `mass` beside them describes the event."""
    first_column = find_first_momentum_column(fields)
    if (count := source.get_entry_count(first_column)) != entry_count:
        raise SchemaError(f"column {first_column} must have {entry_count} entries, not {count}")
    return {
        field: name
        for field, name in fields.items()
        if source.get_entry_shape(name) and source.get_entry_count(name) == entry_count
    }


def _read_particle_lists(
    source: ColumnSource,
    collections: list[ParticleCollection],
    header_columns: dict[str, str],
    schema: FileSchema,
    options: ReadOptions,
) -> Iterator[RawEvents]:
    required_fields, padding_flags = [], []
    for fields, collection in zip(collections, schema.collections, strict=True):
        required_fields.append({field: fields[field] for field in collection.required_columns})
        padding_flags.append(source.is_padded(fields[collection.required_columns[0]]))
        if padding_flags[-1] and (mask_field := find_column_name("mask", fields)):
            required_fields[-1][mask_field] = fields[mask_field]
    names = [name for fields in (*required_fields, header_columns) for name in fields.values()]
    entries = options.get_event_range(source.get_entry_count(names[0]))
    if not entries:
        return
    for batch, progress in source.read_batches(list(dict.fromkeys(names)), entries):
        event_count = len(batch[names[0]])
        if any(len(values) != event_count for values in batch.values()):
            raise FileFormatError("corrupt file: the columns differ in their number of entries")
        particles = [
            _extract_particles(batch, *arguments)
            for arguments in zip(required_fields, schema.collections, padding_flags, strict=True)
        ]
        headers = _convert_headers({role: batch[name] for role, name in header_columns.items()})
        null_mask = None
        if schema.has_null_events:
            null_mask = np.asarray(ak.is_none(batch[names[0]])) | headers.get("is_null", False)
        yield RawEvents(particles, headers, progress, null_mask)


def _convert_headers(columns: dict[str, ColumnValues]) -> dict[str, Any]:
    """A missing weight is NaN, and a missing run or event number is -1."""
    if (all_weights := columns.pop("all_weights", None)) is not None:
        columns |= {"weight": all_weights, "other_weights": all_weights[:, 1:]}
    headers = {}
    for role, values in columns.items():
        if role == "other_weights":
            counts, weights = flatten_lists(values)
            headers[role] = ak.unflatten(np.ma.filled(weights.astype(np.float64), np.nan), counts)
            continue
        if values.ndim > 1:  # Delphes and EDM4hep store headers in lists of length 1.
            values = ak.firsts(values)
        if role in ("run", "event"):
            headers[role] = np.ma.filled(ak.to_numpy(values), _NULL_EVENT_NUMBER)
        else:
            headers[role] = convert_to_numpy(values)
        require_numeric_column(role, headers[role])
    return headers


def _extract_particles(
    batch: dict[str, ColumnValues],
    fields: ParticleCollection,
    collection: CollectionSchema,
    is_padded: bool,
) -> RawParticles:
    lists = {field: flatten_lists(batch[name]) for field, name in fields.items()}
    counts = next(iter(lists.values())).counts
    for field, (field_counts, values) in lists.items():
        if values.ndim != 1 or not np.array_equal(field_counts, counts):
            raise SchemaError(f"column {fields[field]} must hold one number for each particle")
        require_numeric_column(fields[field], values)
    columns = _fill_missing_values(
        {field: entry.values for field, entry in lists.items()}, collection, is_padded
    )
    particles = RawParticles(counts, columns)
    return _remove_padding(particles, collection) if is_padded else particles


def _fill_missing_values(
    columns: Columns, collection: CollectionSchema, is_padded: bool
) -> Columns:
    """A null coordinate gives zero momentum, as in memory. Other null floats become NaN.

    If `is_padded`, all coordinates must be null: a wide table does not tell null from NaN.
    """
    masked_names = [name for name, values in columns.items() if np.ma.is_masked(values)]
    filled = {name: np.asarray(values) for name, values in columns.items()}
    coordinates = collection.coordinates.values()
    for name in masked_names:
        is_float = name in coordinates or columns[name].dtype.kind == "f"
        filled[name] = (
            convert_to_numpy(columns[name]) if is_float else np.ma.filled(columns[name], 0)
        )
    if set(coordinates) & set(masked_names):
        masks = [np.ma.getmaskarray(columns[name]) for name in coordinates]
        null_mask = np.all(masks, axis=0) if is_padded else np.any(masks, axis=0)
        for name in filter(None, (*coordinates, collection.particle_weight)):
            filled[name] = np.where(null_mask, 0, filled[name])
    return filled


def _remove_padding(particles: RawParticles, collection: CollectionSchema) -> RawParticles:
    """Remove the slots whose coordinates are all zero, or whose `mask` or `valid` is false."""
    counts, columns = particles
    first_values, *other_values = (columns[name] for name in collection.coordinates.values())
    particle_mask = first_values != 0
    for values in other_values:
        particle_mask |= values != 0
    if mask_field := find_column_name("mask", columns):
        particle_mask &= columns[mask_field] != 0
    indices = np.flatnonzero(particle_mask)
    new_counts = np.diff(np.searchsorted(indices, np.cumsum(counts)), prepend=0)
    return RawParticles(new_counts, {name: values[indices] for name, values in columns.items()})


def _read_particle_rows(
    source: ColumnSource,
    collections: dict[str, ParticleCollection],
    file_schema: FileSchema,
    options: ReadOptions,
) -> Reader:
    fields = next(iter(collections.values()))
    row_count = source.get_entry_count(find_first_momentum_column(fields))
    names = [name for name in source.column_names if source.get_entry_count(name) == row_count]
    columns = {name: name for name in names if name not in fields.values()}
    columns |= {field: name for field, name in fields.items() if name in names}
    # Arrays of another length, such as offsets, may hold the event boundaries.
    is_unambiguous = options.collection is not None or len(names) == len(source.column_names)
    can_be_one_event = file_schema.format_name == "NumPy" and is_unambiguous
    if len(collections) > 1 or not (find_column_name("event", columns) or can_be_one_event):
        raise SchemaError(
            "expected a list of particles in each row, or one particle and a column named event"
        )
    schema = resolve_row_schema(file_schema.format_name, columns, options)
    schema = replace(schema, units=file_schema.units, convention=file_schema.convention)
    yield schema
    required = {field: columns[field] for field in find_required_columns(columns, schema)}

    def read_blocks() -> Iterator[RowBlock]:
        for batch, progress in source.read_batches(list(required.values()), range(row_count)):
            values = {field: convert_to_numpy(batch[name]) for field, name in required.items()}
            yield RowBlock(values, progress)

    if row_count:
        yield from group_rows(read_blocks(), schema, options)
