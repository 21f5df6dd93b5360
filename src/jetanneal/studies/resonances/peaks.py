"""The width of a mass peak, after Cacciari, Rojo, Salam and Soyez (arXiv:0810.1304)."""

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.kernels.decorators import compile_kernel, compile_subroutine
from jetanneal.studies.bootstrap import Statistic

FRACTIONS = (0.25, 0.3, 0.4, 0.5)


def build_peak_statistic(masses: Float64Array) -> Statistic:
    """The function of (`masses`, event weights) that gives rows of widths and of peak positions.

    `masses` has a column for each algorithm, in units of the true mass, and NaN where an event
    has no dijet. For each of `FRACTIONS`, take the smallest window that holds that fraction of
    all events. The position is the mean of the windows' medians. The width is the mean of their
    sizes over their fractions, divided by the position if that is below 1. Both are NaN if too
    few events have a dijet.
    """
    order = np.ascontiguousarray(np.argsort(masses.T))
    sorted_masses = np.take_along_axis(np.ascontiguousarray(masses.T), order, axis=1)
    return lambda _masses, weights: _measure_peaks(sorted_masses, order, weights)


@compile_kernel
def _measure_peaks(
    sorted_masses: Float64Array, order: Int64Array, weights: Float64Array
) -> Float64Array:
    peaks, cumulative_weights = np.empty((2, len(order))), np.zeros(len(weights) + 1)
    for column in range(len(order)):
        for i in range(len(weights)):
            cumulative_weights[i + 1] = cumulative_weights[i] + weights[order[column, i]]
        width = position = 0.0
        for fraction in FRACTIONS:
            size, median = _find_window(sorted_masses[column], cumulative_weights, fraction)
            width += size / fraction / len(FRACTIONS)
            position += median / len(FRACTIONS)
        peaks[0, column], peaks[1, column] = width / min(position, 1.0), position
    return peaks


@compile_subroutine
def _find_window(
    masses: Float64Array, cumulative_weights: Float64Array, fraction: float
) -> tuple[float, float]:
    """The size and the median of the smallest range of `masses` with `fraction` of the weight."""
    required_weight = fraction * cumulative_weights[len(masses)]
    min_size, best_start, end = np.inf, -1, 0
    for start in range(len(masses)):
        target = cumulative_weights[start] + required_weight
        while end < len(masses) and cumulative_weights[end + 1] < target:
            end += 1
        if end < len(masses) and masses[end] - masses[start] < min_size:
            min_size, best_start = masses[end] - masses[start], start
    if best_start < 0:
        return np.nan, np.nan
    median_index = best_start
    while (
        cumulative_weights[median_index + 1] < cumulative_weights[best_start] + required_weight / 2
    ):
        median_index += 1
    return min_size, masses[median_index]
