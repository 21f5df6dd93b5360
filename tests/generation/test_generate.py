import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from jetanneal.generation.processes import PROCESSES
from jetanneal.generation.settings import convert_to_lines, normalise_line

pythia8mc = pytest.importorskip("pythia8mc")
NO_MPI = {"PartonLevel:MPI": False}
BARE_PARTONS = [f"PartonLevel:{name} = off" for name in ("ISR", "FSR", "MPI", "Remnants")]
BARE_PARTONS += ["HadronLevel:all = off", "Check:event = off"]


def is_equal(first, second):
    return first.tolist() == second.tolist()


def test_generate_matches_direct_pythia_loop():
    pythia = pythia8mc.Pythia("", False)
    for line in ("Print:quiet=on", "Random:setSeed=on", "Random:seed=7", *PROCESSES["ee-hz"]):
        pythia.readString(line)
    pythia.init()
    expected = []
    for _ in range(20):
        assert pythia.next()
        record = [pythia.event[i] for i in range(pythia.event.size())]
        visible = [p for p in record if p.isFinal() and p.isVisible()]
        expected.append([(p.px(), p.py(), p.pz(), p.e(), p.id(), p.charge()) for p in visible])
    events = ja.generate("ee-hz", 20, seed=7)
    assert events.particles.fields == ["px", "py", "pz", "E", "pdg_id", "charge"]
    assert ak.zip(ak.unzip(events.particles)).tolist() == expected
    assert events.cross_section == pytest.approx(pythia.infoPython().sigmaGen() * 1e9)
    assert events.weights.tolist() == [1] * 20


@pytest.mark.parametrize(
    ("process", "masses", "femtobarn"),
    [("ee-hz", (125, 91.2), 75.5), ("ee-ww", (80.4, 80.4), 6140), ("ee-zz", (91.2, 91.2), 406)],
)
def test_adjacent_partons_have_boson_masses(process, masses, femtobarn):
    events = ja.generate(process, 200, settings="HadronLevel:all = off")
    assert ak.all(ak.num(events.partons) == 4)
    pairs = events.partons[:, ::2] + events.partons[:, 1::2]
    assert np.median(ak.to_numpy(pairs.mass), axis=0) == pytest.approx(masses, abs=0.7)
    assert abs(events.cross_section - femtobarn / 1000) < 4 * events.cross_section_error


@pytest.mark.parametrize(("process", "energy"), [("z-pole", 91.1876), ("ee-qq", 300)])
def test_particles_conserve_energy_and_exclude_neutrinos(process, energy):
    particles = ja.generate(process, 50).particles
    assert ak.max(ak.sum(particles.E, axis=1)) == pytest.approx(energy)
    assert not {12, 14, 16} & set(ak.flatten(particles.pdg_id).tolist())


@pytest.mark.parametrize(("process", "min_pt"), [("dijets-a", 100), ("dijets-b", 200)])
def test_dijet_partons_satisfy_pt_threshold(process, min_pt):
    partons = ja.generate(process, 20, settings=NO_MPI).partons
    assert ak.all(ak.num(partons) == 2)
    assert min_pt * 0.9 < ak.min(partons.pt) < min_pt * 1.2


def test_every_top_pair_has_two_b_quarks():
    partons = ja.generate("top-pairs", 5, settings=NO_MPI).partons
    assert ak.all(ak.sum(abs(partons.pdg_id) == 5, axis=1) >= 2)


def test_seed_zero_is_reproducible_and_output_is_empty(capfd):
    first, repeated, other = (ja.generate("z-pole", 3, seed=seed).particles for seed in (0, 0, 1))
    assert is_equal(first, repeated)
    assert not is_equal(first, other)
    assert capfd.readouterr() == ("", "")


def test_pileup_preserves_hard_events_and_is_independent_of_chunk_size():
    options = {"max_eta": 2.5, "settings": NO_MPI}
    overlaid = ja.generate("dijets-a", 12, pileup=4, **options).particles
    chunks = list(ja.generate_chunks("dijets-a", 12, pileup=4, chunk_size=5, **options))
    assert [len(chunk) for chunk in chunks] == [5, 5, 2]
    assert is_equal(ak.concatenate([chunk.particles for chunk in chunks]), overlaid)
    assert is_equal(
        overlaid[overlaid.vertex == 0].px, ja.generate("dijets-a", 12, **options).particles.px
    )
    assert 2 < ak.mean(ak.max(overlaid.vertex, axis=1)) < 6
    assert 2.45 < ak.max(abs(overlaid.eta)) < 2.5


@pytest.mark.parametrize("workers", [1, 2])
def test_generate_samples_matches_generate(workers):
    samples = {name: {"process": name, "n_events": 3, "seed": 5} for name in ("ee-ww", "z-pole")}
    generated = ja.generate_samples(samples, workers=workers)
    assert list(generated) == list(samples)
    for name, events in generated.items():
        assert is_equal(events.particles, ja.generate(**samples[name]).particles)


@pytest.mark.parametrize(
    "setting",
    [
        "Beams:energy = 5",
        "Beams:eCM = 13,6",
        "Beams:eCM = 13 TeV",
        "Beams:eCM",
        "PartonLevel:FSR = maybe",
        "PhaseSpace:pTHatMin = -5",
        "Tune:ee = 1.5",
        "23:m0 = heavy",
        "'Beams:eCM = 200'",
        "23:onIfAny = d u",
        "23:onIfAny = 1;2",
        "23:onIfAny = []",
        "23:onMode = maybe",
        "23:0:bRatio = 0,5",
        "23:oneChannel = 1 1.0 0 mu+ mu-",
        "Charmonium:states(3S1) = 443 J/psi",
    ],
)
def test_invalid_setting_raises_value_error(setting):
    with pytest.raises(ValueError, match="Pythia rejects the setting") as error:
        ja.generate("z-pole", 1, settings=[setting])
    assert setting in str(error.value)


