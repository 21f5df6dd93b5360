"""The byte offsets at which processes can start to read one HepMC file."""

from typing import Any, BinaryIO

import numpy as np

from jetanneal.io.compression import open_decompressed
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.scanning import blocks
from jetanneal.io.scanning.kernels import MASK_BYTES, match_bytes
from jetanneal.io.schema import SplitPoint
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_kernel

_LINE_FEED, _SPACE, _EVENT_KEY, _MARKER_KEY = b"\n EH"
# A key is three bytes: a line feed, a letter, and the next byte.
_KEY_OVERLAP_BYTES = 2


def find_split_points(file: InputFile, options: ReadOptions) -> list[SplitPoint]:
    """The first event of each block of an uncompressed file, from a scan for `E` lines alone.

    A reader that starts at a point assumes the first listing's weight names, so the points end
    where a listing has other names.
    """
    points = [SplitPoint(0)]
    with open_decompressed(file.local_path) as stream:
        if stream.is_compressed:
            return points
        # The first byte stands for the line feed before the file's first line.
        buffer = bytearray(b"\n" * blocks.BLOCK_BYTES)
        offset, event_count = -1, 0
        name_lines: set[tuple[bytes, ...]] = set()
        while True:
            stream.file.seek(offset + 1)
            size = 1 + stream.file.readinto(memoryview(buffer)[1:])
            text = np.frombuffer(buffer, np.uint8, size)
            event_offsets, marker_offsets = _find_event_and_marker_lines(text)
            for marker_offset in marker_offsets:
                stream.file.seek(offset + marker_offset)
                if b"START_EVENT" in stream.file.readline(size):
                    if not name_lines:
                        event_offsets = event_offsets[event_offsets > marker_offset]
                    name_lines.add(_read_weight_name_lines(stream.file))
            if len(name_lines) > 1:
                break
            if name_lines and len(event_offsets):
                if event_count:
                    points.append(SplitPoint(event_count, offset + int(event_offsets[0])))
                event_count += len(event_offsets)
            if size < len(buffer):
                break
            offset += size - _KEY_OVERLAP_BYTES
            buffer[0] = buffer[-_KEY_OVERLAP_BYTES]
    return points


def _read_weight_name_lines(file: BinaryIO) -> tuple[bytes, ...]:
    name_lines = []
    while (line := file.readline(blocks.MAX_LINE_BYTES)) and not line.startswith((b"E ", b"HepMC")):
        if line.startswith(b"W "):
            name_lines.append(line)
    return tuple(name_lines)


@compile_kernel
def _find_event_and_marker_lines(text: Any) -> tuple[Any, Any]:
    """The offsets of the lines that start with "E ", and of those that start with "H"."""
    offsets = np.empty((2, len(text) // 2), np.int64)
    event_count = marker_count = 0
    for offset in range(0, len(text), MASK_BYTES):
        mask = match_bytes(text, offset, _LINE_FEED, _LINE_FEED)
        mask &= match_bytes(text, offset + 1, _EVENT_KEY, _MARKER_KEY)
        while mask:
            start = offset + 1 + simd.first_bit(mask)
            mask &= mask - 1
            if start == len(text) - 1:
                break
            if text[start] == _MARKER_KEY and text[start + 1] != _SPACE:
                offsets[1, marker_count] = start
                marker_count += 1
            elif text[start] == _EVENT_KEY and text[start + 1] == _SPACE:
                offsets[0, event_count] = start
                event_count += 1
    return offsets[0, :event_count], offsets[1, :marker_count]
