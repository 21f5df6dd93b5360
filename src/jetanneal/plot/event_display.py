"""Event displays, in which a particle's area shows its energy and its colour shows its jet."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb, to_rgba_array
from matplotlib.transforms import ScaledTranslation
from scipy.optimize import linear_sum_assignment

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.clustering import cluster
from jetanneal.events.batch import build_batch
from jetanneal.events.momenta import Momenta
from jetanneal.jets.annealing.definitions import Annealing, EEAnnealing
from jetanneal.jets.annealing.result import AnnealingResult
from jetanneal.jets.base import Definition, Result
from jetanneal.pileup.base import PileupMethod
from jetanneal.plot.jet_labels import count_leading_jets, draw_jet_labels
from jetanneal.plot.jet_outlines import draw_jet_outlines
from jetanneal.plot.projections import PROJECTIONS, PlaneProjection, Projection
from jetanneal.plot.style import GREY, JET_COLOURS, LIGHT_GREY, create_axes, ensure_axes
from jetanneal.validation import require_number

# In square points. The maximum is that of the hardest particle, on axes five inches wide.
_MIN_MARKER_AREA, _MAX_MARKER_AREA = 2.5, 420
# With more particles than this, markers shrink so that the event stays legible.
_DENSE_PARTICLE_COUNT = 2_000
_MEMBERSHIP_OPACITY = 0.2
_SOFT_JET_COLOUR = "#8A93A0"
_LEGEND_STYLE: dict[str, Any] = {
    "loc": "upper right",
    "ncols": 2,
    "fontsize": "x-small",
    "frameon": False,
    "columnspacing": 0.5,
    "handletextpad": 0.2,
    "borderaxespad": 0,
}
_DEFAULT_DEFINITION = Annealing(**Annealing.ORIGINAL)


def event(
    particles: Any,
    definition: Definition[Any],
    *,
    pileup: PileupMethod | None = None,
    particle_weight: Any = None,
    ax: Axes | None = None,
    max_eta: float | None = None,
) -> Axes:
    """Cluster one event and draw it on the (eta, phi) plane (pp) or on the sphere (e+e-).

    A marker's area is proportional to pT (pp) or E (e+e-). Its colour is the membership-weighted
    mean of the jet colours, and grey for a particle in no jet. Each jet's active area is outlined.

    Args:
        particles: One event, in any form that `cluster` accepts.
        definition: The jet definition.
        pileup: A pile-up correction. The particles that it removes are drawn faintly.
        particle_weight: As for `cluster`.
        ax: The axes to draw on. By default, those of a new figure.
        max_eta: The largest |eta| shown, for pp only. By default it is derived from the event.

    Returns:
        The axes.

    Raises:
        ValueError: `particles` is not exactly one event, or `max_eta` is invalid.
    """
    momenta = _convert_single_event(particles, particle_weight)
    result = cluster(momenta, definition, pileup=pileup, coordinates=Momenta._fields)
    ax = ensure_axes(ax, (8, 5))
    projection = _choose_projection(result, max_eta)
    _draw_result(ax, result, projection, np.arange(len(result.jets)))
    _draw_removed_particles(ax, result, projection)
    ax.set_title(f"{definition}\n{pileup}" if pileup else repr(definition), fontsize="medium")
    return ax


def temperatures(
    particles: Any,
    betas: Sequence[float] = (0.3, 0.7, 1.4, 4),
    definition: Annealing | EEAnnealing = _DEFAULT_DEFINITION,
    *,
    pileup: PileupMethod | None = None,
    particle_weight: Any = None,
    axes: Sequence[Axes] | None = None,
    max_eta: float | None = None,
) -> list[Axes]:
    """Draw an event display for each beta. A jet has the same colour in consecutive panels.

    Args:
        particles: One event, in any form that `cluster` accepts.
        betas: The inverse temperatures.
        definition: The annealing definition, whose `beta` is replaced by each of `betas`. By
            default, the paper's form.
        pileup, particle_weight: As for `cluster`.
        axes: One `Axes` per beta. By default, those of a new figure.
        max_eta: The largest |eta| shown, for pp only. By default it is derived from the event.

    Returns:
        The axes, in the order of `betas`.

    Raises:
        TypeError: `definition` is not `Annealing` or `EEAnnealing`.
        ValueError: `particles` is not exactly one event, `betas` is empty, `axes` has another
            length, or `max_eta` is invalid.
    """
    if not isinstance(definition, Annealing | EEAnnealing):
        raise TypeError(f"definition must be Annealing or EEAnnealing, not {definition}")
    momenta = _convert_single_event(particles, particle_weight)
    results = [
        cluster(momenta, replace(definition, beta=beta), pileup=pileup, coordinates=Momenta._fields)
        for beta in betas
    ]
    if not results:
        raise ValueError("betas must contain at least one value")
    if axes is None:
        axes = _create_panels(len(results), definition.collider)
    panels = list(np.array(axes).flat)
    if len(panels) != len(results):
        raise ValueError(f"axes must have one entry per beta ({len(results)}), not {len(panels)}")
    projection = _choose_projection(results[-1], max_eta)
    for ax, beta, result, colour_indices in zip(
        panels, betas, results, _assign_colour_indices(results), strict=True
    ):
        _draw_result(ax, result, projection, colour_indices, show_legend=ax is panels[-1])
        jet_count = len(result.jets)
        ax.set_title(f"β = {beta:g}: {jet_count} jet{'s' * (jet_count != 1)}", fontsize="medium")
    return panels


def _convert_single_event(particles: Any, particle_weight: Any) -> Float64Array:
    """The (px, py, pz, E) rows of the only event in `particles`."""
    batch = build_batch(particles, particle_weight=particle_weight)
    if batch.event_count != 1:
        raise ValueError(
            f"particles must contain one event, such as particles[0], not {batch.event_count:,}"
        )
    return np.column_stack(batch.momenta)


def _create_panels(panel_count: int, collider: str) -> list[Axes]:
    column_count = 2 if panel_count == 4 else min(panel_count, 3)
    panel_inches = (5.5, 3.9 if collider == "pp" else 3)
    panels = create_axes(math.ceil(panel_count / column_count), column_count, panel_inches).ravel()
    for unused_panel in panels[panel_count:]:
        unused_panel.remove()
    return list(panels[:panel_count])


def _choose_projection(result: Result, max_eta: float | None) -> Projection:
    collider = result.definition.collider
    if max_eta is None:
        return PROJECTIONS[collider].from_particles(result.batch.momenta)
    require_number("max_eta", max_eta, above=0)
    if collider == "ee":
        raise ValueError(f"max_eta={max_eta} requires a pp definition, not {result.definition}")
    return PlaneProjection(max_eta)


def _assign_colour_indices(results: Sequence[AnnealingResult]) -> list[Int64Array]:
    """The palette index of each jet in each of `results`.

    Jets of consecutive results are matched to maximise their shared energy. A matched jet keeps
    its index, and an unmatched jet gets the lowest unused one.
    """
    first = results[0]
    energies = PROJECTIONS[first.definition.collider].compute_energies(first.batch.momenta)
    indices_by_result = [np.arange(len(first.jets))]
    for previous, current in pairwise(results):
        overlaps = _build_membership_matrix(previous).T * energies
        overlaps = overlaps @ _build_membership_matrix(current)
        previous_jets, current_jets = linear_sum_assignment(overlaps, maximize=True)
        indices = np.full(len(current.jets), -1)
        indices[current_jets] = indices_by_result[-1][previous_jets]
        unmatched_mask = indices < 0
        unused_indices = np.setdiff1d(np.arange(len(indices)), indices)
        indices[unmatched_mask] = unused_indices[: unmatched_mask.sum()]
        indices_by_result.append(indices)
    return indices_by_result


def _build_membership_matrix(result: AnnealingResult) -> Float64Array:
    """p(jet | particle) of a single event, with shape (particles, jets)."""
    indices, offsets = result.batch.compute_input_indices()
    return np.asarray(result.memberships).reshape(offsets[-1], len(result.jets))[indices]


def _draw_result(
    ax: Axes,
    result: Result,
    projection: Projection,
    colour_indices: Int64Array,
    show_legend: bool = True,
) -> None:
    projection.draw_frame(ax)
    jet_colours = to_rgba_array(JET_COLOURS)[colour_indices % len(JET_COLOURS), :3]
    jet_energies = projection.compute_energies(result.flat.momenta)
    leading_count = count_leading_jets(jet_energies)
    jet_colours[leading_count:] = to_rgb(_SOFT_JET_COLOUR)
    max_energy = projection.compute_energies(result.batch.momenta).max(initial=0)
    width_inches = ax.bbox.width / ax.figure.dpi
    area_per_gev = _MAX_MARKER_AREA * (width_inches / 5) ** 1.5 / (max_energy or 1)
    area_per_gev *= _compute_marker_scale(len(result.flat.labels))
    _draw_particles(ax, result, projection, jet_colours, area_per_gev)
    jet_directions = result.flat.momenta
    if isinstance(result, AnnealingResult):
        # The summed momentum of a wide jet has a larger |eta| than its cluster centre.
        clusters = result.clusters[result.clusters.jet >= 0]
        clusters = clusters[np.argsort(np.asarray(clusters.jet))]
        jet_directions = projection.compute_cluster_directions(clusters)
        if getattr(result.definition, "n_jets", None) is None:
            _draw_membership_map(ax, result, projection, jet_colours)
    draw_jet_outlines(ax, result, projection, jet_colours, leading_count)
    draw_jet_labels(ax, projection.project_momenta(jet_directions), jet_energies, jet_colours)
    if show_legend and max_energy > 0:
        _draw_area_legend(ax, projection.energy_label, max_energy, area_per_gev)


def _draw_particles(
    ax: Axes, result: Result, projection: Projection, jet_colours: Float64Array, area_per_gev: float
) -> None:
    """Draw markers in descending order of energy, so that none covers a smaller one."""
    energies = projection.compute_energies(result.batch.momenta)
    order = np.argsort(-energies)
    x, y = projection.project_momenta(result.batch.momenta.select_rows(order))
    areas = np.maximum(
        area_per_gev * energies[order], _MIN_MARKER_AREA * _compute_marker_scale(len(order))
    )
    edge_widths = np.where(areas > 10 * _MIN_MARKER_AREA, 0.5, 0).tolist()
    colours = _compute_particle_colours(result, jet_colours)[order]
    markers = ax.scatter(
        x, y, areas, colours, alpha=0.85, edgecolors="white", linewidths=edge_widths
    )
    markers.set_rasterized(len(order) > _DENSE_PARTICLE_COUNT)


def _draw_removed_particles(ax: Axes, result: Result, projection: Projection) -> None:
    """Draw the particles to which the pile-up method gave weight 0, below the others."""
    momenta, kept_indices = result.batch.source.momenta, result.batch.source_indices
    if kept_indices is not None and len(kept_indices) < len(momenta.px):
        removed_indices = np.delete(np.arange(len(momenta.px)), kept_indices)
        x, y = projection.project_momenta(momenta.select_rows(removed_indices))
        area = _MIN_MARKER_AREA * _compute_marker_scale(len(x))
        ax.scatter(x, y, area, LIGHT_GREY, alpha=0.6, linewidths=0, zorder=0.5, rasterized=True)


def _compute_marker_scale(particle_count: int) -> float:
    return min(1, (_DENSE_PARTICLE_COUNT / max(particle_count, 1)) ** 0.5)


def _compute_particle_colours(result: Result, jet_colours: Float64Array) -> Float64Array:
    grey = np.array(to_rgb(LIGHT_GREY))
    is_soft_assignment = getattr(result.definition, "assignment", None) == "soft"
    if isinstance(result, AnnealingResult) and is_soft_assignment:
        return np.clip(grey + _build_membership_matrix(result) @ (jet_colours - grey), 0, 1)
    return np.vstack([jet_colours, grey])[result.flat.labels]  # label -1 selects grey


def _draw_membership_map(
    ax: Axes, result: AnnealingResult, projection: Projection, jet_colours: Float64Array
) -> None:
    """Colour the background by the memberships of a test particle at each point."""
    x, y, mesh_momenta = projection.build_mesh()
    mesh_result = replace(result, batch=build_batch(mesh_momenta.reshape(-1, 4)))
    opacities = _MEMBERSHIP_OPACITY * _build_membership_matrix(mesh_result)
    colours = np.clip(1 + opacities @ (jet_colours - 1), 0, 1).reshape(*x.shape, 3)
    ax.pcolormesh(x, y, colours, shading="gouraud", zorder=0, rasterized=True)


def _draw_area_legend(ax: Axes, energy_label: str, max_energy: float, area_per_gev: float) -> None:
    """Below `ax`, show the markers of the two largest powers of ten up to `max_energy`."""
    energies = 10 ** np.floor(np.log10(max_energy)) / np.array([10, 1])
    handles = [ax.scatter([], [], area_per_gev * energy, GREY, linewidths=0) for energy in energies]
    labels = [f"{energy_label} {energy:g} GeV" for energy in energies]
    transform = ax.get_xaxis_transform() + ScaledTranslation(0, -0.2, ax.figure.dpi_scale_trans)
    anchor = (ax.get_xlim()[1], 0)
    ax.legend(handles, labels, bbox_to_anchor=anchor, bbox_transform=transform, **_LEGEND_STYLE)
