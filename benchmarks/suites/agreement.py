"""The number of events whose constituents or jet momenta (to 1e-9) differ from PyPI fastjet's."""

import awkward as ak
import numpy as np

import jetanneal as ja
from benchmarks.samples import load_cached, load_sample
from benchmarks.timing import BenchmarkRow
from tests.support.fastjet_oracle import find_differing_events, find_differing_plugin_events

RADII = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.5, 2.5)
EVENTS_PER_CHUNK = 250


def load_pp_samples():
    """Over 10,000 events. All but the dijets and top pairs have pile-up."""
    yield "dijets", load_sample("dijets")
    yield "top pairs", load_sample("top-pairs")
    yield "pile-up 2", load_cached("agreement", generate_low_pileup_sample)
    yield "pile-up 60", load_sample("pileup-60")
    yield "pile-up 200", load_sample("pileup-200")


def generate_low_pileup_sample():
    return ja.generate("dijets-a", 7500, seed=11, pileup=2, max_eta=2.5).particles


def count_differing_events(events, definitions, find_differences=find_differing_events):
    """Each definition is compared on an equal, disjoint subset of `events`."""
    events = events[["px", "py", "pz", "E"]]
    subsets = np.array_split(np.arange(len(events)), len(definitions))
    mismatch_count = 0
    for definition, event_indices in zip(definitions, subsets, strict=True):
        for start in range(0, len(event_indices), EVENTS_PER_CHUNK):
            chunk = ak.to_packed(events[event_indices[start : start + EVENTS_PER_CHUNK]])
            mismatch_count += len(find_differences(chunk, definition))
    return mismatch_count


def compare_plugins():
    valencia_parameters = [(1.2, 1, 0.8), (0.7, 1, 1), (1.0, 0.5, 1.5), (1.5, -1, 0.5)]
    variable_r_parameters = [(30, 0.02, 0.4), (60, 0.2, 1.0), (600, 0.4, 1.5), (5, 0, 2.0)]
    for name, definitions, target in (
        ("ww", [ja.Valencia(*values, n_jets=4) for values in valencia_parameters], 0),
        ("dijets", [ja.VariableR(*values) for values in variable_r_parameters], 0),
        ("dijets", [ja.SISCone(0.2), ja.SISCone(0.4), ja.SISCone(0.4, 0.5), ja.SISCone(0.7)], 10),
    ):
        events = load_sample(name)[:2000]
        mismatch_count = count_differing_events(events, definitions, find_differing_plugin_events)
        feature, sample = f"{type(definitions[0]).__name__}, C++ plugin", f"{len(events):,} {name}"
        yield BenchmarkRow(feature, "array", sample, mismatch_count, target=target, unit="events")


def run_benchmarks():
    yield from compare_plugins()
    for name, events in load_pp_samples():
        for algorithm in (ja.AntiKt, ja.Kt, ja.CambridgeAachen):
            mismatch_count = count_differing_events(events, [algorithm(radius) for radius in RADII])
            feature, sample_description = (
                f"{algorithm.__name__}, R 0.1 to 2.5",
                f"{len(events):,} {name}",
            )
            yield BenchmarkRow(
                feature, "array", sample_description, mismatch_count, target=0, unit="events"
            )
    for name in ("ww", "z-pole"):
        events = load_sample(name)
        definitions = [ja.Durham(n_jets=2), ja.Durham(n_jets=3), ja.EEGenKt(0.5, -1)]
        mismatch_count, sample_description = (
            count_differing_events(events, definitions),
            f"{len(events):,} {name}",
        )
        yield BenchmarkRow(
            "Durham and EEGenKt",
            "array",
            sample_description,
            mismatch_count,
            target=0,
            unit="events",
        )
