"""The units, weights and event numbers of experiments' files, compared with uproot's values."""

import numpy as np
import pytest
import uproot

import jetanneal as ja
from jetanneal.errors import SchemaError
from jetanneal.io.reading import read_schema


@pytest.fixture
def directory(reference_data):
    return reference_data / "events"


def test_atlas_physlite(directory):
    event = ja.read_events(directory / "physlite.root", collection="AnalysisJetsAuxDyn")[0]
    assert event.particles.E[0] == pytest.approx(175.719, abs=1e-3)
    assert (event.run, event.event, event.weight) == (300000, 7608691, 26768664)
    with pytest.raises(SchemaError, match="collection= must be one of"):
        ja.read(directory / "physlite.root", "TruthPrimaryVerticesAuxDyn")


def test_headers_in_nested_branches(directory):
    event = ja.read_events(directory / "nested-headers.root", collection="GenParticle")[0]
    assert event.event == 135353219
    assert event.weight == pytest.approx(6383.9, abs=0.1)


@pytest.mark.parametrize("name", ["pfnano_skim.root", "pfnano_rntuple.root"])
def test_nanoaod_columns(directory, name):
    particles = ja.read(directory / name, columns=["charge", "PFCands_d0"], neutrinos=True)
    with uproot.open(directory / name) as file:
        assert particles.charge.to_list() == file["Events"]["PFCands_charge"].array().to_list()
        assert particles.PFCands_d0.to_list() == file["Events"]["PFCands_d0"].array().to_list()


def test_hepmc3_tree(directory):
    path = directory / "hepmc3-tree.root"
    events = ja.read_events(path, neutrinos=True, event_columns=["cross_section"])
    with uproot.open(path) as file:
        tree = file["hepmc3_tree"]
        expected = tree["particles.momentum.m_v4"].array()[tree["particles.status"].array() == 1]
    assert events.event.to_list() == list(range(100))
    assert events.particles.E.to_list() == expected.to_list()
    assert events.cross_section[0] == 2644.22551
    schema = read_schema(path)
    assert (schema.collider, schema.collision_energy) == ("lepton", pytest.approx(92))


def test_edm4hep_and_delphes(directory):
    assert read_schema(directory / "p8_ee_WW_ecm240_edm4hep.root").collider == "lepton"
    path = directory / "uproot-issue513.root"
    events = ja.read_events(path, collection="Track", event_columns="cross_section")
    with uproot.open(path) as file:
        for field, branch in [("weight", "Weight"), ("cross_section", "CrossSection")]:
            np.testing.assert_equal(
                events[field].to_list(), file["Delphes"][f"Event.{branch}"].array()[:, 0].to_list()
            )
