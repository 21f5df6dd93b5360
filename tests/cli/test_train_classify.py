"""`jetanneal train`, `jetanneal classify`, and the example that is their Python equivalent."""

import re
import runpy
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest

import jetanneal as ja
from jetanneal.classify import KMeansClassifier, LinearCutClassifier, load_model, save_model
from jetanneal.io.tables import read_table
from jetanneal.io.writing import write_table

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_on_hepmc.py"
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "event": np.arange(200),
        "pt": RNG.exponential(size=200) + np.tile([0, 3], 100),
        "eta": RNG.normal(size=200),
        "phi": RNG.uniform(-3, 3, 200),
        "genWeight": RNG.random(200),
        "remark": "checked",
        "Label": ["light", "[b]"] * 100,
    }
)
VARIABLES = ["pt", "eta", "phi"]


@pytest.fixture(scope="module")
def particles_by_sample():
    pytest.importorskip("pythia8mc")
    samples = {"hz": ("ee-hz", 1), "ww": ("ee-ww", 2), "unknown": ("ee-hz", 3)}
    return {
        name: ja.generate(process, 150, seed=seed).particles
        for name, (process, seed) in samples.items()
    }


@pytest.fixture(autouse=True)
def _working_directory_with_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)


def write_events(particles_by_sample, suffix):
    for name, particles in particles_by_sample.items():
        event_count = len(particles)
        headers = {
            "run": np.zeros(event_count, int),
            "event": np.arange(event_count),
            "weight": np.ones(event_count),
        }
        headers["other_weights"] = ak.from_regular(np.ones((event_count, 0)))
        write_table(f"{name}.{suffix}", headers | {"particles": particles})


@pytest.mark.parametrize("output", ["scores.csv", "scores.parquet", "scores.root"])
def test_scores_for_table_match_estimator(run_command, output):
    result = run_command("train", "table.csv", "-o", "model", "--test-fraction", 0)
    assert "[b]: 100 events" in result.out
    TABLE.iloc[:, ::-1].rename(columns=str.upper).to_parquet("other.parquet")
    assert run_command("classify", "model", "other.parquet", "-o", output).code == 0
    expected = KMeansClassifier().fit(TABLE[VARIABLES], TABLE.Label, TABLE.genWeight)
    scores = read_table(output)
    assert scores["score_light"] == pytest.approx(expected.predict_proba(TABLE)[:, 1])
    assert scores["predicted"].tolist() == expected.predict(TABLE).tolist()
    assert scores["EVENT"].tolist() == TABLE.event.tolist()
    assert scores["LABEL"].tolist() == TABLE.Label.tolist()


def test_options_select_columns_and_parameters(run_command):
    options = "-m peano --original --parameter n_neighbors=3 --variables PHI,pt --unweighted"
    result = run_command("train", "table.csv", "-o", "model", *options.split())
    model = load_model("model")
    assert model.feature_names_in_.tolist() == ["phi", "pt"]
    assert (model.n_curves, model.n_neighbors) == (1, 3)
    assert "light: 80 events, 50% of the weight" in result.out
    assert "40 events" in result.out


def test_train_balances_per_file_classes(run_command):
    TABLE[::2].to_csv("a=1.csv", index=False)
    TABLE[1:40:2].to_csv("b.csv", index=False)
    result = run_command(
        "train", "x=a=*.csv", "y=b.csv", "-o", "model", "--balance", "--test-fraction=0"
    )
    assert "y: 20 events, 50% of the weight" in result.out
    assert load_model("model").feature_names_in_.tolist() == VARIABLES


@pytest.mark.parametrize("suffix", ["hepmc", "parquet", "csv"])
def test_model_records_variable_options(run_command, particles_by_sample, suffix):
    write_events(particles_by_sample, suffix)
    options = ["-o", "model", "-a", "jade", "--collision-energy", 290, "--particle-min-pt", 0.5]
    assert run_command("train", f"hz=hz.{suffix}", f"ww=ww.{suffix}", *options).code == 0
    assert run_command("classify", "model", f"unknown.{suffix}", "-o", "scores.parquet").code == 0
    particles = ja.read(f"unknown.{suffix}", min_pt=0.5)
    table = ja.four_jet_variables(particles, ja.Jade(n_jets=4), extended=True, collision_energy=290)
    scores = read_table("scores.parquet")
    assert scores["score_hz"] == pytest.approx(load_model("model").predict_proba(table)[:, 0])
    assert np.mean(scores["predicted"] == "hz") > 0.8


def test_particles_that_need_an_option_are_not_read_as_a_table(run_command):
    rows = "".join(f"{index // 5},{index + 1}e6,0,0,{index + 1}e6\n" for index in range(20))
    Path("mev.csv").write_text(f"event,px,py,pz,E\n{rows}")
    assert "--units" in run_command("train", "a=mev.csv", "b=mev.csv", "-o", "model").err


