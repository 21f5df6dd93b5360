"""The samples of the dijet study, generated or read from files."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from jetanneal import Generated, generate_samples, read, read_events
from jetanneal.array_types import Float64Array
from jetanneal.generation.pythia import MAX_SEED

PAPER_EVENT_COUNT = 1000
# All events are held in memory, and each sample has a row in two of the figures.
MIN_EVENT_COUNT, MAX_EVENT_COUNT, MAX_FILE_COUNT = 10, 20_000, 6
# WW events are fast to generate, and the difference of two peak widths has a large variance.
_WW_EVENTS_PER_DIJET_EVENT = 5
_NO_MPI = {"PartonLevel:MPI": False}
_DIJET_ARGUMENTS: dict[str, dict[str, Any]] = {
    "A": {"process": "dijets-a"},
    "B": {"process": "dijets-b"},
    "A without MPI": {"process": "dijets-a", "settings": _NO_MPI},
    "B without MPI": {"process": "dijets-b", "settings": _NO_MPI},
}


class Sample(NamedTuple):
    """Weighted events. `partons` is None for a file without hard partons."""

    particles: ak.Array
    weights: Float64Array
    partons: ak.Array | None


def generate_study_samples(event_count: int, seed: int) -> tuple[dict[str, Sample], Sample]:
    """The dijet samples, with and without multiparton interactions, and the e+e- -> WW sample."""
    requests = {
        name: arguments | {"n_events": event_count} for name, arguments in _DIJET_ARGUMENTS.items()
    }
    requests["WW"] = {"process": "ee-ww", "n_events": _WW_EVENTS_PER_DIJET_EVENT * event_count}
    seeds = np.random.default_rng(seed).integers(1, MAX_SEED, len(requests)).tolist()
    for arguments, sample_seed in zip(requests.values(), seeds, strict=True):
        arguments["seed"] = sample_seed
    samples = {
        name: _convert_to_sample(events) for name, events in generate_samples(requests).items()
    }
    ww_sample = samples.pop("WW")
    return samples, ww_sample


def read_samples(files: Sequence[Path], max_event_count: int | None) -> dict[str, Sample]:
    """One sample per file, keyed by file name, or by path if the names are not unique."""
    if len(files) > MAX_FILE_COUNT:
        raise ValueError(
            f"{len(files)} files exceed the limit of {MAX_FILE_COUNT} samples: "
            "concatenate them with `jetanneal convert`"
        )
    has_unique_names = len({path.name for path in files}) == len(files)
    return {
        path.name if has_unique_names else str(path): read_sample(path, max_event_count)
        for path in files
    }


def read_sample(path: Path, max_event_count: int | None) -> Sample:
    """The first `max_event_count` events of `path`, or all of them if it is None."""
    events = read_events(path, stop=max_event_count or MAX_EVENT_COUNT + 1)
    if len(events) > MAX_EVENT_COUNT:
        raise ValueError(
            f"{path} has more than {MAX_EVENT_COUNT:,} events: select fewer with n_events="
        )
    if len(events) < MIN_EVENT_COUNT:
        raise ValueError(
            f"{path} has {len(events)} events, but at least {MIN_EVENT_COUNT} are required"
        )
    weights = np.asarray(events.weight)
    if not 0 < weights.sum() < np.inf:
        raise ValueError(
            f"{path}: the sum of event weights must be positive and finite, not {weights.sum():g}"
        )
    return Sample(events.particles, weights, _read_partons(path, len(events)))


def _read_partons(path: Path, event_count: int) -> ak.Array | None:
    # The particles were read successfully, so an error means that the collection is missing.
    with suppress(ValueError):
        partons = read(path, "partons", stop=event_count)
        if ak.any(ak.num(partons)):
            return partons
    return None


def _convert_to_sample(events: Generated) -> Sample:
    return Sample(events.particles, events.weights, events.partons)
