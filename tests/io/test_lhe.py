"""Les Houches Event files, with pylhe as the oracle."""

import gzip
from pathlib import Path

import numpy as np
import pylhe
import pytest

import jetanneal as ja
from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.io.chunks import read_file_schema
from jetanneal.io.read_options import ReadOptions

FAULTS = Path(__file__).parents[1] / "data" / "faults"
TEXT = (FAULTS / "reordered-weights.lhe").read_text()
HEAD, EVENT = TEXT[: TEXT.index("<event>")], TEXT[TEXT.index("<event>") : TEXT.index("<rwgt>")]
END = "</LesHouchesEvents>\n"


@pytest.fixture
def save_text(tmp_path):
    def save_text(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return save_text


@pytest.mark.parametrize("name", ["powheg-box-v2-trijet", "sherpa-3.0.1-eejjj"])
def test_reference_files_equal_pylhe(reference_data, name):
    path = reference_data / "events" / f"pylhe-testfile-{name}.lhe"
    events = ja.read_events(path, status="all", columns="status,spin").to_list()
    for event, expected in zip(events, pylhe.LHEFile.fromfile(path).events, strict=True):
        assert event["weight"] == expected.eventinfo.weight
        assert [tuple(particle.values()) for particle in event["particles"]] == [
            (p.px, p.py, p.pz, p.e, p.id, p.status, p.spin) for p in expected.particles
        ]


def test_free_text_header():
    assert ja.read(FAULTS / "free-text-header.lhe").px.to_list() == [[30, -30]] * 2


def test_weights_are_aligned_by_id():
    path = FAULTS / "reordered-weights.lhe"
    np.testing.assert_array_equal(
        ja.read_events(path).other_weights, [[2, 0.5], [2, 0.5], [np.nan, 0.5]]
    )
    schema = read_file_schema(path, ReadOptions())
    assert schema.other_weight_names == ("up", "down")
    assert (schema.beams, schema.collision_energy, schema.cross_section) == ((11, -11), 100, (1, 0))
    assert ja.read_events(path, event_weight="down").weight.to_list() == [0.5] * 3


def test_listed_weights_are_named_by_weightinfo(save_text):
    head = HEAD[: HEAD.index("<header>")] + HEAD[HEAD.index("<init>") :]
    head = head.replace("</init>", '<weightinfo name="a b"/><weightinfo name="c"/>\n</init>')
    path = save_text(f"{head}{EVENT}<weights>1.5\n 2.5</weights></event>{END}")
    assert ja.read_events(path).other_weights.to_list() == [[1.5, 2.5]]
    assert read_file_schema(path, ReadOptions()).other_weight_names == ("a b", "c")


@pytest.mark.parametrize("block_bytes", [50, 1 << 20])
def test_event_group_shares_one_number(save_text, monkeypatch, block_bytes):
    monkeypatch.setattr("jetanneal.io.scanning.blocks.BLOCK_BYTES", block_bytes)
    event = f"{EVENT}</event>\n"
    group = f'<eventgroup nreal="1">\n{event * 3}</eventgroup>\n'
    path = save_text(HEAD + event + group * 2 + event + END)
    assert ja.read_events(path).event.to_list() == [0, 1, 1, 1, 4, 4, 4, 7]
    assert ja.read_events(path, start=2, stop=5).event.to_list() == [1, 1, 4]


VARIANTS = {
    "Fortran": TEXT.replace(" 30 ", " 0.3D+02 ").replace(">2<", ">+2.d0<"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "comments and blank lines": TEXT.replace("\n", "\n\n  # pt < 5 > 3\n"),
    "XML comments": TEXT.replace("</event>", f"</event><!-- {EVENT}</event> -->"),
    "tags in the header": TEXT.replace("<header>", "<header>use <init> and <event> tags"),
    "attributes": TEXT.replace("<event>\n", "  <event npLO=' 1 ' a=\"b\"> "),
    "other tags": TEXT.replace("<rwgt>", "<mgrwt>\n<rscale> 0 0.9E+02</rscale>\n</mgrwt><rwgt>"),
    "undeclared weights": TEXT.replace("<weight ", "<other "),
}


@pytest.mark.parametrize("block_bytes", [50, 1 << 20])
@pytest.mark.parametrize("variant", VARIANTS)
def test_formatting_makes_no_difference(save_text, monkeypatch, variant, block_bytes):
    expected = ja.read_events(save_text(TEXT))
    monkeypatch.setattr("jetanneal.io.scanning.blocks.BLOCK_BYTES", block_bytes)
    assert str(ja.read_events(save_text(VARIANTS[variant])).to_list()) == str(expected.to_list())


def test_truncation_is_an_error(save_text):
    for size in range(len("<LesHouchesEvents"), len(TEXT) - 2, 3):
        with pytest.raises(FileFormatError, match="truncated or corrupt"):
            ja.read(save_text(TEXT[:size]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("\n2 1 ", "\n3 1 "), "event 0: .*expected 3 particles, found 2"),
        (TEXT.replace("\n2 1 ", "\n1 1 "), "event 0: .*expected 1 particles, found 2"),
        (TEXT.replace("</event>\n<event>", "</event>"), "event 0: .*</event> tag, found 3"),
        (TEXT.replace("<event>", "", 1), "event 0: .*no <event> tag"),
        (TEXT.replace(" 30 ", " 3x "), "event 0: .*found '3x'"),
        (
            TEXT.replace("<wgt id='down'>0.5</wgt>\n<wgt id='up'", "<wgt id='x'"),
            "event 1: .*weight id",
        ),
        (TEXT.replace("<wgt id='down'>", "<wgt id='up'>"), "one value for each weight id"),
        (TEXT + TEXT, "event 3: .*concatenated"),
        (
            HEAD.replace("</init>", '<eventfiles><eventfile name="a"/></eventfiles></init>') + END,
            "<eventfiles>",
        ),
    ],
    ids=lambda value: value[-25:] if len(value) < 99 else "",
)
def test_corrupt_file_raises_file_format_error(save_text, text, message):
    with pytest.raises(FileFormatError, match=f"file: .*{message}"):
        ja.read(save_text(text))


def test_event_without_final_state_is_an_error(save_text):
    with pytest.raises(SchemaError, match="event 0: no particle has status 1"):
        ja.read(save_text(TEXT.replace("1 1 0 0 0 0", "1 23 0 0 0 0")))


def test_endless_line_is_rejected_without_reading_it(tmp_path):
    member = gzip.compress(b"0" * (8 << 20), 1)
    (path := tmp_path / "a.lhe.gz").write_bytes(
        gzip.compress((HEAD + EVENT).encode()) + member * 128
    )
    with pytest.raises(FileFormatError, match="a line exceeds the limit of 16 MiB"):
        ja.read(path)
