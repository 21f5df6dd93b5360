"""The job that computes a model's variables from particles, for `train` and `classify`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jetanneal.cli.algorithm_options import ALGORITHMS
from jetanneal.events.batch import InvalidPolicy
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions
from jetanneal.jobs.job import Job
from jetanneal.jobs.runner import inspect_inputs
from jetanneal.jobs.variable_processors import FourJetProcessor
from jetanneal.training.tables import DataSource

# The read options that belong to a model. The others, such as `units`, describe one file.
_MODEL_READ_OPTIONS = ("collection", "neutrinos", "particle_weight", "min_pt", "max_eta", "status")


def build_variables_job(
    algorithm: str,
    extended: bool,
    collision_energy: float | None,
    read_options: ReadOptions,
    invalid: InvalidPolicy,
    threads: int | None,
    use_recorded_energy: bool = True,
) -> Job:
    definition = ALGORITHMS.build_value(algorithm, n_jets=4)
    processor = FourJetProcessor(
        definition, extended, collision_energy, invalid, use_recorded_energy
    )
    return Job(processor, read_options, threads)


def build_variable_options(algorithm: str, job: Job) -> dict[str, Any]:
    """The `variable_options_` of a model that `job` trained. The model file stores these keys."""
    return {
        "extended": job.settings["variables"] == "extended",
        "algorithm": algorithm,
        "collision_energy": job.settings["collision_energy"],
        "selection": {name: getattr(job.read_options, name) for name in _MODEL_READ_OPTIONS},
    }


def restore_variables_job(
    variable_options: dict[str, Any],
    read_options: ReadOptions,
    invalid: InvalidPolicy,
    threads: int | None,
) -> Job:
    """The job for a model's `variable_options_`. Specified `read_options` take precedence."""
    recorded_options = {
        name: getattr(read_options, name) or value
        for name, value in variable_options["selection"].items()
        if name in _MODEL_READ_OPTIONS
    }
    return build_variables_job(
        variable_options["algorithm"],
        variable_options["extended"],
        variable_options["collision_energy"],
        replace(read_options, **recorded_options),
        invalid,
        threads,
        use_recorded_energy=False,
    )


def build_sources(
    labelled_files: Sequence[tuple[InputFile, str | None]],
    event_files: Sequence[InputFile],
    job: Job,
) -> tuple[list[DataSource], Job, list[tuple[str, FileSchema]]]:
    """The source of each file; `job`, bound to the schemas of `event_files`; and those schemas."""
    job, summary = inspect_inputs(job, event_files)
    jobs_by_file = dict.fromkeys(event_files, job)
    sources = [DataSource(file, label, jobs_by_file.get(file)) for file, label in labelled_files]
    return sources, job, summary.schemas
