"""Nearest neighbours along space-filling curves as a classifier."""

from typing import Any, ClassVar

import numpy as np

from jetanneal.array_types import Float32Array, Float64Array, Int32Array, Int64Array
from jetanneal.classify.ensemble import (
    ClusteringClassifier,
    estimate_neighbour_count,
    require_optional_counts,
)
from jetanneal.classify.peano_curve import (
    argsort_positions,
    compute_curve_positions,
    compute_midpoints,
    compute_word_count,
    find_curve_intervals,
)
from jetanneal.classify.simd_layouts import transpose_to_blocks
from jetanneal.kernels.simd import LANES_64
from jetanneal.validation import require_count

# In an ensemble, the sliding window's stride is its size divided by this. The resulting errors
# average out across curves, and the model fits in the CPU cache.
_STRIDES_PER_WINDOW = 2


class PeanoClassifier(ClusteringClassifier):
    """Sort the events along a Peano curve; predict from an event's neighbours on the curve.

    Args:
        n_curves: The number of curves that are averaged. A single curve fills the events' bounding
            box and finds exact neighbours; otherwise each is randomly rotated, scaled and shifted.
        n_neighbors: The number of neighbours on each curve. None estimates it from the data.
        metric: "learned", "standardized" (unit variances) or "raw".
        n_dimensions: The learned metric's dimension, at most 16. None estimates it from the data.
        random_state: The random seed.
        threads: The thread count; None uses all usable cores. Results do not depend on it.
    """

    ORIGINAL: ClassVar = {"metric": "raw", "n_curves": 1, "n_neighbors": 11}

    def __init__(
        self,
        n_curves: int = 32,
        *,
        n_neighbors: int | None = None,
        metric: str = "learned",
        n_dimensions: int | None = None,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.n_curves = n_curves
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.n_dimensions = n_dimensions
        self.random_state = random_state
        self.threads = threads

    def validate_parameters(self) -> None:
        super().validate_parameters()
        require_count("n_curves", self.n_curves)
        require_optional_counts(n_neighbors=self.n_neighbors)

    def _fit_partitions(
        self, points: Float32Array, class_counts: Float64Array, rng: np.random.Generator
    ) -> Float64Array:
        window_size = min(
            self.n_neighbors or estimate_neighbour_count(points, class_counts), len(points)
        )
        if self.n_curves == 1:
            self.transforms_, stride = _compute_bounding_transform(points)[np.newaxis], 1
        else:
            self.transforms_ = _draw_random_transforms(points, self.n_curves, rng)
            stride = max(window_size // _STRIDES_PER_WINDOW, 1)
        window_starts = np.arange(0, len(points) - window_size + 1, stride)
        # The boundary between consecutive windows is the midpoint of the event that leaves and the
        # event that enters.
        leaving_indices = np.maximum(window_starts - (stride + 1) // 2, 0)
        entering_indices = np.minimum(leaving_indices + window_size, len(points) - 1)
        point_blocks = transpose_to_blocks(points, LANES_64, float)
        word_count = compute_word_count(points.shape[1])

        def fit_curve(transform: Float64Array) -> tuple[Int64Array, Float64Array]:
            (padded_words,) = compute_curve_positions(
                point_blocks, transform[np.newaxis], word_count
            )
            words = padded_words[:, : len(points)]
            order = argsort_positions(words)
            prefix_sums = np.zeros((len(class_counts) + 1, class_counts.shape[1]))
            np.cumsum(class_counts.take(order, axis=0), axis=0, out=prefix_sums[1:])
            window_counts = prefix_sums[window_starts + window_size] - prefix_sums[window_starts]
            interval_starts = compute_midpoints(
                words[:, order[leaving_indices]], words[:, order[entering_indices]]
            )
            return interval_starts, window_counts

        curve_fits = self._map_in_parallel(fit_curve, list(self.transforms_))
        interval_starts, cell_counts = zip(*curve_fits, strict=True)
        self.interval_starts_ = np.ascontiguousarray(interval_starts)
        return np.stack(cell_counts)

    def _assign_cells(self, points: Float32Array) -> Int32Array:
        point_blocks = transpose_to_blocks(points, LANES_64, float)
        word_count = self.interval_starts_.shape[1]
        words = compute_curve_positions(point_blocks, self.transforms_, word_count)
        return find_curve_intervals(words, self.interval_starts_, len(points))


def _compute_bounding_transform(points: Float32Array) -> Float64Array:
    """The affine transform from the bounding box of `points` to the unit cube."""
    lower_bounds = points.min(axis=0).astype(float)
    side_lengths = points.max(axis=0) - lower_bounds
    side_lengths[side_lengths == 0] = 1
    return np.column_stack([np.diag(1 / side_lengths), -lower_bounds / side_lengths])


def _draw_random_transforms(
    points: Float32Array, transform_count: int, rng: np.random.Generator
) -> Float64Array:
    """Random affine transforms of zero-centred `points` into the unit cube.

    Their scales span a factor of 3, which is one level of the curve.
    """
    axis_count = points.shape[1]
    radius = float(np.linalg.norm(points, axis=1).max()) or 1.0
    rotations = np.linalg.qr(rng.standard_normal((transform_count, axis_count, axis_count))).Q
    scaled_radii = 0.4 / 3 ** rng.random((transform_count, 1, 1))
    shifts = rng.uniform(scaled_radii, 1 - scaled_radii, (transform_count, axis_count, 1))
    return np.concatenate([rotations * scaled_radii / radius, shifts], axis=2)
