"""Draw the figures of the README and of plots.md: `make docs`. Needs Pythia."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import jetanneal as ja
from jetanneal import plot
from jetanneal.plot.style import create_axes

IMAGE_DIRECTORY = Path(__file__).with_name("images")


def save_figure(ax, name):
    ax.figure.savefig(IMAGE_DIRECTORY / name, dpi=90, bbox_inches="tight")


def draw_pileup_comparison():
    event = ja.generate("top-pairs", 1, seed=11, pileup=60, max_eta=4).particles[0]
    method = ja.AnnealingFilter(max_rapidity=4)
    panels = {
        "anti-kt, R = 0.4, with 60 pile-up collisions": (ja.AntiKt(0.4, min_pt=20), None),
        "anti-kt after the annealing filter": (ja.AntiKt(0.4, min_pt=20), method),
        "annealing after the annealing filter": (ja.Annealing(min_pt=20), method),
    }
    axes = create_axes(1, 3, (5, 4.4)).ravel()
    for ax, (title, (definition, pileup)) in zip(axes, panels.items(), strict=True):
        plot.event(event, definition, pileup=pileup, ax=ax, max_eta=4).set_title(title)
    return axes[0]


def draw_cooling_path(event):
    path = ja.anneal(event, np.geomspace(0.01, 4, 200))
    left, right = create_axes(1, 2, (5.5, 4)).ravel()
    plot.family_tree(path, ax=right)
    return plot.phase_diagram(path, ax=left)


if __name__ == "__main__":
    plt.switch_backend("agg")
    dijet_event, ww_event = ja.sample_events()[3], ja.generate("ee-ww", 3, seed=5).particles[2]
    save_figure(draw_pileup_comparison(), "event.png")
    save_figure(plot.temperatures(dijet_event)[0], "temperatures.png")
    save_figure(plot.event(ww_event, ja.EEAnnealing(4)), "sphere.png")
    save_figure(draw_cooling_path(dijet_event), "cooling.png")
