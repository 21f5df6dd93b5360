"""Each method as published, against a naive version or scikit-learn."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import StandardScaler

from jetanneal.classify import (
    DivisiveClassifier,
    KMeansClassifier,
    LinearCutClassifier,
    PeanoClassifier,
    peano_curve,
)
from jetanneal.classify.simd_layouts import transpose_to_blocks
from jetanneal.kernels.simd import LANES_64


def sample_gaussian_blobs(event_count, variable_count, class_count=2, seed=0):
    """Training rows, their labels and test rows."""
    rng = np.random.default_rng(seed)
    y = np.arange(2 * event_count) % class_count
    X = (
        rng.normal(size=(2 * event_count, variable_count))
        + rng.normal(size=(class_count, variable_count))[y]
    )
    X = X * rng.uniform(0.1, 10, variable_count) + 5
    return X[:event_count], y[:event_count], X[event_count:]


def predict_divisive_naively(X, y, event, depth):
    if depth == 0 or len(X) == 1:
        return y.mean()
    poles = X[list(np.unravel_index(cdist(X, X).argmax(), (len(X), len(X))))]
    same_side_mask = cdist(X, poles).argmin(axis=1) == cdist([event], poles).argmin()
    return predict_divisive_naively(X[same_side_mask], y[same_side_mask], event, depth - 1)


@pytest.mark.parametrize(("variable_count", "depth"), [(1, 3), (3, 10), (17, 4), (40, 10)])
def test_divisive_splits_at_the_two_most_distant_events(variable_count, depth):
    X, y, X_test = sample_gaussian_blobs(120, variable_count)
    model = DivisiveClassifier(**DivisiveClassifier.ORIGINAL | {"max_depth": depth}).fit(X, y)
    scale = StandardScaler().fit(X).transform
    expected = [predict_divisive_naively(scale(X), y, event, depth) for event in scale(X_test)]
    assert model.predict_proba(X_test)[:, 1] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
def test_supervised_k_means_is_the_nearest_class_centroid(distance):
    X, y, X_test = sample_gaussian_blobs(303, 5, class_count=3)
    model = KMeansClassifier(**KMeansClassifier.ORIGINAL, distance=distance).fit(X, y)
    scale = StandardScaler().fit(X).transform
    expected = NearestCentroid(metric=distance).fit(scale(X), y).predict(scale(X_test))
    assert np.array_equal(model.predict(X_test), expected)


def test_unsupervised_k_means_ends_at_a_fixed_point_of_lloyds_algorithm():
    X, y, _ = sample_gaussian_blobs(500, 4)
    options = KMeansClassifier.ORIGINAL | {"n_clusters": 7, "supervised": False}
    centroids = KMeansClassifier(**options).fit(X, y).centroids_[0]
    reference = KMeans(7, init=centroids, n_init=1).fit(StandardScaler().fit_transform(X))
    assert reference.cluster_centers_ == pytest.approx(centroids, abs=1e-5)


def convert_to_integers(words):
    return [
        sum(w * peano_curve.WORD_BASE**k for k, w in enumerate(word[::-1]))
        for word in words.T.tolist()
    ]


def compute_integer_positions(points, word_count=1, transforms=None):
    if transforms is None:
        transforms = np.eye(points.shape[1], points.shape[1] + 1)[np.newaxis]
    words = peano_curve.compute_curve_positions(
        transpose_to_blocks(points, LANES_64, float), transforms, word_count
    )
    return convert_to_integers(words[0, :, : len(points)])


def compute_reference_point(position, digit_count, axis_count):
    """Peano's definition of the map from a position to a point."""
    digits = [position // 3**k % 3 for k in reversed(range(digit_count))]
    point = [0.0] * axis_count
    for digit_index, digit in enumerate(digits):
        other_axes_sum = sum(
            digits[k] for k in range(digit_index) if k % axis_count != digit_index % axis_count
        )
        point[digit_index % axis_count] += (2 - digit if other_axes_sum % 2 else digit) / 3 ** (
            digit_index // axis_count + 1
        )
    return point


@pytest.mark.parametrize(("axis_count", "levels"), [(1, 4), (2, 3), (3, 2), (4, 2), (7, 1)])
def test_curve_visits_every_cell_once_in_unit_steps(axis_count, levels):
    cells = np.array(list(itertools.product(range(3**levels), repeat=axis_count)))
    positions_per_cell = 3 ** (peano_curve.DIGITS_PER_WORD - axis_count * levels)
    cell_ranks = [
        position // positions_per_cell
        for position in compute_integer_positions((cells + 0.5) / 3**levels)
    ]
    assert sorted(cell_ranks) == list(range(len(cells)))
    assert (abs(np.diff(cells[np.argsort(cell_ranks)], axis=0)).sum(axis=1) == 1).all()


@pytest.mark.parametrize("axis_count", [2, 6, 17, 64])
def test_reference_definition_inverts_curve_positions(axis_count):
    points = np.random.default_rng(0).random((3, axis_count), np.float32)
    word_count = peano_curve.compute_word_count(axis_count)
    for point, position in zip(points, compute_integer_positions(points, word_count), strict=True):
        decoded_point = compute_reference_point(
            position, word_count * peano_curve.DIGITS_PER_WORD, axis_count
        )
        assert decoded_point == pytest.approx(point, abs=3**-6)


@pytest.mark.parametrize(("variable_count", "k"), [(1, 1), (2, 5), (17, 4), (60, 7), (3, 150)])
def test_single_curve_finds_exact_neighbours(variable_count, k):
    X, y, X_test = sample_gaussian_blobs(150, variable_count)
    if variable_count == 60:  # positions then differ only in their less significant words
        X[:, :45] = X_test[:, :45] = 0
    model = PeanoClassifier(**PeanoClassifier.ORIGINAL | {"n_neighbors": k}).fit(X, y)
    word_count = peano_curve.compute_word_count(variable_count)

    def compute_row_positions(rows):
        return compute_integer_positions(model._embed_rows(rows), word_count, model.transforms_)

    training_positions = compute_row_positions(X)
    expected = [
        y[sorted(range(len(X)), key=lambda i: abs(training_positions[i] - t))[:k]].mean()
        for t in compute_row_positions(X_test)
    ]
    assert model.predict_proba(X_test)[:, 1] == pytest.approx(expected, abs=0.03)
    unit_coordinates = model.transforms_[0] @ np.vstack([model._embed_rows(X).T, np.ones(len(X))])
    assert (unit_coordinates.min(), unit_coordinates.max()) == pytest.approx((0, 1), abs=1e-6)


def test_fisher_matches_lda_and_cut_maximises_accuracy():
    X, y, _ = sample_gaussian_blobs(200, 2, seed=3)
    model = LinearCutClassifier(**LinearCutClassifier.ORIGINAL).fit(X, y)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).coef_
    assert model.coef_ == pytest.approx(expected, rel=1e-6)
    distances = X @ model.coef_[0]
    assert model.score(X, y) == max(np.mean((distances >= cut) == y) for cut in distances)


def test_fisher_with_many_classes_is_discriminant_analysis():
    X, y, X_test = sample_gaussian_blobs(200, 4, class_count=3)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X_test)
    actual = LinearCutClassifier("fisher").fit(X, y).predict_proba(X_test)
    assert actual == pytest.approx(expected, abs=1e-6)


def test_default_direction_matches_logistic_regression():
    X, y, X_test = sample_gaussian_blobs(300, 4, class_count=3)
    scale = StandardScaler().fit(X).transform
    expected = LogisticRegression(tol=1e-8).fit(scale(X), y).predict_proba(scale(X_test))
    actual = LinearCutClassifier().fit(X, y).predict_proba(X_test)
    assert actual == pytest.approx(expected, abs=2e-3)


def test_explicit_direction_and_cut_are_not_refitted():
    X, y, X_test = sample_gaussian_blobs(100, 2)
    model = LinearCutClassifier([0.3, -0.1], cut=1.2).fit(X, y)
    assert model.decision_function(X_test) == pytest.approx(X_test @ [0.3, -0.1] - 1.2)
    assert np.array_equal(model.predict(X_test), X_test @ [0.3, -0.1] > 1.2)
