"""Pair four jets into two bosons. Jets are arrays of shape (events, 4 jets, px py pz E)."""

import numpy as np

from jetanneal.array_types import Float64Array

# The three ways to pair four jets, as [pairing, dijet, jet].
PAIRINGS = np.array([[[0, 1], [2, 3]], [[0, 2], [1, 3]], [[0, 3], [1, 2]]])
# In GeV, the heavier first.
HYPOTHESES = {"HZ": (125.0, 91.19), "WW": (80.38, 80.38), "ZZ": (91.19, 91.19)}
# The relative uncertainties of a jet's scale factor and of the total four-momentum. With an exact
# constraint on the total, four nearly coplanar jets would get very large or negative energies.
_JET_RESOLUTION = 0.1
_BEAM_RESOLUTION = 0.003
# Relative regularisation: keeps the normal matrix invertible for parallel, very energetic jets.
_DIAGONAL_REGULARISATION = 1e-12


def compute_mass(momenta: Float64Array) -> Float64Array:
    """The invariant mass of `momenta` (..., px py pz E), or 0 if spacelike."""
    return np.sqrt(np.maximum(momenta[..., 3] ** 2 - np.sum(momenta[..., :3] ** 2, axis=-1), 0))


def apply_kinematic_fit(jets: Float64Array, collision_energy: float) -> Float64Array:
    """Scale each jet by an a_j, so that together they have the four-momentum P of the beams.

    The scales minimise sum ((a_j - 1) / jet resolution)^2 + |(sum a_j p_j - P) / beam spread|^2.
    """
    missing_momentum = np.array([0, 0, 0, collision_energy]) - jets.sum(axis=1)
    damping = (_BEAM_RESOLUTION * collision_energy / _JET_RESOLUTION) ** 2
    gram_matrix = jets @ jets.mT
    normal_matrix = gram_matrix + (damping + _DIAGONAL_REGULARISATION * gram_matrix) * np.eye(4)
    scales = 1 + np.linalg.solve(normal_matrix, jets @ missing_momentum[..., None])
    return jets * np.maximum(scales, 0)


def find_best_pairings(jets: Float64Array) -> dict[str, Float64Array]:
    """For each hypothesis, the dijet masses of the nearest pairing and their distance from it."""
    masses = compute_mass(jets[:, PAIRINGS[..., 0]] + jets[:, PAIRINGS[..., 1]])
    heavy_masses, light_masses = masses.max(axis=-1), masses.min(axis=-1)
    columns = {}
    for name, (heavy_boson_mass, light_boson_mass) in HYPOTHESES.items():
        distance = np.hypot(heavy_masses - heavy_boson_mass, light_masses - light_boson_mass)
        best_indices = np.arange(len(jets)), distance.argmin(axis=1)
        columns[f"{name}_mass1"], columns[f"{name}_mass2"] = (
            heavy_masses[best_indices],
            light_masses[best_indices],
        )
        columns[f"{name}_distance"] = distance[best_indices]
    return columns
