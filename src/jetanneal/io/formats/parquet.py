"""Parquet, through pyarrow. Output has one row for each event, nested as in memory."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import awkward as ak
import pyarrow.parquet as pq

from jetanneal.io.adapters import columnar
from jetanneal.io.adapters.tabular import read_scalar_columns
from jetanneal.io.conventions import apply_output_metadata, find_convention
from jetanneal.io.formats.parquet_source import ParquetSource
from jetanneal.io.input_files import InputFile
from jetanneal.io.library_errors import translate_library_errors
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import Columns, Reader, SplitPoint

# Without a buffer pyarrow loads a complete row group, and Awkward writes one row group per file.
_BUFFER_BYTES = 1 << 16


def read_events(file: InputFile, options: ReadOptions) -> Reader:
    with _open_file(file) as parquet_file:
        source = ParquetSource(parquet_file, file)
        schema = find_convention("Parquet", source.column_names, options)
        schema = apply_output_metadata(schema, _parse_metadata(parquet_file))
        yield from columnar.read_events(source, schema, options)


def find_split_points(file: InputFile, options: ReadOptions) -> list[SplitPoint]:
    with _open_file(file) as parquet_file:
        return columnar.find_split_points(ParquetSource(parquet_file, file), options)


def read_table(file: InputFile, list_column: str | None = None) -> Columns:
    with _open_file(file) as parquet_file:
        return read_scalar_columns(ParquetSource(parquet_file, file), list_column)


def read_metadata(file: InputFile) -> dict[str, Any]:
    with _open_file(file) as parquet_file:
        return _parse_metadata(parquet_file)


def write_events(file: BinaryIO, chunks: Iterator[ak.Array], metadata: dict[str, Any]) -> None:
    try:
        ak.to_parquet_row_groups(
            (ak.Array(chunk, attrs={"jetanneal": metadata}) for chunk in chunks),
            file.name,
            # Compression costs time and reduces floating-point momenta by only a few percent.
            compression=None,
            parquet_metadata_statistics=False,
            parquet_compliant_nested=True,
        )
    except RuntimeError as error:
        # On a full disk pyarrow raises again while closing, which masks the original OSError.
        if isinstance(error.__context__, OSError):
            raise error.__context__ from None
        raise


@contextmanager
def _open_file(file: InputFile) -> Iterator[pq.ParquetFile]:
    with translate_library_errors("Parquet"):
        # pyarrow reads a path without holding the interpreter lock.
        source = file.open() if file.is_remote else file.local_path
        parquet_file = pq.ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    with parquet_file:
        yield parquet_file


def _parse_metadata(parquet_file: pq.ParquetFile) -> dict[str, Any]:
    with translate_library_errors("Parquet"):
        attributes = (parquet_file.schema_arrow.metadata or {}).get(b"AWKWARD_ATTRS", "{}")
        return dict(json.loads(attributes).get("jetanneal", {}))
