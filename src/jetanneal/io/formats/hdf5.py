"""HDF5, through h5py. Output has one dataset for each column, and a group for each record."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

import awkward as ak
import h5py
import hdf5plugin  # noqa: F401 - registers the Blosc filter, which pandas files use
import numpy as np

from jetanneal.io.adapters import columnar
from jetanneal.io.adapters.array_source import ArraySource
from jetanneal.io.adapters.tabular import read_scalar_columns
from jetanneal.io.column_source import flatten_lists
from jetanneal.io.conventions import apply_output_metadata
from jetanneal.io.event_records import flatten_constituents
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.formats.hdf5_arrays import find_columns
from jetanneal.io.input_files import InputFile
from jetanneal.io.library_errors import translate_library_errors
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import Columns, Reader, SplitPoint

_STORAGE_CHUNK_BYTES = 1 << 18
# Holds the compressed chunks that one batch spans, so that each is decoded once.
_READ_CACHE_BYTES = 32 << 20


def read_events(file: InputFile, options: ReadOptions) -> Reader:
    with _open_file(file) as hdf5_file:
        schema = apply_output_metadata(FileSchema("HDF5", ()), _parse_metadata(hdf5_file))
        source, options = _select_source(hdf5_file, options)
        yield from columnar.read_events(source, schema, options)


def find_split_points(file: InputFile, options: ReadOptions) -> list[SplitPoint]:
    with _open_file(file) as hdf5_file:
        return columnar.find_split_points(*_select_source(hdf5_file, options))


def read_table(file: InputFile, list_column: str | None = None) -> Columns:
    with _open_file(file) as hdf5_file:
        return read_scalar_columns(ArraySource(find_columns(hdf5_file)), list_column)


def read_metadata(file: InputFile) -> dict[str, Any]:
    with _open_file(file) as hdf5_file:
        return _parse_metadata(hdf5_file)


@contextmanager
def _open_file(file: InputFile) -> Iterator[Any]:
    with translate_library_errors("HDF5"):
        hdf5_file = h5py.File(
            file.local_path, locking=False, rdcc_nbytes=_READ_CACHE_BYTES, rdcc_w0=1
        )
    with hdf5_file:
        yield hdf5_file


def _select_source(hdf5_file: Any, options: ReadOptions) -> tuple[ArraySource, ReadOptions]:
    """The columns, and `options` with an HDF5 path in `collection` converted to their names."""
    source = ArraySource(find_columns(hdf5_file))
    if options.collection is None:
        return source, options
    name = options.collection.strip("/").replace("/", ".")
    with translate_library_errors("HDF5"):
        is_table = "pandas_type" in getattr(hdf5_file.get(options.collection), "attrs", ())
    # The key of a single pandas table is not part of its column names.
    is_table_key = is_table and not any(
        f"{column}.".startswith(f"{name}.") for column in source.column_names
    )
    return source, replace(options, collection=None if is_table_key else name)


def _parse_metadata(hdf5_file: Any) -> dict[str, Any]:
    with translate_library_errors("HDF5"):
        return dict(json.loads(hdf5_file.attrs.get("jetanneal", "{}")))


def write_events(file: BinaryIO, chunks: Iterator[ak.Array], metadata: dict[str, Any]) -> None:
    # Without a chunk cache, memory does not grow with the number of datasets.
    with h5py.File(file, "w", track_order=True, rdcc_nbytes=0) as hdf5_file:
        hdf5_file.attrs["jetanneal"] = json.dumps(metadata)
        for chunk in chunks:
            for name, values in _iterate_datasets(chunk, ""):
                _append_values(hdf5_file, name, values)


def _iterate_datasets(records: ak.Array, prefix: str) -> Iterator[tuple[str, Any]]:
    for name in records.fields:
        column = records[name]
        if not column.fields:
            yield prefix + name, _convert_column(column)
        else:
            yield from _iterate_datasets(flatten_constituents(column), f"{prefix}{name}/")


def _convert_column(column: ak.Array) -> Any:
    """A NumPy array, in which a string or a variable-length list is an object."""
    if column.layout.parameter("__array__") == "string":
        return np.array(column.to_list(), h5py.string_dtype())
    if column.layout.purelist_isregular:
        return np.ascontiguousarray(ak.to_numpy(column, allow_missing=False))
    counts, values = flatten_lists(column)
    lists = np.split(np.asarray(values), np.cumsum(counts)[:-1])
    return np.fromiter(lists, h5py.vlen_dtype(values.dtype), len(counts))


def _append_values(hdf5_file: Any, name: str, values: Any) -> None:
    entry_shape = values.shape[1:]
    if name not in hdf5_file:
        entry_bytes = max(math.prod(entry_shape) * values.itemsize, 1)
        chunk_length = max(min(_STORAGE_CHUNK_BYTES // entry_bytes, len(values)), 1)
        hdf5_file.create_dataset(
            name,
            (0, *entry_shape),
            values.dtype,
            maxshape=(None, *(length or None for length in entry_shape)),
            chunks=(chunk_length, *(length or 1 for length in entry_shape)),
        )
    dataset = hdf5_file[name]
    start = len(dataset)
    dataset.resize(start + len(values), axis=0)
    if values.size:
        # Assignment would take lists of equal length for a further axis.
        dataset.write_direct(values, dest_sel=np.s_[start:])
