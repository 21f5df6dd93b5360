"""`jetanneal convert`."""

from functools import partial
from typing import TYPE_CHECKING

from jetanneal.cli import options
from jetanneal.cli.option_groups import expand_option_groups

if TYPE_CHECKING:
    from jetanneal.io.read_options import ReadOptions


@expand_option_groups(read_options=partial(options.build_read_options, neutrinos=True))
def convert_events(
    *,
    files: options.InputPaths,
    output: options.OutputPath,
    overwrite: options.Overwrite = False,
    read_options: ReadOptions,
    threads: options.Threads = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Copy final-state particles to a file that is fast to read.

    Neutrinos are copied too. Reading excludes them by default, as for the original file.
    """
    from jetanneal.cli.job_execution import write_job_output
    from jetanneal.jobs.job import Job
    from jetanneal.jobs.processors import ConversionProcessor

    job = Job(ConversionProcessor(), read_options, threads)
    write_job_output(job, files, output, overwrite, workers, scheduler)
