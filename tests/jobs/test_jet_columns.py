"""The pile-up, substructure and label columns of `cluster`, against the array functions."""

import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from jetanneal.io.tables import read_table

DEFINITION = ja.AntiKt(0.6, min_pt=40)
OPTIONS = ["-a", "antikt", "-R", "0.6", "--min-pt", "40"]


@pytest.fixture(autouse=True)
def _working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flatten_values(values):
    return np.asarray(ak.fill_none(ak.flatten(values), np.nan))


@pytest.mark.parametrize(
    ("arguments", "class_name", "parameters"),
    [
        ("area-median --cell-size 0.7", "AreaMedian", {"cell_size": 0.7}),
        ("SoftKiller --areas", "SoftKiller", {}),
        ("constituent-subtraction --alpha 0", "ConstituentSubtraction", {"alpha": 0}),
        ("annealing-filter --filter-beta 60", "AnnealingFilter", {"beta": 60}),
    ],
)
def test_pileup_matches_library(run_command, pileup_path, arguments, class_name, parameters):
    options = [*OPTIONS, "--max-rapidity", 3, "--pileup", *arguments.split(), "-o", "jets.parquet"]
    printed = run_command("cluster", pileup_path, *options).out
    method = getattr(ja, class_name)(3, **parameters)
    expected = ja.cluster(ja.read(pileup_path), DEFINITION, pileup=method)
    output = ak.from_parquet("jets.parquet")
    assert output.jets.pt.to_list() == expected.jets.pt.to_list()
    assert output.rho.to_list() == expected.rho.to_list()
    assert re.search(f"mean rho +{ak.mean(expected.rho):.1f}", printed)
    assert "not corrected" not in printed
    if class_name in ("AreaMedian", "SoftKiller"):
        assert flatten_values(output.jets.area) == pytest.approx(np.pi * 0.6**2, rel=0.45)


def test_areas_without_correction_match_library(pileup_path):
    ja.cluster_files(pileup_path, DEFINITION, "jets.parquet", areas=True, max_rapidity=3)
    particles, output = ja.read(pileup_path), ak.from_parquet("jets.parquet")
    expected = ja.compute_areas(ja.cluster(particles, DEFINITION), 3)
    assert output.jets.area.to_list() == expected.to_list()
    assert output.rho.to_list() == ja.estimate_background(particles, 3).rho.to_list()


def test_summary_reports_uncorrected_pileup(run_command, pileup_path):
    printed = " ".join(run_command("cluster", pileup_path, *OPTIONS).out.split())
    assert re.search(r"rho is about 3\d GeV .* not corrected: specify --pileup", printed)
    assert "rho" not in run_command("cluster", ja.datasets.SAMPLE_FILE, *OPTIONS).out


def test_charged_pileup_is_removed_by_vertex(pileup_path):
    ja.cluster_files(pileup_path, DEFINITION, "jets.parquet", remove_charged_pileup=True)
    particles = ja.read(pileup_path, columns=["vertex", "charge"])
    expected = ja.cluster(
        particles[~((particles.vertex > 0) & (particles.charge != 0))], DEFINITION
    )
    assert ak.from_parquet("jets.parquet").jets.to_list() == expected.jets.to_list()
    with pytest.raises(ValueError, match="requires the per-particle columns vertex and charge"):
        ja.cluster_files(ja.datasets.SAMPLE_FILE, DEFINITION, "j.root", remove_charged_pileup=True)


@pytest.mark.parametrize(
    ("suffix", "input_count", "is_groomed"),
    [("parquet", 1, True), ("root", 2, True), ("csv", 1, False), ("parquet", 2, False)],
)
def test_substructure_matches_library(run_command, pileup_path, suffix, input_count, is_groomed):
    options = [*OPTIONS, "--groom", "soft-drop", "--groom-beta", 1, "--substructure"]
    options += [] if is_groomed else ["--ungroomed-substructure"]
    paths = [pileup_path] * input_count
    assert run_command("cluster", *paths, *options, "-o", f"jets.{suffix}").code == 0
    result = ja.cluster(ja.read(paths), DEFINITION)
    groomed = ja.groom_jets(result, ja.SoftDrop(beta=1, R=0.6))
    jets = groomed if is_groomed else result
    taus, correlators = ja.compute_n_subjettiness(jets, R=0.6), ja.compute_energy_correlators(jets)
    expected = {
        **{name: getattr(result.jets, name) for name in ("E", "pt", "eta", "phi", "mass")},
        **{name: taus[name] for name in taus.fields},
        **{name: correlators[name] for name in correlators.fields},
        "tau21": taus.tau2 / taus.tau1,
        "groomed_pt": groomed.jets.pt,
        "zg": groomed.zg,
        "n_constituents": ak.num(groomed.constituents, axis=2),
    }
    table = read_table(f"jets.{suffix}", list_column="jets")
    for name, values in expected.items():
        np.testing.assert_allclose(table[name], flatten_values(values), rtol=1e-9, err_msg=name)
    if suffix == "parquet":
        # These are also the names of a four-vector's squared mass.
        jets = ak.from_parquet("jets.parquet").jets
        np.testing.assert_array_equal(flatten_values(jets.tau2), table["tau2"])
        np.testing.assert_array_equal(flatten_values(jets.M2), table["M2"])


