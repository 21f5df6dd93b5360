"""Time areas and the standard pile-up methods against C++ FastJet and fjcontrib, on one thread."""

import time
import tracemalloc

import awkward as ak

import jetanneal as ja
from benchmarks.samples import load_sample, sample_particles
from benchmarks.timing import COMPARISON_SECONDS, BenchmarkRow, compare_timings
from tests.support.events import convert_to_rows
from tests.support.fastjet_reference import run_reference

R, MIN_PT = 0.4, 20.0
# That of the pile-up samples. Areas at 540 particles use 4, which takes 5,040 ghosts.
MAX_RAPIDITY = 5.0
ANTI_KT = ja.AntiKt(R, min_pt=MIN_PT)
AREA_MEDIAN, SOFT_KILLER = ja.AreaMedian(MAX_RAPIDITY), ja.SoftKiller(MAX_RAPIDITY)


def compare_with_reference(feature, sample, events, run_jetanneal, task, parameters, target):
    """Rows for one call on all `events` and for one call on each. FastJet times itself, in C++."""
    rows = [convert_to_rows(event) for event in events]
    calls = {
        "array": lambda: run_jetanneal(events),
        "one event": lambda: [run_jetanneal(event) for event in rows],
    }
    timings, end_time = [], time.perf_counter() + COMPARISON_SECONDS
    while len(timings) < 3 or time.perf_counter() < end_time:
        peer_seconds = run_reference(task, rows, **parameters)[1]
        timings.append([*compare_timings(*calls.values(), rounds=2), peer_seconds])
    *own, peer = (min(column) / len(rows) for column in zip(*timings, strict=True))
    sample = f"{sample}, {ak.mean(ak.num(events)):,.0f} particles"
    for interface, seconds in zip(calls, own, strict=True):
        yield BenchmarkRow(feature, interface, sample, seconds, "C++ FastJet", peer, target)


def benchmark_areas():
    events = sample_particles(load_sample("dijets"), 540)[:20]
    for name, algorithm, p, min_pt, target in (
        ("anti-kt", ja.AntiKt, -1, MIN_PT, 20),
        ("anti-kt (no pT cut)", ja.AntiKt, -1, 0, 20),
        ("kt", ja.Kt, 1, MIN_PT, 3),
        ("Cambridge/Aachen", ja.CambridgeAachen, 0, MIN_PT, 2),
    ):

        def run_jetanneal(particles, definition=algorithm(R, min_pt=min_pt)):  # noqa: B008
            result = ja.cluster(particles, definition, threads=1)
            return result.jets, ja.compute_areas(result, 4, threads=1)

        parameters = {"p": p, "R": R, "max_rapidity": 4, "ghost_area": 0.01, "min_pt": min_pt}
        yield from compare_with_reference(
            f"{name} with areas", "dijets", events, run_jetanneal, "active_area", parameters, target
        )


def estimate_background(particles):
    return ja.estimate_background(particles, MAX_RAPIDITY, threads=1)


def find_area_median_jets(particles):
    return ja.cluster(particles, ANTI_KT, pileup=AREA_MEDIAN, threads=1).jets


def apply_soft_killer(particles):
    return ja.compute_pileup_weights(particles, SOFT_KILLER, threads=1)


def apply_constituent_subtraction(particles):
    return ja.compute_pileup_weights(particles, ja.ConstituentSubtraction(MAX_RAPIDITY), threads=1)


# feature: (our call, the reference task, its other parameters, the target at 60 collisions)
METHODS = {
    "grid-median rho": (estimate_background, "grid_median", {"cell_size": 0.55}, 2),
    "area-median jets": (find_area_median_jets, "area_median", {"R": R, "min_pt": MIN_PT}, 8),
    "SoftKiller": (apply_soft_killer, "soft_killer", {"cell_size": 0.4}, 4),
    "constituent subtraction": (
        apply_constituent_subtraction,
        "constituent_subtraction",
        {"max_distance": 0.25, "alpha": 1},
        5,
    ),
}


def benchmark_methods():
    events = load_sample("pileup-60")[:6]
    for feature, (run_jetanneal, task, parameters, target) in METHODS.items():
        parameters = parameters | {"max_rapidity": MAX_RAPIDITY}
        yield from compare_with_reference(
            feature, "60 collisions", events, run_jetanneal, task, parameters, target
        )


def measure_peak_memory(function, events):
    """The peak bytes that `function(events)` allocates, which includes the arrays of kernels."""
    tracemalloc.start()
    function(events)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes


def benchmark_scaling():
    """The cost of a particle at 200 collisions over that at 20. Linear growth gives 1."""
    dense = load_sample("pileup-200")[:4]
    sparse = ak.to_packed(dense[dense.vertex <= 20])
    size_ratio = ak.sum(ak.num(dense)) / ak.sum(ak.num(sparse))
    for feature, (function, *_) in METHODS.items():
        seconds = compare_timings(lambda f=function: f(dense), lambda f=function: f(sparse))
        peak_bytes = [measure_peak_memory(function, events[:1]) for events in (dense, sparse)]
        for quantity, (high, low) in {"time": seconds, "memory": peak_bytes}.items():
            yield BenchmarkRow(
                f"{feature}: {quantity} per particle",
                "array",
                "200 collisions over 20",
                high / low / size_ratio,
                target=1.5,
                unit="ratio",
            )


def run_benchmarks():
    yield from benchmark_areas()
    yield from benchmark_methods()
    yield from benchmark_scaling()
