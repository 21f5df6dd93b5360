"""Annealing beside anti-kt on a ROOT file: python compare_on_root.py EVENTS.root PICTURE.png"""

import sys

import awkward as ak
import matplotlib.pyplot as plt
import numpy as np

import jetanneal as ja
from jetanneal import plot

particles = ja.read(sys.argv[1])
definitions = {"annealing": ja.Annealing(min_pt=20), "anti-kt": ja.AntiKt(0.7, min_pt=20)}
figure, axes = plt.subplot_mosaic(
    [list(definitions), ["pt", "pt"]], figsize=(11, 8), layout="constrained"
)

for name, definition in definitions.items():
    jets = ja.cluster(particles, definition).jets
    print(f"{name}: {ak.mean(ak.num(jets)):.2f} jets per event")
    plot.event(particles[0], definition, ax=axes[name])
    plot.distribution(jets.pt, np.geomspace(20, 5000, 41), ax=axes["pt"], label=name)

axes["pt"].set(xlabel="jet $p_T$ [GeV]", ylabel="jets", xscale="log")
axes["pt"].legend()
figure.savefig(sys.argv[2])
