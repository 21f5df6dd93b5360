"""The `ColumnSource` of a Parquet file."""

import json
from collections.abc import Iterator
from functools import reduce
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any, NamedTuple

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from awkward.contents import Content

from jetanneal.errors import SchemaError
from jetanneal.events.nesting import ListLayer, get_layout
from jetanneal.io.column_source import (
    ColumnBatch,
    ColumnSource,
    ColumnValues,
    EntryShape,
)
from jetanneal.io.input_files import InputFile
from jetanneal.io.library_errors import translate_iteration_errors, translate_library_errors
from jetanneal.io.particle_collections import MOMENTUM_NAMES
from jetanneal.io.schema import CHUNK_PARTICLES

_VALUES_PER_PARTICLE = 4
_SHAPE_SAMPLE_ROW_COUNT = 1000
# Every shard of a file asks again, and the answer can cost a pass over one column.
_null_scan_results: dict[tuple[InputFile, str], bool] = {}


class _Leaf(NamedTuple):
    field_path: tuple[str, ...]
    entry_shape: EntryShape
    has_nullable_entries: bool
    """Whether the outermost list, or a record around it, can be null."""


class ParquetSource(ColumnSource):
    """Each leaf of the schema is a column."""

    def __init__(self, file: pq.ParquetFile, input_file: InputFile) -> None:
        self._file, self._input_file = file, input_file
        with translate_library_errors("Parquet"):
            schema = file.schema_arrow
            self._row_groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
            record_names = json.loads((schema.metadata or {}).get(b"awkward_array_metadata", "{}"))
        self._leaves = [
            leaf
            for field in schema
            for leaf in _list_leaves(field.type, _Leaf((field.name,), (), field.nullable))
        ]
        vector_names = {name for name, entry in record_names.items() if "Momentum" in str(entry)}
        self._leaf_indices = {
            _build_column_name(leaf.field_path, vector_names): index
            for index, leaf in enumerate(self._leaves)
        }
        self.column_names = [
            name for name in self._leaf_indices if not name.startswith("__index_level_")
        ]
        self._row_offsets = [0, *accumulate(group.num_rows for group in self._row_groups)]
        self._row_widths: dict[str, int | None] = {}

    def get_entry_shape(self, column_name: str) -> EntryShape:
        shape = self._get_leaf(column_name).entry_shape
        if len(shape) != 2 or shape[1] is not None:
            return shape
        # Most writers store the rows of a padded array as lists of variable length.
        if column_name not in self._row_widths:
            head = self.read_head([column_name], _SHAPE_SAMPLE_ROW_COUNT)
            widths = set(ak.ravel(ak.num(head[column_name], axis=2)).to_list()) if head else set()
            self._row_widths[column_name] = widths.pop() if len(widths) == 1 else None
        return (shape[0], self._row_widths[column_name])

    def get_entry_count(self, column_name: str) -> int:
        return self._row_offsets[-1]

    def get_split_points(self, column_name: str) -> list[int]:
        return self._row_offsets[:-1]

    def has_null_entries(self, column_name: str) -> bool:
        leaf = self._get_leaf(column_name)
        if not leaf.has_nullable_entries or not leaf.entry_shape:
            return False
        key = (self._input_file, column_name)
        if key not in _null_scan_results:
            _null_scan_results[key] = any(
                ak.any(ak.is_none(batch.columns[column_name]))
                for entries in self._find_groups_with_nulls(column_name)
                for batch in self.read_batches([column_name], entries)
            )
        return _null_scan_results[key]

    def read_batches(self, column_names: list[str], entries: range) -> Iterator[ColumnBatch]:
        group_indices = [
            index
            for index, (start, stop) in enumerate(pairwise(self._row_offsets))
            if start < entries.stop and stop > entries.start
        ]
        leaf_indices = [self._leaf_indices[name] for name in column_names]
        with translate_library_errors("Parquet"):
            batch_size = self._compute_batch_size(group_indices, leaf_indices)
            batches = self._file.reader.iter_batches(
                min(batch_size, entries.stop), group_indices, leaf_indices, use_threads=False
            )
        next_row = self._row_offsets[group_indices[0]]
        for batch in translate_iteration_errors("Parquet", batches):
            selected_rows = slice(max(entries.start - next_row, 0), entries.stop - next_row)
            next_row += len(batch)
            if next_row > entries.start:
                rows = batch[selected_rows]
                arrays = dict(zip(rows.schema.names, rows.columns, strict=True))
                columns = {name: self._extract_leaf(arrays, name) for name in column_names}
                yield ColumnBatch(columns, min(next_row, entries.stop) / self._row_offsets[-1])
            if next_row >= entries.stop:
                return

    def _get_leaf(self, column_name: str) -> _Leaf:
        return self._leaves[self._leaf_indices[column_name]]

    def _find_groups_with_nulls(self, column_name: str) -> Iterator[range]:
        """The entries of each row group whose statistics allow a null or empty list."""
        for group, bounds in zip(self._row_groups, pairwise(self._row_offsets), strict=True):
            statistics = group.column(self._leaf_indices[column_name]).statistics
            if group.num_rows and not (statistics and statistics.null_count == 0):
                yield range(*bounds)

    def _compute_batch_size(self, group_indices: list[int], leaf_indices: list[int]) -> int:
        """The number of rows that hold the values of `CHUNK_PARTICLES` particles, on average."""
        groups = [self._row_groups[index] for index in group_indices]
        value_count = sum(group.column(i).num_values for group in groups for i in leaf_indices)
        row_count = sum(group.num_rows for group in groups)
        return max(CHUNK_PARTICLES * _VALUES_PER_PARTICLE * row_count // max(value_count, 1), 1)

    def _extract_leaf(self, arrays: dict[str, pa.Array], column_name: str) -> ColumnValues:
        outer_field, *inner_fields = self._get_leaf(column_name).field_path
        array = arrays[outer_field]
        if not array.null_count and _is_number(array.type):
            return np.from_dlpack(array)
        layout = _convert_valid_leaf(array, inner_fields)
        if layout is None:
            with translate_library_errors("Parquet"):
                layout = ak.from_arrow(array, highlevel=False)
            layout = reduce(getitem, inner_fields, layout)
        values = ak.Array(layout)
        width = self._row_widths.get(column_name)
        if width is not None and ak.any(ak.num(values, axis=2) != width):
            raise SchemaError(f"column {column_name} must hold {width} numbers for each particle")
        return values


def _list_leaves(data_type: Any, leaf: _Leaf) -> Iterator[_Leaf]:
    """The leaves of a field of type `data_type`, in the order of Parquet's column indices."""
    data_type = getattr(data_type, "storage_type", data_type)
    if data_type.num_fields == 0:
        yield leaf
    elif pa.types.is_struct(data_type):
        for field in data_type:
            is_nullable = leaf.has_nullable_entries or (field.nullable and not leaf.entry_shape)
            child = _Leaf((*leaf.field_path, field.name), leaf.entry_shape, is_nullable)
            yield from _list_leaves(field.type, child)
    else:
        entry_shape = (*leaf.entry_shape, getattr(data_type, "list_size", None))
        yield from _list_leaves(data_type.field(0).type, leaf._replace(entry_shape=entry_shape))


def _build_column_name(field_path: tuple[str, ...], vector_names: set[str]) -> str:
    *parents, name = field_path
    if len(parents) == 1 and parents[0] in vector_names:
        name = MOMENTUM_NAMES.get(name, name)
    return ".".join(filter(None, (*parents, name))) or "particles"


def _is_number(data_type: Any) -> bool:
    return pa.types.is_floating(data_type) or pa.types.is_integer(data_type)


def _convert_valid_leaf(array: pa.Array, field_path: list[str]) -> Content | None:
    """A leaf of lists of numbers without nulls, or None for any other.

    `ak.from_arrow` would keep the option types that most writers declare, which are slow.
    """
    if array.null_count:
        return None
    if pa.types.is_struct(array.type):
        return _convert_valid_leaf(array.field(field_path[0]), field_path[1:])
    if pa.types.is_list(array.type) or pa.types.is_large_list(array.type):
        content = _convert_valid_leaf(array.values, field_path)
        offsets = np.from_dlpack(array.offsets).astype(np.int64)
        return None if content is None else ListLayer(offsets).wrap_content(content)
    return get_layout(np.from_dlpack(array)) if _is_number(array.type) else None
