import json
from dataclasses import replace

import numpy as np
import pytest

from jetanneal.studies.higgs import analysis
from jetanneal.studies.higgs.methods import BASIC, compute_predictions
from jetanneal.studies.higgs.samples import build_samples

pytest.importorskip("pythia8mc")


@pytest.fixture(scope="module")
def samples():
    return build_samples(300, seed=3)


def test_report_and_figures_match_results(
    run_command, tmp_path, samples, monkeypatch, saved_figures
):
    monkeypatch.setattr(analysis, "build_samples", lambda *_: samples)
    assert run_command("study", "higgs", "-o", tmp_path, "--events", 300).code == 0
    results = json.loads((tmp_path / "results.json").read_text())
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert report.count("<img") == len(list(tmp_path.glob("*.png"))) == 7
    assert results["real_signal_share"] == pytest.approx(0.011, rel=0.15)
    assert len(results["methods"]) == 4

    metrics = results["methods"]["extended set, annealing jets"]["k-means, ours"]
    signal_efficiency, background_efficiency = (
        metrics["efficiency"][0],
        metrics["background_efficiency"][0],
    )
    assert metrics["accuracy"][0] == pytest.approx((signal_efficiency + background_efficiency) / 2)
    assert metrics["purity"][0] == pytest.approx(
        signal_efficiency / (signal_efficiency + 1 - background_efficiency)
    )
    assert metrics["accuracy"][0] > 0.8
    assert f"<td>{100 * metrics['accuracy'][0]:.1f} ± " in report

    scan_axes = saved_figures["purity-against-cut"].axes
    for ax, scans in zip(scan_axes, results["cut_scans"].values(), strict=True):
        balanced, weighted = scans["equal_classes"], scans["real_cross_sections"]
        expected_curves = balanced["efficiency"], balanced["purity"], weighted["purity"]
        for line, expected in zip(ax.lines, expected_curves, strict=True):
            np.testing.assert_allclose(line.get_data(), (balanced["cuts"], expected))
    (ranking_ax,) = saved_figures["f-ranking"].axes
    names = [label.get_text() for label in ranking_ax.get_xticklabels()]
    heights = {names[round(bar.get_center()[0])]: bar.get_height() for bar in ranking_ax.patches}
    assert heights == pytest.approx(results["f_values"])
    accuracy_ax = saved_figures["methods"].axes[0]
    assert [bar.lines[0].get_xdata()[0] for bar in accuracy_ax.containers] == [
        results["methods"][f"{variables}, Durham jets"][label.get_text()]["accuracy"][0]
        for label in accuracy_ax.get_yticklabels()
        for variables in ("17 variables", "extended set")
    ]


def test_events_are_preselected_weighted_and_used_once(samples):
    training_events, test_events, statistics_by_process = samples
    thrusts = np.concatenate(
        [events.build_matrix(*BASIC)[:, 0] for events in (training_events, test_events)]
    )
    assert len(np.unique(thrusts)) == 900
    assert (training_events.is_signal.sum(), test_events.is_signal.sum()) == (150, 300)
    assert np.min(test_events.variables["Durham"].y34) > 0.004
    assert np.min(test_events.variables["Durham"].Evis) > 240
    assert np.array_equal(
        test_events.variables["Durham"].Evis, test_events.variables["annealing"].Evis
    )
    for process, femtobarn in {"HZ": 65.7, "WW": 4730, "ZZ": 321, "qq": 880}.items():
        assert test_events.femtobarn[test_events.process == process].sum() == pytest.approx(
            femtobarn, rel=0.25
        )
    assert statistics_by_process["qq"]["preselected"] == pytest.approx(0.11, abs=0.03)


def test_scores_are_independent_of_other_test_events_and_labels(samples):
    training_events, test_events, _ = samples
    subset = {jets: records[::7] for jets, records in test_events.variables.items()}
    full_predictions, subset_predictions = (
        compute_predictions(training_events, test_events),
        compute_predictions(training_events, replace(test_events, variables=subset, process=None)),
    )
    for feature_set, predictions_by_method in full_predictions.items():
        for method, prediction in predictions_by_method.items():
            assert subset_predictions[feature_set][method].scores == pytest.approx(
                prediction.scores[::7]
            )


def test_training_count_below_minimum_is_rejected(run_command, tmp_path):
    outcome = run_command("study", "higgs", "-o", tmp_path, "--events", 10)
    assert "--events must be at least 300" in outcome.err
