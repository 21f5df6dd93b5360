"""Event shapes compared with Pythia's thrust, and the four-jet variables, on one thread."""

import numpy as np
import pythia8mc

import jetanneal as ja
from benchmarks.samples import load_sample, sample_particles
from benchmarks.timing import BenchmarkRow, compare_timings
from tests.support.events import convert_to_rows
from tests.variables.momenta import append_massless_energy
from tests.variables.pythia_oracle import iterate_pythia_events


def time_pythia_thrust(events):
    """The mean seconds per event of `Thrust.analyze`, excluding event construction."""
    thrust = pythia8mc.Thrust(1)
    return np.mean(
        [
            compare_timings(lambda e=e: thrust.analyze(e), rounds=2)
            for e in iterate_pythia_events(events)
        ]
    )


def build_fibonacci_sphere(point_count):
    """Nearly uniform directions: all axes have almost the same thrust, which is the worst case."""
    z, phi = np.linspace(-1, 1, point_count), np.pi * (3 - np.sqrt(5)) * np.arange(point_count)
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(phi), np.sqrt(1 - z**2) * np.sin(phi), z])


def run_benchmarks():
    events = sample_particles(load_sample("ww"), 80)
    single_events = [convert_to_rows(event) for event in events[:200]]
    reference_seconds = time_pythia_thrust(single_events)
    sample_name, peer = "WW, 80 particles", "Pythia's thrust alone"
    (seconds,) = compare_timings(lambda: ja.event_shapes(events, threads=1), per=len(events))
    yield BenchmarkRow(
        "all event shapes", "array", sample_name, seconds, peer, reference_seconds, 10
    )
    (seconds,) = compare_timings(
        lambda: [ja.event_shapes(rows).thrust for rows in single_events], per=len(single_events)
    )
    yield BenchmarkRow(
        "all event shapes", "one event", sample_name, seconds, peer, reference_seconds
    )

    large_events = {
        "pile-up": convert_to_rows(sample_particles(load_sample("pileup-60")[:1], 5000)[0]),
        "isotropic": append_massless_energy(np.random.default_rng(0).normal(size=(5000, 3))),
        "evenly spread": append_massless_energy(build_fibonacci_sphere(5000)),
    }
    for event_type, rows in large_events.items():
        (seconds,) = compare_timings(lambda rows=rows: ja.event_shapes(rows, threads=1), rounds=1)
        yield BenchmarkRow(
            "all event shapes", "one event", f"{event_type}, 5,000 particles", seconds, target=1
        )

    for feature, extended in (("four-jet variables", False), ("four-jet, extended", True)):
        (seconds,) = compare_timings(
            lambda extended=extended: ja.four_jet_variables(
                events, extended=extended, collision_energy=300, threads=1
            ),
            per=len(events),
        )
        yield BenchmarkRow(feature, "array", sample_name, seconds)
    (seconds,) = compare_timings(
        lambda: [ja.four_jet_variables(rows).MaxE for rows in single_events], per=len(single_events)
    )
    yield BenchmarkRow("four-jet variables", "one event", sample_name, seconds)
