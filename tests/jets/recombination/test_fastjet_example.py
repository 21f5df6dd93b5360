"""examples/from_fastjet.py against the FastJet script that it translates."""

import runpy
from pathlib import Path

import fastjet
import numpy as np

from tests.support.events import build_synthetic_event

EXAMPLE_PATH = Path(__file__).parents[3] / "examples/from_fastjet.py"


def run_fastjet_script(events):
    for event_index, rows in enumerate(events):
        particles = [fastjet.PseudoJet(*row) for row in rows.tolist()]
        antikt = fastjet.JetDefinition(fastjet.antikt_algorithm, 1.0)
        sequence = fastjet.ClusterSequence(particles, antikt)
        for jet in fastjet.sorted_by_pt(sequence.inclusive_jets(20.0)):
            kt = fastjet.JetDefinition(fastjet.kt_algorithm, 1.5)
            subjet_sequence = fastjet.ClusterSequence(list(jet.constituents()), kt)
            subjets = fastjet.sorted_by_pt(subjet_sequence.exclusive_jets_up_to(2))
            substructure = (
                len(jet.constituents()),
                subjets[0].pt(),
                subjet_sequence.exclusive_dmerge(1) ** 0.5,
            )
            yield event_index, jet.pt(), jet.rap(), jet.m(), *substructure


def test_example_output_matches_fastjet_script(tmp_path, monkeypatch, capsys):
    events = [build_synthetic_event(np.random.default_rng(seed), 150) for seed in range(4)]
    path = tmp_path / "events.txt"
    with path.open("w") as file:
        for rows in events:
            np.savetxt(file, rows, footer="END", comments="#")
    monkeypatch.setattr("sys.argv", [str(EXAMPLE_PATH), str(path)])
    runpy.run_path(str(EXAMPLE_PATH))
    actual = np.loadtxt(capsys.readouterr().out.splitlines(), skiprows=1)
    np.testing.assert_allclose(actual, list(run_fastjet_script(events)), rtol=1e-5)
