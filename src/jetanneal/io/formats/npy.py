"""NumPy .npy and .npz files, read incrementally and never unpickled."""

import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from jetanneal.errors import FileFormatError
from jetanneal.io.adapters import columnar
from jetanneal.io.adapters.array_source import (
    ArrayColumn,
    ArraySource,
    count_values,
    list_array_columns,
)
from jetanneal.io.column_source import EntryShape
from jetanneal.io.compression import open_decompressed
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.input_files import InputFile
from jetanneal.io.library_errors import translate_library_errors
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import Reader, SplitPoint

# A decompressor copies its output, which is faster while one read fits in the CPU cache.
_READ_BYTES = 1 << 18
_MAX_VALUES_IN_ONE_READ = 1 << 31


def read_events(file: InputFile, options: ReadOptions) -> Reader:
    with _open_source(file) as source:
        yield from columnar.read_events(source, FileSchema("NumPy", ()), options)


def find_split_points(file: InputFile, options: ReadOptions) -> list[SplitPoint]:
    with _open_source(file) as source:
        return columnar.find_split_points(source, options)


@contextmanager
def _open_source(file: InputFile) -> Iterator[ArraySource]:
    with ExitStack() as stack:
        stream = stack.enter_context(open_decompressed(file.local_path)).file
        is_archive = stream.read(2) == b"PK"
        stream.seek(0)
        streams: dict[str, Any] = {"": stream}
        if is_archive:
            with translate_library_errors("NumPy"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                streams = {
                    name.removesuffix(".npy"): stack.enter_context(archive.open(name))
                    for name in archive.namelist()
                    if name.endswith(".npy")
                }
        if not streams:
            raise FileFormatError(
                "unsupported format: a ZIP archive or spreadsheet without .npy files"
            )
        arrays = {name: _NpyArray(member) for name, member in streams.items()}
        numeric_arrays = {
            name: array
            for name, array in arrays.items()
            if array.shape and not array.dtype.hasobject
        }
        if any(array.shape and array.dtype.hasobject for array in arrays.values()) and all(
            len(array.shape) == 1 and array.dtype.names is None for array in numeric_arrays.values()
        ):
            raise FileFormatError(
                "the array holds pickled objects, and loading them could run code: "
                "save the events as a zero-padded array, or as Parquet"
            )
        columns: dict[str, ArrayColumn] = {}
        for name, array in numeric_arrays.items():
            columns |= list_array_columns(name, array)
        yield ArraySource(columns)


class _NpyArray:
    """The `StoredArray` of an .npy stream."""

    def __init__(self, file: Any) -> None:
        self._file = file
        with translate_library_errors("NumPy"):
            is_version_1 = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
            self._shape, self._is_fortran_order, self.dtype = read_header(file)
            self._data_offset = file.tell()
        read_shape = self._shape if self._is_fortran_order else self._shape[1:]
        if min(self._shape, default=0) < 0 or math.prod(read_shape) > _MAX_VALUES_IN_ONE_READ:
            raise FileFormatError(f"corrupt or too large NumPy file: its shape is {self._shape}")
        self.shape: EntryShape = self._shape
        self.entry_size = count_values(self._shape[1:], self.dtype)
        is_seekable = isinstance(file, io.BufferedReader) and not self._is_fortran_order
        self.storage_length = 1 if is_seekable else None
        self._loaded_array: NDArray[Any] | None = None

    def read_entries(self, start: int, stop: int) -> NDArray[Any]:
        if not self._is_fortran_order:
            entry_bytes = math.prod(self._shape[1:]) * self.dtype.itemsize
            return self._read_array(start * entry_bytes, (stop - start, *self._shape[1:]))
        # An entry is not contiguous, so the array is loaded at once.
        if self._loaded_array is None:
            self._loaded_array = self._read_array(0, self._shape[::-1]).T
        return self._loaded_array[start:stop]

    def _read_array(self, byte_offset: int, shape: tuple[int, ...]) -> NDArray[Any]:
        buffer = np.empty(math.prod(shape) * self.dtype.itemsize, np.uint8)
        segments = np.split(buffer, range(_READ_BYTES, len(buffer), _READ_BYTES))
        with translate_library_errors("NumPy"):
            if self._file.tell() != self._data_offset + byte_offset:
                self._file.seek(self._data_offset + byte_offset)
            byte_count = sum(map(self._file.readinto, segments))
        if byte_count < len(buffer):
            raise FileFormatError(f"truncated NumPy file: expected data of shape {self.shape}")
        return np.frombuffer(buffer, self.dtype).reshape(shape)
