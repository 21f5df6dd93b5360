"""Named columns that can be read in ranges of entries: the interface of every binary format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from jetanneal.array_types import Int64Array

type EntryShape = tuple[int | None, ...]
"""The shape of one entry of a column. None is a variable length."""
type ColumnValues = ak.Array | np.ndarray[Any, Any]


class ColumnBatch(NamedTuple):
    """Consecutive entries."""

    columns: dict[str, ColumnValues]
    progress: float
    """The fraction of the entries that has been read."""


class ColumnSource(ABC):
    """A ROOT tree, a Parquet file, or the arrays of a NumPy or HDF5 file."""

    column_names: list[str]

    @abstractmethod
    def get_entry_shape(self, column_name: str) -> EntryShape:
        """() for a number, (None,) for a list, (200, 4) for a padded array, and so on."""

    @abstractmethod
    def get_entry_count(self, column_name: str) -> int:
        """The length of the column. The arrays of one file can differ in it."""

    @abstractmethod
    def read_batches(self, column_names: list[str], entries: range) -> Iterator[ColumnBatch]:
        """Yield the non-empty range `entries` of the columns, in batches of bounded size."""

    def get_split_points(self, column_name: str) -> list[int]:
        """The entry indices at which reading can start without decoding earlier entries."""
        return [0]

    def has_null_entries(self, column_name: str) -> bool:
        return False

    def is_padded(self, column_name: str) -> bool:
        """Whether a particle of zero momentum in this column is padding."""
        return self.get_entry_shape(column_name) != (None,)

    def read_head(self, column_names: list[str], entry_count: int) -> dict[str, ColumnValues]:
        """At most the first `entry_count` entries, or {} if there are none."""
        entries = range(min(entry_count, self.get_entry_count(column_names[0])))
        batches = (
            [batch.columns for batch in self.read_batches(column_names, entries)] if entries else []
        )
        if len(batches) < 2:
            return batches[0] if batches else {}
        return {name: ak.concatenate([batch[name] for batch in batches]) for name in column_names}


class DerivedColumn(NamedTuple):
    input_names: tuple[str, ...]
    entry_shape: EntryShape
    compute_values: Callable[..., ColumnValues]
    """Takes a batch of each input column."""
    is_padded: bool = True


class DerivedSource(ColumnSource):
    """`source` with further columns that are computed from its own."""

    def __init__(self, source: ColumnSource, columns: Mapping[str, DerivedColumn]) -> None:
        self._source, self._columns = source, columns
        self.column_names = list(dict.fromkeys([*columns, *source.column_names]))

    def get_entry_shape(self, column_name: str) -> EntryShape:
        if column_name in self._columns:
            return self._columns[column_name].entry_shape
        return self._source.get_entry_shape(column_name)

    def get_entry_count(self, column_name: str) -> int:
        return self._source.get_entry_count(self._get_input_names(column_name)[0])

    def get_split_points(self, column_name: str) -> list[int]:
        return self._source.get_split_points(self._get_input_names(column_name)[0])

    def has_null_entries(self, column_name: str) -> bool:
        return self._source.has_null_entries(self._get_input_names(column_name)[0])

    def is_padded(self, column_name: str) -> bool:
        if column_name in self._columns:
            return self._columns[column_name].is_padded
        return self._source.is_padded(column_name)

    def read_batches(self, column_names: list[str], entries: range) -> Iterator[ColumnBatch]:
        input_names = [name for output in column_names for name in self._get_input_names(output)]
        for inputs, progress in self._source.read_batches(
            list(dict.fromkeys(input_names)), entries
        ):
            columns = {name: self._compute_column(name, inputs) for name in column_names}
            yield ColumnBatch(columns, progress)

    def _get_input_names(self, column_name: str) -> tuple[str, ...]:
        column = self._columns.get(column_name)
        return column.input_names if column else (column_name,)

    def _compute_column(self, name: str, inputs: dict[str, ColumnValues]) -> ColumnValues:
        if (column := self._columns.get(name)) is None:
            return inputs[name]
        return column.compute_values(*(inputs[input_name] for input_name in column.input_names))


class FlatLists(NamedTuple):
    counts: Int64Array
    values: Any
    """A masked array, if a value is None."""


def flatten_lists(lists: ColumnValues) -> FlatLists:
    """The lengths and values of `lists`. A list that is None is empty."""
    if isinstance(lists, np.ndarray):
        counts = np.full(len(lists), lists.shape[1])
        return FlatLists(counts, lists.reshape(counts.sum(), *lists.shape[2:]))
    layout = lists.layout
    if layout.is_option:
        valid_mask = np.asarray(layout.mask_as_bool(valid_when=True))
        counts = np.zeros(len(layout), np.int64)
        counts[valid_mask], values = flatten_lists(ak.Array(layout.project()))
        return FlatLists(counts, values)
    # Equivalent, without the fixed cost of Awkward's high-level functions.
    layout = (layout.to_RegularArray() if layout.is_numpy else layout).to_ListOffsetArray64(True)
    offsets = np.asarray(layout.offsets)
    return FlatLists(np.diff(offsets), layout.content[: offsets[-1]].to_backend_array())


def convert_to_numpy(column: ColumnValues) -> Any:
    """`column` as a NumPy array, with NaN for a missing number and "" for a missing string."""
    values = column if isinstance(column, np.ndarray) else ak.to_numpy(column)
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return (
        np.ma.filled(values, "")
        if values.dtype.kind == "U"
        else np.ma.filled(values.astype(float), np.nan)
    )
