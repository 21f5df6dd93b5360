"""Kernels that find the fields of each line at whitespace, and that read short fields."""

from typing import Any

import numpy as np

from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline, compile_kernel

_SPACE, _TAB, _LINE_FEED, _MINUS, _ZERO = b" \t\n-0"
MASK_BYTES = 64
_UNROLL_COUNT = 8
# More digits may overflow 64 bits.
_MAX_DIGIT_COUNT = 18


@compile_inline
def match_bytes(text: Any, offset: int, first: int, second: int) -> int:
    """Bit i is set if `text[offset + i]` is `first` or `second`. Line feeds follow the text."""
    mask = 0
    if offset + MASK_BYTES <= len(text):
        for i in range(0, MASK_BYTES, simd.VECTOR_BYTES):
            vector = simd.load(text, offset + i)
            mask |= (simd.bits(vector == first) | simd.bits(vector == second)) << i
    else:
        for i in range(MASK_BYTES):
            byte = text[offset + i] if offset + i < len(text) else _LINE_FEED
            mask |= int(byte == first or byte == second) << i
    return mask


@compile_inline
def count_bits(mask: int) -> int:
    """LLVM compiles this loop to one instruction."""
    bit_count = 0
    while mask:
        mask &= mask - 1
        bit_count += 1
    return bit_count


@compile_kernel
def split_at_whitespace(text: Any, edges: Any, line_offsets: Any) -> tuple[int, int]:
    """An edge is where the whitespace mask differs from itself shifted by one byte."""
    line_offsets[0] = edge_count = line_count = 0
    carry = 1
    for offset in range(0, len(text) + 1, MASK_BYTES):
        line_feeds = match_bytes(text, offset, _LINE_FEED, _LINE_FEED)
        whitespace = line_feeds | match_bytes(text, offset, _SPACE, _TAB)
        edge_mask = whitespace ^ (whitespace << 1 | carry)
        carry = whitespace >> (MASK_BYTES - 1) & 1
        while line_feeds and offset + simd.first_bit(line_feeds) <= len(text):
            preceding_edges = edge_mask & (line_feeds ^ (line_feeds - 1))
            line_count += 1
            line_offsets[line_count] = (edge_count + count_bits(preceding_edges)) >> 1
            line_feeds &= line_feeds - 1
        # Writing past the last edge avoids a mispredicted branch for each mask.
        first_index, edge_count = edge_count, edge_count + count_bits(edge_mask)
        for group_index in range(first_index, edge_count, _UNROLL_COUNT):
            for i in range(_UNROLL_COUNT):
                edges[np.uint64(group_index + i)] = offset + simd.first_bit(edge_mask)
                edge_mask &= edge_mask - 1
    return edge_count, line_count


@compile_kernel
def read_line_keys(text: Any, edges: Any, first_indices: Any) -> tuple[Any, Any]:
    """The first byte of each line's first field; and the same, but 0 if the field is longer."""
    first_bytes = np.empty(len(first_indices), np.uint8)
    keys = np.empty(len(first_indices), np.uint8)
    for i, index in enumerate(first_indices):
        start, end = edges[2 * index], edges[2 * index + 1]
        first_bytes[i] = text[start] if end > start else 0
        keys[i] = first_bytes[i] * (end - start == 1)
    return first_bytes, keys


@compile_kernel
def parse_plain_integers(text: Any, edges: Any, indices: Any, values: Any) -> bool:
    """Fill `values`. False unless each field is an optional minus sign and 1 to 18 digits."""
    for i, index in enumerate(indices):
        start, end = np.uint64(edges[2 * index]), np.uint64(edges[2 * index + 1])
        is_negative = end > start and text[start] == _MINUS
        start += np.uint64(is_negative)
        if not 0 < end - start <= _MAX_DIGIT_COUNT:
            return False
        value = np.int64(0)
        for offset in range(start, end):
            digit = np.int64(text[offset]) - _ZERO
            if not 0 <= digit <= 9:
                return False
            value = 10 * value + digit
        values[i] = -value if is_negative else value
    return True
