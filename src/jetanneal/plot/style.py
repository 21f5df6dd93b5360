"""The colour palette and the figure layout of all plots."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

# Okabe and Ito's palette, which remains distinguishable with colour-vision deficiency.
RED, BLUE, GREEN, ORANGE = "#D55E00", "#0072B2", "#009E73", "#E69F00"
GREY, LIGHT_GREY = "#555555", "#BFC3C9"
JET_COLOURS = (RED, BLUE, GREEN, "#CC79A7", ORANGE, "#56B4E9", "#6A3D9A", "#999933", "#882255")


def create_axes(row_count: int, column_count: int, panel_inches: tuple[float, float]) -> Any:
    """A 2-D array of axes, each `panel_inches` in size, in a new figure that pyplot manages."""
    from matplotlib import pyplot

    figure_inches = np.multiply(panel_inches, (column_count, row_count))
    figure = pyplot.figure(figsize=figure_inches, layout="constrained")
    return figure.subplots(row_count, column_count, squeeze=False)


def ensure_axes(ax: Axes | None, figure_inches: tuple[float, float] = (6.4, 4.2)) -> Axes:
    """`ax`, or the axes of a new figure if `ax` is None."""
    return create_axes(1, 1, figure_inches)[0, 0] if ax is None else ax
