"""Named particle columns for wide tables (`E_0, PX_0, ...`) and for arrays without column names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import count, takewhile
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.errors import SchemaError
from jetanneal.events.momenta import Momenta
from jetanneal.events.unnamed_columns import (
    SKIPPED_COLUMN,
    parse_coordinates,
    require_cartesian_rows,
)
from jetanneal.io.adapters.particle_rows import infer_column_names
from jetanneal.io.column_source import (
    ColumnSource,
    ColumnValues,
    DerivedColumn,
    DerivedSource,
    convert_to_numpy,
)
from jetanneal.io.particle_collections import build_unknown_collection_error, find_collections
from jetanneal.io.read_options import ReadOptions

_NUMBERED_NAME = re.compile(r"(.*?)_?\[?(\d+)\]?(\D*)")
_SAMPLE_ROW_COUNT = 2000
_MIN_COLUMN_COUNT, _MAX_INFERRED_COLUMN_COUNT = 3, 6
# A row with fewer is more probably one particle with further features.
_MIN_PARTICLES_IN_FLAT_ROW = 3
_OPTIONAL_COLUMN_NAMES = ("run", "event", "weight", "status", "mask")
_NUMBERED_COLUMNS = "particles"


def find_wide_columns(names: Iterable[str]) -> dict[str, list[str]]:
    """For each field of a wide table, its columns: "E" has E_0, E_1 and so on."""
    numbered_names: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        if match := _NUMBERED_NAME.fullmatch(name):
            numbered_names[match[1] + match[3]][int(match[2])] = name
    groups = {
        field: [names_by_index[index] for index in sorted(names_by_index)]
        for field, names_by_index in numbered_names.items()
        if field and len(names_by_index) > 1
    }
    return groups if find_collections(groups) else {}


def add_wide_columns(source: ColumnSource) -> ColumnSource:
    """`source` with a padded column for each field of a wide table, if it is one."""
    columns = {
        field: DerivedColumn(tuple(names), (len(names),), _stack_cells)
        for field, names in find_wide_columns(source.column_names).items()
        if source.get_entry_shape(names[0]) == ()
    }
    return DerivedSource(source, columns) if columns else source


def _stack_cells(*columns: ColumnValues) -> ColumnValues:
    """The columns side by side. An empty cell is masked."""
    values = np.array([convert_to_numpy(column) for column in columns]).T
    return (
        np.ma.masked_array(values, np.isnan(values))
        if values.dtype.kind == "f" and np.isnan(values).any()
        else values
    )


def name_array_columns(source: ColumnSource, options: ReadOptions) -> tuple[ColumnSource, str]:
    """`source` with the columns `array.px` and so on for its unnamed array, and the array's name.

    Raises:
        SchemaError: There is no such array, or several, or its column order is unknown.
    """
    source = _add_numbered_columns(source)
    array_name = _select_array(source, options)
    *outer_shape, width = source.get_entry_shape(array_name)
    assert width is not None
    if options.coordinates is None:
        names = _infer_column_names(source, array_name, width)
    else:
        other_names = (*_OPTIONAL_COLUMN_NAMES, *options.columns, options.particle_weight or "")
        names = list(parse_coordinates(options.coordinates, other_names))
    slot_count, label_count = divmod(width, len(names))
    columns: dict[str, DerivedColumn] = {}
    entry_shape = tuple(outer_shape)
    selections: list[int | slice] = list(range(len(names)))
    if not outer_shape and slot_count >= _MIN_PARTICLES_IN_FLAT_ROW and label_count <= 1:
        entry_shape = (slot_count,)
        selections = [slice(i, width - label_count, len(names)) for i in range(len(names))]
        if label_count:
            columns["label"] = DerivedColumn((array_name,), (), partial(_select_last_axis, -1))
    elif width != len(names):
        raise SchemaError(
            f"coordinates={options.coordinates!r} names {len(names)} columns, but {array_name} "
            f"has {width}: write _ for each column to skip"
        )
    for name, selection in zip(names, selections, strict=True):
        if name != SKIPPED_COLUMN:
            select_values = partial(_select_last_axis, selection)
            columns[f"{array_name}.{name}"] = DerivedColumn(
                (array_name,), entry_shape, select_values
            )
    return DerivedSource(source, columns), array_name


def _select_last_axis(selection: int | slice, values: ColumnValues) -> ColumnValues:
    return values[..., selection]


def _add_numbered_columns(source: ColumnSource) -> ColumnSource:
    """Combine the columns 0, 1, 2 and so on, which pandas gives to an array without names."""
    names = tuple(takewhile(set(source.column_names).__contains__, map(str, count())))
    if len(names) < _MIN_COLUMN_COUNT:
        return source
    column = DerivedColumn(names, (len(names),), _stack_cells)
    return DerivedSource(source, {_NUMBERED_COLUMNS: column})


def _select_array(source: ColumnSource, options: ReadOptions) -> str:
    shapes = {name: source.get_entry_shape(name) for name in source.column_names}
    candidates = [
        name
        for name, shape in shapes.items()
        if len(shape) in (1, 2) and (shape[-1] or 0) >= _MIN_COLUMN_COUNT
    ]
    if options.collection is not None:
        if options.collection in candidates:
            return options.collection
        if len(candidates) == 1 and options.collection == "particles":
            return candidates[0]
        if names := [*find_collections(source.column_names), *candidates]:
            raise build_unknown_collection_error(options.collection, names)
    if not candidates:
        raise SchemaError(
            "no momentum columns: expected px, py, pz, E or pt, eta, phi, "
            "or an array of shape (n, 4) or (events, n, 4)"
        )
    if "particles" in candidates:
        return "particles"
    # Beside padded events, a matrix holds features or labels.
    candidates = [name for name in candidates if len(shapes[name]) == 2] or candidates
    if len(candidates) > 1:
        raise build_unknown_collection_error(None, candidates)
    return candidates[0]


def _infer_column_names(source: ColumnSource, array_name: str, width: int) -> list[str]:
    """The default order, if the first rows of the file, whatever the event range, fit it."""
    if not len(Momenta._fields) <= width <= _MAX_INFERRED_COLUMN_COUNT:
        raise SchemaError(
            f"{array_name} has {width} unnamed columns: state those of one particle, "
            "as in coordinates='pt,eta,phi'"
        )
    rows = _read_sample_rows(source, array_name, width)
    names = list(Momenta._fields) if width == len(Momenta._fields) else infer_column_names(rows)
    require_cartesian_rows(
        Momenta.from_columns(*(rows[:, names.index(name)] for name in Momenta._fields))
    )
    return names


def _read_sample_rows(source: ColumnSource, array_name: str, width: int) -> Any:
    """The first `_SAMPLE_ROW_COUNT` rows that are not padding."""
    blocks, row_count = [np.empty((0, width))], 0
    entry_count = source.get_entry_count(array_name)
    for batch in source.read_batches([array_name], range(entry_count)) if entry_count else ():
        values = batch.columns[array_name]
        if isinstance(values, ak.Array) and values.ndim > 2:
            values = ak.flatten(values, axis=1)
        rows = convert_to_numpy(values).reshape(-1, width)
        if rows.dtype.kind not in "biuf":
            raise SchemaError(f"array {array_name} must be numeric, not of type {rows.dtype}")
        for start in range(0, len(rows), _SAMPLE_ROW_COUNT):
            block = rows[start : start + _SAMPLE_ROW_COUNT]
            blocks.append(block[block.any(axis=1)])
            row_count += len(blocks[-1])
            if row_count >= _SAMPLE_ROW_COUNT:
                return np.concatenate(blocks)[:_SAMPLE_ROW_COUNT]
    return np.concatenate(blocks)
