"""A learned metric: a low-dimensional embedding in which nearby events have the same class.

    embedding(x) = sum over variables j of f_j(x_j)

Each f_j is a linear spline with knots at quantiles of variable j, and is constant outside them.
It is therefore insensitive to units, skew and outliers, and can be non-monotonic. The embedding
is fitted jointly with a few soft clusters for each class (the prototypes m_k), to maximise the
likelihood of the labels under

    p(k | x) proportional to exp(m_k . embedding(x) + b_k),

which is the membership of a Gaussian cluster of unit width. The prototypes are then discarded.
"""

import math
from collections.abc import Iterator

import numpy as np

from jetanneal.array_types import Float32Array, Float64Array, Int32Array, Int64Array
from jetanneal.classify.base import TrainingSample
from jetanneal.classify.linear_splines import (
    MAX_DIMENSIONS,
    SEGMENT_COUNT,
    backpropagate_interpolation,
    compute_knot_positions,
    interpolate_splines,
)
from jetanneal.classify.simd_layouts import pad_to_lanes
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_kernel
from jetanneal.kernels.math_float32 import MIN_EXPONENT, exp2

# The outermost knots exclude outliers.
_QUANTILES = np.linspace(0.002, 0.998, SEGMENT_COUNT + 1)
# An isolated group of values within this relative range counts as one value, so that the rounding
# error of a constant, such as a conserved energy, is not fitted.
_RELATIVE_TOLERANCE = 5e-14
# The number of events from which knots and correlations are estimated.
_SUBSAMPLE_SIZE = 4_096
_BATCH_SIZE = 512
# Added to the eigenvalues of the correlation matrix, so that whitening does not amplify noise.
_RIDGE = 0.02
# The scale of a spline's nonlinear basis functions, relative to its linear one.
_NONLINEAR_SCALE = 0.9
# The weight decay is this times sqrt(variable count / effective event count).
_WEIGHT_DECAY_SCALE = 0.022
_LEARNING_RATE = 0.03
_FIRST_MOMENT_DECAY, _SECOND_MOMENT_DECAY = 0.9, 0.99
# Keeps the sum of a class's memberships from underflowing to zero.
_MIN_LOG2_MEMBERSHIP = MIN_EXPONENT + 1
_LOG2_E = math.log2(math.e)


def fit_metric(
    sample: TrainingSample, n_dimensions: int | None, rng: np.random.Generator
) -> tuple[Float64Array, Float32Array]:
    """Fit the splines to `sample` by stochastic gradient descent.

    Returns:
        The knots (variable, knot), and their embeddings (variable, knot, dimension).
    """
    sampler = _BalancedSampler(sample, rng)
    dimension_count, prototypes_per_class, step_count = _select_hyperparameters(
        sampler.effective_event_count, sampler.class_count, n_dimensions
    )
    basis = _SplineBasis(sample.rows[sampler.draw_events(_SUBSAMPLE_SIZE)[0]])
    knot_positions = compute_knot_positions(sample.rows, basis.knots)
    variable_count = len(basis.knots)

    def draw_gaussian(scale: float, *shape: int) -> Float32Array:
        """Initial values. The padding lanes are zero, and their gradients stay zero."""
        return pad_to_lanes(rng.normal(0, scale, (*shape, dimension_count)).astype(np.float32))

    coefficients = draw_gaussian(0.03 / variable_count**0.5, variable_count, SEGMENT_COUNT + 1)
    prototypes = draw_gaussian(0.5, prototypes_per_class * sampler.class_count)
    biases = np.zeros(len(prototypes), np.float32)
    weight_decay = _WEIGHT_DECAY_SCALE * (variable_count / sampler.effective_event_count) ** 0.5
    optimiser = _Adam([coefficients, prototypes, biases], step_count)

    for row_indices, class_indices, signs in sampler.draw_batches(step_count):
        knot_embeddings = basis.compute_knot_embeddings(coefficients)
        points = interpolate_splines(knot_positions, row_indices, knot_embeddings)
        logit_gradients = prototypes @ points.T  # logits, until the next call overwrites them
        bias_gradients = _backpropagate_softmax(
            logit_gradients, biases, prototypes_per_class, class_indices, signs
        )
        point_gradients = logit_gradients.T @ prototypes
        knot_gradients = backpropagate_interpolation(knot_positions, row_indices, point_gradients)
        optimiser.update_parameters(
            basis.compute_coefficient_gradients(knot_gradients) + weight_decay * coefficients,
            logit_gradients @ points + weight_decay * prototypes,
            bias_gradients,
        )
    return basis.knots, basis.compute_knot_embeddings(coefficients)[..., :dimension_count].copy()


