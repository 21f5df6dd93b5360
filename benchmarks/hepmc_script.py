"""A typical pyhepmc and fastjet script: `python hepmc_script.py IN OUT`."""

import sys
from itertools import batched

import awkward as ak
import fastjet
import numpy as np
import pyhepmc
import vector

NEUTRINO_PDG_IDS = (12, 14, 16)


def extract_final_state(event):
    particles = event.numpy.particles
    mask = (particles.status == 1) & ~np.isin(np.abs(particles.pid), NEUTRINO_PDG_IDS)
    return np.stack([particles.px, particles.py, particles.pz, particles.e])[:, mask]


def cluster_batches(path):
    definition = fastjet.JetDefinition(fastjet.antikt_algorithm, 0.4)
    with pyhepmc.open(path) as file:
        for events in batched(map(extract_final_state, file), 1000, strict=False):
            columns = dict(zip(("px", "py", "pz", "E"), np.hstack(events), strict=True))
            counts = [event.shape[1] for event in events]
            particles = ak.unflatten(ak.zip(columns, with_name="Momentum4D"), counts)
            yield ak.Array(
                {"jets": fastjet.ClusterSequence(particles, definition).inclusive_jets(5)}
            )


if __name__ == "__main__":
    vector.register_awkward()
    ak.to_parquet_row_groups(cluster_batches(sys.argv[1]), sys.argv[2])
