"""K-means clustering as a classifier."""

from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from jetanneal.array_types import Float32Array, Float64Array, Int32Array
from jetanneal.classify.ensemble import ClusteringClassifier, require_optional_counts, sum_by_label
from jetanneal.classify.simd_layouts import transpose_to_blocks
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline, compile_kernel
from jetanneal.kernels.simd import Vector
from jetanneal.validation import require_choice, require_count

# The size of the random subsample that an ensemble member fits, per centroid.
_EVENTS_PER_CENTROID = 8
_LANES = simd.LANES_32
_BLOCK_SIZE = 4 * _LANES


class KMeansClassifier(ClusteringClassifier):
    """Cluster the events around K centroids; predict from the nearest centroid's cluster.

    Args:
        n_clusters: K. None gives 3 sqrt(n) for n events.
        n_clusterings: The number of clusterings that are averaged. A single clustering fits its
            centroids to all events; otherwise each uses a random subsample.
        supervised: Whether to fit each class separately, with an equal number of centroids
            (at least 1).
        distance: "euclidean", or "manhattan", for which a centroid is a median.
        max_iter: The maximum number of Lloyd iterations. They stop once no assignment changes.
        metric: "learned", "standardized" (unit variances) or "raw".
        n_dimensions: The learned metric's dimension, at most 16. None estimates it from the data.
        random_state: The random seed.
        threads: The thread count; None uses all usable cores. Results do not depend on it.
    """

    ORIGINAL: ClassVar = {
        "metric": "standardized",
        "n_clusters": 2,
        "n_clusterings": 1,
        "max_iter": 1_000,
    }

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_clusterings: int = 24,
        supervised: bool = True,
        distance: str = "euclidean",
        max_iter: int = 2,
        metric: str = "learned",
        n_dimensions: int | None = None,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_clusterings = n_clusterings
        self.supervised = supervised
        self.distance = distance
        self.max_iter = max_iter
        self.metric = metric
        self.n_dimensions = n_dimensions
        self.random_state = random_state
        self.threads = threads

    def validate_parameters(self) -> None:
        super().validate_parameters()
        require_optional_counts(n_clusters=self.n_clusters)
        require_count("n_clusterings", self.n_clusterings)
        require_count("max_iter", self.max_iter)
        require_choice("distance", self.distance, ("euclidean", "manhattan"))
        if self.supervised not in (True, False):
            raise TypeError(f"supervised must be True or False, not {self.supervised!r}")

    def _fit_partitions(
        self, points: Float32Array, class_counts: Float64Array, rng: np.random.Generator
    ) -> Float64Array:
        weights = abs(class_counts)
        if not self.supervised:
            weights = weights.sum(axis=1, keepdims=True)
        groups = [(np.flatnonzero(column), column) for column in weights.T]
        cluster_count = self.n_clusters or round(3 * len(points) ** 0.5)
        centroids_per_group = max(cluster_count // len(groups), 1)
        subsample_size = (
            centroids_per_group * _EVENTS_PER_CENTROID if self.n_clusterings > 1 else len(points)
        )
        point_blocks = transpose_to_blocks(points, _BLOCK_SIZE, np.float32)

        def fit_clustering(rng: np.random.Generator) -> tuple[Float32Array, Float64Array, int]:
            group_fits = []
            for row_indices, group_weights in groups:
                subsample = rng.choice(
                    row_indices, min(subsample_size, len(row_indices)), replace=False
                )
                group_fits.append(
                    self._run_lloyd_iterations(
                        points[subsample], group_weights[subsample], centroids_per_group
                    )
                )
            centroids = np.concatenate([centroids for centroids, _ in group_fits])
            labels = self._find_nearest_centroids(point_blocks, centroids)
            cell_counts = sum_by_label(labels, class_counts, len(centroids))
            return centroids, cell_counts, max(count for _, count in group_fits)

        member_fits = self._map_in_parallel(fit_clustering, rng.spawn(self.n_clusterings))
        centroids, cell_counts, iteration_counts = zip(*member_fits, strict=True)
        self.centroids_, self.n_iter_ = np.stack(centroids), max(iteration_counts)
        return np.stack(cell_counts)

    def _run_lloyd_iterations(
        self, points: Float32Array, weights: Float64Array, cluster_count: int
    ) -> tuple[Float32Array, int]:
        """Initialise from the first `points`. Returns the centroids and the iteration count."""
        centroids = points[:cluster_count].copy()
        point_blocks = transpose_to_blocks(points, _BLOCK_SIZE, np.float32)
        weighted_points = np.column_stack([points * weights[:, np.newaxis], weights])
        previous_labels = None
        for iteration in range(self.max_iter):
            labels = self._find_nearest_centroids(point_blocks, centroids)[: len(points)]
            if previous_labels is not None and (labels == previous_labels).all():
                return centroids, iteration
            previous_labels = labels
            if self.distance == "manhattan":
                for label in np.unique(labels):
                    centroids[label] = _compute_weighted_median(
                        points[labels == label], weights[labels == label]
                    )
            else:
                sums = sum_by_label(labels, weighted_points, len(centroids))
                np.divide(sums[:, :-1], sums[:, -1:], out=centroids, where=sums[:, -1:] > 0)
        return centroids, self.max_iter

    def _find_nearest_centroids(
        self, point_blocks: Float32Array, centroids: Float32Array
    ) -> Int32Array:
        if self.distance == "euclidean":
            return _find_nearest_euclidean(point_blocks, centroids)
        points = point_blocks.mT.reshape(-1, centroids.shape[1])
        return pairwise_distances_argmin(points, centroids, metric="manhattan").astype(np.int32)

    def _assign_cells(self, points: Float32Array) -> Int32Array:
        point_blocks = transpose_to_blocks(points, _BLOCK_SIZE, np.float32)
        labels = [self._find_nearest_centroids(point_blocks, member) for member in self.centroids_]
        return np.stack([member_labels[: len(points)] for member_labels in labels])


def _compute_weighted_median(points: Float32Array, weights: Float64Array) -> Float32Array:
    return np.quantile(points, 0.5, axis=0, weights=weights, method="inverted_cdf")


@compile_kernel
def _find_nearest_euclidean(point_blocks: Float32Array, centroids: Float32Array) -> Int32Array:
    """For each point x, the index of the centroid c that maximises c . x - |c|^2 / 2.

    Four vectors of points reuse each load of c.
    """
    half_squared_norms = np.zeros(len(centroids), np.float32)
    for k in range(len(centroids)):
        for coordinate in centroids[k]:
            half_squared_norms[k] += coordinate * coordinate / 2
    nearest_indices = np.empty(len(point_blocks) * _BLOCK_SIZE, np.int32)
    for block in range(len(point_blocks)):
        points = point_blocks[block]
        best_a = best_b = best_c = best_d = (
            simd.splat(np.float32(-np.inf)),
            simd.splat(np.int32(0)),
        )
        for k in range(len(centroids)):
            score_a = score_b = score_c = score_d = simd.splat(-half_squared_norms[k])
            for axis in range(len(points)):
                coordinate = centroids[k, axis]
                score_a = score_a + coordinate * simd.load(points, (axis, 0))
                score_b = score_b + coordinate * simd.load(points, (axis, _LANES))
                score_c = score_c + coordinate * simd.load(points, (axis, 2 * _LANES))
                score_d = score_d + coordinate * simd.load(points, (axis, 3 * _LANES))
            best_a, best_b = _update_argmax(best_a, score_a, k), _update_argmax(best_b, score_b, k)
            best_c, best_d = _update_argmax(best_c, score_c, k), _update_argmax(best_d, score_d, k)
        for vector_index, (_, indices) in enumerate((best_a, best_b, best_c, best_d)):
            simd.store(nearest_indices, block * _BLOCK_SIZE + vector_index * _LANES, indices)
    return nearest_indices


@compile_inline
def _update_argmax(best: tuple[Vector, Vector], score: Vector, k: int) -> tuple[Vector, Vector]:
    """Update the per-lane (score, index) pair `best` where centroid `k` has a higher `score`."""
    return simd.maximum(score, best[0]), simd.where(score > best[0], k, best[1])
