"""The markers and energy labels of the jets in an event display."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from jetanneal.array_types import Float64Array

# A labelled jet has at least this fraction of the leading jet's energy.
_MIN_ENERGY_FRACTION = 0.1
_MAX_LABEL_COUNT = 8
# From a jet to the centre of its label, in axes coordinates.
_LABEL_OFFSET = np.array([0.11, 0.08])
_DIAGONALS = np.array([[1.0, 1], [-1, 1], [1, -1], [-1, -1]])


def count_leading_jets(energies: Float64Array) -> int:
    """The number of jets, in descending order of `energies`, that get a colour and a label."""
    min_energy = _MIN_ENERGY_FRACTION * energies.max(initial=0)
    return min(int(np.sum(energies >= min_energy)), _MAX_LABEL_COUNT)


def draw_jet_labels(
    ax: Axes,
    coordinates: tuple[Float64Array, Float64Array],
    energies: Float64Array,
    colours: Float64Array,
) -> None:
    """Mark the leading jets at `coordinates` (x, y), and label them with their `energies`."""
    outline = [withStroke(linewidth=2.5, foreground="white")]
    points = np.column_stack(coordinates)[: count_leading_jets(energies)]
    ax.plot(*points.T, "+", color="black", markersize=7, markeredgewidth=1, path_effects=outline)
    directions = _choose_label_directions(ax.transLimits.transform(points))
    for point, direction, energy, colour in zip(
        points, directions, energies, colours, strict=False
    ):
        ax.annotate(
            f"{energy:,.{0 if energy >= 10 else 1}f} GeV",
            tuple(point),
            tuple(12 * direction),
            textcoords="offset points",
            ha="left" if direction[0] > 0 else "right",
            va="bottom" if direction[1] > 0 else "top",
            color=0.8 * colour,
            fontsize="small",
            fontweight="bold",
            path_effects=outline,
        )


def _choose_label_directions(points: Float64Array) -> list[Float64Array]:
    """Greedily choose a diagonal for the label of each of `points`, given in axes coordinates.

    A label inside the axes is preferred, then the largest clearance from markers and other labels.
    """
    occupied_points, directions = list(points), []
    for point in points:
        centres = point + _LABEL_OFFSET * _DIAGONALS
        separations = np.abs(centres[:, np.newaxis] - np.array(occupied_points)) / _LABEL_OFFSET
        clearances = np.minimum(separations.sum(axis=-1), 3).sum(axis=-1)
        inside_mask = np.all(np.abs(centres - 0.5) < 0.5 - 0.6 * _LABEL_OFFSET, axis=-1)
        best_index = np.argmax(np.round(clearances, 6) + 100 * inside_mask)
        occupied_points.append(centres[best_index])
        directions.append(_DIAGONALS[best_index])
    return directions
