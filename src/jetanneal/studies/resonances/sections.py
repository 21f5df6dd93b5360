"""The text, tables and figure captions of the resonance report."""

import math
from collections.abc import Mapping, Sequence

from jetanneal.plot.style import BLUE, GREEN, ORANGE, RED
from jetanneal.studies.report import FigureBlock, Results, Section, Table, format_measurement
from jetanneal.studies.resonances import figures
from jetanneal.studies.resonances.observables import (
    ALGORITHMS,
    ANNEALING,
    ANTI_KT_NAMES,
    FILTER,
    MAX_MATCH_DISTANCE,
    METHODS,
    PILEUP_RADII,
    REJOINED_ANNEALING,
    REJOINED_ANTI_KT,
    UNCORRECTED,
    Observables,
)
from jetanneal.studies.resonances.peaks import FRACTIONS
from jetanneal.studies.resonances.samples import MAX_ETA, MAX_PARTON_ETA, MAX_PARTON_ETA_DIFFERENCE

type ObservablesByCount = Mapping[int, Mapping[str, Observables]]

_CORRECTIONS = [name for name in METHODS if name != UNCORRECTED]
_ADAPTIVE_ALGORITHMS = (ANNEALING, REJOINED_ANNEALING, REJOINED_ANTI_KT)


def build_sections(
    observables: ObservablesByCount, measurements: Mapping[int, Results]
) -> list[Section]:
    return [
        _build_summary_section(measurements),
        _build_algorithms_section(observables, measurements[0]),
        _build_pileup_peaks_section(observables, measurements),
        _build_jet_pt_section(measurements),
    ]


def _build_summary_section(measurements: Mapping[int, Results]) -> Section:
    rows = [
        (count, *(f"{sample['events']:,}" for sample in samples.values()))
        for count, samples in measurements.items()
    ]
    return Section(
        "Summary",
        [
            "A narrow resonance decays to two quarks or two gluons, and better jets give a "
            "narrower peak in the mass of the two leading jets. Events are from Pythia 8: pp at "
            f"14 TeV, with particles in |η| < {MAX_ETA:g} and no detector. Both partons have "
            f"|η| < {MAX_PARTON_ETA:g}, and differ by less than {MAX_PARTON_ETA_DIFFERENCE:g} in "
            "η. Pile-up is a Poisson number of minimum-bias collisions from one library, each "
            "with a random rotation. Every method has its default settings.",
            "The width Q is the smallest window that holds a fraction f of the events, over f, "
            f"averaged over f = {', '.join(map(str, FRACTIONS))}. It is in units of the true mass, "
            "or of the peak position if that is lower. All errors are statistical, and those of "
            "ratios allow for the shared events.",
            Table(("collisions", *measurements[0]), rows, "The number of events."),
            FigureBlock(
                "widths",
                figures.draw_widths(measurements),
                "The width of the peak for each algorithm and pile-up method. Lower is better.",
            ),
        ],
    )


def _build_algorithms_section(observables: ObservablesByCount, samples: Results) -> Section:
    colours = {
        ANTI_KT_NAMES[0.4]: BLUE,
        ANTI_KT_NAMES[0.7]: GREEN,
        ANNEALING: RED,
        REJOINED_ANNEALING: ORANGE,
    }
    curves = {(UNCORRECTED, name): {"label": name, "color": colours[name]} for name in colours}
    all_keys = [(UNCORRECTED, name) for name in ALGORITHMS]
    adaptive_keys = [(UNCORRECTED, name) for name in _ADAPTIVE_ALGORITHMS]
    descriptions = [
        f"“{name}” is {definition}" + (f", whose jets go to {rejoining}." if rejoining else ".")
        for name in _ADAPTIVE_ALGORITHMS
        for definition, rejoining in [ALGORITHMS[name]]
    ]
    return Section(
        "Without pile-up",
        [
            " ".join(descriptions),
            FigureBlock("peaks", figures.draw_peaks({0: observables[0]}, curves), "The peaks."),
            _build_table(samples, all_keys, "width", 3, "The width Q."),
            _build_table(samples, all_keys, "peak", 3, "The peak position over the true mass."),
            _build_table(
                samples,
                adaptive_keys,
                "width_over_best_radius",
                2,
                "Q over that of anti-kt at the best R for each sample.",
            ),
            _build_table(
                samples,
                adaptive_keys,
                "width_over_radius_0.4",
                2,
                "Q over that of anti-kt, R = 0.4.",
            ),
        ],
    )


