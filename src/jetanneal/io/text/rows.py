"""The rows of a block of delimited text, for both particle files and tables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from jetanneal.errors import FileFormatError
from jetanneal.io.scanning.fields import Fields, InvalidFieldError, Tokenizer
from jetanneal.io.text.dialect import Dialect

# A spreadsheet's #N/A or #REF! is an invalid value, and must not be skipped as a comment.
_SPREADSHEET_ERROR = r"^#(N/A|[A-Z]+(/0)?[!?])"
_PADDING = r'[\s",;|]*'


class Rows:
    """The lines of `block`, which starts at line `first_line`, as rows, comments or empty lines."""

    def __init__(
        self, block: bytearray, dialect: Dialect, tokenizer: Tokenizer, first_line: int
    ) -> None:
        fields = Fields(block, tokenizer, dialect.decimal_point)
        self.fields, self.first_line = fields, first_line
        starts, column_count = fields.first_indices, len(dialect.names)
        first_bytes, ends = fields.first_bytes, starts + fields.field_counts - 1
        # Only the lines that do not start with a number need a regular expression.
        row_mask = fields.field_counts > 1
        row_mask[~row_mask] = fields.get_lengths(starts[~row_mask]) > 0
        lines = np.flatnonzero(row_mask & ((first_bytes < ord("-")) | (first_bytes > ord("9"))))
        spans = starts[lines], ends[lines]
        match_pattern = fields.match_pattern
        comment_mask = (spans[0] == spans[1]) | match_pattern(f'^[^"]*"{_PADDING}$', *spans)
        comment_mask &= first_bytes[lines] == ord("#")
        comment_mask &= ~match_pattern(_SPREADSHEET_ERROR, *spans)
        header = re.escape(dialect.header_line)
        skipped_mask = match_pattern(f"^{_PADDING}({header})?{_PADDING}$", *spans)
        self.comment_lines, self.comment_indices = lines[comment_mask], spans[0][comment_mask]
        row_mask[lines[comment_mask | skipped_mask]] = False
        self.lines = np.flatnonzero(row_mask)
        self.indices = starts[self.lines]
        """The index of the first field of each row."""
        counts, ends = fields.field_counts[self.lines], ends[self.lines]
        valid_mask, long_mask = counts == column_count, counts > column_count
        surplus = self.indices[long_mask] + column_count, ends[long_mask]
        valid_mask[long_mask] = match_pattern(f"^{_PADDING}(#|$)", *surplus)
        for row in np.flatnonzero(~valid_mask)[:1]:
            text = fields.decode_text(self.indices[row], counts[row])[:100]
            raise FileFormatError(
                f"line {self.find_line(self.indices[row])}: truncated or corrupt row: expected "
                f"{column_count} fields, found {counts[row]}: {text!r}"
            )
        if b'"' in block:
            # The tokenizer keeps the quote of a field that is unclosed, and may hold many rows.
            indices = np.flatnonzero(fields.text.take(fields.starts, mode="clip") == ord('"'))
            indices = indices[fields.text[fields.starts[indices] - 1] != ord('"')]
            with self.add_line_to_errors():
                fields.require_valid(~match_pattern("\n", indices), indices, "a closing quote")

    def parse_column(self, name: str, position: int, is_integer: bool, empty_mask: Any) -> Any:
        """The numbers at `position` of each row, with 0 where `empty_mask` is true."""
        parse_numbers = self.fields.parse_integers if is_integer else self.fields.parse_floats
        with self.add_line_to_errors(name):
            if not empty_mask.any():
                return parse_numbers(self.indices + position)
            values = np.zeros(len(self.indices), np.int64 if is_integer else np.float64)
            values[~empty_mask] = parse_numbers(self.indices[~empty_mask] + position)
        return values

    def find_line(self, field_index: int) -> int:
        return self.first_line + self.fields.block.count(b"\n", 0, self.fields.starts[field_index])

    @contextmanager
    def add_line_to_errors(self, column_name: str = "") -> Iterator[None]:
        try:
            yield
        except InvalidFieldError as error:
            column = f"column {column_name}: " if column_name else ""
            line = self.find_line(error.field_index)
            raise FileFormatError(f"line {line}: {column}{error}") from None


def erase_preamble(block: bytearray, dialect: Dialect) -> None:
    """Overwrite the lines above the rows with spaces, except comments. Line numbers stay valid."""
    start = 0
    for line in dialect.preamble:
        end = block.find(b"\n", start)
        if not line.lstrip().startswith("#"):
            block[start:end] = b" " * (end - start)
        start = end + 1
