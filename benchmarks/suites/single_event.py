"""One small event in a loop, as in a data loader, with the jets read out to NumPy.

The peer is fastjet's fastest route for one event: `PseudoJet`s in its classic interface.
"""

import fastjet
import numpy as np

import jetanneal as ja
from benchmarks.samples import load_sample, sample_particles
from benchmarks.timing import BenchmarkRow, compare_timings
from tests.support.events import convert_to_rows
from tests.support.fastjet_oracle import build_fastjet_definition

PARTICLE_COUNT, PADDED_COUNT = 50, 200


def compare_event_loops(sample_name, events, definition):
    reference_definition = build_fastjet_definition(definition)

    def run_reference(rows):
        rows = rows[rows[:, 3] > 0] if len(rows) == PADDED_COUNT else rows
        particles = [fastjet.PseudoJet(*row) for row in rows.tolist()]
        sequence = fastjet.ClusterSequence(particles, reference_definition)
        jets = sequence.inclusive_jets(definition.min_pt)
        return np.array([(jet.px(), jet.py(), jet.pz(), jet.E()) for jet in jets])

    routes = {
        "`result.to_numpy()`": lambda rows: ja.cluster(rows, definition).to_numpy(),
        "`result.jets.to_numpy()`": lambda rows: ja.cluster(rows, definition).jets.to_numpy(),
    }
    loops = [
        lambda function=function: list(map(function, events))
        for function in (*routes.values(), run_reference)
    ]
    *seconds, reference_seconds = compare_timings(*loops, per=len(events))
    feature = f"anti-kt, min_pt {definition.min_pt:g}"
    for route, value in zip(routes, seconds, strict=True):
        yield BenchmarkRow(feature, route, sample_name, value, "fastjet", reference_seconds, 1.0)


def run_benchmarks():
    sample = sample_particles(load_sample("top-pairs")[:100], PARTICLE_COUNT)
    events = [convert_to_rows(event) for event in sample]
    padded_events = [np.pad(rows, ((0, PADDED_COUNT - len(rows)), (0, 0))) for rows in events]
    for min_pt in (0, 5):
        definition = ja.AntiKt(0.4, min_pt=min_pt)
        yield from compare_event_loops(f"{PARTICLE_COUNT} particles", events, definition)
        yield from compare_event_loops(f"padded to {PADDED_COUNT}", padded_events, definition)
