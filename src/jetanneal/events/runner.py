"""Run a kernel over a batch, in chunks of events and on threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from jetanneal.array_types import Int64Array
from jetanneal.events.batch import EventBatch
from jetanneal.parallel import get_usable_core_count, map_on_threads
from jetanneal.validation import require_count

# Costs are in particles of a linear-time kernel, about 0.1 to 1 microsecond each.
# Large enough to amortise a call, small enough that a chunk's output stays in the CPU cache.
_CHUNK_COST = 32_768
# Several chunks for each thread balance the load.
_CHUNKS_PER_THREAD = 16
# Work that ends well within a second needs no worker thread to keep Ctrl-C responsive.
_MAX_INLINE_COST = 2_048
# The same for work with a cost estimate that only one thread can do. A new thread would add a
# quarter to its time, in page faults.
_MAX_SERIAL_INLINE_COST = 2 * _CHUNK_COST


@dataclass(frozen=True)
class PerParticle:
    """A kernel argument with one row for each particle: an array, or a NamedTuple of arrays."""

    values: Any


@dataclass(frozen=True)
class PerEvent:
    """A kernel argument with one row for each event."""

    values: Any


@dataclass(frozen=True)
class PerEventList:
    """A list of rows for each event, such as its jets. The kernel receives both fields."""

    values: Any
    offsets: Int64Array


def run_kernel(
    kernel: Callable[..., Any],
    batch: EventBatch,
    *arguments: Any,
    threads: int | None,
    estimate_cost: Callable[[Int64Array], Any] | None = None,
) -> Any:
    """Call `kernel(momenta, offsets, cancellation_flag, *arguments)` on chunks of events.

    Args:
        kernel: Returns an array or a tuple of arrays. It polls `is_cancelled` wherever it can
            run long, and may then return anything. The offsets of a chunk start at 0.
        batch: The events.
        arguments: `PerParticle`, `PerEvent` and `PerEventList` are sliced for each chunk.
        threads: The number of threads; None uses every usable core.
        estimate_cost: Maps the particle counts of events to their costs. The default is the count.

    Returns:
        The outputs of the chunks, each array concatenated along its first axis.
    """
    if threads is not None:
        require_count("threads", threads)
    cancellation_flag = np.zeros(1, np.uint8)
    cost_offsets: Any = batch.offsets
    max_inline_cost = _MAX_INLINE_COST
    if estimate_cost is not None:
        cost_offsets = np.zeros(len(batch.offsets))
        np.add.accumulate(estimate_cost(batch.particle_counts), out=cost_offsets[1:], dtype=float)
        if threads == 1 or batch.event_count == 1:
            max_inline_cost = _MAX_SERIAL_INLINE_COST
    if cost_offsets[-1] <= max_inline_cost:
        values = _slice_arguments(arguments, batch.offsets, 0, batch.event_count)
        return kernel(batch.momenta, batch.offsets, cancellation_flag, *values)

    def run_chunk(event_range: tuple[int, int]) -> Any:
        particles = PerEventList(batch.momenta, batch.offsets)
        values = _slice_arguments(
            (particles, cancellation_flag, *arguments), batch.offsets, *event_range
        )
        return kernel(*values)

    thread_count = threads or get_usable_core_count()
    # Compile on this thread, where Ctrl-C can interrupt it.
    run_chunk((0, 0))
    chunks = pairwise(_compute_chunk_edges(cost_offsets, thread_count))
    outputs = map_on_threads(run_chunk, chunks, thread_count, lambda: cancellation_flag.fill(1))
    return _concatenate_outputs(outputs)


def _slice_arguments(
    arguments: tuple[Any, ...], offsets: Int64Array, start: int, stop: int
) -> Iterator[Any]:
    """The kernel's arguments for the events from `start` to `stop`."""
    for argument in arguments:
        if isinstance(argument, PerParticle):
            yield _slice_rows(argument.values, offsets[start], offsets[stop])
        elif isinstance(argument, PerEvent):
            yield _slice_rows(argument.values, start, stop)
        elif isinstance(argument, PerEventList):
            list_offsets = argument.offsets[start : stop + 1]
            yield _slice_rows(argument.values, list_offsets[0], list_offsets[-1])
            yield list_offsets - list_offsets[0]
        else:
            yield argument


def _slice_rows(values: Any, start: int, stop: int) -> Any:
    if isinstance(values, np.ndarray):
        return values[start:stop]
    return values._make(column[start:stop] for column in values)


def _compute_chunk_edges(cost_offsets: Any, thread_count: int) -> list[int]:
    """The event indices at which chunks of similar cost start, and the event count."""
    chunk_cost = _CHUNK_COST
    if thread_count > 1:
        balanced_cost = cost_offsets[-1] // (thread_count * _CHUNKS_PER_THREAD)
        chunk_cost = min(chunk_cost, max(balanced_cost, _MAX_INLINE_COST // 2))
    starts = np.flatnonzero(np.diff(cost_offsets[:-1] // chunk_cost, prepend=-1))
    return [*starts.tolist(), len(cost_offsets) - 1]


def _concatenate_outputs(outputs: list[Any]) -> Any:
    first = outputs[0]
    if len(outputs) == 1:
        return first
    if isinstance(first, np.ndarray):
        return np.concatenate(outputs)
    fields = [_concatenate_outputs(list(parts)) for parts in zip(*outputs, strict=True)]
    return first._make(fields) if hasattr(first, "_make") else tuple(fields)
