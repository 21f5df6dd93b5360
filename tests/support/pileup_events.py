"""Seeded events with jets on a uniform pile-up background, built without a generator."""

import numpy as np

from tests.support.events import build_massless_particles, convert_to_awkward

MAX_RAPIDITY = 2.5


def build_pileup_event(rng, pileup_count):
    """Rows of px, py, pz, E: three central jets of 20 particles, then the pile-up pions."""
    centres = rng.uniform(-1.2, 1.2, 3), rng.uniform(-np.pi, np.pi) + np.array([0, 2.0, 4.0])
    jets = build_massless_particles(
        rng.exponential(4.0, 60), *(np.repeat(x, 20) + rng.normal(0, 0.1, 60) for x in centres)
    )
    pileup = build_massless_particles(
        rng.exponential(0.6, pileup_count) + 0.05,
        rng.uniform(-MAX_RAPIDITY, MAX_RAPIDITY, pileup_count),
        rng.uniform(-np.pi, np.pi, pileup_count),
    )
    pileup[:, 3] = np.hypot(pileup[:, 3], 0.14)
    return np.concatenate([jets, pileup])


def build_pileup_events(event_count, pileup_count, seed=0):
    """Events with between half of `pileup_count` pile-up particles and all of them."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(pileup_count // 2, pileup_count + 1, event_count)
    return convert_to_awkward([build_pileup_event(rng, count) for count in counts])
