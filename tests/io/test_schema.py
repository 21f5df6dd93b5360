"""What a file states is used, and what it leaves ambiguous is an error that names an option."""

import shutil
from pathlib import Path

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import jetanneal as ja
from jetanneal.errors import EventError, FileFormatError, SchemaError
from jetanneal.io.chunks import read_chunks
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.reading import read_schema
from tests.support.event_files import EVENTS, SIZES, assert_same_particles, write_event_file

FAULTS = Path(__file__).parents[1] / "data" / "faults"
PARTICLE = {"px": 3.0, "py": 0.0, "pz": 4.0, "E": 5.0}


def build_lists(prefix="", counts=(2, 1), **overrides):
    columns = {name: [[value] * count for count in counts] for name, value in PARTICLE.items()}
    return {prefix + name: ak.Array(values) for name, values in (columns | overrides).items()}


@pytest.fixture(params=["Parquet", "ROOT"])
def save_columns(request, tmp_path):
    def save_columns(columns):
        path, table = tmp_path / "events", ak.Array(columns)
        if request.param == "Parquet":
            ak.to_parquet(table, path, row_group_size=1)
        else:
            with uproot.recreate(path) as file:
                file.mktree("tree", {name: table[name] for name in table.fields})
        return path

    return save_columns


def test_event_without_final_state_is_empty_in_any_range():
    path = FAULTS / "no-final-state-event.root"
    assert ja.read(path).pdg_id.to_list() == [[13], []]
    assert ja.read(path, start=1).pdg_id.to_list() == [[]]
    assert ja.read(path, start=1, status="all").pdg_id.to_list() == [[25, 25]]


def test_status_convention_is_that_of_the_complete_file(save_columns):
    path = save_columns(build_lists(status=[[-23, 83], [62]], pdgId=[[1, 211], [13]]))
    assert ja.read(path).pdg_id.to_list() == [[211], [13]]
    assert ja.read(path, start=1).pdg_id.to_list() == [[13]]
    path = save_columns(build_lists(status=[[83, 91], [1]], pdgId=[[1, 211], [13]]))
    assert ja.read(path, stop=1).pdg_id.to_list() == [[]]
    with pytest.raises(SchemaError, match="status='all'"):
        ja.read(save_columns(build_lists(status=[[22, 62], [2]], pdgId=[[25, 25], [5]])))


def test_status_of_a_collection_without_pdg_ids(save_columns):
    status = [[0, 1], [10]]
    assert ak.num(ja.read(save_columns(build_lists("GenVisTau_", status=status)))).to_list() == [
        2,
        1,
    ]
    path = save_columns(build_lists("Track_", status=status))
    with pytest.raises(SchemaError, match=r"status='final'.*status='all'"):
        ja.read(path)
    assert ak.num(ja.read(path, status="final")).to_list() == [1, 0]


def test_status_and_pdg_id_beside_a_vector_branch():
    assert ja.read(FAULTS / "sibling-status.root").pdg_id.to_list() == [[22]]


def test_meaning_of_a_column_named_id(save_columns):
    path = save_columns(build_lists(id=[[211, 14], [22]]))
    assert ja.read(path).pdg_id.to_list() == [[211], [22]]
    path = save_columns(build_lists(counts=(20, 1), id=[list(range(20)), [12]]))
    assert ak.num(ja.read(path, start=1)).to_list() == [1]
    path = save_columns(build_lists(id=[[11, 12], [13]]))
    with pytest.raises(SchemaError, match="pdg_id_column='id'"):
        ja.read(path)
    assert ak.num(ja.read(path, pdg_id_column="none")).to_list() == [2, 1]
    assert ak.num(ja.read(path, pdg_id_column="id")).to_list() == [1, 1]


