"""Compare annealing and cone jets in pp dijets, after L. Angelini et al. (hep-ph/0407214)."""

from collections.abc import Callable, Mapping
from pathlib import Path

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.errors import EventError
from jetanneal.io.paths import Paths, find_files
from jetanneal.studies.bootstrap import (
    compute_half_width,
    compute_mean,
    compute_median,
    compute_standard_deviation,
    estimate_statistic,
)
from jetanneal.studies.dijets.observables import (
    BETAS,
    HARD_JET_MIN_ET,
    PAPER_BETA_INDEX,
    JetObservables,
    SampleObservables,
    compute_observables,
    compute_w_masses,
)
from jetanneal.studies.dijets.samples import (
    MAX_EVENT_COUNT,
    MIN_EVENT_COUNT,
    PAPER_EVENT_COUNT,
    Sample,
    generate_study_samples,
    read_sample,
    read_samples,
)
from jetanneal.studies.dijets.sections import (
    build_cooling_section,
    build_jets_section,
    build_partons_section,
    build_summary_section,
    build_w_mass_section,
)
from jetanneal.studies.report import Results, prepare_output_directory, write_report
from jetanneal.validation import require_count, require_number

_TITLE = "Deterministic-annealing jets in dijet events"


def run_study(
    output_directory: str | Path,
    files: Paths = (),
    *,
    ww: Path | None = None,
    n_events: int | None = None,
    seed: int = 1,
    log_message: Callable[[str], object] = lambda message: None,
) -> Path:
    """Run the dijet study, and write its report, figures and results.

    Args:
        output_directory: The directory to write to. It is created if necessary.
        files: Event files, each of which is one sample. By default, samples are generated.
        ww: A file of e+e- -> WW events. With `files`, the W mass is measured only if it is given.
        n_events: The number of events per sample. By default 1,000, or all events of a file.
        seed: The random seed of the generated samples.
        log_message: Called with a description of each step.

    Returns:
        The path of `report.html`.

    Raises:
        FileExistsError: `output_directory` contains the output of another study.
        ValueError: An argument is out of range, or a file or event is invalid.
    """
    if n_events is not None:
        require_count("n_events", n_events, at_least=MIN_EVENT_COUNT)
        require_number("n_events", n_events, at_most=MAX_EVENT_COUNT)
    require_count("seed", seed, at_least=0)
    if ww and not files:
        raise ValueError(f"ww={ww} requires files of dijet events, but files is empty")
    prepare_output_directory(output_directory, _TITLE)
    log_message("Reading events" if files else "Generating events")
    if files:
        samples = read_samples(find_files(files), n_events)
        ww_sample = read_sample(ww, n_events) if ww else None
    else:
        samples, ww_sample = generate_study_samples(n_events or PAPER_EVENT_COUNT, seed)
    observables = {}
    for name, sample in samples.items():
        log_message(f"Cooling {len(sample.weights):,} events of {name}")
        try:
            observables[name] = compute_observables(sample)
        except EventError as error:
            raise ValueError(f"{name}: {error}") from error
    log_message("Writing the report")
    measurements = {
        name: _measure_sample(observables[name], sample) for name, sample in samples.items()
    }
    results: Results = {"seed": None if files else seed, "betas": BETAS, "samples": measurements}
    names_with_partons = [name for name, sample in samples.items() if sample.partons is not None]
    sections = [
        build_summary_section(measurements, is_generated=not files),
        build_cooling_section(observables, next(iter(samples.values())).particles[0]),
        build_jets_section(observables, measurements),
        build_partons_section(
            {name: observables[name] for name in names_with_partons}, measurements
        ),
    ]
    if ww_sample is not None:
        masses = compute_w_masses(ww_sample.particles)
        results["w_mass"] = _measure_w_mass(masses, ww_sample.weights)
        sections.append(build_w_mass_section(masses, ww_sample.weights, results["w_mass"]))
    return write_report(output_directory, _TITLE, sections, results)


def _measure_sample(observables: SampleObservables, sample: Sample) -> Results:
    weights, curves = observables.weights, observables.cooling_curves
    distances = curves["mean_distance_of_jets"][:, PAPER_BETA_INDEX]
    return {
        "events": len(weights),
        "particles": float(ak.mean(ak.num(sample.particles))),
        "mean_distance": estimate_statistic(compute_mean, distances, weights),
        "spread_of_distance": estimate_statistic(compute_standard_deviation, distances, weights),
        "mean_distance_of_all": estimate_statistic(
            compute_mean, curves["mean_distance"][:, PAPER_BETA_INDEX], weights
        ),
        "heavy_clusters": estimate_statistic(
            compute_mean, curves["heavy_clusters"][:, PAPER_BETA_INDEX], weights
        ),
        "two_heaviest": estimate_statistic(
            compute_mean, np.nansum(observables.leading_weights[:, :2], axis=1), weights
        ),
        "along_path": {
            name: estimate_statistic(compute_mean, curve, weights) for name, curve in curves.items()
        },
        "jets": {name: _measure_jets(jets, weights) for name, jets in observables.jets.items()},
    }


def _measure_jets(jets: JetObservables, weights: Float64Array) -> Results:
    return {
        "count": estimate_statistic(compute_mean, jets.count_jets(), weights),
        "hard_count": estimate_statistic(compute_mean, jets.count_jets(HARD_JET_MIN_ET), weights),
        "highest_et": estimate_statistic(compute_mean, np.fmax.reduce(jets.et, axis=1), weights),
        "median_delta": estimate_statistic(compute_median, jets.delta, weights),
        "median_Delta": estimate_statistic(compute_median, jets.Delta, weights),
        "half_width_of_Delta": estimate_statistic(compute_half_width, jets.Delta, weights),
    }


def _measure_w_mass(masses: Mapping[str, Float64Array], weights: Float64Array) -> Results:
    """Each peak's median and half-width, and Durham's half-width minus annealing's."""

    def compute_width_difference(paired_masses: Float64Array, weights: Float64Array) -> float:
        durham, annealing = paired_masses[:, 0], paired_masses[:, 1]
        return compute_half_width(durham, weights) - compute_half_width(annealing, weights)

    peaks = {
        name: {
            "median": estimate_statistic(compute_median, values, weights),
            "half_width": estimate_statistic(compute_half_width, values, weights),
        }
        for name, values in masses.items()
    }
    paired_masses = np.stack([masses["Durham"], masses["annealing"]], axis=1)
    return {
        "events": len(weights),
        "narrowing": estimate_statistic(compute_width_difference, paired_masses, weights),
        **peaks,
    }
