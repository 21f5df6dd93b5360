"""Run a job on several input files, and merge the results into one output file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.io.input_files import InputFile
from jetanneal.io.writing import require_storable, require_writable, write_chunks
from jetanneal.jobs import planning
from jetanneal.jobs.checkpoints import CheckpointDirectory, Shard, get_checkpoint_path
from jetanneal.jobs.executors import Executor, map_on_dask, map_serially
from jetanneal.jobs.job import Job
from jetanneal.jobs.output_lock import lock_output
from jetanneal.jobs.planning import InputPlan
from jetanneal.jobs.progress import ProgressCallback
from jetanneal.jobs.summary import JobSummary
from jetanneal.parallel import get_usable_core_count, map_on_processes

# Starting a process takes about a second, as does processing this much input.
MIN_BYTES_PER_PROCESS = 128 << 20
# Dividing one text file also costs a scan. It pays off if other cores take at least this much.
MIN_OFFLOADED_BYTES = 3 << 29
_MAX_LISTED_FAILURES = 5


def run_job(
    job: Job,
    files: Sequence[InputFile],
    output_path: Path,
    *,
    overwrite: bool = False,
    client: Any = None,
    report_progress: ProgressCallback = lambda fraction: None,
) -> JobSummary:
    """Atomically write the output of `job` for `files`, in order, to `output_path`.

    A single input without a Dask `client` is streamed, unless it is a large text file that
    several processes can parse. Other runs write shards, and can resume.
    """
    with lock_output(output_path):
        require_writable(output_path, overwrite=overwrite, inputs=files)
        run = _Run(files, output_path, overwrite, client, report_progress)
        if len(files) > 1 or client is not None or get_checkpoint_path(output_path).exists():
            executor, _ = run.select_executor(job, len(files))
            plan_input = partial(planning.plan_input, job, planning.SHARD_BYTES)
            return run.write_shards(job, dict(executor(plan_input, dict.fromkeys(files))))
        plan = InputPlan(job.inspect_file(files[0]), [])
        offloaded_bytes = files[0].size * (1 - 1 / (job.threads or get_usable_core_count()))
        if offloaded_bytes > MIN_OFFLOADED_BYTES and job.read_options.stop is None:
            boundaries = planning.find_shard_boundaries(
                job.read_options, planning.SHARD_BYTES, files[0]
            )
            if any(point.byte_offset is not None for point in boundaries):
                return run.write_shards(job, {files[0]: plan._replace(boundaries=boundaries)})
        job = job.bind_schemas([plan.schema])
        summary = JobSummary(settings=job.settings, schemas=[(str(files[0]), plan.schema)])
        run.write_output(job, stream_output(job, files, summary, report_progress), summary)
        return summary


def inspect_inputs(job: Job, files: Sequence[InputFile]) -> tuple[Job, JobSummary]:
    """`job`, bound to the schemas of `files`; and a summary that has those schemas."""
    schemas = [(str(file), job.inspect_file(file)) for file in files]
    job = job.bind_schemas([schema for _, schema in schemas])
    return job, JobSummary(settings=job.settings, schemas=schemas)


def stream_output(
    job: Job, files: Sequence[InputFile], summary: JobSummary, report_progress: ProgressCallback
) -> Iterator[ak.Array]:
    """Yield the output chunks of `job`, computed in this process. Warnings go to `summary`."""
    completed_bytes, total_bytes = 0, max(sum(file.size for file in files), 1)
    for file_index, file in enumerate(files):
        with closing(job.process_file(file)) as chunks:
            for chunk in chunks:
                report_progress((completed_bytes + chunk.progress * file.size) / total_bytes)
                summary.add_warnings(chunk.warnings)
                yield _add_file_column(chunk.events, file_index)
        completed_bytes += file.size


@dataclass(frozen=True)
class _Run:
    """The arguments of `run_job` other than the job."""

    files: Sequence[InputFile]
    output_path: Path
    overwrite: bool
    client: Any
    report_progress: ProgressCallback

    def select_executor(self, job: Job, task_count: int) -> tuple[Executor, int | None]:
        """The executor for `task_count` tasks, and the `threads` argument of each task."""
        if self.client is not None:
            return partial(map_on_dask, client=self.client), job.threads or 1
        core_count = job.threads or get_usable_core_count()
        total_bytes = sum(file.size for file in self.files)
        process_count = min(core_count, task_count, total_bytes // MIN_BYTES_PER_PROCESS)
        if process_count < 2:
            return map_serially, job.threads
        return partial(map_on_processes, process_count=process_count), core_count // process_count

    def write_output(self, job: Job, chunks: Iterator[ak.Array], summary: JobSummary) -> None:
        write_chunks(
            self.output_path,
            job.processor.format_output(summary.track_chunks(chunks)),
            settings=summary.settings,
            inputs=self.files,
            schemas=[schema for _, schema in summary.schemas],
            overwrite=self.overwrite,
        )

    def write_shards(self, job: Job, outcomes: Mapping[InputFile, InputPlan | str]) -> JobSummary:
        """Write the shards of each valid input of `outcomes`, and merge them if all are valid."""
        ordered_outcomes = [(file, outcomes[file]) for file in self.files]
        plans = {file: plan for file, plan in ordered_outcomes if isinstance(plan, InputPlan)}
        errors = {file: message for file, message in ordered_outcomes if isinstance(message, str)}
        job = job.bind_schemas([plan.schema for plan in plans.values()])
        output_schema = job.compute_output_schema()
        require_storable(self.output_path, next(job.processor.format_output(iter([output_schema]))))
        shard_count = sum(len(plan.boundaries) + 1 for plan in plans.values())
        executor, task_threads = self.select_executor(job, shard_count)
        checkpoints = CheckpointDirectory(self.output_path, replace(job, threads=task_threads))
        checkpoints.prepare_directory(self.files, overwrite=self.overwrite)
        try:
            shards_by_file = {
                file: checkpoints.build_shards(file, plan.boundaries)
                for file, plan in plans.items()
            }
            # An input that is listed twice, under any name, is processed once.
            shards = {shard.path: shard for items in shards_by_file.values() for shard in items}
            summary = JobSummary(
                resumed_shard_count=sum(path.exists() for path in shards), settings=job.settings
            )
            errors |= _write_missing_shards(list(shards.values()), executor, self.report_progress)
            if errors:
                raise ValueError(_format_failures(self.files, errors))
            summary.schemas = [(str(file), plans[file].schema) for file in self.files]
            for shard in shards.values():
                summary.add_warnings(shard.read_warnings())
            self.write_output(job, self._merge_shards(shards_by_file, output_schema), summary)
        finally:
            checkpoints.remove_temporary_files()
        checkpoints.remove_shards()
        return summary

    def _merge_shards(
        self, shards_by_file: Mapping[InputFile, list[Shard]], output_schema: ak.Array
    ) -> Iterator[ak.Array]:
        for file_index, file in enumerate(self.files):
            for shard in shards_by_file[file]:
                for chunk in shard.read_output(output_schema):
                    yield _add_file_column(chunk, file_index)
        # An input may have changed after its shards were written.
        for file in shards_by_file:
            file.require_unchanged()


def _write_missing_shards(
    shards: list[Shard], executor: Executor, report_progress: ProgressCallback
) -> dict[InputFile, str]:
    """Write each shard that does not exist. Returns the first error of each invalid input."""
    missing_shards = [shard for shard in shards if not shard.path.exists()]
    total_bytes = max(sum(shard.input_bytes for shard in shards), 1)
    remaining_bytes = sum(shard.input_bytes for shard in missing_shards)
    errors_by_shard = {}
    report_progress(1 - remaining_bytes / total_bytes)
    with closing(executor(Shard.write_output, missing_shards)) as results:
        for shard, error_message in results:
            remaining_bytes -= shard.input_bytes
            report_progress(1 - remaining_bytes / total_bytes)
            if error_message:
                errors_by_shard[shard.path] = error_message
            elif not shard.path.exists():
                raise OSError(
                    f"{shard.path} was written by a worker, but does not exist on this machine: "
                    "the output directory must be on a shared file system"
                )
    return {
        shard.input_file: errors_by_shard[shard.path]
        for shard in reversed(missing_shards)
        if shard.path in errors_by_shard
    }


def _format_failures(files: Sequence[InputFile], errors: Mapping[InputFile, str]) -> str:
    first_file, *other_files = (file for file in dict.fromkeys(files) if file in errors)
    if not other_files:
        return errors[first_file]
    listed_files = ", ".join(map(str, other_files[:_MAX_LISTED_FAILURES]))
    if len(other_files) > _MAX_LISTED_FAILURES:
        listed_files += f" and {len(other_files) - _MAX_LISTED_FAILURES:,} more"
    return f"{errors[first_file]} (also failed: {listed_files})"


def _add_file_column(events: ak.Array, file_index: int) -> ak.Array:
    columns = {name: events[name] for name in events.fields}
    return ak.Array({"file": np.full(len(events), file_index, np.int32), **columns})
