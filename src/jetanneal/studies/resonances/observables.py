"""The per-event observables of the resonance study, for each jet algorithm and pile-up method."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from jetanneal import (
    Annealing,
    AnnealingFilter,
    AntiKt,
    AreaMedian,
    ConstituentSubtraction,
    SoftKiller,
    cluster,
    compute_pileup_weights,
)
from jetanneal.array_types import Float64Array
from jetanneal.jets.base import Definition
from jetanneal.pileup.base import ParticleWeighting
from jetanneal.studies.resonances.samples import MAX_ETA, PileupLibrary

UNCORRECTED, AREA_MEDIAN, SOFT_KILLER = "no correction", "area-median", "SoftKiller"
FILTER = "annealing filter"
METHODS = {
    UNCORRECTED: None,
    AREA_MEDIAN: AreaMedian(MAX_ETA),
    SOFT_KILLER: SoftKiller(MAX_ETA),
    "constituent subtraction": ConstituentSubtraction(MAX_ETA),
    FILTER: AnnealingFilter(MAX_ETA),
}
RADII = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 1.0, 1.2)
ANTI_KT_NAMES = {radius: f"anti-kt, R = {radius}" for radius in RADII}
# Pile-up multiplies the clustering time by 100, so it has fewer radii.
PILEUP_RADII = (0.4, 0.7, 1.0)
ANNEALING, REJOINED_ANNEALING = "annealing", "annealing, rejoined"
REJOINED_ANTI_KT = "anti-kt, rejoined"
MAX_MATCH_DISTANCE = 0.3
_MIN_PT = 5
# Bounds memory: about 50 MB of particles.
_COLLISIONS_PER_CHUNK = 10_000


class Algorithm(NamedTuple):
    """A jet definition, whose jets `rejoining` clusters once more."""

    definition: Definition[Any]
    rejoining: AntiKt | None = None


# The rejoined settings gave the lowest mean width on the events of seed 2.
ALGORITHMS = {
    **{name: Algorithm(AntiKt(radius, min_pt=_MIN_PT)) for radius, name in ANTI_KT_NAMES.items()},
    ANNEALING: Algorithm(Annealing()),
    REJOINED_ANNEALING: Algorithm(Annealing(10, threshold=4), AntiKt(1.3)),
    REJOINED_ANTI_KT: Algorithm(AntiKt(0.5, min_pt=20), AntiKt(1.3)),
}


class Observables(NamedTuple):
    """Arrays with one row for each event, by method name and algorithm name."""

    masses: dict[tuple[str, str], Float64Array]
    """The mass of the two leading jets, or NaN."""
    pt_shifts: dict[tuple[str, str], Float64Array]
    """For the two leading jets of the hard collision alone: the pT of the nearest corrected jet
    minus their own, or NaN if none is within `MAX_MATCH_DISTANCE`."""


def compute_observables(
    particles: ak.Array, library: PileupLibrary, collision_count: int, rng: np.random.Generator
) -> Observables:
    """Overlay a mean of `collision_count` collisions on `particles`, and find all their jets."""
    masses, pt_shifts = defaultdict(list), defaultdict(list)
    chunk_size = _COLLISIONS_PER_CHUNK // (collision_count + 3)
    for start in range(0, len(particles), chunk_size):
        hard_events = particles[start : start + chunk_size]
        true_jets = {
            name: _convert_to_matrix(_find_jets(hard_events, ALGORITHMS[name]))
            for name in _select_algorithms(FILTER, collision_count)
        }
        events = library.overlay_collisions(hard_events, collision_count, rng)
        for method_name, name, jets in _find_all_jets(events, collision_count):
            matrix = _convert_to_matrix(jets)
            masses[method_name, name].append(_compute_dijet_masses(matrix))
            pt_shifts[method_name, name].append(
                _compute_pt_shifts(matrix, true_jets[name][..., :2])
            )
    return Observables(
        {key: np.concatenate(chunks) for key, chunks in masses.items()},
        {key: np.concatenate(chunks) for key, chunks in pt_shifts.items()},
    )


def _select_algorithms(method_name: str, collision_count: int) -> list[str]:
    """The algorithms for one method. Those left out would take most of the time."""
    if collision_count == 0:
        return list(ALGORITHMS)
    if method_name == UNCORRECTED:
        return [ANTI_KT_NAMES[PILEUP_RADII[0]]]
    names = [*(ANTI_KT_NAMES[radius] for radius in PILEUP_RADII), ANNEALING]
    return names if method_name == AREA_MEDIAN else [*names, REJOINED_ANNEALING]


def _find_all_jets(events: ak.Array, collision_count: int) -> Iterator[tuple[str, str, ak.Array]]:
    for method_name, method in METHODS.items():
        options: dict[str, Any] = {"pileup": method}
        if isinstance(method, ParticleWeighting):
            options = {"particle_weight": compute_pileup_weights(events, method)}
        for name in _select_algorithms(method_name, collision_count):
            yield method_name, name, _find_jets(events, ALGORITHMS[name], **options)


def _find_jets(events: ak.Array, algorithm: Algorithm, **options: Any) -> ak.Array:
    jets = cluster(events, algorithm.definition, **options).jets
    if algorithm.rejoining is None:
        return jets
    # Area subtraction can leave a jet with a negative energy, which is no valid input.
    return cluster(jets[jets.E > 0], algorithm.rejoining).jets


def _convert_to_matrix(jets: ak.Array) -> Float64Array:
    """px, py, pz and E, with the shape (4, events, at least 2 jets), padded with NaN."""
    counts = ak.to_numpy(ak.num(jets))
    matrix = np.full((4, len(counts), max(counts.max(), 2)), np.nan)
    columns = [ak.to_numpy(ak.flatten(jets[name])) for name in ("px", "py", "pz", "E")]
    matrix[:, np.arange(matrix.shape[2]) < counts[:, np.newaxis]] = columns
    return matrix


def _compute_dijet_masses(jets: Float64Array) -> Float64Array:
    px, py, pz, energy = jets[..., :2].sum(axis=-1)
    return np.asarray(np.sqrt(np.maximum(energy**2 - px**2 - py**2 - pz**2, 0)))


def _compute_pt_shifts(jets: Float64Array, true_jets: Float64Array) -> Float64Array:
    """Match in pseudorapidity, since a subtracted jet can have E < |pz| and so no rapidity."""
    momenta = (jets[:, :, np.newaxis], true_jets[..., np.newaxis])
    transverse, true_transverse = (px + 1j * py for px, py, _, _ in momenta)
    eta, true_eta = (np.arcsinh(pz / np.hypot(px, py)) for px, py, pz, _ in momenta)
    distances = np.hypot(eta - true_eta, np.angle(transverse * true_transverse.conj()))
    nearest_indices = np.nan_to_num(distances, nan=np.inf).argmin(axis=-1, keepdims=True)
    shifts = np.where(
        distances < MAX_MATCH_DISTANCE, abs(transverse) - abs(true_transverse), np.nan
    )
    return np.take_along_axis(shifts, nearest_indices, axis=-1)[..., 0]
