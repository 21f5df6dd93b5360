"""`jetanneal variables`."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from jetanneal.cli import options
from jetanneal.cli.algorithm_options import ALGORITHMS
from jetanneal.cli.option_groups import expand_option_groups

if TYPE_CHECKING:
    from jetanneal.io.read_options import ReadOptions


@expand_option_groups(read_options=options.build_read_options)
def compute_variables(
    *,
    files: options.InputPaths,
    output: options.OptionalOutputPath = None,
    overwrite: options.Overwrite = False,
    variable_set: Annotated[
        Literal["four-jet", "extended", "shapes"],
        Option("--set", help="The 17 four-jet variables, their extended set, or the event shapes."),
    ] = "four-jet",
    collision_energy: Annotated[
        float | None,
        Option(
            metavar="GEV",
            help="The energy of the extended set's kinematic fit; by default the file's.",
        ),
    ] = None,
    algorithm: Annotated[
        str | None,
        Option("--algorithm", "-a", metavar="NAME", help="The jet algorithm; durham by default."),
    ] = None,
    radius: Annotated[float | None, ALGORITHMS.build_field_option("R")] = None,
    power: Annotated[float | None, ALGORITHMS.build_field_option("p")] = None,
    read_options: ReadOptions,
    invalid: options.InvalidEvents = "raise",
    threads: options.Threads = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compute four-jet variables or event shapes: one row per event."""
    from jetanneal.cli.console import print_variables
    from jetanneal.cli.job_execution import print_job_output, write_job_output
    from jetanneal.jobs.job import Job
    from jetanneal.jobs.processors import ChunkProcessor
    from jetanneal.jobs.variable_processors import EventShapeProcessor, FourJetProcessor

    if collision_energy is not None and variable_set != "extended":
        raise ValueError(f"--set {variable_set} does not accept --collision-energy")
    processor: ChunkProcessor
    if variable_set == "shapes":
        if (algorithm, radius, power) != (None,) * 3:
            raise ValueError("--set shapes does not accept --algorithm, -R or -p")
        processor = EventShapeProcessor(invalid)
    else:
        definition = ALGORITHMS.build_value(algorithm or "durham", n_jets=4, R=radius, p=power)
        processor = FourJetProcessor(
            definition, variable_set == "extended", collision_energy, invalid
        )
    job = Job(processor, read_options, threads)
    if output is None:
        print_job_output(job, files, print_variables, workers, scheduler)
    else:
        write_job_output(job, files, output, overwrite, workers, scheduler)
