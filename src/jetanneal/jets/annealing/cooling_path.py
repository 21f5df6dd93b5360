"""The cooling path: the clusters of each event as a function of beta."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import awkward as ak
import numpy as np
from numpy.typing import ArrayLike

from jetanneal.array_types import BoolArray, Float64Array, Int64Array
from jetanneal.events.batch import EventBatch, InvalidPolicy, build_batch
from jetanneal.events.momenta import Momenta
from jetanneal.events.nesting import ListLayer, build_records, compute_offsets
from jetanneal.events.runner import run_kernel
from jetanneal.jets.annealing.cluster_arrays import COLUMN_COUNT, MOMENTUM
from jetanneal.jets.annealing.cooling_kernels import (
    CRITICAL_BETA,
    MEAN_DISTANCE,
    PARENT,
    ClusterTree,
    CoolingPathArrays,
    build_cluster_tree,
    compute_cooling_paths,
)
from jetanneal.jets.annealing.definitions import (
    DEFAULT_MIN_WEIGHT,
    GEOMETRIES,
    MAX_PARTICLES,
    find_uncertified_events,
    require_beta,
)
from jetanneal.jets.annealing.geometry.base import WEIGHT
from jetanneal.jets.annealing.result import build_cluster_columns
from jetanneal.validation import require_choice, require_number


def anneal(
    particles: Any,
    betas: ArrayLike,
    *,
    threshold: float = 0,
    collider: Literal["pp", "ee"] = "pp",
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> CoolingPath:
    """Minimise each event's free energy at increasing `betas`, with the clusters of `cluster`.

    Args:
        particles: The events, as for `cluster`.
        betas: Strictly increasing inverse temperatures.
        threshold: The background term of `Annealing`. The default, 0, is the paper's form.
        collider: "pp" for the geometry of `Annealing`, or "ee" for that of `EEAnnealing`.
        threads: The number of threads; None uses every usable core.
        invalid: The policy for invalid events, as for `cluster`.

    Returns:
        The clusters at each beta, and the tree that links them.

    Raises:
        ValueError: `betas` is empty or not increasing, or an argument is out of range.
        ConvergenceError: The gap of an event is not below 1e-3 at some beta, and `invalid` is
            "raise".
    """
    require_number("threshold", threshold, at_least=0)
    require_choice("collider", collider, GEOMETRIES)
    beta_values = np.array(betas, np.float64, ndmin=1)
    if beta_values.ndim != 1 or not len(beta_values):
        raise ValueError(f"betas must be a non-empty one-dimensional sequence, not {betas!r}")
    for beta in beta_values:
        require_beta("betas", beta)
    for beta, next_beta in pairwise(beta_values):
        if next_beta <= beta:
            raise ValueError(
                f"betas must be strictly increasing, but {next_beta:g} follows {beta:g}"
            )
    batch = build_batch(particles, invalid=invalid, max_particles=MAX_PARTICLES)
    geometry = GEOMETRIES[collider](float(beta_values[-1]))
    path_arrays = run_kernel(
        compute_cooling_paths,
        batch,
        geometry,
        float(threshold),
        beta_values,
        threads=threads,
        estimate_cost=lambda counts: counts * len(beta_values),
    )
    if (skip_mask := find_uncertified_events(batch, path_arrays.gap.max(axis=1))) is not None:
        batch, path_arrays = batch.skip_events(skip_mask), path_arrays.select_events(~skip_mask)
    return CoolingPath(beta_values, float(threshold), collider, batch, path_arrays)


@dataclass(frozen=True, eq=False, repr=False)
class CoolingPath:
    """The result of `anneal`. Arrays are events * betas unless stated, nested as the input was."""

    betas: Float64Array
    threshold: float
    collider: Literal["pp", "ee"]
    batch: EventBatch
    path_arrays: CoolingPathArrays

    @cached_property
    def free_energy(self) -> ak.Array:
        """The free energy F."""
        return self.batch.nesting.wrap_event_values(self.path_arrays.free_energy)

    @cached_property
    def gap(self) -> ak.Array:
        """A proven bound on beta (F - F_min)."""
        return self.batch.nesting.wrap_event_values(self.path_arrays.gap)

    @cached_property
    def n_clusters(self) -> ak.Array:
        """The number of clusters."""
        return self.batch.nesting.wrap_event_values(self.path_arrays.counts)

    @cached_property
    def mean_distance(self) -> ak.Array:
        """Eq. 16: the mean distance of a cluster's particles, averaged over all clusters."""
        return self.mean_distance_above(0)

    def n_clusters_above(self, min_weight: float) -> ak.Array:
        """The number of clusters with a weight above `min_weight`."""
        return self.batch.nesting.wrap_event_values(self._sum_above(min_weight, 1).astype(np.int64))

    def mean_distance_above(self, min_weight: float) -> ak.Array:
        """Eq. 16 over the clusters with a weight above `min_weight`; NaN if there are none."""
        distance_sums = self._sum_above(min_weight, self.path_arrays.table[:, MEAN_DISTANCE])
        with np.errstate(invalid="ignore"):
            return self.batch.nesting.wrap_event_values(
                distance_sums / self._sum_above(min_weight, 1)
            )

    @cached_property
    def clusters(self) -> ak.Array:
        """Events * betas * clusters, by decreasing weight.

        The fields are the weight, the position, `mean_distance`, the `critical_beta` at which the
        cluster becomes unstable, its `parent` at the previous beta or -1, its `branch` in `tree`,
        and the `lifetime` of that branch.
        """
        table = self.path_arrays.table
        geometry = GEOMETRIES[self.collider](self.betas[0])
        columns = build_cluster_columns(
            geometry, table, self.path_arrays.weight_sums[self._event_of_row]
        ) | {
            "mean_distance": table[:, MEAN_DISTANCE],
            "critical_beta": table[:, CRITICAL_BETA],
            "parent": table[:, PARENT].astype(np.int64),
            "branch": self._cluster_tree.branch_of_cluster,
            "lifetime": self._lifetime_of_row,
        }
        counts = self.path_arrays.counts
        lists = ListLayer(compute_offsets(counts.ravel())).wrap_content(build_records(columns))
        list_indices = np.arange(counts.size).reshape(counts.shape)
        return self.batch.nesting.wrap_event_values(ak.Array(lists)[list_indices].layout)

    @cached_property
    def tree(self) -> ak.Array:
        """Events * branches. A branch is one cluster followed through the betas.

        Fields: the `parent` branch or -1, the betas at which it was `born` and `ended`, and its
        `lifetime` ln(ended / born).
        """
        tree = self._cluster_tree
        columns = {"parent": tree.parent, "born": tree.born, "ended": tree.ended}
        records = build_records({**columns, "lifetime": np.log(tree.ended / tree.born)})
        return self.batch.nesting.wrap_event_lists(records, compute_offsets(tree.counts))

    @cached_property
    def transitions(self) -> ak.Array:
        """Events * transitions: the betas at which the cluster count increases, in ascending order.

        Each is the parent's critical beta if that lies within the step, or else the step's end.
        """
        tree = self._cluster_tree
        secondary_mask = tree.is_secondary.astype(bool)
        event_indices = np.repeat(np.arange(self.batch.event_count), tree.counts)[secondary_mask]
        betas = tree.born[secondary_mask]
        return self._group_by_event(betas[np.lexsort((betas, event_indices))], event_indices)

    def jets(
        self, beta: float, *, min_lifetime: float = 0, min_weight: float = DEFAULT_MIN_WEIGHT
    ) -> ak.Array:
        """The jets of each event at one beta.

        Args:
            beta: One of `betas`.
            min_lifetime: The minimum `lifetime` of a jet's branch.
            min_weight: The weight that a cluster must exceed to be a jet.

        Returns:
            Momentum4D records, hardest first.

        Raises:
            ValueError: `beta` is not in `betas`, or a threshold is out of range.
        """
        require_number("min_lifetime", min_lifetime, at_least=0)
        stage = np.argmin(np.abs(self.betas - beta))
        if not np.isclose(self.betas[stage], beta):
            raise ValueError(f"beta {beta} is not in betas; the nearest is {self.betas[stage]}")
        selection_mask = self._compute_weight_mask(min_weight) & (
            self._lifetime_of_row >= min_lifetime
        )
        rows = np.flatnonzero(selection_mask & (self._stage_of_row % len(self.betas) == stage))
        jets = Momenta.from_columns(*self.path_arrays.table[rows, MOMENTUM:COLUMN_COUNT].T)
        sort_key = jets.E if self.collider == "ee" else np.hypot(jets.px, jets.py)
        event_indices = self._event_of_row[rows]
        return self._group_by_event(
            jets.select_rows(np.lexsort((-sort_key, event_indices))).build_records(), event_indices
        )

    def __repr__(self) -> str:
        span = f"{len(self.betas)} betas from {self.betas[0]:g} to {self.betas[-1]:g}"
        return f"<cooling path of {self.batch.event_count:,} {self.collider} events, {span}>"

    @cached_property
    def _cluster_tree(self) -> ClusterTree:
        return build_cluster_tree(self.path_arrays, self.betas)

    @cached_property
    def _stage_of_row(self) -> Int64Array:
        """event * len(betas) + stage, for each cluster."""
        return np.repeat(np.arange(self.path_arrays.counts.size), self.path_arrays.counts.ravel())

    @cached_property
    def _event_of_row(self) -> Int64Array:
        return self._stage_of_row // len(self.betas)

    @cached_property
    def _lifetime_of_row(self) -> Float64Array:
        tree = self._cluster_tree
        branch = compute_offsets(tree.counts)[self._event_of_row] + tree.branch_of_cluster
        return np.log(tree.ended / tree.born)[branch]

    def _compute_weight_mask(self, min_weight: float) -> BoolArray:
        require_number("min_weight", min_weight, at_least=0, at_most=1)
        return self.path_arrays.table[:, WEIGHT] > min_weight

    def _sum_above(self, min_weight: float, values: Float64Array | int) -> Any:
        counts = self.path_arrays.counts
        sums = np.bincount(
            self._stage_of_row, self._compute_weight_mask(min_weight) * values, counts.size
        )
        return sums.reshape(counts.shape)

    def _group_by_event(self, values: Any, event_indices: Int64Array) -> ak.Array:
        counts = np.bincount(event_indices, minlength=self.batch.event_count)
        return self.batch.nesting.wrap_event_lists(values, compute_offsets(counts))
