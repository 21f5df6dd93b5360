"""A chunk processor with the options for reading its input."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import awkward as ak

from jetanneal.errors import EventError
from jetanneal.events.nesting import build_records, mask_values
from jetanneal.io.chunks import Chunk, read_chunks
from jetanneal.io.event_records import build_empty_events
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.input_files import InputFile
from jetanneal.io.prefetch import prefetch_items
from jetanneal.io.read_options import ReadOptions
from jetanneal.jobs.processors import (
    ChunkProcessor,
    compute_missing_mask,
    count_items,
    fill_missing_lists,
)
from jetanneal.validation import require_count

_SAMPLE_EVENT_COUNT = 5
# These read options do not affect the output.
_UNRECORDED_OPTIONS = ("timeout", "start_offset")


@dataclass(frozen=True)
class Job:
    """Applies `processor` to the events that `read_options` selects, on `threads` threads."""

    processor: ChunkProcessor
    read_options: ReadOptions
    threads: int | None = None
    has_null_events: bool = False
    """Whether some input has None events, so that the output's lists have an option type."""

    def __post_init__(self) -> None:
        if self.threads is not None:
            require_count("threads", self.threads)

    @property
    def settings(self) -> dict[str, Any]:
        """The metadata that the output file records."""
        options = asdict(self.read_options)
        selection = {name: options[name] for name in options if name not in _UNRECORDED_OPTIONS}
        return {**self.processor.settings, "selection": selection}

    def inspect_file(self, file: InputFile) -> FileSchema:
        """The schema of `file`, with the processor's notices. An unsuitable file raises."""
        options = self.read_options
        # An event outside the selected range must not cause an error.
        stop = 1 if options.start else min(options.stop or _SAMPLE_EVENT_COUNT, _SAMPLE_EVENT_COUNT)
        sample_options = replace(options, start=0, stop=stop)
        with detect_input_change(file), closing(read_chunks(file, sample_options)) as chunks:
            sample = next(chunks)
            notices = self.processor.check_input(file, options, sample)
        return replace(sample.schema, notices=(*sample.schema.notices, *notices))

    def bind_schemas(self, schemas: Sequence[FileSchema]) -> Job:
        """This job, with the parameters that the `schemas` of all its inputs determine."""
        return replace(
            self,
            processor=self.processor.bind_schemas(schemas),
            has_null_events=any(schema.has_null_events for schema in schemas),
        )

    def compute_output_schema(self) -> ak.Array:
        """The output for zero events. This also fills the kernel cache for worker processes."""
        options = self.processor.extend_read_options(self.read_options)
        events = build_empty_events(options.columns, options.event_columns)
        for name in self.processor.build_other_collections(self.read_options):
            events[name] = build_empty_events().particles
        return self._process_events(events)

    def process_file(self, file: InputFile) -> Generator[Chunk]:
        """Yield the chunks of `file`, with the processor's columns replacing `particles`."""
        chunks = read_chunks(
            file,
            self.processor.extend_read_options(self.read_options),
            self.processor.build_other_collections(self.read_options),
        )
        with (
            detect_input_change(file),
            closing(chunks if self.threads == 1 else prefetch_items(chunks)) as input_chunks,
        ):
            for chunk in input_chunks:
                try:
                    yield chunk._replace(events=self._process_events(chunk.events))
                except EventError as error:
                    file_error = EventError((chunk.first + error.event_index[0],), error.cause)
                    raise ValueError(f"{file}: {file_error}") from error

    def _process_events(self, events: ak.Array) -> ak.Array:
        collection_names = {"particles", *self.processor.build_other_collections(self.read_options)}
        headers = {name: events[name] for name in events.fields if name not in collection_names}
        columns = self.processor.compute_columns(events, self.threads)
        if self.has_null_events:
            valid_mask = ~compute_missing_mask(events.particles)
            for name, values in columns.items():
                if values.ndim > 1:
                    columns[name] = mask_values(fill_missing_lists(values), valid_mask)
        for name in headers.keys() & columns.keys():
            raise ValueError(f"event_columns= cannot keep {name}, which is an output column")
        return ak.Array(
            build_records(headers | {"n_particles": count_items(events.particles)} | columns)
        )


@contextmanager
def detect_input_change(file: InputFile) -> Iterator[None]:
    """If the block fails because `file` was modified, report that, and not a corrupt file."""
    try:
        yield
    except ValueError:
        file.require_unchanged()
        raise
