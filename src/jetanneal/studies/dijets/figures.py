"""The figures of the dijet study. Those numbered 1 to 6 in the report reproduce the paper's."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import awkward as ak
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jetanneal import anneal, plot
from jetanneal.array_types import Float64Array
from jetanneal.plot.style import BLUE, GREEN, GREY, JET_COLOURS, RED
from jetanneal.studies.bootstrap import compute_half_width, compute_mean, estimate_statistic
from jetanneal.studies.dijets.observables import (
    BETAS,
    HEAVY_CLUSTER_WEIGHT,
    JetObservables,
    SampleObservables,
)
from jetanneal.studies.report import add_figure_legend, create_figure

type ObservablesBySample = Mapping[str, SampleObservables]
_ALGORITHM_STYLES: dict[str, dict[str, Any]] = {
    "annealing": {"color": RED},
    "cone": {"color": BLUE, "linestyle": "--"},
    "anti-kt": {"color": GREEN, "linestyle": ":"},
    "Durham": {"color": GREY, "linestyle": "--"},
}
_ORDINALS = ("heaviest", "second", "third", "fourth", "fifth")


def draw_cooling_path(event: ak.Array) -> Figure:
    figure = create_figure(3.8)
    left, right = figure.subplots(1, 2)
    path = anneal(event, np.geomspace(BETAS[0], BETAS[-1], 200))
    plot.phase_diagram(path, ax=left)
    plot.family_tree(path, ax=right)
    return figure


def draw_event_displays(event: ak.Array) -> Figure:
    figure = create_figure(7)
    plot.temperatures(event, axes=figure.subplots(2, 2), max_eta=5)
    return figure


def draw_distance_and_count(samples: ObservablesBySample) -> Figure:
    labels = {"mean_distance": "mean distance ⟨d⟩", "clusters": "mean number of clusters"}
    return _draw_cooling_curves(samples, labels)


def draw_heavy_cluster_count(samples: ObservablesBySample) -> Figure:
    figure = _draw_cooling_curves(
        samples, {"heavy_clusters": f"mean number of clusters above {HEAVY_CLUSTER_WEIGHT}"}
    )
    figure.axes[0].axhline(2, color=GREY, linewidth=0.7, zorder=0)
    figure.axes[0].set_ylim(bottom=1)
    return figure


def draw_leading_weights(samples: ObservablesBySample) -> Figure:
    column_count = min(len(samples), 2)
    row_count = math.ceil(len(samples) / column_count)
    figure = create_figure(0.4 + 3 * row_count)
    for panel_number, (name, observables) in enumerate(samples.items(), start=1):
        ax = figure.add_subplot(row_count, column_count, panel_number)
        for weights, label, colour in zip(
            observables.leading_weights.T, _ORDINALS, JET_COLOURS, strict=False
        ):
            _draw_normalised_histogram(
                ax, weights, observables.weights, np.linspace(0, 0.6, 31), label, color=colour
            )
        ax.set(xlabel="weight of the cluster", ylabel="share of events", title=_escape_label(name))
    add_figure_legend(figure, column_count=len(_ORDINALS))
    return figure


def draw_counts_and_energies(samples: ObservablesBySample) -> Figure:
    def draw_row(left: Axes, right: Axes, observables: SampleObservables) -> None:
        counts = np.concatenate([jets.count_jets() for jets in observables.jets.values()])
        bin_edges = np.arange(-0.5, np.quantile(counts, 0.98) + 3)
        _draw_algorithm_histograms(left, observables, JetObservables.count_jets, bin_edges)
        left.set(xlabel="number of jets", ylabel="share of events")
        max_et = max(np.nanmax(jets.et, initial=1) for jets in observables.jets.values())
        _draw_algorithm_histograms(
            right, observables, lambda jets: jets.et, np.linspace(0, 0.6 * max_et, 41)
        )
        right.set(xlabel="jet $E_T$ [GeV]", ylabel="jets per event", yscale="log")

    return _draw_sample_rows(samples, draw_row)


def draw_parton_matching(samples: ObservablesBySample) -> Figure:
    def draw_row(left: Axes, right: Axes, observables: SampleObservables) -> None:
        _draw_algorithm_histograms(
            left, observables, lambda jets: jets.delta, np.geomspace(1e-7, 1, 36)
        )
        left.set(xlabel="δ = (1 − cos α) / 2", ylabel="partons per event", xscale="log")
        _draw_algorithm_histograms(
            right, observables, lambda jets: jets.Delta, np.linspace(-1, 1, 41)
        )
        right.set(xlabel="Δ = 1 − jet $E_T$ / parton $E_T$", ylabel="partons per event")

    return _draw_sample_rows(samples, draw_row)


def draw_w_mass(masses: Mapping[str, Float64Array], weights: Float64Array) -> Figure:
    figure = create_figure(4, width=7)
    ax = figure.subplots()
    for name, values in masses.items():
        label = f"{name}: {compute_half_width(values, weights):.2f} GeV"
        _draw_normalised_histogram(
            ax, values, weights, np.arange(20, 161.0, 2), label, **_ALGORITHM_STYLES[name]
        )
    ax.set(xlabel="dijet mass [GeV]", ylabel="dijets per event and 2 GeV", yscale="log")
    ax.legend(title="half of the central 68%", frameon=False, loc="upper left")
    return figure


def _draw_cooling_curves(samples: ObservablesBySample, labels: dict[str, str]) -> Figure:
    """One panel per key of `labels`, with each sample's mean curve and its error band."""
    figure = create_figure(4, width=10 if len(labels) > 1 else 7)
    for panel_number, (quantity, label) in enumerate(labels.items(), start=1):
        ax = figure.add_subplot(1, len(labels), panel_number)
        for (name, observables), colour in zip(samples.items(), JET_COLOURS, strict=False):
            value, error = estimate_statistic(
                compute_mean, observables.cooling_curves[quantity], observables.weights
            )
            ax.plot(BETAS, value, color=colour, label=_escape_label(name))
            ax.fill_between(BETAS, value - error, value + error, color=colour, alpha=0.3, lw=0)
        ax.set(xlabel="β", ylabel=label, xlim=(0, BETAS[-1]), ylim=(0, None))
    add_figure_legend(figure, column_count=4)
    return figure


