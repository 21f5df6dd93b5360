"""The fields of a block of text, and their conversion to numbers by pyarrow."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.errors import FileFormatError
from jetanneal.io.scanning.kernels import (
    MASK_BYTES,
    parse_plain_integers,
    read_line_keys,
    split_at_whitespace,
)

NUMBER_PATTERN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)([ed][+-]?\d+)?|nan|inf(inity)?)$"
_MAX_EXACT_INTEGER = 2**53
_PROBE_LENGTH = 16


class InvalidFieldError(FileFormatError):
    """The field at `field_index` is invalid. Readers add the line or the event to the message."""

    field_index: int


class Tokenizer:
    """Calls a kernel that splits lines. Each call overwrites the result of the previous one.

    Page faults in new arrays would take twice as long as the kernel does.
    """

    def __init__(self, kernel: Any = split_at_whitespace, *arguments: Any) -> None:
        self._kernel, self._arguments = kernel, arguments
        self._edges = self._line_offsets = np.empty(0, np.int32)

    def split_lines(self, text: Any) -> tuple[Any, Any]:
        """The start and end offset of each field, and the first field index of each line."""
        # The worst case is a field for each byte. Unused pages cost no memory.
        if len(self._line_offsets) < len(text) + MASK_BYTES:
            capacity = len(text) * 5 // 4 + MASK_BYTES
            self._edges, self._line_offsets = (np.empty(n * capacity, np.int32) for n in (2, 1))
        edge_count, line_count = self._kernel(
            text, self._edges, self._line_offsets, *self._arguments
        )
        return self._edges[:edge_count], self._line_offsets[: line_count + 1]


class Fields:
    """The fields of `block`, which are valid until `tokenizer` is used again.

    Methods take an array of field indices that ascend in row-major order.
    """

    def __init__(self, block: Any, tokenizer: Tokenizer, decimal_point: str = ".") -> None:
        self.block, self.decimal_point = block, decimal_point
        self.text = np.frombuffer(block, np.uint8)
        edges, line_offsets = tokenizer.split_lines(self.text)
        self.starts, self.ends = edges[::2], edges[1::2]
        self._edges = edges
        field_counts = np.diff(line_offsets)
        self.line_count = len(field_counts)
        self.line_indices = np.flatnonzero(field_counts > 0)
        """The lines that have fields. The following arrays have an entry for each."""
        self.first_indices = line_offsets.take(self.line_indices).astype(np.int64)
        self.field_counts = field_counts.take(self.line_indices)
        self.first_bytes, self.keys = read_line_keys(self.text, edges, self.first_indices)
        """The first byte of each line; and the same, but 0 unless it is a field of its own."""

    def decode_text(self, first_index: int, field_count: int = 1) -> str:
        """The text from the start of one field to the end of the same or a later one."""
        end = self.ends[first_index + field_count - 1]
        return self.block[self.starts[first_index] : end].decode(errors="replace")

    def get_lengths(self, indices: Int64Array) -> Any:
        return self.ends[indices] - self.starts[indices]

    def view_strings(self, indices: Int64Array, last_indices: Int64Array | None = None) -> Any:
        """An Arrow view of the text: each field, followed by a null for the gap to the next."""
        offsets = np.empty(2 * indices.size + 1, np.int32)
        self._edges.view(np.int64).take(
            indices.ravel(), out=offsets[:-1].view(np.int64), mode="clip"
        )
        offsets[-1] = len(self.text)
        if last_indices is not None:
            offsets[1::2] = self.ends[last_indices]
        validity = b"\x55" * (indices.size // 4 + 1)
        buffers = [pa.py_buffer(buffer) for buffer in (validity, offsets, self.text)]
        return pa.Array.from_buffers(pa.binary(), 2 * indices.size, buffers)

    def match_pattern(self, pattern: str, *indices: Int64Array) -> Any:
        """True for each string of `view_strings` that contains the regular expression `pattern`."""
        if not len(indices[0]):
            return np.zeros(0, bool)
        return (
            _convert_array(pc.match_substring_regex(self.view_strings(*indices), pattern), np.int8)
            > 0
        )

    def encode_strings(self, *indices: Int64Array) -> tuple[list[str], Int64Array]:
        """The distinct strings of `view_strings`, and the index among them of each field."""
        encoded = self.view_strings(*indices).dictionary_encode()
        strings = [value.decode(errors="replace") for value in encoded.dictionary.to_pylist()]
        return strings, _convert_array(encoded.indices, np.int64)

    def parse_floats(self, indices: Int64Array) -> Float64Array:
        """Also accepts Fortran's D exponent and the Unicode minus sign."""
        strings = self.view_strings(indices)
        if self.decimal_point == ",":
            strings = pc.replace_substring(pc.replace_substring(strings, ".", "?"), ",", ".")
        try:
            # Each invalid field costs pyarrow as much as 20 valid ones, so a few are tried first.
            strings[:_PROBE_LENGTH].cast(pa.float64())
            return _convert_array(strings, np.float64).reshape(indices.shape)
        except pa.ArrowInvalid:
            strings = pc.replace_substring(strings, "\N{MINUS SIGN}", "-")
            strings = pc.replace_substring(pc.replace_substring(strings, "D", "e"), "d", "e")
        number_mask = _convert_array(pc.match_substring_regex(strings, NUMBER_PATTERN), np.int8) > 0
        self.require_valid(number_mask, indices, f"a number such as 1{self.decimal_point}5")
        return _convert_array(strings, np.float64).reshape(indices.shape)

    def parse_integers(self, indices: Int64Array, keep_floats: bool = False) -> Any:
        """Also accepts floats such as 1.0e+00. Unless `keep_floats`, they must be integers."""
        values: Any = np.empty(len(indices), np.int64)
        if parse_plain_integers(self.text, self._edges, np.ascontiguousarray(indices), values):
            return values
        values = self.parse_floats(indices)
        if np.any(np.abs(values) >= _MAX_EXACT_INTEGER):
            with suppress(pa.ArrowInvalid):
                return _convert_array(self.view_strings(indices), np.int64)
        if keep_floats:
            return values
        integer_mask = (np.abs(values) < _MAX_EXACT_INTEGER) & (values == np.rint(values))
        self.require_valid(integer_mask, indices, "a 64-bit integer")
        return values.astype(np.int64)

    def require_valid(self, valid_mask: Any, indices: Int64Array, description: str) -> None:
        """Raise `InvalidFieldError` for the first field whose `valid_mask` is false."""
        if not valid_mask.all():
            index = int(indices.flat[np.argmin(valid_mask)])
            error = InvalidFieldError(
                f"expected {description}, found {self.decode_text(index)[:60]!r}"
            )
            error.field_index = index
            raise error


def _convert_array(array: Any, dtype: Any) -> Any:
    """The non-null entries of a `view_strings` layout. `to_numpy` would import pandas."""
    values = array.cast(pa.from_numpy_dtype(dtype)).buffers()[1]
    return np.frombuffer(values, dtype, len(array))[::2]
