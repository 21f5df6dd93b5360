"""Area-median subtraction (Cacciari and Salam, arXiv:0707.1378)."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.batch import EventBatch, require_event_sizes
from jetanneal.events.momenta import Momenta
from jetanneal.events.nesting import compute_offsets
from jetanneal.ghosts.areas import (
    DEFAULT_GHOST_AREA,
    SCALAR_AREA,
    compute_area_vectors,
    compute_ghost_grid,
)
from jetanneal.ghosts.grid import load_momenta
from jetanneal.jets.annealing.result import AnnealingResult
from jetanneal.jets.assembly import FlatJets, build_flat_jets, rank_jets
from jetanneal.jets.base import Definition, Result
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_inline, compile_kernel
from jetanneal.kernels.kinematics import (
    FourMomentum,
    compute_pt_squared,
    compute_rapidity,
    compute_rapidity_simd,
)
from jetanneal.kernels.simd import LANES_64
from jetanneal.pileup.background_estimation import DEFAULT_CELL_SIZE, estimate_batch_background
from jetanneal.pileup.base import PileupMethod, attach_correction
from jetanneal.pileup.cells import build_grid, check_acceptance, compute_grid

# It keeps a particle that is on the edge of the acceptance but was stored as float32.
_RAPIDITY_TOLERANCE = 1e-5


@dataclass(frozen=True, repr=False)
class AreaMedian(PileupMethod):
    """Subtract the grid-median rho times its area four-vector from each jet.

    As in FastJet's `Subtractor`, m^2 can become negative. A jet that has no pT left is removed.

    Args:
        max_rapidity: The detector's acceptance. Particles beyond it are in no jet.
        cell_size: The approximate side of a cell of the estimate of rho.
        ghost_area: As for `compute_areas`.

    Raises:
        ValueError: A parameter is out of range.
    """

    cell_size: float = DEFAULT_CELL_SIZE
    _: KW_ONLY
    ghost_area: float = DEFAULT_GHOST_AREA

    def __post_init__(self) -> None:
        build_grid(self.max_rapidity, self.cell_size)
        compute_ghost_grid(self.max_rapidity, self.ghost_area)

    def find_jets[ResultType: Result](
        self, definition: Definition[ResultType], batch: EventBatch, threads: int | None
    ) -> ResultType:
        batch = _select_accepted_particles(batch, self.max_rapidity)
        require_event_sizes(batch, definition.max_particles)
        # The subtraction lowers pT, so the jets that fail `min_pt` before it need no area.
        result = definition.find_jets(batch, threads)
        grid = compute_grid(self.max_rapidity, self.cell_size)
        background = estimate_batch_background(result.batch, grid, threads)
        check_acceptance(grid, background.acceptance_edge)
        return _AreaCorrection(self, background.rho, threads).correct_jets(result)


@dataclass(frozen=True, eq=False)
class _AreaCorrection:
    method: AreaMedian
    rho: Float64Array
    threads: int | None
    areas: Float64Array | None = None

    def correct_jets[ResultType: Result](self, result: ResultType) -> ResultType:
        method, min_pt = self.method, float(getattr(result.definition, "min_pt", 0) or 0)
        vectors = compute_area_vectors(result, method.max_rapidity, method.ghost_area, self.threads)
        jets = Momenta.from_columns(*result.flat.momenta)
        flat, areas, ranks = _subtract_areas(jets, result.jet_offsets, vectors, self.rho, min_pt)
        labels = _translate_jet_indices(
            result.flat.labels, result.batch.offsets, ranks, result.jet_offsets
        )
        changes: dict[str, Any] = {"flat": flat._replace(labels=labels)}
        if isinstance(result, AnnealingResult):
            cluster_offsets = compute_offsets(result.cluster_arrays.counts)
            changes["jet_of_cluster"] = _translate_jet_indices(
                result.jet_of_cluster, cluster_offsets, ranks, result.jet_offsets
            )
        return attach_correction(replace(result, **changes), replace(self, areas=areas))


def _select_accepted_particles(batch: EventBatch, max_rapidity: float) -> EventBatch:
    """`batch` without the particles beyond `max_rapidity`, where no area corrects for pile-up."""
    weights = _test_acceptance(batch.momenta, max_rapidity + _RAPIDITY_TOLERANCE)
    if weights.all():
        return batch
    selected = batch.scale_particles(weights)
    return replace(selected, particle_weights=None) if batch.particle_weights is None else selected


@compile_kernel
def _test_acceptance(momenta: Momenta, max_rapidity: float) -> Float64Array:
    """1 for each particle with |rapidity| <= `max_rapidity`, and otherwise 0."""
    weights = np.empty(len(momenta.px) + LANES_64)
    for i in range(0, len(momenta.px), LANES_64):
        px, py, pz, energy = load_momenta(momenta, i)
        is_accepted = simd.absolute(compute_rapidity_simd(px, py, pz, energy)) <= max_rapidity
        simd.store(weights, i, simd.where(is_accepted, simd.splat(1.0), 0.0))
    return weights[: len(momenta.px)]


@compile_kernel
def _subtract_areas(
    jets: Momenta,
    jet_offsets: Int64Array,
    area_vectors: Float64Array,
    rho: Float64Array,
    min_pt: float,
) -> tuple[FlatJets, Float64Array, Int32Array]:
    """The corrected jets without labels, their areas, and the new index or -1 of each old jet."""
    candidates, corrected = np.empty((len(jets.px), 4)), np.empty((len(jets.px), 4))
    areas, ranks = np.empty(len(jets.px)), np.empty(len(jets.px), np.int32)
    counts, jet_count = np.empty(len(rho), np.int64), 0
    for event_index in range(len(rho)):
        start, size = (
            jet_offsets[event_index],
            jet_offsets[event_index + 1] - jet_offsets[event_index],
        )
        for i in range(size):
            j = start + i
            p = _subtract_area(
                (jets.px[j], jets.py[j], jets.pz[j], jets.E[j]), area_vectors[j], rho[event_index]
            )
            candidates[i, 0], candidates[i, 1], candidates[i, 2], candidates[i, 3] = p
        event_ranks, counts[event_index] = rank_jets(
            candidates, size, False, min_pt, corrected, jet_count
        )
        for i in range(size):
            ranks[start + i] = event_ranks[i]
            if event_ranks[i] >= 0:
                areas[jet_count + event_ranks[i]] = area_vectors[start + i, SCALAR_AREA]
        jet_count += counts[event_index]
    return build_flat_jets(corrected, jet_count, counts, ranks[:0]), areas[:jet_count], ranks


@compile_inline
def _subtract_area(jet: FourMomentum, area: Float64Array, rho: float) -> FourMomentum:
    """`jet` - `rho` `area`; NaN, which fails any `min_pt`, if that removes all its pT.

    Where E <= |pz| would leave the rapidity undefined, the result is massless at that of `jet`.
    """
    pileup = rho * area[0], rho * area[1], rho * area[2], rho * area[3]
    if pileup[3] == 0:
        return jet
    if compute_pt_squared(pileup) >= compute_pt_squared(jet):
        return math.nan, math.nan, math.nan, math.nan
    p = jet[0] - pileup[0], jet[1] - pileup[1], jet[2] - pileup[2], jet[3] - pileup[3]
    if p[3] > abs(p[2]):
        return p
    pt, rapidity = math.sqrt(compute_pt_squared(p)), compute_rapidity(jet)
    return p[0], p[1], pt * math.sinh(rapidity), pt * math.cosh(rapidity)


@compile_kernel
def _translate_jet_indices(
    labels: Int32Array, offsets: Int64Array, ranks: Int32Array, jet_offsets: Int64Array
) -> Int32Array:
    """Replace each jet index in `labels` by the rank of that jet. The label -1 remains."""
    new_labels = np.empty(len(labels), np.int32)
    for event_index in range(len(offsets) - 1):
        start, end = offsets[event_index], offsets[event_index + 1]
        old, new = labels[start:end], new_labels[start:end]
        first_jet = jet_offsets[event_index]
        # Shifted by one, so that -1 needs no branch.
        table = np.full(jet_offsets[event_index + 1] - first_jet + 1, -1, np.int32)
        for jet_index in range(len(table) - 1):
            table[jet_index + 1] = ranks[first_jet + jet_index]
        for i in range(len(old)):
            new[i] = table[cast_unsigned(old[i] + 1)]
    return new_labels
