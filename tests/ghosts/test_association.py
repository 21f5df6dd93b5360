"""Ghost association against clustering with explicit ghosts."""

import dataclasses

import awkward as ak
import fastjet
import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import (
    build_massless_particles,
    build_synthetic_events,
    convert_to_awkward,
    convert_to_rows,
)
from tests.support.fastjet_oracle import build_fastjet_definition

EVENTS = build_synthetic_events(12, 400, seed=1)
RNG = np.random.default_rng(2)
GHOSTS = convert_to_awkward(
    [
        build_massless_particles(
            RNG.uniform(1, 50, count), RNG.uniform(-4.5, 4.5, count), RNG.uniform(-4, 4, count)
        )
        for count in (0, 1, 7, 60, *[1500] * 8)
    ]
)


def append_ghosts(events, ghosts):
    pairs = zip(events, ghosts, strict=True)
    return convert_to_awkward(
        [np.concatenate([convert_to_rows(a), convert_to_rows(b) * 1e-40]) for a, b in pairs]
    )


def select_ghost_labels(labels, events):
    return labels[ak.local_index(labels) >= ak.num(events)].tolist()


@pytest.mark.parametrize(
    "definition",
    [
        ja.AntiKt(0.4, min_pt=1e-3),
        ja.AntiKt(0.4, min_pt=8),
        ja.AntiKt(1.0, min_pt=1e-3),
        ja.AntiKt(4.0, min_pt=1e-3),
        ja.AntiKt(0.7, min_pt=2, recombination="WTA"),
        ja.AntiKt(0.7, min_pt=2, recombination="pt"),
        ja.GenKt(0.6, -0.5, min_pt=1e-3),
        ja.GenKt(0.6, 0.5, min_pt=1e-3),
        ja.GenKt(0.6, 2, min_pt=1),
        ja.Kt(0.6, min_pt=1),
        ja.Kt(1.0, n_jets=3),
        ja.Kt(0.6, d_cut=50),
        ja.CambridgeAachen(0.8, min_pt=1),
        ja.VariableR(20, 0.2, 1.2, min_pt=1e-3),
        ja.SISCone(0.4, min_pt=1),
        ja.Valencia(1.0, 1.2, 0.8, n_jets=4),
        ja.Cone(0.7),
        ja.Cone(0.7, overlap=0.5),
        ja.Durham(n_jets=4),
        ja.Durham(y_cut=0.003),
        ja.EEGenKt(0.5, -1, min_pt=1),
    ],
    ids=repr,
)
def test_association_equals_explicit_ghosts(definition):
    actual = ja.associate_ghosts(ja.cluster(EVENTS, definition), GHOSTS)
    expected = ja.cluster(append_ghosts(EVENTS, GHOSTS), definition).labels
    assert actual.tolist() == select_ghost_labels(expected, EVENTS)
    assert ak.sum(actual >= 0) > 100


@pytest.mark.parametrize("algorithm", [ja.AntiKt, ja.Kt, ja.CambridgeAachen])
def test_association_equals_fastjet_in_dense_events(algorithm):
    events, ghosts = build_synthetic_events(2, 4000, seed=3), GHOSTS[-2:]
    definition = algorithm(0.5, min_pt=3)
    sequence = fastjet.ClusterSequence(
        append_ghosts(events, ghosts), build_fastjet_definition(definition)
    )
    order = ak.argsort(sequence.inclusive_jets(3).pt, ascending=False)
    actual = ja.associate_ghosts(ja.cluster(events, definition), ghosts)
    for jets, labels, event in zip(
        sequence.constituent_index(3)[order].tolist(), actual, events, strict=True
    ):
        expected = np.full(len(event) + len(labels), -1)
        for jet_index, indices in enumerate(jets):
            expected[indices] = jet_index
        assert labels.tolist() == expected[len(event) :].tolist()


