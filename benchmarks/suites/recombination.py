"""Time the classic algorithms against PyPI fastjet on one thread, from input array to jets."""

import awkward as ak
import fastjet
import numpy as np

import jetanneal as ja
from benchmarks.samples import load_cached, load_sample, sample_particles
from benchmarks.timing import BenchmarkRow, compare_timings
from tests.support.events import convert_to_rows
from tests.support.fastjet_oracle import build_fastjet_definition, run_plugin, split_into_rows

MIN_PT = 5.0
ALGORITHMS = {"anti-kt": ja.AntiKt, "kt": ja.Kt, "Cambridge/Aachen": ja.CambridgeAachen}
HEADLINE_TARGETS = {"anti-kt": 5, "kt": 4.5, "Cambridge/Aachen": 4.5}


def run_jetanneal(events, definition):
    return lambda: ja.cluster(events, definition, threads=1).jets


def run_reference(events, definition):
    def run():
        sequence = fastjet.ClusterSequence(events, build_fastjet_definition(definition))
        if definition.n_jets is not None:
            return sequence.exclusive_jets(definition.n_jets)
        return sequence.inclusive_jets(definition.min_pt)

    return run


def select_momenta(events):
    return ak.to_packed(events[["px", "py", "pz", "E"]])


def describe_sample(name, events):
    return f"{name}, {ak.mean(ak.num(events)):,.0f} particles"


def compare_with_fastjet(feature, name, events, definition, target=None):
    events = select_momenta(events)
    seconds = compare_timings(
        run_jetanneal(events, definition), run_reference(events, definition), per=len(events)
    )
    return BenchmarkRow(
        feature, "array", describe_sample(name, events), seconds[0], "fastjet", seconds[1], target
    )


def compare_definitions(feature, name, events, definition, peer, target):
    events = select_momenta(events)
    seconds = compare_timings(
        run_jetanneal(events, definition), run_jetanneal(events, peer), per=len(events)
    )
    peer_name = f"our {type(peer).__name__}"
    return BenchmarkRow(
        feature, "array", describe_sample(name, events), seconds[0], peer_name, seconds[1], target
    )


def benchmark_pp_algorithms():
    dijets = load_sample("dijets")
    inputs = [
        ("thinned dijets", sample_particles(dijets, 30), 2.5),
        ("thinned dijets", sample_particles(dijets, 100), 2.5),
        ("dijets", dijets[:400], None),
        ("60 pile-up", load_sample("pileup-60")[:8], None),
        ("200 pile-up", load_sample("pileup-200")[:2], 2.5),
    ]
    for radius in (0.4, 1.0):
        for name, events, target in inputs:
            for feature, algorithm in ALGORITHMS.items():
                definition = algorithm(radius, min_pt=MIN_PT)
                target_ratio = (target or HEADLINE_TARGETS[feature]) if radius == 0.4 else 2.5
                yield compare_with_fastjet(
                    f"{feature}, R {radius}", name, events, definition, target_ratio
                )


def benchmark_ee_algorithms():
    events, durham = load_sample("ww"), ja.Durham(n_jets=4)
    yield compare_with_fastjet("Durham", "WW", events, durham, 5.5)
    yield compare_definitions("JADE", "WW", events, ja.Jade(n_jets=4), durham, 1 / 1.5)
    yield compare_definitions("Cambridge", "WW", events, ja.Cambridge(0.005), durham, 1 / 1.5)
    yield compare_with_fastjet(
        "e+e- anti-kt, R 0.4", "Z pole", load_sample("z-pole"), ja.EEGenKt(0.4, -1)
    )


def compare_with_plugin(name, events, definition, target):
    """The plugin's time is that of C++ alone, from rows that are already in memory."""
    events = select_momenta(events)
    rows, plugin_seconds = split_into_rows(events), []
    seconds, _ = compare_timings(
        run_jetanneal(events, definition),
        lambda: plugin_seconds.append(run_plugin(rows, definition)[1]),
        per=len(events),
    )
    feature, sample = type(definition).__name__, describe_sample(name, events)
    peer_seconds = min(plugin_seconds) / len(events)
    return BenchmarkRow(feature, "array", sample, seconds, "C++ plugin", peer_seconds, target)


def benchmark_plugin_algorithms():
    dijets, valencia = load_sample("dijets"), ja.Valencia(1.2, 1, 0.8, n_jets=4)
    variable_r, siscone = ja.VariableR(30, 0.02, 0.4, MIN_PT), ja.SISCone(0.4, min_pt=MIN_PT)
    yield compare_with_plugin("WW", load_sample("ww")[:100], valencia, 10)
    yield compare_with_plugin("dijets", dijets[:400], variable_r, 3)
    yield compare_with_plugin("dijets", dijets[:10], siscone, 3)
    small, medium = sample_particles(dijets, 10), sample_particles(dijets[:400], 300)
    for definition, event_count in ((valencia, 10), (variable_r, 400), (siscone, 30)):
        yield compare_with_plugin("thinned dijets", small, definition, 2)
        yield compare_with_plugin("thinned dijets", medium[:event_count], definition, 2)


