"""Expansion of input paths, and error messages that include the path."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jetanneal.errors import EventError, FileFormatError, SchemaError
from jetanneal.io.remote_files import remove_credentials

type PathLike = str | os.PathLike[str]
type Paths = PathLike | Iterable[PathLike]

# Hidden files, the markers of Parquet data sets, checkpoints, documentation, logs and scripts.
_AUXILIARY_NAME = re.compile(
    r"[._].*|(readme|licen[cs]e).*|.*\.(parts|json|ya?ml|md|log|py|sh|cmnd|png|pdf|html)",
    re.IGNORECASE,
)


class FileEventError(EventError):
    """An `EventError` in the file at `path`."""

    def __init__(self, event_index: tuple[int, ...], cause: str, path: PathLike) -> None:
        super().__init__(event_index, cause)
        self.path = path
        self.args = (event_index, cause, path)  # pickle passes these to the constructor

    def __str__(self) -> str:
        return f"{self.path}: {super().__str__()}"


def find_files(paths: Paths) -> list[Path]:
    """The regular files in `paths`, in order. A pattern or directory expands in sorted order."""
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not patterns:
        raise ValueError("paths must contain at least one file")
    matches = [path for pattern in patterns for path in _expand_pattern(Path(pattern).expanduser())]
    files = [file for path in matches for file in _expand_directory(path)]
    for file in files:
        if not file.is_file():
            raise OSError(f"{file} is a pipe or device, not a regular file")
    return files


def _expand_directory(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if not file.is_dir()
        and not any(map(_AUXILIARY_NAME.fullmatch, file.relative_to(path).parts))
    )
    if not files:
        raise FileNotFoundError(f"{path}: the directory has no event files")
    return files


def _expand_pattern(pattern: Path) -> list[Path]:
    if pattern.exists():
        return [pattern]
    matches = sorted(glob.glob(str(pattern), recursive=True))  # noqa: PTH207 - may be absolute
    if not matches:
        name = remove_credentials(str(pattern)) if ":/" in str(pattern) else pattern
        raise FileNotFoundError(f"{name}: no such file")
    # A recursive pattern matches each directory and also its files.
    return [
        Path(match) for match in matches if "**" not in pattern.parts or not Path(match).is_dir()
    ]


@contextmanager
def add_path_to_errors(path: PathLike) -> Iterator[None]:
    """Prefix `path` to the message of a plain `ValueError` or of one from `jetanneal.errors`."""
    try:
        yield
    except EventError as error:
        raise FileEventError(error.event_index, error.cause, path) from error
    except ValueError as error:
        if type(error) is ValueError or isinstance(error, FileFormatError | SchemaError):
            error.args = (f"{path}: {error}",)
        raise
