import json

import awkward as ak
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm

import jetanneal as ja
from jetanneal.studies.resonances.analysis import EVENT_FRACTIONS
from jetanneal.studies.resonances.observables import FILTER, UNCORRECTED, compute_observables
from jetanneal.studies.resonances.peaks import FRACTIONS, build_peak_statistic
from jetanneal.studies.resonances.samples import PileupLibrary
from tests.support.events import (
    build_massless_particles,
    build_synthetic_events,
    convert_to_awkward,
)


def measure_peak(masses, weights=None):
    masses = np.asarray(masses)[:, np.newaxis]
    weights = np.ones(len(masses)) if weights is None else weights
    return build_peak_statistic(masses)(masses, weights)[:, 0]


@pytest.mark.parametrize("position", [0.8, 1.2])
@pytest.mark.parametrize("dijet_fraction", [1, 0.8])
def test_width_of_gaussian_peak_matches_formula(position, dijet_fraction):
    masses = np.full(10_000, np.nan)
    count = int(dijet_fraction * len(masses))
    masses[-count:] = norm.ppf((np.arange(count) + 0.5) / count, position, 0.05)
    sizes = [2 * 0.05 * norm.ppf((1 + f / dijet_fraction) / 2) / f for f in FRACTIONS]
    expected = np.mean(sizes) / min(position, 1), position
    assert measure_peak(masses) == pytest.approx(expected, rel=2e-3)


def test_event_weights_equal_repetition():
    rng = np.random.default_rng(0)
    masses, counts = rng.normal(1, 0.1, 200), rng.integers(1, 4, 200)
    expected = measure_peak(np.repeat(masses, counts))
    assert measure_peak(masses, counts.astype(float)) == pytest.approx(expected, rel=0.01)


def test_peak_is_undefined_if_most_events_have_no_dijet():
    assert np.isnan(measure_peak([1, 1.1, *[np.nan] * 8])).all()


def test_overlay_keeps_hard_event_and_rotates_each_collision_rigidly():
    hard_events = build_synthetic_events(50, 10)
    collision = build_massless_particles(np.array([1.0, 2.0]), [0.5, -1], [0, 1])
    library = PileupLibrary(convert_to_awkward([collision]))
    events = library.overlay_collisions(hard_events, 20, np.random.default_rng(0))
    hard_mask = ak.local_index(events) < ak.num(hard_events)
    assert events[hard_mask].tolist() == hard_events.tolist()
    first, second = (ak.flatten(events[~hard_mask][:, start::2]) for start in (0, 1))
    assert len(first) == pytest.approx(50 * 20, rel=0.1)
    np.testing.assert_allclose(
        [first.pt, second.eta, second.deltaphi(first)], [[1], [-1], [1]] * np.ones(len(first))
    )
    assert abs(np.mean(np.exp(1j * np.asarray(first.phi)))) < 0.1


def test_observables_match_direct_clustering():
    hard_events, library = (
        build_synthetic_events(4, 60),
        PileupLibrary(build_synthetic_events(5, 8)),
    )
    observables = compute_observables(hard_events, library, 0, np.random.default_rng(0))
    definition = ja.AntiKt(0.4, min_pt=5)
    true_jets = ja.cluster(hard_events, definition).jets
    jets = ja.cluster(hard_events, definition, pileup=ja.AnnealingFilter(4)).jets
    key = FILTER, "anti-kt, R = 0.4"
    np.testing.assert_allclose(observables.masses[key], (jets[:, 0] + jets[:, 1]).mass)
    expected_shifts = ak.to_numpy(jets.pt[:, :2] - true_jets.pt[:, :2])
    np.testing.assert_allclose(observables.pt_shifts[key], expected_shifts, atol=1e-9)


def test_report_shows_effect_of_pileup_and_of_correction(run_command, tmp_path, monkeypatch):
    pytest.importorskip("pythia8mc")
    saved_figures = {}

    def record_figure(figure, path, **_options):
        saved_figures[path.stem] = figure
        path.touch()

    # Rendering the figures and clustering 200 collisions would take most of the time.
    monkeypatch.setattr(Figure, "savefig", record_figure)
    monkeypatch.delitem(EVENT_FRACTIONS, 200)
    outcome = run_command("study", "resonances", "-o", tmp_path, "--events", 20)
    assert outcome.code == 0, outcome.err
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == len(saved_figures) == 3
    results = json.loads((tmp_path / "results.json").read_text())["collisions"]
    samples = [sample for by_name in results.values() for sample in by_name.values()]
    for ax, sample in zip(saved_figures["widths"].axes, samples, strict=True):
        (curve,) = (bars for bars in ax.containers if bars.get_label() == FILTER)
        radii = [name for name in sample["methods"][FILTER] if name.startswith("anti-kt, R")]
        expected = [sample["methods"][FILTER][name]["width"][0] for name in radii]
        assert curve.lines[0].get_ydata().tolist() == pytest.approx(expected)
    without_pileup, with_pileup = (
        results[count]["quarks, 2 TeV"]["methods"] for count in ("0", "60")
    )
    assert without_pileup[UNCORRECTED]["annealing, rejoined"]["peak"][0] == pytest.approx(
        1, abs=0.05
    )
    assert 35 < with_pileup[UNCORRECTED]["anti-kt, R = 0.4"]["pt_shift"][0] < 80
    assert abs(with_pileup[FILTER]["anti-kt, R = 0.4"]["pt_shift"][0]) < 20


def test_too_few_events_is_an_error(run_command, tmp_path):
    outcome = run_command("study", "resonances", "-o", tmp_path / "report", "--events", 3)
    assert outcome.code != 0
    assert "must be at least 20" in outcome.err
    assert not (tmp_path / "report").exists()