def benchmark_cones():
    antikt = ja.AntiKt(0.4, min_pt=MIN_PT)
    for name, events in (
        ("dijets", load_sample("dijets")[:400]),
        ("60 pile-up", load_sample("pileup-60")),
    ):
        target = 1 if name == "dijets" else None
        yield compare_definitions("cone", name, events, ja.Cone(min_pt=MIN_PT), antikt, target)
        split_merge = ja.Cone(min_pt=MIN_PT, overlap=0.75)
        yield compare_definitions("cone, split-merge", name, events, split_merge, antikt, None)


def benchmark_scaling():
    """The time per particle in events of 100,000 particles, relative to events of 10,000."""
    events = load_sample("pileup-200")
    overlaid = ak.concatenate([events[:2], events[2:4], events[4:6], events[6:8]], axis=1)
    large, small = (
        select_momenta(sample_particles(overlaid, 100_000)),
        select_momenta(sample_particles(events, 10_000)),
    )
    for feature, algorithm in ALGORITHMS.items():
        definition = algorithm(0.4, min_pt=MIN_PT)
        seconds = compare_timings(
            run_jetanneal(large, definition), run_jetanneal(small, definition)
        )
        per_particle = seconds[0] / (100_000 * len(large)), seconds[1] / (10_000 * len(small))
        name = f"{feature}, per particle"
        yield BenchmarkRow(
            name,
            "array",
            "100,000 particles",
            per_particle[0],
            "ours at 10,000",
            per_particle[1],
            0.5,
        )


def benchmark_held_out_inputs():
    """Samples and options that were not used for tuning."""
    antikt = ja.AntiKt(0.4, min_pt=MIN_PT)
    top_pairs = load_sample("top-pairs")[:200]
    yield compare_with_fastjet("anti-kt, R 0.4", "top pairs", top_pairs, antikt)
    yield compare_on_polar_coordinates(top_pairs, antikt)
    yield compare_with_fastjet("anti-kt, R 0.4, all jets", "top pairs", top_pairs, ja.AntiKt(0.4))
    yield compare_with_fastjet("kt, 6 exclusive jets", "top pairs", top_pairs, ja.Kt(1.0, n_jets=6))
    yield compare_with_fastjet("generalised kt, p 0.5", "top pairs", top_pairs, ja.GenKt(0.4, 0.5))
    wta_antikt = ja.AntiKt(0.4, min_pt=MIN_PT, recombination="WTA")
    yield compare_with_fastjet("anti-kt, winner-takes-all", "top pairs", top_pairs, wta_antikt)
    for feature, algorithm in ALGORITHMS.items():
        definition = algorithm(0.4, min_pt=MIN_PT)
        towers = load_sample("calorimeter")[:400]
        yield compare_with_fastjet(f"{feature}, R 0.4", "calorimeter grid", towers, definition)
    jets = load_cached("small-jets", build_small_jets)
    yield compare_with_fastjet("Cambridge/Aachen, R 1.0", "jets", jets, ja.CambridgeAachen(1.0))
    yield compare_with_fastjet("kt, 2 subjets", "jets", jets, ja.Kt(1.0, n_jets=2))


def compare_on_polar_coordinates(events, definition):
    """Float32 pT, eta, phi and mass, as in NanoAOD."""
    fields = {name: getattr(events, name) for name in ("pt", "eta", "phi", "mass")}
    polar = ak.values_astype(ak.zip(fields, with_name="Momentum4D"), np.float32)
    seconds = compare_timings(
        run_jetanneal(polar, definition), run_reference(polar, definition), per=len(polar)
    )
    name = describe_sample("top pairs as pT, η, φ, m", polar)
    return BenchmarkRow("anti-kt, R 0.4", "array", name, seconds[0], "fastjet", seconds[1])


def build_small_jets():
    jets = ak.flatten(ja.cluster(load_sample("dijets"), ja.AntiKt(0.4, min_pt=MIN_PT)).constituents)
    return sample_particles(jets, 12)


def time_event_loop(feature, definition):
    """Time one call per event on NumPy rows, against fastjet's anti-kt on the same rows."""
    events = [
        convert_to_rows(event) for event in sample_particles(load_sample("dijets")[:300], 100)
    ]
    fastjet_definition = build_fastjet_definition(ja.AntiKt(0.4))

    def run_jetanneal_loop():
        for rows in events:
            np.asarray(ja.cluster(rows, definition).jets["px"])

    def run_fastjet_loop():
        for rows in events:
            particles = [fastjet.PseudoJet(*row) for row in rows.tolist()]
            sequence = fastjet.ClusterSequence(particles, fastjet_definition)
            np.array([jet.px() for jet in fastjet.sorted_by_pt(sequence.inclusive_jets(MIN_PT))])

    seconds = compare_timings(run_jetanneal_loop, run_fastjet_loop, per=len(events))
    name = "NumPy, 100 particles"
    return BenchmarkRow(feature, "one event", name, seconds[0], "fastjet anti-kt", seconds[1], 1)


def benchmark_single_events():
    for feature, algorithm in ALGORITHMS.items():
        yield time_event_loop(f"{feature}, R 0.4", algorithm(0.4, min_pt=MIN_PT))
    yield time_event_loop("cone", ja.Cone(min_pt=MIN_PT))
    yield time_event_loop("Durham", ja.Durham(n_jets=4))


def run_benchmarks():
    for benchmark in (
        benchmark_pp_algorithms,
        benchmark_ee_algorithms,
        benchmark_plugin_algorithms,
        benchmark_cones,
        benchmark_scaling,
        benchmark_held_out_inputs,
        benchmark_single_events,
    ):
        yield from benchmark()
