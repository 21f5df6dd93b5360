"""A cut on one linear combination of the variables."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from jetanneal.array_types import Float64Array
from jetanneal.classify.base import Classifier, TrainingSample
from jetanneal.validation import require_choice, require_number

# Added to the correlation matrix, so that a repeated or constant variable leaves it invertible.
_JITTER = 1e-9
# Whitening only preconditions the logistic fit. The ridge keeps it from amplifying low-variance
# directions, in which the L2 penalty dominates.
_WHITENING_RIDGE = 0.01


class LinearCutClassifier(Classifier):
    """Cut on the separating distance D = `coef_` . x; D > `cut_` predicts the second class.

    With more than 2 classes, each has a distance and a cut, and the largest D - D* is predicted.

    Args:
        direction: "logistic" (maximum likelihood), "fisher" (the maximum ratio of between-class to
            within-class variance), or one coefficient for each variable.
        cut: D*, for 2 classes; `predict_proba` is 1/2 there. None selects equal fitted
            probabilities for "logistic", and otherwise maximises the training accuracy.
    """

    ORIGINAL: ClassVar = {"direction": "fisher"}

    def __init__(
        self, direction: str | Sequence[float] = "logistic", *, cut: float | None = None
    ) -> None:
        self.direction = direction
        self.cut = cut

    def decision_function(self, X: Any) -> Float64Array:
        """Compute the margin D - D*.

        Args:
            X: As for `predict_proba`.

        Returns:
            An array of shape (event,) for 2 classes, and otherwise (event, class).

        Raises:
            ValueError: A variable is missing or not finite, or the classifier is not fitted.
        """
        margins = self._compute_margins(self._validate_features(X))
        return margins[:, 0] if len(self.cut_) == 1 else margins

    def validate_parameters(self) -> None:
        if isinstance(self.direction, str):
            require_choice("direction", self.direction, ("logistic", "fisher"))
        else:
            for coefficient in self.direction:
                require_number("each coefficient of direction", coefficient)
        if self.cut is not None:
            require_number("cut", self.cut)

    def _fit_sample(self, sample: TrainingSample) -> None:
        method = self.direction if isinstance(self.direction, str) else "explicit"
        is_binary = sample.weights.shape[1] == 2
        if not is_binary and (method == "explicit" or self.cut is not None):
            name = "direction" if method == "explicit" else "cut"
            raise ValueError(
                f"{name}={getattr(self, name)!r} requires exactly 2 classes in y, "
                f"got {sample.weights.shape[1]}"
            )
        if method == "explicit":
            coef, cut = np.array([self.direction], float), np.zeros(1)
            if coef.shape[1] != sample.rows.shape[1]:
                raise ValueError(
                    f"direction has {coef.shape[1]} coefficients "
                    f"for {sample.rows.shape[1]} variables"
                )
        else:
            coef, cut = _fit_distances(
                sample, _fit_logistic if method == "logistic" else _fit_fisher
            )
            if is_binary:
                coef, cut = np.diff(coef, axis=0), np.diff(cut)
        self.coef_, self.cut_, self.logit_scale_ = coef, cut, np.ones(1)
        if is_binary and method != "logistic":
            distances = TrainingSample(sample.rows @ coef.T, sample.weights)
            self.cut_ = np.array([_find_best_cut(distances)])
            first_slope, second_slope = _fit_distances(distances, _fit_fisher)[0][:, 0]
            self.logit_scale_ = np.array([abs(second_slope - first_slope) or 1.0])
        if self.cut is not None:
            self.cut_ = np.array([float(self.cut)])

    def _compute_margins(self, rows: Float64Array) -> Float64Array:
        return rows @ self.coef_.T - self.cut_

    def _compute_probabilities(self, rows: Float64Array) -> Float64Array:
        logits = self._compute_margins(rows).T * self.logit_scale_
        if len(logits) == 1:
            logits = np.concatenate([np.zeros_like(logits), logits])
        return softmax(logits, axis=0).T


def _fit_distances(
    sample: TrainingSample, fit_coefficients: Any
) -> tuple[Float64Array, Float64Array]:
    """The coefficients and the cut of each class, fitted on standardised variables."""
    centre, scale = sample.compute_centre_and_scale()
    standardised_rows = sample.rows - centre
    standardised_rows /= scale
    coef, intercepts = fit_coefficients(standardised_rows, sample.weights / sample.weights.sum())
    coef = coef / scale
    return coef, coef @ centre - intercepts


def _fit_fisher(rows: Float64Array, weights: Float64Array) -> tuple[Float64Array, Float64Array]:
    """w_c = W^-1 m_c, for class means m_c and the covariance W within the classes."""
    priors = weights.sum(axis=0)
    means = weights.T @ rows / priors[:, np.newaxis]
    within_covariance = (rows.T * weights.sum(axis=1)) @ rows - (means.T * priors) @ means
    coef = np.linalg.solve(within_covariance + _JITTER * np.eye(len(within_covariance)), means.T).T
    return coef, np.log(priors) - (coef * means).sum(axis=1) / 2


def _fit_logistic(rows: Float64Array, weights: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Maximise the weighted log-likelihood, with a unit Gaussian prior on each coefficient."""
    row_weights = weights.sum(axis=1)
    penalty = (weights**2).sum()
    variances, axes = np.linalg.eigh((rows.T * abs(row_weights)) @ rows)
    whitening = axes / np.sqrt(variances + _WHITENING_RIDGE)
    observed_sums, priors = weights.T @ rows, weights.sum(axis=0)

    def unpack_parameters(parameters: Float64Array) -> tuple[Float64Array, Float64Array]:
        class_parameters = parameters.reshape(len(priors), -1)
        return class_parameters[:, 1:] @ whitening.T, class_parameters[:, 0] + np.log(priors)

    def compute_loss_and_gradient(parameters: Float64Array) -> tuple[float, Float64Array]:
        coef, intercepts = unpack_parameters(parameters)
        logits = coef @ rows.T + intercepts[:, np.newaxis]
        max_logits = logits.max(axis=0)
        exponentials = np.exp(logits - max_logits)
        normalisers = exponentials.sum(axis=0)
        expected_weights = exponentials * (row_weights / normalisers)
        likelihood = np.vdot(observed_sums, coef) + priors @ intercepts
        loss = (
            row_weights @ (max_logits + np.log(normalisers))
            - likelihood
            + penalty / 2 * np.vdot(coef, coef)
        )
        coef_gradient = (expected_weights @ rows - observed_sums + penalty * coef) @ whitening
        return float(loss), np.column_stack(
            [expected_weights.sum(axis=1) - priors, coef_gradient]
        ).ravel()

    initial_parameters = np.zeros(len(priors) * (rows.shape[1] + 1))
    return unpack_parameters(
        minimize(compute_loss_and_gradient, initial_parameters, jac=True, method="L-BFGS-B").x
    )


def _find_best_cut(distances: TrainingSample) -> float:
    """The midpoint between consecutive `distances` that maximises the weighted accuracy."""
    values, value_indices = np.unique(distances.rows[:, 0], return_inverse=True)
    accuracy_gains = np.bincount(
        value_indices, distances.weights[:, 0] - distances.weights[:, 1]
    ).cumsum()
    cuts = np.r_[values[0] - 1, (values[:-1] + values[1:]) / 2, values[-1] + 1]
    return float(cuts[np.r_[0, accuracy_gains].argmax()])
