"""Transparent decompression, selected by the file's signature."""

import importlib
import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from typing import Any, NamedTuple

from jetanneal.io.library_errors import build_corruption_error

# The name and the module for each signature, and the exception class for invalid data.
# ISA-L inflates three times as fast as zlib, and a quarter faster than zlib-ng.
_DECOMPRESSORS = {
    b"\x1f\x8b": ("gzip", "isal.igzip", "isal.isal_zlib:error"),
    b"BZh": ("bzip2", "bz2", "builtins:OSError"),
    b"\xfd7zXZ": ("xz", "lzma", "lzma:LZMAError"),
    b"\x28\xb5\x2f\xfd": ("zstd", "compression.zstd", "compression.zstd:ZstdError"),
}


class InputStream(NamedTuple):
    file: Any
    get_progress: Callable[[], float]
    """Returns the fraction of the bytes on disk that have been read."""
    is_compressed: bool


@contextmanager
def open_decompressed(path: Path) -> Iterator[InputStream]:
    """Open `path` for reading. The decompressor's exceptions become `FileFormatError`."""
    with path.open("rb") as raw_file:
        file_size = max(os.fstat(raw_file.fileno()).st_size, 1)

        def get_progress() -> float:
            return 1.0 if raw_file.closed else raw_file.tell() / file_size

        signature = next(filter(raw_file.peek(8).startswith, _DECOMPRESSORS), None)
        if signature is None:
            yield InputStream(raw_file, get_progress, is_compressed=False)
            return
        format_name, module_name, error_name = _DECOMPRESSORS[signature]
        try:
            with importlib.import_module(module_name).open(raw_file) as file:
                yield InputStream(file, get_progress, is_compressed=True)
        except (EOFError, BadGzipFile, pkgutil.resolve_name(error_name)) as error:
            raise build_corruption_error(format_name, error) from error
