"""Les Houches Event files. Their headers are often invalid XML, so tags are scanned as text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from jetanneal.array_types import BoolArray, Float64Array, Int64Array
from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.io.adapters.event_stream import (
    EventLines,
    merge_blocks,
    parse_particles,
    resolve_particles,
)
from jetanneal.io.column_names import match_column_name
from jetanneal.io.compression import InputStream, open_decompressed
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.formats.lhe_header import Header, parse_header, parse_weight_name
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import NO_COLUMN, ReadOptions
from jetanneal.io.scanning.blocks import read_blocks
from jetanneal.io.scanning.fields import Fields, Tokenizer
from jetanneal.io.schema import RawEvents, Reader

# pdg_id status mother mother colour colour px py pz E mass lifetime spin
_POSITIONS = {"pdg_id": 0, "status": 1, "px": 6, "py": 7, "pz": 8, "E": 9}
_POSITIONS |= {"generated_mass": 10, "lifetime": 11, "spin": 12}
_PARTICLE_FIELD_COUNT = 13
# particle_count process weight scale alpha_qed alpha_qcd
_WEIGHT_POSITION, _EVENT_FIELD_COUNT = 2, 6
_EVENT_WEIGHT_NAME = "XWGTUP"
_END_TAG = b"</event>"
_COMMENT_LINE = re.compile(rb"\n[ \t]*+#[^\n]*+")
_XML_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)


@dataclass(frozen=True)
class _TaggedLines:
    """The lines of a block, with each tag on a line of its own."""

    fields: Fields
    tag_mask: BoolArray
    tag_names: list[str]
    tag_indices: Int64Array
    """The entry of `tag_names` for each line that is a tag."""

    def match_tag(self, *names: str) -> BoolArray:
        line_mask = self.tag_mask.copy()
        name_mask = np.array([name in names for name in self.tag_names], bool)
        line_mask[self.tag_mask] = name_mask[self.tag_indices]
        return line_mask


def read_events(file: InputFile, options: ReadOptions) -> Reader:
    collection = resolve_particles(_POSITIONS, ["particles"], options)
    with open_decompressed(file.local_path) as stream:
        blocks = read_blocks(stream.file, _find_last_event_end)
        head, is_last = next(blocks)
        header = parse_header(head)
        event_blocks = _scan_events(chain([(head[header.end_offset :], is_last)], blocks))
        events, lines, _ = first_block = next(event_blocks)
        with events.add_event_to_errors():
            names = _resolve_weight_names(events.select_range(0, 1), lines, header)
        nominal_name = options.event_weight or _EVENT_WEIGHT_NAME
        if nominal_name != NO_COLUMN:
            nominal_name = match_column_name("event_weight", nominal_name, names)
        schema = FileSchema(
            "LHE",
            (collection,),
            "GeV",
            event_boundaries="<event> tags",
            weight=None if nominal_name == NO_COLUMN else nominal_name,
            other_weight_names=tuple(name for name in names if name != nominal_name),
            beams=header.beams,
            collision_energy=header.collision_energy,
            has_cross_section=header.cross_section is not None,
            cross_section=header.cross_section,
        )
        yield schema
        event_blocks = chain([first_block], event_blocks)
        del head, events, lines, first_block
        parsed = _parse_blocks(event_blocks, stream, names, schema, options)
        yield from merge_blocks(parsed, collection, options, partial(read_events, file))


def _find_last_event_end(block: bytearray) -> int:
    """The offset after the last closing tag that is not in an unfinished XML comment."""
    end = block.rfind(_END_TAG)
    if end > 0 and (comment := block.rfind(b"<!--", 0, end)) > block.rfind(b"-->", 0, end):
        end = block.rfind(_END_TAG, 0, comment)
    return end + len(_END_TAG) if end >= 0 else 0


def _split_tags(block: Any, tokenizer: Tokenizer) -> _TaggedLines:
    if b"!" in block:
        block = _XML_COMMENT.sub(b"", block)
    if b"#" in block:
        block = _COMMENT_LINE.sub(b"\n", block)
    fields = Fields(bytearray(block.replace(b"<", b"\n<").replace(b">", b" >\n")), tokenizer)
    tag_mask = fields.first_bytes == ord("<")
    return _TaggedLines(fields, tag_mask, *fields.encode_strings(fields.first_indices[tag_mask]))


def _scan_events(
    blocks: Iterator[tuple[bytearray, bool]],
) -> Iterator[tuple[EventLines, _TaggedLines, Int64Array]]:
    """Yield the events of each block, and their numbers: the index of each group's first event."""
    event_index, group_number, is_closed = 0, None, False
    tokenizer = Tokenizer()
    for block, _ in blocks:
        lines = _split_tags(block, tokenizer)
        starts = np.flatnonzero(lines.match_tag("<event"))
        closing_lines = np.flatnonzero(lines.match_tag("</LesHouchesEvents"))
        end = 0 if is_closed else closing_lines.min(initial=len(lines.tag_mask))
        is_closed |= len(closing_lines) > 0
        events = EventLines(lines.fields, np.append(starts[starts < end], end), event_index)
        numbers = event_index + np.arange(len(events))
        group_lines = np.flatnonzero(lines.match_tag("<eventgroup", "</eventgroup"))
        group_edges = [0, *np.searchsorted(events.bounds[:-1], group_lines), len(events)]
        for i, start in enumerate(group_edges[:-1]):
            if i:
                is_closing = events.decode_line(group_lines[i - 1]).startswith("</")
                group_number = None if is_closing else event_index + start
            if group_number is not None:
                numbers[start : group_edges[i + 1]] = group_number
        if lines.match_tag("</event")[: events.bounds[0]].any():
            raise FileFormatError(f"event {event_index}: truncated or corrupt: no <event> tag")
        yield events, lines, numbers
        event_index += len(events)
        if lines.match_tag("<event", "<LesHouchesEvents")[end:].any():
            raise FileFormatError(
                f"event {event_index}: truncated or corrupt: events follow </LesHouchesEvents>; "
                "read concatenated files separately"
            )
    if not is_closed:
        raise FileFormatError(
            f"event {event_index}: truncated or corrupt: no </LesHouchesEvents> tag"
        )


