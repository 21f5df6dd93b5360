"""Weighted histograms with statistical errors."""

from typing import Any

import awkward as ak
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from jetanneal.array_types import Float64Array
from jetanneal.plot.style import ensure_axes


def distribution(
    values: Any,
    bins: ArrayLike = 40,
    *,
    weights: Any = 1,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw a histogram with error bars of sqrt(sum of squared weights).

    Args:
        values: An array of any depth, such as `result.jets.pt`. None and NaN are omitted.
        bins: The number of bins, or the bin edges.
        weights: A scalar, or one weight per event or per value.
        ax: The axes to draw on. By default, those of a new figure.
        **style: Keyword arguments for `Axes.stairs`, such as `label` or `color`.

    Returns:
        The axes.

    Raises:
        ValueError: `weights` cannot be broadcast to `values`.
    """
    flat_values, flat_weights = _flatten_finite_entries(values, weights)
    bin_sums, bin_edges = np.histogram(flat_values, bins, weights=flat_weights)
    bin_errors = np.sqrt(np.histogram(flat_values, bin_edges, weights=flat_weights**2)[0])
    bin_centres = (bin_edges[:-1] + bin_edges[1:]) / 2
    ax = ensure_axes(ax)
    style.setdefault("linewidth", 1.4)
    colour = ax.stairs(bin_sums, bin_edges, **style).get_edgecolor()
    ax.errorbar(bin_centres, bin_sums, bin_errors, fmt="none", ecolor=colour, elinewidth=0.7)
    ax.margins(x=0)
    return ax


def _flatten_finite_entries(values: Any, weights: Any) -> tuple[Float64Array, Float64Array]:
    """Broadcast `weights` to `values`, and keep the entries with a finite value and a weight."""
    entries = ak.zip({"value": ak.Array(values), "weight": weights})
    valid_mask = ~ak.is_none(entries.value, axis=-1) & ~ak.is_none(entries.weight, axis=-1)
    flat_values, flat_weights = (
        np.asarray(ak.flatten(entries[valid_mask][field], axis=None), float)
        for field in entries.fields
    )
    finite_mask = np.isfinite(flat_values)
    return flat_values[finite_mask], flat_weights[finite_mask]
