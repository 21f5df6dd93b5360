"""Select the routine that gives each ghost the index of its jet, for any result."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.errors import EventError
from jetanneal.events.momenta import Momenta
from jetanneal.events.nesting import compute_offsets
from jetanneal.events.runner import PerEvent, PerEventList, PerParticle, run_kernel
from jetanneal.ghosts import explicit, mixture
from jetanneal.ghosts.capture import label_by_capture
from jetanneal.ghosts.ghost_index import GhostIndex, build_ghost_index
from jetanneal.ghosts.grid import compute_all_coordinates
from jetanneal.jets.annealing.result import AnnealingResult
from jetanneal.jets.base import Result
from jetanneal.jets.cone.definitions import Cone, SISCone
from jetanneal.jets.recombination import jet_selection
from jetanneal.jets.recombination.base import Recombination
from jetanneal.jets.recombination.definitions import AntiKt, GenKt, Jade, VariableR
from jetanneal.jets.recombination.history import RecombinationResult

# The costs for `run_kernel` of a particle and of a ghost, which take 100 ns and 10 ns without
# explicit clustering, and 300 ns with it.
_IMPLICIT_COSTS, _RECOMBINATION_COSTS = (0.1, 0.02), (0.25, 0.25)
# Searches without tiles take quadratic time, and SISCone finds many stable cones among ghosts.
_UNTILED_COSTS, _SISCONE_COSTS = (2.0, 2.0), (100.0, 100.0)


@dataclass(frozen=True, eq=False)
class Ghosts:
    """The ghosts of all events, with the derived arrays that a fixed pattern can reuse."""

    momenta: Momenta
    is_shared: bool
    """Whether every event has all of them."""

    @functools.cached_property
    def coordinates(self) -> Float64Array:
        return compute_all_coordinates(self.momenta)

    @functools.cached_property
    def index(self) -> GhostIndex:
        return build_ghost_index(self.coordinates, 0, len(self.momenta.px) if self.is_shared else 0)


class GhostLabeller(NamedTuple):
    """A function for `run_kernel` on the batch of a result, with its arguments.

    It is called as `label_ghosts(momenta, offsets, cancellation_flag, ghost_ranges, *arguments)`.
    `ghost_ranges` has a row for each event, with the start and end of its ghosts; events may share
    ghosts. It returns the jet index, or -1, of each ghost of each event in turn.
    """

    label_ghosts: Callable[..., Int32Array]
    arguments: tuple[Any, ...]
    costs: tuple[float, float]

    def estimate_cost(self, particle_counts: Int64Array, ghost_counts: Any) -> Float64Array:
        return self.costs[0] * particle_counts + self.costs[1] * ghost_counts + 1


def build_labeller(result: Result, ghosts: Ghosts, ghost_counts: Any) -> GhostLabeller:
    """The labeller for `ghosts`, of which the events of `result` have `ghost_counts`.

    Raises:
        ValueError: The algorithm does not define the jet of a ghost.
        EventError: An event with its explicit ghosts exceeds the algorithm's `max_particles`.
    """
    definition, labels = result.definition, PerParticle(result.flat.labels)
    if isinstance(result, AnnealingResult):
        return _build_mixture_labeller(result, ghosts.momenta)
    if isinstance(definition, Jade):
        raise ValueError(
            f"{definition} cannot associate ghosts: its distance merges all of them with each "
            "other first, whatever their directions. Use Durham"
        )
    if isinstance(result, RecombinationResult) and _is_anti_kt_like(definition):
        assert isinstance(definition, Recombination)
        arguments = (
            ghosts.coordinates,
            ghosts.index,
            labels,
            PerParticle(result.history.arrays),
            *_compute_stopping_limits(result, definition),
            definition.measure,
            definition.scheme,
        )
        return GhostLabeller(label_by_capture, arguments, _IMPLICIT_COSTS)
    _require_ghost_capacity(result, ghost_counts)
    if isinstance(definition, Recombination):
        label_ghosts = functools.partial(
            explicit.label_by_recombination, definition, ghosts.momenta
        )
        limits = _compute_stopping_limits(result, definition)
        costs = _RECOMBINATION_COSTS if definition.collider == "pp" else _UNTILED_COSTS
        return GhostLabeller(label_ghosts, (labels, *limits), costs)
    if isinstance(definition, Cone | SISCone):
        label_ghosts = functools.partial(explicit.label_by_cones, definition, ghosts.momenta)
        costs = _SISCONE_COSTS if isinstance(definition, SISCone) else _UNTILED_COSTS
        return GhostLabeller(label_ghosts, (labels,), costs)
    raise ValueError(f"the jet of a ghost is undefined for {definition}")


def require_result(result: object) -> None:
    """Raise `TypeError` unless `result` is what `cluster` returns."""
    if not isinstance(result, Result):
        raise TypeError(f"result must be what cluster returns, not {type(result).__name__}")


def _is_anti_kt_like(definition: object) -> bool:
    """Whether the weight of a ghost is infinite, so that ghosts never merge with each other."""
    return isinstance(definition, AntiKt | VariableR) or (
        isinstance(definition, GenKt) and definition.p < 0
    )


def _build_mixture_labeller(result: AnnealingResult, ghosts: Momenta) -> GhostLabeller:
    arrays, is_plane = result.cluster_arrays, result.definition.collider == "pp"
    cluster_offsets = compute_offsets(arrays.counts)
    arguments = (
        mixture.compute_ghost_points(ghosts, is_plane),
        PerEventList(arrays.table, cluster_offsets),
        PerEventList(result.jet_of_cluster, cluster_offsets),
        PerEvent(arrays.weight_sums),
        result.geometry.beta,
        float(getattr(result.definition, "threshold", 0) or 0),
        is_plane,
    )
    return GhostLabeller(mixture.label_by_mixture, arguments, _IMPLICIT_COSTS)


def _compute_stopping_limits(
    result: Result, definition: Recombination
) -> tuple[PerEvent, PerEvent]:
    """For each event, how many steps without ghosts the cut admits, and up to which distance.

    Ghosts never count towards `n_jets`: they merge until the first step that the cut excludes.
    """
    batch, (cut_type, cut_value) = result.batch, definition.cut
    step_limits: Int64Array = batch.particle_counts
    distance_limits: Float64Array = np.full(batch.event_count, math.inf)
    if cut_type == jet_selection.N_JETS:
        step_limits = np.maximum(step_limits - int(cut_value), 0)
    elif cut_type == jet_selection.D_CUT:
        distance_limits[:] = cut_value
    elif cut_type == jet_selection.Y_CUT:
        energies = run_kernel(
            jet_selection.compute_visible_energies, batch, definition.scheme, threads=1
        )
        distance_limits[:] = cut_value * energies**2
    return PerEvent(step_limits), PerEvent(distance_limits)


def _require_ghost_capacity(result: Result, ghost_counts: Any) -> None:
    counts, limit = result.batch.particle_counts + ghost_counts, result.definition.max_particles
    for event_index in np.flatnonzero(counts > limit)[:1]:
        raise EventError(
            result.batch.nesting.get_input_index(int(event_index)),
            f"{counts[event_index]:,} particles and ghosts exceed the limit of {limit:,} "
            f"for {result.definition}",
        )