def test_invisible_particles_beyond_neutrinos(save_columns):
    invisible_ids = [1000022, 1000039, -1000012, 39, 52, -18]
    # The first visible ID has the low 16 bits of a neutrino.
    visible_ids = [12 + 2**16, 22, 1000024]
    path = save_columns(build_lists(counts=(6, 3), pdgId=[invisible_ids, visible_ids]))
    assert ja.read(path).pdg_id.to_list() == [[], visible_ids]
    assert ja.read(path, neutrinos=True).pdg_id.to_list() == [invisible_ids, visible_ids]


def test_positions_are_not_a_collection(save_columns):
    positions = {f"Vertex_{name}": [[1.0], [2.0]] for name in "xyzt"}
    assert_same_particles(
        ja.read(save_columns(positions | build_lists("Track_"))),
        [[[3, 0, 4, 5]] * 2, [[3, 0, 4, 5]]],
    )
    with pytest.raises(SchemaError, match="no momentum columns"):
        ja.read(save_columns(positions | {"Vertex_energy": [[1.0], [2.0]]}))


def test_generic_names_are_coordinates_only_in_a_vector_record(tmp_path):
    fields = {"px": [[3.0]], "py": [[0.0]], "pz": [[4.0]]}
    ak.to_parquet(ak.zip(fields | {"t": [[13.0]]}, with_name="Momentum4D"), tmp_path / "a")
    ak.to_parquet(ak.zip(fields | {"tau": [[12.0]]}), tmp_path / "b")
    assert ja.read([tmp_path / "a", tmp_path / "b"]).E.to_list() == [[13], [5]]


def test_unfilled_energy_comes_from_the_mass():
    assert ja.read(FAULTS / "unfilled-energy.root").E[0, 0] == pytest.approx(np.hypot(50, 0.14))


@pytest.mark.parametrize("min_pt", [None, 10])
def test_negative_pt_is_an_invalid_particle(save_columns, min_pt):
    path = save_columns({"Tower.ET": [[-3.0]], "Tower.Eta": [[0.0]], "Tower.Phi": [[0.0]]})
    with pytest.raises(EventError, match="event 0"):
        ja.cluster(ja.read(path, min_pt=min_pt), ja.AntiKt(0.4))


def test_flat_ntuple_in_mev(save_columns):
    jets = {"jet_pt": [[50e3], [30e3]], "jet_eta": [[0.0], [0.0]], "jet_phi": [[0.0], [0.0]]}
    path = save_columns(jets | {"mcEventWeights": [[2.5, 9], [-1, 9]], "eventNumber": [2**40, 5]})
    with pytest.raises(SchemaError, match="units='MeV'"):
        ja.read(path)
    events = ja.read_events(path, units="MeV", min_pt=40)
    assert events.particles.E.to_list() == [[50], []]
    assert (events.weight.to_list(), events.event.to_list()) == ([2.5, -1], [2**40, 5])
    assert events.other_weights.to_list() == [[9], [9]]
    assert ja.read(path, units="GeV").E.to_list() == [[50e3], [30e3]]


def test_extra_columns_do_not_become_coordinates(save_columns):
    path = save_columns(build_lists(x=[[7, 8], [9]], charge=[[1, -1], [0]]))
    particles = ja.read(path, columns="charge,x,px", min_pt=1)
    assert particles.fields == [*PARTICLE, "pdg_id", "charge", "x_input"]
    assert (particles.pt.to_list(), particles.x_input.to_list()) == ([[3, 3], [3]], [[7, 8], [9]])


def test_hepmc3_tree_with_mev_and_several_weights(tmp_path):
    momenta = {f"momentum.m_v{i}": [[v * 1000], [v]] for i, v in enumerate(PARTICLE.values(), 1)}
    fields = momenta | {"pid": [[22], [22]], "status": [[1], [1]]}
    branches = {f"particles.{name}": values for name, values in fields.items()}
    branches |= {"momentum_unit": [0, 1], "event_number": [7, 8], "weights": [[2.0, 3], [4, 5]]}
    with uproot.recreate(tmp_path / "events.root") as file:
        file.mktree("hepmc3_tree", {f"record.{name}": ak.Array(v) for name, v in branches.items()})
    events = ja.read_events(tmp_path / "events.root")
    assert (events.particles.E.to_list(), events.event.to_list()) == ([[5], [5]], [7, 8])
    assert (events.weight.to_list(), events.other_weights.to_list()) == ([2, 4], [[3], [5]])


