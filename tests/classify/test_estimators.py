import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from jetanneal.classify import (
    DivisiveClassifier,
    KMeansClassifier,
    LinearCutClassifier,
    PeanoClassifier,
)

CLUSTERING_CLASSIFIERS = [DivisiveClassifier, KMeansClassifier, PeanoClassifier]
ALL_CLASSIFIERS = [*CLUSTERING_CLASSIFIERS, LinearCutClassifier]


def sample_two_gaussians(event_count, seed=0):
    """Unit Gaussians at -1 and 1 along the first of three axes: the log-odds are 2 x."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, event_count)
    X = rng.normal(size=(event_count, 3))
    X[:, 0] += 2 * y - 1
    return X, y


@parametrize_with_checks([classifier_class() for classifier_class in ALL_CLASSIFIERS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classifier_class", ALL_CLASSIFIERS)
@pytest.mark.parametrize("load_dataset", [datasets.load_digits, datasets.load_breast_cancer])
def test_accuracy_on_unscaled_datasets(classifier_class, load_dataset):
    X, X_test, y, y_test = train_test_split(*load_dataset(return_X_y=True), random_state=1)
    assert classifier_class().fit(X, y).score(X_test, y_test) > 0.94
    assert classifier_class(**classifier_class.ORIGINAL).fit(X, y).score(X_test, y_test) > 0.4


@pytest.mark.parametrize("classifier_class", CLUSTERING_CLASSIFIERS)
def test_learned_metric_ignores_noise_units_and_outliers(classifier_class):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 8))
    y = abs(X[:, 3]) < 0.67
    X = X * np.logspace(-30, 30, 8) + [0, 0, 0, 1e3, 0, 0, 0, 0]
    X[::500, 3] = 1e20
    assert classifier_class().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.96


@pytest.mark.parametrize("classifier_class", CLUSTERING_CLASSIFIERS)
def test_duplicate_rows_predict_class_fractions(classifier_class):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (8000, 2))
    y = rng.random(8000) < np.where(X[:, 0] == X[:, 1], 0.9, 0.2)
    probabilities = classifier_class().fit(X, y).predict_proba([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert probabilities[:, 1] == pytest.approx([0.9, 0.2, 0.2, 0.9], abs=0.04)


@pytest.mark.parametrize("classifier_class", ALL_CLASSIFIERS)
@pytest.mark.parametrize("signal_weight", [1, 0.02])
def test_probabilities_match_weighted_posterior(classifier_class, signal_weight):
    X, y = sample_two_gaussians(8000)
    model = classifier_class().fit(X, y, sample_weight=np.where(y, signal_weight, 1) * 1e-6)
    X_test = sample_two_gaussians(1000, seed=1)[0]
    expected = 1 / (1 + np.exp(-2 * X_test[:, 0]) / signal_weight)
    assert abs(model.predict_proba(X_test)[:, 1] - expected).mean() < 0.04


@pytest.mark.parametrize("classifier_class", ALL_CLASSIFIERS)
def test_negative_weights_subtract(classifier_class):
    X, y = sample_two_gaussians(4000)
    rng = np.random.default_rng(1)
    cancelling_events = rng.normal(size=(6000, 3)) * 0.5 - [1.5, 0, 0]
    X, y = np.r_[X, cancelling_events], np.r_[y, np.ones(6000, int)]
    weights = np.r_[np.ones(4000), np.tile([0.5, -0.5], 3000)]
    probabilities = classifier_class().fit(X, y, weights).predict_proba(cancelling_events)
    assert probabilities.min() >= 0
    assert np.median(probabilities[:, 1]) < 0.3
    assert (
        np.median(classifier_class().fit(X, y, abs(weights)).predict_proba(cancelling_events)[:, 1])
        > 0.6
    )


@pytest.mark.parametrize("classifier_class", CLUSTERING_CLASSIFIERS)
def test_scores_depend_on_seed_but_not_on_threads_or_row_order(classifier_class):
    X, y = sample_two_gaussians(5000)
    expected = classifier_class(threads=1).fit(X, y).predict_proba(X)
    model = classifier_class(threads=3).fit(X[::-1], y[::-1])
    assert np.array_equal(model.predict_proba(X), expected)
    assert np.array_equal(model.predict_proba(X[4500:4501]), expected[4500:4501])
    assert not np.array_equal(classifier_class(random_state=1).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("classifier_class", ALL_CLASSIFIERS)
@pytest.mark.parametrize("original", [False, True])
def test_constant_variables_give_the_class_fractions(classifier_class, original):
    model = classifier_class(**classifier_class.ORIGINAL) if original else classifier_class()
    model.fit(np.full((8, 2), 0.1), [0, 1, 1, 1] * 2)
    probabilities = model.predict_proba([[0.1, 0.1], [1e90, -1e90]])
    assert np.isfinite(probabilities).all()
    assert model.predict([[0.1, 0.1]]) == [1]


def test_pipeline_supports_grid_search():
    pipeline = make_pipeline(StandardScaler(), KMeansClassifier(metric="raw", supervised=False))
    search = GridSearchCV(pipeline, {"kmeansclassifier__n_clusters": [1, 20]}, cv=2)
    assert search.fit(*sample_two_gaussians(400)).best_params_ == {
        "kmeansclassifier__n_clusters": 20
    }


@pytest.mark.parametrize(
    "build_table",
    [dict, ak.Array, pa.table, pd.DataFrame, lambda c: pd.DataFrame(c).to_records(False)],
)
def test_columns_are_selected_by_name(build_table):
    X, y = sample_two_gaussians(100)
    a, b, c = X.T.copy()
    model = LinearCutClassifier().fit(build_table({"a": a, "b": b, "c": c}), y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    shuffled = build_table({"c": c, "note": ["text"] * 100, "a": a, "b": b})
    assert np.array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(ValueError, match="missing column 'b'; there are a, c"):
        model.predict(build_table({"a": a, "c": c}))


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ([[1.0], [np.nan]], [0, 1], None, "variable 0 is NaN or None in row 1; 1 of 2 rows"),
        (np.ma.masked_equal([[1.0], [2.0]], 2), [0, 1], None, "variable 0 is NaN or None"),
        (ak.Array([{"T": 1.0}, {"T": None}]), [0, 1], None, "'T' is NaN or None in row 1"),
        (ak.Array([{"T": 1.0}, None]), [0, 1], None, "'T' is NaN or None in row 1"),
        ({"T": [1, np.inf]}, [0, 1], None, "'T' is infinite in row 1"),
        ({"T": ["a", "b"]}, [0, 1], None, "column 'T' must contain one number per row"),
        (ak.Array({"pt": [[1], [2, 3]]}), [0, 1], None, "column 'pt' must contain one number"),
        ({"T": []}, [], None, "no events"),
        ([[1], [2]], ["s", "s"], None, "only one class, 's'"),
        ([[1], [2]], ["s", "b"], [1, 0], "only one class, 's'"),
        ([[1], [2]], ["s", None], None, "label of row 1 is NaN or None"),
        ([[1], [2]], [0, np.nan], None, "label of row 1 is NaN or None"),
        ([[1], [2]], [0, 1, 1], None, "expected 2 labels, one for each row, got 3"),
        ([[1], [2]], [0, 1], [1, np.nan], "sample_weight is NaN, None or infinite in row 1"),
        ([[1], [2]], [0, 1], [1, -1], "positive sum for class 1"),
        (np.ones((300, 1)), np.arange(300), None, "300 classes in y exceed the limit"),
        (np.ones((2, 2001)), [0, 1], None, "2,001 variables in X exceed the limit"),
    ],
)
def test_invalid_data_raises_value_error(X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        PeanoClassifier().fit(X, y, weights)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DivisiveClassifier(0), "n_trees must be at least 1"),
        (DivisiveClassifier(poles="far"), "poles must be one of"),
        (KMeansClassifier(distance="cosine"), "distance must be one of"),
        (PeanoClassifier(metric="nca"), "metric must be one of"),
        (PeanoClassifier(n_neighbors=0), "n_neighbors must be at least 1"),
        (LinearCutClassifier([1, 2]), "2 coefficients for 3 variables"),
    ],
)
def test_invalid_parameters_raise_value_error(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*sample_two_gaussians(20))


@pytest.mark.parametrize("classifier_class", ALL_CLASSIFIERS)
@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (-1e12, 0.1), (1e9, 1e-3)])
def test_accuracy_is_independent_of_variable_offset(classifier_class, offset, scale):
    (X, y), (X_test, y_test) = sample_two_gaussians(2_000), sample_two_gaussians(2_000, seed=1)
    model = classifier_class().fit(scale * X + offset, y)
    assert model.score(scale * X_test + offset, y_test) > 0.81  # the optimum is 0.84


@pytest.mark.parametrize("classifier_class", ALL_CLASSIFIERS)
@pytest.mark.parametrize("scale", [2.0**1023, 2.0**-1000])
def test_fit_is_independent_of_weight_scale(classifier_class, scale):
    X, y = sample_two_gaussians(300)
    weights = np.linspace(0.5, 1.5, len(y))
    expected = classifier_class().fit(X, y, weights).predict_proba(X)
    actual = classifier_class().fit(X, y, scale * weights).predict_proba(X)
    np.testing.assert_array_equal(actual, expected)


def test_rows_beyond_one_range_width_are_flagged():
    model = LinearCutClassifier().fit([[0, 300], [1, 300], [2, 300]], [0, 1, 1])
    rows = [[-2, 300], [4, 300 + 1e-9], [-2.1, 300], [4.1, 300], [1, 240]]
    assert model.flag_out_of_range(rows).tolist() == [False, False, True, True, True]
