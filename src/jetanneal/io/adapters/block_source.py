"""Events from a wide table that can only be read from its start, such as a text file."""

import sys
from collections.abc import Callable, Iterator

from jetanneal.io.adapters import columnar
from jetanneal.io.adapters.particle_rows import RowBlock
from jetanneal.io.column_source import ColumnBatch, ColumnSource, EntryShape
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import Reader, get_row_count

type ReadBlocks = Callable[[list[str]], Iterator[RowBlock]]
"""Yields all rows of the named columns."""


def read_wide_table(
    format_name: str, column_names: list[str], read_blocks: ReadBlocks, options: ReadOptions
) -> Reader:
    """Read a table with one event in each row."""
    source = _BlockSource(column_names, read_blocks)
    return columnar.read_events(source, FileSchema(format_name, ()), options)


class _BlockSource(ColumnSource):
    def __init__(self, column_names: list[str], read_blocks: ReadBlocks) -> None:
        self.column_names, self._read_blocks = column_names, read_blocks

    def get_entry_shape(self, column_name: str) -> EntryShape:
        return ()

    def get_entry_count(self, column_name: str) -> int:
        """An upper bound: `read_batches` stops at the end of the file."""
        return sys.maxsize

    def read_batches(self, column_names: list[str], entries: range) -> Iterator[ColumnBatch]:
        next_row = 0
        for block in self._read_blocks(column_names):
            rows = slice(max(entries.start - next_row, 0), entries.stop - next_row)
            next_row += get_row_count(block.columns)
            columns = {name: block.columns[name][rows] for name in column_names}
            if get_row_count(columns):
                yield ColumnBatch(dict(columns), block.progress)
            if next_row >= entries.stop:
                return
