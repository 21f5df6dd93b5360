"""HepMC2, HepMC3 and HEPEVT, with pyhepmc as the oracle."""

import gzip
import warnings
from itertools import pairwise
from pathlib import Path

import awkward as ak
import numpy as np
import pyhepmc
import pytest

import jetanneal as ja
from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.io.chunks import find_split_points, read_chunks, read_file_schema
from jetanneal.io.file_schema import InputWarning
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.writing import write_table
from tests.support.event_files import write_hepmc
from tests.support.fuzzing import HEPEVT, HEPMC2, HEPMC3, SHORT_HEPEVT

FAULTS = Path(__file__).parents[1] / "data" / "faults"
FIELDS = ["px", "py", "pz", "E", "pdg_id", "status"]


@pytest.fixture
def save_bytes(tmp_path):
    def save_bytes(data):
        (tmp_path / "file").write_bytes(data)
        return tmp_path / "file"

    return save_bytes


def assert_equal_to_pyhepmc(path):
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        events = ja.read_events(path, neutrinos=True, status="all", columns="status")
        final_state = ja.read(path, neutrinos=True)
    assert ak.array_equal(
        events.particles[events.particles.status == 1][FIELDS[:5]], final_state[FIELDS[:5]]
    )
    with pyhepmc.open(path) as file:
        for event, expected in zip(events.to_list(), file, strict=True):
            assert event["event"] == expected.event_number
            assert [event["weight"], *event["other_weights"]] == (expected.weights or [1])
            record = expected.numpy.particles
            columns = record.px, record.py, record.pz, record.e, record.pid, record.status
            # pyhepmc reorders the particles of HepMC2 by vertex.
            assert sorted(tuple(p[name] for name in FIELDS) for p in event["particles"]) == sorted(
                zip(*(column.tolist() for column in columns), strict=True)
            )


@pytest.mark.parametrize(
    "name",
    [
        "events/events-ee-Z.hepmc3.gz",
        "events/events.eeH.hepmc3.zst",
        "events/last_event_issue.hepmc",
        "events/pythia6.dat",
        "events/sk_example_HS.hepmc.zst",
        "events/test.hepmc",
        "released/ww.hepmc3",
    ],
)
def test_reference_files_equal_pyhepmc(reference_data, name):
    assert_equal_to_pyhepmc(reference_data / name)


@pytest.mark.parametrize("version", ["hepmc2", "hepmc3", "hepevt"])
def test_written_files_equal_pyhepmc(tmp_path, version):
    write_hepmc(path := tmp_path / f"events.{version}", version)
    assert_equal_to_pyhepmc(path)


def test_particle_gun():
    assert ja.read(FAULTS / "particle-gun.hepmc").px.to_list() == [[3]]


def test_irregular_vertices_and_large_event_numbers():
    events = ja.read_events(FAULTS / "irregular-vertices.hepmc3")
    assert events.event.to_list() == [3000000001, 3000000002]
    assert ak.num(events.particles).to_list() == [2, 1]


@pytest.mark.parametrize("name", ["Weight", "", "0", "DEFAULT", "nominal"])
def test_nominal_weight_is_found_by_name(save_bytes, name):
    text = (FAULTS / "named-weights.hepmc").read_text().replace("Weight", name)
    events = ja.read_events(path := save_bytes(text.encode()))
    assert (events.weight.to_list(), events.other_weights.to_list()) == ([2.5], [[9.75, 40]])
    assert read_file_schema(path, ReadOptions()).other_weight_names == ("MUR0.5_MUF0.5", "NTrials")


def test_event_weight_selects_a_named_weight():
    path = FAULTS / "named-weights.hepmc"
    assert ja.read_events(path, event_weight="NTrials").weight.to_list() == [40]
    events = ja.read_events(path, event_weight="none")
    assert (events.weight.to_list(), events.other_weights.to_list()) == ([1], [[9.75, 40, 2.5]])
    with pytest.raises(SchemaError, match="event_weight= must be one of MUR"):
        ja.read(path, event_weight="missing")


