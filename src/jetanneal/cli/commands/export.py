"""`jetanneal export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from jetanneal.cli import options
from jetanneal.cli.jet_options import build_jet_options
from jetanneal.cli.option_groups import expand_option_groups

if TYPE_CHECKING:
    from jetanneal.io.read_options import ReadOptions


@expand_option_groups(jet_options=build_jet_options, read_options=options.build_read_options)
def export_jet_rows(
    *,
    files: options.InputPaths,
    output: Annotated[Path, options.build_output_option("The output file: .h5 or .parquet.")],
    overwrite: options.Overwrite = False,
    max_constituents: Annotated[
        int, Option(metavar="N", help="Keep this many constituents of highest pT in each jet.")
    ] = 128,
    jet_options: dict[str, Any],
    read_options: ReadOptions,
    invalid: options.InvalidEvents = "raise",
    threads: options.Threads = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Write a row for each jet, with padded constituents, for machine learning."""
    from jetanneal.cli.job_execution import write_job_output
    from jetanneal.jobs.export import ExportProcessor, require_export_suffix
    from jetanneal.jobs.job import Job

    require_export_suffix(output)
    processor = ExportProcessor(
        constituents=True, invalid=invalid, max_constituents=max_constituents, **jet_options
    )
    job = Job(processor, read_options, threads)
    write_job_output(job, files, output, overwrite, workers, scheduler)
