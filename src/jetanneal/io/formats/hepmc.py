"""HepMC2 and HepMC3 text: the listings of a file, and its schema."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import BinaryIO

import numpy as np

from jetanneal.errors import FileFormatError
from jetanneal.io.adapters.event_stream import (
    STATUS_BY_COLLECTION,
    EventLines,
    merge_blocks,
    resolve_particles,
)
from jetanneal.io.compression import InputStream, open_decompressed
from jetanneal.io.conventions import apply_output_metadata
from jetanneal.io.file_schema import FileSchema, InputWarning
from jetanneal.io.formats.hepmc_events import HEPMC3_POSITIONS, Listing
from jetanneal.io.formats.hepmc_weights import WeightLayout, unescape_text
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.scanning.blocks import read_blocks
from jetanneal.io.scanning.fields import Fields, Tokenizer
from jetanneal.io.schema import RawEvents, Reader

_LISTING_MARKER = re.compile(r"HepMC::(?:Asciiv3|IO_GenEvent)-(START|END)_EVENT_LISTING")
_METADATA_PREFIX = "T jetanneal\n"


def read_events(file: InputFile, options: ReadOptions) -> Reader:
    collection = resolve_particles(HEPMC3_POSITIONS, STATUS_BY_COLLECTION, options)
    with open_decompressed(file.local_path) as stream:
        items = _scan_listings(stream.file)
        first_item = next(items, None)
        if not isinstance(first_item, Listing):
            yield FileSchema("HepMC", (collection,))
            yield from filter(None, [first_item])
            return
        first_event = replace(first_item, events=first_item.events.select_range(0, 1))
        with first_event.events.add_event_to_errors():
            weight_layout = first_event.resolve_weights(options)
            schema = first_event.resolve_schema(collection, weight_layout)
        yield _apply_recorded_beams(schema, first_item.run_lines)
        if options.start_offset:
            stream.file.seek(options.start_offset)
            items = _scan_listings(stream.file, options.start, first_item.run_lines)
        else:
            items = chain([first_item], items)
        del first_item, first_event
        parsed_items = _parse_listings(items, stream, schema, weight_layout, options)
        yield from merge_blocks(parsed_items, collection, options, partial(read_events, file))


def _parse_listings(
    items: Iterator[Listing | InputWarning],
    stream: InputStream,
    schema: FileSchema,
    weight_layout: WeightLayout,
    options: ReadOptions,
) -> Iterator[RawEvents | InputWarning]:
    for item in items:
        if isinstance(item, InputWarning):
            yield item
            continue
        if events := item.events.select_range(options.start, options.stop):
            with events.add_event_to_errors():
                parsed = replace(item, events=events).parse_events(schema, weight_layout, options)
            yield parsed._replace(progress=stream.get_progress())
        # Scanning on to the next event finds a missing closing line after the last selected one.
        end_index = item.events.first_event_index + len(item.events)
        if options.stop is not None and end_index > options.stop:
            return


def _find_last_event(block: bytearray) -> int:
    return block.rfind(b"\nE ") + 1


def _scan_listings(
    file: BinaryIO, event_index: int = 0, run_lines: list[str] | None = None
) -> Iterator[Listing | InputWarning]:
    """Yield the events between consecutive listing markers and block boundaries.

    `run_lines` is the header of the open listing, or None outside of a listing.
    """
    has_started = run_lines is not None
    tokenizer = Tokenizer()
    for block, _ in read_blocks(file, _find_last_event):
        fields = Fields(block, tokenizer)
        keys = fields.keys
        all_lines = EventLines(fields, np.array([0, len(keys)]), event_index)
        markers = {
            line: match[1]
            for line in np.flatnonzero((fields.first_bytes == ord("H")) & (keys == 0)).tolist()
            if (match := _LISTING_MARKER.match(all_lines.decode_line(line)))
        }
        for start, end in pairwise([-1, *markers, len(keys)]):
            if start in markers:
                if markers[start] == "START" and run_lines is not None:
                    yield _build_unclosed_warning(event_index)
                has_started = True
                run_lines = [] if markers[start] == "START" else None
            event_lines = np.flatnonzero(keys[start + 1 : end] == ord("E")) + start + 1
            bounds = np.append(event_lines, end)
            header_lines = np.arange(start + 1, bounds[0])
            is_outside = run_lines is None
            orphan_mask = (keys[header_lines] == ord("P")) & (fields.field_counts[header_lines] > 9)
            if orphan_mask.any() or (is_outside and has_started and len(event_lines)):
                cause = "events outside of a listing" if is_outside else "no E line"
                raise FileFormatError(f"event {event_index}: truncated or corrupt: found {cause}")
            if run_lines is not None:
                run_lines = [*run_lines, *map(all_lines.decode_line, header_lines)]
                if len(event_lines):
                    yield Listing(EventLines(fields, bounds, event_index), run_lines)
                    event_index += len(event_lines)
    if not has_started:
        raise FileFormatError("truncated or corrupt HepMC file: no START_EVENT_LISTING line")
    if run_lines is not None:
        yield _build_unclosed_warning(event_index)


def _build_unclosed_warning(event_count: int) -> InputWarning:
    return InputWarning(
        f"no END_EVENT_LISTING line after {event_count} events: the file may be truncated"
    )


def _apply_recorded_beams(schema: FileSchema, run_lines: list[str]) -> FileSchema:
    """Use the metadata of `hepmc_writer`, whose events have no beam particles."""
    for text in map(unescape_text, run_lines):
        if text.startswith(_METADATA_PREFIX):
            try:
                recorded = apply_output_metadata(schema, dict(json.loads(text.split("\n")[2])))
                beams = recorded.beams and (int(recorded.beams[0]), int(recorded.beams[1]))
                energy = recorded.collision_energy and float(recorded.collision_energy)
            except (ValueError, LookupError, TypeError, OverflowError) as error:
                raise FileFormatError(f"corrupt metadata in the T line: {error}") from error
            return replace(schema, beams=beams, collision_energy=energy)
    return schema