@pytest.mark.parametrize(("text", "cross_section"), [(HEPMC2, 150), (HEPMC3, 140)], ids=["2", "3"])
def test_headers_units_and_beams(save_bytes, text, cross_section):
    path = save_bytes(text)
    events = ja.read_events(path, event_columns="cross_section")
    assert events.particles.E.to_list() == [[50], [5]]
    assert events.weight.to_list() == ([2.5, 0.5] if text is HEPMC2 else [2.5, -1])
    np.testing.assert_array_equal(events.cross_section, [cross_section, np.nan])
    schema = read_file_schema(path, ReadOptions())
    assert (schema.beams, schema.collision_energy, schema.collider) == ((11, -11), 100, "lepton")


def test_mixed_listings_are_read_and_weights_are_aligned(save_bytes):
    other_names = HEPMC3.replace(b"W up", b"W down")
    events = ja.read_events(save_bytes(HEPMC3 + b"a banner\n" + HEPMC2 + other_names))
    assert events.event.to_list() == [3000000001, 2, 7, 8, 3000000001, 2]
    assert events.weight.to_list() == [2.5, -1, 2.5, 0.5, 2.5, -1]
    assert events.other_weights[:4].to_list() == [[9.75], [0.5], [9.75], [-1]]
    np.testing.assert_array_equal(events.other_weights[4], [np.nan, 9.75])


@pytest.mark.parametrize("text", [HEPMC2, HEPMC3, HEPEVT], ids=["2", "3", "HEPEVT"])
def test_formatting_makes_no_difference(save_bytes, text):
    expected = ja.read_events(save_bytes(text)).to_list()
    for variant in (
        text.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + text.replace(b"\n", b" \n\n# a comment\n"),
        text.replace(b"3e3", b"3.D+3").replace(b" 0 ", b"  0 "),
    ):
        assert ja.read_events(save_bytes(variant)).to_list() == expected


@pytest.mark.parametrize("text", [HEPMC2, HEPMC3], ids=["2", "3"])
def test_truncation_at_any_offset_is_reported(save_bytes, text):
    start, stop = text.rindex(b"\nE "), text.rindex(b"\nHepMC")
    for size in range(start + 2, stop):
        with pytest.raises(FileFormatError, match="file: event 1: truncated"):
            ja.read(save_bytes(text[:size]))
    for size, event_count in ((start, 1), (start + 1, 1), (stop, 2), (stop + 9, 2)):
        with pytest.warns(InputWarning, match=f"no END_EVENT_LISTING line after {event_count} "):
            assert len(ja.read(save_bytes(text[:size]))) == event_count
    with pytest.warns(InputWarning, match="after 1 events"):
        assert len(ja.read(save_bytes(text[: start + 1] + text))) == 3
    assert len(ja.read(save_bytes(text[: stop - 9]), stop=1)) == 1


@pytest.mark.parametrize("text", [HEPMC2, HEPMC3], ids=["2", "3"])
def test_missing_or_repeated_line_is_an_error(save_bytes, text):
    lines = text.splitlines(keepends=True)
    keys = (b"E ", b"P ", b"V ") if text is HEPMC2 else (b"E ", b"P ")
    for i in (i for i, line in enumerate(lines) if line.startswith(keys)):
        for edited_lines in (lines[:i] + lines[i + 1 :], lines[: i + 1] + lines[i:]):
            with pytest.raises(FileFormatError, match=r"event \d: truncated or corrupt"):
                ja.read(save_bytes(b"".join(edited_lines)))


def test_file_without_final_state_is_an_error(save_bytes):
    path = save_bytes(HEPMC3.replace(b" 0 1\n", b" 0 3\n"))
    with pytest.raises(SchemaError, match="status='all'"):
        ja.read(path)
    assert ak.num(ja.read(path, status="all", neutrinos=True)).to_list() == [3, 2]


def test_empty_event_and_empty_listing(save_bytes):
    path = save_bytes(HEPMC3.replace(b"E 2 ", b"E 9 0 0\nW 1 1\nE 2 "))
    assert ak.num(ja.read(path)).to_list() == [1, 0, 1]
    header, closing_line = HEPMC3[: HEPMC3.index(b"E 3")], HEPMC3[HEPMC3.rindex(b"HepMC") :]
    assert len(ja.read(save_bytes(header + closing_line))) == 0


