"""CSV and other delimited text. Output has one row for each event, jet or particle."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import awkward as ak
import numpy as np
import pyarrow.csv

from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.io.adapters.block_source import read_wide_table
from jetanneal.io.adapters.particle_rows import (
    RowBlock,
    find_required_columns,
    group_rows,
    resolve_row_schema,
)
from jetanneal.io.column_names import has_momentum_columns
from jetanneal.io.compression import open_decompressed
from jetanneal.io.conventions import apply_output_metadata
from jetanneal.io.file_schema import FileSchema, InputWarning
from jetanneal.io.input_files import InputFile
from jetanneal.io.metadata_file import read_metadata_file
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.scanning.blocks import read_blocks
from jetanneal.io.schema import Columns, Reader, find_list_columns
from jetanneal.io.text.dialect import Dialect, is_number
from jetanneal.io.text.event_boundaries import BoundaryFinder
from jetanneal.io.text.particles import (
    detect_particle_dialect,
    parse_particle_columns,
    parse_wide_columns,
    resolve_names,
    resolve_units,
)
from jetanneal.io.text.rows import Rows, erase_preamble
from jetanneal.io.text.table import parse_table
from jetanneal.validation import require_choice

_FORMULA_PREFIX = re.compile(r"\s*[=+\-@]")
_BOUNDARIES_BY_SEPARATOR = {
    "end": "#END lines",
    "blank": "empty lines",
    "comment": "comment lines",
    "none": "all rows are one event",
}
# The tokenizer has 32-bit offsets.
_MAX_TABLE_BYTES = 2000 << 20
_OTHER_WEIGHT_PREFIX = "other_weights_"
_TAIL_BYTES = 1 << 16
_LAST_NUMBER = re.compile(rb"\d(\.\d*(?:[eE][+-]?\d*)?)?$")
# With fewer rows to compare, a short last number is no evidence of truncation.
_FORMAT_ROW_COUNTS = range(10, 100)


def read_events(file: InputFile, options: ReadOptions) -> Reader:
    options.require_default_collection()
    if options.event_separator is not None:
        require_choice("event_separator", options.event_separator, _BOUNDARIES_BY_SEPARATOR)
    with open_decompressed(file.local_path) as stream:
        dialect = detect_particle_dialect(next(read_blocks(stream.file))[0])
    names = resolve_names(dialect, options)
    is_wide = not has_momentum_columns(names)
    with closing(
        (_read_wide_table if is_wide else _read_particle_rows)(file, dialect, names, options)
    ) as reader:
        schema = next(reader)
        assert isinstance(schema, FileSchema), "a reader yields its schema first"
        # A compressed stream has its own check for truncation.
        if not stream.is_compressed and _has_unterminated_number(file.local_path):
            notice = "the last line has no line break, so its last number may be truncated"
            schema = replace(schema, notices=(*schema.notices, notice))
        if metadata := read_metadata_file(file.local_path):
            # CSV output keeps a row for an event that is None.
            schema = replace(apply_output_metadata(schema, metadata), has_null_events=False)
        if len(schema.other_weight_names) != len(_find_weight_columns(names)):
            schema = replace(schema, other_weight_names=())
        yield schema
        yield from reader


def _has_unterminated_number(path: Path) -> bool:
    """Whether the file may be cut inside its last number. Raises if its fixed format shows that."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        lines = file.read().split(b"\n")
    if b"#" in lines[-1] or not _LAST_NUMBER.search(lines[-1][-40:]):
        return False
    numbers = (
        _LAST_NUMBER.search(line[-40:])
        for line in lines[-_FORMAT_ROW_COUNTS.stop :]
        if b"#" not in line
    )
    *lengths, last_length = [len(number[1] or b"") for number in numbers if number]
    if len(lengths) in _FORMAT_ROW_COUNTS and last_length < min(lengths) == max(lengths):
        raise FileFormatError("the last line is truncated: it has fewer decimals than all others")
    return True


def _iterate_rows(file: InputFile, dialect: Dialect) -> Iterator[tuple[Rows, float, bool]]:
    """Yield the rows of each block, the progress, and whether the block is the last."""
    first_line, tokenizer = 1, dialect.build_tokenizer(has_comments=True)
    with open_decompressed(file.local_path) as stream:
        for index, (block, is_last) in enumerate(read_blocks(stream.file)):
            if index == 0:
                erase_preamble(block, dialect)
            rows = Rows(block, dialect, tokenizer, first_line)
            yield rows, stream.get_progress(), is_last
            first_line += int(np.count_nonzero(rows.fields.text == ord("\n")))


def _find_positions(required_names: list[str], names: list[str]) -> dict[str, int]:
    name_counts = Counter(name.lower() for name in names)
    for name in required_names:
        if name_counts[name.lower()] > 1:
            raise SchemaError(f"duplicate column name {name}")
    positions = {name: position for position, name in enumerate(names)}
    return {name: positions[name] for name in required_names}


