"""Divisive hierarchical clustering as a classifier."""

from typing import Any, ClassVar

import numpy as np

from jetanneal.array_types import Float32Array, Float64Array, Int32Array
from jetanneal.classify.divisive_tree import build_tree, find_leaf_indices
from jetanneal.classify.ensemble import (
    ClusteringClassifier,
    estimate_neighbour_count,
    require_optional_counts,
    sum_by_label,
)
from jetanneal.classify.simd_layouts import pad_to_lanes
from jetanneal.validation import require_choice, require_count

# The farthest-pair search takes quadratic time if the points lie on a sphere.
MAX_EVENTS_FOR_FARTHEST = 200_000


class DivisiveClassifier(ClusteringClassifier):
    """Split the events recursively between two distant ones, the poles; predict from the leaves.

    Args:
        n_trees: The number of trees that are averaged.
        poles: "random" selects a random event and the farthest of a few random candidates.
            "farthest" selects the most distant pair, which is deterministic and builds one tree.
        leaf_size: A node with at most this many events is a leaf. None estimates it from the data.
        max_depth: The maximum number of splits from the root to a leaf. None sets no limit.
        metric: "learned", "standardized" (unit variances) or "raw".
        n_dimensions: The learned metric's dimension, at most 16. None estimates it from the data.
        random_state: The random seed.
        threads: The thread count; None uses all usable cores. Results do not depend on it.
    """

    ORIGINAL: ClassVar = {
        "metric": "standardized",
        "poles": "farthest",
        "leaf_size": 1,
        "max_depth": 10,
    }

    def __init__(
        self,
        n_trees: int = 24,
        *,
        poles: str = "random",
        leaf_size: int | None = None,
        max_depth: int | None = None,
        metric: str = "learned",
        n_dimensions: int | None = None,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.poles = poles
        self.leaf_size = leaf_size
        self.max_depth = max_depth
        self.metric = metric
        self.n_dimensions = n_dimensions
        self.random_state = random_state
        self.threads = threads

    def validate_parameters(self) -> None:
        super().validate_parameters()
        require_count("n_trees", self.n_trees)
        require_choice("poles", self.poles, ("random", "farthest"))
        require_optional_counts(leaf_size=self.leaf_size, max_depth=self.max_depth)

    def _fit_partitions(
        self, points: Float32Array, class_counts: Float64Array, rng: np.random.Generator
    ) -> Float64Array:
        use_farthest_pair = self.poles == "farthest"
        if use_farthest_pair and len(points) > MAX_EVENTS_FOR_FARTHEST:
            raise ValueError(
                f'poles="farthest" supports at most {MAX_EVENTS_FOR_FARTHEST:,} events, '
                f"got {len(points):,}"
            )
        padded_points = pad_to_lanes(points)
        leaf_size = int(self.leaf_size or 2 * estimate_neighbour_count(points, class_counts) - 1)
        max_depth = int(self.max_depth or len(points))

        def fit_tree(seed: int) -> list[Any]:
            *node_arrays, leaf_indices, node_count = build_tree(
                padded_points, leaf_size, max_depth, use_farthest_pair, seed
            )
            return [
                *(array[:node_count].copy() for array in node_arrays),
                sum_by_label(leaf_indices, class_counts, node_count),
            ]

        seeds = rng.integers(1, 2**62, 1 if use_farthest_pair else self.n_trees).tolist()
        trees = zip(*self._map_in_parallel(fit_tree, seeds), strict=True)
        self.normals_, self.thresholds_, self.children_, cell_counts = map(
            _stack_with_padding, trees
        )
        return cell_counts

    def _assign_cells(self, points: Float32Array) -> Int32Array:
        return find_leaf_indices(
            pad_to_lanes(points), self.normals_, self.thresholds_, self.children_
        )


def _stack_with_padding(arrays: tuple[Any, ...]) -> Any:
    """Stack `arrays`, each padded with zeros to the length of the longest."""
    stacked = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked
