"""The base class of the clustering classifiers.

Events are embedded as points under a metric. Each member of an ensemble partitions that space
into cells, and each cell stores the class fractions of its training events. A prediction is the
mean over the members of the fractions in the event's cell.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from jetanneal.array_types import Float32Array, Float64Array, Int32Array
from jetanneal.classify.base import Classifier, TrainingSample
from jetanneal.classify.linear_splines import MAX_DIMENSIONS
from jetanneal.classify.metric_learning import compute_embeddings, fit_metric
from jetanneal.kernels.decorators import compile_kernel
from jetanneal.parallel import get_usable_core_count, map_on_threads
from jetanneal.validation import require_choice, require_count, require_number

METRICS = ("learned", "standardized", "raw")
# In rows. A chunk's points and cell indices stay in the CPU cache across ensemble members.
_CHUNK_SIZE = 4_096
# Additive smoothing, in events per cell, so that no probability is 0 or undefined.
_PRIOR_EVENT_COUNT = 0.05
# In standard deviations. Squared distances stay finite in single precision.
_MAX_COORDINATE = 1e15


class ClusteringClassifier(Classifier):
    """An ensemble of partitions. Subclasses define `_fit_partitions` and `_assign_cells`."""

    metric: str
    n_dimensions: int | None
    random_state: Any
    threads: int | None

    def validate_parameters(self) -> None:
        require_choice("metric", self.metric, METRICS)
        require_optional_counts(n_dimensions=self.n_dimensions, threads=self.threads)
        require_number("n_dimensions", self.n_dimensions or 1, at_most=MAX_DIMENSIONS)

    def _fit_sample(self, sample: TrainingSample) -> None:
        seed = check_random_state(self.random_state).randint(np.iinfo(np.int32).max)
        rng = np.random.default_rng(seed)
        if self.metric == "learned":
            self.knots_, self.knot_embeddings_ = fit_metric(sample, self.n_dimensions, rng)
        else:
            self.centre_, self.scale_ = sample.compute_centre_and_scale()
            if self.metric == "raw":
                self.scale_[:] = self.scale_.max()
        # Cells count each class in units of its mean weight, and `class_weights_` is applied after
        # averaging. Otherwise cells that by chance lack a high-weight event would bias the mean.
        self.class_weights_ = abs(sample.weights).sum(axis=0) / (sample.weights != 0).sum(axis=0)
        class_counts = sample.weights / self.class_weights_
        chunks = _split_into_chunks(sample.rows)
        points = np.concatenate(self._map_in_parallel(self._embed_rows, chunks))
        cell_counts = self._fit_partitions(points, class_counts, rng).clip(min=0)
        cell_counts += _PRIOR_EVENT_COUNT * class_counts.sum(axis=0) / class_counts.sum()
        class_fractions = cell_counts / cell_counts.sum(axis=2, keepdims=True)
        self.class_fractions_ = class_fractions.astype(np.float32)

    def _compute_probabilities(self, rows: Float64Array) -> Float64Array:
        def score_chunk(chunk: Float64Array) -> Float64Array:
            cell_indices = self._assign_cells(self._embed_rows(chunk))
            return _sum_class_fractions(cell_indices, self.class_fractions_)

        chunk_scores = self._map_in_parallel(score_chunk, _split_into_chunks(rows))
        scores = np.concatenate(chunk_scores) * self.class_weights_
        return scores / scores.sum(axis=1, keepdims=True)

    def _embed_rows(self, rows: Float64Array) -> Float32Array:
        if self.metric == "learned":
            return compute_embeddings(rows, self.knots_, self.knot_embeddings_)
        return (
            ((rows - self.centre_) / self.scale_)
            .clip(-_MAX_COORDINATE, _MAX_COORDINATE)
            .astype(np.float32)
        )

    def _map_in_parallel[Item, Output](
        self, function: Callable[[Item], Output], items: Sequence[Item]
    ) -> list[Output]:
        thread_count = min(self.threads or get_usable_core_count(), len(items))
        if thread_count == 1:
            return [function(item) for item in items]
        return map_on_threads(function, items, thread_count)

    def _fit_partitions(
        self, points: Float32Array, class_counts: Float64Array, rng: np.random.Generator
    ) -> Float64Array:
        """Fit each member's partition, and return the summed counts as (member, cell, class)."""
        raise NotImplementedError

    def _assign_cells(self, points: Float32Array) -> Int32Array:
        """The cell index of each point, as (member, point)."""
        raise NotImplementedError


def require_optional_counts(**options: int | None) -> None:
    """Apply `require_count` to each of `options` that is not None."""
    for name, value in options.items():
        if value is not None:
            require_count(name, value)


def estimate_neighbour_count(points: Float32Array, class_counts: Float64Array) -> int:
    """The default number of training events in a cell.

    In d effective dimensions the optimum grows as n^(4 / (4 + d)). For large d, ensemble members
    find different neighbours, so few per member suffice. Negative weights reduce the effective
    event count, which `dilution` compensates.
    """
    variances = np.linalg.eigvalsh(points.T.astype(float) @ points)
    effective_dimension = variances.sum() ** 2 / (variances**2).sum() if variances.any() else 1
    neighbour_count = max(
        len(points) ** (1 / 4), len(points) ** (4 / (4 + effective_dimension)) / 10
    )
    dilution = (abs(class_counts).sum() / class_counts.sum()) ** 2
    return max(int(min(neighbour_count * dilution, len(points) / 10)), 1)


@compile_kernel
def sum_by_label(labels: Int32Array, values: Float64Array, label_count: int) -> Float64Array:
    """The sum of the rows of `values` for each label in `range(label_count)`."""
    sums = np.zeros((label_count, values.shape[1]))
    for i in range(len(values)):
        for column in range(values.shape[1]):
            sums[labels[i], column] += values[i, column]
    return sums


@compile_kernel
def _sum_class_fractions(cell_indices: Int32Array, class_fractions: Float32Array) -> Float64Array:
    """The sum over members of the `class_fractions` of each point's cell, as (point, class)."""
    sums = np.zeros((class_fractions.shape[2], cell_indices.shape[1]))
    for member in range(len(cell_indices)):
        for class_index in range(len(sums)):
            for i in range(cell_indices.shape[1]):
                sums[class_index, i] += class_fractions[
                    member, np.uint32(cell_indices[member, i]), class_index
                ]
    return sums.T


def _split_into_chunks(rows: Float64Array) -> list[Float64Array]:
    """Views of at most `_CHUNK_SIZE` rows. Empty `rows` give one empty chunk."""
    return [rows[start : start + _CHUNK_SIZE] for start in range(0, max(len(rows), 1), _CHUNK_SIZE)]
