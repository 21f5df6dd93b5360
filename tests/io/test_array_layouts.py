"""Padded arrays, wide tables, and the layouts of three public machine-learning data sets."""

import pickle
import warnings
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import jetanneal as ja
from jetanneal.errors import FileFormatError, SchemaError
from tests.support.event_files import EVENTS, SIZES, assert_same_particles, build_padded_array

PADDED = build_padded_array()
LABELS = [0, 1, 1, 0]
FAULTS = Path(__file__).parents[1] / "data" / "faults"


def save_frame(frame, path, **options):
    with warnings.catch_warnings(action="ignore"):  # PyTables warns whenever it pickles
        frame.to_hdf(path, key=options.pop("key", "table"), **options)


def build_polar_array(slot_count):
    """pT, eta and phi, padded with zeros."""
    polar = np.zeros((len(EVENTS), slot_count, 3))
    for target, rows in zip(polar, EVENTS, strict=True):
        px, py, pz, _ = rows.T
        pt = np.hypot(px, py)
        target[: len(rows)] = np.column_stack([pt, np.arcsinh(pz / pt), np.arctan2(py, px)])
    return polar


def build_wide_frame(array=PADDED, name_format="{field}_{slot}"):
    fields = {"E": 3, "PX": 0, "PY": 1, "PZ": 2}
    return pd.DataFrame(
        {
            name_format.format(field=field, slot=slot): array[:, slot, index]
            for slot in range(array.shape[1])
            for field, index in fields.items()
        }
    )


def assert_same_jets_as_parquet(particles, columns, tmp_path):
    """`columns` are padded arrays of the same particles."""
    particle_mask = np.arange(next(iter(columns.values())).shape[1]) < np.array(SIZES)[:, None]
    lists = {name: ak.unflatten(values[particle_mask], SIZES) for name, values in columns.items()}
    ak.to_parquet(ak.zip(lists), tmp_path / "reference.parquet")
    expected = ja.cluster(ja.read(tmp_path / "reference.parquet"), ja.AntiKt(0.8)).jets
    assert ak.count(expected.E) > len(SIZES)
    assert ja.cluster(particles, ja.AntiKt(0.8)).jets.to_list() == expected.to_list()


STORAGE_OPTIONS = [
    {"format": "table", "complib": "blosc", "complevel": 9},
    {"format": "fixed", "complib": "blosc", "complevel": 9},
    {"format": "table", "complib": "zlib", "complevel": 1},
    {"format": "fixed"},
]


@pytest.mark.parametrize("storage", STORAGE_OPTIONS)
def test_top_tagging_layout(tmp_path, storage):
    array = np.pad(PADDED, ((0, 0), (0, 168), (0, 0))).astype(np.float32)
    truth = dict.fromkeys(("truthE", "truthPX", "truthPY", "truthPZ"), np.float32(1))
    frame = build_wide_frame(array).assign(**truth, ttv=0, is_signal_new=LABELS)
    save_frame(frame.set_axis([375, 377, 378, 379]), tmp_path / "train.h5", **storage)
    events = ja.read_events(tmp_path / "train.h5", event_columns=["is_signal_new", "truthE"])
    assert (events.is_signal_new.to_list(), events.truthE.to_list()) == (LABELS, [1] * 4)
    columns = dict(zip(("px", "py", "pz", "E"), np.moveaxis(array, -1, 0), strict=True))
    assert_same_jets_as_parquet(events.particles, columns, tmp_path)


@pytest.mark.parametrize("storage", STORAGE_OPTIONS)
@pytest.mark.parametrize("label_type", [float, int, None])
def test_lhc_olympics_layout(tmp_path, storage, label_type):
    polar, path = build_polar_array(700), tmp_path / "events_anomalydetection.h5"
    frame = pd.DataFrame(polar.reshape(4, 2100))
    if label_type:
        frame = pd.DataFrame(np.column_stack([frame, LABELS]))
        frame = frame.astype({2100: int}) if label_type is int else frame
    save_frame(frame, path, key="df", **storage)
    with pytest.raises(SchemaError, match="coordinates='pt,eta,phi'"):
        ja.read(path)
    events = ja.read_events(
        path, coordinates="pt,eta,phi", event_columns=["label"] * bool(label_type)
    )
    assert not label_type or events.label.to_list() == LABELS
    columns = dict(zip(("pt", "eta", "phi"), np.moveaxis(polar, -1, 0), strict=True))
    assert_same_jets_as_parquet(events.particles, columns, tmp_path)


def test_quark_gluon_layout(tmp_path):
    polar, path = build_polar_array(40), tmp_path / "QG_jets.npz"
    pdg_ids = np.where(polar[..., 0] > 0, np.resize([22, -211, 130], 40), 0)
    np.savez_compressed(path, X=np.dstack([polar, pdg_ids]), y=np.array(LABELS, float))
    with pytest.raises(SchemaError, match="coordinates="):
        ja.read(path)
    events = ja.read_events(path, coordinates="pt,y,phi,id", event_columns="y")
    assert events.y.to_list() == LABELS
    assert events.particles.pdg_id[0, :3].to_list() == [22, -211, 130]
    columns = dict(zip(("pt", "rapidity", "phi"), np.moveaxis(polar, -1, 0), strict=True))
    assert_same_jets_as_parquet(events.particles, columns, tmp_path)


@pytest.mark.parametrize("collection", [None, "X"])
def test_polar_rows_with_integer_pt_are_not_read_as_cartesian(collection):
    with pytest.raises(SchemaError, match="coordinates="):
        ja.read(FAULTS / "pt-y-phi-id.npz", collection)
    particles = ja.read(FAULTS / "pt-y-phi-id.npz", collection, coordinates="pt,y,phi,_")
    np.testing.assert_allclose(particles.pt[0], [31, 12, 4])


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def save_tree(path, arrays):
    with uproot.recreate(path) as file:
        file.mktree("tree", arrays)


def save_npz(path, arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)


SAVE_FUNCTIONS = {
    "HDF5": save_hdf5,
    "ROOT": save_tree,
    "NumPy": save_npz,
    "Parquet": lambda path, arrays: ak.to_parquet(ak.Array(arrays), path),
    "Parquet lists": lambda path, arrays: pq.write_table(
        pa.table({name: values.tolist() for name, values in arrays.items()}), path
    ),
}
WIDE_NAME_FORMATS = ["{field}_{slot}", "{field}{slot}", "part_{slot}_{field}"]
LAYOUTS = [
    ({"constituents": PADDED}, None),
    ({"X": np.roll(PADDED, 1, axis=-1)}, "E,px,py,pz"),
    ({"X": np.dstack([PADDED[..., :1] + 7, PADDED])}, "_,px,py,pz,E"),
    *(
        ({name: values.to_numpy() for name, values in build_wide_frame(PADDED, form).items()}, None)
        for form in WIDE_NAME_FORMATS
    ),
]


@pytest.mark.parametrize("format_name", SAVE_FUNCTIONS)
@pytest.mark.parametrize(("arrays", "coordinates"), LAYOUTS)
def test_layout_is_read_in_every_format(tmp_path, format_name, arrays, coordinates):
    SAVE_FUNCTIONS[format_name](tmp_path / "events", arrays | {"label": np.array(LABELS)})
    events = ja.read_events(tmp_path / "events", coordinates=coordinates, event_columns=["label"])
    assert_same_particles(events.particles)
    assert events.label.to_list() == LABELS


@pytest.mark.parametrize("format_name", ["HDF5", "ROOT", "NumPy", "Parquet"])
def test_flat_rows_of_particles(tmp_path, format_name):
    SAVE_FUNCTIONS[format_name](tmp_path / "events", {"X": PADDED.reshape(4, -1)})
    assert_same_particles(ja.read(tmp_path / "events", coordinates="px,py,pz,E"))


