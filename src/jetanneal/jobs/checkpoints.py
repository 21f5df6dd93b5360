"""Output shards, stored in a checkpoint directory until they are merged.

The file name of a shard encodes its input path, the input's size and modification time, and the
job's settings. Resuming therefore needs no manifest, which could become stale.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import awkward as ak
import pyarrow.parquet as pq

from jetanneal import __version__
from jetanneal.io.atomic import remove_temporary_files
from jetanneal.io.input_files import InputFile
from jetanneal.io.library_errors import translate_library_errors
from jetanneal.io.paths import add_path_to_errors
from jetanneal.io.schema import SplitPoint, find_list_columns
from jetanneal.io.writing import write_chunks
from jetanneal.jobs.job import Job

_HASH_LENGTH = 16
_SHARD_PATTERN = "-".join(["[0-9a-f]" * _HASH_LENGTH] * 3) + "-*"


@dataclass(frozen=True)
class Shard:
    """The output for the range of events in `input_file` that `job.read_options` selects."""

    job: Job
    input_file: InputFile
    path: Path
    input_bytes: float
    """The estimated input size, for progress reports."""

    def write_output(self) -> str | None:
        """Write `path`. Invalid input returns its error message, so that other shards continue."""
        try:
            write_chunks(self.path, self._compute_chunks(), overwrite=True)
        except ValueError as error:
            return str(error)
        return None

    def read_output(self, output_schema: ak.Array) -> Iterator[ak.Array]:
        """Yield the chunks that `write_output` wrote, with the record names of `output_schema`."""
        record_names = {
            name: output_schema[name].layout.purelist_parameter("__record__")
            for name in find_list_columns(output_schema)
        }
        with (
            add_path_to_errors(self.path),
            translate_library_errors("Parquet"),
            pq.ParquetFile(self.path) as file,
        ):
            for row_group_index in range(file.num_row_groups):
                chunk = ak.from_arrow(file.read_row_group(row_group_index, use_threads=False))
                for name, record_name in record_names.items():
                    chunk[name] = ak.with_name(chunk[name], record_name)
                yield chunk

    def read_warnings(self) -> list[str]:
        """The reader's warnings, which a resumed run must report too."""
        path = self._warnings_path
        return json.loads(path.read_bytes()) if path.exists() else []

    @property
    def _warnings_path(self) -> Path:
        return self.path.with_suffix(".json")

    def _compute_chunks(self) -> Iterator[ak.Array]:
        warnings: list[str] = []
        for chunk in self.job.process_file(self.input_file):
            warnings += chunk.warnings
            yield chunk.events
        # The shard is committed after this, so it never exists without its warnings.
        if warnings:
            self._warnings_path.write_text(json.dumps(warnings), "ascii")


def get_checkpoint_path(output_path: Path) -> Path:
    return output_path.absolute().with_name(f"{output_path.name}.parts")


class CheckpointDirectory:
    """The directory `OUTPUT.parts`, which stores the shards of `job`."""

    def __init__(self, output_path: Path, job: Job) -> None:
        self.path = get_checkpoint_path(output_path)
        self._job = job
        read_options = job.processor.extend_read_options(job.read_options)
        self._settings_hash = _hash_values(
            job.settings,
            read_options.columns,
            read_options.event_columns,
            job.has_null_events,
            __version__,
        )

    def prepare_directory(self, files: Iterable[InputFile], *, overwrite: bool) -> None:
        """Create the directory. A stale shard is removed if `overwrite`, and otherwise an error."""
        self.path.mkdir(exist_ok=True)
        files_by_hash = {_hash_location(file): file for file in files}
        for shard_path in self.path.glob(_SHARD_PATTERN):
            location_hash, status_hash, settings_hash, _ = shard_path.name.split("-")
            file = files_by_hash.get(location_hash)
            if settings_hash != self._settings_hash:
                reason = "with different settings"
            elif file is not None and status_hash != _hash_status(file):
                reason = f"before {file} changed"
            else:
                continue
            if not overwrite:
                raise ValueError(
                    f"{self.path} contains shards written {reason}: "
                    "specify overwrite=True to recompute them"
                )
            shard_path.unlink()

    def build_shards(self, file: InputFile, boundaries: list[SplitPoint]) -> list[Shard]:
        """The shards of `file`, the first of which ends at the first of `boundaries`."""
        prefix = f"{_hash_location(file)}-{_hash_status(file)}-{self._settings_hash}"
        options = self._job.read_options
        starts = [SplitPoint(options.start), *boundaries]
        stops = [*(point.event_index for point in boundaries), options.stop]
        return [
            Shard(
                job=replace(
                    self._job,
                    read_options=replace(options, start=start, start_offset=offset, stop=stop),
                ),
                input_file=file,
                path=self.path / f"{prefix}-{start}_{stop}.parquet",
                input_bytes=file.size / len(starts),
            )
            for (start, offset), stop in zip(starts, stops, strict=True)
        ]

    def remove_shards(self) -> None:
        """Remove all shards, and the directory if it is then empty."""
        for shard_path in self.path.glob(_SHARD_PATTERN):
            shard_path.unlink()
        self.remove_temporary_files()

    def remove_temporary_files(self) -> None:
        """Remove incomplete shards, and the directory if it is then empty."""
        remove_temporary_files(self.path, _SHARD_PATTERN)
        with suppress(OSError):
            self.path.rmdir()


def _hash_location(file: InputFile) -> str:
    return _hash_values(file.identity)


def _hash_status(file: InputFile) -> str:
    return _hash_values(file.size, file.change_stamp)


def _hash_values(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:_HASH_LENGTH]
