"""Invalid files raise the classes of `jetanneal.errors`, and bugs propagate unchanged."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import jetanneal as ja
from jetanneal.errors import AmbiguousCollectionError, EventError, FileFormatError, SchemaError
from jetanneal.io.paths import add_path_to_errors
from tests.support.event_files import WRITERS, write_event_file


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("events.parquet", "formats.parquet_source.ParquetSource._extract_leaf"),
        ("tree.root", "formats.root_sources.TTreeSource._add_branch"),
        ("rntuple.root", "adapters.columnar._extract_particles"),
        ("events.npz", "adapters.columnar._remove_padding"),
        ("events.lhe", "formats.lhe._find_particle_lines"),
        ("events.hepmc3", "formats.hepmc_events.parse_particles"),
        ("events.csv", "text.dialect._find_header"),
    ],
)
def test_bug_in_reader_propagates(tmp_path, monkeypatch, name, function):
    def raise_attribute_error(*arguments):
        raise AttributeError("a bug")

    path = write_event_file(tmp_path, name)
    if name == "events.csv":
        path.write_bytes(gzip.compress(path.read_bytes()))
    monkeypatch.setattr(f"jetanneal.io.{function}", raise_attribute_error)
    with pytest.raises(AttributeError, match=r"^a bug$"):
        ja.read(path)


@pytest.mark.parametrize(
    "error",
    [
        ValueError("cause"),
        FileFormatError("cause"),
        AmbiguousCollectionError("cause"),
        EventError((3,), "cause"),
    ],
)
def test_path_is_added_and_class_is_preserved(error):
    expected = f"events.root: {error}"
    with pytest.raises(type(error)) as caught, add_path_to_errors(Path("events.root")):
        raise error
    assert str(pickle.loads(pickle.dumps(caught.value))) == expected


@pytest.mark.parametrize("name", [name for name in WRITERS if "hepmc" not in name])
def test_corrupt_bytes_raise_only_value_error(tmp_path, name):
    path = write_event_file(tmp_path, name)
    data = path.read_bytes()
    messages = []
    for offset in np.random.default_rng(0).integers(len(data) - 16, size=8):
        path.write_bytes(data[:offset] + b"\xff" * 16 + data[offset + 16 :])
        try:
            ja.read(path)
        except ValueError as error:
            messages.append(str(error))
    assert all(message.startswith(str(path)) for message in messages)


@pytest.mark.parametrize("column", ["event", "px"])
def test_string_column_raises_schema_error(tmp_path, column):
    columns = {name: [1] for name in ("event", "px", "py", "pz", "E")} | {column: ["a"]}
    pq.write_table(pa.table(columns), path := tmp_path / "events.parquet")
    with pytest.raises(SchemaError, match=f"column {column} must be numeric"):
        ja.read(path)
