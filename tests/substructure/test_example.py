"""The W-tagging example runs from generation to its picture."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt


def test_w_tagger_rejects_most_qcd_jets(tmp_path, monkeypatch, capsys):
    plt.switch_backend("agg")
    monkeypatch.setattr("sys.argv", ["example", str(tmp_path / "roc.png"), "50"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/tag_w_jets.py"))
    plt.close("all")
    percentages = re.findall(r": ([\d.]+)% of QCD jets", capsys.readouterr().out)
    assert len(percentages) == 3
    assert max(map(float, percentages)) < 12
    assert plt.imread(tmp_path / "roc.png").std() > 0
