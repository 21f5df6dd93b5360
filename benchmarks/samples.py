"""Seeded event samples, generated once and kept as Parquet."""

import os
from pathlib import Path

import awkward as ak
import numpy as np
import vector

import jetanneal as ja

vector.register_awkward()

SAMPLE_DIRECTORY = Path(
    os.environ.get("JETANNEAL_BENCHMARK_SAMPLES", Path(__file__).parent / ".samples")
)
GENERATED = {
    "dijets": {"process": "dijets-a", "n_events": 2000, "seed": 1},
    "pileup-60": {"process": "dijets-a", "n_events": 40, "seed": 2, "pileup": 60, "max_eta": 5},
    "pileup-200": {"process": "dijets-a", "n_events": 16, "seed": 3, "pileup": 200, "max_eta": 5},
    "top-pairs": {"process": "top-pairs", "n_events": 500, "seed": 4},
    "ww": {"process": "ee-ww", "n_events": 4000, "seed": 5},
    "z-pole": {"process": "z-pole", "n_events": 4000, "seed": 6},
}
TOWER_ETA, TOWER_PHI = 0.1, 2 * np.pi / 64


def load_sample(name):
    """The particles of a sample in GENERATED, or of "calorimeter"."""
    if name == "calorimeter":
        return load_cached(name, lambda: build_towers(load_sample("dijets")))
    return _load_generated(name).particles


def load_partons(name):
    return _load_generated(name).partons


def sample_particles(events, particle_count, seed=0):
    """A random `particle_count` particles of each event that has as many."""
    events = events[ak.num(events) >= particle_count]
    counts = ak.num(events)
    keys = ak.unflatten(np.random.default_rng(seed).random(ak.sum(counts)), counts)
    return ak.to_packed(events[ak.argsort(keys)[:, :particle_count]])


def build_towers(events):
    """Massless towers at the exact centres of a grid, so that many distances tie."""
    flat = ak.flatten(events)
    event = np.repeat(np.arange(len(events)), ak.num(events))
    row = np.floor(np.asarray(flat.eta) / TOWER_ETA)
    column = np.floor(np.asarray(flat.phi) / TOWER_PHI)
    cells, cell = np.unique(np.column_stack([event, row, column]), axis=0, return_inverse=True)
    pt = np.bincount(cell.ravel(), np.asarray(flat.pt))
    eta, phi = (cells[:, 1] + 0.5) * TOWER_ETA, (cells[:, 2] + 0.5) * TOWER_PHI
    directions = {"px": np.cos(phi), "py": np.sin(phi), "pz": np.sinh(eta), "E": np.cosh(eta)}
    records = ak.zip({name: pt * x for name, x in directions.items()}, with_name="Momentum4D")
    return ak.unflatten(records, np.bincount(cells[:, 0].astype(int), minlength=len(events)))


def load_cached(name, build_sample):
    """The Awkward array that `build_sample()` gave the first time."""
    path = SAMPLE_DIRECTORY / f"{name}.parquet"
    if not path.exists():
        SAMPLE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        temporary_path = path.with_suffix(f".{os.getpid()}.part")
        ak.to_parquet(build_sample(), temporary_path)
        temporary_path.replace(path)
    return ak.to_packed(ak.from_parquet(path))


def _load_generated(name):
    def build_sample():
        events = ja.generate(**GENERATED[name])
        return ak.Array({"particles": events.particles, "partons": events.partons})

    return load_cached(name, build_sample)
