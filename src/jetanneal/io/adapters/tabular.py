"""A table of scalar columns from a `ColumnSource`."""

from typing import Any

import numpy as np

from jetanneal.errors import SchemaError
from jetanneal.io.column_source import ColumnSource, convert_to_numpy, flatten_lists
from jetanneal.io.schema import Columns


def read_scalar_columns(source: ColumnSource, list_column: str | None) -> Columns:
    """One row for each entry, or for each record of `list_column` if `source` has it."""
    shapes = {name: source.get_entry_shape(name) for name in source.column_names}
    scalar_names = [name for name, shape in shapes.items() if shape == ()]
    prefixes = (f"{list_column}.", f"{list_column}_") if list_column else ()
    list_names = [name for name in shapes if shapes[name] == (None,) and name.startswith(prefixes)]
    names = [*scalar_names, *list_names]
    entry_counts = {source.get_entry_count(name) for name in names}
    if len(entry_counts) != 1:
        raise SchemaError(f"expected scalar columns of one length, found {sorted(entry_counts)}")
    arrays = source.read_head(names, entry_counts.pop())
    if not arrays:
        return dict.fromkeys(scalar_names, np.empty(0))
    columns: dict[str, Any] = {name: convert_to_numpy(arrays[name]) for name in scalar_names}
    if list_column is None or not list_names:
        return columns
    lists = {name[len(list_column) + 1 :]: flatten_lists(arrays[name]) for name in list_names}
    counts = next(iter(lists.values())).counts
    columns = {name: np.repeat(values, counts) for name, values in columns.items()}
    item_indices = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    columns[list_column.removesuffix("s")] = item_indices
    return columns | {name: convert_to_numpy(entry.values) for name, entry in lists.items()}
