"""Where the events of particle text end."""

import re

import numpy as np

from jetanneal.array_types import Int64Array
from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.events.batch import MAX_PARTICLES
from jetanneal.io.text.rows import Rows

_END_MARKER = r"(?i)^#[ \t]*END[ \t]*($|[^\w \t])"
# Columns that cannot be event numbers under an unknown name.
_PARTICLE_COLUMN = re.compile(r"|charge|q|m|mass|pt|eta|phi|y|rapidity|name|index", re.IGNORECASE)


class BoundaryFinder:
    """Follows `event_separator`. Without it, raises unless the whole file has one reading."""

    def __init__(self, separator: str | None, has_key: bool, unused_names: list[str]) -> None:
        self.separator, self.is_settled = separator, has_key or separator is not None
        self.candidate_names = [n for n in unused_names if not _PARTICLE_COLUMN.fullmatch(n)]
        self.row_count = 0
        self.last_end: int | None = None
        """The number of rows before the last end of an event."""
        self.event_sizes: set[int] = set()
        self.end_count = 0
        self.lacks_last_marker = False
        """Whether `#END` stands only between events, which a truncation may also cause."""
        self.first_gap = np.inf
        """The number of rows before the first empty or comment line that follows a row."""

    def find_event_ends(self, rows: Rows, is_last: bool) -> Int64Array:
        """The number of `rows` before each end of an event."""
        comments = np.searchsorted(rows.lines, rows.comment_lines)
        ends = comments[rows.fields.match_pattern(_END_MARKER, rows.comment_indices)]
        if self.separator in ("blank", "comment") or not (self.is_settled or self.last_end):
            line_indices = rows.fields.line_indices
            used_lines = line_indices[np.append(rows.lines, rows.comment_lines)]
            empty_lines = np.delete(np.arange(rows.fields.line_count), used_lines)[:-1]
            blanks = np.searchsorted(line_indices[rows.lines], empty_lines)
            gaps = {"blank": blanks, "comment": comments, None: np.append(blanks, comments)}
            gap_ends = np.unique(gaps[self.separator])
            gap_ends = gap_ends[gap_ends + self.row_count > (self.last_end or 0)]
            self.first_gap = min([self.first_gap, *gap_ends[:1] + self.row_count])
            ends = gap_ends if self.separator else ends
        ends = ends[:0] if self.separator == "none" else ends
        self.event_sizes.update(np.diff(self.row_count + ends, prepend=self.last_end or 0).tolist())
        self.end_count += len(ends)
        self.last_end = self.row_count + ends[-1] if len(ends) else self.last_end
        self.row_count += len(rows.lines)
        if not self.is_settled and (is_last or self.row_count > MAX_PARTICLES):
            self._require_one_reading(is_last)
        return ends

    def _require_one_reading(self, is_last: bool) -> None:
        if self.last_end is not None:
            last_size = self.row_count - self.last_end
            self.lacks_last_marker = is_last and last_size > 0
            has_fixed_size = self.end_count > 1 and len(self.event_sizes) == 1
            if self.lacks_last_marker and has_fixed_size and last_size < min(self.event_sizes):
                raise FileFormatError(
                    "truncated: unlike all others, the last event has no #END line and fewer than "
                    f"{min(self.event_sizes)} rows; specify event_separator='end' if it is complete"
                )
        elif self.first_gap < self.row_count:
            raise SchemaError(
                f"an empty or comment line follows row {self.first_gap}, and may end an event: "
                "specify event_separator='blank' or 'comment', or 'none' for a single event"
            )
        elif self.candidate_names:
            raise SchemaError(
                f"no event boundaries: if one of {', '.join(self.candidate_names)} is the event "
                "number, call it event in coordinates=; otherwise specify event_separator='none'"
            )
