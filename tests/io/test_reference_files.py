"""Third-party files through the command line, compared with each format's own library."""

import awkward as ak
import numpy as np
import pandas as pd
import pyhepmc
import pylhe
import pytest
import uproot

import jetanneal as ja

NEUTRINOS = [12, 14, 16]


def count_hepmc_particles(path):
    with pyhepmc.open(path) as file:
        return [
            sum(p.status == 1 and abs(p.pid) not in NEUTRINOS for p in event.particles)
            for event in file
        ]


def count_lhe_particles(path):
    events = pylhe.LHEFile.fromfile(path).events
    return [sum(p.status == 1 for p in event.particles) for event in events]


def build_branch_counter(tree, *branches):
    def count_particles(path):
        with uproot.open(path) as file:
            lengths = [ak.num(file[tree][branch].array()) for branch in branches]
        return sum(lengths).to_list()

    return count_particles


def count_delphes_truth_particles(path):
    with uproot.open(path) as file:
        first = next(branch for branch in file["Delphes"].branches if branch.name == "Particle")
        pdg_ids, status = abs(first["Particle.PID"].array()), first["Particle.Status"].array()
    return [
        np.isin(event, NEUTRINOS, invert=True).sum() for event in pdg_ids[status == 1].to_list()
    ]


ENERGY_FLOW_COLLECTIONS = ["EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron"]
FILES = [
    ("events-ee-Z.hepmc3.gz", None, count_hepmc_particles),
    ("events.eeH.hepmc3.zst", None, count_hepmc_particles),
    ("last_event_issue.hepmc", None, count_hepmc_particles),
    ("pythia6.dat", None, count_hepmc_particles),
    ("sk_example_HS.hepmc.zst", None, count_hepmc_particles),
    ("test.hepmc", None, count_hepmc_particles),
    ("pylhe-testfile-powheg-box-v2-trijet.lhe", None, count_lhe_particles),
    ("pylhe-testfile-sherpa-3.0.1-eejjj.lhe", None, count_lhe_particles),
    ("pp-13tev.txt", None, lambda path: np.bincount(np.loadtxt(path)[:, 0].astype(int)).tolist()),
    ("single-ee-event.dat", None, lambda path: [len(np.loadtxt(path))]),
    ("pfnano_skim.root", None, build_branch_counter("Events", "PFCands_pt")),
    ("pfnano_rntuple.root", None, build_branch_counter("Events", "PFCands_pt")),
    (
        "p8_ee_WW_ecm240_edm4hep.root",
        None,
        build_branch_counter("events", "ReconstructedParticles.energy"),
    ),
    ("uproot-issue513.root", "Particle", count_delphes_truth_particles),
    (
        "uproot-issue513.root",
        ",".join(ENERGY_FLOW_COLLECTIONS),
        build_branch_counter("Delphes", *(f"{n}.Eta" for n in ENERGY_FLOW_COLLECTIONS)),
    ),
]


@pytest.mark.parametrize(("name", "collection", "count_particles"), FILES)
def test_particle_counts(reference_data, run_command, tmp_path, name, collection, count_particles):
    path, output = reference_data / "events" / name, tmp_path / "jets.parquet"
    collection_options = ["--collection", collection] if collection else []
    assert (
        run_command(
            "cluster", path, "-a", "antikt", "-R", 0.4, "-o", output, *collection_options
        ).code
        == 0
    )
    assert ak.from_parquet(output).n_particles.to_list() == count_particles(path)


def test_delphes_branches_with_one_name(reference_data):
    path = reference_data / "events" / "uproot-issue513.root"
    with pytest.raises(ValueError, match=r"Particle, Track, EFlowTrack, .*, Particle;2"):
        ja.read(path)
    with uproot.open(path) as file:
        second = [branch for branch in file["Delphes"].branches if branch.name == "Particle"][1]
        pt = second["Particle.PT"].array()
    assert ak.all(ak.isclose(ja.read(path, "Particle;2").pt, pt))


def test_puppi_weighted_candidates_give_the_fat_jets_of_cms(reference_data, run_command, tmp_path):
    path, output = reference_data / "events" / "pfnano_skim.root", tmp_path / "jets.parquet"
    options = "-a antikt -R 0.8 --particle-weight puppiWeight"
    assert run_command("cluster", path, *options.split(), "-o", output).code == 0
    with uproot.open(path) as file:
        cms = file["Events"].arrays(["FatJet_pt", "FatJet_rawFactor", "event"])
    raw_pt = ak.sort(cms.FatJet_pt * (1 - cms.FatJet_rawFactor), ascending=False)
    output_events = ak.from_parquet(output)
    assert output_events.event.to_list() == cms.event.to_list()
    assert ak.count(raw_pt) > 3
    assert ak.max(abs(output_events.jets.pt[ak.local_index(raw_pt)] / raw_pt - 1)) < 0.01


def test_annealing_is_the_default_and_reports_its_gap(reference_data, run_command, tmp_path):
    expected = pd.read_csv(reference_data / "expected" / "beta1.4-Annealing.csv").groupby("event")
    events, output = reference_data / "events", tmp_path / "jets.parquet"
    inputs = events / "pp-13tev.txt", events / "sk_example_HS.hepmc.zst"
    run = run_command("cluster", *inputs, "--beta", 1.4, "--threshold", 0, "-o", output)
    output_events = ak.from_parquet(output)
    assert len(output_events) == 125
    assert f"largest gap  {ak.max(output_events.gap):.1e}" in run.out
    compared_events = output_events[: len(expected)]
    excess = np.asarray(compared_events.free_energy) - expected.free_energy.first().to_numpy()
    assert np.all(np.abs(excess) < np.asarray(compared_events.gap) + 2e-6)
