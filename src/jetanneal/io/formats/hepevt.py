"""HEPEVT text: a header line with the particle count, then a line or two for each particle."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from jetanneal.array_types import Int64Array
from jetanneal.errors import FileFormatError
from jetanneal.io.adapters.event_stream import (
    STATUS_BY_COLLECTION,
    EventLines,
    merge_blocks,
    parse_beams,
    parse_particles,
    resolve_particles,
)
from jetanneal.io.compression import InputStream, open_decompressed
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.scanning.blocks import read_blocks
from jetanneal.io.scanning.fields import Fields, Tokenizer
from jetanneal.io.schema import RawEvents, Reader

# Geant4: status pdg_id daughter daughter px py pz mass
_SHORT_POSITIONS = {"status": 0, "pdg_id": 1, "px": 4, "py": 5, "pz": 6, "mass": 7}
# HepMC3 and LArSoft: status pdg_id mother mother daughter daughter px py pz E mass [x y z t]
_LONG_POSITIONS = {"status": 0, "pdg_id": 1, "px": 6, "py": 7, "pz": 8, "E": 9}
_POSITIONS_BY_FIELD_COUNT = {8: _SHORT_POSITIONS, 11: _LONG_POSITIONS, 15: _LONG_POSITIONS}
# A header is `[[E] number] particle_count`. HepMC3 writes each position on a line of its own.
_MAX_HEADER_FIELD_COUNT, _POSITION_FIELD_COUNT = 3, 4
_BEFORE_LAST_HEADER = re.compile(
    rb".*\n(?=[ \t]*+(?:E[ \t]++)?(?:-?\d++[ \t\r]*+){1,2}\n)", re.DOTALL
)
_BEAM_STATUS = 4


def read_events(file: InputFile, options: ReadOptions) -> Reader:
    with open_decompressed(file.local_path) as stream:
        event_blocks = _scan_events(stream.file)
        first_block = next(event_blocks)
        field_counts = first_block.fields.field_counts
        header_size = field_counts[first_block.bounds[0]]
        particle_size = field_counts[np.argmax(field_counts > _POSITION_FIELD_COUNT)]
        positions = _POSITIONS_BY_FIELD_COUNT.get(particle_size, _LONG_POSITIONS)
        collection = resolve_particles(positions, STATUS_BY_COLLECTION, options)
        first_event = first_block.select_range(0, 1)
        with first_event.add_event_to_errors():
            lines = _find_particle_lines(first_event, header_size, particle_size)
            status = first_event.fields.parse_integers(first_event.locate_fields(lines, 0))
            beams = parse_beams(first_event, lines[status == _BEAM_STATUS], positions)
        if options.units == "MeV" and beams.get("collision_energy"):
            beams["collision_energy"] /= 1000
        schema = FileSchema(
            "HEPEVT",
            (collection,),
            event_boundaries="header lines",
            event_number="the header line" if header_size > 1 else None,
            **beams,
        )
        yield schema
        event_blocks = chain([first_block], event_blocks)
        del first_block, first_event, field_counts
        parsed = _parse_blocks(event_blocks, stream, header_size, particle_size, schema, options)
        yield from merge_blocks(parsed, collection, options, partial(read_events, file))


def _find_last_header(block: bytearray) -> int:
    match = _BEFORE_LAST_HEADER.match(block)
    return match.end() if match else 0


def _scan_events(file: BinaryIO) -> Iterator[EventLines]:
    event_index, tokenizer = 0, Tokenizer()
    for block, _ in read_blocks(file, _find_last_header):
        fields = Fields(block, tokenizer)
        comment_mask = fields.first_bytes == ord("#")
        fields.first_indices = fields.first_indices[~comment_mask]
        fields.field_counts = fields.field_counts[~comment_mask]
        if len(fields.field_counts):
            headers = np.flatnonzero(fields.field_counts <= _MAX_HEADER_FIELD_COUNT)
            if not len(headers) or headers[0]:
                raise FileFormatError(f"event {event_index}: truncated or corrupt: no header line")
            yield EventLines(fields, np.append(headers, len(fields.field_counts)), event_index)
            event_index += len(headers)


def _find_particle_lines(events: EventLines, header_size: int, particle_size: int) -> Int64Array:
    """The particle lines, after a check of the layout and of each declared count."""
    field_counts, headers = events.fields.field_counts, events.bounds[:-1]
    lines = events.find_lines(field_counts > _POSITION_FIELD_COUNT)
    valid_mask = (field_counts[lines] == particle_size) & (
        particle_size in _POSITIONS_BY_FIELD_COUNT
    )
    events.require_lines(valid_mask, lines, "a HEPEVT particle")
    events.require_lines(field_counts[headers] == header_size, headers, "an event's header")
    expected_counts = events.fields.parse_integers(events.locate_fields(headers, header_size - 1))
    events.require_counts(expected_counts, events.count_lines(lines), "particles")
    position_counts = events.count_lines(events.find_lines(field_counts == _POSITION_FIELD_COUNT))
    events.require_counts(expected_counts * (position_counts > 0), position_counts, "positions")
    return lines


def _parse_blocks(
    event_blocks: Iterator[EventLines],
    stream: InputStream,
    header_size: int,
    particle_size: int,
    schema: FileSchema,
    options: ReadOptions,
) -> Iterator[RawEvents]:
    positions = _POSITIONS_BY_FIELD_COUNT.get(particle_size, _LONG_POSITIONS)
    for block in event_blocks:
        if events := block.select_range(options.start, options.stop):
            headers: dict[str, Any] = {
                "other_weights": (np.zeros(len(events), np.int64), np.empty(0))
            }
            with events.add_event_to_errors():
                lines = _find_particle_lines(events, header_size, particle_size)
                particles = parse_particles(
                    events, lines, positions, schema.collections[0], options
                )
                if header_size > 1:
                    indices = events.locate_fields(events.bounds[:-1], header_size - 2)
                    headers["event"] = events.fields.parse_integers(indices)
            yield RawEvents([particles], headers, stream.get_progress())
        if options.stop is not None and block.first_event_index + len(block) >= options.stop:
            return
