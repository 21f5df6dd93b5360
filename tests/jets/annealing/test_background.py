"""Annealing with a background term, compared with brute force and with exact solutions."""

import dataclasses

import awkward as ak
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jetanneal as ja
from jetanneal.events.batch import build_batch
from tests.jets.annealing import brute_force, transformations
from tests.jets.annealing.brute_force import PlaneEvent, SphereEvent, assert_certified
from tests.support.events import build_massless_particles, build_synthetic_event, convert_to_rows

parametrize_geometries = pytest.mark.parametrize(
    ("definition_type", "geometry"), [(ja.Annealing, PlaneEvent), (ja.EEAnnealing, SphereEvent)]
)


def test_defaults():
    assert ja.Annealing() == ja.Annealing(beta=3, threshold=10, min_weight=0, assignment="hard")
    assert ja.EEAnnealing() == ja.EEAnnealing(**ja.Annealing.ORIGINAL)
    assert ja.Annealing.ORIGINAL == {
        "beta": 1.4,
        "threshold": 0,
        "min_weight": 0.025,
        "assignment": "soft",
    }


@pytest.mark.parametrize(("beta", "threshold"), [(3, 10), (1.4, 30), (10, 2), (0.3, 10), (78, 1)])
def test_dijets_are_certified(beta, threshold):
    for event in ja.sample_events()[:8]:
        assert_certified(
            convert_to_rows(event), ja.Annealing(beta, threshold=threshold), PlaneEvent
        )


@parametrize_geometries
@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 40), st.floats(-2, 2), st.floats(-6, 1))
def test_any_small_event_is_certified(
    definition_type, geometry, seed, count, log_beta, log_threshold
):
    rng = np.random.default_rng(seed)
    rows = build_massless_particles(
        10 ** rng.uniform(-4, 0, count), rng.normal(0, 2, count), rng.uniform(-np.pi, np.pi, count)
    )
    definition = definition_type(10**log_beta, threshold=10**log_threshold)
    assert_certified(rows, definition, geometry, step=0.05)


@parametrize_geometries
def test_a_dense_event_is_certified(definition_type, geometry):
    rows = build_synthetic_event(np.random.default_rng(2), 6000)
    assert_certified(rows, definition_type(3, threshold=10), geometry, step=0.05)


def test_isolated_particle_is_a_cluster_above_threshold_and_a_jet_above_twice_threshold():
    rows = build_massless_particles(np.array([100, 15, 9]), np.array([-4, 0, 4]), 0.5)
    result = ja.cluster(rows, ja.Annealing())
    assert result.clusters.et.tolist() == pytest.approx([90, 5], rel=1e-4)
    assert result.clusters.jet.tolist() == [0, -1]
    assert result.labels.tolist() == [0, -1, -1]
    assert result.jets.pt.tolist() == pytest.approx([100])
    soft_jets = ja.cluster(rows, ja.Annealing(assignment="soft")).jets
    assert soft_jets.pt.tolist() == pytest.approx([90], rel=1e-4)


def test_soft_particle_does_not_make_an_empty_cluster_a_jet():
    angles = np.arange(6) * np.pi / 3
    ring = build_massless_particles(7.0, 0.5 * np.cos(angles), 0.5 * np.sin(angles))
    rows = np.concatenate([ring, build_massless_particles(np.array([1e-6]), 0.0, 0.0)])
    result = ja.cluster(rows, ja.Annealing())
    assert result.clusters.et.tolist() == pytest.approx([42 - 10 * np.exp(0.75)], rel=1e-3)
    assert (result.jets.tolist(), result.labels.tolist()) == ([], [-1] * 7)


@pytest.mark.parametrize("threshold", [10, 1e300])
def test_event_below_threshold_has_no_cluster_and_zero_gap(threshold):
    rows = build_massless_particles(np.array([6, 6]), np.array([-2, 2]), 0.5)
    result = ja.cluster(rows, ja.Annealing(threshold=threshold))
    assert (result.clusters.tolist(), result.labels.tolist(), result.gap) == ([], [-1, -1], 0)
    assert result.memberships.tolist() == [[], []]
    path = ja.anneal(rows, [1, 2], threshold=threshold)
    assert (path.n_clusters.tolist(), path.tree.tolist()) == ([0, 0], [])


@parametrize_geometries
def test_labels_and_memberships_include_the_background(definition_type, geometry):
    rows = build_synthetic_event(np.random.default_rng(5), 200, jet_count=4)
    result, event = ja.cluster(rows, definition_type(3, threshold=10)), geometry(rows)
    joint = brute_force.compute_joint_probabilities(event, result.clusters, 3)
    joint = np.column_stack([joint, np.full(len(rows), 10 / event.weight_sum)])
    jet_of_term = np.append(result.clusters.jet.to_numpy(), -1)
    assert result.labels.tolist() == jet_of_term[joint.argmax(1)].tolist()
    expected = (joint / joint.sum(1, keepdims=True))[
        :, np.argsort(jet_of_term)[-len(result.jets) :]
    ]
    np.testing.assert_allclose(result.memberships.to_numpy(), expected, atol=1e-4)
    ghost_result = dataclasses.replace(result, batch=build_batch(1e-9 * rows[:50]))
    np.testing.assert_allclose(ghost_result.memberships.to_numpy(), expected[:50], atol=1e-4)


@pytest.mark.parametrize("name", transformations.PLANE_TRANSFORMATIONS)
def test_jets_are_invariant_under_transformation(name):
    transformation = transformations.PLANE_TRANSFORMATIONS[name]
    assert (
        transformations.compute_stable_fraction(ja.sample_events(), ja.Annealing(), transformation)
        >= 0.99
    )


def test_cooling_path_agrees_with_cluster():
    events, betas = ja.sample_events()[:10], np.geomspace(0.5, 30, 12)
    path = ja.anneal(events, betas, threshold=10)
    for stage, beta in enumerate(betas):
        expected = ja.cluster(events, ja.Annealing(beta)).free_energy
        assert beta * ak.max(abs(path.free_energy[:, stage] - expected)) < 1e-4
    assert ak.all(path.tree.born <= path.tree.ended)
