"""The results of annealing: jets with their clusters, memberships, free energy and gap."""

from dataclasses import dataclass
from functools import cached_property

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array, Int32Array
from jetanneal.events.nesting import ListLayer, build_records, compute_offsets
from jetanneal.events.runner import PerEvent, PerEventList, run_kernel
from jetanneal.jets.annealing.cluster_arrays import ClusterArrays
from jetanneal.jets.annealing.equilibrium import compute_jet_memberships
from jetanneal.jets.annealing.geometry.base import WEIGHT
from jetanneal.jets.annealing.geometry.plane import Plane
from jetanneal.jets.annealing.geometry.sphere import Sphere
from jetanneal.jets.base import Result


def build_cluster_columns(
    geometry: Plane | Sphere, table: Float64Array, weight_sums: Float64Array
) -> dict[str, Float64Array]:
    """The public fields of the rows of `table`. `weight_sums` has one value for each row."""
    weight = table[:, WEIGHT]
    if isinstance(geometry, Plane):
        return {
            "weight": weight,
            "eta": table[:, 0],
            "phi": table[:, 1],
            "et": weight * weight_sums,
        }
    z, x, y = table[:, :3].T / np.linalg.norm(table[:, :3], axis=1)
    return {"weight": weight, "x": x, "y": y, "z": z, "energy": weight * weight_sums}


@dataclass(frozen=True, eq=False, repr=False)
class AnnealingResult(Result):
    """The certified minimum of the free energy at a finite beta."""

    geometry: Plane | Sphere
    threshold: float
    cluster_arrays: ClusterArrays
    jet_of_cluster: Int32Array
    threads: int | None

    @cached_property
    def clusters(self) -> ak.Array:
        """All clusters by decreasing weight, each with the index of its `jet` or -1.

        Fields: `weight`, and `eta`, `phi`, `et` (pp) or the unit vector `x`, `y`, `z` and `energy`.
        """
        weight_sums = np.repeat(self.cluster_arrays.weight_sums, self.cluster_arrays.counts)
        columns = build_cluster_columns(self.geometry, self.cluster_arrays.table, weight_sums)
        records = build_records({**columns, "jet": self.jet_of_cluster})
        return self.batch.nesting.wrap_event_lists(
            records, compute_offsets(self.cluster_arrays.counts)
        )

    @cached_property
    def free_energy(self) -> ak.Array:
        """F for each event. With `n_jets` the temperature is zero, and F is the distortion."""
        return self.batch.nesting.wrap_event_values(self.cluster_arrays.free_energy)

    @cached_property
    def gap(self) -> ak.Array:
        """A proven upper bound on beta (F - F_min) for each event."""
        return self.batch.nesting.wrap_event_values(self.cluster_arrays.gap)

    @cached_property
    def memberships(self) -> ak.Array:
        """p(jet | particle), as events * particles * jets.

        The remainder to 1 is the probability of the background and of clusters that are no jets.
        """
        input_indices, particle_offsets = self.batch.compute_input_indices()
        row_lengths = np.repeat(self.flat.counts, np.diff(particle_offsets))
        row_offsets, values = compute_offsets(row_lengths), self._compute_membership_values()
        if len(values) < row_offsets[-1]:
            # Particles that the batch omits get rows of zeros.
            batch_mask = np.zeros(len(row_lengths), bool)
            batch_mask[input_indices] = True
            batch_values, values = values, np.zeros(row_offsets[-1])
            values[np.repeat(batch_mask, row_lengths)] = batch_values
        rows = ListLayer(row_offsets).wrap_content(values)
        return self.batch.nesting.wrap_event_lists(rows, particle_offsets)

    def get_event_columns(self) -> dict[str, ak.Array]:
        return {"free_energy": self.free_energy, "gap": self.gap}

    def _compute_membership_values(self) -> Float64Array:
        """The concatenated membership rows of the particles in `batch`."""
        cluster_offsets = compute_offsets(self.cluster_arrays.counts)
        values: Float64Array = run_kernel(
            compute_jet_memberships,
            self.batch,
            self.geometry,
            self.threshold,
            PerEvent(self.cluster_arrays.weight_sums),
            PerEventList(self.cluster_arrays.table, cluster_offsets),
            PerEventList(self.jet_of_cluster, cluster_offsets),
            PerEvent(self.flat.counts),
            threads=self.threads,
        )
        return values


@dataclass(frozen=True, eq=False, repr=False)
class PartitionResult(AnnealingResult):
    """The hard partition into `n_jets` jets: the zero-temperature limit, without a certificate."""

    @cached_property
    def gap(self) -> ak.Array:
        """None for each event."""
        removal_mask = np.ones(self.batch.event_count, bool)
        return self.batch.nesting.mask_events(removal_mask).wrap_event_values(np.empty(0))

    def get_event_columns(self) -> dict[str, ak.Array]:
        return {"free_energy": self.free_energy}

    def _compute_membership_values(self) -> Float64Array:
        row_offsets = compute_offsets(np.repeat(self.flat.counts, self.batch.particle_counts))
        values, labelled_mask = np.zeros(row_offsets[-1]), self.flat.labels >= 0
        values[(row_offsets[:-1] + self.flat.labels)[labelled_mask]] = 1
        return values
