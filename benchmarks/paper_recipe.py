"""The paper's algorithm as published: perturb, iterate eqs. 10-12, merge, and increase beta."""

import numba
import numpy as np

BETA_RATIO, PERTURBATION = 1.2, 1e-2
TOLERANCE, MERGE_DISTANCE, MAX_ITERATIONS = 1e-4, 0.05, 500


@numba.njit
def wrap_phi(angle):
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


@numba.njit
def apply_em_step(points, weights, centres, cluster_weights, beta):
    """Apply eqs. 10-12 in place. Returns the maximum displacement, and F before the update."""
    new_weights, moments, terms = (
        np.zeros_like(cluster_weights),
        np.zeros_like(centres),
        np.empty_like(cluster_weights),
    )
    free_energy = 0.0
    for x in range(len(points)):
        for k in range(len(centres)):
            d_eta, d_phi = points[x, 0] - centres[k, 0], wrap_phi(points[x, 1] - centres[k, 1])
            terms[k] = cluster_weights[k] * np.exp(-beta * (d_eta**2 + d_phi**2))
        z = terms.sum()
        free_energy -= weights[x] * np.log(z) / beta
        for k in range(len(centres)):
            weighted_membership = weights[x] * terms[k] / z
            new_weights[k] += weighted_membership
            moments[k, 0] += weighted_membership * (points[x, 0] - centres[k, 0])
            moments[k, 1] += weighted_membership * wrap_phi(points[x, 1] - centres[k, 1])
    displacements = moments / new_weights.reshape(-1, 1)
    centres += displacements
    cluster_weights[:] = new_weights
    return np.abs(displacements).max(), free_energy


def merge_close_clusters(centres, cluster_weights):
    for k in range(len(centres)):
        offsets = centres[k + 1 :] - centres[k]
        close_indices = (
            k
            + 1
            + np.flatnonzero(np.hypot(offsets[:, 0], wrap_phi(offsets[:, 1])) < MERGE_DISTANCE)
        )
        if cluster_weights[k] > 0:
            cluster_weights[k] += cluster_weights[close_indices].sum()
            cluster_weights[close_indices] = 0
    return centres[cluster_weights > 0], cluster_weights[cluster_weights > 0]


def run_paper_algorithm(points, weights, final_beta, seed):
    """The final free energy of the algorithm, for `points` with the columns eta and phi."""
    rng = np.random.default_rng(seed)
    centres, cluster_weights = (weights @ points)[np.newaxis], np.ones(1)
    for beta in final_beta / BETA_RATIO ** np.arange(26)[::-1]:
        perturbations = rng.normal(0, PERTURBATION, centres.shape)
        centres, cluster_weights = (
            np.concatenate([centres + perturbations, centres - perturbations]),
            np.tile(cluster_weights / 2, 2),
        )
        for _ in range(MAX_ITERATIONS):
            max_displacement, free_energy = apply_em_step(
                points, weights, centres, cluster_weights, beta
            )
            if max_displacement < TOLERANCE:
                break
        centres, cluster_weights = merge_close_clusters(centres, cluster_weights)
    return free_energy