@pytest.mark.parametrize(
    "definition", [ja.AntiKt(0.8, d_cut=0.05), ja.CambridgeAachen(1.0, d_cut=0.2)], ids=repr
)
def test_exclusive_jets_collect_ghosts_up_to_d_cut(definition):
    result = ja.cluster(EVENTS, definition)
    labels = ja.cluster(append_ghosts(EVENTS, GHOSTS), definition).labels
    # Jets of ghosts alone are the softest.
    expected = ak.where(labels < ak.num(result.jets), labels, -1)
    assert ja.associate_ghosts(result, GHOSTS).tolist() == select_ghost_labels(expected, EVENTS)


@pytest.mark.parametrize("algorithm", [ja.AntiKt, ja.CambridgeAachen])
def test_ghosts_do_not_count_towards_n_jets(algorithm):
    rows = build_massless_particles([100.0, 50.0], [0.0, 0.0], [0.0, 0.6])
    ghosts = build_massless_particles(1.0, [0.0, 0.9, 0.0, 3.0], [-0.5, 0.0, 0.62, 0.0])
    result = ja.cluster(rows, algorithm(1.0, n_jets=2))
    assert ja.associate_ghosts(result, ghosts).tolist() == [0, -1, 1, -1]


def test_ghosts_are_not_cone_seeds():
    definition = ja.Cone(0.7, seed_et=0, overlap=0.5)
    passive = dataclasses.replace(definition, seed_et=1e-20)
    expected = ja.cluster(append_ghosts(EVENTS, GHOSTS), passive).labels
    actual = ja.associate_ghosts(ja.cluster(EVENTS, definition), GHOSTS)
    assert actual.tolist() == select_ghost_labels(expected, EVENTS)


@pytest.mark.parametrize(
    "definition",
    [
        ja.Annealing(),
        ja.Annealing(beta=1.4, min_pt=50),
        ja.Annealing(n_jets=3),
        ja.EEAnnealing(4),
        ja.EEAnnealing(n_jets=3),
    ],
    ids=repr,
)
def test_annealing_associates_copies_of_particles_with_their_jets(definition):
    result = ja.cluster(EVENTS, definition)
    assert ja.associate_ghosts(result, EVENTS).tolist() == result.labels.tolist()


def test_event_that_is_none_in_either_argument_gives_none():
    expected = ja.associate_ghosts(ja.cluster(EVENTS, ja.AntiKt(0.4)), GHOSTS).tolist()
    expected[2] = expected[5] = None
    result = ja.cluster(EVENTS.mask[np.arange(12) != 2], ja.AntiKt(0.4))
    assert ja.associate_ghosts(result, GHOSTS.mask[np.arange(12) != 5]).tolist() == expected


def test_different_events_raise():
    result = ja.cluster(EVENTS, ja.AntiKt(0.4))
    with pytest.raises(ValueError, match="result has 12 events, and other_particles 1"):
        ja.associate_ghosts(result, GHOSTS[:1])
    with pytest.raises(ValueError, match="both be one event"):
        ja.associate_ghosts(result, GHOSTS[3])
    with pytest.raises(ValueError, match="must be nested"):
        ja.associate_ghosts(result, ak.unflatten(GHOSTS, 1))
    nested = ja.cluster(ak.unflatten(EVENTS, [5, 7]), ja.AntiKt(0.4))
    with pytest.raises(ValueError, match="must be nested"):
        ja.associate_ghosts(nested, ak.unflatten(GHOSTS, [7, 5]))


def test_jade_and_arrays_of_jets_raise():
    with pytest.raises(ValueError, match=r"Jade.* cannot associate ghosts"):
        ja.associate_ghosts(ja.cluster(EVENTS, ja.Jade(n_jets=2)), GHOSTS)
    with pytest.raises(TypeError, match="result must be what cluster returns"):
        ja.associate_ghosts(ja.cluster(EVENTS, ja.AntiKt(0.4)).jets, GHOSTS)
