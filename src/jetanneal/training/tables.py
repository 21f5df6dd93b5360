"""Tables with a row of variables for each event or jet, from a file or from its particles."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from jetanneal.array_types import BoolArray
from jetanneal.errors import AmbiguousCollectionError
from jetanneal.events.batch import InvalidPolicy
from jetanneal.io.adapters.columnar import WIDE_TABLE
from jetanneal.io.chunks import can_hold_table, read_chunks
from jetanneal.io.file_schema import InputWarning
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import NO_COLUMN, ReadOptions
from jetanneal.io.schema import Columns, get_row_count
from jetanneal.io.tables import read_metadata, read_table
from jetanneal.jobs.job import Job, detect_input_change
from jetanneal.jobs.progress import ProgressCallback
from jetanneal.training.jet_tables import (
    JET_EVENT_COLUMNS,
    find_jet_column,
    is_jet_table,
    normalise_jet_table,
)
from jetanneal.training.table_settings import is_jet_output

_PROBE_EVENT_COUNT = 20
_PERMISSIVE_OPTIONS: dict[str, Any] = {
    "units": "MeV",
    "status": "all",
    "pdg_id_column": NO_COLUMN,
    "event_weight": NO_COLUMN,
}


class DataSource(NamedTuple):
    """One input file of a data set."""

    file: InputFile
    class_label: str | None
    """The class of every row of the file, or None to read a label column."""
    job: Job | None
    """Computes the variables from particles. None if the file is a table."""

    def read_settings(self) -> dict[str, Any]:
        """The metadata that describes how the variables are computed."""
        return self.job.settings if self.job else read_metadata(self.file)


def is_event_file(file: InputFile, options: ReadOptions) -> bool:
    """Whether `file` contains particles, as opposed to a table of variables.

    A table may also have momentum columns, but several rows for an event only if they are jets.
    """
    if not can_hold_table(file) or options.collection or options.coordinates:
        return True
    if read_metadata(file).keys() & {"definition", "variables"}:
        return False
    # If an option is missing, the reader must report that: particles are not rows of a table.
    for probe_options in (options, replace(options, **_PERMISSIVE_OPTIONS)):
        try:
            return _has_multiparticle_events(file, probe_options)
        except AmbiguousCollectionError:
            return True
        except ValueError:
            continue
    return False


def _has_multiparticle_events(file: InputFile, options: ReadOptions) -> bool:
    with closing(read_chunks(file, replace(options, stop=_PROBE_EVENT_COUNT))) as reader:
        chunks = list(reader)
    schema = chunks[0].schema
    if schema.event_boundaries == WIDE_TABLE or any(
        item.name == "jets" or find_jet_column(item.available_columns)
        for item in schema.collections
    ):
        return False
    particle_counts = ak.concatenate([ak.num(chunk.events.particles) for chunk in chunks])
    return len(particle_counts) > 1 and (ak.max(particle_counts) or 0) > 1


def iterate_table_chunks(
    source: DataSource, report_progress: ProgressCallback
) -> Iterator[Columns]:
    """Yield the scalar columns that `source.job` computes, or else the table in `source.file`."""
    if source.job is None:
        with detect_input_change(source.file):
            table = _read_rows(source.file)
        source.file.require_unchanged()
        yield table
        return
    with closing(source.job.process_file(source.file)) as chunks:
        for chunk in chunks:
            report_progress(chunk.progress)
            for message in chunk.warnings:
                warnings.warn(message, InputWarning, stacklevel=2)
            events = chunk.events
            yield {
                name: np.asarray(events[name]) for name in events.fields if events[name].ndim == 1
            }


def _read_rows(file: InputFile) -> Columns:
    """The table of `file`. Its rows are the `jets`, unless the events have variables."""
    table = {} if is_jet_output(read_metadata(file)) else read_table(file)
    if table.keys() <= {*JET_EVENT_COLUMNS}:
        table = read_table(file, list_column="jets")
    return normalise_jet_table(table) if is_jet_table(table) else table


def resolve_column_name(name: str, table: Columns) -> str:
    """The key of `table` that equals `name`, or else its unique case-insensitive match."""
    if name in table:
        return name
    matches = [column for column in table if column.casefold() == name.casefold()]
    if len(matches) != 1:
        raise ValueError(f"missing column {name!r}; available columns: {', '.join(table)}")
    return matches[0]


def select_numeric_columns(table: Columns, names: Iterable[str]) -> Columns:
    """The columns `names` of `table`. A non-numeric one raises `ValueError`."""
    columns = {name: table[resolve_column_name(name, table)] for name in names}
    for name, values in columns.items():
        if values.dtype.kind not in "biuf":
            raise ValueError(f"column {name!r} must be numeric, but contains text")
    return columns


def compute_valid_row_mask(
    columns: Columns, invalid: InvalidPolicy, row_noun: str, first_row_index: int = 0
) -> BoolArray:
    """True for rows with no empty or non-finite value. Others raise unless `invalid` is "skip"."""
    valid_mask = np.ones(get_row_count(columns), bool)
    for name, values in columns.items():
        valid_mask &= values != "" if values.dtype.kind == "U" else np.isfinite(values)
        if invalid != "skip" and not valid_mask.all():
            raise ValueError(
                f"column {name!r} is empty, NaN or infinite for {row_noun} "
                f"{first_row_index + valid_mask.argmin()} (zero-based): "
                f'specify invalid="skip" to exclude such {row_noun}s'
            )
    return valid_mask


def get_row_noun(table: Columns) -> str:
    return "jet" if is_jet_table(table) else "event"


def select_rows(table: Columns, row_mask: BoolArray) -> Columns:
    return {name: values[row_mask] for name, values in table.items()}


def concatenate_tables(tables: list[Columns]) -> Columns:
    """Concatenate the columns that are common to all `tables`."""
    common_names = [name for name in tables[0] if all(name in table for table in tables)]
    return {name: np.concatenate([table[name] for table in tables]) for name in common_names}