def test_settings_accepts_command_file_text():
    text = "! Above the pole\r\n\r\n  beams:ecm 2e2  ! GeV\r\nHadronLevel:all=Off # quick\r\n"
    particles = ja.generate("z-pole", 1, settings=text).particles
    assert ak.sum(particles.E) == pytest.approx(200)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"process": "higgs"}, "process must be one of dijets-a"),
        ({"n_events": 0}, "n_events must be at least 1"),
        ({"seed": 900_000_000}, "seed must be below"),
        ({"pileup": 3}, "pileup=3 requires hadron beams"),
        ({"settings": {"Beams:eCM": 100}}, "initialisation failed"),
        ({"settings": {"Random:seed": 5}}, "pass the random seed as seed="),
        ({"settings": "random:setseed = off"}, "pass the random seed as seed="),
        ({"settings": "PartonLevel:all = off"}, "PartonLevel:all = off leaves events without"),
        ({"settings": "ProcessLevel:all = off"}, "ProcessLevel:all = off leaves events without"),
        ({"settings": {"Beams:eA": 100}}, "requires Beams:frameType = 2"),
    ],
)
def test_invalid_arguments_raise_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        ja.generate(**{"process": "ee-hz", "n_events": 1, **arguments})


@pytest.mark.parametrize("codes", [[1, 2], (1, 2), np.array([1, 2]), "1,2", "[1, 2]", "1 2"])
def test_list_of_codes_is_applied_completely(codes):
    settings = {"23:onMode": False, "23:onIfAny": codes, "HadronLevel:all": False}
    partons = ja.generate("z-pole", 30, settings=settings).partons
    assert set(ak.flatten(abs(partons.pdg_id)).tolist()) == {1, 2}


@pytest.mark.parametrize("values", [[0.5, 0.25], "0.5, 0.25", "0.5 0.25", "{0.5,0.25}"])
def test_vector_setting_is_applied_completely(values):
    pythia = pythia8mc.Pythia("", False)
    name = "Charmonium:O(3S1)[3S1(1)]"
    (line,) = convert_to_lines({name: values})
    assert pythia.readString(normalise_line(line, pythia.settings))
    assert list(pythia.settings.pvec(name)) == [0.5, 0.25]


def test_pileup_has_beams_and_decay_settings_of_hard_collision():
    beams = {"Beams:frameType": 2, "Beams:eA": 4000, "Beams:eB": 1000}
    decays = {"111:mayDecay": False, "ParticleDecays:limitTau0": True}
    events = ja.generate("dijets-a", 3, pileup=5, settings=beams | decays | NO_MPI)
    assert events.beam_ids == (2212, 2212)
    assert events.collision_energy == pytest.approx(4000)
    pileup = events.particles[events.particles.vertex > 0]
    collision_count = ak.sum(ak.max(events.particles.vertex, axis=1))
    assert ak.sum(pileup.pz) / collision_count == pytest.approx(3000, rel=0.01)
    assert {111, 310} <= set(ak.flatten(pileup.pdg_id).tolist())
    assert ak.all(pileup[pileup.pdg_id == -211].charge == -1)


@pytest.mark.parametrize(("products", "pdg_ids"), [("qq", {1, 2, 3}), ("gg", {21})])
@pytest.mark.parametrize("mass", [200, 2000])
def test_resonance_is_narrow_and_decays_to_two_partons(products, pdg_ids, mass):
    partons = ja.generate(f"resonance-{products}-{mass}", 20, settings=BARE_PARTONS).partons
    assert ak.all(ak.num(partons) == 2)
    assert set(ak.flatten(abs(partons.pdg_id)).tolist()) == pdg_ids
    assert (partons[:, 0] + partons[:, 1]).mass.tolist() == pytest.approx([mass] * 20, rel=0.011)


@pytest.mark.parametrize(("name", "quark_count"), [("qcd", 1), ("w", 2), ("top", 3)])
def test_boosted_partons_sum_to_two_objects_in_pt_range(name, quark_count):
    partons = ja.generate(f"boosted-{name}", 10, settings=BARE_PARTONS).partons
    assert ak.all(ak.num(partons) == 2 * quark_count)
    if name == "top":
        # The record lists both b quarks before the quarks of the W bosons.
        partons = partons[:, [0, 2, 3, 1, 4, 5]]
    pt = ak.sum(partons[:, :quark_count], axis=1).pt
    assert 490 < ak.min(pt) < ak.max(pt) < 610


def test_b_hadrons_are_last_in_their_decay_chain():
    settings = {"23:onMode": False, "23:onIfAny": 5, "TimeShower:nGluonToQuark": 4}
    b_hadrons = ja.generate("z-pole", 200, settings=settings).b_hadrons
    assert ak.all(ak.num(b_hadrons) == 2)
    weakly_decaying_ids = {511, 521, 531, 541, 5122, 5132, 5232, 5332}
    assert {511, 521, 5122} < set(ak.flatten(abs(b_hadrons.pdg_id)).tolist()) <= weakly_decaying_ids


def test_particles_equal_released_sample_of_same_seed():
    released = ja.read(Path(__file__).parents[1] / "data/released/ww.parquet")
    particles = ja.generate("ee-ww", len(released), seed=1).particles
    assert ak.almost_equal(particles.px, released.px)


def test_import_error_names_generate_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pythia8mc", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[generate\]"'):
        ja.generate("z-pole", 1)
