"""Ghost association: the jet that each of some other particles would join if infinitely soft."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import Int64Array
from jetanneal.events.batch import EventBatch, InvalidPolicy, build_batch
from jetanneal.events.runner import PerEvent, run_kernel
from jetanneal.ghosts.labelling import Ghosts, build_labeller, require_result
from jetanneal.jets.base import Result


def associate_ghosts(
    result: Result,
    other_particles: Any,
    *,
    coordinates: str | Sequence[str] | None = None,
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> Any:
    """Find the jet that each particle joins when its momentum is scaled to nearly 0.

    Args:
        result: The result of `cluster`. Its jets do not change.
        other_particles: Hadrons, tracks or other momenta of the same events, in any form that
            `cluster` accepts.
        coordinates, threads, invalid: As for `cluster`, applied to `other_particles`.

    Returns:
        For each of `other_particles`, the index of its jet in `result.jets`, or -1. An event that
        is None in either argument gives None.

    Raises:
        ValueError: The arguments do not have the same events, or the algorithm is `Jade`.
        SchemaError, EventError: As for `cluster`.
    """
    require_result(result)
    ghosts = build_batch(other_particles, invalid=invalid, coordinates=coordinates)
    if ghosts.nesting.typetracer is None and result.batch.nesting.typetracer is None:
        event_indices, ghost_event_indices = _match_events(result.batch, ghosts)
    else:
        event_indices = ghost_event_indices = np.empty(0, np.int64)
    if len(ghost_event_indices) < ghosts.event_count:
        paired_mask = np.bincount(ghost_event_indices, minlength=ghosts.event_count) > 0
        ghosts = ghosts.skip_events(~paired_mask)
    ghost_ranges = np.zeros((result.batch.event_count, 2), np.int64)
    ghost_ranges[event_indices, 0] = ghosts.offsets[:-1]
    ghost_ranges[event_indices, 1] = ghosts.offsets[1:]
    ghost_counts = ghost_ranges[:, 1] - ghost_ranges[:, 0]
    labeller = build_labeller(result, Ghosts(ghosts.momenta, is_shared=False), ghost_counts)
    labels = run_kernel(
        labeller.label_ghosts,
        result.batch,
        PerEvent(ghost_ranges),
        *labeller.arguments,
        threads=threads,
        estimate_cost=lambda counts: labeller.estimate_cost(counts, ghost_counts),
    )
    return ghosts.wrap_particle_values(labels, fill_value=-1)


def _match_events(batch: EventBatch, ghosts: EventBatch) -> tuple[Int64Array, Int64Array]:
    """The flat indices in both batches of the events that are None in neither."""
    if batch.nesting.is_single_event != ghosts.nesting.is_single_event:
        raise ValueError("result and other_particles must both be one event, or both many events")
    indices = np.arange(batch.event_count)
    has_layers = batch.nesting.layers or ghosts.nesting.layers
    if not has_layers and batch.event_count == ghosts.event_count:
        return indices, indices
    left, right = (
        replace(one.nesting, is_single_event=False).wrap_event_values(np.arange(one.event_count))
        for one in (batch, ghosts)
    )
    if len(left) != len(right):
        raise ValueError(f"result has {len(left):,} events, and other_particles {len(right):,}")
    message = "other_particles must be nested as the clustered particles are, outside the last axis"
    if left.ndim != right.ndim:
        raise ValueError(message)
    try:
        left, right = ak.broadcast_arrays(left, right)
    except ValueError as error:
        raise ValueError(message) from error
    return ak.flatten(left, axis=None).to_numpy(), ak.flatten(right, axis=None).to_numpy()