def _parse_blocks(
    event_blocks: Iterator[tuple[EventLines, _TaggedLines, Int64Array]],
    stream: InputStream,
    names: list[str],
    schema: FileSchema,
    options: ReadOptions,
) -> Iterator[RawEvents]:
    other_mask = np.array([name != schema.weight for name in names])
    for block, lines, numbers in event_blocks:
        if events := block.select_range(options.start, options.stop):
            with events.add_event_to_errors():
                particle_lines = _find_particle_lines(events, lines)
                particles = parse_particles(
                    events, particle_lines, _POSITIONS, schema.collections[0], options
                )
                weights = _parse_weights(events, lines, names)
            for index in np.flatnonzero(particles.counts == 0)[:1]:
                raise SchemaError(
                    f"event {events.first_event_index + index}: no particle has status 1 "
                    "(final state): specify status='all' to read every particle"
                )
            other_weights = weights[:, other_mask]
            headers = {
                "event": numbers[events.first_event_index - block.first_event_index :][
                    : len(events)
                ],
                "weight": weights[:, ~other_mask].prod(axis=1),
                "other_weights": (np.full(len(events), other_mask.sum()), other_weights.ravel()),
            }
            yield RawEvents([particles], headers, stream.get_progress())
        if options.stop is not None and block.first_event_index + len(block) >= options.stop:
            return


