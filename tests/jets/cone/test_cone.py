"""The seeded cone against a naive implementation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jetanneal as ja
from tests.jets.recombination.naive import convert_labels_to_sets
from tests.support.events import build_massless_particles, build_synthetic_event


class NaiveCone:
    """Both cone algorithms, on sets of particle indices."""

    def __init__(self, rows, cone):
        px, py, pz, energy = rows.T
        pt = np.hypot(px, py)
        self.cone, self.et = cone, energy * pt / np.hypot(pt, pz)
        self.coordinates = np.stack([np.arcsinh(pz / pt), np.arctan2(py, px)], axis=-1)
        self.seeds = [i for i in np.argsort(-self.et) if self.et[i] > cone.seed_et]

    def compute_displacements(self, members, axis):
        displacements = self.coordinates[list(members)] - axis
        displacements[:, 1] = (displacements[:, 1] + np.pi) % (2 * np.pi) - np.pi
        return displacements

    def compute_centroid(self, members, reference=None):
        reference = (
            self.coordinates[max(members, key=self.et.__getitem__)]
            if reference is None
            else reference
        )
        return reference + np.average(
            self.compute_displacements(members, reference), 0, self.et[list(members)]
        )

    def sum_et(self, members):
        return self.et[sorted(members)].sum()

    def find_stable_cone(self, seed, remaining):
        axis, members, remaining = self.coordinates[seed], None, np.array(sorted(remaining))
        while True:
            inside = frozenset(
                remaining[
                    np.hypot(*self.compute_displacements(remaining, axis).T) < self.cone.R
                ].tolist()
            )
            if inside == members:
                return members
            axis, members = self.compute_centroid(inside, axis), inside

    def cluster_by_progressive_removal(self):
        remaining = set(range(len(self.et)))
        while seeds := [seed for seed in self.seeds if seed in remaining]:
            jet = self.find_stable_cone(seeds[0], remaining)
            remaining -= jet
            yield jet

    def cluster_by_split_merge(self):
        protojets = {self.find_stable_cone(seed, range(len(self.et))) for seed in self.seeds}
        while protojets:
            hard, *others = sorted(protojets, key=self.sum_et, reverse=True)
            soft = next((other for other in others if other & hard), None)
            protojets -= {hard, soft}
            if soft is None:
                yield hard
            elif self.sum_et(hard & soft) > self.cone.overlap * self.sum_et(soft):
                protojets.add(hard | soft)
            else:
                shared = np.array(sorted(hard & soft))
                a, b = (
                    np.hypot(*self.compute_displacements(shared, self.compute_centroid(c)).T)
                    for c in (hard, soft)
                )
                split_protojets = {
                    hard - set(shared[b < a].tolist()),
                    soft - set(shared[b >= a].tolist()),
                }
                protojets |= split_protojets - {frozenset()}


@given(
    seed=st.integers(0, 2**32),
    particle_count=st.integers(1, 150),
    radius=st.floats(0.1, 1.5),
    seed_et=st.floats(0, 4),
    overlap=st.none() | st.floats(0.1, 0.95),
)
def test_jets_match_naive_implementation(seed, particle_count, radius, seed_et, overlap):
    rows = build_synthetic_event(np.random.default_rng(seed), particle_count)
    cone = ja.Cone(radius, seed_et=seed_et, overlap=overlap)
    naive = NaiveCone(rows, cone)
    expected = set(
        naive.cluster_by_progressive_removal()
        if overlap is None
        else naive.cluster_by_split_merge()
    )
    assert convert_labels_to_sets(ja.cluster(rows, cone).labels) == expected


def test_soft_seed_between_two_jets_merges_them():
    hard = build_massless_particles([100.0, 90.0], [0.0, 1.0], 0.0)
    with_soft = np.concatenate([hard, build_massless_particles([1e-6], 0.5, 0.0)])
    cone = ja.Cone(0.7, seed_et=0, overlap=0.75)
    assert [len(ja.cluster(rows, cone).jets) for rows in (hard, with_soft)] == [2, 1]


@pytest.mark.parametrize("overlap", [None, 1.0])
@pytest.mark.parametrize(("radius", "expected_jet_count"), [(1e-200, 50), (100.0, 1)])
def test_jet_count_at_extreme_radii(radius, expected_jet_count, overlap):
    rows = build_massless_particles(3.0, np.linspace(-2, 2, 50), np.linspace(-1, 1, 50))
    assert len(ja.cluster(rows, ja.Cone(radius, overlap=overlap)).jets) == expected_jet_count
