"""Run a job with a progress bar, and print its summary."""

import time
from collections.abc import Callable
from pathlib import Path

import awkward as ak

from jetanneal.cli.console import PREVIEW_EVENT_COUNT, print_summary
from jetanneal.cli.progress import show_progress_bar
from jetanneal.io.input_files import find_input_files
from jetanneal.io.writing import require_writable
from jetanneal.jobs.executors import open_dask_client
from jetanneal.jobs.job import Job
from jetanneal.jobs.runner import inspect_inputs, run_job, stream_output


def write_job_output(
    job: Job,
    input_patterns: list[str],
    output_path: Path,
    overwrite: bool,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Write the output of `job` to `output_path`, on Dask if `workers` or `scheduler` is set."""
    input_paths = find_input_files(input_patterns, job.read_options.timeout)
    # Fail before a Dask cluster is started.
    require_writable(output_path, overwrite=overwrite, inputs=input_paths)
    start_time = time.perf_counter()
    with show_progress_bar() as report_progress, open_dask_client(workers, scheduler) as client:
        summary = run_job(
            job,
            input_paths,
            output_path,
            overwrite=overwrite,
            client=client,
            report_progress=report_progress,
        )
    elapsed_seconds = time.perf_counter() - start_time
    print_summary(summary, elapsed_seconds, output_path)


def print_job_output(
    job: Job,
    input_patterns: list[str],
    print_events: Callable[[ak.Array], None],
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Print the first events as soon as they are computed, and then the summary of all events."""
    if workers is not None or scheduler is not None:
        raise ValueError("--workers and --scheduler require --output")
    files = find_input_files(input_patterns, job.read_options.timeout)
    start_time = time.perf_counter()
    with show_progress_bar() as report_progress:
        job, summary = inspect_inputs(job, files)
        for chunk in stream_output(job, files, summary, report_progress):
            preview = chunk[: max(PREVIEW_EVENT_COUNT - summary.event_count, 0)]
            if len(preview):
                print_events(preview)
            summary.add_chunk(chunk)
    print_summary(summary, time.perf_counter() - start_time)
