"""Processors, which compute the output columns of a job from a chunk of events."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from jetanneal.io.chunks import Chunk
from jetanneal.io.column_names import find_column_name
from jetanneal.io.event_records import CROSS_SECTION_COLUMNS
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions

type OutputColumns = dict[str, ak.Array]
"""Arrays with one entry per event, by column name."""


class ChunkProcessor(ABC):
    """A computation on chunks of events. It must be picklable, to run in worker processes."""

    @property
    def settings(self) -> dict[str, Any]:
        """Every parameter that affects the output, as JSON values."""
        return {}

    @abstractmethod
    def compute_columns(self, events: ak.Array, threads: int | None) -> OutputColumns:
        """The output columns for `events`, which have `particles` and the other collections."""

    def extend_read_options(self, options: ReadOptions) -> ReadOptions:
        """The user's `options`, with the further columns that the computation requires."""
        return options

    def build_other_collections(self, options: ReadOptions) -> dict[str, ReadOptions]:
        """The options of each collection that the computation requires beside `particles`."""
        return {}

    def check_input(self, file: InputFile, options: ReadOptions, sample: Chunk) -> list[str]:
        """The notices about `file`, whose first events are `sample`.

        Raises:
            ValueError: The computation does not apply to `file`.
        """
        return []

    def bind_schemas(self, schemas: Sequence[FileSchema]) -> Self:
        """This processor, with the parameters that the `schemas` of all inputs determine."""
        return self

    def format_output(self, chunks: Iterator[ak.Array]) -> Iterator[ak.Array]:
        """The records of the output file, from `chunks` with one record for each event."""
        return chunks


@dataclass(frozen=True)
class ConversionProcessor(ChunkProcessor):
    """Outputs the particles unchanged, with their cross section and, if needed, their status."""

    has_cross_section: bool = False
    status_column: str | None = None

    def compute_columns(self, events: ak.Array, threads: int | None) -> OutputColumns:
        return {"particles": events.particles}

    def extend_read_options(self, options: ReadOptions) -> ReadOptions:
        # Without its status, a decayed particle would be read as part of the final state.
        if self.status_column and options.status in ("all", "positive"):
            options = replace(options, columns=(*options.columns, self.status_column))
        if not self.has_cross_section:
            return options
        return replace(options, event_columns=(*options.event_columns, *CROSS_SECTION_COLUMNS))

    def bind_schemas(self, schemas: Sequence[FileSchema]) -> Self:
        names = [name for schema in schemas for name in schema.collections[0].available_columns]
        return replace(
            self,
            has_cross_section=any(schema.has_cross_section for schema in schemas),
            status_column=find_column_name("status", names),
        )


def fill_missing_lists(lists: ak.Array) -> ak.Array:
    """`lists`, with an empty list in place of each event that is None."""
    if not lists.layout.is_option:
        return lists
    return ak.unflatten(ak.flatten(lists, axis=1), count_items(lists))


def fill_missing_values(values: ak.Array) -> NDArray[Any]:
    """One-dimensional `values`, with NaN, zero or false for None, which ROOT cannot store."""
    masked_values = ak.to_numpy(values)
    return np.ma.filled(masked_values, np.nan if masked_values.dtype.kind == "f" else 0)


def count_items(lists: ak.Array) -> NDArray[np.int64]:
    """The length of each of `lists`; 0 for None."""
    return fill_missing_values(ak.num(lists, axis=1))


def compute_missing_mask(values: ak.Array) -> NDArray[np.bool_]:
    """True for each event of `values` that is None."""
    if values.layout.is_option:
        return np.asarray(values.layout.mask_as_bool(valid_when=False))
    return np.zeros(len(values), bool)
