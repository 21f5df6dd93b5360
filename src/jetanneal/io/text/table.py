"""Parsing of a delimited table into integer, float, boolean and string columns."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from jetanneal.array_types import Int64Array
from jetanneal.errors import SchemaError
from jetanneal.io.scanning.fields import Fields, InvalidFieldError
from jetanneal.io.schema import Columns
from jetanneal.io.text.dialect import MISSING_VALUES, detect_dialect
from jetanneal.io.text.rows import Rows, erase_preamble

# A number with a fraction or a digit group, perhaps with a symbol such as % or parentheses.
_FORMATTED_NUMBER = re.compile(
    r"\W*(\d+([\s.,'’]\d{3})*[.,]\d+(e.?\d+)?|\d+([\s'’]\d{3})+)\W*", re.I
)
# A column with more distinct integers than this is a variable, and not a class label.
_MAX_LABEL_COUNT = 20


def parse_table(text: bytearray) -> Columns:
    """The named columns of `text`. Only the first column, a saved index, may have no name."""
    dialect = detect_dialect(text, lambda names: all(names[1:] or names))
    if not any(dialect.names):
        raise SchemaError(f"expected a header line that names the {len(dialect.names)} columns")
    erase_preamble(text, dialect)
    tokenizer = dialect.build_tokenizer(has_comments=False)
    rows = Rows(text, dialect, tokenizer, 1)
    columns: Columns = {}
    for position, name in enumerate(dialect.names):
        if name in columns:
            raise SchemaError(f"duplicate column name {name}")
        if name:
            with rows.add_line_to_errors(name):
                columns[name] = _parse_column(rows.fields, rows.indices + position)
    if dialect.names[0] and columns[dialect.names[0]].dtype.kind == "U":
        comments = rows.comment_indices[rows.comment_indices > rows.indices[0]]
        row_mask = rows.fields.match_pattern(
            rf"^#\S.*{re.escape(dialect.separator)}-?[\d.]", comments
        )
        with rows.add_line_to_errors():
            rows.fields.require_valid(
                ~row_mask, comments, "quotes around a value that starts with #"
            )
    return columns


def _parse_column(fields: Fields, indices: Int64Array) -> Any:
    with suppress(InvalidFieldError):
        return fields.parse_integers(indices, keep_floats=True)
    strings, string_indices = fields.encode_strings(indices)
    strings = [string.replace('""', '"').strip() for string in strings]
    if {string.lower() for string in strings} <= {"true", "false"}:
        return np.array([string.lower() == "true" for string in strings])[string_indices]
    value_mask = np.array([text.lower() not in MISSING_VALUES for text in strings])[string_indices]
    values = np.full(len(indices), np.nan)
    try:
        values[value_mask] = fields.parse_floats(indices[value_mask])
    except InvalidFieldError:
        # As strings, a numeric column with one invalid field would be excluded from a fit.
        integer_count = sum(bool(re.fullmatch(r"\W*\d+\W*", string)) for string in strings)
        if any(map(_FORMATTED_NUMBER.fullmatch, strings)) or integer_count > _MAX_LABEL_COUNT:
            raise
        return np.array(strings)[string_indices]
    return values
