"""Weighted statistics, with bootstrap errors from resampling events.

In each function, `values` has one row per event, with NaN for a missing value, and `weights` has
one entry per event.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array

# The relative uncertainty of an error is 1 / sqrt(2 * _REPLICA_COUNT) = 5%.
_REPLICA_COUNT = 200

type Statistic = Callable[[Float64Array, Float64Array], Any]


class Estimate(NamedTuple):
    value: Any
    error: Any


def estimate_statistic(
    statistic: Statistic, values: Float64Array, weights: Float64Array
) -> Estimate:
    """`statistic(values, weights)`, and its standard deviation over bootstrap replicas."""
    # Exponential factors have the variance of Poisson(1) counts, but never give an empty replica.
    factors = np.random.default_rng(0).exponential(size=(_REPLICA_COUNT, len(weights)))
    with np.errstate(invalid="ignore"):
        replicas = [statistic(values, weights * factor) for factor in factors]
        return Estimate(statistic(values, weights), np.std(replicas, axis=0))


def compute_mean(values: Float64Array, weights: Float64Array) -> Any:
    """The weighted mean of each column."""
    return weights @ np.nan_to_num(values) / (weights @ ~np.isnan(values))


def compute_standard_deviation(values: Float64Array, weights: Float64Array) -> Any:
    """The weighted standard deviation of each column."""
    return np.sqrt(compute_mean((values - compute_mean(values, weights)) ** 2, weights))


def compute_median(values: Float64Array, weights: Float64Array) -> float:
    """The weighted median of all entries."""
    return float(_compute_quantiles(values, weights, [0.5])[0])


def compute_half_width(values: Float64Array, weights: Float64Array) -> float:
    """Half the width of the central 68% interval of all entries."""
    return float(np.ptp(_compute_quantiles(values, weights, [0.16, 0.84])) / 2)


def _compute_quantiles(
    values: Float64Array, weights: Float64Array, probabilities: list[float]
) -> Float64Array:
    """Weighted quantiles. Unlike `np.quantile`, accepts the negative weights of NLO generators."""
    valid_mask = ~np.isnan(values)
    if not valid_mask.any():
        return np.full(len(probabilities), np.nan)
    order = np.argsort(values[valid_mask])
    sorted_values = values[valid_mask][order]
    sorted_weights = np.broadcast_to(weights, values.T.shape).T[valid_mask][order]
    cumulative_weights = np.maximum.accumulate(np.cumsum(sorted_weights) - sorted_weights / 2)
    target_weights = np.multiply(probabilities, sorted_weights.sum())
    return np.interp(target_weights, cumulative_weights, sorted_values)
