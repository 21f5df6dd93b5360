"""Files and models that version 0.1.0 wrote (format version 1) give the same numbers today."""

from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot

import jetanneal as ja
from jetanneal.classify import load_model

DIRECTORY = Path(__file__).parent / "data" / "released"
METHODS = ["divisive", "kmeans", "linear-cut", "peano"]
MOMENTUM_FIELDS = ["px", "py", "pz", "E"]
STORED_JETS = ak.from_parquet(DIRECTORY / "jets.parquet")


def assert_equal_momenta(actual, expected):
    assert ak.num(actual).tolist() == ak.num(expected).tolist()
    for name in MOMENTUM_FIELDS:
        np.testing.assert_allclose(
            ak.flatten(actual[name]), ak.flatten(expected[name]), rtol=1e-12, atol=1e-12
        )


@pytest.mark.parametrize("name", ["ww.parquet", "ww.root", "ww.hepmc3"])
def test_stored_events_give_the_stored_jets(name):
    events = ja.read_events(DIRECTORY / name)
    assert ak.num(events.particles).tolist() == STORED_JETS.n_particles.tolist()
    for field in ("run", "event", "weight", "other_weights"):
        assert events[field].tolist() == STORED_JETS[field].tolist()
    assert_equal_momenta(ja.cluster(events.particles, ja.Durham(n_jets=4)).jets, STORED_JETS.jets)


@pytest.mark.parametrize("name", ["jets.parquet", "jets.root", "jets.csv"])
def test_stored_jets_are_read(name):
    collection = None if name.endswith(".csv") else "jets"
    assert_equal_momenta(ja.read(DIRECTORY / name, collection), STORED_JETS.jets)


@pytest.mark.parametrize("suffix", ["parquet", "root", "csv"])
def test_new_output_has_every_stored_column(suffix, tmp_path):
    def read_columns(path):
        if suffix == "csv":
            return pd.read_csv(path).to_dict("series")
        table = (
            ak.from_parquet(path) if suffix == "parquet" else uproot.open(path)["Events"].arrays()
        )
        return {name: ak.ravel(table[name]) for name in table.fields}

    path = tmp_path / f"jets.{suffix}"
    definition = ja.Durham(n_jets=4)
    ja.cluster_files(DIRECTORY / "ww.parquet", definition, path, constituents=suffix != "csv")
    actual = read_columns(path)
    for name, expected in read_columns(DIRECTORY / path.name).items():
        np.testing.assert_allclose(actual[name], expected, rtol=1e-12, atol=1e-12, err_msg=name)


def test_stored_variables_are_reproduced():
    particles = ja.read(DIRECTORY / "ww.parquet")
    actual = ja.four_jet_variables(particles, extended=True, collision_energy=300)
    expected = ak.from_parquet(DIRECTORY / "variables.parquet")
    for name in actual.fields:
        np.testing.assert_allclose(actual[name], expected[name], rtol=1e-8, err_msg=name)


@pytest.mark.parametrize("method", METHODS)
def test_stored_model_gives_the_stored_scores(method):
    model = load_model(DIRECTORY / f"model-{method}.npz")
    expected = ak.from_parquet(DIRECTORY / f"scores-{method}.parquet")
    scores = model.predict_proba(ak.from_parquet(DIRECTORY / "variables.parquet"))
    np.testing.assert_allclose(scores[:, 1], expected.score_signal, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["ww.parquet", "variables.parquet"])
def test_classify_command_gives_the_stored_scores(method, name, run_command, tmp_path):
    path = tmp_path / "scores.parquet"
    run = run_command("classify", DIRECTORY / f"model-{method}.npz", DIRECTORY / name, "-o", path)
    assert run.code == 0, run.err
    actual, expected = map(ak.from_parquet, (path, DIRECTORY / f"scores-{method}.parquet"))
    assert actual.predicted.tolist() == expected.predicted.tolist()
    np.testing.assert_allclose(actual.score_signal, expected.score_signal, atol=1e-6)
