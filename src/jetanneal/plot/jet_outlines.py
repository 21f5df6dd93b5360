"""The boundaries of the jets' active areas in an event display."""

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import find_objects, gaussian_filter

from jetanneal.array_types import Float64Array
from jetanneal.ghosts.association import associate_ghosts
from jetanneal.jets.base import Result
from jetanneal.jets.recombination.definitions import Jade
from jetanneal.plot.projections import Projection

# In mesh cells. It removes the steps of the mesh from an outline.
_SMOOTHING_WIDTH = 1.0
_MARGIN = 4
# The outlines of further jets would be illegible.
_MAX_OUTLINE_COUNT = 300


def draw_jet_outlines(
    ax: Axes, result: Result, projection: Projection, colours: Float64Array, leading_count: int
) -> None:
    """Outline the region in which a ghost joins each jet; thinly after `leading_count` jets."""
    # In JADE, soft particles cluster with each other across the event, so jets have no area.
    if isinstance(result.definition, Jade) or not len(colours):
        return
    x, y, mesh_momenta = projection.build_mesh()
    ghost_labels = associate_ghosts(result, mesh_momenta.reshape(-1, 4), coordinates="px,py,pz,E")
    labels = np.asarray(ghost_labels).reshape(x.shape)
    for jet_index, bounds in enumerate(find_objects(labels + 1)[:_MAX_OUTLINE_COUNT]):
        if bounds is None:
            continue
        window = tuple(slice(max(axis.start - _MARGIN, 0), axis.stop + _MARGIN) for axis in bounds)
        inside = gaussian_filter((labels[window] == jet_index).astype(float), _SMOOTHING_WIDTH)
        if inside.min() < 0.5 < inside.max():
            width = 1.1 if jet_index < leading_count else 0.5
            ax.contour(
                x[window],
                y[window],
                inside,
                [0.5],
                colors=[colours[jet_index]],
                linewidths=width,
                zorder=1 + width,
            )
