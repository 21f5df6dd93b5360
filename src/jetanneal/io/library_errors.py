"""Translation of a third-party library's exceptions to `FileFormatError`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from jetanneal.errors import FileFormatError


class RemoteReadError(OSError):
    """A server did not deliver a file. It says nothing about the file's content."""


def build_corruption_error(format_name: str, cause: Exception | str) -> FileFormatError:
    """The error for a file of format `format_name` that cannot be decoded because of `cause`."""
    description = " ".join(str(cause).split()) or type(cause).__name__
    return FileFormatError(f"truncated or corrupt {format_name} file: {description}")


@contextmanager
def translate_library_errors(format_name: str) -> Iterator[None]:
    """Raise `FileFormatError` if the block fails.

    Decoders raise arbitrary exception types on corrupt input, so the block must contain only
    calls into the library: a bug in any other code would be reported as a corrupt file.
    """
    try:
        yield
    except FileNotFoundError, ImportError, MemoryError, PermissionError, RemoteReadError:
        raise
    except Exception as error:
        raise build_corruption_error(format_name, error) from error


def translate_iteration_errors[Item](format_name: str, items: Iterable[Item]) -> Iterator[Item]:
    """Yield a library's `items` under `translate_library_errors`, which excludes the consumer."""
    with translate_library_errors(format_name):
        yield from items
