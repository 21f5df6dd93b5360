"""`train` and `classify` on the per-jet output of `cluster` and `export`."""

import numpy as np
import pandas as pd
import pytest

import jetanneal as ja
from jetanneal.classify import load_model
from jetanneal.io.input_files import build_input_file
from jetanneal.io.tables import read_table
from jetanneal.io.writing import write_table
from jetanneal.training.datasets import ColumnRoles, read_dataset
from jetanneal.training.tables import DataSource

JET_OPTIONS = ["-a", "antikt", "-R", 0.6, "--min-pt", 90, "--label-pdg-id", "2212"]
VARIABLES = ["pt", "eta", "phi", "mass", "n_constituents"]
VARIABLES += [f"groomed_{name}" for name in VARIABLES[:4]]


@pytest.fixture(autouse=True)
def _working_directory_with_events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    particles = ja.sample_events()[:40]
    write_table("events.parquet", {"truth": np.arange(40) % 2, "particles": particles})


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cluster", "jets.parquet"),
        ("cluster", "jets.root"),
        ("cluster", "jets.csv"),
        ("export", "jets.parquet"),
        ("export", "jets.h5"),
    ],
)
def test_rows_are_jets_and_variables_exclude_bookkeeping(run_command, command, name):
    options = [*JET_OPTIONS, "--groom", "trimming", "--event-columns", "truth", "--invalid=skip"]
    options += ["--pileup", "soft-killer", "--max-rapidity", 3]
    assert run_command(command, "events.parquet", *options, "-o", name).code == 0
    for label_options in ([], ["--label", "truth"]):
        result = run_command("train", name, *label_options, "-o", "model", "--overwrite")
        assert result.code == 0, result.err
        assert sorted(load_model("model").feature_names_in_) == sorted(VARIABLES)
    assert run_command("classify", "model", name, "-o", "scores.parquet").code == 0
    scores = read_table("scores.parquet")
    expected = ja.cluster(
        ja.read("events.parquet"), ja.AntiKt(0.6, min_pt=90), pileup=ja.SoftKiller(3)
    )
    assert np.bincount(scores["event"], minlength=40).tolist() == expected.flat.counts.tolist()
    assert scores["E"] == pytest.approx(expected.flat.momenta.E)
    assert np.isfinite(scores["score_1"]).all()


def test_plain_jets_train_on_polar_momentum_and_check_the_definition(run_command):
    for name, options in {"a": "-R 0.4 --min-pt 5", "b": "-R 0.4 --min-pt 50", "c": "-R 1"}.items():
        run_command("cluster", "events.parquet", "-a=kt", *options.split(), "-o", f"{name}.root")
    assert " jets, " in run_command("train", "a=a.root", "b=b.root", "-o", "model").out
    assert load_model("model").feature_names_in_.tolist() == VARIABLES[:4]
    assert "jet definition Kt(R=1," in run_command("classify", "model", "c.root").err


@pytest.mark.parametrize("layout", ["shuffled", "one file for each class", "constant number"])
def test_jets_of_one_event_are_on_one_side_of_the_split(layout):
    rng = np.random.default_rng(0)
    events = np.repeat(np.arange(100), 3)
    table = pd.DataFrame(
        {
            "event": events,
            "jet": np.tile([0, 1, 2], 100),
            "x": events,
            "label": rng.integers(0, 2, 300),
        }
    )
    tables = {
        "shuffled": [table.sample(frac=1, random_state=0)],
        "one file for each class": [table[table.jet == 0], table[table.jet == 1]],
        "constant number": [table.assign(event=0).rename(columns={"jet": "JET"})],
    }[layout]
    sources = []
    for index, part in enumerate(tables):
        part.to_parquet(f"{index}.parquet")
        sources.append(DataSource(build_input_file(f"{index}.parquet"), None, None))
    loaded = read_dataset(sources, ColumnRoles(), "raise", lambda fraction: None)
    training_set, test_set = loaded.dataset.split_train_test(0.3, loaded.event_indices)
    training_events, test_events = set(training_set.variables["x"]), set(test_set.variables["x"])
    assert list(test_set.variables) == ["x"]
    assert not training_events & test_events
    assert len(test_events) == pytest.approx(30, abs=1)
