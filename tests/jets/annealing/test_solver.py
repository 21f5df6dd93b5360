"""The clusters minimise the free energy: comparisons with brute force, and invariances."""

from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jetanneal as ja
from jetanneal.errors import ConvergenceError
from tests.jets.annealing import brute_force, transformations
from tests.jets.annealing.brute_force import PlaneEvent, SphereEvent, assert_certified
from tests.jets.annealing.definitions import build_original
from tests.support.events import (
    build_massless_particles,
    build_synthetic_event,
    convert_to_awkward,
    convert_to_rows,
)

parametrize_geometries = pytest.mark.parametrize(
    ("definition_type", "geometry"), [(build_original, PlaneEvent), (ja.EEAnnealing, SphereEvent)]
)


@pytest.mark.parametrize("beta", [0.01, 0.1, 0.3, 0.9, 1.0, 1.4, 4, 100, 1000])
def test_dijets_are_certified(beta):
    for event in ja.sample_events()[: 8 if beta < 100 else 2]:
        assert_certified(convert_to_rows(event), build_original(beta), PlaneEvent)


@pytest.mark.parametrize("beta", [0.01, 0.5, 1.4, 4, 30, 1000])
def test_ee_events_are_certified(beta):
    rng = np.random.default_rng(1)
    for _ in range(3 if beta < 100 else 1):
        assert_certified(build_synthetic_event(rng, 60), ja.EEAnnealing(beta), SphereEvent)


@parametrize_geometries
@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 40), st.floats(-2, 2), st.sampled_from([1, 6, 18]))
def test_any_small_event_is_certified(
    definition_type, geometry, seed, particle_count, log_beta, decades
):
    rng = np.random.default_rng(seed)
    pt = 10 ** rng.uniform(-decades, 0, particle_count)
    rows = build_massless_particles(
        pt, rng.normal(0, 2, particle_count), rng.uniform(-np.pi, np.pi, particle_count)
    )
    assert_certified(rows, definition_type(10**log_beta), geometry, step=0.05)


@parametrize_geometries
@pytest.mark.parametrize("beta", [0.1, 1.4, 30])
@pytest.mark.parametrize("particle_count", [2, 3, 64])
def test_a_symmetric_ring_is_certified(definition_type, geometry, beta, particle_count):
    rows = build_massless_particles(
        1.0, 0.0, np.arange(particle_count) * 2 * np.pi / particle_count
    )
    assert_certified(rows, definition_type(beta), geometry, step=0.05)


@parametrize_geometries
@pytest.mark.parametrize("beta", [0.3, 1.4, 10])
def test_a_dense_event_is_certified(definition_type, geometry, beta):
    assert_certified(
        build_synthetic_event(np.random.default_rng(2), 6000),
        definition_type(beta),
        geometry,
        step=0.05,
    )


@parametrize_geometries
@pytest.mark.parametrize("beta", [30, 300])
def test_an_event_with_many_bands_is_certified(definition_type, geometry, beta):
    rng = np.random.default_rng(7)
    rows = build_massless_particles(
        rng.exponential(1, 1200), rng.normal(0, 0.4, 1200), rng.uniform(-np.pi, np.pi, 1200)
    )
    assert_certified(rows, definition_type(beta), geometry, step=0.05)


@pytest.mark.parametrize(
    "definition", [ja.Annealing(), build_original(), build_original(30)], ids=repr
)
def test_a_uniform_lattice_is_certified(definition):
    eta, phi = np.meshgrid(np.linspace(-3, 3, 50), np.arange(50) * 2 * np.pi / 50)
    assert_certified(
        build_massless_particles(1.0, eta.ravel(), phi.ravel()), definition, PlaneEvent
    )


def test_a_hundred_thousand_particles_are_certified():
    assert_certified(
        build_synthetic_event(np.random.default_rng(3), 100_000), build_original(), PlaneEvent, 0.1
    )


@pytest.mark.parametrize("beta", [1.4, 1000])
def test_isolated_soft_particle_forms_separate_cluster(beta):
    rows = build_massless_particles(np.array([100, 1e-9]), np.array([0, 30]), 0.5)
    result = ja.cluster(rows, build_original(beta))
    assert result.clusters.eta.tolist() == pytest.approx([0, 30], abs=1e-4)
    assert result.clusters.weight.tolist() == pytest.approx([1, 1e-11], rel=1e-3, abs=0)
    assert result.labels.tolist() == [0, -1]


