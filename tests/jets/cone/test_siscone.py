"""SISCone against brute force, against the C++ plugin, and under soft and collinear emissions."""

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jetanneal as ja
from jetanneal.events.batch import build_batch
from jetanneal.jets.cone.siscone import label_by_siscone
from tests.jets.recombination.naive import convert_labels_to_sets
from tests.support.events import (
    build_massless_particles,
    build_synthetic_event,
    build_synthetic_events,
    convert_to_awkward,
)
from tests.support.fastjet_oracle import find_differing_plugin_events


def compute_distances(axis_momenta, rows):
    """dR between each of `axis_momenta` and each of `rows`."""
    (axis_y, axis_phi), (y, phi) = (
        (np.arctanh(p[:, 2] / p[:, 3]), np.arctan2(p[:, 1], p[:, 0])) for p in (axis_momenta, rows)
    )
    return np.hypot(axis_y[:, None] - y, (axis_phi[:, None] - phi + np.pi) % (2 * np.pi) - np.pi)


def find_stable_cones_by_brute_force(rows, radius):
    cones, remaining = [], np.arange(len(rows))
    while len(remaining):
        subsets = np.arange(1, 2 ** len(remaining))[:, None] >> np.arange(len(remaining)) & 1
        inside = compute_distances(subsets @ rows[remaining], rows[remaining]) < radius
        stable = inside[np.all(inside == subsets, axis=1)]
        if not len(stable):
            break
        cones += [frozenset(remaining[mask].tolist()) for mask in stable]
        remaining = remaining[~stable.any(axis=0)]
    return cones


def cluster_by_brute_force(rows, definition):
    def sum_pt(members):
        return np.hypot(*rows[sorted(members), :2].T).sum()

    protojets = find_stable_cones_by_brute_force(rows, definition.R)
    while protojets := sorted(filter(None, protojets), key=sum_pt, reverse=True):
        hard = protojets.pop(0)
        soft = next((other for other in protojets if other & hard), None)
        if soft is None:
            yield hard
            continue
        protojets.remove(soft)
        if sum_pt(hard & soft) > definition.overlap * sum_pt(soft):
            protojets.append(hard | soft)
        else:
            axes = np.array([rows[list(members)].sum(axis=0) for members in (hard, soft)])
            nearer_soft = set(np.flatnonzero(compute_distances(axes, rows).argmin(axis=0)).tolist())
            protojets += [hard - (soft & nearer_soft), soft - (hard - nearer_soft)]


def build_dense_event(rng, particle_count, width=1.0):
    """Particles around phi = pi, so close that most cones overlap."""
    y, phi = rng.uniform(-width, width, (2, particle_count))
    return build_massless_particles(10 ** rng.uniform(0, 2, particle_count), y, phi + np.pi)


@given(
    seed=st.integers(0, 2**32),
    particle_count=st.integers(1, 12),
    radius=st.floats(0.2, 1.5),
    overlap=st.floats(0.1, 0.95),
)
def test_jets_match_brute_force(seed, particle_count, radius, overlap):
    rows = build_dense_event(np.random.default_rng(seed), particle_count, width=1.5 * radius)
    definition = ja.SISCone(radius, overlap)
    expected = set(cluster_by_brute_force(rows, definition))
    assert convert_labels_to_sets(ja.cluster(rows, definition).labels) == expected


@pytest.mark.parametrize(
    ("definition", "event_count", "particle_count"),
    [
        (ja.SISCone(0.7), 200, 30),
        (ja.SISCone(1.5, 0.5), 30, 100),
        (ja.SISCone(0.4, min_pt=5), 10, 500),
        (ja.SISCone(0.1, 0.9), 1, 3000),
    ],
    ids=repr,
)
def test_constituents_match_plugin(definition, event_count, particle_count):
    events = build_synthetic_events(event_count, particle_count)
    assert len(find_differing_plugin_events(events, definition)) == 0