# Three jets, at phi = 0, pi/2 and pi. The first has a B and its D, the second a D and a J/psi.
FULL_RECORD = """event,px,py,pz,E,pdg_id,status
1,0,0,7000,7000,2212,4
1,90,0,0,90,211,1
1,0,70,0,70,211,1
1,-50,0,0,50,211,1
1,60,1,0,61,-521,2
1,30,1,0,31,421,2
1,1,4,0,5,4122,2
1,1,40,0,41,443,2
1,-40,1,0,41,5101,2
1,-30,1,0,31,-15,2
2,nan,0,0,90,211,1
2,60,1,0,61,511,2
3,50,0,0,50,211,1
3,20,1,0,21,5122,2
3,20,-1,0,21,511,2
4,50,0,0,50,211,1
"""


@pytest.mark.parametrize(
    ("options", "labels", "counts"),
    [
        ({"label_pdg_id": "b"}, [[5, 0, 0], [], [5], [0]], [[1, 0, 0], [], [2], [0]]),
        ({"label_pdg_id": "b,c,15"}, [[5, 4, 15], [], [5], [0]], [[1, 1, 1], [], [2], [0]]),
        ({"label_pdg_id": ["c", "b"], "label_min_pt": 5}, [[4, 0, 0], [], [5], [0]], None),
        ({"label_pdg_id": 24}, [[0, 0, 0], [], [0], [0]], None),
    ],
)
def test_labels_from_full_record(options, labels, counts):
    Path("record.csv").write_text(FULL_RECORD)
    ja.cluster_files("record.csv", DEFINITION, "jets.parquet", invalid="skip", **options)
    jets = ak.from_parquet("jets.parquet").jets
    assert jets.label.to_list() == labels
    assert counts is None or jets.label_count.to_list() == counts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--pileup soft-killer", "soft-killer requires --max-rapidity"),
        ("--max-rapidity 3", "--max-rapidity requires --pileup"),
        ("--areas", "--areas requires --max-rapidity"),
        ("--pileup soft-killer --max-rapidity 3 --alpha 1", "does not accept --alpha"),
        ("--groom soft-drop --z-cut 2", "--z-cut must be at most 1"),
        ("--substructure-beta 2", "require --substructure"),
        ("-a durham --n-jets 2 --substructure", "require a pp algorithm"),
        ("--label-pdg-id top", "--label-pdg-id must list b, c or positive PDG IDs"),
        ("--label-pdg-id b", "--label-pdg-id requires PDG IDs"),
        ("--label-collection b_hadrons", "b_hadrons"),
        ("--label-min-pt 5", "--label-min-pt requires --label-collection or --label-pdg-id"),
        ("--particle-min-pt -1", "--particle-min-pt must be at least 0"),
    ],
)
def test_invalid_options_are_named(run_command, pileup_path, arguments, message):
    result = run_command("cluster", pileup_path, *arguments.split(), "-o", "jets.parquet")
    assert (result.code, list(Path().iterdir())) == (1, [])
    assert message in result.err


def test_hadron_labels_require_decayed_particles(run_command):
    run_command("convert", ja.datasets.SAMPLE_FILE, "--events", 2, "-o", "final.hepmc3")
    for path in (ja.datasets.SAMPLE_FILE, "final.hepmc3"):
        result = run_command("cluster", path, *OPTIONS, "--label-pdg-id", "b")
        assert "no decayed hadrons: specify --label-collection" in result.err


def test_labels_from_hepmc_record():
    Path("record.hepmc3").write_text(
        "HepMC::Version 3.02.05\nHepMC::Asciiv3-START_EVENT_LISTING\nE 1 1 3\nU MEV MM\n"
        "P 1 0 511 9e4 0 0 9.1e4 5279 2\nP 2 1 211 9e4 0 0 9e4 0 1\nP 3 0 22 -5e4 0 0 5e4 0 1\n"
        "HepMC::Asciiv3-END_EVENT_LISTING\n"
    )
    ja.cluster_files("record.hepmc3", DEFINITION, "jets.parquet", label_pdg_id="b")
    assert ak.from_parquet("jets.parquet").jets.label.to_list() == [[5, 0]]
