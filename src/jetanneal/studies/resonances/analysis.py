"""Compare jet algorithms and pile-up methods by the dijet mass peaks of narrow resonances."""

from collections.abc import Callable, Mapping
from pathlib import Path

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.studies.bootstrap import (
    Estimate,
    compute_mean,
    compute_standard_deviation,
    estimate_statistic,
)
from jetanneal.studies.report import Results, prepare_output_directory, write_report
from jetanneal.studies.resonances.observables import (
    ANTI_KT_NAMES,
    AREA_MEDIAN,
    SOFT_KILLER,
    Observables,
    compute_observables,
)
from jetanneal.studies.resonances.peaks import build_peak_statistic
from jetanneal.studies.resonances.samples import RESONANCES, PileupLibrary, generate_study_samples
from jetanneal.studies.resonances.sections import build_sections
from jetanneal.validation import require_count, require_number

DEFAULT_EVENT_COUNT = 3000
# All hard collisions are held in memory, at 20 kB each.
MIN_EVENT_COUNT, MAX_EVENT_COUNT = 20, 20_000
# The fraction of the selected events that each number of collisions uses, for similar times.
EVENT_FRACTIONS = {0: 1, 60: 1 / 3, 200: 1 / 10}
_MIN_SELECTED_COUNT = 5
_TITLE = "Dijet resonances with and without pile-up"


def run_study(
    output_directory: str | Path,
    *,
    n_events: int = DEFAULT_EVENT_COUNT,
    seed: int = 1,
    log_message: Callable[[str], object] = lambda message: None,
) -> Path:
    """Run the resonance study, and write its report, figures and results.

    Args:
        output_directory: The directory to write to. It is created if necessary.
        n_events: The number of events to generate for each resonance, from 20 to 20,000.
        seed: The random seed of the events and of the pile-up.
        log_message: Called with a description of each step.

    Returns:
        The path of `report.html`.

    Raises:
        FileExistsError: `output_directory` contains the output of another study.
        ValueError: An argument is out of range.
    """
    require_count("n_events", n_events, at_least=MIN_EVENT_COUNT)
    require_number("n_events", n_events, at_most=MAX_EVENT_COUNT)
    require_count("seed", seed, at_least=0)
    prepare_output_directory(output_directory, _TITLE)
    log_message("Generating events")
    samples, library = generate_study_samples(n_events, seed)
    return analyse_samples(output_directory, samples, library, seed, log_message)


def analyse_samples(
    output_directory: str | Path,
    samples: Mapping[str, ak.Array],
    library: PileupLibrary,
    seed: int,
    log_message: Callable[[str], object],
) -> Path:
    """The steps of `run_study` that follow the generation."""
    rng = np.random.default_rng(seed)
    observables: dict[int, dict[str, Observables]] = {count: {} for count in EVENT_FRACTIONS}
    for collision_count, fraction in EVENT_FRACTIONS.items():
        for name, particles in samples.items():
            events = particles[: max(int(fraction * len(particles)), _MIN_SELECTED_COUNT)]
            log_message(
                f"Clustering {len(events):,} events of {name}, {collision_count} collisions"
            )
            observables[collision_count][name] = compute_observables(
                events, library, collision_count, rng
            )
    log_message("Writing the report")
    measurements = {
        collision_count: {
            name: _measure_sample(values, RESONANCES[name].mass) for name, values in by_name.items()
        }
        for collision_count, by_name in observables.items()
    }
    results = {"seed": seed, "collisions": measurements}
    return write_report(
        output_directory, _TITLE, build_sections(observables, measurements), results
    )


def _measure_sample(observables: Observables, true_mass: float) -> Results:
    """Each quantity with its error, by method name and algorithm name."""
    keys = list(observables.masses)
    masses = np.column_stack(list(observables.masses.values())) / true_mass
    quantities = _measure_peaks(keys, masses) | _measure_pt_shifts(observables)
    methods: Results = {method_name: {} for method_name, _ in keys}
    for index, (method_name, name) in enumerate(keys):
        methods[method_name][name] = {
            quantity: Estimate(value[index], error[index])
            for quantity, (value, error) in quantities.items()
        }
    return {"events": len(masses), "methods": methods}


def _measure_peaks(keys: list[tuple[str, str]], masses: Float64Array) -> dict[str, Estimate]:
    """Each ratio is to anti-kt with the same method, on the same bootstrap replica."""
    measure_peaks, weights = build_peak_statistic(masses), np.ones(len(masses))
    widths = np.nan_to_num(measure_peaks(masses, weights)[0], nan=np.inf)
    anti_kt_widths = np.where([name in ANTI_KT_NAMES.values() for _, name in keys], widths, np.inf)
    method_names = np.array([method_name for method_name, _ in keys])
    best_indices = np.where(method_names[:, None] == method_names, anti_kt_widths, np.inf).argmin(1)
    standard_indices = [keys.index((method_name, ANTI_KT_NAMES[0.4])) for method_name, _ in keys]

    def compute_quantities(masses: Float64Array, weights: Float64Array) -> Float64Array:
        width, peak = measure_peaks(masses, weights)
        return np.array([width, peak, width / width[best_indices], width / width[standard_indices]])

    names = ("width", "peak", "width_over_best_radius", "width_over_radius_0.4")
    return _split_estimate(names, estimate_statistic(compute_quantities, masses, weights))


def _measure_pt_shifts(observables: Observables) -> dict[str, Estimate]:
    """Each ratio is to another method with the same algorithm, and NaN if that did not run."""
    keys = list(observables.pt_shifts)
    # The first jets of all events, and then the second ones.
    shifts = np.column_stack([values.T.ravel() for values in observables.pt_shifts.values()])
    indices = {key: index for index, key in enumerate(keys)}
    reference_indices = [
        [indices.get((method_name, name), -1) for _, name in keys]
        for method_name in (AREA_MEDIAN, SOFT_KILLER)
    ]

    def compute_quantities(shifts: Float64Array, event_weights: Float64Array) -> Float64Array:
        weights = np.tile(event_weights, 2)
        spread = compute_standard_deviation(shifts, weights)
        # A spread is 0 where there is neither pile-up nor a correction.
        ratios = spread / np.append(np.where(spread > 0, spread, np.nan), np.nan)[reference_indices]
        matched_fraction = weights @ ~np.isnan(shifts) / weights.sum()
        return np.array([compute_mean(shifts, weights), spread, *ratios, matched_fraction])

    names = (
        "pt_shift",
        "pt_spread",
        "spread_over_area_median",
        "spread_over_soft_killer",
        "matched",
    )
    weights = np.ones(len(shifts) // 2)
    return _split_estimate(names, estimate_statistic(compute_quantities, shifts, weights))


def _split_estimate(names: tuple[str, ...], estimate: Estimate) -> dict[str, Estimate]:
    return dict(zip(names, map(Estimate, *estimate, strict=True), strict=True))