def count_changed_events(definition, hard_events, events):
    """The events in which the partition of the leading particles differs from `hard_events`."""
    expected, actual = (
        ak.to_numpy(ja.cluster(rows, definition).labels)[:, : len(hard_events[0])]
        for rows in (hard_events, events)
    )
    return np.any(expected != actual, axis=1).sum()


def test_soft_particles_change_the_seeded_cone_but_not_siscone():
    rng = np.random.default_rng(1)
    hard_events = [build_dense_event(rng, 6) for _ in range(1000)]
    events = [np.concatenate([rows, 1e-100 * build_dense_event(rng, 10)]) for rows in hard_events]
    assert count_changed_events(ja.SISCone(0.7), hard_events, events) == 0
    assert count_changed_events(ja.Cone(0.7, seed_et=0, overlap=0.75), hard_events, events) > 100


@pytest.mark.parametrize("relative_spread", [0, 1e-7, 1e-5])
def test_collinear_splitting_leaves_jets_unchanged(relative_spread):
    rng = np.random.default_rng(2)
    hard_events = [build_dense_event(rng, 6) for _ in range(10)]
    events = [np.tile(rows / 8, (8, 1)) for rows in hard_events]
    for rows in events:
        rows[:, :3] *= rng.normal(1, relative_spread, (len(rows), 3))
    assert count_changed_events(ja.SISCone(0.7), hard_events, events) == 0


def test_dense_ghosts_leave_hard_jets_unchanged():
    rng = np.random.default_rng(3)
    rows = build_synthetic_event(rng, 200)
    ghosts = build_massless_particles(1e-100, *rng.uniform([-4, -np.pi], [4, np.pi], (3000, 2)).T)
    assert count_changed_events(ja.SISCone(0.5), [rows], [np.concatenate([rows, ghosts])]) == 0


@pytest.mark.parametrize("radius", [0.37, np.pi / 8, np.pi / 2])
def test_lattice_on_cell_edges_is_clustered_completely(radius):
    """Axes lie on the edges of the search's cells, and many particles on the edges of cones."""
    y, phi = np.meshgrid(np.pi / 16 * np.arange(-5, 6), np.pi / 16 * np.arange(32))
    rows = build_massless_particles(1.0, y.ravel(), phi.ravel())
    assert ak.sum(ja.cluster(rows, ja.SISCone(radius)).jets.E) == pytest.approx(rows[:, 3].sum())


def test_particles_without_a_rapidity_are_in_no_jet_as_in_the_plugin():
    rows = np.array([[1, 0, 0, 1], [0, 0, 5, 5], [0.1, 0, -5, 4.9], [0, 2, 30, 31.0]])
    assert ja.cluster(rows, ja.SISCone(0.7)).labels.tolist() == [1, -1, -1, 0]
    assert len(find_differing_plugin_events(convert_to_awkward([rows]), ja.SISCone(0.7))) == 0


def test_min_pt_only_removes_jets():
    events = build_synthetic_events(30, 200)
    jets = ja.cluster(events, ja.SISCone(0.5)).jets
    for min_pt in (1, 10, 100):
        result = ja.cluster(events, ja.SISCone(0.5, min_pt=min_pt))
        assert result.jets.tolist() == jets[jets.pt >= min_pt].tolist()


def test_cancelled_kernel_labels_no_particle():
    batch = build_batch(build_synthetic_events(2, 500))
    labels = label_by_siscone(batch.momenta, batch.offsets, np.ones(1, np.uint8), 0.7, 0.75, 0.0)
    assert np.all(labels == -1)


def test_limits_raise_value_error():
    with pytest.raises(ValueError, match="exceed the limit of 50,000"):
        ja.cluster(np.tile([1.0, 2.0, 2.0, 3.0], (50_001, 1)), ja.SISCone(0.4))
    with pytest.raises(ValueError, match=r"R must be at most 1\.57"):
        ja.SISCone(1.6)
    with pytest.raises(ValueError, match="overlap must be above 0"):
        ja.SISCone(0.4, overlap=0)
