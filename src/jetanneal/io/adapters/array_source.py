"""The `ColumnSource` of the multidimensional arrays in a NumPy or HDF5 file."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from jetanneal.io.column_source import ColumnBatch, ColumnSource, ColumnValues, EntryShape
from jetanneal.io.schema import CHUNK_PARTICLES


class StoredArray(Protocol):
    shape: EntryShape
    """The length of the first axis is an integer."""
    dtype: np.dtype[Any]
    entry_size: int
    """The approximate number of values in one entry."""
    storage_length: int | None
    """The number of entries that are stored together, or None if reading is sequential."""

    def read_entries(self, start: int, stop: int) -> ColumnValues:
        """The slice `start:stop` of the first axis."""


class ArrayColumn(NamedTuple):
    """`array[field][:, index]`, where None omits the selection."""

    array: StoredArray
    field: str | None = None
    position: int | None = None


def list_array_columns(array_name: str, array: StoredArray) -> dict[str, ArrayColumn]:
    """The array as one column, or a column `array_name.field` for each of its fields."""
    if array.dtype.names is None:
        return {array_name or "particles": ArrayColumn(array)}
    prefix = f"{array_name}." if array_name else ""
    return {prefix + field: ArrayColumn(array, field) for field in array.dtype.names}


def count_values(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    """The number of scalars in an array, including those of its fields."""
    field_sizes = [math.prod(dtype[name].shape) for name in dtype.names or ()]
    return math.prod(shape) * (sum(field_sizes) or 1)


class ArraySource(ColumnSource):
    def __init__(self, columns: Mapping[str, ArrayColumn]) -> None:
        self._columns = columns
        self.column_names = list(columns)

    def get_entry_shape(self, column_name: str) -> EntryShape:
        array, field, position = self._columns[column_name]
        shape = (*array.shape[1:], *(array.dtype[field].shape if field else ()))
        return shape if position is None else shape[1:]

    def get_entry_count(self, column_name: str) -> int:
        return self._columns[column_name].array.shape[0] or 0

    def get_split_points(self, column_name: str) -> list[int]:
        array = self._columns[column_name].array
        if array.storage_length is None:
            return [0]
        return list(range(0, self.get_entry_count(column_name), _compute_batch_size([array])))

    def read_batches(self, column_names: list[str], entries: range) -> Iterator[ColumnBatch]:
        columns = {name: self._columns[name] for name in column_names}
        arrays = list(dict.fromkeys(column.array for column in columns.values()))
        batch_size = _compute_batch_size(arrays)
        for aligned_start in range(
            entries.start // batch_size * batch_size, entries.stop, batch_size
        ):
            start, stop = (
                max(aligned_start, entries.start),
                min(aligned_start + batch_size, entries.stop),
            )
            blocks = {array: array.read_entries(start, stop) for array in arrays}
            values = {
                name: _select_values(blocks[column.array], column)
                for name, column in columns.items()
            }
            yield ColumnBatch(values, stop / self.get_entry_count(column_names[0]))


def _compute_batch_size(arrays: list[StoredArray]) -> int:
    """A batch that stays in the CPU cache, in multiples of the first array's `storage_length`."""
    batch_size = max(CHUNK_PARTICLES // max(sum(array.entry_size for array in arrays), 1), 1)
    storage_length = arrays[0].storage_length or 1
    # The library caches a larger unit of storage between batches.
    return batch_size // storage_length * storage_length or batch_size


def _select_values(block: ColumnValues, column: ArrayColumn) -> ColumnValues:
    values = block if column.field is None else block[column.field]
    return values if column.position is None else values[:, column.position]
