"""Groomers and substructure observables compared with C++ fjcontrib, on one thread."""

import time

import awkward as ak
import numpy as np

import jetanneal as ja
from benchmarks.samples import load_cached, load_sample, sample_particles
from benchmarks.timing import COMPARISON_SECONDS, BenchmarkRow
from tests.substructure.comparison import ALL_CASES, DEFAULT_CASES
from tests.support.events import convert_to_rows

TARGETS_AT_50 = {"n_subjettiness": 8, "energy_correlators": 20}
GROOMER_TARGET_AT_50, TARGET_AT_OTHER_SIZES = 3, 2
# The C++ correlators are cubic, so they are timed on jets with about this many triplets in total.
REFERENCE_TRIPLET_COUNT = 2e6
AGREEMENT_JET_COUNT = 10_000


def load_boosted_jets():
    """The constituents of anti-kt R = 0.8 jets from W bosons, top quarks, and quarks or gluons."""

    def build_sample():
        processes = ("boosted-w", "boosted-top", "boosted-qcd")
        events = ak.concatenate([ja.generate(name, 300, seed=7).particles for name in processes])
        return find_constituents(events, ja.AntiKt(0.8, min_pt=200))

    return load_cached("boosted-jets", build_sample)


def find_constituents(events, definition):
    particles = events[["px", "py", "pz", "E"]]
    return ak.to_packed(ak.flatten(ja.cluster(particles, definition).constituents))


def load_jets(constituent_count):
    """Jets with exactly `constituent_count` constituents. Large ones include pile-up."""
    if constituent_count <= 50:
        return sample_particles(load_boosted_jets(), constituent_count)
    jets = find_constituents(load_sample("pileup-200"), ja.AntiKt(0.8, min_pt=200))
    return sample_particles(jets, constituent_count)[:200]


def split_rows(jets):
    return np.split(convert_to_rows(ak.flatten(jets)), np.cumsum(np.asarray(ak.num(jets)))[:-1])


def compare_with_reference(case, compute_values, rows):
    """The minimum seconds per jet of `compute_values()` and of C++, in interleaved rounds."""
    reference_rows = rows
    if case.task == "energy_correlators":
        reference_rows = rows[: int(6 * REFERENCE_TRIPLET_COUNT / len(rows[0]) ** 3) + 1]
    compute_values()
    end_time, timings = time.perf_counter() + COMPARISON_SECONDS / 2, []
    while len(timings) < 2 or time.perf_counter() < end_time:
        start_time = time.perf_counter()
        compute_values()
        seconds = (time.perf_counter() - start_time) / len(rows)
        timings.append((seconds, case.run_reference(reference_rows)[1] / len(reference_rows)))
    return np.min(timings, axis=0)


def measure_array_speed(constituent_count):
    jets = load_jets(constituent_count)
    if constituent_count == 10:
        jets = ak.concatenate([jets] * 3)
    rows, sample_name = split_rows(jets), f"{constituent_count} constituents"
    for case in DEFAULT_CASES:
        seconds, peer_seconds = compare_with_reference(
            case, lambda case=case: case.compute_values(jets, threads=1), rows
        )
        target = TARGET_AT_OTHER_SIZES
        if constituent_count == 50:
            target = TARGETS_AT_50.get(case.task, GROOMER_TARGET_AT_50)
        feature = case.task.replace("_", " ")
        yield BenchmarkRow(feature, "array", sample_name, seconds, "C++", peer_seconds, target)


def measure_single_jet_speed():
    rows = split_rows(load_jets(50)[:100])
    for case in DEFAULT_CASES:
        seconds, peer_seconds = compare_with_reference(
            case, lambda case=case: [case.compute_values(jet) for jet in rows], rows
        )
        feature = case.task.replace("_", " ")
        yield BenchmarkRow(feature, "one jet", "50 constituents", seconds, "C++", peer_seconds)


def build_agreement_sample():
    """Generated jets of 1 to 1,000 constituents, in ascending order of size."""
    crowded_jets = find_constituents(load_sample("pileup-200")[:4], ja.AntiKt(1.1, min_pt=200))
    rows = split_rows(load_boosted_jets()) + [jet[:1000] for jet in split_rows(crowded_jets)]
    rows += split_rows(find_constituents(load_sample("pileup-60")[:10], ja.AntiKt(0.8, min_pt=50)))
    rows += split_rows(find_constituents(load_sample("top-pairs"), ja.AntiKt(0.4, min_pt=3)))
    return sorted(rows[:AGREEMENT_JET_COUNT], key=len)


def measure_agreement(cases, max_correlator_size):
    """The jets outside the tolerances. The correlators omit those above `max_correlator_size`."""
    all_jets = build_agreement_sample()
    for case in cases:
        max_size = max_correlator_size if case.task == "energy_correlators" else np.inf
        jets = [jet for jet in all_jets if len(jet) <= max_size]
        sample_name = f"{len(jets):,} jets of {len(jets[0])} to {len(jets[-1]):,} constituents"
        percentage = 100 * len(case.find_disagreements(jets)) / len(jets)
        feature = f"{case}: jets that differ from fjcontrib"
        yield BenchmarkRow(feature, "array", sample_name, percentage, target=0.1, unit="%")


def run_benchmarks():
    for constituent_count in (10, 50, 300):
        yield from measure_array_speed(constituent_count)
    yield from measure_single_jet_speed()
    yield from measure_agreement(DEFAULT_CASES, max_correlator_size=80)


if __name__ == "__main__":
    for row in measure_agreement(ALL_CASES, max_correlator_size=200):
        print(f"{row.feature}: {row.value:.2f}% of {row.sample}", flush=True)
