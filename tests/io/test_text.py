import io
import re
from pathlib import Path
from unittest import mock

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jetanneal as ja
from jetanneal.errors import FileFormatError, SchemaError
from jetanneal.io.chunks import read_file_schema
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.tables import read_table
from tests.support.event_files import (
    EVENTS,
    assert_same_particles,
    build_csv_text,
    build_marked_text,
    build_padded_array,
    format_row,
)
from tests.support.events import build_synthetic_event

FAULTS = Path(__file__).parents[1] / "data" / "faults"
CSV, MARKED = build_csv_text(), build_marked_text()
FRAME = pd.read_csv(io.StringIO(CSV), engine="pyarrow")
UNWEIGHTED_FRAME = FRAME.drop(columns="weight")
TABLE = "event,thrust,label\n1,0.5,ww\n2,0.75,H Z\n3,1.0,zz\n"


def format_with_savetxt(**options):
    np.savetxt(text := io.StringIO(), UNWEIGHTED_FRAME.to_numpy(), **options)
    return text.getvalue()


def insert_after_header(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


TEXT_TRANSFORMS = {
    "unchanged": lambda text: text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "blank rows": lambda text: text.replace("\n", "\n\n,,\n  \n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "title": lambda text: f"Run 7 of 2024\n\n{text}",
    "comments": lambda text: f"# a comment\n{text}# the end\n",
    "no last line break": str.rstrip,
    "minus signs": lambda text: text.replace(",-", ",\N{MINUS SIGN}"),
}
EVENT_TEXTS = {name: transform(CSV) for name, transform in TEXT_TRANSFORMS.items()} | {
    "upper case": CSV.upper(),
    "units": CSV.replace("event,weight,px,py,pz,E", "Event ID,weight,p_x [GeV],p_y,p_z,E (GeV)"),
    "row of units": insert_after_header(CSV, ",,GeV,GeV,GeV,GeV"),
    "MeV": (UNWEIGHTED_FRAME * 1000)
    .rename(columns=lambda n: n if n == "event" else f"{n} [MeV]")
    .to_csv(),
    "MeV in a row of units": insert_after_header(
        (UNWEIGHTED_FRAME * 1000).to_csv(), ",,MeV,MeV,MeV,MeV"
    ),
    "trailing blanks": MARKED.replace("\n", " \n"),
    "index and other order": FRAME.iloc[:, ::-1].assign(note="a, b").to_csv(),
    "unnamed in pandas": pd.DataFrame(UNWEIGHTED_FRAME.to_numpy()).to_csv(index=False),
    "header repeated": CSV.replace("\n15,", "\nevent,weight,px,py,pz,E\n15,", 1),
    "aligned": UNWEIGHTED_FRAME.to_string(index=False, float_format="%.17g") + "\n",
    "savetxt": format_with_savetxt(),
    "savetxt with header": format_with_savetxt(header="evt px py pz energy", delimiter=","),
    "Fortran": format_with_savetxt().replace("e", "D"),
    "marked": MARKED,
    "marked in a spreadsheet": MARKED.replace(" ", ",").replace("#END", '"#END",,,,'),
    "comments after values": CSV.replace("\n", " # note, 1\n").replace(" # note, 1", "", 1),
    "TeV": (UNWEIGHTED_FRAME * [1, *[1e-3] * 4])
    .add_suffix("/TeV")
    .rename(columns={"event/TeV": "ev"})
    .to_csv(),
    "marked loosely": MARKED.replace("#END", "\n # end\n").replace(" 211", "\t211 # pion"),
    "marked with commas": "px,py,pz,E,pid\n" + MARKED.replace(" ", ","),
}


@pytest.fixture
def save_text(tmp_path):
    def save_text(text):
        (tmp_path / "file.txt").write_bytes(text.encode())
        return tmp_path / "file.txt"

    return save_text


@pytest.mark.parametrize("variant", EVENT_TEXTS)
def test_text_variants_give_identical_particles(save_text, variant):
    assert_same_particles(ja.read(save_text(EVENT_TEXTS[variant])))


def test_empty_and_single_events(save_text):
    text = "#END\n3 0 4 5\n#END\n#END\n0 3 4 5\n0 0 2 2\n#END\n"
    assert ak.num(ja.read(save_text(text))).to_list() == [0, 1, 0, 2]
    assert ja.read(save_text("3 0 4 5")).E.to_list() == [[5]]
    assert ja.read(save_text("pt,eta,phi\n2,0,0\n3,0,1\n")).E[0].to_list() == pytest.approx([2, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV[:-30], "line 74: truncated"),
        (format_with_savetxt(fmt="%.6f")[:-3], "last line is truncated"),
        (MARKED[: MARKED.rindex(" 211") - 25], "truncated"),
        (
            insert_after_header(CSV, "11,0.5,1,2,x,4"),
            "line 2: column pz: expected a number .* found 'x'",
        ),
        (insert_after_header(CSV, "11,,,2,,"), "line 2: column px: expected a number .* found ''"),
        (
            insert_after_header(CSV, "#REF!,0.5,1,2,3,4"),
            "line 2: .*'#REF!",
        ),
        (CSV + "11,0.5,3,0,4,5\n", "event number 11 are not contiguous"),
        (CSV + "nan,0.5,3,0,4,5\n", "line 75: column event: expected a 64-bit integer"),
        (CSV.replace("event", "collision"), "if one of collision is the event number"),
        (CSV.replace("px,py,pz,E", "a,b,c,d"), "event, weight, a, b, c, d define no momentum"),
        ("event,px,py,pz,E,status\n1,3,0,4,5,2\n", "marks no particle as final"),
        (CSV.replace("weight", "PX"), "duplicate column name"),
        (
            UNWEIGHTED_FRAME[["E", "px", "py", "pz"]].to_csv(header=False, index=False),
            "coordinates=",
        ),
        ("1 0 0 5 11\n2 0 0 7 22\n", "could be px py pz E id or event px py pz E"),
        ("event;px;py;pz;E\n1;0,5;0;0;1.234\n", "column E: .* found '1.234'"),
    ],
    ids=lambda value: value[-30:],
)
def test_invalid_particle_text_raises_value_error(save_text, text, message):
    with pytest.raises(ValueError, match=f"file.txt: .*{message}"):
        ja.read(save_text(text))


@pytest.mark.parametrize("variant", [*TEXT_TRANSFORMS, "units", "index"])
def test_text_variants_give_identical_tables(save_text, variant):
    table_transforms = {
        "units": lambda text: insert_after_header(text, ",GeV,"),
        "index": lambda text: pd.read_csv(io.StringIO(text)).to_csv(),
    }
    table = read_table(save_text((TEXT_TRANSFORMS | table_transforms)[variant](TABLE)))
    assert {name: values.tolist() for name, values in table.items()} == {
        "event": [1, 2, 3],
        "thrust": [0.5, 0.75, 1.0],
        "label": ["ww", "H Z", "zz"],
    }
    assert table["event"].dtype == np.int64


def test_missing_values_and_text_in_tables(save_text):
    table = read_table(save_text('x,label,ok\nNA,"a\nb",True\n0.5,,false\n,c,TRUE\n'))
    np.testing.assert_array_equal(table["x"], [np.nan, 0.5, np.nan])
    assert table["label"].tolist() == ["a\nb", "", "c"]
    assert table["ok"].tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "4,#DIV/0!,ww\n", "line 5: column thrust: .* found '#DIV/0!'"),
        (TABLE + '4,"1,925.7",ww\n', "line 5: column thrust: .* found '1,925.7'"),
        ("x,fraction\n" + "".join(f"0.5,{i}%\n" for i in range(30)), "line 2: column fraction"),
        (TABLE + "4,0.", "line 5: .* expected 3 fields, found 2"),
        (TABLE.partition("\n")[2], "names the 3 columns"),
        (TABLE.replace("event", "thrust"), "duplicate column name thrust"),
    ],
)
def test_invalid_table_text_raises_value_error(save_text, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(save_text(text))


@settings(max_examples=60)
@given(
    sizes=st.lists(st.integers(0, 12), min_size=1, max_size=8).filter(lambda sizes: sizes[0]),
    separator=st.sampled_from([" ", "   ", "\t", ",", "; ", "|"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n"]),
    block_bytes=st.integers(200, 900),
)
def test_any_layout_in_blocks_of_any_size(tmp_path_factory, sizes, separator, newline, block_bytes):
    events = [build_synthetic_event(np.random.default_rng(i), size) for i, size in enumerate(sizes)]
    lines = [
        line for rows in events for line in [*(format_row(row, separator) for row in rows), "#END"]
    ]
    path = tmp_path_factory.getbasetemp() / "layout.txt"
    path.write_bytes((newline.join(lines) + newline).encode())
    with mock.patch("jetanneal.io.scanning.blocks.BLOCK_BYTES", block_bytes):
        assert_same_particles(ja.read(path), events, rtol=0)


def test_markers_only_between_events_are_read_with_a_warning(tmp_path):
    path = tmp_path / "events.txt"
    path.write_text("3 0 4 5\n#END\n0 3 4 5\n6 0 8 10\n#END\n0 6 8 10\n")
    with pytest.warns(ja.InputWarning, match="events.txt: .*may be truncated"):
        assert ak.num(ja.read(path)).to_list() == [1, 2, 1]
    assert ak.num(ja.read(path, event_separator="end")).to_list() == [1, 2, 1]


@pytest.mark.parametrize("block_bytes", [30, 1 << 20])
@pytest.mark.parametrize(
    ("name", "error_type", "separator", "expected_counts"),
    [
        ("blank-line-events.txt", SchemaError, "blank", [2, 2, 1]),
        ("blank-line-events.txt", SchemaError, "none", [5]),
        ("comment-events.txt", SchemaError, "comment", [2, 2]),
        ("missing-end.txt", FileFormatError, "end", [2, 2, 1]),
    ],
)
def test_event_separator_settles_ambiguous_boundaries(
    monkeypatch, block_bytes, name, error_type, separator, expected_counts
):
    monkeypatch.setattr("jetanneal.io.scanning.blocks.BLOCK_BYTES", block_bytes)
    with pytest.raises(error_type, match=f"{name}: .*event_separator="):
        ja.read(FAULTS / name)
    assert ak.num(ja.read(FAULTS / name, event_separator=separator)).to_list() == expected_counts


def test_blank_lines_around_one_event_are_no_boundary(save_text):
    assert ak.num(ja.read(save_text("\n# a\n3 0 4 5\n3 0 4 5\n\n# b\n"))).to_list() == [2]


def test_large_event_numbers_stay_distinct(save_text):
    events = ja.read_events(FAULTS / "large-event-numbers.csv")
    assert events.event.to_list() == [9007199254740992, 9007199254740993]
    with pytest.raises(FileFormatError, match="expected a 64-bit integer"):
        ja.read(save_text("event,px,py,pz,E\n9.007199254740993e15,3,0,4,5\n"))


def test_weight_that_varies_in_an_event_is_an_error():
    path = FAULTS / "nan-weight.csv"
    with pytest.raises(SchemaError, match=r"event 0: column weight has both nan and 0\.5.*event_w"):
        ja.read(path)
    assert ja.read_events(path, start=1).weight.to_list() == [1250.75, -2.25]
    assert ja.read_events(path, event_weight="none").weight.to_list() == [1, 1, 1]
    events = ja.read_events(path, start=2, particle_weight="weight")
    assert (events.weight.to_list(), events.particles.px.to_list()) == ([1], [[-6.75] * 2])


def test_particle_index_is_not_a_pdg_id():
    assert ak.num(ja.read(FAULTS / "counter-id.csv")).to_list() == [30]


def test_missing_last_line_break_is_a_notice(save_text):
    assert "may be truncated" in read_file_schema(save_text(CSV[:-9]), ReadOptions()).notices[0]
    assert not read_file_schema(save_text(CSV), ReadOptions()).notices


def test_read_options_apply_to_text(save_text):
    path = save_text("7 5e3 3e3 0 4e3 9 -1 2\n7 5e3 0 3e3 4e3 9 1 1\n")
    options = {"coordinates": "event,E,px,py,pz,_,charge,status", "columns": "charge"}
    events = ja.read_events(path, units="MeV", status="all", **options)
    assert events.event.to_list() == [7]
    assert events.particles.px.to_list() == [[3, 0]]
    assert ja.read(path, **options).charge.to_list() == [[1]]
    path = save_text("collision,px,py,pz,E\n1,3,0,4,5\n2,3,0,4,5\n")
    assert len(ja.read(path, coordinates="event,px,py,pz,E")) == 2
    assert ja.read(path, coordinates="_,E,px,py,pz", event_separator="none").E.to_list() == [[5, 5]]


def test_units_of_each_column(save_text):
    path = save_text("pt,eta,phi [deg],m [MeV]\n3,0,90,4000\n")
    with pytest.raises(SchemaError, match="pt have no unit"):
        ja.read(path)
    particle = ja.read(path, units="GeV")[0, 0]
    assert (particle.py, particle.E) == pytest.approx((3, 5))


def test_row_without_momentum_is_an_empty_event(save_text):
    events = ja.read_events(save_text("event,weight,px,py,pz,E,pdg_id\n1,2,,,,,\n2,3,3,0,4,5,22\n"))
    assert (events.weight.to_list(), events.particles.pdg_id.to_list()) == ([2, 3], [[], [22]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("30 2.1 0.5 124.3\n20 -1 2 30.9\n10 1.5 -1 23.6\n", "coordinates="),
        ('event,px,py,pz,E,name\n1,3,0,4,5,"a\n2,3,0,4,5,b\n', "line 2: expected a closing quote"),
        ("event\tpx\tpy\tpz\tE\n1\t3\t0\t4\t1,250\n", "decimal comma or a thousands separator"),
        ('"px" "py" "pz" "E"\n"1" 3 0 4 5\n"2" 3 0 4 5\n', "no momentum in rows of 5 fields"),
        ("3 0\n3 0 4 5\n3 0 4 5\n", "line 1: truncated or corrupt row"),
        ("event px py pz E\n1 3 0 4 5\n#END\n1 3 0 4 5\n#END\n", "not contiguous"),
    ],
)
def test_ambiguous_text_is_an_error(save_text, text, message):
    with pytest.raises(ValueError, match=message):
        ja.read(save_text(text))


def test_wide_table_equals_particle_rows(save_text):
    names = [f"{name}_{slot}" for slot in range(32) for name in ("PX", "PY", "PZ", "E")]
    frame = pd.DataFrame(build_padded_array().reshape(4, -1), columns=names).assign(
        label=[0, 1, 1, 0]
    )
    assert_same_particles(ja.read(save_text(frame.to_csv())))
    path = save_text(frame.mask(frame == 0).to_csv(index=False))
    events = ja.read_events(path, start=1, stop=3, event_columns="label")
    assert_same_particles(events.particles, EVENTS[1:3])
    assert events.label.to_list() == [1, 1]
    for header in (True, False):
        path = save_text(frame.set_axis(range(129), axis=1).to_csv(index=False, header=header))
        assert_same_particles(ja.read(path, coordinates="px,py,pz,E"))


def test_convert_to_csv_keeps_named_weights(tmp_path, run_command):
    source, path = FAULTS / "reordered-weights.lhe", tmp_path / "events.csv"
    assert run_command("convert", source, "-o", path).code == 0
    events, expected = ja.read_events(path), ja.read_events(source)
    assert str(events.to_list()) == str(expected.to_list())
    assert events.type == expected.type
    assert read_file_schema(path, ReadOptions()).other_weight_names == ("up", "down")