def test_labelled_table_may_have_several_momenta_for_an_event(run_command):
    TABLE.assign(event=TABLE.event // 4, mass=1.0).to_csv("jets.csv", index=False)
    assert run_command("train", "jets.csv", "-o", "model").code == 0
    assert load_model("model").feature_names_in_.tolist() == [*VARIABLES, "mass"]


def test_train_accepts_output_of_variables_command(run_command, particles_by_sample):
    write_events(particles_by_sample, "hepmc")
    for name in particles_by_sample:
        run_command("variables", f"{name}.hepmc", "-o", f"{name}.parquet")
    assert run_command("train", "hz=hz.parquet", "ww=ww.parquet", "-o", "model").code == 0
    assert load_model("model").n_features_in_ == 17
    summary = run_command("classify", "model", "unknown.parquet").out
    assert int(re.search(r"hz: (\d+)", summary)[1]) > 100  # of 150
    assert "trained on a table" in run_command("classify", "model", "unknown.hepmc").err


def test_example_classifies_signal_events(particles_by_sample, monkeypatch, capsys):
    write_events(particles_by_sample, "hepmc")
    monkeypatch.setattr("sys.argv", ["example", "hz.hepmc", "ww.hepmc", "unknown.hepmc"])
    runpy.run_path(str(EXAMPLE))
    signal_count, total_count = map(
        int, re.search(r"(\d+) of (\d+) unknown", capsys.readouterr().out).groups()
    )
    assert 0.8 * total_count < signal_count <= total_count


def test_nan_row_raises_or_is_marked_as_skipped(run_command):
    TABLE.assign(eta=TABLE.eta.mask(TABLE.event == 7)).to_csv("nan.csv", index=False)
    message = "nan.csv: column 'eta' is empty, NaN or infinite for event 7"
    error_output = run_command("train", "nan.csv", "-o", "model").err
    assert message in error_output
    assert "specify --invalid skip" in error_output
    assert re.search(
        "skipped +1 ", run_command("train", "nan.csv", "-o", "model", "--invalid=skip").out
    )
    assert message in run_command("classify", "model", "nan.csv", "-o", "scores.csv").err
    assert not Path("scores.csv").exists()
    run_command("classify", "model", "nan.csv", "-o", "scores.csv", "--invalid=skip")
    scores = pd.read_csv("scores.csv")
    assert scores.event[scores.skipped].tolist() == [7]
    assert scores.score_light.isna().tolist() == scores.predicted.isna().tolist()
    assert scores.score_light.isna().tolist() == scores.skipped.tolist()


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (TABLE[::2], "", "'light'"),
        (TABLE.drop(columns="Label"), "", "specify CLASS=FILE or --label"),
        (TABLE.assign(Label=["", "b"] * 100), "", "column 'Label' is empty"),
        (TABLE.assign(Label=TABLE.pt), "", "Unknown label type"),
        (TABLE.assign(eta=["1"] * 199 + ["1..2"]), "", "column 'eta' must be numeric"),
        (TABLE.assign(note="text"), "--variables pt,note", "column 'note' must be numeric"),
        (TABLE.assign(Label=["qq", "QQ"] * 100), "", "'QQ' and 'qq' differ only in case"),
        (TABLE, "--label process", "missing column 'process'; available columns: event, pt"),
        (TABLE, "--variables pt,mass", "missing column 'mass'"),
        (TABLE, "--ignore pt,eta,phi", "no variable columns"),
        (TABLE, "--parameter trees=3", "kmeans has no parameter 'trees'"),
        (TABLE, "--parameter n_clusters=many", "n_clusters must be an integer"),
        (TABLE, "-o table.csv", "--overwrite"),
        (TABLE, "-o bad.csv --overwrite", "input"),
    ],
)
def test_train_reports_invalid_input(run_command, table, arguments, message):
    table.to_csv("bad.csv", index=False)
    result = run_command("train", "bad.csv", "-o", "model", *arguments.split())
    assert result.code == 1
    assert message in result.err
    assert not Path("model").exists()


def test_classify_reports_invalid_input(run_command):
    save_model(LinearCutClassifier().fit({"mass": [1, 2]}, [0, 1]), "model")
    assert "table.csv: missing column 'mass'" in run_command("classify", "model", "table.csv").err
    assert "not a jetanneal model" in run_command("classify", "table.csv", "model").err
    save_model(LinearCutClassifier().fit([[1], [2]], [0, 1]), "model")
    assert "has no variable names" in run_command("classify", "model", "table.csv").err
