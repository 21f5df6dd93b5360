"""The Python equivalent of `jetanneal cluster`."""

import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any

from jetanneal.events.batch import InvalidPolicy
from jetanneal.io.file_schema import InputWarning
from jetanneal.io.input_files import find_input_files
from jetanneal.io.paths import PathLike, Paths
from jetanneal.io.read_options import ReadOptions
from jetanneal.jets.base import Definition
from jetanneal.jobs.clustering_processor import ClusteringProcessor
from jetanneal.jobs.job import Job
from jetanneal.jobs.runner import run_job
from jetanneal.jobs.summary import JobSummary
from jetanneal.pileup.base import PileupMethod


def cluster_files(
    paths: Paths,
    definition: Definition[Any],
    output: PathLike,
    *,
    constituents: bool = False,
    pileup: PileupMethod | None = None,
    invalid: InvalidPolicy = "raise",
    overwrite: bool = False,
    threads: int | None = None,
    client: Any = None,
    **options: Any,
) -> JobSummary:
    """Write the jets of all events to one file. Repeating an interrupted call resumes it.

    Args:
        paths: Input files, glob patterns, directories or URLs, in output order.
        definition: The jet algorithm and its parameters.
        output: The output path, with the suffix .parquet, .root or .csv.
        options: The keyword arguments of `read`, such as `particle_weight`, and those below.
        constituents: Also write the particles of each jet.
        pileup: A pile-up method, as for `cluster`. It adds the column `rho`, and `AreaMedian`
            adds each jet's `area`.
        remove_charged_pileup: Omit the particles whose `charge` and `vertex` are both nonzero.
        areas: Write `rho` and each jet's `area`, with any method or none.
        max_rapidity: The detector's acceptance, for `areas` without `pileup`.
        groomer: Adds each jet's groomed momentum, and `zg` and `rg` for `SoftDrop`. The
            constituents and the substructure are then those of the groomed jets.
        substructure: Write each jet's N-subjettiness and energy correlators.
        substructure_beta: Their angular exponent; 1 by default.
        substructure_axes: The `axes` of `compute_n_subjettiness`.
        ungroomed_substructure: Compute the substructure before grooming, as CMS does.
        label_collection: Write the `label` and `label_count` of each jet, by ghost association
            with this collection, such as "b_hadrons".
        label_pdg_id: Label with these types, in order of precedence: "b" and "c" for hadrons,
            or a PDG ID. Without `label_collection`, they come from the full generator record.
        label_min_pt: The minimum pT of a particle that labels a jet.
        invalid: "raise" at an invalid event, or "skip" it: it has no jets, and `skipped` is true.
        overwrite: Replace an existing `output`, and stale checkpoints.
        threads: The number of cores; all by default. With `client`, per task; 1 by default.
        client: A `dask.distributed.Client` whose workers can access `paths` and the directory
            of `output`.

    Returns:
        The event, particle and jet counts of the output, and the schema of each input.

    Raises:
        ValueError: An argument, an input file or an event is invalid, or a checkpoint is stale.
        OSError: An input is missing or changed during the run; `output` exists, cannot be written
            or is locked by another run; or a worker was killed.
        ImportError: A Dask worker has another version of jetanneal.
    """
    options |= {"constituents": constituents, "pileup": pileup, "invalid": invalid}
    options |= {"overwrite": overwrite, "threads": threads, "client": client}
    return run_clustering_job(ClusteringProcessor, paths, definition, output, **options)


def run_clustering_job(
    processor_class: type[ClusteringProcessor],
    paths: Paths,
    definition: Definition[Any],
    output: PathLike,
    *,
    overwrite: bool = False,
    threads: int | None = None,
    client: Any = None,
    **options: Any,
) -> JobSummary:
    """Divide `options` between `processor_class` and the reader, and run the job."""
    processor_options = {
        field.name: options.pop(field.name)
        for field in fields(processor_class)
        if field.name in options
    }
    job = Job(processor_class(definition, **processor_options), ReadOptions(**options), threads)
    files = find_input_files(paths, job.read_options.timeout)
    summary = run_job(job, files, Path(output), overwrite=overwrite, client=client)
    for message in summary.warnings:
        warnings.warn(message, InputWarning, stacklevel=3)
    return summary
