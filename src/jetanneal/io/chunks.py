"""Reading one file in chunks, each with the file's schema."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import awkward as ak

from jetanneal.io.event_records import build_empty_events
from jetanneal.io.file_schema import FileSchema, InputWarning
from jetanneal.io.formats.registry import detect_format
from jetanneal.io.input_files import InputFile, build_input_file
from jetanneal.io.particle_selection import build_selected_events
from jetanneal.io.paths import PathLike, add_path_to_errors
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import RawEvents, SplitPoint, concatenate_chunks
from jetanneal.io.schema_checks import resolve_value_dependent_roles


class Chunk(NamedTuple):
    """Consecutive events of one file."""

    events: ak.Array
    first: int
    """The index in the file of the first event."""
    progress: float
    """The fraction of the file that has been read."""
    schema: FileSchema
    warnings: tuple[str, ...] = ()
    """The messages, with the file's name, that arose since the previous chunk."""


def read_chunks(
    path: PathLike, options: ReadOptions, other_collections: Mapping[str, ReadOptions] | None = None
) -> Generator[Chunk]:
    """Yield the selected events of one file. There is at least one chunk; the last may be empty.

    Args:
        path: The file, usually an `InputFile`.
        options: The selection of events and particles.
        other_collections: Further list fields of each event, with the options that select their
            particles. The event range is that of `options`.
    """
    file = build_input_file(path)
    with ExitStack() as stack:
        chunks: Iterator[Chunk] = stack.enter_context(closing(_read_collection(file, options)))
        for name, other_options in (other_collections or {}).items():
            other_options = replace(
                other_options,
                start=options.start,
                stop=options.stop,
                start_offset=options.start_offset,
            )
            other_chunks = stack.enter_context(closing(_read_collection(file, other_options)))
            chunks = _add_collection(chunks, name, other_chunks)
        yield from chunks


def read_file_schema(path: PathLike, options: ReadOptions) -> FileSchema:
    """The schema of every chunk of `read_chunks`, for any event range."""
    with closing(read_chunks(path, replace(options, start=0, stop=1, start_offset=None))) as chunks:
        return next(chunks).schema


def find_split_points(path: PathLike, options: ReadOptions) -> list[SplitPoint]:
    """The ascending points, from event 0 on, at which reading can start."""
    file = build_input_file(path)
    with add_path_to_errors(file):
        file_format = detect_format(file)
        if file_format.find_split_points is None:
            return [SplitPoint(0)]
        return [SplitPoint(0), *file_format.find_split_points(file, options)[1:]]


def can_hold_table(path: PathLike) -> bool:
    """Whether the format of `path` can store a table with one row for each event."""
    file = build_input_file(path)
    with add_path_to_errors(file):
        return detect_format(file).read_table is not None


def _read_collection(file: InputFile, options: ReadOptions) -> Generator[Chunk]:
    event_index = options.start
    warnings: list[str] = []
    with add_path_to_errors(file):
        open_reader = partial(detect_format(file).read_events, file)
        with closing(open_reader(options)) as reader:
            schema = next(reader)
            assert isinstance(schema, FileSchema), "a reader yields its schema first"
            schema = _apply_units_option(schema, options)
            for item in reader:
                if isinstance(item, InputWarning):
                    warnings.append(f"{file}: {item}")
                    continue
                assert isinstance(item, RawEvents)
                if event_index == options.start:
                    schema = resolve_value_dependent_roles(schema, item, options, open_reader)
                events = build_selected_events(item, schema, options, event_index)
                yield Chunk(events, event_index, item.progress, schema, tuple(warnings))
                warnings.clear()
                event_index += len(events)
    file.require_unchanged()
    if event_index == options.start or warnings:
        events = build_empty_events(options.columns, options.event_columns)
        yield Chunk(events, event_index, 1.0, schema, tuple(warnings))


def _apply_units_option(schema: FileSchema, options: ReadOptions) -> FileSchema:
    if schema.units is None or options.units in (None, schema.units):
        return replace(schema, units=schema.units or options.units)
    notice = f"units={options.units!r} does not apply: the file states {schema.units}"
    return replace(schema, notices=(*schema.notices, notice))


def _add_collection(
    chunks: Iterator[Chunk], name: str, other_chunks: Iterator[Chunk]
) -> Iterator[Chunk]:
    """Add the particles of `other_chunks`, whose boundaries may differ, as the field `name`."""
    pending = next(other_chunks).events.particles
    for chunk in chunks:
        event_count = len(chunk.events)
        while len(pending) < event_count:
            other_chunk = next(other_chunks, None)
            if other_chunk is None:
                raise ValueError(f"collection {name} has fewer events than the particles")
            pending = concatenate_chunks([pending, other_chunk.events.particles])
        yield chunk._replace(events=ak.with_field(chunk.events, pending[:event_count], name))
        pending = pending[event_count:]
