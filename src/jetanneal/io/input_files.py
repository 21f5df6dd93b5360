"""An input file, identified by its location, size and time of modification."""

import hashlib
import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from jetanneal.io.paths import PathLike, Paths, find_files
from jetanneal.io.remote_files import (
    RemoteFile,
    parse_url,
    read_remote_status,
    remove_credentials,
    remove_user_info,
)

DEFAULT_TIMEOUT = 60
# Combines the small reads of a file's metadata into one request.
_REMOTE_BUFFER_BYTES = 1 << 16


@dataclass(frozen=True)
class InputFile:
    """A local file or a URL. It can be pickled and hashed, and `str` gives `name`."""

    name: str
    """The path as given, or the URL without credentials."""
    location: str = field(repr=False)
    """The absolute path, or the complete URL, which must never be printed or stored."""
    size: int
    change_stamp: str
    """Differs after a modification: the modification time, or a server's ETag."""
    is_remote: bool = False
    timeout: float = field(default=DEFAULT_TIMEOUT, compare=False)

    def __str__(self) -> str:
        return self.name

    def __fspath__(self) -> str:
        return self.absolute_name

    @property
    def absolute_name(self) -> str:
        """The absolute path, or the URL without credentials."""
        return self.name if self.is_remote else self.location

    @property
    def identity(self) -> str:
        """A hash that differs between files, also between URLs that differ only in the query."""
        location = remove_user_info(self.location) if self.is_remote else self.local_path.resolve()
        return hashlib.sha256(os.fsencode(location)).hexdigest()

    @property
    def local_path(self) -> Path:
        if self.is_remote:
            raise ValueError("only ROOT and Parquet files can be read from a URL: download it")
        return Path(self.location)

    def open(self) -> BinaryIO:
        if not self.is_remote:
            return self.local_path.open("rb")
        return io.BufferedReader(
            RemoteFile(self.location, self.size, self.timeout), _REMOTE_BUFFER_BYTES
        )

    def require_unchanged(self) -> None:
        """Raise `OSError` if the size or `change_stamp` differs from that at construction."""
        current = build_input_file(self.location, self.timeout)
        if (current.size, current.change_stamp) != (self.size, self.change_stamp):
            raise OSError(f"{self} changed while it was being read: repeat the run")


def build_input_file(path: PathLike, timeout: float = DEFAULT_TIMEOUT) -> InputFile:
    """The current state of the file or URL `path`. An `InputFile` is returned unchanged."""
    if isinstance(path, InputFile):
        return path
    if url := parse_url(os.fspath(path)):
        return InputFile(
            remove_credentials(url), url, *read_remote_status(url, timeout), True, timeout
        )
    status = Path(path).stat()
    return InputFile(str(path), str(Path(path).absolute()), status.st_size, str(status.st_mtime_ns))


def find_input_files(paths: Paths, timeout: float = DEFAULT_TIMEOUT) -> list[InputFile]:
    """The files that `paths` names, in order: files, glob patterns, directories and URLs."""
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not patterns:
        raise ValueError("paths must contain at least one file")
    return [
        build_input_file(path, timeout) for pattern in patterns for path in _expand_pattern(pattern)
    ]


def find_input_file(path: PathLike, timeout: float = DEFAULT_TIMEOUT) -> InputFile:
    """The only file that `path` names."""
    file, *other_files = find_input_files(path, timeout)
    if other_files:
        raise ValueError(f"{path} must match one file, not {1 + len(other_files)}")
    return file


def _expand_pattern(pattern: PathLike) -> list[PathLike]:
    if isinstance(pattern, InputFile):
        return [pattern]
    text = os.fspath(pattern).removeprefix("file://")
    return [text] if parse_url(text) else [*find_files(text)]


def format_absolute_name(path: PathLike) -> str:
    """The name of an input in the metadata of an output."""
    return path.absolute_name if isinstance(path, InputFile) else str(Path(path).absolute())
