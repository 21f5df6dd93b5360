"""The result of a recombination algorithm, and its clustering history."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.batch import EventBatch
from jetanneal.events.momenta import RECORD_NAME, Momenta
from jetanneal.events.nesting import build_records
from jetanneal.events.runner import PerParticle, run_kernel
from jetanneal.jets.base import Result
from jetanneal.jets.recombination.history_arrays import BEAM_NODE, HistoryArrays
from jetanneal.jets.recombination.jet_selection import (
    compute_step_momenta,
    compute_visible_energies,
)
from jetanneal.validation import require_count, require_exactly_one


class HistoryDefinition(Protocol):
    """The members of `definitions.Recombination` that a `History` uses."""

    @property
    def scheme(self) -> int: ...

    def require_merge_scales(self) -> None: ...

    def apply_cut(self, history: History, **cut: Any) -> RecombinationResult: ...


@dataclass(frozen=True, eq=False, repr=False)
class RecombinationResult(Result):
    """A `Result` that also has the clustering `history`."""

    history: History


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """All clustering steps of each event. No method repeats the clustering."""

    definition: HistoryDefinition
    batch: EventBatch
    arrays: HistoryArrays
    threads: int | None
    """The argument of `cluster`, which also applies to `exclusive`, `inclusive` and `tree`."""

    def exclusive(
        self,
        *,
        n_jets: int | None = None,
        d_cut: float | None = None,
        y_cut: float | None = None,
        min_energy: float | None = None,
    ) -> RecombinationResult:
        """Select exclusive jets, by exactly one of `n_jets`, `d_cut` and `y_cut`.

        Args:
            n_jets: Stop when this many pseudojets remain.
            d_cut: Stop before the first step with a larger distance d.
            y_cut: As `d_cut`, for y = d / E_vis^2.
            min_energy: For an e+e- algorithm, replaces the definition's `min_energy`.

        Returns:
            The result of the same algorithm with this cut.

        Raises:
            ValueError: There is not exactly one valid cut, or the algorithm is `Cambridge`.
        """
        require_exactly_one(n_jets=n_jets, d_cut=d_cut, y_cut=y_cut)
        return self.definition.apply_cut(
            self, n_jets=n_jets, d_cut=d_cut, y_cut=y_cut, min_energy=min_energy
        )

    def inclusive(
        self, min_pt: float = 0.0, *, min_energy: float | None = None
    ) -> RecombinationResult:
        """Select inclusive jets.

        Args:
            min_pt: The minimum pT of a jet.
            min_energy: For an e+e- algorithm, replaces the definition's `min_energy`.

        Returns:
            The result of the same algorithm with this cut.

        Raises:
            ValueError: A cut is negative, or the algorithm has no radius.
        """
        return self.definition.apply_cut(self, min_pt=min_pt, min_energy=min_energy)

    def d_merge(self, n: int) -> ak.Array:
        """The distance d of the step from `n` + 1 pseudojets to `n`.

        Args:
            n: The number of pseudojets after the step.

        Returns:
            One value for each event; 0 if the event has at most `n` particles.

        Raises:
            ValueError: `n` is negative, or the algorithm is `Cambridge`.
        """
        return self.batch.nesting.wrap_event_values(self._compute_flat_d_merge(n))

    def y_merge(self, n: int) -> ak.Array:
        """`d_merge(n)` divided by the squared visible energy: `y_merge(3)` is y34.

        Args:
            n: The number of pseudojets after the step.

        Returns:
            One value for each event; 0 if the event has at most `n` particles.

        Raises:
            ValueError: `n` is negative, or the algorithm is `Cambridge`.
        """
        return self.batch.nesting.wrap_event_values(self.compute_flat_y_merge(n))

    def compute_flat_y_merge(self, n: int) -> Float64Array:
        """`y_merge(n)` for the flat events of `batch`."""
        d = self._compute_flat_d_merge(n)
        return np.divide(d, self._visible_energy**2, out=d, where=self._visible_energy > 0)

    @cached_property
    def tree(self) -> ak.Array:
        """A record for each step: `parent1`, `parent2`, `d`, and the resulting momentum.

        In an event of n particles, nodes 0 to n - 1 are the particles, and step k creates node
        n + k. A step whose `parent2` is -1 declares `parent1` a final jet.
        """
        batch, arrays, scheme = self.batch, self.arrays, self.definition.scheme
        step_momenta = run_kernel(
            compute_step_momenta, batch, PerParticle(arrays), scheme, threads=self.threads
        )
        columns = {
            "parent1": self._convert_to_input_nodes(arrays.parent1),
            "parent2": self._convert_to_input_nodes(arrays.parent2),
            "d": arrays.distance,
            **Momenta.from_columns(*step_momenta.T)._asdict(),
        }
        return batch.nesting.wrap_event_lists(build_records(columns, RECORD_NAME), batch.offsets)

    def __repr__(self) -> str:
        step_count, event_count = len(self.arrays.distance), self.batch.event_count
        return f"<history of {step_count:,} steps in {event_count:,} events, by {self.definition}>"

    def _compute_flat_d_merge(self, n: int) -> Float64Array:
        require_count("n", n, at_least=0)
        self.definition.require_merge_scales()
        distances, event_mask = np.zeros(self.batch.event_count), self.batch.particle_counts > n
        distances[event_mask] = self.arrays.distance[self.batch.offsets[1:][event_mask] - 1 - n]
        return distances

    @cached_property
    def _visible_energy(self) -> Float64Array:
        scheme = self.definition.scheme
        energies: Float64Array = run_kernel(
            compute_visible_energies, self.batch, scheme, threads=self.threads
        )
        return energies

    def _convert_to_input_nodes(self, nodes: Int32Array) -> Int64Array:
        """Renumber `nodes` to count the particles of the input that the batch omits."""
        batch = self.batch
        if batch.source_indices is None:
            return nodes.astype(np.int64)
        event_indices = batch.compute_event_indices()
        starts, sizes = batch.offsets[event_indices], batch.particle_counts[event_indices]
        input_indices, input_offsets = batch.compute_input_indices()
        particle_nodes = input_indices[starts + np.clip(nodes, 0, sizes - 1)]
        particle_nodes -= input_offsets[event_indices]
        step_nodes = nodes - sizes + np.diff(input_offsets)[event_indices]
        conditions = [nodes == BEAM_NODE, nodes < sizes]
        return np.select(conditions, [BEAM_NODE, particle_nodes], step_nodes)
