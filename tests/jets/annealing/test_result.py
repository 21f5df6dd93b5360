"""Jets, labels and memberships are consistent with the clusters and the reference formulas."""

import pickle

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from tests.jets.annealing import brute_force
from tests.jets.annealing.brute_force import PlaneEvent, SphereEvent
from tests.jets.annealing.definitions import build_original
from tests.support.events import (
    build_massless_particles,
    build_synthetic_event,
    build_synthetic_events,
    convert_to_awkward,
    convert_to_rows,
)

ROWS = build_synthetic_event(np.random.default_rng(5), 200, jet_count=4)
parametrize_geometries = pytest.mark.parametrize(
    ("definition_type", "geometry"), [(ja.Annealing, PlaneEvent), (ja.EEAnnealing, SphereEvent)]
)


@parametrize_geometries
def test_soft_jets_labels_and_memberships(definition_type, geometry):
    result = ja.cluster(ROWS, definition_type(**{**ja.Annealing.ORIGINAL, "beta": 3}))
    memberships = brute_force.compute_joint_probabilities(geometry(ROWS), result.clusters, 3)
    memberships /= memberships.sum(1, keepdims=True)
    jet_of_cluster = result.clusters.jet.to_numpy()
    assert (jet_of_cluster >= 0).tolist() == (result.clusters.weight > 0.025).tolist()
    expected = memberships[:, np.argsort(jet_of_cluster)[-len(result.jets) :]]
    np.testing.assert_allclose(result.memberships.to_numpy(), expected, atol=1e-3)
    np.testing.assert_allclose(
        convert_to_rows(result.jets), expected.T @ ROWS, rtol=1e-4, atol=1e-3
    )
    assert result.labels.tolist() == jet_of_cluster[memberships.argmax(1)].tolist()


@parametrize_geometries
def test_hard_jets_are_the_sums_of_their_constituents(definition_type, geometry):
    result = ja.cluster(ROWS, definition_type(3, assignment="hard"))
    sums = [convert_to_rows(particles).sum(0) for particles in result.constituents]
    np.testing.assert_allclose(convert_to_rows(result.jets), sums, rtol=1e-12)


def test_clusters_conserve_four_momentum():
    result = ja.cluster(ROWS, build_original(min_weight=0))
    np.testing.assert_allclose(
        convert_to_rows(result.jets).sum(0), ROWS.sum(0), rtol=1e-6, atol=1e-4
    )
    transverse = ROWS[:, 3] * np.hypot(*ROWS.T[:2]) / np.linalg.norm(ROWS[:, :3], axis=1)
    assert ak.sum(result.clusters.et) == pytest.approx(transverse.sum())


@pytest.mark.parametrize("arguments", [{"beta": 4}, {"n_jets": 4}], ids=repr)
def test_min_energy_only_drops_jets(arguments):
    complete = ja.cluster(ROWS, ja.EEAnnealing(**arguments))
    min_energy = (complete.jets.E[1] + complete.jets.E[2]) / 2
    selected = ja.cluster(ROWS, ja.EEAnnealing(**arguments, min_energy=min_energy))
    assert selected.jets.tolist() == complete.jets[:2].tolist()
    assert selected.labels.tolist() == ak.where(complete.labels < 2, complete.labels, -1).tolist()


def test_min_pt_only_drops_jets():
    all_jets, selected_jets = (
        ja.cluster(ROWS, build_original(min_pt=cut)).jets for cut in (0, 150)
    )
    assert 0 < len(selected_jets) < len(all_jets)
    assert selected_jets.tolist() == all_jets[all_jets.pt >= 150].tolist()


@pytest.mark.parametrize(
    "definition", [ja.Annealing(), build_original(), ja.Annealing(n_jets=3)], ids=repr
)
def test_memberships_of_ignored_particles_and_skipped_events(definition):
    invalid, padded = np.full((2, 4), np.nan), np.concatenate([np.zeros((1, 4)), ROWS])
    result = ja.cluster([invalid, np.empty((0, 4)), padded], definition, invalid="skip")
    expected = ja.cluster(ROWS, definition)
    zeros = [0] * len(expected.jets)
    assert result.memberships.tolist() == [None, [], [zeros, *expected.memberships.tolist()]]
    assert result.free_energy.tolist() == [None, 0, expected.free_energy]


