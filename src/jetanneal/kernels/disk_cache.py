"""The disk cache of compiled kernels.

There is one directory for each CPU type and compiler version, and in it one file for each kernel,
argument types and source digest. No index exists, so concurrent writers need no lock.
"""

import functools
import hashlib
import os
import re
import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

from jetanneal.kernels.numba_internals import attach_code_store

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_DIGEST_LENGTH = 16
_DIRECTORY_PATTERN = "kernels-" + "[0-9a-f]" * _DIGEST_LENGTH
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# Several installed versions may share the cache, so only entries that none has loaded are removed.
_MAX_UNUSED_SECONDS = 30 * 24 * 3600
_IMPORT_STATEMENT = re.compile(rb"(?:from|import) (jetanneal[\w.]*)(?: import (\([^)]*|.*))?")


def enable_disk_cache(dispatcher: Any) -> Any:
    """Cache `dispatcher` on disk. Without a writable cache directory, each run compiles it."""
    function = dispatcher.py_func
    attach_code_store(dispatcher, _KernelStore(function.__module__, function.__qualname__))
    return dispatcher


class _KernelStore:
    """The cache files of one kernel. Each is a SHA-256 checksum, followed by the code."""

    def __init__(self, module_name: str, kernel_name: str) -> None:
        self._module_name = module_name
        self._kernel_name = kernel_name

    def load_code(self, argument_types: Any, target: str) -> bytes | None:
        """None if the file is missing or corrupt."""
        if path := self._compute_path(argument_types, target):
            with suppress(OSError):
                content = path.read_bytes()
                checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(code).digest():
                    with suppress(OSError):
                        os.utime(path)
                    return code
        return None

    def save_code(self, argument_types: Any, target: str, code: bytes) -> None:
        if path := self._compute_path(argument_types, target):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                temporary_path = path.with_suffix(f".{secrets.token_hex(4)}")
                temporary_path.write_bytes(hashlib.sha256(code).digest() + code)
                temporary_path.replace(path)
                _remove_unused_entries(path.parents[1])

    def _compute_path(self, argument_types: Any, target: str) -> Path | None:
        """None if the kernel or an argument's class is defined outside this package."""
        module_names = {self._module_name, *_find_class_modules(argument_types)}
        if not module_names <= _SOURCES.keys():
            return None
        source_digest = _compute_digest(
            str(argument_types), *map(compute_source_digest, sorted(module_names))
        )
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        compiler_digest = _compute_digest(target, *versions, str(numba.config.BOUNDSCHECK))
        root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("jetanneal"))
        return root / f"kernels-{compiler_digest}" / f"{self._kernel_name}-{source_digest}.bin"


def find_import_closure(module_name: str) -> set[str]:
    """`module_name` and each module of this package that it imports, directly or indirectly."""
    closure: set[str] = set()
    pending = [module_name]
    while pending:
        if (name := pending.pop()) not in closure:
            closure.add(name)
            pending += _find_imports(name)
    return closure


@functools.cache
def compute_source_digest(module_name: str) -> str:
    """A digest of the import closure: Numba alone detects edits only to a kernel's own file."""
    digest = hashlib.sha256(module_name.encode())
    for name in sorted(find_import_closure(module_name)):
        digest.update(_SOURCES[name])
    return digest.hexdigest()


@functools.cache
def _find_imports(module_name: str) -> set[str]:
    names = set()
    for match in _IMPORT_STATEMENT.finditer(_SOURCES[module_name]):
        parent, members = match[1].decode(), re.findall(r"\w+", (match[2] or b"").decode())
        names |= {parent, *(f"{parent}.{member}" for member in members)}
    return names & _SOURCES.keys()


def _find_class_modules(numba_types: Iterable[Any]) -> Iterator[str]:
    """The modules of the NamedTuple classes among `numba_types`, whose methods are compiled in."""
    for numba_type in numba_types:
        if isinstance(numba_type, numba.types.BaseNamedTuple):
            yield numba_type.instance_class.__module__
        if isinstance(numba_type, numba.types.BaseTuple):
            yield from _find_class_modules(numba_type.types)


def _compute_digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:_DIGEST_LENGTH]


@functools.cache
def _remove_unused_entries(root: Path) -> None:
    """Remove cache files unused for `_MAX_UNUSED_SECONDS`, then empty directories; once per run."""
    oldest_time = time.time() - _MAX_UNUSED_SECONDS
    for cache_directory in root.glob(_DIRECTORY_PATTERN):
        for directory, _, file_names in cache_directory.walk(top_down=False):
            with suppress(OSError):
                for path in (directory / name for name in file_names):
                    if path.stat().st_mtime < oldest_time:
                        path.unlink()
                directory.rmdir()


def _read_sources() -> dict[str, bytes]:
    """The source of each module of this package, by module name."""
    sources = {}
    for directory, _, file_names in _PACKAGE_DIRECTORY.walk():
        package_name = ".".join(directory.parts[len(_PACKAGE_DIRECTORY.parts) - 1 :])
        for file_name in file_names:
            if file_name.endswith(".py"):
                module_name = f"{package_name}.{file_name[:-3]}".removesuffix(".__init__")
                sources[module_name] = (directory / file_name).read_bytes()
    return sources


# Read at import: an upgrade during a long run must not store old code under the new digest.
_SOURCES = _read_sources()
