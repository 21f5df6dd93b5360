"""The table of file formats. To add a format, write its module and add one `FileFormat`."""

import importlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import awkward as ak

from jetanneal.errors import FileFormatError
from jetanneal.io.compression import open_decompressed
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import Columns, Reader, SplitPoint

_DETECTION_BYTES = 65_536


@dataclass(frozen=True)
class FileFormat:
    """How to recognise, read and write one format. None marks an unsupported operation."""

    name: str
    read_events: Callable[[InputFile, ReadOptions], Reader]
    signatures: tuple[bytes, ...] = ()
    """The file starts with one of these."""
    markers: tuple[bytes, ...] = ()
    """One of these occurs in the first `_DETECTION_BYTES`, possibly after a generator's banner."""
    pattern: bytes | None = None
    """A regular expression that matches the start of a format without a signature or a marker."""
    suffixes: tuple[str, ...] = ()
    """The suffixes that select this format for output."""
    read_table: Callable[[InputFile, str | None], Columns] | None = None
    """The second argument is the `list_column` of `tables.read_table`."""
    read_metadata: Callable[[InputFile], dict[str, Any]] | None = None
    find_split_points: Callable[[InputFile, ReadOptions], list[SplitPoint]] | None = None
    write_events: Callable[[BinaryIO, Iterator[ak.Array], dict[str, Any]], None] | None = None
    """Writes chunks of event records, and the metadata."""
    require_storable: Callable[[ak.Array], None] | None = None
    """Raises if the format cannot store the type of the event records."""
    has_metadata_file: bool = False
    """Whether the metadata is stored in a separate JSON file."""
    can_store_none: bool = False


def _import_lazily(qualified_name: str) -> Callable[..., Any]:
    """A proxy for "module.function", so that only the libraries of formats in use are imported."""
    module_name, function_name = qualified_name.split(".")

    def call_function(*arguments: Any) -> Any:
        module = importlib.import_module(f"jetanneal.io.formats.{module_name}")
        return getattr(module, function_name)(*arguments)

    return call_function


# Delimited text has no signature, and is the fallback of `detect_format`.
_CSV = FileFormat(
    "CSV",
    suffixes=(".csv",),
    read_events=_import_lazily("csv.read_events"),
    read_table=_import_lazily("csv.read_table"),
    write_events=_import_lazily("csv.write_events"),
    require_storable=_import_lazily("csv.require_storable"),
    has_metadata_file=True,
)
FILE_FORMATS = (
    FileFormat(
        "Parquet",
        signatures=(b"PAR1",),
        suffixes=(".parquet", ".pq"),
        read_events=_import_lazily("parquet.read_events"),
        read_table=_import_lazily("parquet.read_table"),
        find_split_points=_import_lazily("parquet.find_split_points"),
        read_metadata=_import_lazily("parquet.read_metadata"),
        write_events=_import_lazily("parquet.write_events"),
        can_store_none=True,
    ),
    FileFormat(
        "ROOT",
        # The version can be any number. The offset of the first record follows, and is small.
        pattern=rb"(?s)root....\0",
        suffixes=(".root",),
        read_events=_import_lazily("root.read_events"),
        read_table=_import_lazily("root.read_table"),
        find_split_points=_import_lazily("root.find_split_points"),
        read_metadata=_import_lazily("root.read_metadata"),
        write_events=_import_lazily("root.write_events"),
    ),
    FileFormat(
        "HDF5",
        signatures=(b"\x89HDF\r\n\x1a\n",),
        # A user block, such as MATLAB's, can precede the signature.
        pattern=rb"(?s)(?:.{512})+?\x89HDF\r\n\x1a\n",
        suffixes=(".h5", ".hdf5"),
        read_events=_import_lazily("hdf5.read_events"),
        read_table=_import_lazily("hdf5.read_table"),
        find_split_points=_import_lazily("hdf5.find_split_points"),
        read_metadata=_import_lazily("hdf5.read_metadata"),
        write_events=_import_lazily("hdf5.write_events"),
    ),
    _CSV,
    FileFormat(
        "NumPy",
        signatures=(b"\x93NUMPY", b"PK\x03\x04"),
        read_events=_import_lazily("npy.read_events"),
        find_split_points=_import_lazily("npy.find_split_points"),
    ),
    FileFormat(
        "LHE", markers=(b"<LesHouchesEvents",), read_events=_import_lazily("lhe.read_events")
    ),
    FileFormat(
        "HepMC",
        markers=(b"HepMC::Asciiv3", b"HepMC::IO_GenEvent"),
        suffixes=(".hepmc", ".hepmc3"),
        read_events=_import_lazily("hepmc.read_events"),
        find_split_points=_import_lazily("hepmc_splitting.find_split_points"),
        write_events=_import_lazily("hepmc_writer.write_events"),
        require_storable=_import_lazily("hepmc_writer.require_storable"),
    ),
    FileFormat(
        "HEPEVT",
        # Lines with `[[E] number] count`, then a line that starts with four integers and has 8+.
        pattern=rb"(?:\xef\xbb\xbf)?(?:\s|#.*+)*+"
        rb"(?:(?:E +)?(?:-?\d++ +)?\d++[ \r]*\n(?:\s|#.*+)*+)++"
        rb"(?:-?\d++[ \t]++){4}(?:\S++[ \t]++){3}\S",
        read_events=_import_lazily("hepevt.read_events"),
    ),
)


def detect_format(file: InputFile) -> FileFormat:
    """The format of an input file, from its decompressed content: suffixes are unreliable."""
    if file.is_remote:
        with file.open() as remote_file:
            head = remote_file.read(_DETECTION_BYTES)
    else:
        with open_decompressed(file.local_path) as stream:
            head = stream.file.read(_DETECTION_BYTES)
    if not head:
        raise FileFormatError("the file is empty")
    for file_format in FILE_FORMATS:
        if head.startswith(file_format.signatures):
            return file_format
    for file_format in FILE_FORMATS:
        if any(marker in head for marker in file_format.markers):
            return file_format
        if file_format.pattern and re.match(file_format.pattern, head):
            return file_format
    return _CSV


def find_output_format(path: Path) -> FileFormat:
    """The format of an output file, from the suffix of `path`."""
    for file_format in FILE_FORMATS:
        if path.suffix.lower() in file_format.suffixes:
            return file_format
    suffixes = [suffix for file_format in FILE_FORMATS for suffix in file_format.suffixes]
    raise ValueError(f"{path}: the output path must end in {', '.join(suffixes)}")
