import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from tests.jets.annealing import brute_force
from tests.jets.annealing.definitions import build_original
from tests.support.events import build_massless_particles, build_synthetic_events, convert_to_rows

BETAS = np.geomspace(0.05, 8, 25)


@pytest.mark.parametrize(
    ("collider", "definition_type"), [("pp", build_original), ("ee", ja.EEAnnealing)]
)
def test_each_beta_agrees_with_cluster(collider, definition_type):
    events = build_synthetic_events(12, 150)
    path = ja.anneal(events, BETAS, collider=collider)
    assert ak.max(path.gap) < 1e-3
    for stage, beta in enumerate(BETAS):
        result = ja.cluster(events, definition_type(beta))
        assert beta * ak.max(abs(path.free_energy[:, stage] - result.free_energy)) < 1e-4
    assert ak.almost_equal(path.jets(BETAS[-1]).E, result.jets.E, rtol=5e-3, check_regular=False)
    assert path.n_clusters_above(0.025)[:, -1].tolist() == ak.num(result.jets).tolist()
    assert ak.all(ak.num(path.clusters, axis=2) == path.n_clusters)


def test_two_particles_split_at_the_critical_temperature():
    """The variance along eta is 0.25, so 2 beta times it reaches 1 at beta = 2."""
    betas = [1, 1.9, 2.1, 4, 8]
    path = ja.anneal(build_massless_particles(10.0, np.array([-0.5, 0.5]), 1.0), betas)
    assert path.n_clusters.tolist() == [1, 1, 2, 2, 2]
    assert path.transitions.tolist() == pytest.approx([2], rel=1e-5)
    assert path.tree.parent.tolist() == [-1, 0, 0]
    assert path.tree.lifetime.tolist() == pytest.approx(np.log([2, 4, 4]), rel=1e-5)
    assert path.clusters.parent.tolist() == [[-1], [0], [0, 0], *path.clusters.parent[3:].tolist()]
    assert path.mean_distance[0] == pytest.approx(0.5, rel=1e-5)


def test_two_ee_particles_split_at_the_critical_temperature():
    """At half an opening angle a, the split comes at 2 beta sin^2(a) = cos(a)."""
    critical_beta = np.cos(0.4) / (2 * np.sin(0.4) ** 2)
    rows = build_massless_particles(10.0, 0.0, np.array([-0.4, 0.4]))
    path = ja.anneal(rows, critical_beta * np.array([0.5, 0.95, 1.05]), collider="ee")
    assert path.n_clusters.tolist() == [1, 1, 2]
    assert path.transitions.tolist() == pytest.approx([critical_beta], rel=1e-5)


def test_mean_distance_is_equation_16():
    rows = convert_to_rows(build_synthetic_events(1, 200)[0])
    path, event = ja.anneal(rows, [1.4]), brute_force.PlaneEvent(rows)
    clusters = path.clusters[0]
    memberships = brute_force.compute_joint_probabilities(event, clusters, 1.4)
    memberships *= (event.weights / memberships.sum(1))[:, None]
    distances = np.sqrt(event.compute_distortions(event.points, event.get_positions(clusters)))
    radii = (memberships * distances).sum(0) / memberships.sum(0)
    assert path.mean_distance[0] == pytest.approx(radii.mean(), rel=1e-3)
    weight_mask = clusters.weight.to_numpy() > 0.1
    assert path.mean_distance_above(0.1)[0] == pytest.approx(radii[weight_mask].mean(), rel=1e-3)


def test_min_lifetime_excludes_short_lived_cluster():
    rows = build_massless_particles(np.array([30.0, 20, 20]), np.array([-2, 1.5, 2.5]), 0.0)
    betas = np.geomspace(0.5, 4, 22)
    path = ja.anneal(rows, betas)
    assert path.jets(betas[7]).pt.tolist() == pytest.approx([40, 30], rel=1e-3)
    assert path.jets(betas[7], min_lifetime=1.5).pt.tolist() == pytest.approx([30], rel=1e-3)


def test_tree_contains_every_cluster():
    path = ja.anneal(build_synthetic_events(5, 100), BETAS)
    for clusters, tree in zip(path.clusters.tolist(), path.tree.tolist(), strict=True):
        for beta, stage in zip(BETAS, clusters, strict=True):
            branches = [tree[cluster["branch"]] for cluster in stage]
            assert len({cluster["branch"] for cluster in stage}) == len(stage)
            assert all(branch["born"] <= beta <= branch["ended"] for branch in branches)
        assert all(branch["parent"] < index for index, branch in enumerate(tree))


def test_path_of_zero_events_has_a_regular_beta_axis():
    path = ja.anneal(build_synthetic_events(1, 10)[:0], [1, 2])
    assert str(path.clusters.weight.type) == "0 * 2 * var * float64"


def test_empty_and_missing_events_and_threads():
    events = build_synthetic_events(30, 200)
    events = ak.mask(ak.concatenate([events[:1, :0], events]), np.arange(31) != 1)
    serial, threaded = (ja.anneal(events, [0.5, 2], threads=threads) for threads in (1, 2))
    assert serial.n_clusters[:2].tolist() == [[0, 0], None]
    assert serial.transitions[:2].tolist() == serial.jets(2)[:2].tolist() == [[], None]
    assert serial.clusters.tolist() == threaded.clusters.tolist()


@pytest.mark.parametrize("betas", [[], [2, 1], [0, 1], [1, np.nan], [[1, 2]]])
def test_invalid_betas_raise_value_error(betas):
    with pytest.raises(ValueError, match="betas"):
        ja.anneal(build_synthetic_events(1, 10), betas)
