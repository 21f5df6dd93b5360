"""`jetanneal cluster`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from jetanneal.cli import options
from jetanneal.cli.jet_options import build_jet_options
from jetanneal.cli.option_groups import expand_option_groups

if TYPE_CHECKING:
    from jetanneal.io.read_options import ReadOptions


@expand_option_groups(jet_options=build_jet_options, read_options=options.build_read_options)
def cluster_events(
    *,
    files: options.InputPaths,
    output: options.OptionalOutputPath = None,
    overwrite: options.Overwrite = False,
    constituents: Annotated[
        bool, Option("--constituents", help="Also write the particles of each jet.")
    ] = False,
    jet_options: dict[str, Any],
    read_options: ReadOptions,
    invalid: options.InvalidEvents = "raise",
    threads: options.Threads = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find the jets in event files."""
    from jetanneal.cli.console import print_jets
    from jetanneal.cli.job_execution import print_job_output, write_job_output
    from jetanneal.jobs.clustering_processor import ClusteringProcessor
    from jetanneal.jobs.job import Job

    processor = ClusteringProcessor(constituents=constituents, invalid=invalid, **jet_options)
    job = Job(processor, read_options, threads)
    if output is None:
        print_events = partial(print_jets, collider=processor.definition.collider)
        print_job_output(job, files, print_events, workers, scheduler)
    else:
        write_job_output(job, files, output, overwrite, workers, scheduler)
