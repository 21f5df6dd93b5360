"""The samples of the resonance study, and pile-up from a library of collisions."""

from typing import NamedTuple

import awkward as ak
import numpy as np

from jetanneal import Generated, generate_samples
from jetanneal.events.momenta import RECORD_NAME
from jetanneal.generation.pythia import MAX_SEED

MAX_ETA = 4.0
# Both partons are central enough that a jet of radius 1.2 lies within `MAX_ETA`.
MAX_PARTON_ETA, MAX_PARTON_ETA_DIFFERENCE = 2.8, 2.0
# An event of 200 collisions rarely draws one twice, and then with another rotation.
MAX_LIBRARY_SIZE = 3000


class Resonance(NamedTuple):
    process: str
    mass: float


RESONANCES = {
    "quarks, 200 GeV": Resonance("resonance-qq-200", 200),
    "gluons, 200 GeV": Resonance("resonance-gg-200", 200),
    "quarks, 2 TeV": Resonance("resonance-qq-2000", 2000),
    "gluons, 2 TeV": Resonance("resonance-gg-2000", 2000),
}


class PileupLibrary:
    """Minimum-bias collisions that are reused, each time with a random rotation in azimuth."""

    def __init__(self, collisions: ak.Array) -> None:
        self._collisions = _convert_to_rows(collisions)

    def overlay_collisions(
        self, particles: ak.Array, mean_count: float, rng: np.random.Generator
    ) -> ak.Array:
        """Append a Poisson number of collisions to each event of `particles`."""
        collision_counts = rng.poisson(mean_count, len(particles))
        parts = []
        for hard_rows, count in zip(_convert_to_rows(particles), collision_counts, strict=True):
            indices = rng.integers(len(self._collisions), size=count)
            collisions = [hard_rows, *(self._collisions[index] for index in indices)]
            rotations = np.exp(1j * np.append(0, rng.uniform(0, 2 * np.pi, count)))
            rows = np.concatenate(collisions)
            rows.view(complex)[:, 0] *= np.repeat(rotations, [len(part) for part in collisions])
            parts.append(rows)
        columns = np.concatenate(
            [rows.T for rows in parts], axis=1, out=np.empty((4, sum(map(len, parts))))
        )
        records = ak.zip(
            dict(zip(("px", "py", "pz", "E"), columns, strict=True)), with_name=RECORD_NAME
        )
        return ak.unflatten(records, [len(rows) for rows in parts])


def generate_study_samples(
    event_count: int, seed: int
) -> tuple[dict[str, ak.Array], PileupLibrary]:
    """The particles of the selected events of each resonance, and the pile-up library."""
    requests = {
        name: {"process": resonance.process, "n_events": event_count}
        for name, resonance in RESONANCES.items()
    }
    library_size = min(2 * event_count, MAX_LIBRARY_SIZE)
    requests["library"] = {"process": "minimum-bias", "n_events": library_size}
    seeds = np.random.default_rng(seed).integers(1, MAX_SEED, len(requests)).tolist()
    for arguments, sample_seed in zip(requests.values(), seeds, strict=True):
        arguments |= {"seed": sample_seed, "max_eta": MAX_ETA}
    samples = generate_samples(requests)
    library = PileupLibrary(samples.pop("library").particles)
    return {name: select_central_events(events) for name, events in samples.items()}, library


def select_central_events(events: Generated) -> ak.Array:
    """The particles of the events whose two partons pass the cuts on pseudorapidity."""
    eta = ak.to_numpy(events.partons.eta)
    selection_mask = (abs(eta).max(axis=1) < MAX_PARTON_ETA) & (
        np.ptp(eta, axis=1) < MAX_PARTON_ETA_DIFFERENCE
    )
    return ak.to_packed(events.particles[selection_mask])


def _convert_to_rows(particles: ak.Array) -> list[np.ndarray]:
    """An (n, 4) matrix of px, py, pz and E for each event."""
    flat = ak.flatten(particles)
    rows = np.column_stack([ak.to_numpy(flat[name]) for name in ("px", "py", "pz", "E")])
    return np.split(rows, np.cumsum(ak.to_numpy(ak.num(particles)))[:-1])
