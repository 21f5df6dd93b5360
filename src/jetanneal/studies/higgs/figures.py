"""The figures of the Higgs study."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, PercentFormatter

from jetanneal.array_types import Float64Array
from jetanneal.classify import scan_cut
from jetanneal.plot.style import BLUE, GREEN, GREY, ORANGE, RED
from jetanneal.studies.bootstrap import compute_half_width
from jetanneal.studies.higgs.methods import (
    BASIC,
    EXTENDED,
    Method,
    PredictionTable,
    compute_metrics,
)
from jetanneal.studies.higgs.samples import JET_DEFINITIONS, PROCESSES, SIGNAL, LabelledEvents
from jetanneal.studies.report import add_figure_legend, create_figure

_PROCESS_COLOURS = dict(zip(PROCESSES, (RED, BLUE, GREEN, GREY), strict=True))
_FAMILY_COLOURS = {"slides": ORANGE, "ours": BLUE, "baseline": GREY}
_METHOD_COLOURS = {"divisive": RED, "k-means": BLUE, "Peano": GREEN, "linear cut": ORANGE}
_TITLES = {BASIC: "17 variables", EXTENDED: "extended set"}
_DIMENSIONLESS_VARIABLES = ("T", "S", "BAP", "Bed", "Mincos", "y34", "y45", "multiplicity")
CUT_SCAN_LABELS = {
    (BASIC, Method("slides", "linear cut")): "cut on D - D*",
    (EXTENDED, Method("ours", "k-means")): "cut on the probability of signal",
}
# A point of a curve is drawn only if at least this many background events pass its cut.
_MIN_BACKGROUND_COUNT = 20


def draw_variable_distributions(
    events: LabelledEvents, names: list[str], column_count: int
) -> Figure:
    row_count = len(names) // column_count + 1
    figure = create_figure(1.9 * row_count)
    grid = figure.subplots(row_count, column_count).ravel()
    for ax, name in zip(grid, names, strict=False):
        values = np.asarray(events.variables["Durham"][name])
        bin_edges = np.linspace(np.quantile(values, 0.002), np.quantile(values, 0.995), 37)
        if name == "multiplicity":
            bin_edges = np.arange(bin_edges[0] // 1, bin_edges[-1], 3) + 0.5
        elif name == "Evis":
            # Without neutrinos, Evis equals the last bin edge up to rounding errors.
            bin_edges[-1] += 1e-6
            ax.set_yscale("log")
        for process, colour in _PROCESS_COLOURS.items():
            process_values = values[events.process == process]
            fractions = np.histogram(process_values, bin_edges)[0] / len(process_values)
            ax.stairs(fractions, bin_edges, color=colour, linewidth=1.2, label=process)
            if process == SIGNAL:
                ax.stairs(fractions, bin_edges, color=colour, fill=True, alpha=0.15)
        ax.set(xlabel=name if name in _DIMENSIONLESS_VARIABLES else f"{name} [GeV]")
        ax.tick_params(labelsize=8)
    for ax in grid[len(names) :]:
        ax.set_axis_off()
    grid[len(names)].legend(*grid[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.supylabel("share of the process's events per bin", fontsize=10)
    return figure


def draw_variable_ranking(
    f_values: dict[str, float], basic_names: list[str], best_names: list[str]
) -> Figure:
    groups = {
        "the slides' six best": (ORANGE, best_names),
        "the rest of the 17": (GREY, [name for name in basic_names if name not in best_names]),
        "extended set": (BLUE, [name for name in f_values if name not in basic_names]),
    }
    figure = create_figure(3.8)
    ax, order = figure.subplots(), list(f_values)
    for label, (colour, names) in groups.items():
        ranks = [order.index(name) for name in names]
        ax.bar(ranks, [f_values[name] for name in names], color=colour, label=label)
    ax.set_xticks(range(len(order)), order, rotation=55, ha="right", rotation_mode="anchor")
    ax.set(ylabel="F, signal against background", xlim=(-0.7, len(order) - 0.3))
    ax.legend(frameon=False)
    return figure


def draw_method_comparison(predictions: PredictionTable, test_events: LabelledEvents) -> Figure:
    """The accuracy, efficiency and purities, with one row per method."""
    methods = [method for method in predictions[BASIC] if not method.name.startswith("printed")]
    quantities = {
        "accuracy": "accuracy",
        "efficiency": "signal efficiency",
        "purity": "purity,\nequal classes",
        "real_purity": "purity,\nreal cross sections",
    }
    figure = create_figure(4.8)
    axes = figure.subplots(1, len(quantities), sharey=True)
    for row_index, method in enumerate(methods):
        colour = _FAMILY_COLOURS[method.family]
        for feature_set, fill, y_offset in ((BASIC, "white", -0.13), (EXTENDED, colour, 0.13)):
            metrics = compute_metrics(predictions[feature_set][method], test_events)
            for ax, quantity in zip(axes, quantities, strict=True):
                value, error = metrics[quantity]
                ax.errorbar(
                    value, row_index + y_offset, xerr=error, fmt="o", color=colour, mfc=fill, ms=5
                )
    for ax, label in zip(axes, quantities.values(), strict=True):
        ax.set_xlabel(f"{label} [%]")
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0, symbol=None))
        ax.locator_params(axis="x", steps=[1, 2, 5, 10], nbins=6)
        ax.grid(alpha=0.25)
    axes[0].set_yticks(range(len(methods)), map(str, methods))
    axes[0].invert_yaxis()
    handles = [Line2D([], [], marker="o", ls="", color="k", mfc=fill) for fill in ("white", "k")]
    figure.legend(handles, _TITLES.values(), loc="outside upper right", ncols=2, frameon=False)
    return figure


def draw_cut_scans(predictions: PredictionTable, test_events: LabelledEvents) -> Figure:
    figure = create_figure(4)
    axes = figure.subplots(1, 2, sharey=True)
    for ax, ((feature_set, method), label) in zip(axes, CUT_SCAN_LABELS.items(), strict=True):
        scores = predictions[feature_set][method].scores
        cuts = compute_scan_cuts(scores, test_events)
        balanced = scan_cut(test_events.is_signal, scores, cuts=cuts)
        weighted = scan_cut(test_events.is_signal, scores, test_events.femtobarn, cuts)
        for name, values, errors, colour in (
            ("signal efficiency", balanced.efficiency, balanced.efficiency_error, GREY),
            ("purity, equal classes", balanced.purity, balanced.purity_error, BLUE),
            ("purity, real cross sections", weighted.purity, weighted.purity_error, RED),
        ):
            ax.plot(cuts, values, color=colour, label=name)
            ax.fill_between(cuts, values - errors, values + errors, color=colour, alpha=0.2, lw=0)
        ax.set(xlabel=label, title=f"{method}; {_TITLES[feature_set]}", ylim=(0, 1.02))
        ax.margins(x=0)
        ax.grid(alpha=0.25)
    axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    add_figure_legend(figure, column_count=3)
    return figure


def compute_scan_cuts(scores: Float64Array, test_events: LabelledEvents) -> Float64Array:
    """Cuts from the 2% quantile of `scores` to the last with `_MIN_BACKGROUND_COUNT` events."""
    max_cut = np.sort(scores[~test_events.is_signal])[-_MIN_BACKGROUND_COUNT]
    return np.linspace(np.quantile(scores, 0.02), max_cut, 60)


def draw_roc_curves(predictions: PredictionTable, test_events: LabelledEvents) -> Figure:
    figure = create_figure(5)
    axes = figure.subplots(1, 2, sharey=True)
    styles: dict[Method, dict[str, Any]] = {}
    for name, colour in _METHOD_COLOURS.items():
        styles[Method("ours", name)] = {"color": colour}
        styles[Method("slides", name)] = {"color": colour, "linestyle": "--", "linewidth": 1}
    styles[Method("baseline", "gradient boosting")] = {"color": "k", "linewidth": 1}
    styles[Method("baseline", "neural network")] = {"color": "k", "linestyle": ":"}
    background_count = (~test_events.is_signal).sum()
    for ax, (feature_set, title) in zip(axes, _TITLES.items(), strict=True):
        for method, style in styles.items():
            scan = scan_cut(test_events.is_signal, predictions[feature_set][method].scores)
            visible_mask = scan.background_efficiency * background_count >= _MIN_BACKGROUND_COUNT
            if len(scan.cuts) == 2:  # two centroids give one working point, and no curve
                visible_mask &= scan.efficiency < 1
                style = style | {"marker": "o", "linestyle": ""}
            rejection = 1 / scan.background_efficiency[visible_mask]
            ax.plot(scan.efficiency[visible_mask], rejection, label=str(method), **style)
        ax.set(xlabel="signal efficiency", title=title, xlim=(0.2, 1), yscale="log")
        ax.grid(alpha=0.25, which="both")
    axes[0].set(ylabel="background rejection, 1 / efficiency", ylim=(1, None))
    axes[0].yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    add_figure_legend(figure, column_count=5)
    return figure


def draw_dijet_masses(test_events: LabelledEvents) -> Figure:
    figure = create_figure(3.6)
    axes = figure.subplots(1, 2)
    panels = (("HZ_mass1", "Higgs", 125), ("HZ_mass2", "Z", 91))
    for ax, (name, boson, centre) in zip(axes, panels, strict=True):
        bin_edges = np.arange(centre - 30, centre + 31.0)
        for jets, colour in zip(JET_DEFINITIONS, (GREY, RED), strict=True):
            masses = np.asarray(test_events.variables[jets][name])[test_events.is_signal]
            label = f"{jets}: {compute_half_width(masses, np.ones(len(masses))):.1f} GeV"
            ax.stairs(
                np.histogram(masses, bin_edges)[0], bin_edges, color=colour, label=label, lw=1.3
            )
        ax.set(xlabel=f"{boson} candidate mass [GeV]", ylabel="HZ events / GeV")
        ax.legend(title="half of the central 68%", frameon=False, loc="upper left")
        ax.margins(x=0)
    return figure
