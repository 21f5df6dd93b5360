"""The classifiers of the Higgs study, with fixed hyperparameters, and their predictions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from jetanneal.array_types import BoolArray, Float64Array
from jetanneal.classify import (
    DivisiveClassifier,
    KMeansClassifier,
    LinearCutClassifier,
    PeanoClassifier,
    efficiency_and_purity,
)
from jetanneal.studies.higgs.samples import JET_DEFINITIONS, LabelledEvents

# The coefficients and the cut of the linear discriminant D, as printed in the slides.
PRINTED_COEFFICIENTS = {
    "Mincos": 0.01,
    "MaxE": 0.32,
    "Max3E": 0.11,
    "Emin": 0.52,
    "BAP": 0.36,
    "Bed": 0.87,
    "M11": 0.41,
    "M31": 0.38,
}
PRINTED_CUT = 2.51


class Method(NamedTuple):
    family: str
    """One of "slides" (the original form), "ours" (the default) and "baseline" (scikit-learn)."""
    name: str

    def __str__(self) -> str:
        return self.name if self.family == "baseline" else f"{self.name}, {self.family}"


class FeatureSet(NamedTuple):
    """A jet definition name, and whether to use the extended variables or the basic 17."""

    jets: str
    extended: bool

    def __str__(self) -> str:
        return f"{'extended set' if self.extended else '17 variables'}, {self.jets} jets"


class Prediction(NamedTuple):
    """The output of one fitted classifier on the test events."""

    scores: Float64Array
    """The probability of signal; for a linear cut, D - D*."""
    accepted_mask: BoolArray


type PredictionTable = dict[FeatureSet, dict[Method, Prediction]]
BASIC, EXTENDED = FeatureSet("Durham", False), FeatureSet("Durham", True)


def compute_predictions(
    training_events: LabelledEvents, test_events: LabelledEvents
) -> PredictionTable:
    """Fit each method on each feature set. Only the variables of `test_events` are read."""
    predictions: PredictionTable = {}
    for feature_set in (
        FeatureSet(jets, extended) for jets in JET_DEFINITIONS for extended in (False, True)
    ):
        training_matrix, test_matrix = (
            training_events.build_matrix(*feature_set),
            test_events.build_matrix(*feature_set),
        )
        predictions[feature_set] = {}
        for method, estimator in _build_estimators(
            training_events.get_variable_names(feature_set.extended)
        ):
            model = clone(estimator).fit(training_matrix, training_events.is_signal)
            if isinstance(model, LinearCutClassifier):
                scores = model.decision_function(test_matrix)
                predictions[feature_set][method] = Prediction(scores, scores > 0)
            else:
                scores = model.predict_proba(test_matrix)[:, 1]
                predictions[feature_set][method] = Prediction(scores, scores > 0.5)
    return predictions


def compute_metrics(prediction: Prediction, test_events: LabelledEvents) -> dict[str, Any]:
    """Each metric as (value, error), except "auc", which has no error."""
    balanced = efficiency_and_purity(test_events.is_signal, prediction.accepted_mask)
    weighted = efficiency_and_purity(
        test_events.is_signal, prediction.accepted_mask, test_events.femtobarn
    )
    return {
        "accuracy": (balanced.accuracy, balanced.accuracy_error),
        "efficiency": (balanced.efficiency[1], balanced.efficiency_error[1]),
        "purity": (balanced.purity[1], balanced.purity_error[1]),
        "background_efficiency": (balanced.efficiency[0], balanced.efficiency_error[0]),
        "background_purity": (balanced.purity[0], balanced.purity_error[0]),
        "real_purity": (weighted.purity[1], weighted.purity_error[1]),
        "auc": roc_auc_score(test_events.is_signal, prediction.scores),
    }


def compute_accuracy_difference(
    first: Prediction, second: Prediction, test_events: LabelledEvents
) -> tuple[float, float]:
    """The accuracy of `first` minus that of `second`, and the paired standard error."""
    differences = (first.accepted_mask == test_events.is_signal).astype(float) - (
        second.accepted_mask == test_events.is_signal
    )
    return differences.mean(), differences.std() / np.sqrt(len(differences))


def _build_estimators(variable_names: list[str]) -> Iterator[tuple[Method, Any]]:
    classifier_types: dict[str, Any] = {
        "divisive": DivisiveClassifier,
        "k-means": KMeansClassifier,
        "Peano": PeanoClassifier,
        "linear cut": LinearCutClassifier,
    }
    coefficients = [PRINTED_COEFFICIENTS.get(name, 0.0) for name in variable_names]
    network = MLPClassifier((64, 32), early_stopping=True, max_iter=1000, random_state=0)
    families = {
        "slides": {
            name: classifier_type(**classifier_type.ORIGINAL)
            for name, classifier_type in classifier_types.items()
        }
        | {
            "unsupervised k-means": KMeansClassifier(**KMeansClassifier.ORIGINAL, supervised=False),
            "printed D and cut": LinearCutClassifier(coefficients, cut=PRINTED_CUT),
        },
        "ours": {name: classifier_type() for name, classifier_type in classifier_types.items()},
        "baseline": {
            "linear discriminant": LinearDiscriminantAnalysis(),
            "quadratic discriminant": make_pipeline(
                StandardScaler(), QuadraticDiscriminantAnalysis(reg_param=0.001)
            ),
            "decision tree": DecisionTreeClassifier(min_samples_leaf=50, random_state=0),
            "neural network": make_pipeline(StandardScaler(), network),
            "gradient boosting": HistGradientBoostingClassifier(random_state=0),
        },
    }
    for family, estimators in families.items():
        for name, estimator in estimators.items():
            yield Method(family, name), estimator
