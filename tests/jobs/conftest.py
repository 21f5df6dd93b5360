import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from jetanneal.io.writing import write_table
from tests.support.events import build_massless_particles, convert_to_awkward


@pytest.fixture(scope="session")
def pileup_path(tmp_path_factory):
    """Six dijet events within |eta| < 3, each with 1,500 soft particles from other vertices."""
    rng, count = np.random.default_rng(0), 1500
    dijets = ja.sample_events()[:6]
    dijets = dijets[abs(dijets.eta) < 3]
    soft_particles = convert_to_awkward(
        [
            build_massless_particles(
                rng.exponential(0.8, count),
                rng.uniform(-3, 3, count),
                rng.uniform(-3.14, 3.14, count),
            )
            for _ in dijets
        ]
    )
    collections = []
    for vertex, particles in enumerate([dijets, soft_particles]):
        fields = {
            name: ak.values_astype(particles[name], float) for name in ("px", "py", "pz", "E")
        }
        charge = (ak.local_index(particles) % 3 - 1) * 1.0
        collections.append(ak.zip(fields | {"charge": charge, "vertex": vertex}))
    path = tmp_path_factory.mktemp("pileup") / "pileup.parquet"
    write_table(path, {"particles": ak.concatenate(collections, axis=1)})
    return path
