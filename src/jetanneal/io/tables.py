"""Reading tables with one row for each event or jet, and the metadata of an output file."""

from typing import Any

from jetanneal.errors import FileFormatError
from jetanneal.io.formats.registry import FILE_FORMATS, detect_format
from jetanneal.io.input_files import find_input_file
from jetanneal.io.metadata_file import read_metadata_file
from jetanneal.io.paths import PathLike, add_path_to_errors
from jetanneal.io.schema import Columns


def read_table(path: PathLike, list_column: str | None = None) -> Columns:
    """Read the scalar columns of a Parquet, ROOT, HDF5 or CSV file.

    Args:
        path: The file, or a pattern that matches exactly one file.
        list_column: A list of records, such as "jets". If the file has it, the table has one row
            for each record: its fields, its index (as "jet"), and its event's scalar columns.

    Returns:
        A NumPy array for each numeric, boolean or string column. A missing number is NaN and a
        missing string is "". Other lists and unnamed columns (a saved index) are omitted.

    Raises:
        FileFormatError: The file is corrupt, or its format cannot store a table.
        SchemaError: The column names are missing or duplicated.
    """
    file = find_input_file(path)
    with add_path_to_errors(file):
        file_format = detect_format(file)
        if file_format.read_table is None:
            names = ", ".join(entry.name for entry in FILE_FORMATS if entry.read_table)
            raise FileFormatError(f"expected a table ({names}), found a {file_format.name} file")
        return file_format.read_table(file, list_column)


def read_metadata(path: PathLike) -> dict[str, Any]:
    """The JSON that `write_chunks` stored in a Parquet, ROOT, HDF5 or CSV file, or {}."""
    file = find_input_file(path)
    with add_path_to_errors(file):
        file_format = detect_format(file)
        if file_format.has_metadata_file:
            return read_metadata_file(file.local_path)
        return file_format.read_metadata(file) if file_format.read_metadata else {}
