"""The results equal those of fjcontrib, and those that CMS stored."""

import awkward as ak
import numpy as np
import pytest
import uproot

import jetanneal as ja
from tests.substructure.comparison import ALL_CASES, build_synthetic_jet

RNG = np.random.default_rng(0)
SMALL_JETS = [build_synthetic_jet(RNG, count) for count in [*range(1, 70), *range(1, 20)]]
LARGE_JETS = [build_synthetic_jet(RNG, count) for count in (130, 300, 1000)]


@pytest.mark.parametrize("case", ALL_CASES, ids=str)
def test_values_equal_fjcontrib(case):
    large_jets = LARGE_JETS[:1] if case.task == "energy_correlators" else LARGE_JETS
    assert case.find_disagreements(SMALL_JETS + large_jets) == []


def test_n_subjettiness_equals_the_values_stored_by_cms(reference_data):
    path = reference_data / "events/pfnano_skim.root"
    with uproot.open(path) as file:
        branches = file["Events"].arrays(filter_name=["PFCands_*", "FatJet_*"])
    names = ("pt", "eta", "phi", "mass", "puppiWeight")
    particles = ak.zip({name: branches[f"PFCands_{name}"] for name in names})
    result = ja.cluster(particles, ja.AntiKt(0.8, min_pt=150), particle_weight="puppiWeight")
    taus = ja.compute_n_subjettiness(result)
    stored_axes = ak.zip({"eta": branches.FatJet_eta, "phi": branches.FatJet_phi})
    jets, stored = ak.unzip(ak.cartesian([result.jets, stored_axes], nested=True))
    distances = np.hypot(jets.eta - stored.eta, jets.phi - stored.phi)
    stored_indices = ak.argmin(distances, axis=-1)
    assert ak.count(stored_indices) == ak.count(branches.FatJet_eta) > 0
    for name in ("tau1", "tau2"):
        expected = branches[f"FatJet_{name}"][stored_indices]
        assert ak.max(abs(taus[name] / expected - 1)) < 0.005
