"""Validate tables, labels and weights, and convert them to NumPy arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from jetanneal.array_types import Float64Array

# Far above any measurement, and low enough that sums of squares stay finite.
_MAX_VALUE = 1e100


def get_column_names(table: Any) -> list[str] | None:
    """The names in a mapping or an Awkward, Arrow, pandas or structured NumPy table, or None."""
    if isinstance(table, np.ndarray):
        return list(table.dtype.names) if table.dtype.names else None
    if isinstance(table, Mapping) and not hasattr(table, "shape"):
        return list(table)
    for attribute in ("fields", "column_names", "columns"):
        if hasattr(type(table), attribute):
            names = list(getattr(table, attribute))
            return names if names and all(isinstance(name, str) for name in names) else None
    return None


def convert_to_matrix(table: Any, names: Sequence[str] | None) -> Float64Array:
    """Convert `table` to a finite, C-contiguous matrix, selecting `names` if it has named columns.

    Raises:
        ValueError: A column is missing, duplicated or not numeric, or a value is not finite.
    """
    available_names = get_column_names(table)
    if available_names is None and _is_float_matrix(table):
        # Bypass `check_array`, which takes longer than predicting one event.
        matrix = np.ascontiguousarray(table, np.float64)
    elif names is None or available_names is None:
        table = _convert_to_floats(table) if np.ma.isMaskedArray(table) else table
        matrix = check_array(table, dtype=np.float64, order="C", ensure_all_finite=False)
    else:
        _require_unique_columns(names, available_names)
        matrix = np.column_stack([_extract_column(table, name) for name in names])
    if not (matrix.min(initial=0) > -_MAX_VALUE and matrix.max(initial=0) < _MAX_VALUE):
        invalid_mask = ~(abs(matrix) < _MAX_VALUE)
        row, column = np.argwhere(invalid_mask)[0].tolist()
        name = names[column] if names is not None and len(names) > column else column
        problem = "NaN or None" if np.isnan(matrix[row, column]) else "infinite"
        raise ValueError(
            f"variable {name!r} is {problem} in row {row}; "
            f"{invalid_mask.any(axis=1).sum():,} of {len(matrix):,} rows have such a value"
        )
    return matrix


def convert_to_labels(labels: Any, row_count: int | None = None) -> Any:
    """Convert `labels` to a 1-D array of discrete values, of length `row_count` if given."""
    if labels is None:
        raise ValueError("a classifier requires y to be passed, but the target y is None")
    if hasattr(labels, "layout"):
        labels = labels.tolist()
    labels = column_or_1d(labels, warn=True)
    if row_count is not None and len(labels) != row_count:
        raise ValueError(f"expected {row_count:,} labels, one for each row, got {len(labels):,}")
    if labels.dtype.kind in "fO":
        for row in np.flatnonzero((labels != labels) | np.equal(labels, np.array(None)))[:1]:
            raise ValueError(f"the label of row {row} is NaN or None")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError("a label is infinite")
    if labels.dtype.kind in "fO":
        check_classification_targets(labels)
    return labels


def convert_to_weights(weights: Any, row_count: int) -> Float64Array:
    """`row_count` finite weights, not all zero, on a unit scale. None gives equal weights."""
    if weights is None:
        return np.ones(row_count)
    weight_array = _convert_to_floats(weights)
    if weight_array.shape != (row_count,):
        raise ValueError(f"sample_weight must have shape ({row_count},), got {weight_array.shape}")
    for row in np.flatnonzero(~np.isfinite(weight_array))[:1]:
        raise ValueError(f"sample_weight is NaN, None or infinite in row {row}")
    if not weight_array.any():
        raise ValueError("sample_weight is zero in every row")
    return scale_weights(weight_array)


def scale_weights(weights: Float64Array) -> Float64Array:
    """`weights` with a maximum magnitude in [1, 2), so that sums of squares cannot overflow.

    The factor is a power of 2, so the ratios are exact.
    """
    return np.ldexp(weights, 1 - np.frexp(abs(weights).max(initial=0))[1])


def require_multiple_classes(classes: Any) -> None:
    """Raise unless `classes` has at least 2 elements."""
    if len(classes) < 2:
        description = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no events"
        raise ValueError(f"at least 2 classes are required, but the data has {description}")


def _is_float_matrix(table: Any) -> bool:
    return (
        type(table) is np.ndarray and table.ndim == 2 and table.dtype.kind == "f" and table.size > 0
    )


def _require_unique_columns(names: Sequence[str], available_names: list[str]) -> None:
    counts = Counter(available_names)
    if missing_names := [repr(str(name)) for name in names if not counts[name]]:
        raise ValueError(
            f"missing column {', '.join(missing_names)}; there are {', '.join(available_names)}"
        )
    for name in names:
        if counts[name] > 1:
            raise ValueError(f"there are {counts[name]} columns named {name!r}")


def _extract_column(table: Any, name: str) -> Float64Array:
    try:
        column = _convert_to_floats(table[name])
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {name!r} must contain one number per row") from error
    if column.ndim != 1:
        raise ValueError(f"column {name!r} must contain one number per row")
    return column


def _convert_to_floats(values: Any) -> Float64Array:
    """Convert `values` to float64, with NaN for missing values."""
    if hasattr(values, "layout"):
        values = values.to_numpy()
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return np.asarray(values, np.float64)
