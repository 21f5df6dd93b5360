"""Conventions that only FastJet and its plugins define."""

import awkward as ak
import fastjet
import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import build_synthetic_events, convert_to_awkward
from tests.support.fastjet_oracle import (
    build_fastjet_definition,
    find_differing_events,
    find_differing_plugin_events,
    split_into_rows,
)

PP_SCHEMES = ["E", "pt", "pt2", "Et", "WTA"]


def build_events_with_scaled_energies(min_factor, max_factor):
    rng, events = np.random.default_rng(0), split_into_rows(build_synthetic_events(30, 60))
    for rows in events:
        rows[:5, 2] = 0  # FastJet's rapidity is then positive for E < pT
        rows[:, 3] = np.linalg.norm(rows[:, :3], axis=1) * rng.uniform(
            min_factor, max_factor, len(rows)
        )
    return events


@pytest.mark.parametrize("scheme", PP_SCHEMES)
def test_y_merge_and_y_cut_match_fastjet_for_massive_particles(scheme):
    events, y_cut = build_events_with_scaled_energies(1, 1.2), 2e-4
    definition = ja.Kt(1.0, y_cut=y_cut, recombination=scheme)
    result = ja.cluster(events, definition)
    for rows, jets, y_merge in zip(events, result.jets, result.history.y_merge(3), strict=True):
        particles = [fastjet.PseudoJet(*row) for row in rows.tolist()]
        sequence = fastjet.ClusterSequence(particles, build_fastjet_definition(definition))
        assert y_merge == pytest.approx(sequence.exclusive_ymerge(3), rel=1e-9)
        assert len(jets) == sequence.n_exclusive_jets_ycut(y_cut)


@pytest.mark.parametrize("min_factor", [0.999, 0.9, 0.3])
@pytest.mark.parametrize(
    "definition",
    [
        *[ja.AntiKt(0.6, recombination=scheme) for scheme in PP_SCHEMES],
        ja.Kt(0.6, recombination="WTA"),
        ja.CambridgeAachen(0.6, recombination="WTA"),
    ],
    ids=repr,
)
def test_jets_match_fastjet_for_energies_below_momenta(definition, min_factor):
    events = convert_to_awkward(build_events_with_scaled_energies(min_factor, 1))
    assert len(find_differing_events(events, definition)) == 0


@pytest.mark.parametrize("min_factor", [0.999, 0.9])
@pytest.mark.filterwarnings("ignore:dcut and exclusive jets")
def test_ee_winner_takes_all_matches_fastjet_for_energies_below_momenta(min_factor):
    events = convert_to_awkward(build_events_with_scaled_energies(min_factor, 1))
    assert len(find_differing_events(events, ja.Durham(n_jets=3, recombination="WTA"))) == 0


@pytest.mark.parametrize(
    ("definition", "particle_count"),
    [
        (ja.Valencia(1.2, 1, 0.8, n_jets=4), 80),
        (ja.Valencia(0.7, 0.5, 1.5, n_jets=2), 80),
        (ja.Valencia(1.0, -1, -0.5, n_jets=6), 80),
        (ja.VariableR(30, 0.02, 0.4), 100),
        (ja.VariableR(20, 0.2, 1.5, min_pt=5), 800),
    ],
    ids=repr,
)
def test_constituents_match_plugin(definition, particle_count):
    events = build_synthetic_events(40, particle_count)
    assert len(find_differing_plugin_events(events, definition)) == 0


@pytest.mark.parametrize(
    "definition",
    [
        ja.Durham(n_jets=8, min_energy=20),
        ja.Jade(y_cut=1e-3, min_energy=20),
        ja.Cambridge(1e-4, min_energy=20),
        ja.EEGenKt(0.4, -1, min_energy=20),
        ja.Valencia(0.5, 1, 1, min_pt=1, min_energy=20),
    ],
    ids=repr,
)
def test_min_energy_removes_the_softest_jets(definition):
    events = build_synthetic_events(20, 60)
    uncut = ja.cluster(events, type(definition)(**vars(definition) | {"min_energy": 0}))
    result, jet_mask = ja.cluster(events, definition), uncut.jets.E >= 20
    assert 0 < ak.sum(jet_mask) < ak.count(jet_mask)
    assert result.jets.tolist() == uncut.jets[jet_mask].tolist()
    expected_labels = ak.where(uncut.labels < ak.sum(jet_mask, axis=1), uncut.labels, -1)
    assert result.labels.tolist() == expected_labels.tolist()


def test_history_keeps_or_replaces_min_energy():
    events = build_synthetic_events(5, 60)
    history = ja.cluster(events, ja.EEGenKt(0.5, 1, min_energy=20)).history
    for result, cuts in [
        (history.exclusive(n_jets=9), {"n_jets": 9, "min_energy": 20}),
        (history.exclusive(n_jets=9, min_energy=0), {"n_jets": 9}),
        (history.inclusive(min_energy=5), {"min_energy": 5}),
    ]:
        assert result == ja.cluster(events, ja.EEGenKt(0.5, 1, **cuts))
    with pytest.raises(ValueError, match="Kt has no parameter min_energy"):
        ja.cluster(events, ja.Kt(0.5)).history.inclusive(min_energy=5)


@pytest.mark.parametrize(
    ("build_definition", "message"),
    [
        (lambda: ja.Valencia(0, 1, 1), "R must be above 0"),
        (lambda: ja.Valencia(1, 1, np.nan), "gamma must be finite"),
        (lambda: ja.Valencia(1, 1, 1, n_jets=2, y_cut=0.1), "mutually exclusive"),
        (lambda: ja.VariableR(0, 0.1, 1), "rho must be above 0"),
        (lambda: ja.VariableR(30, 0.5, 0.4), "min_radius=0.5 exceeds max_radius=0.4"),
        (lambda: ja.Durham(n_jets=2, min_energy=-1), "min_energy must be at least 0"),
    ],
)
def test_invalid_parameters_raise_value_error(build_definition, message):
    with pytest.raises(ValueError, match=message):
        build_definition()
