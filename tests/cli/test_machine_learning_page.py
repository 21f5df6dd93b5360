"""The commands of docs/machine-learning.md, on fewer events, and the example that they lead to."""

import re
import runpy
import shlex
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest

import jetanneal as ja

ROOT = Path(__file__).parents[2]


def test_commands_give_labelled_groomed_padded_jets(run_command, tmp_path, monkeypatch, capsys):
    pytest.importorskip("pythia8mc")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "machine-learning.md").read_text("utf-8")
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.S | re.M)).replace("\\\n", "")
    for line in script.replace("-n 200 --pileup 20", "-n 36 --pileup 2").splitlines():
        result = run_command(*shlex.split(line)[1:])
        assert result.code == 0, result.err

    paths = ["top.parquet", "qcd.parquet"]
    particles = ja.read(paths, columns=["vertex", "charge"])
    is_charged_pileup = (particles.vertex != 0) & (particles.charge != 0)
    result = ja.cluster(particles[~is_charged_pileup], ja.AntiKt(0.8, min_pt=300))
    groomed = ja.groom_jets(result, ja.SoftDrop())
    jets, hadrons = ak.unzip(ak.cartesian([result.jets, ja.read(paths, "b_hadrons")], nested=True))
    distances = np.asarray(ak.flatten(ak.fill_none(ak.min(jets.deltaR(hadrons), axis=2), np.inf)))
    with h5py.File("jets.h5") as file:
        columns = {name: file[name][()] for name in file}
    assert ak.any(is_charged_pileup)
    assert not (columns["constituent_vertex"] * columns["constituent_charge"]).any()
    assert columns["groomed_mass"] == pytest.approx(
        ak.flatten(groomed.jets.mass).to_list(), abs=1e-4
    )
    leading_pt = ak.flatten(ak.max(groomed.constituents.pt, axis=2)).to_list()
    assert columns["constituent_pt"][:, 0] == pytest.approx(leading_pt)
    assert set(columns["label"][distances < 0.7]) == {1}
    assert set(columns["label"][distances > 0.9]) == {0}

    monkeypatch.setattr("sys.argv", ["example", "jets.h5"])
    runpy.run_path(str(ROOT / "examples" / "train_on_jets.py"))
    assert float(re.search(r"AUC (\S+)", capsys.readouterr().out)[1]) > 0.7
