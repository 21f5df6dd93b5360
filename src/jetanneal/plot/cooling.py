"""Plots of one event's cooling path against beta."""

from itertools import pairwise
from typing import Any

import awkward as ak
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from jetanneal.jets.annealing.cooling_path import CoolingPath
from jetanneal.jets.annealing.definitions import DEFAULT_MIN_WEIGHT
from jetanneal.plot.style import BLUE, GREY, JET_COLOURS, LIGHT_GREY, ensure_axes

# The fraction of the beta axis that a phase must span for its label to fit.
_MIN_LABELLED_PHASE_FRACTION = 0.035


def phase_diagram(path: CoolingPath, *, ax: Axes | None = None) -> Axes:
    """Draw the free energy against beta, with the transitions and each phase's cluster count.

    Args:
        path: The cooling path of one event.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        ValueError: `path` does not contain exactly one event.
    """
    free_energy = np.asarray(_get_event_attribute(path, "free_energy"))
    cluster_counts = _get_event_attribute(path, "n_clusters")
    transition_betas = np.unique(np.asarray(_get_event_attribute(path, "transitions")))
    ax = _prepare_beta_axes(ax, path)
    ax.plot(path.betas, free_energy, color=BLUE, linewidth=2)
    for beta in transition_betas:
        ax.axvline(beta, color=LIGHT_GREY, linewidth=0.7, zorder=0)
    log_boundaries = np.log([path.betas[0], *transition_betas, path.betas[-1]])
    text_style: dict[str, Any] = {"fontsize": "small", "color": GREY}
    alignment: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "ha": "center", "va": "top"}
    for start, end in pairwise(log_boundaries):
        if end - start > _MIN_LABELLED_PHASE_FRACTION * np.ptp(log_boundaries):
            central_beta = np.exp((start + end) / 2)
            beta_index = min(np.searchsorted(path.betas, central_beta), len(cluster_counts) - 1)
            ax.text(central_beta, 0.98, str(cluster_counts[beta_index]), **text_style, **alignment)
    ax.set(ylabel="free energy F", ylim=(0, 1.12 * free_energy.max() or 1))
    ax.set_title("number of clusters in each phase", **text_style)
    return ax


def family_tree(
    path: CoolingPath, *, ax: Axes | None = None, min_weight: float = DEFAULT_MIN_WEIGHT
) -> Axes:
    """Draw the weight of each branch against beta, with a dotted line to its parent cluster.

    Args:
        path: The cooling path of one event.
        ax: The axes to draw on. By default, those of a new figure.
        min_weight: A branch whose weight never exceeds this value is omitted.

    Returns:
        The axes.

    Raises:
        ValueError: `path` does not contain exactly one event.
    """
    clusters_by_beta = _get_event_attribute(path, "clusters")
    ax = _prepare_beta_axes(ax, path)
    cluster_counts = np.asarray(ak.num(clusters_by_beta))
    clusters = ak.flatten(clusters_by_beta)
    weights, branches, parent_indices = (
        np.asarray(clusters[field]) for field in ("weight", "branch", "parent")
    )
    beta_indices = np.repeat(np.arange(len(cluster_counts)), cluster_counts)
    betas = path.betas[beta_indices]
    beta_offsets = np.cumsum(cluster_counts) - cluster_counts
    rows_by_branch = [
        np.flatnonzero(branches == branch) for branch in np.unique(branches[weights > min_weight])
    ]
    rows_by_branch.sort(key=lambda rows: -weights[rows].sum())
    for rank, rows in enumerate(rows_by_branch):
        colour = JET_COLOURS[rank] if rank < len(JET_COLOURS) else LIGHT_GREY
        ax.plot(betas[rows], weights[rows], color=colour, linewidth=2, zorder=-rank)
        first_row = rows[0]
        if parent_indices[first_row] >= 0:
            parent_row = beta_offsets[beta_indices[first_row] - 1] + parent_indices[first_row]
            link_rows = [parent_row, first_row]
            ax.plot(betas[link_rows], weights[link_rows], ":", color=colour, linewidth=1)
    ax.set(ylabel="weight of the cluster", ylim=(0, None))
    return ax


def _get_event_attribute(path: CoolingPath, name: str) -> Any:
    """Attribute `name` of the only event in `path`, without the event axes."""
    if path.batch.event_count != 1:
        raise ValueError(
            "path must contain one event, as in anneal(particles[0], betas), "
            f"not {path.batch.event_count:,}"
        )
    values, nesting = getattr(path, name), path.batch.nesting
    return values if nesting.is_single_event else values[nesting.get_input_index(0)]


def _prepare_beta_axes(ax: Axes | None, path: CoolingPath) -> Axes:
    """`ax` or new axes, with a logarithmic x axis for `path.betas`."""
    ax = ensure_axes(ax)
    ax.set(xscale="log", xlabel="β = 1 / T", xmargin=0)
    is_narrow_range = path.betas[-1] < 1000 * path.betas[0]
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow_range else (1,)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda beta, _: f"{beta:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    return ax
