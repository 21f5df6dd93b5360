"""Reference implementations of the free energy and its certificate, in float64 NumPy."""

import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import build_massless_particles


def wrap_phi(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


class PlaneEvent:
    def __init__(self, rows):
        pt = np.hypot(rows[:, 0], rows[:, 1])
        et = rows[:, 3] * pt / np.hypot(pt, rows[:, 2])
        self.weight_sum = et.sum()
        self.weights = et / self.weight_sum
        self.points = np.stack([np.arcsinh(rows[:, 2] / pt), np.arctan2(rows[:, 1], rows[:, 0])], 1)

    @staticmethod
    def get_positions(clusters):
        return np.stack([np.asarray(clusters.eta), np.asarray(clusters.phi)], 1)

    @staticmethod
    def compute_distortions(a, b):
        return (a[:, None, 0] - b[:, 0]) ** 2 + wrap_phi(a[:, None, 1] - b[:, 1]) ** 2

    def compute_max_dual_value(self, weight_over_z, beta, step):
        eta, phi = self.points.T
        rows = np.arange(eta.min(), eta.max() + step, step)
        columns = np.arange(-np.pi, np.pi, step)
        eta_factors = np.exp(-beta * (rows[:, None] - eta) ** 2)
        phi_factors = np.exp(-beta * wrap_phi(phi[:, None] - columns) ** 2)
        return ((eta_factors * weight_over_z) @ phi_factors).max()

    def compute_centroid(self, member_mask, origin):
        offsets = self.points[member_mask] - origin
        offsets[:, 1] = wrap_phi(offsets[:, 1])
        return origin + np.average(offsets, 0, self.weights[member_mask])


class SphereEvent:
    def __init__(self, rows):
        self.weight_sum = rows[:, 3].sum()
        self.weights = rows[:, 3] / self.weight_sum
        self.points = rows[:, :3] / np.linalg.norm(rows[:, :3], axis=1, keepdims=True)

    @staticmethod
    def get_positions(clusters):
        return np.stack([np.asarray(clusters[axis]) for axis in "xyz"], 1)

    @staticmethod
    def compute_distortions(a, b):
        return 2 * (1 - a @ b.T)

    def compute_max_dual_value(self, weight_over_z, beta, step):
        maximum = 0
        for theta in np.arange(step / 2, np.pi, step):
            phi = np.arange(0, 2 * np.pi, step / np.sin(theta))
            circle = build_massless_particles(np.sin(theta), np.arcsinh(1 / np.tan(theta)), phi)[
                :, :3
            ]
            sums = np.exp(-beta * self.compute_distortions(circle, self.points)) @ weight_over_z
            maximum = max(maximum, sums.max())
        return maximum

    def compute_centroid(self, member_mask, origin):
        total = self.weights[member_mask] @ self.points[member_mask]
        return total / np.linalg.norm(total)


def compute_joint_probabilities(event, clusters, beta):
    """q_k exp(-beta d), as particles * clusters."""
    distortions = event.compute_distortions(event.points, event.get_positions(clusters))
    return np.asarray(clusters.weight) * np.exp(-beta * distortions)


def compute_partition_function(event, clusters, beta, threshold=0):
    return threshold / event.weight_sum + compute_joint_probabilities(event, clusters, beta).sum(1)


def compute_free_energy(event, clusters, beta, threshold=0):
    z = compute_partition_function(event, clusters, beta, threshold)
    return (np.asarray(clusters.weight).sum() - 1 - event.weights @ np.log(z)) / beta


def compute_gap(event, clusters, beta, threshold=0, step=0.02):
    weight_over_z = event.weights / compute_partition_function(event, clusters, beta, threshold)
    return np.log(event.compute_max_dual_value(weight_over_z, beta, step))


def compute_min_separation(event, clusters, beta):
    """The distance between the two closest clusters, in sigma."""
    positions = event.get_positions(clusters)
    distortions = event.compute_distortions(positions, positions) + np.diag(
        np.full(len(positions), np.inf)
    )
    return np.sqrt(2 * beta * max(distortions.min(initial=np.inf), 0))


def assert_certified(rows, definition, geometry, step=0.02):
    result, event = ja.cluster(rows, definition), geometry(rows)
    clusters, beta, threshold = result.clusters, definition.beta, definition.threshold
    step = min(step, 0.2 / np.sqrt(beta))
    assert compute_gap(event, clusters, beta, threshold, step) <= result.gap <= 1e-3
    expected = compute_free_energy(event, clusters, beta, threshold)
    assert beta * result.free_energy == pytest.approx(beta * expected, abs=3e-6)
    z = compute_partition_function(event, clusters, beta, threshold)
    total_weight = (
        np.asarray(clusters.weight).sum() + threshold / event.weight_sum * (event.weights / z).sum()
    )
    assert total_weight == pytest.approx(1, abs=1e-4 if threshold else 1e-12)
    assert compute_min_separation(event, clusters, beta) >= 0.02


def compute_distortion(event, clusters):
    """The distortion of the hard partition with `clusters` as its centres."""
    return event.weights @ event.compute_distortions(
        event.points, event.get_positions(clusters)
    ).min(1)


def find_min_lloyd_distortion(event, n_jets, restart_count, rng):
    """The minimum distortion of Lloyd iterations from `restart_count` weighted random starts."""
    min_distortion = np.inf
    for _ in range(restart_count):
        centres = event.points[rng.choice(len(event.points), n_jets, False, event.weights)]
        labels = None
        while True:
            distortions = event.compute_distortions(event.points, centres)
            previous, labels = labels, distortions.argmin(1)
            if np.array_equal(previous, labels):
                break
            for k in np.unique(labels):
                centres[k] = event.compute_centroid(labels == k, centres[k])
        min_distortion = min(min_distortion, event.weights @ distortions.min(1))
    return min_distortion
