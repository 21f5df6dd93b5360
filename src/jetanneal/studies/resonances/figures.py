"""The figures of the resonance report."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jetanneal import plot
from jetanneal.plot.style import BLUE, GREEN, GREY, ORANGE, RED
from jetanneal.studies.report import Results, add_figure_legend, create_figure
from jetanneal.studies.resonances.observables import (
    ANNEALING,
    ANTI_KT_NAMES,
    METHODS,
    REJOINED_ANNEALING,
    Observables,
)
from jetanneal.studies.resonances.samples import RESONANCES

METHOD_COLOURS = dict(zip(METHODS, (GREY, BLUE, GREEN, ORANGE, RED), strict=True))
_MASS_RANGES = {200: (0.4, 1.6), 2000: (0.7, 1.2)}
# The positions of the algorithms without a radius, on the axis of R.
_CATEGORY_POSITIONS = {ANNEALING: 1.5, REJOINED_ANNEALING: 1.9}
_RADIUS_TICKS = (0.4, 0.7, 1.0)
# In units of R. It separates the error bars of the methods.
_METHOD_OFFSET = 0.025

type Curves = Mapping[tuple[str, str], Mapping[str, Any]]


def draw_peaks(observables: Mapping[int, Mapping[str, Observables]], curves: Curves) -> Figure:
    """Mass histograms for `curves`, which maps a method and an algorithm to its line style."""
    figure, panels = _create_panels(observables)
    for (collision_count, name), ax in panels.items():
        true_mass = RESONANCES[name].mass
        bin_edges = np.linspace(*_MASS_RANGES[int(true_mass)], 21 if collision_count else 41)
        for key, style in curves.items():
            masses = observables[collision_count][name].masses[key] / true_mass
            density = 1 / len(masses) / np.diff(bin_edges)[0]
            plot.distribution(masses, bin_edges, weights=density, ax=ax, **style)
        ax.axvline(1, color=GREY, linewidth=0.7, zorder=0)
        ax.set(xlabel="dijet mass / true mass", ylim=(0, None))
    figure.supylabel("probability density", fontsize="medium")
    add_figure_legend(figure, column_count=len(curves))
    return figure


def draw_widths(measurements: Mapping[int, Results]) -> Figure:
    figure, panels = _create_panels(measurements)
    radius_positions = {name: radius for radius, name in ANTI_KT_NAMES.items()}
    for (collision_count, name), ax in panels.items():
        methods = measurements[collision_count][name]["methods"]
        for index, (method_name, algorithms) in enumerate(methods.items()):
            offset = (index - len(methods) // 2) * _METHOD_OFFSET
            style = {"color": METHOD_COLOURS[method_name], "linewidth": 1, "markersize": 3.5}
            _draw_points(
                ax, algorithms, radius_positions, offset, fmt="o-", label=method_name, **style
            )
            _draw_points(ax, algorithms, _CATEGORY_POSITIONS, offset, fmt="s", **style)
        labels = [*map(str, _RADIUS_TICKS), "default", "rejoined"]
        ax.set_xticks([*_RADIUS_TICKS, *_CATEGORY_POSITIONS.values()], labels, fontsize="x-small")
        ax.axvline(1.33, color=GREY, linewidth=0.7)
        ax.set(xlabel="    anti-kt R              annealing", xlim=(0.2, 2.15), ylim=(0, None))
    figure.supylabel("width Q of the mass peak", fontsize="medium")
    add_figure_legend(figure, column_count=len(METHODS))
    return figure


def _create_panels(
    samples: Mapping[int, Mapping[str, Any]],
) -> tuple[Figure, dict[tuple[int, str], Axes]]:
    """A row of axes for each number of collisions, and a column for each resonance."""
    figure = create_figure(0.5 + 2.6 * len(samples), width=11)
    grid = figure.subplots(len(samples), len(RESONANCES), squeeze=False)
    panels = dict(
        zip(((count, name) for count in samples for name in RESONANCES), grid.flat, strict=True)
    )
    for (collision_count, name), ax in panels.items():
        ax.set_title(f"{name}, {collision_count} collisions", loc="left", fontsize="medium")
    return figure, panels


def _draw_points(
    ax: Axes, algorithms: Results, positions: Mapping[str, float], offset: float, **style: Any
) -> None:
    names = [name for name in positions if name in algorithms]
    widths, errors = np.reshape([algorithms[name]["width"] for name in names], (-1, 2)).T
    ax.errorbar([positions[name] + offset for name in names], widths, errors, **style)
