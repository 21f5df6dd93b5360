import json
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot

import jetanneal as ja
from jetanneal.io.tables import read_table
from jetanneal.io.writing import write_chunks, write_table
from tests.support.event_files import NUMBERS, SIZES, WEIGHTS, write_event_file

SUFFIXES = [".parquet", ".root", ".csv", ".h5"]
COLUMNS = {
    "n": np.array([1, -2, 2**60 + 1]),
    "x": np.array([0.1, np.nan, 1e-300]),
    "label": np.array(["a,b", 'say "é"', "c"]),
    "ok": np.array([True, False, True]),
}


def read_metadata(path):
    if path.suffix == ".parquet":
        return ak.from_parquet(path).attrs["jetanneal"]
    if path.suffix == ".csv":
        return json.loads(Path(f"{path}.jetanneal.json").read_text())
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return json.loads(file.attrs["jetanneal"])
    with uproot.open(path) as file:
        return json.loads(file["jetanneal"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_table_round_trips_with_metadata(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    write_table(path, COLUMNS, settings={"model": "m"}, inputs=[__file__])
    np.testing.assert_equal(read_table(path), COLUMNS)
    assert read_metadata(path) == {
        "format_version": 1,
        "jetanneal_version": ja.__version__,
        "model": "m",
        "inputs": [__file__],
    }


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".hepmc3"])
def test_events_round_trip_exactly(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr("jetanneal.io.writing._ROW_GROUP_BYTES", 1)
    events = ja.read_events(write_event_file(tmp_path, "events.hepmc3"))
    path = tmp_path / f"copy{suffix}"
    write_chunks(path, [events[:0], events[:1], events[1:]])
    fields = [name for name in events.fields if (name, suffix) != ("other_weights", ".csv")]
    assert ja.read_events(path)[fields].to_list() == events[fields].to_list()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_write_is_atomic_and_preserves_existing_files(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"

    def generate_interrupted_chunks():
        yield ak.Array(COLUMNS)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_chunks(path, generate_interrupted_chunks())
    assert not list(tmp_path.iterdir())
    path.write_text("existing content")
    (tmp_path / "link").symlink_to(path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write_table(path, COLUMNS)
    with pytest.raises(ValueError, match="is an input"):
        write_table(path, COLUMNS, inputs=[tmp_path / "link"], overwrite=True)
    with pytest.raises(KeyboardInterrupt):
        write_chunks(path, generate_interrupted_chunks(), overwrite=True)
    assert path.read_text() == "existing content"
    write_table(path, COLUMNS, overwrite=True)
    np.testing.assert_equal(read_table(path), COLUMNS)


def test_concurrently_created_file_is_preserved(tmp_path):
    def generate_chunks():
        yield ak.Array(COLUMNS)
        (tmp_path / "table.csv").write_text("existing content")

    with pytest.raises(FileExistsError):
        write_chunks(tmp_path / "table.csv", generate_chunks())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["existing content"]


def test_csv_metadata_file_requires_overwrite(tmp_path):
    path, metadata_path = tmp_path / "table.csv", tmp_path / "table.csv.jetanneal.json"
    metadata_path.write_text("existing content")
    with pytest.raises(FileExistsError, match=r"jetanneal\.json exists"):
        write_table(path, COLUMNS)
    with pytest.raises(ValueError, match="is an input"):
        write_table(path, COLUMNS, inputs=[metadata_path], overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["existing content"]
    write_table(path, COLUMNS, overwrite=True)
    assert read_metadata(path)["format_version"] == 1


def test_csv_formulas_are_escaped(tmp_path):
    write_table(tmp_path / "table.csv", {"=name": np.array(["=1+1", "@x", "-1", "ww"])})
    assert pd.read_csv(tmp_path / "table.csv")["'=name"].tolist() == ["'=1+1", "'@x", "-1", "ww"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_other_libraries_open_the_jets(tmp_path, suffix):
    source, path = write_event_file(tmp_path, "events.hepmc3"), tmp_path / f"jets{suffix}"
    definition = ja.AntiKt(0.4, min_pt=25)
    result = ja.cluster(ja.read(source), definition)
    assert 0 in ak.num(result.jets)
    ja.cluster_files(source, definition, path, constituents=suffix != ".csv")
    assert read_metadata(path)["definition"] == repr(definition)
    if suffix == ".parquet":
        table = pd.read_parquet(path)
        events = ak.from_parquet(path)
        assert events.jets.pt.to_list() == result.jets.pt.to_list()
        assert events.constituents.to_list() == result.constituents.to_list()
    elif suffix == ".root":
        with uproot.open(path) as file:
            table = file["Events"].arrays(["event", "weight", "n_particles"], library="pd")
            events = file["Events"].arrays()
        assert events.jets_px.to_list() == result.jets.px.to_list()
        leading = events.constituents_E[events.constituents_jet == 0]
        assert leading.to_list() == ak.flatten(result.constituents.E[:, :1], axis=2).to_list()
    elif suffix == ".h5":
        with h5py.File(path) as file:
            table = pd.DataFrame(
                {name: file[name][:] for name in ("event", "weight", "n_particles")}
            )
            assert [px.tolist() for px in file["jets/px"]] == result.jets.px.to_list()
    else:
        rows = pd.read_csv(path, engine="pyarrow")
        assert rows.px.dropna().tolist() == ak.flatten(result.jets.px).to_list()
        table = rows.drop_duplicates("event")
    assert table.event.tolist() == NUMBERS
    assert table.weight.tolist() == WEIGHTS
    assert table.n_particles.tolist() == list(SIZES)


def test_format_version_1_is_read_completely():
    """Two particles back to back, with a soft one beside the first, and an empty event."""
    path = Path(__file__).parent / "format_1.parquet"
    a, soft, b = (
        {"px": 30.0, "py": 0.0, "pz": 40.0, "E": 50.0},
        {"px": 3.0, "py": 0.0, "pz": 4.0, "E": 5.0},
        {"px": -8.0, "py": 0.0, "pz": -6.0, "E": 10.0},
    )
    jets = [{name: a[name] + soft[name] for name in a}, b]
    constituents = [[a | {"pdg_id": 211}, soft | {"pdg_id": 22}], [b | {"pdg_id": -211}]]
    common = {"file": 0, "run": 3, "other_weights": []}
    assert ak.from_parquet(path).to_list() == [
        common
        | {"event": 7, "weight": 0.5, "n_particles": 3, "jets": jets, "constituents": constituents},
        common | {"event": 8, "weight": 2.0, "n_particles": 0, "jets": [], "constituents": []},
    ]
    metadata = read_metadata(path)
    assert metadata["format_version"] == 1
    assert metadata["definition"].startswith("AntiKt(R=0.4")
    assert metadata["inputs"] == ["/tmp/events.parquet"]
    assert ja.read_events(path, collection="jets").particles.E.to_list() == [[55, 10], []]
