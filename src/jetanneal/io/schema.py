"""The in-memory representation that every reader produces, before particle selection."""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import awkward as ak
from numpy.typing import NDArray

from jetanneal.array_types import BoolArray, Int64Array
from jetanneal.errors import SchemaError
from jetanneal.io.file_schema import FileSchema, InputWarning

type Columns = dict[str, NDArray[Any]]

# Large enough to amortise the fixed cost of a chunk, at about 20 MB of memory.
CHUNK_PARTICLES = 500_000


class RawParticles(NamedTuple):
    """One particle collection in consecutive events."""

    counts: Int64Array
    """The number of particles in each event."""
    columns: Columns
    """One value for each particle, under the file's column names."""


class RawEvents(NamedTuple):
    """Consecutive events as the file stores them."""

    collections: Sequence[RawParticles]
    headers: dict[str, Any]
    """Those of run, event, weight, other_weights, cross_section and cross_section_error that the
    file has, and the keys of `FileSchema.event_columns`."""
    progress: float
    """The fraction of the file that has been read."""
    null_mask: BoolArray | None = None
    """True for a null event, if `FileSchema.has_null_events`."""


type Reader = Generator[FileSchema | RawEvents | InputWarning]
"""Yields the schema first, and then the selected events and any warnings."""


class SplitPoint(NamedTuple):
    """An event at which a reader can start without decoding earlier events."""

    event_index: int
    byte_offset: int | None = None
    """The value of `ReadOptions.start_offset`, for a format that has no index of its own."""


def get_row_count(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def require_numeric_column(name: str, values: NDArray[Any]) -> None:
    if values.dtype.kind not in "biuf":
        raise SchemaError(f"column {name} must be numeric, not of type {values.dtype}")


def find_list_columns(events: ak.Array) -> list[str]:
    """The fields of `events` that hold a list of records in each event."""
    return [name for name in events.fields if events[name].ndim > 1 and events[name].fields]


def concatenate_chunks(chunks: list[ak.Array]) -> ak.Array:
    """`ak.concatenate`, without a copy of a single chunk. Empty chunks do not affect the type."""
    chunks = [chunk for chunk in chunks if len(chunk)] or chunks[:1]
    return chunks[0] if len(chunks) == 1 else ak.concatenate(chunks)