def test_at_large_beta_each_particle_is_a_cluster():
    eta, phi = (axis.ravel() for axis in np.meshgrid(np.arange(50) * 0.2, np.arange(30) * 0.2))
    pt = np.random.default_rng(4).uniform(1, 2, len(eta))
    result = ja.cluster(build_massless_particles(pt, eta, phi), build_original(1000, min_weight=0))
    np.testing.assert_allclose(result.jets.pt, np.sort(pt)[::-1], rtol=1e-5)


@pytest.mark.parametrize(
    "transformation",
    transformations.PLANE_TRANSFORMATIONS.values(),
    ids=transformations.PLANE_TRANSFORMATIONS,
)
def test_jets_are_invariant_under_transformation(transformation):
    assert (
        transformations.compute_stable_fraction(
            ja.sample_events(), build_original(), transformation
        )
        >= 0.99
    )


def test_large_events_at_low_beta_are_collinear_safe():
    events = ja.sample_events()
    large = events[ak.num(events) > 750]
    assert (
        transformations.compute_stable_fraction(
            large, build_original(0.3), transformations.split_collinearly
        )
        >= 0.9
    )


def test_cluster_is_inserted_at_narrow_dual_maximum():
    rows = np.load(Path(__file__).with_name("narrow_peak.npy"))
    assert_certified(rows, build_original(0.1), PlaneEvent)


def test_ee_jets_are_rotation_invariant():
    events = convert_to_awkward(
        [build_synthetic_event(np.random.default_rng(seed), 80) for seed in range(100)]
    )
    assert (
        transformations.compute_stable_fraction(
            events, ja.EEAnnealing(4), transformations.rotate_in_space
        )
        >= 0.99
    )


def test_uncertified_event_raises_convergence_error(monkeypatch):
    monkeypatch.setattr("jetanneal.jets.annealing.definitions.MAX_GAP", 1e-9)
    events = ja.sample_events()[:2]
    with pytest.raises(ConvergenceError, match="event 0: annealing did not converge: gap"):
        ja.cluster(events, build_original())
    with pytest.raises(ConvergenceError, match="is not below 1e-09"):
        ja.anneal(events, [1, 2])


def test_uncertified_event_is_skipped(monkeypatch):
    """At beta 2000 and eta 38, float32 rounding alone adds 5e-4 to the gap."""
    monkeypatch.setattr("jetanneal.jets.annealing.definitions.MAX_GAP", 6e-4)
    rng = np.random.default_rng(0)
    forward = build_massless_particles(10.0, rng.normal(38, 0.02, 50), rng.normal(0, 0.02, 50))
    central = convert_to_rows(ja.sample_events()[0])
    events, definition = [central, forward, central], build_original(2000)
    with pytest.raises(ConvergenceError, match="event 1"):
        ja.cluster(events, definition)
    result, expected = (
        ja.cluster(events, definition, invalid="skip"),
        ja.cluster(central, definition),
    )
    assert result.n_skipped == 1
    for name in ("jets", "labels", "clusters", "memberships"):
        values = getattr(expected, name).tolist()
        assert getattr(result, name).tolist() == [values, None, values]
    path = ja.anneal(events, [1000, 2000], invalid="skip")
    clusters = ja.anneal(central, [1000, 2000]).clusters.tolist()
    assert path.clusters.tolist() == [clusters, None, clusters]


def test_clusters_equal_those_of_a_float64_solver(reference_data):
    result = ja.cluster(ja.read(reference_data / "events/pp-13tev.txt"), build_original(1.4))
    expected = pd.read_csv(reference_data / "expected/beta1.4-Annealing.csv")
    assert expected.event.nunique() == len(result.jets)
    for event, rows in expected.groupby("event"):
        clusters = result.clusters[event][result.clusters[event].weight > 0.025]
        np.testing.assert_allclose(clusters.weight, rows.weight, rtol=5e-3)
        np.testing.assert_allclose(clusters.eta, rows.eta, atol=5e-3)
        assert abs(brute_force.wrap_phi(clusters.phi.to_numpy() - rows.phi)).max() < 5e-3
        assert result.free_energy[event] == pytest.approx(rows.free_energy.iloc[0], abs=2e-6)
