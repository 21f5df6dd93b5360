"""The collision energy, and the checks that a model applies to its input."""

import os
import re
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from jetanneal.classify import load_model
from jetanneal.datasets import SAMPLE_FILE
from jetanneal.io.tables import read_table
from jetanneal.io.writing import write_table

RELEASED = Path(__file__).parents[1] / "data" / "released"
# W pairs at 240 GeV, without a fit: the stored events are at 300 GeV.
PARTICLES = ja.read(RELEASED / "ww.parquet") * 0.8


@pytest.fixture(autouse=True)
def _working_directory_with_events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, settings in {
        "unknown": {},
        "ee": {"beams": [11, -11], "collision_energy": 240.0},
        "pp": {"beams": [2212, 2212], "collision_energy": 13600.0},
    }.items():
        write_table(f"{name}.parquet", {"particles": PARTICLES}, settings=settings)


def get_printed_text(result):
    return " ".join(result.out.split())


@pytest.mark.parametrize(
    ("arguments", "energy", "remark"),
    [
        ("unknown.parquet", None, "no kinematic fit"),
        ("pp.parquet", None, "no kinematic fit"),
        ("ee.parquet", 240, "kinematic fit to 240 GeV"),
        ("ee.parquet --collision-energy 250", 250, "fitted to 250 GeV, not the file's energy"),
    ],
)
def test_jets_are_fitted_only_to_a_given_or_recorded_energy(run_command, arguments, energy, remark):
    result = run_command("variables", *arguments.split(), "--set", "extended", "-o", "v.parquet")
    expected = ja.four_jet_variables(PARTICLES, extended=True, collision_energy=energy)
    assert read_table("v.parquet")["WW_mass1"].tolist() == expected.WW_mass1.to_list()
    assert remark in get_printed_text(result)


@pytest.mark.parametrize(("name", "energy"), [("unknown", None), ("ee", 240)])
def test_model_keeps_the_energy_of_its_training_files(run_command, name, energy):
    path = f"{name}.parquet"
    run_command("train", f"a={path}", f"b={path}", "-m", "linear-cut", "-o", "model")
    model = load_model("model")
    variables = ja.four_jet_variables(PARTICLES, extended=True, collision_energy=energy)
    assert model.variable_options_["collision_energy"] == energy
    for other_path in ("unknown.parquet", "ee.parquet"):
        run_command("classify", "model", other_path, "-o", "scores.parquet", "--overwrite")
        expected = model.predict_proba(variables)[:, 0]
        assert read_table("scores.parquet")["score_a"] == pytest.approx(expected, rel=1e-9)


def test_inputs_with_different_energies_require_the_option(run_command):
    result = run_command("train", "a=ee.parquet", "b=unknown.parquet", "-o", "model")
    assert "(240 GeV, none): specify --collision-energy" in result.err


@pytest.mark.parametrize(
    ("arguments", "difference"),
    [
        ("", "collision energy None, not 300"),
        ("--collision-energy 240", "collision energy 240.0, not 300"),
        ("--collision-energy 300 -a jade", "jet definition Jade"),
        ("--collision-energy 300 --particle-min-pt 1", "minimum particle pT 1.0, not None"),
    ],
)
def test_table_with_other_options_is_rejected(run_command, arguments, difference):
    path = RELEASED / "model-kmeans.npz"
    run_command("variables", "unknown.parquet", "--set=extended", *arguments.split(), "-o", "v.csv")
    assert difference in run_command("classify", path, "v.csv").err
    assert run_command("classify", path, "v.csv", "--allow-mismatch").code == 0
    result = run_command("train", f"a={RELEASED / 'variables.parquet'}", "b=v.csv", "-o", "model")
    assert difference in result.err


def test_model_trained_on_tables_checks_other_tables(run_command):
    run_command("variables", "ee.parquet", "-o", "durham.root")
    run_command("variables", "ee.parquet", "-a", "jade", "-o", "jade.root")
    run_command("variables", "ee.parquet", "--set", "extended", "-o", "extended.root")
    run_command("train", "a=durham.root", "b=durham.root", "-m", "linear-cut", "-o", "model")
    assert "jet definition Jade" in run_command("classify", "model", "jade.root").err
    assert run_command("classify", "model", "extended.root").code == 0


def test_events_outside_training_range_are_flagged(run_command):
    write_table("dijets.parquet", {"particles": ja.read(SAMPLE_FILE, stop=10)})
    ww_path = RELEASED / "ww.parquet"
    run_command("train", f"a={ww_path}", f"b={ww_path}", "-o", "model", "--test-fraction=0")
    for model_path in ("model", RELEASED / "model-kmeans.npz"):
        options = ["-o", "scores.parquet", "--overwrite"]
        result = run_command("classify", model_path, ww_path, "dijets.parquet", *options)
        assert read_table("scores.parquet")["out_of_range"].tolist() == [False] * 20 + [True] * 10
        assert "10 events are far outside the training range" in get_printed_text(result)


def test_train_accepts_extreme_weights(run_command):
    labels = np.arange(100) % 2
    write_table("t.parquet", {"x": labels + 1e12, "label": labels, "weight": np.full(100, 1e308)})
    result = run_command("train", "t.parquet", "-o", "model", "--balance")
    assert re.search(r"50% of the weight.*accuracy +100\.0", result.out, re.S)


def test_accented_class_name_in_ascii_locale():
    for index, name in enumerate("ab"):
        write_table(f"{name}.parquet", {"x": np.arange(20.0) + 30 * index})
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for arguments in (
        "train été=a.parquet b=b.parquet -m linear-cut -o model",
        "classify model a.parquet -o scores.parquet",
    ):
        command = [sys.executable, "-m", "jetanneal", *arguments.encode().split()]
        subprocess.run(command, env=environment, check=True, capture_output=True)
    assert ak.from_parquet("scores.parquet").predicted.to_list() == ["été"] * 20
