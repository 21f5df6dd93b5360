"""`export` against a loop over the jets of the array functions."""

import re
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest

import jetanneal as ja
from jetanneal.jobs.padding import pad_constituents

DEFINITION = ja.AntiKt(0.6, min_pt=40)


@pytest.fixture(autouse=True)
def _working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_columns(path):
    if path.endswith(".parquet"):
        rows = ak.from_parquet(path)
        return {name: ak.to_numpy(rows[name]) for name in rows.fields}
    with h5py.File(path) as file:
        return {name: file[name][()] for name in file}


def compute_expected_features(jets, size):
    """The padded features, one jet at a time, with the methods of vector."""
    rows = []
    for jet, particles in zip(ak.flatten(jets.jets), ak.flatten(jets.constituents), strict=True):
        particles = particles[np.argsort(-np.asarray(particles.pt), stable=True)[:size]]
        features = {
            "px": particles.px,
            "pt": particles.pt,
            "delta_eta": particles.deltaeta(jet),
            "delta_phi": particles.deltaphi(jet),
            "delta_r": particles.deltaR(jet),
            "log_pt": np.log(particles.pt),
            "log_E": np.log(particles.E),
            "log_pt_fraction": np.log(particles.pt / jet.pt),
            "log_E_fraction": np.log(particles.E / jet.E),
            "charge": particles.charge,
        }
        padding = (0, size - len(particles))
        row = {f"constituent_{k}": np.pad(np.asarray(v), padding) for k, v in features.items()}
        rows.append(row | {"mask": np.pad(np.ones(len(particles), bool), padding)})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


@pytest.mark.parametrize(
    ("output", "input_count", "is_groomed"), [("rows.h5", 1, False), ("rows.parquet", 2, True)]
)
def test_rows_match_loop_over_jets(pileup_path, monkeypatch, output, input_count, is_groomed):
    monkeypatch.setattr("jetanneal.jobs.export._BATCH_SLOT_COUNT", 500)
    definition, paths, size = ja.AntiKt(0.6, min_pt=70), [pileup_path] * input_count, 60
    groomer = ja.Trimming() if is_groomed else None
    summary = ja.export_jets(
        paths, definition, output, max_constituents=size, columns=["charge"], groomer=groomer
    )
    result = ja.cluster(ja.read(paths, columns=["charge"]), definition)
    jets = ja.groom_jets(result, groomer) if is_groomed else result
    columns, in_memory = read_columns(output), pad_constituents(jets, size)
    for name, expected in compute_expected_features(jets, size).items():
        np.testing.assert_allclose(columns[name], expected, rtol=1e-5, atol=1e-6, err_msg=name)
        np.testing.assert_allclose(in_memory[name], expected, rtol=1e-5, atol=1e-6, err_msg=name)
    assert columns["pt"] == pytest.approx(ak.flatten(result.jets.pt).to_list())
    assert columns["jet"].tolist() == ak.flatten(ak.local_index(result.jets)).to_list()
    event_indices = np.repeat(np.arange(6 * input_count), ak.num(result.jets))
    assert (6 * columns["file"] + columns["event"]).tolist() == event_indices.tolist()
    counts = np.asarray(ak.flatten(ak.num(jets.constituents, axis=2)))
    assert columns["n_constituents"].tolist() == counts.tolist()
    assert summary.truncated_constituent_count == counts.sum() - columns["mask"].sum()
    assert summary.truncated_jet_count == np.count_nonzero(counts > size)


def test_command_reports_cut_constituents(run_command, pileup_path):
    options = ["-a", "antikt", "-R", 0.6, "--min-pt", 40, "--max-constituents", 5, "-o", "rows.h5"]
    printed = run_command("export", pileup_path, *options).out
    counts = read_columns("rows.h5")["n_constituents"]
    assert re.search(f"{(counts - 5).sum():,} constituents cut from {len(counts)} jets", printed)
    assert "--overwrite" in run_command("export", pileup_path, *options).err
    assert ".h5" in run_command("export", pileup_path, "-o", "rows.csv").err


@pytest.mark.parametrize("output", ["rows.h5", "rows.parquet"])
def test_output_without_jets_has_all_columns(pileup_path, output):
    ja.export_jets(pileup_path, ja.AntiKt(0.4, min_pt=1e4), output, substructure=True)
    columns = read_columns(output)
    assert (columns["mask"].shape, columns["tau21"].shape) == ((0, 128), (0,))


def test_invalid_input_writes_no_output_and_the_run_resumes(pileup_path):
    Path("bad").write_text("no events")
    with pytest.raises(ValueError, match="bad"):
        ja.export_jets([pileup_path, "bad"], DEFINITION, "rows.h5")
    assert not Path("rows.h5").exists()
    assert ja.export_jets(pileup_path, DEFINITION, "rows.h5").resumed_shard_count == 1
    ja.export_jets(pileup_path, DEFINITION, "expected.h5")
    np.testing.assert_equal(read_columns("rows.h5"), read_columns("expected.h5"))


def test_features_are_finite_for_a_particle_along_the_beam():
    result = ja.cluster(np.array([[0, 0, 5, 5.0], [1, 0, 9, 10]]), ja.Durham(n_jets=1))
    columns = pad_constituents(result, 3)
    assert columns["constituent_pz"].tolist() == [[9, 5, 0]]
    assert all(np.isfinite(values).all() for values in columns.values())
