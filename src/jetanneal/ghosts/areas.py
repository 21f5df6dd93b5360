"""Active jet areas (Cacciari, Salam and Soyez, arXiv:0802.1188), from a fixed ghost pattern."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.events.runner import PerEvent, run_kernel
from jetanneal.ghosts.grid import require_max_rapidity
from jetanneal.ghosts.labelling import Ghosts, build_labeller, require_result
from jetanneal.jets.base import Result
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.cancellation import CancellationFlag
from jetanneal.kernels.decorators import compile_kernel
from jetanneal.validation import require_number

DEFAULT_GHOST_AREA = 0.01
MAX_GHOSTS = 750_000
# The column of `compute_area_vectors` after px, py, pz and E.
SCALAR_AREA = 4
# The relative spread of the ghosts' pT, which breaks the ties of kt. It is FastJet's value.
_PT_SCATTER = 0.1


class GhostPattern(NamedTuple):
    """One massless ghost at a pseudorandom point of each cell of a grid."""

    ghosts: Ghosts
    area_vectors: Float64Array
    """For each ghost, a row with its four-momentum scaled to pT = area, and then that area."""


def compute_areas(
    result: Result,
    max_rapidity: float,
    ghost_area: float = DEFAULT_GHOST_AREA,
    *,
    threads: int | None = None,
) -> Any:
    """The active area of each jet: the region in which it collects infinitely soft particles.

    Args:
        result: The result of `cluster` with a pp algorithm.
        max_rapidity: The detector's acceptance. Only the part of a jet inside it has an area.
        ghost_area: The approximate area of one ghost. Smaller values are more precise, and slower.
        threads: As for `cluster`.

    Returns:
        The area in rapidity and azimuth of each jet, nested as `result.jets`.

    Raises:
        ValueError: The algorithm is for e+e- collisions, an argument is out of range, or there
            would be more than 750,000 ghosts.
        EventError: An event with its ghosts exceeds the particle limit of the algorithm.
    """
    require_result(result)
    if result.definition.collider != "pp":
        raise ValueError(
            f"areas require a pp algorithm, and {result.definition} is for e+e- collisions"
        )
    areas = compute_area_vectors(result, max_rapidity, ghost_area, threads)[:, SCALAR_AREA]
    return result.batch.nesting.wrap_event_lists(areas.copy(), result.jet_offsets)


def compute_area_vectors(
    result: Result, max_rapidity: float, ghost_area: float, threads: int | None
) -> Float64Array:
    """For each jet, a row with the px, py, pz and E of its area four-vector, and its area."""
    pattern = _build_ghost_pattern(*compute_ghost_grid(max_rapidity, ghost_area))
    ghost_count = len(pattern.area_vectors)
    labeller = build_labeller(result, pattern.ghosts, ghost_count)

    def measure_chunk(
        momenta: Momenta,
        offsets: Int64Array,
        cancellation_flag: CancellationFlag,
        jet_counts: Int64Array,
        *arguments: Any,
    ) -> Float64Array | None:
        ghost_ranges = np.zeros((len(jet_counts), 2), np.int64)
        ghost_ranges[:, 1] = ghost_count
        labels = labeller.label_ghosts(
            momenta, offsets, cancellation_flag, ghost_ranges, *arguments
        )
        if cancellation_flag[0]:  # `labels` is then incomplete
            return None
        return _sum_area_vectors(labels, jet_counts, pattern.area_vectors)

    return run_kernel(
        measure_chunk,
        result.batch,
        PerEvent(result.flat.counts),
        *labeller.arguments,
        threads=threads,
        estimate_cost=lambda counts: labeller.estimate_cost(counts, ghost_count),
    )


def compute_ghost_grid(max_rapidity: float, ghost_area: float) -> tuple[float, int, int]:
    """`max_rapidity`, and the row and column counts that make a cell at most `ghost_area`.

    Raises:
        ValueError: An argument is out of range, or there would be more than `MAX_GHOSTS` ghosts.
    """
    require_max_rapidity(max_rapidity)
    require_number("ghost_area", ghost_area, above=0, at_most=1)
    spacing = math.sqrt(ghost_area)
    row_count, column_count = 2 * math.ceil(max_rapidity / spacing), math.ceil(math.tau / spacing)
    if row_count * column_count > MAX_GHOSTS:
        raise ValueError(
            f"ghost_area={ghost_area:g} with max_rapidity={max_rapidity:g} exceeds the limit of "
            f"{MAX_GHOSTS:,} ghosts: use a larger ghost_area"
        )
    return float(max_rapidity), row_count, column_count


@functools.lru_cache(maxsize=4)
def _build_ghost_pattern(max_rapidity: float, row_count: int, column_count: int) -> GhostPattern:
    # Unlike a `Generator`, the raw stream of a bit generator is the same in every NumPy version.
    uniform = np.random.PCG64(0).random_raw((3, row_count * column_count)) / 2.0**64
    rows, columns = np.divmod(np.arange(row_count * column_count), column_count)
    rapidity = max_rapidity * (2 * (rows + uniform[0]) / row_count - 1)
    phi = math.tau * (columns + uniform[1]) / column_count
    directions = np.stack([np.cos(phi), np.sin(phi), np.sinh(rapidity), np.cosh(rapidity)])
    area = 2 * max_rapidity * math.tau / len(phi)
    momenta = Momenta.from_matrix(directions * (1 + _PT_SCATTER * (uniform[2] - 0.5)))
    area_vectors = area * np.stack([*directions, np.ones(len(phi))], axis=1)
    return GhostPattern(Ghosts(momenta, is_shared=True), area_vectors)


@compile_kernel
def _sum_area_vectors(
    labels: Int32Array, jet_counts: Int64Array, area_vectors: Float64Array
) -> Float64Array:
    """Sum the rows of `area_vectors` by jet. `labels` has an entry for each row in each event."""
    sums, first_jet, ghost_count = np.zeros((jet_counts.sum(), 5)), 0, len(area_vectors)
    for event_index in range(len(jet_counts)):
        event_labels = labels[event_index * ghost_count : (event_index + 1) * ghost_count]
        event_sums = sums[first_jet:]
        for i in range(ghost_count):
            if event_labels[i] >= 0:
                for column in range(5):
                    event_sums[cast_unsigned(event_labels[i]), column] += area_vectors[i, column]
        first_jet += jet_counts[event_index]
    return sums
