"""Jets, merge scales and the tree, derived from a clustering history."""

import pickle

import awkward as ak
import fastjet
import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import build_synthetic_event, build_synthetic_events, convert_to_rows
from tests.support.fastjet_oracle import build_fastjet_definition

EVENTS = build_synthetic_events(20, 60)


@pytest.mark.parametrize("cut", [{"n_jets": 3}, {"d_cut": 20.0}, {"y_cut": 1e-4}], ids=str)
def test_exclusive_jets_match_a_new_clustering(cut):
    for definition, definition_with_cut in [
        (ja.Kt(0.6, min_pt=5, recombination="pt"), ja.Kt(0.6, recombination="pt", **cut)),
        (ja.Jade(n_jets=7), ja.Jade(**cut)),
    ]:
        history = ja.cluster(EVENTS, definition).history
        assert history.exclusive(**cut) == ja.cluster(EVENTS, definition_with_cut)


def test_inclusive_jets_from_an_exclusive_result():
    history = ja.cluster(EVENTS, ja.Kt(0.6, n_jets=2)).history
    assert history.inclusive(min_pt=5) == ja.cluster(EVENTS, ja.Kt(0.6, min_pt=5))


@pytest.mark.parametrize("definition", [ja.Kt(0.6), ja.Durham(n_jets=2), ja.EEGenKt(1.0, 1)])
@pytest.mark.parametrize("n", [1, 3, 45])
def test_merge_scales_match_fastjet(definition, n):
    history = ja.cluster(EVENTS, definition).history
    sequence = fastjet.ClusterSequence(EVENTS, build_fastjet_definition(definition))
    np.testing.assert_allclose(history.d_merge(n), sequence.exclusive_dmerge(n), rtol=1e-9)
    np.testing.assert_allclose(history.y_merge(n), sequence.exclusive_ymerge(n), rtol=1e-9)


def test_d_cut_equal_to_merge_scale_includes_that_step():
    history = ja.cluster(EVENTS[0], ja.Durham(n_jets=2)).history
    assert len(history.exclusive(d_cut=history.d_merge(3)).jets) == 3
    assert len(history.exclusive(d_cut=history.d_merge(3) * (1 - 1e-12)).jets) == 4
    assert len(history.exclusive(y_cut=1e300).jets) == 1


def test_y_cut_equal_to_merge_scale_includes_that_step():
    for event in EVENTS:
        history = ja.cluster(event, ja.Durham(n_jets=2)).history
        assert len(history.exclusive(y_cut=history.y_merge(2)).jets) == 2


def test_tree_nodes_are_input_indices():
    rows = build_synthetic_event(np.random.default_rng(0), 30)
    rows[[0, 7, 29]] = 0
    invalid_event = np.full((2, 4), np.nan)
    result = ja.cluster([invalid_event, rows[:0], rows, rows[:9]], ja.AntiKt(0.8), invalid="skip")
    assert result.history.tree[:2].tolist() == [None, []]
    for event, particles in ((2, rows), (3, rows[:9])):
        tree = result.history.tree[event]
        nodes = np.concatenate([particles, convert_to_rows(tree), np.zeros((1, 4))])
        parents = nodes[ak.to_numpy(tree.parent1)] + nodes[ak.to_numpy(tree.parent2)]
        np.testing.assert_array_equal(parents, convert_to_rows(tree))
        assert sorted(tree[tree.parent2 == -1].E) == sorted(result.jets[event].E)


@pytest.mark.parametrize("threads", [1, 2])
def test_selection_and_tree_in_chunks_match_single_events(threads):
    events = build_synthetic_events(300, 200)
    history = ja.cluster(events, ja.Kt(0.6), threads=threads).history
    result = history.exclusive(n_jets=3)
    assert result == ja.cluster(events, ja.Kt(0.6, n_jets=3))
    assert result.history.definition == result.definition
    for event_index in (0, 150, 299):
        expected = ja.cluster(events[event_index], ja.Kt(0.6)).history.tree
        assert history.tree[event_index].tolist() == expected.tolist()


def test_history_can_be_pickled():
    result = ja.cluster(EVENTS, ja.Durham(n_jets=4))
    copy = pickle.loads(pickle.dumps(result))
    assert copy.history.exclusive(n_jets=2) == result.history.exclusive(n_jets=2)


@pytest.mark.parametrize(
    ("definition", "query", "message"),
    [
        (ja.Kt(1), lambda history: history.exclusive(), "n_jets or d_cut or y_cut is required"),
        (ja.Kt(1), lambda history: history.exclusive(n_jets=0), "n_jets must be at least 1"),
        (ja.Kt(1), lambda history: history.d_merge(-1), "n must be at least 0"),
        (ja.Jade(n_jets=2), lambda history: history.inclusive(), "only exclusive jets"),
        (ja.Cambridge(0.01), lambda history: history.exclusive(n_jets=2), "cluster again"),
        (ja.Cambridge(0.01), lambda history: history.y_merge(2), "cluster again"),
    ],
)
def test_invalid_queries_raise_value_error(definition, query, message):
    with pytest.raises(ValueError, match=message):
        query(ja.cluster(EVENTS, definition).history)
