"""Generate and preselect the events of the Higgs study, and split them before any fitting."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from jetanneal import Durham, EEAnnealing, four_jet_variables, generate_samples
from jetanneal.array_types import BoolArray, Float64Array
from jetanneal.classify.inputs import convert_to_matrix
from jetanneal.generation.events import Generated
from jetanneal.generation.pythia import MAX_SEED

COLLISION_ENERGY = 300.0
MIN_Y34 = 0.004
MIN_VISIBLE_ENERGY_FRACTION = 0.8
BASIC_VARIABLE_COUNT = 17
TEST_TO_TRAINING_RATIO = 2
JET_DEFINITIONS = {"Durham": Durham(n_jets=4), "annealing": EEAnnealing(n_jets=4)}
SIGNAL = "HZ"


class Process(NamedTuple):
    generator_name: str
    fraction: float
    """The fraction of the training set, and of the test set, from this process."""
    expected_efficiency: float
    """The approximate preselection efficiency, used only to size the generated sample."""


PROCESSES = {
    "HZ": Process("ee-hz", 1 / 2, 0.86),
    "WW": Process("ee-ww", 1 / 6, 0.76),
    "ZZ": Process("ee-zz", 1 / 6, 0.78),
    "qq": Process("ee-qq", 1 / 6, 0.104),
}


@dataclass(frozen=True)
class LabelledEvents:
    """Preselected events, with their variables and the process that generated each."""

    variables: dict[str, ak.Array]
    """The extended variable set, by jet definition name."""
    process: Any
    femtobarn: Float64Array
    """The preselected cross section that each event represents, in fb."""

    @property
    def is_signal(self) -> BoolArray:
        return self.process == SIGNAL

    def get_variable_names(self, extended: bool) -> list[str]:
        return self.variables["Durham"].fields[: None if extended else BASIC_VARIABLE_COUNT]

    def build_matrix(self, jets: str, extended: bool) -> Float64Array:
        """The feature matrix for jet definition `jets`, with one row per event."""
        return convert_to_matrix(self.variables[jets], self.get_variable_names(extended))


def build_samples(
    training_count: int, seed: int
) -> tuple[LabelledEvents, LabelledEvents, dict[str, dict[str, float]]]:
    """The training events, the test events, and the sample statistics of each process."""
    seeds = np.random.default_rng(seed).integers(1, MAX_SEED, len(PROCESSES)).tolist()
    training_counts = {
        name: round(training_count * process.fraction) for name, process in PROCESSES.items()
    }
    requests = {
        name: {
            "process": process.generator_name,
            "n_events": _estimate_required_event_count(training_counts[name], process),
            "seed": sample_seed,
        }
        for (name, process), sample_seed in zip(PROCESSES.items(), seeds, strict=True)
    }
    # Start the largest sample first, to balance the workers.
    generated = generate_samples(dict(reversed(requests.items())))
    training_parts, test_parts, statistics_by_process = [], [], {}
    for name, split_index in training_counts.items():
        variables = _preselect_events(generated[name])
        statistics_by_process[name] = statistics = _compute_sample_statistics(
            generated[name], len(variables["Durham"])
        )
        test_rows = slice(split_index, split_index * (1 + TEST_TO_TRAINING_RATIO))
        training_events = _select_events(name, variables, slice(split_index), statistics)
        test_events = _select_events(name, variables, test_rows, statistics)
        statistics |= {"training": len(training_events.process), "test": len(test_events.process)}
        training_parts.append(training_events)
        test_parts.append(test_events)
    return (
        _concatenate_events(training_parts),
        _concatenate_events(test_parts),
        statistics_by_process,
    )


def _estimate_required_event_count(training_count: int, process: Process) -> int:
    """The number of events to generate, with a margin of three standard deviations."""
    required_count = training_count * (1 + TEST_TO_TRAINING_RATIO)
    return int((required_count + 3 * required_count**0.5) / process.expected_efficiency)


def _preselect_events(events: Generated) -> dict[str, ak.Array]:
    """The variables, by jet definition, of the events that pass the cuts and have no None."""

    def compute_variables(particles: ak.Array, jets: str) -> ak.Array:
        return four_jet_variables(
            particles, JET_DEFINITIONS[jets], extended=True, collision_energy=COLLISION_ENERGY
        )

    durham = compute_variables(events.particles, "Durham")
    min_energy = MIN_VISIBLE_ENERGY_FRACTION * COLLISION_ENERGY
    selection_mask = ak.fill_none((durham.y34 > MIN_Y34) & (durham.Evis > min_energy), False)
    variables = {
        "Durham": durham[selection_mask],
        "annealing": compute_variables(events.particles[selection_mask], "annealing"),
    }
    missing_masks = [
        ak.is_none(column).to_numpy()
        for records in variables.values()
        for column in ak.unzip(records)
    ]
    return {jets: records[~np.any(missing_masks, axis=0)] for jets, records in variables.items()}


def _compute_sample_statistics(events: Generated, preselected_count: int) -> dict[str, float]:
    efficiency = preselected_count / len(events)
    return {
        "generated": len(events),
        "femtobarn": 1000 * events.cross_section,
        "femtobarn_error": 1000 * events.cross_section_error,
        "preselected": efficiency,
        "preselected_error": (efficiency * (1 - efficiency) / len(events)) ** 0.5,
    }


def _select_events(
    name: str, variables: dict[str, ak.Array], rows: slice, statistics: dict[str, float]
) -> LabelledEvents:
    """Select `rows` of process `name`, weighted to sum to its preselected cross section."""
    part = {jets: records[rows] for jets, records in variables.items()}
    event_count = len(part["Durham"])
    event_femtobarn = statistics["femtobarn"] * statistics["preselected"] / event_count
    return LabelledEvents(part, np.full(event_count, name), np.full(event_count, event_femtobarn))


def _concatenate_events(parts: list[LabelledEvents]) -> LabelledEvents:
    return LabelledEvents(
        {
            jets: ak.concatenate([part.variables[jets] for part in parts])
            for jets in JET_DEFINITIONS
        },
        np.concatenate([part.process for part in parts]),
        np.concatenate([part.femtobarn for part in parts]),
    )
