"""Event displays, cooling-path plots and histograms. Each draws on given or new Matplotlib axes."""

from jetanneal.plot.cooling import family_tree, phase_diagram
from jetanneal.plot.event_display import event, temperatures
from jetanneal.plot.histograms import distribution
from jetanneal.plot.lund_plane import draw_lund_plane

__all__ = [
    "distribution",
    "draw_lund_plane",
    "event",
    "family_tree",
    "phase_diagram",
    "temperatures",
]
