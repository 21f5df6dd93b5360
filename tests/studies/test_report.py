import base64
import json

import numpy as np
import pytest
from matplotlib.figure import Figure

from jetanneal.studies.report import FigureBlock, Section, Table, format_measurement, write_report


def test_report_embeds_figures(tmp_path):
    figure = Figure(figsize=(1, 1))
    report = write_report(
        tmp_path / "new", "Title", [Section("One", [FigureBlock("a", figure)])], {}
    )
    assert base64.b64encode((tmp_path / "new/a.png").read_bytes()).decode() in report.read_text()
    assert (tmp_path / "new/a.pdf").read_bytes().startswith(b"%PDF")


def test_report_escapes_html(tmp_path):
    text = "<b>pT > 5 & more</b>"
    blocks = [text, Table([text], [[text]], text)]
    report = write_report(tmp_path, text, [Section(text, blocks)], {}).read_text()
    assert "<b>" not in report
    assert report.count("&lt;b&gt;pT &gt; 5 &amp; more") == 8


def test_results_are_strict_json(tmp_path):
    results = {"values": np.array([1.0, np.nan]), 3: (np.int64(2), {"worst": np.float32("inf")})}
    write_report(tmp_path, "Title", [], results)
    saved = json.loads((tmp_path / "results.json").read_text())
    assert saved == {"values": [1.0, None], "3": [2, {"worst": None}]}


def test_format_measurement_includes_error():
    assert format_measurement(86.94, 0.31, digits=1) == "86.9 ± 0.3"
    assert format_measurement(np.nan, np.nan) == "undefined"


def test_report_overwrites_only_same_study(tmp_path):
    write_report(tmp_path / "study", "W's & Z's", [], {"run": 1})
    write_report(tmp_path / "study", "W's & Z's", [], {"run": 2})
    with pytest.raises(FileExistsError, match="not from this study"):
        write_report(tmp_path / "study", "Dijets", [], {})
    assert json.loads((tmp_path / "study/results.json").read_text()) == {"run": 2}
    (tmp_path / "results.json").write_text("mine")
    with pytest.raises(FileExistsError, match=r"results\.json exists"):
        write_report(tmp_path, "Dijets", [], {})
