"""The commands as complete processes on one core, Parquet to Parquet.

Each time is the minimum of `ROUND_COUNT` runs with cached kernels. Large inputs repeat a sample.
"""

import tempfile
from pathlib import Path

from benchmarks.processes import FASTJET, JETANNEAL, measure_process, save_repeated
from benchmarks.samples import load_sample
from benchmarks.timing import COMPARISON_SECONDS, BenchmarkRow

SMALL_EVENT_COUNT = 10
LARGE_EVENT_COUNTS = {"top-pairs": 5_000, "ww": 20_000, "pileup-60": 200}
# A process takes seconds, so a short run of the suite measures each once.
ROUND_COUNT = 3 if COMPARISON_SECONDS >= 10 else 1
_LARGE_JETS = "-a antikt -R 0.8 --min-pt 50 --groom soft-drop --substructure"
_PILEUP_JETS = "-a antikt -R 0.4 --min-pt 20 --max-rapidity 4"
# The command, its sample, and the algorithm of the fastjet script. Only a command that has such
# a peer is timed on the small input too.
COMMANDS = [
    ("cluster -a annealing", "top-pairs", "antikt"),
    ("cluster -a antikt -R 0.4 --min-pt 5", "top-pairs", "antikt"),
    ("cluster -a durham --n-jets 4", "ww", "durham"),
    (f"cluster {_PILEUP_JETS} --pileup annealing-filter", "pileup-60", None),
    (f"cluster {_PILEUP_JETS} --pileup area-median", "pileup-60", None),
    (f"cluster {_LARGE_JETS}", "top-pairs", None),
    (f"export {_LARGE_JETS}", "top-pairs", None),
    ("variables --set extended --collision-energy 300", "ww", None),
    ("convert", "top-pairs", None),
]


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        output_path = directory / "out.parquet"
        input_paths = {
            (sample_name, event_count): save_repeated(
                directory / f"{sample_name}-{event_count}.parquet",
                load_sample(sample_name),
                event_count,
            )
            for sample_name, large_event_count in LARGE_EVENT_COUNTS.items()
            for event_count in (SMALL_EVENT_COUNT, large_event_count)
        }
        for command, sample_name, algorithm in COMMANDS:
            arguments = [*JETANNEAL, *command.split(), "-o", output_path, "--overwrite"]
            # Fill the kernel cache.
            measure_process(*arguments, input_paths[sample_name, SMALL_EVENT_COUNT])
            event_counts = [SMALL_EVENT_COUNT] if algorithm else []
            for event_count in (*event_counts, LARGE_EVENT_COUNTS[sample_name]):
                input_path = input_paths[sample_name, event_count]
                commands = [[*arguments, input_path]]
                if algorithm:
                    commands.append([*FASTJET, algorithm, input_path, output_path])
                timings = [
                    [measure_process(*argv).seconds for argv in commands]
                    for _ in range(ROUND_COUNT)
                ]
                jetanneal_seconds, *reference_seconds = map(min, zip(*timings, strict=True))
                peer = f"fastjet script, {algorithm}" if algorithm else ""
                size = f"{event_count:,} {sample_name}"
                yield BenchmarkRow(
                    f"`{command}`", "command", size, jetanneal_seconds, peer, *reference_seconds
                )