def _read_particle_rows(
    file: InputFile, dialect: Dialect, names: list[str], options: ReadOptions
) -> Reader:
    schema = resolve_row_schema("text", list(filter(None, names)), options)
    schema, divisors = resolve_units(dialect, names, schema, options)
    if schema.event_number is None:
        boundaries = _BOUNDARIES_BY_SEPARATOR.get(options.event_separator or "")
        schema = replace(schema, event_boundaries=boundaries or "#END lines, if any")
    weight_names = _find_weight_columns(names)
    event_columns = schema.event_columns | {name: name for name in weight_names}
    row_schema = replace(schema, event_columns=event_columns)
    positions = _find_positions(find_required_columns(names, row_schema), names)
    unused_names = [name for name in names if name not in positions]
    finder = BoundaryFinder(options.event_separator, bool(schema.event_number), unused_names)

    def parse_blocks() -> Iterator[RowBlock]:
        for rows, progress, is_last in _iterate_rows(file, dialect):
            columns = parse_particle_columns(rows, positions, schema)
            columns |= {name: columns[name] / divisor for name, divisor in divisors.items()}
            yield RowBlock(columns, progress, finder.find_event_ends(rows, is_last))

    yield schema
    for events in group_rows(parse_blocks(), row_schema, options):
        if weight_names:
            weights = np.column_stack([events.headers[name] for name in weight_names])
            events.headers["other_weights"] = ak.from_regular(weights)
        yield events
    if finder.lacks_last_marker:
        yield InputWarning(
            "the last event has no #END line, so the file may be truncated; specify "
            "event_separator='end' if #END stands only between events"
        )


def _find_weight_columns(names: list[str]) -> list[str]:
    return [name for name in names if name.startswith(_OTHER_WEIGHT_PREFIX)]


def _read_wide_table(
    file: InputFile, dialect: Dialect, names: list[str], options: ReadOptions
) -> Reader:
    def parse_blocks(required_names: list[str]) -> Iterator[RowBlock]:
        positions = _find_positions(required_names, names)
        for rows, progress, _ in _iterate_rows(file, dialect):
            yield RowBlock(parse_wide_columns(rows, positions), progress)

    if dialect.units:
        raise SchemaError("a wide table has a line of units: remove it, and specify units=")
    return read_wide_table("text", list(filter(None, names)), parse_blocks, options)


def read_table(file: InputFile, list_column: str | None = None) -> Columns:
    """Text has no lists, so `list_column` has no effect."""
    text = bytearray()
    with open_decompressed(file.local_path) as stream:
        for block, _ in read_blocks(stream.file):
            text += block
            if len(text) > _MAX_TABLE_BYTES:
                raise FileFormatError(
                    f"a text table exceeds the limit of {_MAX_TABLE_BYTES >> 20} MiB: use Parquet"
                )
    return parse_table(text)


def require_storable(events: ak.Array) -> None:
    if len(names := find_list_columns(events)) > 1:
        raise ValueError(f"CSV cannot hold both {' and '.join(names)}: write Parquet or ROOT")


def write_events(file: BinaryIO, chunks: Iterator[ak.Array], metadata: dict[str, Any]) -> None:
    """`metadata` is not written here: a comment line would break pandas and spreadsheets."""
    weight_count = len(metadata.get("other_weight_names", ()))
    for index, chunk in enumerate(chunks):
        if "particles" in chunk.fields and "other_weights" in chunk.fields:
            max_count = int(np.max(np.asarray(ak.num(chunk.other_weights)), initial=0))
            if max_count > weight_count and index:
                raise ValueError(
                    "CSV cannot hold a growing number of weights: write Parquet or ROOT"
                )
            weight_count = max(max_count, weight_count)
            weights = ak.fill_none(ak.pad_none(chunk.other_weights, weight_count), np.nan)
            for i in range(weight_count):
                chunk = ak.with_field(chunk, weights[:, i], f"{_OTHER_WEIGHT_PREFIX}{i}")
        table = ak.to_arrow_table(_flatten_to_rows(chunk), extensionarray=False)
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=index == 0))


def _flatten_to_rows(events: ak.Array) -> ak.Array:
    """An event with an empty list keeps one row, which preserves the sum of event weights."""
    columns = {name: events[name] for name in events.fields if events[name].ndim == 1}
    for list_name in find_list_columns(events):
        lists = events[list_name]
        event_indices = np.repeat(np.arange(len(events)), np.maximum(np.asarray(ak.num(lists)), 1))
        columns = {name: values[event_indices] for name, values in columns.items()}
        fields = {list_name.removesuffix("s"): ak.local_index(lists)}
        fields |= {name: lists[name] for name in lists.fields}
        columns |= {name: ak.flatten(ak.pad_none(values, 1)) for name, values in fields.items()}
    return ak.Array(
        {_escape_formula(name): _escape_column(values) for name, values in columns.items()}
    )


def _escape_column(values: ak.Array) -> Any:
    if values.layout.purelist_parameter("__array__") != "string":
        return values
    return np.array([_escape_formula(text) for text in values.to_list()], str)


def _escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula."""
    return f"'{text}" if _FORMULA_PREFIX.match(text) and not is_number(text) else text
