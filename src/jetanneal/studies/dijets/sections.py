"""The text, tables and figure captions of the dijet report."""

from collections.abc import Mapping

import awkward as ak

from jetanneal.array_types import Float64Array
from jetanneal.studies.dijets import figures
from jetanneal.studies.dijets.observables import (
    ANTI_KT,
    HARD_JET_MIN_ET,
    HEAVY_CLUSTER_WEIGHT,
    SampleObservables,
)
from jetanneal.studies.dijets.samples import PAPER_EVENT_COUNT
from jetanneal.studies.report import (
    FigureBlock,
    Results,
    Section,
    Table,
    format_measurement,
)


def build_summary_section(measurements: Results, is_generated: bool) -> Section:
    quantities = {
        "mean_distance": ("mean distance ⟨d⟩ of the jets", "0.69", 3),
        "spread_of_distance": ("its spread between events", "0.11", 3),
        "mean_distance_of_all": ("⟨d⟩ of all clusters", "", 3),
        "heavy_clusters": (f"clusters above {HEAVY_CLUSTER_WEIGHT}", "close to 2", 2),
        "two_heaviest": ("weight of the two heaviest", "", 3),
    }
    rows = [
        (
            "events",
            f"{PAPER_EVENT_COUNT:,}",
            *(f"{sample_results['events']:,}" for sample_results in measurements.values()),
        ),
        (
            "particles per event",
            "",
            *(f"{sample_results['particles']:,.0f}" for sample_results in measurements.values()),
        ),
    ] + [
        (
            label,
            paper_value,
            *(
                format_measurement(*sample_results[quantity], digits=digits)
                for sample_results in measurements.values()
            ),
        )
        for quantity, (label, paper_value, digits) in quantities.items()
    ]
    sample_description = (
        "Events are from Pythia 8: pp at 14 TeV, hard QCD with parton pT above 100 GeV (A) or "
        "200 GeV (B), with and without multiparton interactions (MPI), and no cut in η."
        if is_generated
        else "Each sample is a file, with its event weights."
    )
    return Section(
        "Summary",
        [
            "This repeats the study of L. Angelini et al., “Deterministic Annealing as a jet "
            "clustering algorithm in hadronic collisions” (hep-ph/0407214). Where the paper "
            "perturbs and cools, these clusters are the proven minimum of the free energy. "
            f"{sample_description} All errors are statistical.",
            Table(
                ("", "paper", *measurements), rows, "Annealing at β = 1.4. Jets weigh above 0.025."
            ),
        ],
    )


def build_cooling_section(observables: Mapping[str, SampleObservables], event: ak.Array) -> Section:
    return Section(
        "Cooling",
        [
            FigureBlock(
                "fig1-phase-diagram",
                figures.draw_cooling_path(event),
                "Figure 1. The free energy of the first event, with a line where a cluster "
                "appears, and the family tree of its clusters.",
            ),
            FigureBlock(
                "temperatures",
                figures.draw_event_displays(event),
                "The same event at four temperatures. Tints show the memberships.",
            ),
            FigureBlock(
                "fig2-distance-and-count",
                figures.draw_distance_and_count(observables),
                "Figure 2. The mean distance of eq. 16, and the number of clusters of any weight.",
            ),
            FigureBlock(
                "fig3-heaviest-clusters",
                figures.draw_leading_weights(observables),
                "Figure 3. The weights of the five heaviest clusters at β = 1.4.",
            ),
            FigureBlock(
                "fig4-heavy-count",
                figures.draw_heavy_cluster_count(observables),
                f"Figure 4. The number of clusters that weigh more than {HEAVY_CLUSTER_WEIGHT}.",
            ),
        ],
    )


def _build_algorithm_table(
    measurements: Results, quantities: dict[str, tuple[str, int]], caption: str
) -> Table:
    rows = [
        (
            sample,
            algorithm,
            *(
                format_measurement(*jets[name], digits=digits)
                for name, (_, digits) in quantities.items()
            ),
        )
        for sample, sample_results in measurements.items()
        for algorithm, jets in sample_results["jets"].items()
    ]
    return Table(("sample", "jets", *(label for label, _ in quantities.values())), rows, caption)


def build_jets_section(
    observables: Mapping[str, SampleObservables], measurements: Results
) -> Section:
    quantities = {
        "count": ("number", 2),
        "hard_count": (f"number above {HARD_JET_MIN_ET} GeV", 2),
        "highest_et": ("highest ET [GeV]", 1),
    }
    return Section(
        "Annealing, the cone and anti-kt",
        [
            "The cone has the paper's radius of 0.7 and seeds above 2 GeV. Anti-kt has the same "
            f"radius, and jets above {ANTI_KT.min_pt} GeV. Annealing and cone jets have the "
            "summed ET and the weighted direction of eq. 15; anti-kt jets are four-vectors.",
            FigureBlock(
                "fig5-counts-and-energies",
                figures.draw_counts_and_energies(observables),
                "Figure 5. The number of jets, and their transverse energy.",
            ),
            _build_algorithm_table(measurements, quantities, "Means over events."),
        ],
    )


def build_partons_section(
    observables: Mapping[str, SampleObservables], measurements: Results
) -> Section:
    title = "Jets and partons"
    if not observables:
        return Section(title, ["Figure 6 needs the hard partons, and these files have none."])
    quantities = {
        "median_delta": ("median δ", 5),
        "median_Delta": ("median Δ", 3),
        "half_width_of_Delta": ("half of Δ's central 68%", 3),
    }
    return Section(
        title,
        [
            FigureBlock(
                "fig6-partons",
                figures.draw_parton_matching(observables),
                "Figure 6. Each hard parton against the jet at the least angle α from it. Δ is "
                "negative where the jet has more ET than the parton.",
            ),
            _build_algorithm_table(
                {name: measurements[name] for name in observables}, quantities, ""
            ),
        ],
    )


def build_w_mass_section(
    masses: Mapping[str, Float64Array], weights: Float64Array, measurements: Results
) -> Section:
    rows = [
        (name, *(format_measurement(*value) for value in measurements[name].values()))
        for name in masses
    ]
    return Section(
        "The W mass in e⁺e⁻ collisions",
        [
            f"{measurements['events']:,} events of e⁺e⁻ → WW are each forced into four jets. "
            "Of the three pairings, the one closest to two W masses is taken, without a "
            "kinematic fit. Durham's width less annealing's is "
            f"{format_measurement(*measurements['narrowing'])} GeV.",
            FigureBlock(
                "w-mass", figures.draw_w_mass(masses, weights), "Both dijets of each event."
            ),
            Table(("jets", "median [GeV]", "half of the central 68% [GeV]"), rows),
        ],
    )