def _build_pileup_peaks_section(
    observables: ObservablesByCount, measurements: Mapping[int, Results]
) -> Section:
    algorithm = ANTI_KT_NAMES[0.7]
    with_pileup = {count: samples for count, samples in observables.items() if count}
    curves = {
        (name, algorithm): {"label": name, "color": figures.METHOD_COLOURS[name]}
        for name in _CORRECTIONS
    }
    figure = figures.draw_peaks(with_pileup, curves)
    blocks: list[Table | FigureBlock] = [
        FigureBlock("peaks-with-pileup", figure, f"The peaks of {algorithm}.")
    ]
    for count, samples in with_pileup.items():
        keys = list(next(iter(samples.values())).masses)
        blocks += [
            _build_table(measurements[count], keys, quantity, 3, f"{label} at {count} collisions.")
            for quantity, label in (("width", "The width Q"), ("peak", "The peak position"))
        ]
    return Section("Peaks with pile-up", blocks)


def _build_jet_pt_section(measurements: Mapping[int, Results]) -> Section:
    keys = [(name, ANTI_KT_NAMES[radius]) for radius in PILEUP_RADII for name in _CORRECTIONS]
    quantities = (
        ("pt_shift", 1, "The mean shift in GeV"),
        ("pt_spread", 1, "The standard deviation of the shift in GeV"),
        ("matched", 3, "The fraction of jets with a match"),
    )
    return Section(
        "Jet pT with pile-up",
        [
            "Each of the two leading jets of the hard collision alone is matched to the nearest "
            f"corrected jet within ΔR = {MAX_MATCH_DISTANCE}. The shift is their difference in pT. "
            "At 0 collisions, it is the part of the hard collision that a method removes. "
            "Area-median and constituent subtraction take the pile-up density as constant in "
            "rapidity, which is too low for central jets. In a sample with hard jets, a few that "
            "gain or lose a subjet can dominate the standard deviation.",
            _build_filter_table(measurements),
            *(
                _build_table(samples, keys, quantity, digits, f"{label}, at {count} collisions.")
                for count, samples in measurements.items()
                for quantity, digits, label in quantities
            ),
        ],
    )


def _build_filter_table(measurements: Mapping[int, Results]) -> Table:
    def format_mean(samples: Results, radius: float, quantity: str) -> str:
        ratios = [
            sample["methods"][FILTER][ANTI_KT_NAMES[radius]][quantity]
            for sample in samples.values()
        ]
        values, errors = zip(*ratios, strict=True)
        return format_measurement(sum(values) / len(ratios), math.hypot(*errors) / len(ratios))

    quantities = ("spread_over_area_median", "spread_over_soft_killer")
    rows = [
        (count, radius, *(format_mean(samples, radius, quantity) for quantity in quantities))
        for count, samples in measurements.items()
        if count
        for radius in PILEUP_RADII
    ]
    return Table(
        ("collisions", "R", "over area-median", "over SoftKiller"),
        rows,
        "The annealing filter's standard deviation of the shift over that of another method, "
        "averaged over the samples.",
    )


def _build_table(
    samples: Results, keys: Sequence[tuple[str, str]], quantity: str, digits: int, caption: str
) -> Table:
    """`quantity` in a row for each method and algorithm of `keys`, and a column for each sample."""
    rows = [
        (
            method_name,
            name,
            *(
                format_measurement(*sample["methods"][method_name][name][quantity], digits=digits)
                for sample in samples.values()
            ),
        )
        for method_name, name in keys
    ]
    return Table(("method", "algorithm", *samples), rows, caption)
