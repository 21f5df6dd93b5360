"""An exclusive lock on an output path. The operating system releases it if the process dies."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def lock_output(output_path: Path) -> Iterator[None]:
    """Hold the lock of `output_path`, in a hidden file beside it that is removed afterwards.

    Raises:
        FileExistsError: Another run holds the lock.
        OSError: The directory of `output_path` is missing or not writable.
    """
    target_path = output_path.resolve()
    lock_path = target_path.with_name(f".{target_path.name}.lock")
    while True:
        try:
            lock_file = lock_path.open("ab")
        except OSError as error:
            raise type(error)(f"{output_path} could not be written: {error.strerror}") from error
        with lock_file:
            if not _acquire_lock(lock_file):
                raise FileExistsError(
                    f"{output_path} is being written by another run: "
                    "wait for it to finish, or specify another output"
                )
            # The previous holder may have removed the file after it was opened here.
            if not _is_same_file(lock_file, lock_path):
                continue
            try:
                yield
                return
            finally:
                with suppress(OSError):
                    lock_path.unlink()


def _acquire_lock(lock_file: BinaryIO) -> bool:
    """False if another process holds the lock. A file system without locks always grants it."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def _is_same_file(file: BinaryIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False