@pytest.mark.parametrize("block_bytes", [61, 256, 257, 1000])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_split_points_give_the_same_events(save_bytes, monkeypatch, block_bytes, newline):
    text = b"E = 13 TeV\n" + HEPMC3 * 6 + HEPMC3.replace(b"up\\|Default", b"Default\\|up") * 2
    path = save_bytes(text.replace(b"\n", newline))
    expected = ja.read_events(path).to_list()
    monkeypatch.setattr("jetanneal.io.scanning.blocks.BLOCK_BYTES", block_bytes)
    points = find_split_points(path, ReadOptions())
    assert len(points) > 1
    for (start, offset), (stop, _) in pairwise([*points, (None, None)]):
        chunks = list(read_chunks(path, ReadOptions(start=start, stop=stop, start_offset=offset)))
        assert chunks[0].first == start
        assert [event for chunk in chunks for event in chunk.events.to_list()] == expected[
            start:stop
        ]
    assert len(find_split_points(save_bytes(gzip.compress(text)), ReadOptions())) == 1


def test_event_above_the_text_limit_is_rejected(save_bytes, monkeypatch):
    monkeypatch.setattr("jetanneal.io.scanning.blocks.MAX_RECORD_BYTES", 1 << 20)
    with pytest.raises(FileFormatError, match="an event exceeds the limit of 1 MiB"):
        ja.read(save_bytes(HEPMC3.replace(b"V -1 0 [1,2]\n", b"V -1 0 [1,2]\n" * 100_000)))


def test_hepevt_layouts(save_bytes):
    events = ja.read_events(save_bytes(HEPEVT))
    assert (events.event.to_list(), events.particles.px.to_list()) == ([7, 8], [[30], [3]])
    one_line = HEPEVT.replace(b"\n   0", b" 0").replace(b"E ", b"")
    assert ja.read_events(save_bytes(one_line)).to_list() == events.to_list()
    assert ja.read(save_bytes(SHORT_HEPEVT)).E.to_list() == [[5], [5]]
    assert ja.read(save_bytes(SHORT_HEPEVT), units="MeV").E.to_list() == [[0.005], [0.005]]
    for size in (HEPEVT.rindex(b"1 211"), HEPEVT.rindex(b" 5 0"), HEPEVT.rindex(b"0 0\n")):
        with pytest.raises(FileFormatError, match="truncated or corrupt"):
            ja.read(save_bytes(HEPEVT[:size]))


def test_hepevt_in_small_blocks(tmp_path, monkeypatch):
    write_hepmc(path := tmp_path / "events", "hepevt")
    expected = ja.read_events(path)[1:].to_list()
    monkeypatch.setattr("jetanneal.io.scanning.blocks.BLOCK_BYTES", 300)
    assert ja.read_events(path, start=1).to_list() == expected


def test_writer_keeps_numbers_weight_names_cross_sections_and_beams(save_bytes):
    source = save_bytes(HEPMC3.replace(b"W up", b"W scale up"))
    output = source.with_name("out.hepmc3")
    events = ja.read_events(source, event_columns="cross_section,cross_section_error")
    schemas = [read_file_schema(source, ReadOptions()).build_metadata()]
    write_table(output, events, settings={"schemas": schemas, "other_weight_names": ["scale up"]})
    options = {"event_columns": "cross_section,cross_section_error", "stop": 1}
    assert (
        ja.read_events(output, **options).to_list() == ja.read_events(source, **options).to_list()
    )
    schema = read_file_schema(output, ReadOptions())
    assert (schema.weight, schema.other_weight_names) == ("Default", ("scale_up",))
    assert (schema.beams, schema.collision_energy) == ((11, -11), 100)


def test_writer_keeps_each_collection_and_status(tmp_path):
    def build_particles(pdg_id, **fields):
        return [[{"px": 3.0, "py": 0.0, "pz": 4.0, "E": 13.0, "pdg_id": pdg_id} | fields]]

    collections = {"particles": 211, "partons": 5, "b_hadrons": -521}
    headers = {"event": [1], "weight": [2.0], "other_weights": [[3.0]]}
    columns = {name: build_particles(pdg_id) for name, pdg_id in collections.items()}
    write_table(
        path := tmp_path / "a.hepmc3", headers | columns, settings={"other_weight_names": ["up"]}
    )
    for name, pdg_id in collections.items():
        assert ja.read(path, name).pdg_id.to_list() == [[pdg_id]]
    with pyhepmc.open(path) as file:
        assert file.read().weight("up") == 3
    write_table(path, headers | {"particles": build_particles(111, status=2)}, overwrite=True)
    assert ja.read(path, status="all", columns="status").status.to_list() == [[2]]
