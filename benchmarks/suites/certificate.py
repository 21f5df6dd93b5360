"""The accuracy of annealing on Pythia events, compared with brute force. Lower is better."""

import awkward as ak
import numpy as np

import jetanneal as ja
from benchmarks.samples import load_sample
from benchmarks.timing import BenchmarkRow
from tests.jets.annealing import brute_force, transformations
from tests.jets.annealing.brute_force import PlaneEvent, SphereEvent
from tests.support.events import convert_to_rows

EVENT_COUNT = 300


# (beta, threshold): the default, two other backgrounds, and the paper's form.
PP_PARAMETERS = (3, 10), (1.4, 30), (10, 2), (0.3, 0), (1.4, 0), (4, 0)
EE_PARAMETERS = (1.4, 0), (4, 0), (4, 5)


def build_cases(pp_event_count, ee_event_count):
    dijets, ww = load_sample("dijets")[1000:][:pp_event_count], load_sample("ww")[:ee_event_count]
    for name, definition_type, events, parameters in (
        ("dijets", ja.Annealing, dijets, PP_PARAMETERS),
        ("WW", ja.EEAnnealing, ww, EE_PARAMETERS),
    ):
        for beta, threshold in parameters:
            arguments = {} if threshold else ja.Annealing.ORIGINAL
            definition = definition_type(**{**arguments, "beta": beta, "threshold": threshold})
            yield f"{len(events):,} {name}, beta {beta}, threshold {threshold}", events, definition


def measure_gaps():
    for description, events, definition in build_cases(EVENT_COUNT, 30):
        geometry = PlaneEvent if definition.collider == "pp" else SphereEvent
        result, beta = ja.cluster(events, definition), definition.beta
        points = (geometry(convert_to_rows(event)) for event in events)
        pairs = list(zip(points, result.clusters, strict=True))
        gaps = np.array(
            [brute_force.compute_gap(*pair, beta, definition.threshold) for pair in pairs]
        )
        min_separation = min(brute_force.compute_min_separation(*pair, beta) for pair in pairs)
        excess = ak.max(gaps - result.gap)
        yield BenchmarkRow(
            "largest gap on a grid of 0.02", "", description, gaps.max(), target=1e-3, unit=""
        )
        yield BenchmarkRow(
            "its excess over the gap reported", "", description, excess, target=1e-4, unit=""
        )
        yield BenchmarkRow("closest two clusters", "", description, min_separation, unit="sigma")


def measure_stability():
    for description, events, definition in build_cases(500, 500):
        cases = {"rotation": transformations.rotate_in_space}
        if definition.collider == "pp":
            cases = transformations.PLANE_TRANSFORMATIONS
        for name, transformation in cases.items():
            stable_fraction = transformations.compute_stable_fraction(
                events, definition, transformation
            )
            percentage = round(100 * (1 - stable_fraction), 1)
            yield BenchmarkRow(
                f"events changed by {name}", "", description, percentage, target=1, unit="%"
            )


def measure_path_agreement():
    betas = np.geomspace(0.1, 4, 40)
    for name, collider, definition_type in (
        ("dijets", "pp", ja.Annealing),
        ("ww", "ee", ja.EEAnnealing),
    ):
        events = load_sample(name)[1000:1100]
        path = ja.anneal(events, betas, collider=collider).free_energy.to_numpy()
        direct = np.stack(
            [ja.cluster(events, definition_type(beta, threshold=0)).free_energy for beta in betas],
            axis=1,
        )
        max_difference = np.max(betas * abs(path - direct))
        yield BenchmarkRow(
            "beta F, path against cluster", "", f"100 {name}", max_difference, target=1e-3, unit=""
        )


def measure_partition_quality():
    events, rng = load_sample("ww")[:500], np.random.default_rng(0)
    is_suboptimal = []
    for particles, clusters in zip(
        events, ja.cluster(events, ja.EEAnnealing(n_jets=4)).clusters, strict=True
    ):
        event = SphereEvent(convert_to_rows(particles))
        min_distortion = brute_force.find_min_lloyd_distortion(event, 4, 20, rng)
        is_suboptimal.append(
            brute_force.compute_distortion(event, clusters) > min_distortion * (1 + 1e-6)
        )
    yield BenchmarkRow(
        "4 jets lose to 20 restarts", "", "500 WW", 100 * np.mean(is_suboptimal), target=3, unit="%"
    )


def run_benchmarks():
    for measurement in (
        measure_gaps,
        measure_stability,
        measure_path_agreement,
        measure_partition_quality,
    ):
        yield from measurement()
