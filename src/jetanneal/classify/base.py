"""The base class of the estimators: input validation, the training sample, and prediction."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from jetanneal.array_types import BoolArray, Float64Array
from jetanneal.classify.inputs import (
    convert_to_labels,
    convert_to_matrix,
    convert_to_weights,
    get_column_names,
    require_multiple_classes,
)

MAX_VARIABLES = 2_000
MAX_CLASSES = 200
# Relative to its value, the margin of a variable that was constant in training: float32 rounding.
_CONSTANT_TOLERANCE = 1e-6


class TrainingSample(NamedTuple):
    """The distinct training rows in sorted order, with `weights` of shape (row, class).

    This canonical form makes a fit independent of the order of events, and makes a repeated event
    equivalent to a weighted one.
    """

    rows: Float64Array
    weights: Float64Array

    @classmethod
    def from_events(
        cls, rows: Float64Array, class_indices: Any, weights: Float64Array
    ) -> TrainingSample:
        """Merge equal `rows`, and normalise the absolute weights to a sum of 1."""
        order = np.argsort(rows.view((np.void, rows[0].nbytes)).ravel())
        rows = rows[order]
        is_new = np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)]
        row_count, class_count = is_new.sum(), class_indices.max() + 1
        flat_indices = (np.cumsum(is_new) - 1) * class_count + class_indices[order]
        weight_sums = np.bincount(flat_indices, weights[order], row_count * class_count).reshape(
            row_count, class_count
        )
        return cls(rows if is_new.all() else rows[is_new], weight_sums / abs(weight_sums).sum())

    def compute_centre_and_scale(self) -> tuple[Float64Array, Float64Array]:
        """The mean and standard deviation of each variable; a constant has scale 1."""
        weights = abs(self.weights).sum(axis=1)
        # Relative to the first row, so that a constant's variance is exactly 0.
        offsets = self.rows - self.rows[0]
        mean_offset = weights @ offsets
        offsets -= mean_offset
        deviations = np.sqrt(weights @ np.square(offsets, out=offsets))
        return self.rows[0] + mean_offset, np.where(deviations > 0, deviations, 1)


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier of weighted events, given as a matrix or as named columns."""

    ORIGINAL: ClassVar[dict[str, Any]]
    """The parameters of the method as first published."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the classifier.

        Args:
            X: A matrix or a table with named columns, with one row for each event.
            y: The class label of each event.
            sample_weight: The weight of each event, on any scale. Weights may be negative.

        Returns:
            The fitted classifier.

        Raises:
            TypeError: A parameter has an invalid type.
            ValueError: A parameter is out of range, a value is not finite, a size limit is
                exceeded, `y` has under 2 classes, or a class's weight sum is not positive.
        """
        self.validate_parameters()
        names = get_column_names(X)
        rows = convert_to_matrix(X, names)
        labels, weights = (
            convert_to_labels(y, len(rows)),
            convert_to_weights(sample_weight, len(rows)),
        )
        if not (nonzero_mask := weights != 0).all():
            rows, labels, weights = rows[nonzero_mask], labels[nonzero_mask], weights[nonzero_mask]
        classes, class_indices = np.unique(labels, return_inverse=True)
        require_multiple_classes(classes)
        if len(classes) > MAX_CLASSES:
            raise ValueError(f"{len(classes):,} classes in y exceed the limit of {MAX_CLASSES}")
        if rows.shape[1] > MAX_VARIABLES:
            raise ValueError(
                f"{rows.shape[1]:,} variables in X exceed the limit of {MAX_VARIABLES:,}"
            )
        for label in classes[np.bincount(class_indices, weights) <= 0].tolist():
            raise ValueError(f"sample_weight must have a positive sum for class {label!r}")

        for fitted_attribute in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, fitted_attribute)
        self._fit_sample(TrainingSample.from_events(rows, class_indices, weights))
        self.classes_, self.n_features_in_ = classes, rows.shape[1]
        self.variable_ranges_ = np.array([rows.min(axis=0), rows.max(axis=0)])
        if names is not None:
            self.feature_names_in_ = np.array(names, object)
        return self

    def predict_proba(self, X: Any) -> Float64Array:
        """Compute class probabilities, with the weighted training sample's class priors.

        Args:
            X: As for `fit`. Named columns are selected by name, and extra ones are ignored.

        Returns:
            An array of shape (event, class), in the order of `classes_`.

        Raises:
            ValueError: A variable is missing or not finite, or the classifier is not fitted.
        """
        return self._compute_probabilities(self._validate_features(X))

    def predict(self, X: Any) -> Any:
        """The most probable label of each event. `X` and errors are as for `predict_proba`."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def flag_out_of_range(self, X: Any) -> BoolArray:
        """Find the events for which a prediction is a far extrapolation.

        Args:
            X: As for `predict_proba`.

        Returns:
            For each event, whether a variable is outside its training range by more than the
            width of that range.

        Raises:
            ValueError: As for `predict_proba`, or the model file recorded no ranges.
        """
        rows = self._validate_features(X)
        if not hasattr(self, "variable_ranges_"):
            raise ValueError("the model records no training ranges: fit it again")
        minima, maxima = self.variable_ranges_
        margins = np.where(maxima > minima, maxima - minima, _CONSTANT_TOLERANCE * abs(maxima))
        return ((rows < minima - margins) | (rows > maxima + margins)).any(axis=1)

    def _validate_features(self, X: Any) -> Float64Array:
        """Convert `X` to a matrix of the training variables, in their training order."""
        check_is_fitted(self, "classes_")
        rows = convert_to_matrix(X, getattr(self, "feature_names_in_", None))
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input"
            )
        return rows

    def validate_parameters(self) -> None:
        """Raise `TypeError` or `ValueError` if a constructor parameter is invalid."""
        raise NotImplementedError

    def _fit_sample(self, sample: TrainingSample) -> None:
        raise NotImplementedError

    def _compute_probabilities(self, rows: Float64Array) -> Float64Array:
        raise NotImplementedError