def _draw_sample_rows(
    samples: ObservablesBySample, draw_row: Callable[[Axes, Axes, SampleObservables], None]
) -> Figure:
    figure = create_figure(0.4 + 2.7 * len(samples))
    grid = figure.subplots(len(samples), 2, squeeze=False)
    for (left, right), (name, observables) in zip(grid, samples.items(), strict=True):
        draw_row(left, right, observables)
        left.set_title(_escape_label(name), loc="left")
    add_figure_legend(figure, column_count=3)
    return figure


def _draw_algorithm_histograms(
    ax: Axes,
    observables: SampleObservables,
    get_values: Callable[[JetObservables], Float64Array],
    bin_edges: Float64Array,
) -> None:
    for name, jets in observables.jets.items():
        _draw_normalised_histogram(
            ax, get_values(jets), observables.weights, bin_edges, name, **_ALGORITHM_STYLES[name]
        )


def _draw_normalised_histogram(
    ax: Axes,
    values: Float64Array,
    weights: Float64Array,
    bin_edges: Float64Array,
    label: str,
    **style: Any,
) -> None:
    """Draw a histogram of `values`, normalised to the sum of the event `weights`."""
    normalised_weights = np.broadcast_to(weights / weights.sum(), values.T.shape).T
    plot.distribution(
        values.ravel(), bin_edges, weights=normalised_weights.ravel(), ax=ax, label=label, **style
    )


def _escape_label(name: str) -> str:
    """Matplotlib parses `$` as mathtext, and omits legend labels that start with `_`."""
    return " " * name.startswith("_") + name.replace("$", r"\$")