@pytest.mark.parametrize(
    "definition", [ja.Annealing(), build_original(), ja.Annealing(n_jets=3)], ids=repr
)
def test_chunked_result_equals_single_event_results(definition):
    events = build_synthetic_events(150, 500)
    result = ja.cluster(events, definition, threads=2)
    for event_index in (0, 77, 149):
        expected = ja.cluster(convert_to_rows(events[event_index]), definition)
        assert result.clusters[event_index].tolist() == expected.clusters.tolist()
        assert result.memberships[event_index].tolist() == expected.memberships.tolist()


def test_a_result_pickles_with_its_certificate():
    result = ja.cluster(build_synthetic_events(3, 50), build_original())
    restored = pickle.loads(pickle.dumps(result))
    assert restored == result
    assert restored.gap.tolist() == result.gap.tolist()
    assert restored.memberships.tolist() == result.memberships.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beta": 0}, "beta"),
        ({"beta": float("nan")}, "beta"),
        ({"beta": 1e6}, "beta must be at most"),
        ({"min_weight": 2}, "min_weight"),
        ({"threshold": -1}, "threshold"),
        ({"n_jets": 2, "threshold": 0}, "n_jets and threshold"),
        ({"min_pt": -1}, "min_pt"),
        ({"assignment": "fuzzy"}, "assignment"),
        ({"n_jets": 0}, "n_jets"),
        ({"n_jets": 2, "beta": 1}, "n_jets and beta"),
        ({"n_jets": 2, "min_pt": 5}, "n_jets and min_pt"),
        ({"n_jets": 2, "assignment": "soft"}, "assignment"),
    ],
)
def test_invalid_arguments_raise_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        ja.Annealing(**arguments)


@parametrize_geometries
@pytest.mark.parametrize("n_jets", [1, 2, 4, 6])
def test_partition_distortion_does_not_exceed_random_restarts(definition_type, geometry, n_jets):
    events, rng = build_synthetic_events(10, 60, seed=n_jets), np.random.default_rng(0)
    result, success_count = ja.cluster(events, definition_type(n_jets=n_jets)), 0
    assert ak.num(result.jets).tolist() == [n_jets] * 10
    assert result.gap.tolist() == [None] * 10
    for particles, clusters, reported in zip(
        events, result.clusters, result.free_energy, strict=True
    ):
        event = geometry(convert_to_rows(particles))
        distortion = brute_force.compute_distortion(event, clusters)
        assert reported == pytest.approx(distortion, rel=1e-4)
        success_count += distortion <= brute_force.find_min_lloyd_distortion(
            event, n_jets, 10, rng
        ) * (1 + 1e-6)
    assert success_count >= 9


def test_partition_equals_exhaustive_search():
    rng = np.random.default_rng(6)
    partitions = np.eye(3)[np.indices([3] * 8).reshape(8, -1).T]
    for _ in range(20):
        rows = build_massless_particles(
            rng.exponential(1, 8), rng.normal(0, 1, 8), rng.uniform(-3, 3, 8)
        )
        event = SphereEvent(rows)
        sums = np.einsum("pxk,x,xi->pki", partitions, event.weights, event.points)
        expected = 2 * (1 - np.linalg.norm(sums, axis=2).sum(1).max())
        assert ja.cluster(rows, ja.EEAnnealing(n_jets=3)).free_energy == pytest.approx(
            expected, 1e-4
        )


@parametrize_geometries
def test_collinear_particles_give_requested_jet_count(definition_type, geometry):
    events = convert_to_awkward([np.tile(ROWS[:1], (5, 1)), np.tile(ROWS[:2], (3, 1))])
    assert ak.num(ja.cluster(events, definition_type(n_jets=4)).jets).tolist() == [4, 4]
