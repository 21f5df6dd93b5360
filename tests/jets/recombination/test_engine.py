"""The engine against the naive implementation and against FastJet."""

import awkward as ak
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jetanneal as ja
from jetanneal.jets.recombination.measures import PairMass, chord_squared
from jetanneal.kernels import simd
from tests.jets.recombination.naive import (
    assert_each_step_has_min_distance,
    cluster_naively,
    convert_labels_to_sets,
)
from tests.support.events import (
    build_massless_particles,
    build_synthetic_event,
    build_synthetic_events,
    convert_to_awkward,
)
from tests.support.fastjet_oracle import find_differing_events

radii, powers = st.floats(0.1, 4.5), st.floats(-2, 2)
y_values = st.floats(-5, -0.5).map(lambda exponent: 10**exponent)
n_jets_cuts = st.fixed_dictionaries({"n_jets": st.integers(1, 6)})
y_cuts = st.fixed_dictionaries({"y_cut": y_values})
d_cuts = st.fixed_dictionaries({"d_cut": st.floats(0.01, 0.99)})
all_cuts = st.just({}) | n_jets_cuts | y_cuts | d_cuts


def build_definition_strategy(algorithm, cuts, *arguments):
    return st.builds(lambda cut, *values: algorithm(*values, **cut), cuts, *arguments)


DEFINITION_STRATEGIES = {
    "AntiKt": build_definition_strategy(ja.AntiKt, all_cuts, radii),
    "Kt": build_definition_strategy(ja.Kt, all_cuts, radii),
    # All its beam distances tie, so n_jets has no unique result.
    "CambridgeAachen": build_definition_strategy(ja.CambridgeAachen, st.just({}) | d_cuts, radii),
    "GenKt": build_definition_strategy(
        ja.GenKt, all_cuts, radii, powers.filter(lambda p: abs(p) > 0.01)
    ),
    "EEGenKt": build_definition_strategy(
        ja.EEGenKt, all_cuts, radii, powers.filter(lambda p: abs(p) > 0.01)
    ),
    "Valencia": build_definition_strategy(
        ja.Valencia, all_cuts, radii, powers.filter(lambda p: abs(p) > 0.01), powers
    ),
    "VariableR": st.builds(ja.VariableR, st.floats(1, 50), st.floats(0, 0.3), st.floats(0.3, 3)),
    "Durham": build_definition_strategy(ja.Durham, n_jets_cuts | y_cuts | d_cuts),
    "Jade": build_definition_strategy(ja.Jade, n_jets_cuts | y_cuts | d_cuts),
    "Cambridge": build_definition_strategy(ja.Cambridge, y_cuts),
}


@pytest.mark.parametrize("algorithm_name", DEFINITION_STRATEGIES)
@settings(max_examples=60)
@given(data=st.data(), seed=st.integers(0, 2**32), particle_count=st.integers(1, 45))
def test_jets_match_naive_implementation(algorithm_name, data, seed, particle_count):
    definition = data.draw(DEFINITION_STRATEGIES[algorithm_name])
    rows = build_synthetic_event(np.random.default_rng(seed), particle_count)
    assert convert_labels_to_sets(ja.cluster(rows, definition).labels) == cluster_naively(
        rows, definition
    )


@pytest.mark.parametrize("radius", [0.1, 0.4, 1.0, 2.5, 7.0])
@pytest.mark.parametrize(("event_count", "particle_count"), [(100, 150), (40, 700), (2, 6000)])
def test_inclusive_jets_match_fastjet(radius, event_count, particle_count):
    events = build_synthetic_events(event_count, particle_count, seed=int(10 * radius))
    for algorithm in (ja.AntiKt, ja.Kt, ja.CambridgeAachen):
        assert len(find_differing_events(events, algorithm(radius))) == 0
    assert len(find_differing_events(events, ja.GenKt(radius, -0.5))) == 0


