"""Detection of the separator, decimal point, header and first row of delimited text."""

import re
import statistics
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.io.scanning.fields import NUMBER_PATTERN, Tokenizer
from jetanneal.io.text.tokenizer import split_delimited

MISSING_VALUES = {"", "na", "n/a", "#n/a", "null", "none"}
# A space denotes any run of whitespace. It is last because "1, 2" splits on both.
_SEPARATORS = ";\t|, "
_NUMBER = re.compile(NUMBER_PATTERN, re.ASCII)
_NUMBER_START = re.compile(r"[(+\-\N{MINUS SIGN}]?([.,]?\d|(nan|inf)$)", re.IGNORECASE)
_TO_PYTHON_NUMBER = str.maketrans(",dD\N{MINUS SIGN}", ".ee-")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 18, 100


class Dialect(NamedTuple):
    separator: str
    decimal_point: str
    sample: list[list[str]]
    preamble: list[str]
    """The lines above the rows, which are the only lines that may be free text."""
    names: list[str]
    """The heading of each column. All are empty if the file has no header."""
    header_line: str = ""
    units: Sequence[str] = ()
    """The fields of a line of units below the header."""

    def build_tokenizer(self, has_comments: bool) -> Tokenizer:
        return Tokenizer(split_delimited, ord(self.separator), has_comments)


def parse_number(field: str) -> float | None:
    text = field.translate(_TO_PYTHON_NUMBER)
    return float(text) if _NUMBER.match(text) else None


def is_number(field: str) -> bool:
    return parse_number(field) is not None


def is_index_header(names: list[str]) -> bool:
    """pandas writes the column indices as the header of unnamed columns, after any row index."""
    indices = list(map(str, range(len(names))))
    return len(names) > 2 and names in (indices, ["", *indices[:-1]])


def split_fields(line: str, separator: str, has_comments: bool = False) -> list[str]:
    text = bytearray(line.encode())
    tokenizer = Tokenizer(split_delimited, ord(separator), has_comments)
    edges, _ = tokenizer.split_lines(np.frombuffer(text, np.uint8))
    return [text[start:end].decode() for start, end in edges.reshape(-1, 2).tolist()]


def detect_dialect(block: bytearray, is_header: Callable[[list[str]], bool]) -> Dialect:
    """Use the separator that gives the most numbers, and the first line that `is_header`."""
    text = block[: block.find(b"\n", _SAMPLE_BYTES) % (len(block) + 1)].decode(errors="replace")
    if "\0" in text:
        raise FileFormatError("unknown file format: no known signature, and not UTF-8 text")
    lines = text.split("\n")
    candidates = {s: _find_numeric_rows(lines, s) for s in _SEPARATORS if s in text + " "}
    separator = max(candidates, key=lambda s: sum(map(_count_numbers, candidates[s].values())))
    rows = candidates[separator]
    row_length = statistics.mode([*map(len, rows.values())] or [0])
    number_count = max([0, *(_count_numbers(r) for r in rows.values() if len(r) == row_length)])
    row_indices = [index for index, row in rows.items() if _is_row(row, number_count)]
    if len(row_indices) > 1 and is_index_header(rows[row_indices[0]]):
        del row_indices[0]
    sample = [rows[index] for index in row_indices if len(rows[index]) == row_length]
    if not sample or not number_count:
        raise FileFormatError("no numeric rows found")
    column_count = max(i for row in sample for i, field in enumerate(row) if field) + 1
    names, preamble = [""] * column_count, lines[: row_indices[0]]
    dialect = Dialect(separator, _detect_decimal_point(sample), sample, preamble, names)
    return _find_header(dialect, is_header) or dialect


def _find_numeric_rows(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The first lines with a number in them, by their index."""
    content = ((i, line) for i, line in enumerate(lines) if line.strip()[:1] not in "#")
    rows = ((i, split_fields(line, separator, True)) for i, line in islice(content, _SAMPLE_LINES))
    rows = ((i, row[:-1] if row[-1].startswith("# ") else row) for i, row in rows)
    return {i: row for i, row in rows if any(map(_NUMBER_START.match, row))}


def _is_row(fields: list[str], number_count: int) -> bool:
    """A title may contain a few numbers, but a corrupt first row must not be taken for one."""
    start_count = sum(bool(_NUMBER_START.match(field)) for field in fields)
    return 2 * start_count > number_count or _count_numbers(fields) == len(fields) > 1


def _count_numbers(fields: list[str]) -> int:
    return sum(map(is_number, fields))


def _detect_decimal_point(sample: list[list[str]]) -> str:
    numbers = [field for row in sample for field in row if "," in field and is_number(field)]
    if numbers and all(map(_THOUSANDS.fullmatch, numbers)):
        raise SchemaError(
            f"the comma in {numbers[0]!r} may be a decimal comma or a thousands separator: "
            "save the numbers with a decimal point and without thousands separators"
        )
    return "," if numbers else "."


def _find_header(dialect: Dialect, is_header: Callable[[list[str]], bool]) -> Dialect | None:
    """Comments come last, the nearest first: NumPy saves its header as one."""
    lines = [(i, line.strip(" ")) for i, line in enumerate(dialect.preamble)]
    comments = [(i, line.lstrip("# ")) for i, line in lines[::-1] if line.startswith("#")]
    for index, line in [entry for entry in lines if entry[1][:1] != "#"] + comments[:_SAMPLE_LINES]:
        for separator in dict.fromkeys((dialect.separator, ",", " ")):
            names = split_fields(line, separator)
            while len(names) > len(dialect.names) and not names[-1]:
                names.pop()
            if len(dialect.names) <= len(names) <= len(dialect.sample[0]) and is_header(names):
                units = split_fields("".join(dialect.preamble[index + 1 :][:1]), dialect.separator)
                pairs = zip(units, dialect.sample[0], strict=False)
                texts = {unit.lower() for unit, value in pairs if is_number(value)} - MISSING_VALUES
                if not texts or units[0][:1] == "#" or any(map(_NUMBER_START.match, texts)):
                    units = []
                preamble = dialect.preamble[: index + 1 + bool(units)]
                return Dialect(*dialect[:3], preamble, names, line.strip(' "\t'), units)
    return None
