"""Transformations of an event under which its jets must be invariant."""

import numpy as np

import jetanneal as ja
from tests.support.events import build_massless_particles, convert_to_awkward, convert_to_rows


def rotate_in_phi(rows, rng):
    rotated = (rows[:, 0] + 1j * rows[:, 1]) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    return np.column_stack([rotated.real, rotated.imag, rows[:, 2:]])


def rotate_in_space(rows, rng):
    return np.column_stack([rows[:, :3] @ np.linalg.qr(rng.normal(size=(3, 3))).Q, rows[:, 3]])


def permute_particles(rows, rng):
    return rng.permutation(rows)


def split_collinearly(rows, rng):
    fractions = rng.uniform(0.05, 0.95, (len(rows), 1))
    return np.concatenate([rows * fractions, rows * (1 - fractions)])


def add_soft_particles(rows, rng):
    soft = build_massless_particles(1e-6, rng.uniform(-5, 5, 100), rng.uniform(-np.pi, np.pi, 100))
    return np.concatenate([rows, soft])


PLANE_TRANSFORMATIONS = {
    "rotation in phi": rotate_in_phi,
    "reordering": permute_particles,
    "collinear splitting": split_collinearly,
    "soft particles": add_soft_particles,
}


def compute_stable_fraction(events, definition, transformation):
    """The fraction of events that keep their jet count, and each jet's energy within 0.5%."""
    rng = np.random.default_rng(0)
    transformed = convert_to_awkward(
        [transformation(convert_to_rows(event), rng) for event in events]
    )
    before, after = (
        ja.cluster(sample, definition).jets.E.tolist() for sample in (events, transformed)
    )
    return np.mean(
        [
            len(old) == len(new) and np.allclose(sorted(new), sorted(old), rtol=5e-3, atol=0)
            for old, new in zip(before, after, strict=True)
        ]
    )
