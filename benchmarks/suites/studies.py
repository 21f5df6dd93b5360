"""The end-to-end time of each study, from event generation to the report."""

import tempfile

from benchmarks.processes import JETANNEAL, measure_process
from benchmarks.timing import BenchmarkRow

SAMPLE_SIZES = {
    "dijets": "4 samples of 1,000 events, and 5,000 WW",
    "higgs": "36,000 preselected events",
    "resonances": "4 samples of 3,000 events; 0, 60 and 200 collisions",
}


def run_benchmarks():
    for study, size in SAMPLE_SIZES.items():
        with tempfile.TemporaryDirectory() as output_directory:
            seconds = measure_process(
                *JETANNEAL, "study", study, "-o", output_directory, one_core=False
            ).seconds
        yield BenchmarkRow(f"`study {study}`", "command, all cores", size, seconds, target=300)
