"""100,000 events as a complete process, Parquet to Parquet: anti-kt with R 0.4 and pT above 5 GeV.

The input repeats the 2,000 dijets 50 times, and takes 1.6 GB in the temporary directory.
"""

import tempfile
from pathlib import Path

import awkward as ak

from benchmarks.processes import FASTJET, JETANNEAL, measure_process, save_repeated
from benchmarks.samples import load_sample
from benchmarks.timing import BenchmarkRow

ANTIKT_COMMAND = [*JETANNEAL, "cluster", "-a", "antikt", "-R", 0.4, "--min-pt", 5, "--overwrite"]
EXPORT_COMMAND = [*JETANNEAL, "export", "-a", "antikt", "-R", 0.8, "--min-pt", 100, "--overwrite"]


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        warmup_input, small_input, large_input = (
            save_repeated(directory / f"{event_count}.parquet", load_sample("dijets"), event_count)
            for event_count in (9, 10_000, 100_000)
        )
        jetanneal_output = directory / "jetanneal.parquet"
        reference_output = directory / "reference.parquet"
        # Fill the kernel cache.
        measure_process(*ANTIKT_COMMAND, warmup_input, "-o", jetanneal_output)
        jetanneal_seconds = measure_process(
            *ANTIKT_COMMAND, large_input, "-o", jetanneal_output
        ).seconds
        reference_seconds = measure_process(
            *FASTJET, "antikt", large_input, reference_output
        ).seconds
        assert ak.array_equal(
            *(ak.num(ak.from_parquet(path).jets) for path in (jetanneal_output, reference_output))
        )
        yield BenchmarkRow(
            "anti-kt",
            "command",
            "100,000 dijets",
            jetanneal_seconds,
            "fastjet script",
            reference_seconds,
            2.5,
        )

        small_cost, large_cost = (
            measure_process(*ANTIKT_COMMAND, path, "-o", jetanneal_output, one_core=False)
            for path in (small_input, large_input)
        )
        yield BenchmarkRow(
            "anti-kt",
            "command, all cores",
            "100,000 dijets",
            large_cost.seconds,
            "one core",
            jetanneal_seconds,
        )
        memory_row = ("peak memory", "command, all cores", "100,000 dijets", large_cost.megabytes)
        yield BenchmarkRow(*memory_row, target=1000, unit="MB")
        yield BenchmarkRow(*memory_row, "10,000 dijets", small_cost.megabytes, 1 / 1.3, "MB")

        for output_path in (directory / "rows.h5", directory / "rows.parquet"):
            options = ["--groom", "soft-drop", "--substructure", "-o", output_path]
            _, small_cost, large_cost = (
                measure_process(*EXPORT_COMMAND, path, *options, one_core=False)
                for path in (warmup_input, small_input, large_input)
            )
            feature = f"peak memory, export to {output_path.suffix}"
            memory_row = (feature, "command, all cores", "100,000 dijets", large_cost.megabytes)
            yield BenchmarkRow(*memory_row, "10,000 dijets", small_cost.megabytes, 1 / 1.3, "MB")
