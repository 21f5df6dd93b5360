"""The paired timing and the table row that every benchmark suite uses."""

import os
import time
from typing import NamedTuple

# On a shared machine a core can halve its speed for seconds, and a shorter run may see only that.
COMPARISON_SECONDS = float(os.environ.get("JETANNEAL_BENCHMARK_SECONDS", 10))


class BenchmarkRow(NamedTuple):
    """One comparison. `value` and `peer_value` are in `unit`, and lower is better."""

    feature: str
    interface: str
    sample: str
    value: float
    peer: str = ""
    peer_value: float | None = None
    target: float | None = None
    """The minimum of `peer_value / value`; without a peer, the maximum of `value`."""
    unit: str = "s"


def compare_timings(*functions, rounds=None, per=1):
    """The minimum seconds of each function, divided by `per`.

    Each runs once untimed, and then they are interleaved, so that drift affects all equally.
    Without `rounds`, they run for at least three rounds and `COMPARISON_SECONDS`.
    """
    for function in functions:
        function()
    end_time = time.perf_counter() + (0 if rounds else COMPARISON_SECONDS)
    timings = []
    while len(timings) < (rounds or 3) or time.perf_counter() < end_time:
        timings.append([_time_call(function) for function in functions])
    return [min(seconds) / per for seconds in zip(*timings, strict=True)]


def _time_call(function):
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time