@pytest.mark.parametrize("format_name", ["HDF5", "ROOT", "NumPy", "Parquet"])
def test_named_padded_arrays(tmp_path, format_name):
    polar = build_polar_array(32)
    arrays = dict(zip(("pt", "eta", "phi"), np.moveaxis(polar, -1, 0).copy(), strict=True))
    arrays |= {"E": PADDED[..., 3].copy(), "charge": np.tile(np.arange(32), (4, 1))}
    SAVE_FUNCTIONS[format_name](tmp_path / "events", arrays)
    particles = ja.read(tmp_path / "events", columns=["charge"])
    assert_same_particles(particles, rtol=1e-9)
    assert particles.charge.to_list() == [list(range(size)) for size in SIZES]


def test_one_dimensional_arrays_are_one_event_unless_others_could_be_offsets(tmp_path):
    arrays = dict(zip(("px", "py", "pz", "E"), EVENTS[0].T, strict=True))
    save_npz(tmp_path / "events", arrays)
    assert_same_particles(ja.read(tmp_path / "events"), EVENTS[:1])
    save_npz(tmp_path / "events", arrays | {"counts": np.array([10, 20])})
    with pytest.raises(SchemaError, match="a column named event"):
        ja.read(tmp_path / "events")


def test_compound_dataset_with_a_validity_field(tmp_path):
    particle_mask = PADDED[..., 3] > 0
    fields = np.moveaxis(np.where(particle_mask[..., None], PADDED, np.nan), -1, 0)
    records = np.rec.fromarrays([*fields, particle_mask], names="px,py,pz,E,valid")
    save_hdf5(tmp_path / "events", {"sample/tracks": records, "names": np.array([b"a", b"b"])})
    assert_same_particles(ja.read(tmp_path / "events"))


def test_hdf5_collection_is_a_path_or_a_pandas_key(tmp_path):
    with h5py.File(path := tmp_path / "events.h5", "w", userblock_size=512) as file:
        file.update({"a/b": PADDED, "one_hot_labels": np.eye(4)})
    for collection in (None, "a/b", "/a/b", "a.b"):
        assert_same_particles(ja.read(path, collection))
    save_frame(build_wide_frame(), path, key="train", mode="w")
    assert_same_particles(ja.read(path, "train"))
    save_frame(build_wide_frame(2 * PADDED), path, key="test")
    assert_same_particles(ja.read(path, "train"))


def test_empty_cells_of_a_wide_table_are_padding(tmp_path):
    frame = build_wide_frame(np.where(PADDED[..., 3:] > 0, PADDED, np.nan))
    frame.to_parquet(tmp_path / "events")
    assert_same_particles(ja.read(tmp_path / "events"))
    frame.assign(PX_0=np.nan).to_parquet(tmp_path / "events")
    assert np.isnan(ja.read(tmp_path / "events").px[0, 0])


def test_coordinates_must_match_the_array_width(tmp_path):
    np.save(tmp_path / "events.npy", np.dstack([PADDED, PADDED[..., :1]]))
    with pytest.raises(SchemaError, match="names 4 columns, but particles has 5"):
        ja.read(tmp_path / "events.npy", coordinates="px,py,pz,E")


class FileCreator:
    """Unpickling an instance creates the file `path`."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_never_unpickles(tmp_path):
    path, payload = tmp_path / "events.h5", FileCreator(tmp_path / "marker")
    frame = build_wide_frame().assign(is_top=[True, False, True, True])
    save_frame(frame.assign(comment=[payload] * 4), path)
    assert ja.read_events(path, event_columns="is_top").is_top.to_list() == [1, 0, 1, 1]
    save_frame(frame, path, format="table", mode="w")
    assert_same_particles(ja.read(path))
    with h5py.File(path, "a") as file:
        file["table/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps([payload], 0))
    with pytest.raises(FileFormatError, match="could run code"):
        ja.read(path)
    save_npz(path, {"X": np.array([payload] * 4), "y": np.zeros(4)})
    with pytest.raises(FileFormatError, match="could run code"):
        ja.read(path)
    assert not payload.path.exists()
