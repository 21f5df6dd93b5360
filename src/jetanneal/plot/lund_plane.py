"""The density of splittings in the primary Lund plane."""

from typing import Any

import awkward as ak
import numpy as np
from matplotlib.axes import Axes

from jetanneal.plot.style import ensure_axes

# From the edge of a large jet to a tracker's resolution, and from 50 MeV to 400 GeV.
_LOG_INVERSE_ANGLE_EDGES = np.linspace(0, 5, 26)
_LOG_KT_EDGES = np.linspace(-3, 6, 31)


def draw_lund_plane(
    splittings: ak.Array,
    bins: Any = None,
    *,
    weights: Any = 1,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw the mean number of splittings per jet and per unit of ln(1 / dR) and ln(kt).

    Args:
        splittings: The output of `compute_lund_plane`, of any depth. A jet that is None is omitted.
        bins: The bins of ln(1 / dR) and ln(kt), as for `numpy.histogram2d`. By default they span
            0 to 5 and -3 to 6.
        weights: A scalar, or one weight per event or per jet.
        ax: The axes to draw on. By default, those of a new figure.
        **style: Keyword arguments for `Axes.pcolormesh`, such as `vmax` or `cmap`.

    Returns:
        The axes.

    Raises:
        TypeError: `splittings` has no fields `delta_r` and `kt`.
        ValueError: `weights` cannot be broadcast to the jets.
    """
    if not {"delta_r", "kt"}.issubset(getattr(splittings, "fields", ())):
        raise TypeError("splittings must be the output of compute_lund_plane, with delta_r and kt")
    if splittings.ndim == 1:
        splittings = splittings[np.newaxis]
    jet_weights = ak.broadcast_arrays(ak.num(splittings.kt, axis=-1), weights)[1]
    delta_r, kt, splitting_weights = (
        np.asarray(ak.flatten(column, axis=None), float)
        for column in ak.broadcast_arrays(splittings.delta_r, splittings.kt, jet_weights)
    )
    finite_mask = kt > 0
    sums, x_edges, y_edges = np.histogram2d(
        -np.log(delta_r[finite_mask]),
        np.log(kt[finite_mask]),
        (_LOG_INVERSE_ANGLE_EDGES, _LOG_KT_EDGES) if bins is None else bins,
        weights=splitting_weights[finite_mask],
    )
    bin_areas = np.outer(np.diff(x_edges), np.diff(y_edges))
    density = np.ma.masked_equal(sums, 0) / (bin_areas * ak.sum(jet_weights))
    ax = ensure_axes(ax, (6.0, 4.8))
    mesh = ax.pcolormesh(x_edges, y_edges, density.T, **style)
    ax.figure.colorbar(mesh, ax=ax, label="splittings per jet and unit area")
    ax.set(xlabel=r"$\ln(1 / \Delta R)$", ylabel=r"$\ln(k_t\ /\ \mathrm{GeV})$")
    return ax
