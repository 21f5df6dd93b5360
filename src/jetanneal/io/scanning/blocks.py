"""Reading text in blocks of bounded size that end at a record boundary."""

import codecs
from collections.abc import Callable, Iterator
from typing import Any

from jetanneal.errors import FileFormatError

# Each block has a fixed cost of a millisecond, and larger ones exceed the CPU cache.
BLOCK_BYTES = 4 << 20
MAX_LINE_BYTES = 16 << 20
# Holds the complete record of an event with `MAX_PARTICLES` final-state particles.
MAX_RECORD_BYTES = 512 << 20


def find_last_line_end(block: bytearray) -> int:
    """A carriage return at the very end may have its line feed in the next block."""
    return block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1


def read_blocks(
    file: Any, find_end: Callable[[bytearray], int] = find_last_line_end
) -> Iterator[tuple[bytearray, bool]]:
    """Yield each block, with line feeds as line endings, and whether it is the last.

    `find_end` returns the offset after the last complete record of its argument, or 0.
    """
    remainder = file.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
    while len(remainder) < MAX_RECORD_BYTES:
        # Doubling keeps the time linear in the size of a record that spans many blocks.
        block = bytearray(min(max(2 * len(remainder), BLOCK_BYTES), MAX_RECORD_BYTES))
        block[: len(remainder)] = remainder
        size = len(remainder) + file.readinto(memoryview(block)[len(remainder) :])
        is_last = size < len(block)
        if not is_last and size - find_last_line_end(block) > MAX_LINE_BYTES:
            raise FileFormatError(f"a line exceeds the limit of {MAX_LINE_BYTES >> 20} MiB")
        end = size if is_last else find_end(block)
        remainder = block[end:size] if end else block[:0] if is_last else block
        if end or is_last:
            del block[end:]
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield block, is_last
        if is_last:
            return
    raise FileFormatError(f"an event exceeds the limit of {MAX_RECORD_BYTES >> 20} MiB of text")
