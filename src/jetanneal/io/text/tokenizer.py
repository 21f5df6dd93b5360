"""The kernel that splits delimited lines. A `Tokenizer` calls it."""

from typing import Any

from jetanneal.io.scanning.kernels import MASK_BYTES, match_bytes
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline, compile_kernel

_SPACE, _TAB, _LINE_FEED, _QUOTE, _HASH = b' \t\n"#'


@compile_inline
def _find_byte(text: Any, offset: int, first: int, second: int, third: int) -> int:
    """The offset of the next of three bytes, or `len(text)`."""
    while offset < len(text):
        mask = match_bytes(text, offset, first, second) | match_bytes(text, offset, third, third)
        if mask:
            return min(offset + simd.first_bit(mask), len(text))
        offset += MASK_BYTES
    return len(text)


@compile_inline
def _find_line_end(text: Any, offset: int) -> int:
    return _find_byte(text, offset, _LINE_FEED, _LINE_FEED, _LINE_FEED)


@compile_inline
def _is_padding(byte: int, separator: int) -> bool:
    return byte == _SPACE or (byte == _TAB and separator != _TAB)


@compile_kernel
def split_delimited(
    text: Any, edges: Any, line_offsets: Any, separator: int, has_comments: bool
) -> tuple[int, int]:
    """Fields exclude padding and enclosing quotes. A space as `separator` is any whitespace.

    A line that starts with # is one field. If `has_comments`, # after a value ends its line.
    """
    line_offsets[0] = field_count = line_count = offset = 0
    is_whitespace = separator == _SPACE
    terminator = _TAB if is_whitespace else _HASH if has_comments else separator
    while offset <= len(text):
        while offset < len(text) and _is_padding(text[offset], separator):
            offset += 1
        start = offset
        first_byte = text[start] if start < len(text) else _LINE_FEED
        if first_byte == _HASH:
            is_comment = field_count == line_offsets[line_count] or (is_whitespace and has_comments)
            offset = _find_line_end(text, offset) if is_comment else offset + 1
        while offset < len(text) and text[offset] == _QUOTE:
            offset = min(_find_byte(text, offset + 1, _QUOTE, _QUOTE, _QUOTE) + 1, len(text))
        end = offset = _find_byte(text, offset, _LINE_FEED, separator, terminator)
        if offset < len(text) and text[offset] == _HASH:
            offset = _find_line_end(text, offset)
        while end > start and _is_padding(text[end - 1], separator):
            end -= 1
        quote_count = int(end - start > 1 and first_byte == _QUOTE and text[end - 1] == _QUOTE)
        edges[2 * field_count], edges[2 * field_count + 1] = start + quote_count, end - quote_count
        field_count += end > start or not is_whitespace
        if offset == len(text) or text[offset] == _LINE_FEED:
            line_count += 1
            line_offsets[line_count] = field_count
        offset += 1
    return 2 * field_count, line_count
