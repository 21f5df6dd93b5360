"""The per-event observables of the dijet study."""

from typing import NamedTuple

import awkward as ak
import numpy as np

from jetanneal import Annealing, AntiKt, Cone, Durham, EEAnnealing, anneal, cluster, match
from jetanneal.array_types import Float64Array
from jetanneal.studies.dijets.samples import Sample
from jetanneal.variables.kinematic_fit import find_best_pairings

BETAS = np.array([0.01, 0.025, 0.05, *np.arange(1, 41) / 10])
PAPER_BETA_INDEX = int(np.argmin(np.abs(BETAS - Annealing.ORIGINAL["beta"])))
HEAVY_CLUSTER_WEIGHT = 0.15
# In GeV. Above this E_T, the jet count is independent of each algorithm's own threshold.
HARD_JET_MIN_ET = 20
_LEADING_CLUSTER_COUNT = 5
ANTI_KT = AntiKt(0.7, min_pt=5)
_FOUR_JET_DEFINITIONS = {"annealing": EEAnnealing(n_jets=4), "Durham": Durham(n_jets=4)}
# Bounds memory: a cooling path stores every cluster at every beta.
_EVENTS_PER_CHUNK = 500


class JetObservables(NamedTuple):
    """Arrays with one row per event, padded with NaN.

    `et` has one column per jet. `delta` and `Delta`, from `match`, have one per hard parton.
    """

    et: Float64Array
    delta: Float64Array
    Delta: Float64Array

    def count_jets(self, min_et: float = 0) -> Float64Array:
        return np.sum(self.et > min_et, axis=1, dtype=float)


class SampleObservables(NamedTuple):
    weights: Float64Array
    cooling_curves: dict[str, Float64Array]
    """Arrays of shape (events, betas), by name."""
    leading_weights: Float64Array
    """The weights of the heaviest clusters at the paper's beta."""
    jets: dict[str, JetObservables]
    """By algorithm name."""


def compute_observables(sample: Sample) -> SampleObservables:
    starts = range(0, len(sample.weights), _EVENTS_PER_CHUNK)
    chunks = [
        _compute_cooling_curves(sample.particles[start : start + _EVENTS_PER_CHUNK])
        for start in starts
    ]
    cooling_curves = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    clusters = cluster(sample.particles, Annealing(**Annealing.ORIGINAL)).clusters
    axes_by_algorithm = {
        "annealing": clusters[clusters.jet >= 0],
        "cone": _compute_snowmass_axes(cluster(sample.particles, Cone()).constituents),
        "anti-kt": cluster(sample.particles, ANTI_KT).jets,
    }
    jets = {
        name: _compute_jet_observables(jet_axes, sample.partons)
        for name, jet_axes in axes_by_algorithm.items()
    }
    return SampleObservables(
        sample.weights,
        cooling_curves,
        _pad_to_matrix(clusters.weight, _LEADING_CLUSTER_COUNT),
        jets,
    )


def compute_w_masses(particles: ak.Array) -> dict[str, Float64Array]:
    """For each algorithm, the two dijet masses of the pairing closest to two W masses."""
    masses = {}
    for name, definition in _FOUR_JET_DEFINITIONS.items():
        jets = cluster(particles, definition).jets
        momenta = np.stack(
            [_pad_to_matrix(jets[field], 4) for field in ("px", "py", "pz", "E")], axis=-1
        )
        pairing = find_best_pairings(momenta)
        masses[name] = np.column_stack([pairing["WW_mass1"], pairing["WW_mass2"]])
    return masses


def _compute_cooling_curves(particles: ak.Array) -> dict[str, Float64Array]:
    path = anneal(particles, BETAS)
    curves = {
        "mean_distance": path.mean_distance,
        "mean_distance_of_jets": path.mean_distance_above(Annealing.ORIGINAL["min_weight"]),
        "clusters": path.n_clusters,
        "heavy_clusters": path.n_clusters_above(HEAVY_CLUSTER_WEIGHT),
    }
    return {name: np.asarray(curve, float) for name, curve in curves.items()}


def _compute_snowmass_axes(constituents: ak.Array) -> ak.Array:
    """Eq. 15 of the paper: the summed E_T, and the E_T-weighted mean of eta and phi."""
    et, total_et = constituents.Et, ak.sum(constituents.Et, axis=-1)
    jets = ak.sum(constituents, axis=-1)
    eta = ak.sum(et * constituents.eta, axis=-1) / total_et
    phi = jets.phi + ak.sum(et * constituents.deltaphi(jets), axis=-1) / total_et
    return ak.zip({"et": total_et, "eta": eta, "phi": phi})


def _compute_jet_observables(jets: ak.Array, partons: ak.Array | None) -> JetObservables:
    et = jets["et"] if "et" in jets.fields else jets.Et
    if partons is None:
        missing = np.full((len(jets), 1), np.nan)
        return JetObservables(_pad_to_matrix(et), missing, missing)
    matched = match(ak.zip({"pt": et, "eta": jets.eta, "phi": jets.phi}), partons)
    return JetObservables(
        _pad_to_matrix(et), _pad_to_matrix(matched.delta), _pad_to_matrix(matched.Delta)
    )


def _pad_to_matrix(lists: ak.Array, length: int | None = None) -> Float64Array:
    """Truncate or NaN-pad `lists` to `length` columns; by default, to the longest list."""
    length = length or max(int(ak.max(ak.num(lists))), 1)
    return np.asarray(ak.fill_none(ak.pad_none(lists, length, clip=True), np.nan), float)
