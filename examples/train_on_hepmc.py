"""Train a classifier on your own e+e- events, save it, and apply it to others.

python train_on_hepmc.py signal.hepmc background.hepmc unknown.hepmc
"""

import sys

import awkward as ak
import numpy as np

import jetanneal as ja
from jetanneal.classify import KMeansClassifier, efficiency_and_purity, load_model, save_model


def read_four_jet_variables(path):
    """The variables of the events that have four distinct jets, a chunk of the file at a time."""
    chunks = [ja.four_jet_variables(particles, extended=True) for particles in ja.iterate(path)]
    variables = ak.concatenate(chunks)
    return variables[ak.fill_none(variables.y34 > 0.004, False) & ~ak.is_none(variables.y45)]


signal, background, unknown = map(read_four_jet_variables, sys.argv[1:])
events = ak.concatenate([signal, background])
labels = np.repeat(["signal", "background"], [len(signal), len(background)])

held_out = np.arange(len(events)) % 4 == 0
model = KMeansClassifier().fit(events[~held_out], labels[~held_out])
print(efficiency_and_purity(labels[held_out], model.predict(events[held_out])))
save_model(model, "model.npz")

predicted = load_model("model.npz").predict(unknown)
print(f"{np.sum(predicted == 'signal')} of {len(unknown)} unknown four-jet events look like signal")