@pytest.mark.parametrize(
    "definition",
    [
        *[ja.AntiKt(0.6, recombination=name) for name in ("pt", "pt2", "Et", "WTA")],
        ja.Kt(0.8, n_jets=4, recombination="WTA"),
        ja.Durham(n_jets=3),
        ja.Durham(n_jets=3, recombination="WTA"),
        ja.EEGenKt(0.7, -1),
        ja.EEGenKt(4.0, 1, n_jets=5),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:dcut and exclusive jets")
def test_schemes_and_spherical_measures_match_fastjet(definition):
    assert len(find_differing_events(build_synthetic_events(40, 300), definition)) == 0


def build_nonuniform_event(rng, distribution, particle_count=1500):
    pt = rng.pareto(1.5, particle_count) + 0.1
    eta, phi = {
        "narrow jet": (
            rng.normal(0, 0.05, particle_count),
            rng.normal(np.pi, 0.05, particle_count),
        ),
        "ring": (np.zeros(particle_count), rng.uniform(-np.pi, np.pi, particle_count)),
        "line": (rng.uniform(-5, 5, particle_count), np.full(particle_count, np.pi)),
        "long tails": (
            rng.laplace(0, 0.5, particle_count).clip(-6, 6),
            rng.uniform(-np.pi, np.pi, particle_count),
        ),
        "bimodal": (
            rng.choice([-4, 4], particle_count) + rng.normal(0, 0.3, particle_count),
            rng.uniform(-3, 3, particle_count),
        ),
    }[distribution]
    return build_massless_particles(pt, eta, phi)


@pytest.mark.parametrize("distribution", ["narrow jet", "ring", "line", "long tails", "bimodal"])
def test_nonuniform_events_match_fastjet(distribution):
    rng = np.random.default_rng(1)
    events = convert_to_awkward([build_nonuniform_event(rng, distribution) for _ in range(3)])
    for definition in (ja.AntiKt(0.03), ja.AntiKt(1.0), ja.Kt(1.0), ja.CambridgeAachen(0.5)):
        assert len(find_differing_events(events, definition)) == 0


def test_step_order_with_large_neighbour_distances():
    """A missed neighbour changes the order of steps even if the final jets are unchanged."""
    rng = np.random.default_rng(2)
    for particle_count, definition in [
        (260, ja.AntiKt(2.5)),
        (260, ja.Kt(2.5)),
        (260, ja.GenKt(2.0, -0.3)),
        (260, ja.VariableR(5, 0.05, 2.5)),
    ]:
        assert_each_step_has_min_distance(build_synthetic_event(rng, particle_count), definition)


def test_merge_updates_reverse_neighbour_in_distant_tile():
    """Particles 1 and 2 (dR^2 = 1.0009 from 0) merge at dR^2 = 1, closer than 3 at 1.0004."""
    pt, eta = [100, 10, 10, 1, 1], [0, 0.03, -0.03, 0, 0]
    hard_particles = build_massless_particles(pt, eta, [0, 1, 1, -1.0002, 1.3])
    soft_particles = build_massless_particles(
        1e-9, *np.random.default_rng(0).normal([0, np.pi], 0.05, (2000, 2)).T
    )
    rows = np.concatenate([hard_particles, soft_particles])
    steps = ja.cluster(rows, ja.AntiKt(1.5)).history.tree[:2].tolist()
    assert [{step["parent1"], step["parent2"]} for step in steps] == [{1, 2}, {0, len(rows)}]


TIE_DEFINITIONS = [
    ja.AntiKt(0.4),
    ja.Kt(0.45),
    ja.CambridgeAachen(0.4),
    ja.Durham(n_jets=2),
    ja.Jade(n_jets=2),
]


def build_tower_grid(row_count, column_count):
    eta, phi = np.meshgrid(
        0.1 * (np.arange(row_count) - row_count // 2), np.arange(column_count) / column_count
    )
    return build_massless_particles(1.0, eta.ravel(), 2 * np.pi * phi.ravel())


@pytest.mark.parametrize("definition", TIE_DEFINITIONS, ids=repr)
def test_tie_breaking_is_valid_and_deterministic(definition):
    towers = build_tower_grid(7, 32)
    assert_each_step_has_min_distance(towers, definition)
    labels = ja.cluster([towers] * 12, definition, threads=2).labels
    assert ak.all(labels == ja.cluster(towers, definition).labels[None, :])


@pytest.mark.parametrize("definition", TIE_DEFINITIONS, ids=repr)
def test_thousands_of_identical_particles_merge(definition):
    result = ja.cluster(np.tile([1.0, 2.0, 2.0, 3.0], (3000, 1)), definition)
    assert len(result.jets) == (definition.n_jets or 1)
    assert ak.sum(result.jets.E) == 9000


def test_ghosts_do_not_change_hard_jets():
    rows = build_synthetic_event(np.random.default_rng(3), 200)
    ghosts = 1e-100 * build_tower_grid(60, 64)
    for definition in (ja.AntiKt(0.4, min_pt=1e-3), ja.Kt(0.4, min_pt=1e-3)):
        result_with_ghosts = ja.cluster(np.concatenate([rows, ghosts]), definition)
        assert (
            result_with_ghosts.labels[:200].tolist() == ja.cluster(rows, definition).labels.tolist()
        )


def test_ee_particle_limit_raises_value_error():
    with pytest.raises(ValueError, match="exceed the limit of 100,000"):
        ja.cluster(np.tile([1.0, 2.0, 2.0, 3.0], (100_001, 1)), ja.Durham(n_jets=2))


def test_user_measure_can_be_redefined_with_the_same_class_name():
    def build_scaled_jade(factor):
        class ScaledPairMass(PairMass):
            def separation(self, one, others):
                return factor * simd.maximum(one[3], others[3]) * chord_squared(one, others)

        return type("ScaledJade", (ja.Jade,), {"measure": ScaledPairMass()})(n_jets=2)

    rows = build_synthetic_event(np.random.default_rng(4), 30)
    unscaled = ja.cluster(rows, ja.Jade(n_jets=2)).history.d_merge(2)
    for factor in (2.0, 3.0):
        scaled = ja.cluster(rows, build_scaled_jade(factor)).history.d_merge(2)
        assert scaled == pytest.approx(factor * unscaled)
