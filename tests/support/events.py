"""Seeded events with jets in them, built without a generator."""

import awkward as ak
import numpy as np
import vector

vector.register_awkward()


def build_massless_particles(pt, eta, phi):
    """Massless rows of px, py, pz, E."""
    pt, eta, phi = np.broadcast_arrays(pt, eta, phi)
    return np.stack([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta), pt * np.cosh(eta)], -1)


def build_synthetic_event(rng, particle_count, jet_count=3):
    """Rows of px, py, pz, E: half of them in narrow jets, half a soft background."""
    in_jet = rng.random(particle_count) < 0.5
    jet = rng.integers(jet_count, size=particle_count)
    eta = rng.uniform(-2, 2, jet_count)[jet] + rng.normal(0, 0.2, particle_count)
    phi = rng.uniform(-np.pi, np.pi, jet_count)[jet] + rng.normal(0, 0.2, particle_count)
    eta = np.where(in_jet, eta, rng.uniform(-4, 4, particle_count))
    phi = np.where(in_jet, phi, rng.uniform(-np.pi, np.pi, particle_count))
    rows = build_massless_particles(rng.exponential(np.where(in_jet, 6.0, 0.6)) + 0.05, eta, phi)
    rows[:, 3] = np.hypot(rows[:, 3], 0.14)
    return rows


def convert_to_awkward(events):
    """A list of (n, 4) arrays as events * var * Momentum4D."""
    columns = dict(zip(("px", "py", "pz", "E"), np.concatenate(events).T, strict=True))
    return ak.unflatten(ak.zip(columns, with_name="Momentum4D"), [len(rows) for rows in events])


def convert_to_rows(momenta):
    """One event's particles or jets as an (n, 4) array."""
    return np.stack([ak.to_numpy(momenta[name]) for name in ("px", "py", "pz", "E")], axis=-1)


def build_synthetic_events(event_count, particle_count, seed=0):
    """Events of between half of `particle_count` and all of them."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(particle_count // 2, particle_count + 1, event_count)
    return convert_to_awkward([build_synthetic_event(rng, size) for size in sizes])