def compute_embeddings(
    rows: Float64Array, knots: Float64Array, knot_embeddings: Float32Array
) -> Float32Array:
    """Evaluate the splines from `fit_metric` at `rows`. The result is (row, dimension)."""
    # A read-only array has another Numba type, and would compile the kernel again.
    rows, knots = np.require(rows, requirements="W"), np.require(knots, requirements="W")
    points = interpolate_splines(
        compute_knot_positions(rows, knots), np.arange(len(rows)), pad_to_lanes(knot_embeddings)
    )
    return points[:, : knot_embeddings.shape[2]]


@compile_kernel
def _backpropagate_softmax(
    logits: Float32Array,
    biases: Float32Array,
    prototypes_per_class: int,
    class_indices: Int32Array,
    signs: Float32Array,
) -> Float32Array:
    """Overwrite each m_k . embedding in `logits` (prototype, event) with the loss gradient.

    The loss is the mean of -ln p(true class), so each event contributes
    p(k | x) - p(k | x, true class). Returns the row sums, which are the bias gradients.
    """
    bias_gradients = np.zeros(len(logits), np.float32)
    for i in range(0, logits.shape[1], simd.LANES_32):
        true_class = simd.load(class_indices, i)
        max_logit = simd.splat(np.float32(-np.inf))
        for k in range(len(logits)):
            max_logit = simd.maximum(max_logit, simd.load(logits, (k, i)) + biases[k])
        total = true_class_total = simd.splat(np.float32(0))
        for k in range(len(logits)):
            exponent = simd.load(logits, (k, i)) + biases[k] - max_logit
            membership = exp2(simd.maximum(exponent * _LOG2_E, _MIN_LOG2_MEMBERSHIP))
            simd.store(logits, (k, i), membership)
            total += membership
            true_class_total += simd.where(true_class == k // prototypes_per_class, membership, 0)
        event_weight = simd.load(signs, i) / logits.shape[1]
        total_factor, true_class_factor = event_weight / total, event_weight / true_class_total
        for k in range(len(logits)):
            factor = simd.where(
                true_class == k // prototypes_per_class,
                total_factor - true_class_factor,
                total_factor,
            )
            logit_gradient = simd.load(logits, (k, i)) * factor
            simd.store(logits, (k, i), logit_gradient)
            bias_gradients[k] += simd.total(logit_gradient)
    return bias_gradients


def _select_hyperparameters(
    event_count: float, class_count: int, n_dimensions: int | None
) -> tuple[int, int, int]:
    """The dimension count, prototypes per class and step count for an effective `event_count`."""
    capacity = float(np.clip(event_count / 12_000, 1, 100))
    default_dimension_count = min(max(round(10 * capacity**0.06), class_count + 2), MAX_DIMENSIONS)
    prototypes_per_class = max(round(40 * capacity**0.4 / class_count), 8)
    step_count = int(np.clip(550 * (event_count / 12_000) ** 0.7, 300, 15_000))
    return n_dimensions or default_dimension_count, prototypes_per_class, step_count


class _BalancedSampler:
    """Samples events in proportion to |weight|, with equal total probability for each class."""

    def __init__(self, sample: TrainingSample, rng: np.random.Generator) -> None:
        self.class_count = sample.weights.shape[1]
        self._row_indices, self._class_indices = np.nonzero(sample.weights)
        weights = sample.weights[self._row_indices, self._class_indices]
        self._signs = np.sign(weights).astype(np.float32)
        class_totals = np.bincount(self._class_indices, abs(weights))
        probabilities = abs(weights) / class_totals[self._class_indices]
        self._probabilities = probabilities / probabilities.sum()
        self._rng = rng
        self.effective_event_count = float(1 / (self._probabilities**2).sum())

    def draw_events(self, size: int) -> tuple[Int64Array, Int32Array, Float32Array]:
        """Draw `size` row indices, class indices and weight signs by systematic sampling.

        Each event's count is within 1 of its expected value.
        """
        expected_counts = np.cumsum(self._probabilities) * size
        cumulative_counts = np.ceil(expected_counts - self._rng.random()).clip(0, size)
        cumulative_counts[-1] = size
        counts = np.diff(cumulative_counts, prepend=0).astype(np.int64)
        drawn_indices = self._rng.permutation(np.repeat(np.arange(len(counts)), counts))
        return (
            self._row_indices[drawn_indices],
            self._class_indices[drawn_indices].astype(np.int32),
            self._signs[drawn_indices],
        )

    def draw_batches(
        self, batch_count: int
    ) -> Iterator[tuple[Int64Array, Int32Array, Float32Array]]:
        arrays = self.draw_events(batch_count * _BATCH_SIZE)
        return zip(*(array.reshape(batch_count, -1) for array in arrays), strict=True)


class _SplineBasis:
    """A well-conditioned parametrisation of the splines, centred on `subsample`.

    Coefficient 0 of a variable is its linear term, which is whitened across variables. Each other
    coefficient scales a ramp function over one segment.
    """

    def __init__(self, subsample: Float64Array) -> None:
        self.knots = knots = np.array([_compute_knots(values) for values in subsample.T])
        clipped = subsample.clip(knots[:, 0], knots[:, -1]) - knots[:, 0]
        centres = clipped.mean(axis=0)
        deviations = np.where(knots[:, 0] < knots[:, -1], clipped.std(axis=0), 1)
        standardised = (clipped - centres) / deviations
        variances, axes = np.linalg.eigh(standardised.T @ standardised / len(standardised))
        self._whitening = ((axes / np.sqrt(variances + _RIDGE)) @ axes.T).astype(np.float32)

        linear_terms = ((knots - knots[:, :1]).T - centres) / deviations
        knot_positions = compute_knot_positions(subsample, knots)
        means = np.array(
            [(knot_positions - k).clip(0, 1).mean(axis=0) for k in range(SEGMENT_COUNT)]
        )
        ramps = np.tri(SEGMENT_COUNT + 1, SEGMENT_COUNT, -1) - means.T[:, np.newaxis]
        ramps *= _NONLINEAR_SCALE * (np.diff(knots) > 0)[:, np.newaxis]
        self._basis_values = np.dstack([linear_terms.T, ramps]).astype(np.float32)

    def compute_knot_embeddings(self, coefficients: Float32Array) -> Float32Array:
        whitened = coefficients.copy()
        whitened[:, 0] = self._whitening @ coefficients[:, 0]
        return self._basis_values @ whitened

    def compute_coefficient_gradients(self, knot_gradients: Float32Array) -> Float32Array:
        """Backpropagate `knot_gradients` through `compute_knot_embeddings`."""
        coefficient_gradients = self._basis_values.mT @ knot_gradients
        coefficient_gradients[:, 0] = self._whitening @ coefficient_gradients[:, 0]
        return coefficient_gradients


def _compute_knots(values: Float64Array) -> Float64Array:
    """Quantiles of `values`, with each repeated value's count capped at half of a segment."""
    values = np.sort(values)
    run_starts = _find_distinct_values(values)
    max_run_length = len(values) // (2 * SEGMENT_COUNT)
    counts = np.diff(run_starts, append=len(values)).clip(max=max_run_length).cumsum()
    return values[run_starts[counts.searchsorted(_QUANTILES * counts[-1])]]


def _find_distinct_values(sorted_values: Float64Array) -> Int64Array:
    """The first index of each run of `sorted_values` that are equal up to rounding error."""
    steps, tolerances = np.diff(sorted_values), _RELATIVE_TOLERANCE * abs(sorted_values)
    is_group_start = np.r_[True, steps > tolerances[1:]]
    starts = np.flatnonzero(is_group_start)
    sizes = np.diff(starts, append=len(sorted_values))
    # Small steps that add up to more than the tolerance are a dense distribution with an offset.
    is_wide = sorted_values[starts + sizes - 1] - sorted_values[starts] > tolerances[starts]
    return np.flatnonzero(is_group_start | (np.repeat(is_wide, sizes) & np.r_[True, steps > 0]))


class _Adam:
    """Adam with one second moment for each array, and linear rate decay over the second half."""

    def __init__(self, parameters: list[Float32Array], step_count: int) -> None:
        self._parameters = parameters
        self._first_moments = [np.zeros_like(values) for values in parameters]
        self._second_moments = [0.0] * len(parameters)
        self._step_count, self._step_index = step_count, 0

    def update_parameters(self, *gradients: Float32Array) -> None:
        self._step_index += 1
        step = self._step_index
        learning_rate = _LEARNING_RATE * min(1, 2 * (1 - step / self._step_count))
        learning_rate *= (1 - _SECOND_MOMENT_DECAY**step) ** 0.5 / (1 - _FIRST_MOMENT_DECAY**step)
        first_moments, second_moments = self._first_moments, self._second_moments
        for k, gradient in enumerate(gradients):
            mean_square = float(np.vdot(gradient, gradient)) / gradient.size
            second_moments[k] += (1 - _SECOND_MOMENT_DECAY) * (mean_square - second_moments[k])
            first_moments[k] += (1 - _FIRST_MOMENT_DECAY) * (gradient - first_moments[k])
            if second_moments[k] > 0:
                self._parameters[k] -= learning_rate / second_moments[k] ** 0.5 * first_moments[k]
