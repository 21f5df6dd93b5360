"""Metrics of how well variables and classifiers separate classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.classify.inputs import (
    convert_to_labels,
    convert_to_matrix,
    convert_to_weights,
    get_column_names,
    require_multiple_classes,
)


@dataclass(frozen=True, eq=False)
class ClassScores:
    """Efficiency N_ii / N(true i) and purity N_ii / N(assigned i) for each class; NaN for 0/0."""

    classes: Any
    efficiency: Float64Array
    efficiency_error: Float64Array
    purity: Float64Array
    purity_error: Float64Array
    accuracy: float
    accuracy_error: float

    def __str__(self) -> str:
        width = max(len(str(label)) for label in (*self.classes, "accuracy"))
        lines = [f"{'class':<{width}}  {'efficiency':>15}  {'purity':>15}"]
        for i, label in enumerate(self.classes):
            efficiency = _format_percentage(self.efficiency[i], self.efficiency_error[i])
            purity = _format_percentage(self.purity[i], self.purity_error[i])
            lines.append(f"{label!s:<{width}}  {efficiency:>15}  {purity:>15}")
        lines.append(
            f"{'accuracy':<{width}}  {_format_percentage(self.accuracy, self.accuracy_error):>15}"
        )
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class CutScan:
    """The efficiency and purity of the selection score >= cut, for each of `cuts`; NaN for 0/0."""

    cuts: Float64Array
    efficiency: Float64Array
    efficiency_error: Float64Array
    purity: Float64Array
    purity_error: Float64Array
    background_efficiency: Float64Array


def rank_variables(X: Any, y: Any, sample_weight: Any = None) -> dict[Any, float]:
    """Rank variables by the ANOVA statistic F = (B / (k - 1)) / (W / (n - k)).

    B and W are the sums of squares between and within the k classes, and n is the effective event
    count. A constant has F = 0.

    Args:
        X: A matrix or a table with named columns, with one row for each event.
        y: The class label of each event.
        sample_weight: The weight of each event.

    Returns:
        F by variable name or column index, in descending order.

    Raises:
        ValueError: A value is not finite, the lengths differ, or `y` has under 2 classes.
    """
    names = get_column_names(X)
    rows = convert_to_matrix(X, names)
    classes, class_indices = np.unique(convert_to_labels(y, len(rows)), return_inverse=True)
    weights = convert_to_weights(sample_weight, len(rows))
    class_weights = np.bincount(class_indices, weights)
    require_multiple_classes(classes[class_weights != 0])
    class_count, event_count = (
        np.count_nonzero(class_weights),
        weights.sum() ** 2 / (weights**2).sum(),
    )
    class_weights[class_weights == 0] = np.inf

    def compute_f_statistic(values: Float64Array) -> float:
        values = values - values[0]
        means = (np.bincount(class_indices, weights * values) / class_weights)[class_indices]
        between = weights @ (means - np.average(values, weights=weights)) ** 2
        within = weights @ (values - means) ** 2
        if within == 0:
            return np.inf if between else 0.0
        return float(between / (class_count - 1) / within * (event_count - class_count))

    ranking = zip(names or range(rows.shape[1]), map(compute_f_statistic, rows.T), strict=True)
    return dict(sorted(ranking, key=lambda entry: -entry[1]))


def efficiency_and_purity(y_true: Any, y_pred: Any, sample_weight: Any = None) -> ClassScores:
    """Compute each class's efficiency (recall) and purity (precision), and the accuracy.

    Args:
        y_true: The true label of each event.
        y_pred: The predicted label of each event.
        sample_weight: The weight of each event.

    Returns:
        The metrics with their binomial errors, generalised to weights.

    Raises:
        ValueError: A label or weight is invalid, or the lengths or label types differ.
    """
    true_labels = convert_to_labels(y_true)
    predicted_labels, weights = (
        convert_to_labels(y_pred, len(true_labels)),
        convert_to_weights(sample_weight, len(true_labels)),
    )
    if (true_labels.dtype.kind in "OSU") != (predicted_labels.dtype.kind in "OSU"):
        raise ValueError("y_true and y_pred must both be strings or both be numbers")
    classes, class_indices = np.unique(
        np.concatenate([true_labels, predicted_labels]), return_inverse=True
    )
    true_labels, predicted_labels = class_indices.reshape(2, -1)

    def sum_weights_by_class(labels: Any, selection_mask: Any) -> Float64Array:
        return np.array(
            [
                np.bincount(labels, w * selection_mask, len(classes))
                for w in _stack_weight_powers(weights)
            ]
        )

    true_positives, false_negatives = (
        sum_weights_by_class(true_labels, true_labels == predicted_labels),
        sum_weights_by_class(true_labels, true_labels != predicted_labels),
    )
    accuracy, accuracy_error = _compute_fraction(
        true_positives.sum(axis=1), false_negatives.sum(axis=1)
    )
    return ClassScores(
        classes,
        *_compute_fraction(true_positives, false_negatives),
        *_compute_fraction(
            true_positives, sum_weights_by_class(predicted_labels, true_labels != predicted_labels)
        ),
        float(accuracy),
        float(accuracy_error),
    )


def scan_cut(is_signal: Any, scores: Any, sample_weight: Any = None, cuts: Any = None) -> CutScan:
    """Compute the signal's efficiency and purity as a function of a cut on `scores`.

    Args:
        is_signal: Whether each event is signal.
        scores: The score of each event. A cut selects the events with score >= cut.
        sample_weight: The weight of each event.
        cuts: The cuts to evaluate. None uses every distinct score.

    Returns:
        The metrics at each cut.

    Raises:
        ValueError: `is_signal` is not boolean, a value is not finite, or the lengths differ.
    """
    values = convert_to_matrix({"scores": scores}, ["scores"])[:, 0]
    signal, weights = (
        convert_to_labels(is_signal, len(values)),
        convert_to_weights(sample_weight, len(values)),
    )
    if not np.isin(signal, (0, 1)).all():
        raise ValueError('is_signal must be true or false for each event, as in y == "signal"')
    order = np.argsort(values)
    cuts = np.unique(values) if cuts is None else np.atleast_1d(np.asarray(cuts, float))
    selected_counts = len(values) - np.searchsorted(values[order], cuts)

    def sum_selected_and_rejected(selection_mask: Any) -> tuple[Float64Array, Float64Array]:
        cumulative_sums = np.pad(
            _stack_weight_powers(weights * selection_mask)[:, order[::-1]].cumsum(axis=1),
            ((0, 0), (1, 0)),
        )
        return cumulative_sums[:, selected_counts], cumulative_sums[:, -1:] - cumulative_sums[
            :, selected_counts
        ]

    selected_signal, rejected_signal = sum_selected_and_rejected(signal == 1)
    selected_background, rejected_background = sum_selected_and_rejected(signal == 0)
    background_efficiency = _compute_fraction(selected_background, rejected_background)[0]
    return CutScan(
        cuts,
        *_compute_fraction(selected_signal, rejected_signal),
        *_compute_fraction(selected_signal, selected_background),
        background_efficiency,
    )


def _stack_weight_powers(weights: Float64Array) -> Float64Array:
    return np.array([weights, weights**2])


def _compute_fraction(
    part: Float64Array, remainder: Float64Array
) -> tuple[Float64Array, Float64Array]:
    """f = P / (P + R) and its error. `part` and `remainder` each hold sum w and sum w^2.

    The variance is ((1 - f)^2 sum_P w^2 + f^2 sum_R w^2) / (P + R)^2: binomial for equal weights.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        total = part[0] + remainder[0]
        fraction = part[0] / total
        return fraction, np.sqrt((1 - fraction) ** 2 * part[1] + fraction**2 * remainder[1]) / abs(
            total
        )


def _format_percentage(value: float, error: float) -> str:
    return f"{100 * value:.1f} ± {100 * error:.1f} %" if np.isfinite(value) else "undefined"