def _find_particle_lines(events: EventLines, lines: _TaggedLines) -> Int64Array:
    """The lines that follow each event's first line, after a check of their declared count."""
    fields = events.fields
    end_counts = events.count_lines(events.find_lines(lines.match_tag("</event")))
    events.require_counts(np.ones_like(end_counts), end_counts, "</event> tag")
    first_lines = events.bounds[:-1] + 1
    valid_mask = fields.field_counts[first_lines] >= _EVENT_FIELD_COUNT
    events.require_lines(valid_mask, first_lines, "an event's six numbers")
    particle_mask = (fields.field_counts >= _PARTICLE_FIELD_COUNT) & (
        fields.first_bytes <= ord("9")
    )
    other_lines = np.flatnonzero(~particle_mask)
    counts = other_lines[np.searchsorted(other_lines, first_lines + 1)] - first_lines - 1
    events.require_counts(
        fields.parse_integers(fields.first_indices[first_lines]), counts, "particles"
    )
    return np.repeat(first_lines + 1 + counts - counts.cumsum(), counts) + np.arange(counts.sum())


def _find_named_weights(
    events: EventLines, lines: _TaggedLines
) -> tuple[Int64Array, list[str], Int64Array]:
    """The line of the value of each `<wgt>` tag, the distinct ids, and the id of each tag."""
    fields, tag_lines = events.fields, events.find_lines(lines.match_tag("<wgt"))
    starts = fields.first_indices[tag_lines]
    tags, indices = fields.encode_strings(starts, starts + fields.field_counts[tag_lines] - 1)
    has_value_mask = tag_lines + 1 < events.bounds[-1]
    events.require_lines(has_value_mask, tag_lines, "a weight after the tag")
    return tag_lines + 1, [parse_weight_name(tag) for tag in tags], indices


def _find_listed_weights(
    events: EventLines, lines: _TaggedLines
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """The event, the position and the field index of each value in a `<weights>` tag."""
    tag_lines = events.find_lines(lines.match_tag("<weights"))
    first_indices = np.append(events.fields.first_indices, len(events.fields.starts))
    all_tag_lines = np.append(np.flatnonzero(lines.tag_mask), len(lines.tag_mask))
    end_lines = all_tag_lines[np.searchsorted(all_tag_lines, tag_lines, "right")]
    counts = first_indices[end_lines] - first_indices[tag_lines + 1]
    positions = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    indices = np.repeat(first_indices[tag_lines + 1], counts) + positions
    return np.repeat(events.find_events(tag_lines), counts), positions, indices


def _resolve_weight_names(
    first_event: EventLines, lines: _TaggedLines, header: Header
) -> list[str]:
    """The event's own weight, those that the header declares, and those of the first event."""
    listed_count = len(_find_listed_weights(first_event, lines)[1])
    numbered_names = map(str, range(len(header.weight_names), listed_count))
    named_weights = _find_named_weights(first_event, lines)[1]
    names = [_EVENT_WEIGHT_NAME, *header.weight_names, *numbered_names, *named_weights]
    return list(dict.fromkeys(names))


def _parse_weights(events: EventLines, lines: _TaggedLines, names: list[str]) -> Float64Array:
    """A row for each event and a column for each of `names`. A missing weight is NaN."""
    fields = events.fields
    weights = np.full((len(events), len(names)), np.nan)
    weights[:, 0] = fields.parse_floats(
        events.locate_fields(events.bounds[:-1] + 1, _WEIGHT_POSITION)
    )
    columns_by_name = {name: column for column, name in enumerate(names) if column}
    event_indices, positions, indices = _find_listed_weights(events, lines)
    fields.require_valid(
        positions < len(names) - 1, indices, "no more weights than the file declares"
    )
    weights[event_indices, positions + 1] = fields.parse_floats(indices)
    value_lines, ids, id_indices = _find_named_weights(events, lines)
    columns = np.array([columns_by_name.get(name, 0) for name in ids], np.int64)[id_indices]
    events.require_lines(
        columns > 0, value_lines - 1, "a weight id that the header or the first event has"
    )
    values = fields.parse_floats(fields.first_indices[value_lines])
    cells = events.find_events(value_lines), columns
    weights[cells] = values
    is_unique = (weights[cells] == values) | np.isnan(values)
    events.require_lines(is_unique, value_lines - 1, "one value for each weight id")
    return weights
