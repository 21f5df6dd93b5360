"""Start-up time, and the latency from Ctrl-C to KeyboardInterrupt."""

import os
import signal
import tempfile
import threading
import time
from unittest import mock

import jetanneal as ja
from benchmarks.processes import JETANNEAL, measure_process
from benchmarks.samples import load_sample
from benchmarks.timing import BenchmarkRow


def measure_interrupt_latency(events, definition):
    """The seconds from a SIGINT during clustering to its KeyboardInterrupt."""
    # A background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    delay_seconds = 0.3
    ja.cluster(events[:1, :10], definition)
    start_time = time.perf_counter()
    threading.Timer(delay_seconds, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        while True:
            ja.cluster(events, definition)
    except KeyboardInterrupt:
        return time.perf_counter() - start_time - delay_seconds


def run_benchmarks():
    def time_command(argument):
        return measure_process(*JETANNEAL, argument, one_core=False).seconds

    yield BenchmarkRow("`--help`", "command", "", time_command("--help"), target=0.5)
    with (
        tempfile.TemporaryDirectory() as cache_directory,
        mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache_directory),
    ):
        yield BenchmarkRow(
            "`demo`", "command", "first run, which compiles", time_command("demo"), target=30
        )
        yield BenchmarkRow("`demo`", "command", "later runs", time_command("demo"), target=4)
    events = load_sample("pileup-200")
    for name, definition in (
        ("annealing", ja.Annealing()),
        ("annealing at beta 1000", ja.Annealing(1000)),
        ("anti-kt", ja.AntiKt(0.4)),
        ("Durham", ja.Durham(n_jets=4)),
    ):
        latency = measure_interrupt_latency(events, definition)
        yield BenchmarkRow("Ctrl-C", "array", f"200 pile-up, {name}", latency, target=1)
