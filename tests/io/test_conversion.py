"""What survives `jetanneal convert`, in each output format."""

import awkward as ak
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import jetanneal as ja
from jetanneal.errors import SchemaError
from jetanneal.io.reading import read_schema
from jetanneal.io.tables import read_metadata, read_table
from jetanneal.io.writing import write_chunks
from tests.support.event_files import NUMBERS, WEIGHTS, write_event_file

BINARY_SUFFIXES = [".parquet", ".root", ".h5"]
PARTICLE = {"px": 3.0, "py": 0.0, "pz": 4.0, "E": 5.0}


@pytest.fixture
def convert_files(run_command, tmp_path):
    def convert_files(suffix, *arguments):
        run = run_command("convert", *arguments, "-o", tmp_path / f"copy{suffix}")
        assert run.code == 0, run.err
        return tmp_path / f"copy{suffix}"

    return convert_files


@pytest.mark.parametrize("suffix", [*BINARY_SUFFIXES, ".hepmc3"])
def test_weight_names_beams_and_cross_section(tmp_path, convert_files, suffix):
    path = convert_files(suffix, write_event_file(tmp_path, "events.lhe"))
    schema = read_schema(path)
    assert schema.other_weight_names == ("up",)
    assert (schema.beams, schema.collision_energy) == ((2212, 2212), 14000)
    events = ja.read_events(path, event_columns=["cross_section", "cross_section_error"])
    assert events.other_weights.to_list() == [[2 * weight] for weight in WEIGHTS]
    assert (events.cross_section[-1], events.cross_section_error[-1]) == (1.0, 0.1)


def test_named_weights_of_several_files_are_aligned(tmp_path, convert_files):
    paths = [write_event_file(tmp_path, name) for name in ("events.lhe", "events.hepmc3")]
    output = convert_files(".parquet", *paths)
    expected = [[2 * w, np.nan] for w in WEIGHTS] + [[np.nan, 2 * w] for w in WEIGHTS]
    np.testing.assert_equal(ja.read_events(paths).other_weights.to_list(), expected)
    np.testing.assert_equal(ja.read_events(output).other_weights.to_list(), expected)
    assert read_metadata(output)["other_weight_names"] == ["up", "doubled"]


@pytest.mark.parametrize("suffix", [*BINARY_SUFFIXES, ".csv", ".hepmc3"])
def test_complete_record_keeps_its_status(tmp_path, convert_files, suffix):
    source = write_event_file(tmp_path, "tree.root")
    path = convert_files(suffix, source, "--status", "all")
    assert ja.read(path).to_list() == ja.read(source).to_list()
    options = {"status": "all", "columns": ["status"]}
    assert ja.read(path, **options).to_list() == ja.read(source, **options).to_list()


@pytest.mark.parametrize("suffix", BINARY_SUFFIXES)
def test_columns_reach_the_constituents(tmp_path, suffix):
    source, path = write_event_file(tmp_path, "tree.root"), tmp_path / f"jets{suffix}"
    options = {"status": "all", "columns": ["status"]}
    ja.cluster_files(source, ja.AntiKt(0.4), path, constituents=True, **options)
    result = ja.cluster(ja.read(source, **options), ja.AntiKt(0.4))
    if suffix == ".parquet":
        stored = ak.flatten(ak.from_parquet(path).constituents, axis=2)
    else:
        stored = ja.read(path, "constituents", **options)
    assert stored.status.to_list() == ak.flatten(result.constituents.status, axis=2).to_list()
    table = read_table(path, "jets")
    assert table["px"].tolist() == ak.flatten(result.jets.px).to_list()
    assert table["jet"].tolist() == ak.flatten(ak.local_index(result.jets)).to_list()
    assert table["event"].tolist() == np.repeat(NUMBERS, ak.num(result.jets)).tolist()


@pytest.mark.parametrize("suffix", BINARY_SUFFIXES)
def test_null_events_stay_null(tmp_path, convert_files, suffix):
    pq.write_table(pa.table({"particles": [[PARTICLE]]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"particles": [[], None, [PARTICLE]]}), tmp_path / "b.parquet")
    path = convert_files(suffix, tmp_path / "a.parquet", tmp_path / "b.parquet")
    assert ja.read(path).E.to_list() == [[5], [], None, [5]]


def test_hdf5_stores_fixed_size_columns_as_arrays(tmp_path, monkeypatch):
    monkeypatch.setattr("jetanneal.io.writing._ROW_GROUP_BYTES", 1)
    columns = {"pt": np.arange(12, dtype="f4").reshape(3, 4), "mask": np.eye(3, dtype=bool)}
    table = ak.Array(columns | {"lists": [[1, 2], [3, 4], [5, 6]]})
    write_chunks(tmp_path / "jets.h5", [table[:0], table[:1], table[1:]], settings={"key": 1})
    assert read_metadata(tmp_path / "jets.h5")["key"] == 1
    with h5py.File(tmp_path / "jets.h5") as file:
        assert [entry.tolist() for entry in file["lists"]] == table.lists.to_list()
        for name, expected in columns.items():
            np.testing.assert_array_equal(file[name][:], expected, strict=True)


def test_chunks_take_the_first_type_unless_a_value_would_change(tmp_path):
    chunks = [ak.Array({"x": values}) for values in ([1], [2.0], [2.5])]
    write_chunks(tmp_path / "a.root", chunks[:2])
    assert read_table(tmp_path / "a.root")["x"].tolist() == [1, 2]
    with pytest.raises(SchemaError, match="differ in the type of x"):
        write_chunks(tmp_path / "b.root", chunks)