def test_released_lepton_sample_names_its_collider():
    assert read_schema(FAULTS.parent / "released" / "ww.parquet").collider == "lepton"


def test_absent_weight_and_event_number_are_reported(save_columns):
    path = save_columns(build_lists(weight=[[1, 2], [3]]) | {"pileup_weight": [0.5, 2]})
    summary = str(read_schema(path))
    assert "event number: none found" in summary
    assert "weight: none found" in summary
    assert "event_weight= can select one of pileup_weight" in summary
    assert ja.read_events(path, event_weight="pileup_weight").weight.to_list() == [0.5, 2]


def test_null_event_is_none_and_null_weight_is_nan(tmp_path):
    path = tmp_path / "events.parquet"
    for weight_name, weights in [("weight", [2, None, 3]), ("Event.Weight", [[2], [None], [3]])]:
        table = pa.table({"particles": [[PARTICLE], None, []], weight_name: weights})
        pq.write_table(table, path, row_group_size=1)
        events = ja.read_events(path)
        assert events.particles.E.to_list() == [[5], None, []]
        np.testing.assert_equal(events.weight.to_list(), [2, np.nan, 3])
        assert ja.read_events(path, stop=1).type.content == events.type.content
    pq.write_table(table.take([0, 2]), path)
    assert not read_schema(path).has_null_events


def test_branch_with_fewer_entries_than_its_tree_is_an_error(tmp_path, monkeypatch):
    path = write_event_file(tmp_path, "tree.root")
    monkeypatch.setattr(uproot.TTree, "num_entries", 98)
    with pytest.raises(FileFormatError, match="the tree has 98 entries"):
        ja.read(path)


def test_root_file_with_an_unusual_version_field(tmp_path):
    path = write_event_file(tmp_path, "tree.root")
    data = path.read_bytes()
    path.write_bytes(data[:4] + b"\xff\xff\xff\xff" + data[8:])
    assert_same_particles(ja.read(path))


def test_directory_is_read_in_sorted_order(tmp_path):
    (tmp_path / "b=1").mkdir()
    shutil.move(write_event_file(tmp_path, "events.parquet"), tmp_path / "b=1")
    write_event_file(tmp_path, "events.npy")
    for name in ("_SUCCESS", ".events.crc", "README.md", "jets.csv.jetanneal.json"):
        (tmp_path / name).write_text("text")
    assert_same_particles(ja.read(tmp_path), EVENTS * 2)
    assert ja.read_events(tmp_path).event.to_list() == [11, 12, 15, 19, 0, 1, 2, 3]


def test_file_that_changes_during_reading_is_an_error(tmp_path):
    chunks = ja.iterate(path := write_event_file(tmp_path, "events.npy"))
    path.write_bytes(path.read_bytes() + b" ")
    with pytest.raises(OSError, match="changed while it was being read"):
        list(chunks)


def test_second_collection_is_aligned_with_the_particles(tmp_path, monkeypatch):
    monkeypatch.setattr("jetanneal.io.formats.parquet_source.CHUNK_PARTICLES", 40)
    path = write_event_file(tmp_path, "events.parquet")
    others = {"record": ReadOptions(status="all", neutrinos=True)}
    chunks = list(read_chunks(path, ReadOptions(start=1), others))
    events = ak.concatenate([chunk.events for chunk in chunks])
    assert len(chunks) > 1
    assert ak.num(events.record).to_list() == [size + 2 for size in SIZES[1:]]
    assert events.record[:, 1:-1].to_list() == events.particles.to_list()
