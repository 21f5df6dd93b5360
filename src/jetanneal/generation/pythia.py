"""A seeded Pythia instance whose events are returned as Awkward arrays."""

from collections.abc import Sequence
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from jetanneal.array_types import BoolArray
from jetanneal.events.momenta import RECORD_NAME
from jetanneal.generation.settings import (
    normalise_line,
    require_effective_settings,
    select_pileup_lines,
)

MAX_SEED = 900_000_000
_PICOBARN_PER_MILLIBARN = 1e9
# Bounds memory: a full pp event record takes about 300 kB, several times the extracted columns.
_EVENTS_PER_BATCH = 100
# Pythia aborts about one event in a thousand, so this many in sequence means invalid settings.
_MAX_CONSECUTIVE_FAILURES = 100
_HARD_OUTGOING_STATUS = 23
_PARTON_IDS = (1, 2, 3, 4, 5, 6, 21)
_BOTTOM_ID = 5
# From this value of Beams:frameType, the beams come from a Les Houches source.
_FIRST_EXTERNAL_FRAME_TYPE = 4


class PythiaGenerator:
    """An initialised Pythia instance that prints nothing.

    Raises:
        ImportError: `pythia8mc` is not installed.
        ValueError: A line of `settings` is invalid, or initialisation fails.
    """

    def __init__(self, settings: Sequence[str], seed: int) -> None:
        try:
            import pythia8mc
        except ImportError as error:
            raise ImportError(
                'generating events requires Pythia: run pip install ".[generate]" in your clone'
            ) from error
        self._pythia = pythia8mc.Pythia("", False)
        # Pythia interprets seed 0 as a request for a time-based seed.
        preamble = ("Print:quiet = on", "Random:setSeed = on", f"Random:seed = {seed or MAX_SEED}")
        for line in preamble:
            self._pythia.readString(line, False)
        for setting in settings:
            normalised = normalise_line(setting, self._pythia.settings)
            if normalised is None or not self._pythia.readString(normalised, False):
                raise ValueError(f"Pythia rejects the setting {setting!r}")
        require_effective_settings(settings, self._pythia.settings)
        self._settings = settings
        if not self._pythia.init():
            raise ValueError(f"Pythia initialisation failed with the settings {list(settings)}")

    @property
    def beam_ids(self) -> tuple[int, int]:
        info = self._pythia.infoPython()
        return info.idA(), info.idB()

    @property
    def collision_energy(self) -> float:
        return float(self._pythia.infoPython().eCM())

    @property
    def has_lepton_beam(self) -> bool:
        return any(self._pythia.particleData.isLepton(beam_id) for beam_id in self.beam_ids)

    @property
    def pileup_settings(self) -> list[str]:
        """The settings that give another instance the same beams, frame and decays."""
        lines = select_pileup_lines(self._settings)
        if self._pythia.mode("Beams:frameType") >= _FIRST_EXTERNAL_FRAME_TYPE:
            info = self._pythia.infoPython()
            beams = {"idA": info.idA(), "idB": info.idB(), "eA": info.eA(), "eB": info.eB()}
            lines += ["Beams:frameType = 2", *(f"Beams:{name} = {beams[name]}" for name in beams)]
        return lines

    @property
    def cross_section(self) -> tuple[float, float]:
        """The cross section estimated from the events generated so far, and its error, in pb."""
        info = self._pythia.infoPython()
        return info.sigmaGen() * _PICOBARN_PER_MILLIBARN, info.sigmaErr() * _PICOBARN_PER_MILLIBARN

    def generate_events(self, event_count: int, max_eta: float | None) -> ak.Array:
        """Exactly `event_count` (at least 1) records of the collections and `weight`."""
        batches, failure_count = [], 0
        while event_count:
            requested_count = min(event_count, _EVENTS_PER_BATCH)
            batch = self._pythia.nextBatch(requested_count)
            failure_count = 0 if len(batch) else failure_count + requested_count
            if failure_count >= _MAX_CONSECUTIVE_FAILURES:
                raise ValueError(f"settings made Pythia abort {failure_count} consecutive events")
            if len(batch):
                batches.append(self._extract_events(batch, max_eta))
            event_count -= len(batch)
        return ak.concatenate(batches)

    def _extract_events(self, batch: ak.Array, max_eta: float | None) -> ak.Array:
        """Reduce full event records to the visible final state, partons, b hadrons and weight."""
        record = ak.flatten(batch["prt"])
        columns = {name: np.asarray(record["p", name.lower()]) for name in ("px", "py", "pz", "E")}
        pdg_id, status = np.asarray(record["id"]), np.asarray(record["status"])
        columns["pdg_id"] = pdg_id
        entry_counts = np.asarray(ak.num(batch["prt"]))
        event_indices = np.repeat(np.arange(len(batch)), entry_counts)
        event_starts = np.cumsum(entry_counts) - entry_counts
        mother_indices = event_starts[event_indices] + np.asarray(record["mother1"])

        def select_particles(mask: BoolArray, **extra_columns: NDArray[Any]) -> ak.Array:
            selected = {name: column[mask] for name, column in (columns | extra_columns).items()}
            counts = np.bincount(event_indices[mask], minlength=len(batch))
            return ak.unflatten(ak.zip(selected, with_name=RECORD_NAME), counts)

        species = np.unique(pdg_id)
        species_indices = np.searchsorted(species, pdg_id)
        particle_data = self._pythia.particleData
        is_visible = np.array([particle_data.isVisible(code) for code in species.tolist()])
        charges = np.array([particle_data.charge(code) for code in species.tolist()], np.float32)
        visible_mask = (status > 0) & is_visible[species_indices]
        if max_eta is not None:
            pt = np.hypot(columns["px"], columns["py"])
            visible_mask &= abs(columns["pz"]) < np.sinh(max_eta) * pt
        parton_mask = (abs(status) == _HARD_OUTGOING_STATUS) & np.isin(abs(pdg_id), _PARTON_IDS)
        b_hadron_mask = _is_b_hadron(species)[species_indices]
        # An excited or oscillating b hadron is the mother of another: keep the last of the chain.
        b_hadron_mask[mother_indices[b_hadron_mask]] = False
        weight = batch["info", "weights"][:, 0]
        return ak.Array(
            {
                "particles": select_particles(visible_mask, charge=charges[species_indices]),
                "partons": select_particles(parton_mask),
                "b_hadrons": select_particles(b_hadron_mask),
                "weight": weight,
            }
        )


def _is_b_hadron(pdg_id: NDArray[Any]) -> BoolArray:
    """Whether each code is a meson or baryon with open bottom, from its three quark digits."""
    first, second, third = (abs(pdg_id) // divisor % 10 for divisor in (1000, 100, 10))
    is_meson = (first == 0) & (second == _BOTTOM_ID) & (third != _BOTTOM_ID)
    # A diquark has no third digit.
    return np.asarray((is_meson | (first == _BOTTOM_ID)) & (third > 0))
