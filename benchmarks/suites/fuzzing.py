"""Mutated inputs for each text parser: 20,000 by default. Any foreign exception ends the run."""

import tempfile
from pathlib import Path

from benchmarks.timing import COMPARISON_SECONDS, BenchmarkRow
from tests.support.fuzzing import SEEDS, fuzz_parser

INPUT_COUNT = round(2000 * COMPARISON_SECONDS)


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory:
        for name in SEEDS:
            outcome_counts, max_seconds = fuzz_parser(name, Path(directory), INPUT_COUNT)
            sample = f"{INPUT_COUNT:,} mutations, {outcome_counts['read']:,} readable"
            yield BenchmarkRow(f"fuzz {name}", "slowest input", sample, max_seconds, target=1)
