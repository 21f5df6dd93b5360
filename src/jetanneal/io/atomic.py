"""Atomic file output that does not overwrite existing files by default."""

import glob
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from jetanneal.io.paths import PathLike


def require_available_output_path(
    path: Path, *, overwrite: bool, inputs: Iterable[PathLike] = ()
) -> None:
    """Validate `path` as an output file.

    Raises:
        FileNotFoundError: `path.parent` is not a directory.
        ValueError: `path` is one of `inputs`.
        FileExistsError: `path` exists, and is not a regular file or `overwrite` is false.
    """
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path}: no such directory: {path.parent}")
    if not path.exists():
        return
    if any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise ValueError(f"{path} is an input file and cannot be overwritten")
    if not path.is_file():
        raise FileExistsError(f"{path} exists and is not a regular file")
    if not overwrite:
        raise FileExistsError(f"{path} exists: specify overwrite=True to replace it")


@contextmanager
def open_output_file(
    path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()
) -> Iterator[BinaryIO]:
    """`replace_atomically`, with `require_available_output_path` before and after the block."""
    path = Path(path)
    require_available_output_path(path, overwrite=overwrite, inputs=inputs)
    target_path = path.resolve()
    with replace_atomically(target_path) as file:
        yield file
        require_available_output_path(path, overwrite=overwrite)
    remove_temporary_files(target_path.parent, glob.escape(target_path.name))


@contextmanager
def replace_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file, which is synced and renamed to `path` if the block succeeds."""
    temporary_path = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with temporary_path.open("x+b") as file:
            yield file
            if not file.closed:
                file.flush()
        with temporary_path.open("r+b") as written_file:
            os.fsync(written_file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(temporary_path)):
            raise
        raise type(error)(f"{path} could not be written: {os.strerror(error.errno)}") from error
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_temporary_files(directory: Path, pattern: str) -> None:
    """Delete the temporary files that killed processes left for outputs matching `pattern`."""
    for temporary_path in directory.glob(f".{pattern}.{'[0-9a-f]' * 8}.partial"):
        temporary_path.unlink(missing_ok=True)
