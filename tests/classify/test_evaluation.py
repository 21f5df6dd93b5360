import numpy as np
import pytest
from sklearn.feature_selection import f_classif
from sklearn.metrics import accuracy_score, precision_recall_curve, precision_score, recall_score

from jetanneal.classify import efficiency_and_purity, rank_variables, scan_cut


def test_ranking_matches_anova_f_test():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 500)
    X = rng.normal(size=(500, 3)) + np.outer(y, [0.2, 1, 0])
    ranking = rank_variables({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "d": np.full(500, 0.1)}, y)
    assert list(ranking) == ["b", "a", "c", "d"]
    assert [ranking[name] for name in "abcd"] == pytest.approx([*f_classif(X, y)[0], 0])
    weights = np.where(y < 2, 1e-3, 0)
    assert rank_variables(X, y, weights) == pytest.approx(rank_variables(X[y < 2], y[y < 2]))


def test_efficiency_and_purity_are_recall_and_precision():
    rng = np.random.default_rng(0)
    y_true, y_pred = rng.choice(["hz", "ww", "zz"], (2, 300))
    weights = rng.random(300)
    scores = efficiency_and_purity(y_true, y_pred, weights)
    options = {"average": None, "sample_weight": weights}
    assert scores.efficiency == pytest.approx(recall_score(y_true, y_pred, **options))
    assert scores.purity == pytest.approx(precision_score(y_true, y_pred, **options))
    assert scores.accuracy == pytest.approx(accuracy_score(y_true, y_pred, sample_weight=weights))


def test_errors_match_standard_deviation_of_repeated_experiments():
    rng = np.random.default_rng(0)

    def run_experiment():
        y_true = rng.random(400) < 0.3
        y_pred = y_true ^ (rng.random(400) < 0.2)
        scores = efficiency_and_purity(y_true, y_pred, rng.exponential(size=400) * (3 - y_true))
        values = [*scores.efficiency, *scores.purity, scores.accuracy]
        return values, [*scores.efficiency_error, *scores.purity_error, scores.accuracy_error]

    values, errors = zip(*(run_experiment() for _ in range(500)), strict=True)
    assert np.mean(errors, axis=0) == pytest.approx(np.std(values, axis=0), rel=0.1)


def test_purity_is_nan_for_unpredicted_class():
    scores = efficiency_and_purity(["s", "b", "b", "b"], ["b"] * 4)
    assert np.isnan(scores.purity[1])
    assert str(scores).splitlines()[1:3] == [
        "b           100.0 ± 0.0 %    75.0 ± 21.7 %",
        "s             0.0 ± 0.0 %        undefined",
    ]


def test_scan_cut_matches_precision_recall_curve():
    rng = np.random.default_rng(0)
    is_signal, weights = rng.random(300) < 0.4, rng.random(300)
    values = (rng.normal(size=300) + is_signal).round(1)
    purity, efficiency, cuts = precision_recall_curve(is_signal, values, sample_weight=weights)
    scan = scan_cut(is_signal, values, weights)
    assert scan.cuts == pytest.approx(cuts)
    assert scan.purity == pytest.approx(purity[:-1])
    assert scan.efficiency == pytest.approx(efficiency[:-1])

    explicit_scan = scan_cut(is_signal, values, weights, cuts=[0.55, 99])
    expected = efficiency_and_purity(is_signal, values >= 0.55, weights)
    assert explicit_scan.purity_error[0] == pytest.approx(expected.purity_error[1])
    assert explicit_scan.efficiency_error[0] == pytest.approx(expected.efficiency_error[1])
    assert explicit_scan.background_efficiency == pytest.approx([1 - expected.efficiency[0], 0])
    assert np.isnan(explicit_scan.purity[1])


def test_invalid_arguments_raise_value_error():
    with pytest.raises(ValueError, match="is_signal must be true or false"):
        scan_cut(["s", "b"], [1, 2])
    with pytest.raises(ValueError, match="must both be strings or both be numbers"):
        efficiency_and_purity(["0", "1"], [0, 1])
    with pytest.raises(ValueError, match="only one class"):
        rank_variables([[1], [2]], [0, 0])


@pytest.mark.parametrize("weight", [1e308, 1e-300])
def test_metrics_are_independent_of_weight_scale(weight):
    labels, values = np.array([0, 0, 0, 1, 1, 1]), np.array([1.0, 2, 5, 3, 6, 7])

    def compute_metrics(weights):
        scores = efficiency_and_purity(labels, (values > 4).astype(int), weights)
        f_statistic = rank_variables(values[:, None], labels, weights)[0]
        return [scores.accuracy_error, f_statistic, *scan_cut(labels, values, weights).purity]

    assert compute_metrics(np.full(6, weight)) == pytest.approx(compute_metrics(None))
