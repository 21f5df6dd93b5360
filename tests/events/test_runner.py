"""The runner: argument slicing, chunking, forking and Ctrl-C."""

import signal
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

from jetanneal.events.batch import build_batch
from jetanneal.events.nesting import compute_offsets
from jetanneal.events.runner import PerEvent, PerEventList, PerParticle, run_kernel
from tests.support.events import build_synthetic_events

PRELUDE = """
import numpy as np, jetanneal as ja
from tests.support.events import build_synthetic_event, build_synthetic_events
"""


def run_python(code):
    command, root = [sys.executable, "-c", PRELUDE + code], Path(__file__).parents[2]
    return subprocess.run(command, capture_output=True, text=True, cwd=root, timeout=300)


@pytest.mark.parametrize("event_count", [2, 300])
@pytest.mark.parametrize("threads", [1, 3])
def test_arguments_are_sliced_with_their_events(event_count, threads):
    events = build_synthetic_events(event_count, 300)
    batch = build_batch(ak.concatenate([events[:1, :0], events, events[:2, :0]]))
    event_indices = np.arange(batch.event_count)
    list_sizes = event_indices % 3
    list_items = np.repeat(event_indices, list_sizes)

    def check_chunk(momenta, offsets, _flag, same_momenta, indices, items, item_offsets, constant):
        assert np.array_equal(momenta, same_momenta)
        assert np.array_equal(np.diff(offsets), batch.particle_counts[indices])
        assert np.array_equal(items, np.repeat(indices, np.diff(item_offsets)))
        assert (offsets[0], item_offsets[0], constant) == (0, 0, "constant")
        return indices, items

    lists = PerEventList(list_items, compute_offsets(list_sizes))
    arguments = PerParticle(batch.momenta), PerEvent(event_indices), lists, "constant"
    indices, items = run_kernel(check_chunk, batch, *arguments, threads=threads)
    assert (indices.tolist(), items.tolist()) == (event_indices.tolist(), list_items.tolist())


def test_cost_estimate_sets_the_chunk_size():
    def count_events(_momenta, offsets, _flag):
        return np.array([len(offsets) - 1])

    batch = build_batch(build_synthetic_events(5, 200))
    assert run_kernel(count_events, batch, threads=1).tolist() == [5]
    counts = run_kernel(count_events, batch, threads=1, estimate_cost=lambda counts: counts**3)
    assert counts.tolist() == [1] * 5


def test_threads_work_in_a_forked_child():
    code = """
import multiprocessing
events = build_synthetic_events(40, 400)
def count_jets(_):
    return len(ja.cluster(events, ja.Annealing(), threads=2).flat.px)
expected = count_jets(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(count_jets, range(2)) == [expected, expected])
"""
    assert run_python(code).stdout.strip() == "True"


def test_ctrl_c_cancels_a_run_inside_one_event():
    """Without cancellation, this event would take hours."""
    code = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
rows = build_synthetic_event(np.random.default_rng(0), 100_000)
ja.anneal(rows[:10], [1.0])
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
ja.anneal(rows, np.linspace(500, 1000, 20_000))
"""
    assert run_python(code).returncode == -signal.SIGINT
