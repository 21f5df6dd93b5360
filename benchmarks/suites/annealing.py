"""Annealing compared with PyPI fastjet and the paper's algorithm, on one thread unless stated."""

from functools import partial

import awkward as ak
import numpy as np

import jetanneal as ja
from benchmarks.paper_recipe import run_paper_algorithm
from benchmarks.samples import load_sample, sample_particles
from benchmarks.suites.recombination import (
    describe_sample,
    run_jetanneal,
    run_reference,
    select_momenta,
    time_event_loop,
)
from benchmarks.timing import BenchmarkRow, compare_timings
from tests.jets.annealing.brute_force import PlaneEvent
from tests.jets.annealing.definitions import build_original
from tests.support.events import build_massless_particles, convert_to_rows

ANTI_KT, DURHAM = ja.AntiKt(0.4, min_pt=5.0), ja.Durham(n_jets=4)


def compare_with_fastjet(feature, name, events, definition, peer, target=None):
    events = select_momenta(events)
    times = compare_timings(
        run_jetanneal(events, definition), run_reference(events, peer), per=len(events)
    )
    peer_name = "fastjet anti-kt" if peer is ANTI_KT else "fastjet Durham"
    return BenchmarkRow(
        feature, "array", describe_sample(name, events), times[0], peer_name, times[1], target
    )


def benchmark_against_fastjet():
    dijets, ww = load_sample("dijets")[1000:], load_sample("ww")
    for name, events, default_target, original_target in (
        ("thinned dijets", sample_particles(dijets, 12), None, None),
        ("thinned dijets", sample_particles(dijets, 100), 2, 0.8),
        ("dijets", dijets[:300], 3, 1.3),
        ("60 pile-up", load_sample("pileup-60")[28:], 4, 3),
        ("200 pile-up", load_sample("pileup-200")[10:], 6, 5),
        ("top pairs", load_sample("top-pairs")[:200], None, None),
        ("calorimeter grid", load_sample("calorimeter")[1000:1300], None, None),
    ):
        yield compare_with_fastjet(
            "annealing", name, events, ja.Annealing(), ANTI_KT, default_target
        )
        yield compare_with_fastjet(
            "original annealing", name, events, build_original(), ANTI_KT, original_target
        )
    yield compare_with_fastjet(
        "annealing, 4 jets", "dijets", dijets[:200], ja.Annealing(n_jets=4), ANTI_KT
    )
    yield compare_with_fastjet("e+e- annealing", "WW", ww[:2000], ja.EEAnnealing(), DURHAM)
    four_jets = ja.EEAnnealing(n_jets=4)
    yield compare_with_fastjet("e+e- annealing, 4 jets", "WW", ww[:2000], four_jets, DURHAM, 0.5)
    overlaid = sample_particles(ak.flatten(ak.unflatten(ww[:1600], 16), axis=2), 1000)
    yield compare_with_fastjet(
        "e+e- annealing, 4 jets", "overlaid WW", overlaid, four_jets, DURHAM, 2
    )


def benchmark_single_events():
    yield time_event_loop("annealing", ja.Annealing())
    yield time_event_loop("e+e- annealing, 4 jets", ja.EEAnnealing(n_jets=4))


def benchmark_threads():
    events = select_momenta(load_sample("dijets"))
    run_two_threads = partial(ja.cluster, events, ja.Annealing(), threads=2)
    times = compare_timings(run_two_threads, run_jetanneal(events, ja.Annealing()), per=len(events))
    yield BenchmarkRow(
        "annealing, 2 threads", "array", "dijets", times[0], "1 thread", times[1], 1.8
    )


def benchmark_cooling_path():
    events = select_momenta(load_sample("dijets")[1000:1100])
    run_single_beta = run_jetanneal(events, build_original(4))
    for spacing in (np.geomspace, np.linspace):
        betas = spacing(0.1, 4, 40)
        path = partial(ja.anneal, events, betas, threads=1)
        times = compare_timings(
            path, lambda: [run_single_beta() for _ in range(20)], per=len(events)
        )
        name = f"dijets, {spacing.__name__}(0.1, 4, 40)"
        yield BenchmarkRow(
            "cooling path", "array", name, times[0], "20 calls at beta 4", times[1], 1
        )


def build_uniform_event(particle_count):
    rng = np.random.default_rng(0)
    eta, phi = rng.uniform(-5, 5, particle_count), rng.uniform(-np.pi, np.pi, particle_count)
    return build_massless_particles(rng.exponential(1, particle_count), eta, phi)


def benchmark_growth():
    eta, phi = np.meshgrid(np.linspace(-5, 5, 100), np.arange(100) * 2 * np.pi / 100)
    lattice = build_massless_particles(1.0, eta.ravel(), phi.ravel())
    for definition, name, event, peer_count, max_ratio in (
        (build_original(2000), "25,000 uniform", build_uniform_event(25_000), 2_500, 30),
        (build_original(200), "lattice of 10,000", lattice, 10_000, 10),
        (ja.Annealing(), "lattice of 10,000", lattice, 10_000, 10),
    ):
        peer_event = build_uniform_event(peer_count)
        times = compare_timings(
            run_jetanneal(event, definition), run_jetanneal(peer_event, definition), rounds=1
        )
        feature = f"annealing, beta {definition.beta:g}, threshold {definition.threshold:g}"
        yield BenchmarkRow(
            feature, "array", name, times[0], f"{peer_count:,} uniform", times[1], 1 / max_ratio
        )


def benchmark_paper_algorithm():
    events = load_sample("dijets")[1000:1020]
    points = [PlaneEvent(convert_to_rows(event)) for event in events]
    free_energies = []

    def run_recipe():
        free_energies[:] = [
            run_paper_algorithm(event.points, event.weights, 1.4, 0) for event in points
        ]

    times = compare_timings(
        run_jetanneal(events, build_original()), run_recipe, per=len(events), rounds=1
    )
    yield BenchmarkRow(
        "original annealing", "array", "20 dijets", times[0], "the paper's recipe", times[1], 2
    )
    excess = 1.4 * (
        np.array(free_energies) - ja.cluster(events, build_original()).free_energy.to_numpy()
    )
    yield BenchmarkRow(
        "recipe's F over ours", "array", "mean", 1e3 * excess.mean(), unit="/ 1000 beta"
    )
    yield BenchmarkRow(
        "recipe's F over ours", "array", "least", 1e3 * excess.min(), unit="/ 1000 beta"
    )


def run_benchmarks():
    for benchmark in (
        benchmark_against_fastjet,
        benchmark_single_events,
        benchmark_threads,
        benchmark_cooling_path,
        benchmark_growth,
        benchmark_paper_algorithm,
    ):
        yield from benchmark()
