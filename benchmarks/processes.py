"""The wall time and peak memory of a subprocess."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import awkward as ak

JETANNEAL = [sys.executable, "-m", "jetanneal"]
FASTJET = [sys.executable, Path(__file__).with_name("fastjet_script.py")]
# A child starts with its parent's peak memory, so a small launcher starts it.
_LAUNCHER = """
import os, resource, subprocess, sys, time
if sys.argv[1] == "pinned" and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
start = time.perf_counter()
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
"""


class ProcessCost(NamedTuple):
    seconds: float
    megabytes: float


def measure_process(*command, one_core=True):
    launcher = [sys.executable, "-c", _LAUNCHER, "pinned" if one_core else "free"]
    run = subprocess.run([*launcher, *map(str, command)], stdout=subprocess.PIPE, check=True)
    return ProcessCost(*map(float, run.stdout.split()))


def save_repeated(path, particles, event_count):
    """Repeat `particles` to `event_count` events, with one row group for each copy."""
    sizes = (
        min(len(particles), event_count - done) for done in range(0, event_count, len(particles))
    )
    ak.to_parquet_row_groups((ak.Array({"particles": particles[:n]}) for n in sizes), path)
    return path
