"""Time the annealing filter against C++ FastJet's area-median jets, on one thread."""

import awkward as ak

import jetanneal as ja
from benchmarks.samples import load_sample
from benchmarks.suites.pileup import (
    ANTI_KT,
    MAX_RAPIDITY,
    MIN_PT,
    R,
    compare_with_reference,
    measure_peak_memory,
)
from benchmarks.timing import BenchmarkRow, compare_timings

FEATURE = "annealing filter and anti-kt"
FILTER = ja.AnnealingFilter(MAX_RAPIDITY)


def find_filtered_jets(particles):
    return ja.cluster(particles, ANTI_KT, pileup=FILTER, threads=1).jets


def run_benchmarks():
    parameters = {"R": R, "min_pt": MIN_PT, "max_rapidity": MAX_RAPIDITY}
    dense = load_sample("pileup-200")[:4]
    sparse = ak.to_packed(dense[dense.vertex <= 20])
    for sample, events, target in (
        ("20 collisions", sparse, 2),
        ("60 collisions", load_sample("pileup-60")[:6], 8),
        ("200 collisions", dense[:2], 2),
    ):
        yield from compare_with_reference(
            FEATURE, sample, events, find_filtered_jets, "area_median", parameters, target
        )
    size_ratio = ak.sum(ak.num(dense)) / ak.sum(ak.num(sparse))
    seconds = compare_timings(lambda: find_filtered_jets(dense), lambda: find_filtered_jets(sparse))
    peak_bytes = [measure_peak_memory(find_filtered_jets, events[:1]) for events in (dense, sparse)]
    for quantity, (high, low) in {"time": seconds, "memory": peak_bytes}.items():
        yield BenchmarkRow(
            f"{FEATURE}: {quantity} per particle",
            "array",
            "200 collisions over 20",
            high / low / size_ratio,
            target=1.5,
            unit="ratio",
        )
