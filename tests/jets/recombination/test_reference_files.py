"""Jets that FastJet, its plugins and JetReconstruction.jl have published."""

import json

import awkward as ak
import numpy as np
import pyarrow as pa
import pyhepmc
import pytest

import jetanneal as ja
from tests.support.events import convert_to_awkward, convert_to_rows

PUBLISHED_DEFINITIONS = {
    "dij0.99-CA": ja.CambridgeAachen(0.4, d_cut=0.99),
    "dij20.0-Kt": ja.Kt(0.4, d_cut=20.0),
    "inclusive-AntiKt": ja.AntiKt(0.4, min_pt=5),
    "inclusive-AntiKt-ptscheme": ja.AntiKt(0.4, min_pt=5, recombination="pt"),
    "inclusive-AntiKt-pt2scheme": ja.AntiKt(0.4, min_pt=5, recombination="pt2"),
    "inclusive-CA": ja.CambridgeAachen(0.4, min_pt=5),
    "inclusive-EEKt-p-1-R1.0": ja.EEGenKt(1.0, -1, min_pt=5),
    "inclusive-GenKt-p1.5": ja.GenKt(0.4, 1.5, min_pt=5),
    "inclusive-Kt": ja.Kt(0.4, min_pt=5),
    "njets3-Durham-eeH": ja.Durham(n_jets=3),
    "njets4-EEKt-p1-R2.0": ja.EEGenKt(2.0, 1, n_jets=4),
    "njets4-EEKt-p1-R4.0": ja.EEGenKt(4.0, 1, n_jets=4),
    "njets4-Kt": ja.Kt(0.4, n_jets=4),
}
PLUGIN_DEFINITIONS = {
    "inclusive-Cone": ja.Cone(0.7, seed_et=2.0, min_pt=5),
    "njets4-Jade-eeH": ja.Jade(n_jets=4),
    "ycut0.005-Cambridge-eeH": ja.Cambridge(0.005),
    "ycut0.005-Durham-eeH": ja.Durham(y_cut=0.005),
    "ycut0.02-Jade-eeH": ja.Jade(y_cut=0.02),
}


@pytest.fixture(scope="module")
def events(reference_data):
    table = np.loadtxt(reference_data / "events/pp-13tev.txt")
    pp = [table[table[:, 0] == event, 1:] for event in np.unique(table[:, 0])]
    with pyhepmc.open(reference_data / "events/events.eeH.hepmc3.zst") as file:
        ee = [
            np.stack([p.px, p.py, p.pz, p.e], axis=-1)[p.status == 1]
            for p in (event.numpy.particles for event in file)
        ]
    return {"pp": convert_to_awkward(pp), "ee": convert_to_awkward(ee)}


@pytest.mark.parametrize(
    ("name", "definition"), PUBLISHED_DEFINITIONS.items(), ids=PUBLISHED_DEFINITIONS
)
def test_jets_match_published_files(reference_data, events, name, definition):
    expected = json.loads(pa.input_stream(reference_data / f"expected/{name}.json.zst").read())
    jets = ja.cluster(events[definition.collider], definition).jets
    assert ak.num(jets).tolist() == [len(event["jets"]) for event in expected]
    jets = ak.flatten(jets[ak.argsort(-jets.pt)])
    expected_rows = [
        (jet["rap"], jet["phi"], jet["pt"])
        for event in expected
        for jet in sorted(event["jets"], key=lambda jet: -jet["pt"])
    ]
    # As in FastJet, a negative m^2 counts as 0.
    mt_squared = np.maximum((jets.E + jets.pz) * (jets.E - jets.pz), jets.pt**2)
    rapidity = np.sign(jets.pz) * np.log((jets.E + abs(jets.pz)) ** 2 / mt_squared) / 2
    actual = np.stack([ak.to_numpy(x) for x in (rapidity, jets.phi % (2 * np.pi), jets.pt)], -1)
    np.testing.assert_allclose(actual, expected_rows, atol=1e-7, rtol=0)


@pytest.mark.parametrize(("name", "definition"), PLUGIN_DEFINITIONS.items(), ids=PLUGIN_DEFINITIONS)
def test_jets_match_fastjet_plugins(reference_data, events, name, definition):
    expected = np.loadtxt(reference_data / f"expected/{name}.csv", delimiter=",", skiprows=1)
    result = ja.cluster(events[definition.collider], definition)
    event_indices = np.repeat(np.arange(len(result.jets)), ak.num(result.jets))
    constituent_counts = ak.to_numpy(ak.flatten(ak.num(result.constituents, axis=2)))
    actual = np.column_stack(
        [event_indices, convert_to_rows(ak.flatten(result.jets)), constituent_counts]
    )
    actual = actual[np.lexsort((-actual[:, 4], event_indices))]  # the files are sorted by energy
    np.testing.assert_allclose(actual, expected, atol=1e-7, rtol=1e-10)
