"""Every supported input array and every argument error, through each pile-up and ghost function."""

import pickle

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import build_massless_particles, convert_to_awkward, convert_to_rows
from tests.support.pileup_events import build_pileup_events

EVENTS = build_pileup_events(6, 500)
ROWS = [convert_to_rows(event) for event in EVENTS]
WEIGHTING_METHODS = [ja.SoftKiller(2.5), ja.ConstituentSubtraction(2.5), ja.AnnealingFilter(2.5)]
METHODS = [*WEIGHTING_METHODS, ja.AreaMedian(2.5)]
DEFINITIONS = [ja.AntiKt(0.4), ja.Kt(0.6, n_jets=3), ja.Cone(), ja.Annealing()]


def bind_correction(definition, method, attribute):
    return lambda particles, **options: getattr(
        ja.cluster(particles, definition, pileup=method, **options), attribute
    )


def bind_weights(method):
    return lambda particles, **options: ja.compute_pileup_weights(particles, method, **options)


def bind_areas(definition):
    return lambda particles, threads=None, **options: ja.compute_areas(
        ja.cluster(particles, definition, **options), 2.5, 0.05, threads=threads
    )


def bind_association(definition):
    return lambda particles, **options: ja.associate_ghosts(
        ja.cluster(particles, definition, **options), particles, **options
    )


# name: (function, its value for an ignored particle; None if it has no value for each particle)
FUNCTIONS = {
    "rho": (lambda particles, **options: ja.estimate_background(particles, 2.5, **options), None),
    "AreaMedian areas": (bind_correction(DEFINITIONS[0], METHODS[-1], "areas"), None),
    "AreaMedian annealing": (bind_correction(DEFINITIONS[3], METHODS[-1], "jets"), None),
    "SoftKiller rho": (bind_correction(DEFINITIONS[0], METHODS[0], "rho"), None),
    **{f"{m} weights": (bind_weights(m), 0) for m in WEIGHTING_METHODS},
    **{f"{m} jets": (bind_correction(DEFINITIONS[0], m, "jets"), None) for m in METHODS},
    **{f"{m} labels": (bind_correction(DEFINITIONS[0], m, "labels"), -1) for m in METHODS},
    **{f"{d} areas": (bind_areas(d), None) for d in DEFINITIONS},
    **{f"{d} association": (bind_association(d), -1) for d in DEFINITIONS},
}


def flatten_values(values):
    return ak.ravel(values).to_numpy()


@pytest.mark.parametrize(("function", "fill_value"), FUNCTIONS.values(), ids=FUNCTIONS)
class TestInputs:
    def test_each_event_is_independent_of_selection_and_nesting(self, function, fill_value):
        expected = function(EVENTS)
        for selection in (slice(1, None), [2, 0, 1], np.arange(6) % 2 == 0):
            assert ak.array_equal(
                function(EVENTS[selection]), expected[selection], same_content_types=False
            )
        nested = function(ak.unflatten(EVENTS, [2, 0, 4]))
        assert nested.tolist() == ak.unflatten(expected, [2, 0, 4]).tolist()
        for single in (EVENTS[1], ROWS[1]):
            assert ak.to_list(function(single)) == ak.to_list(expected[1])

    def test_result_is_independent_of_chunks_and_threads(self, function, fill_value):
        expected = flatten_values(function(EVENTS, threads=1)[np.arange(120) % 6])
        actual = flatten_values(function(EVENTS[np.arange(120) % 6], threads=3))
        np.testing.assert_array_equal(actual, expected)

    def test_missing_and_invalid_events_give_none(self, function, fill_value):
        expected = function(ROWS[:3]).tolist()
        expected[1] = None
        assert function(ak.mask(EVENTS[:3], [True, False, True])).tolist() == expected
        events = [rows.copy() for rows in ROWS[:3]]
        events[1][5, 0] = np.nan
        assert function(events, invalid="skip").tolist() == expected
        with pytest.raises(ValueError, match="event 1: particle 5"):
            function(events)

    def test_missing_and_zero_particles_are_ignored(self, function, fill_value):
        expected = function(EVENTS[:2, 1:300]).tolist()
        if fill_value is not None:
            expected = [[fill_value, *values] for values in expected]
        events = EVENTS[:2, :300]
        assert function(events.mask[ak.local_index(events) > 0]).tolist() == expected
        padded = np.stack([np.pad(rows[1:300], ((1, 0), (0, 0))) for rows in ROWS[:2]])
        assert function(padded).tolist() == expected

    def test_coordinates_and_dtypes_give_the_same_result(self, function, fill_value):
        event = EVENTS[0]
        expected = flatten_values(function(EVENTS[:1]))
        polar = np.column_stack([event[name].to_numpy() for name in ("E", "px", "py", "pz")])
        np.testing.assert_array_equal(
            flatten_values(function([polar], coordinates="E,px,py,pz")), expected
        )
        names = ("pt", "eta", "phi", "mass")
        records = ak.zip({name: getattr(EVENTS[:1], name) for name in names})
        np.testing.assert_allclose(flatten_values(function(records)), expected, atol=1e-6)
        narrow = ROWS[0].astype(np.float32)
        assert function([narrow]).tolist() == function([narrow.astype(float)]).tolist()

    def test_empty_input_and_typetracers_give_the_usual_type(self, function, fill_value):
        usual_type = function(EVENTS[:1]).type.content
        typetracer = ak.Array(EVENTS.layout.to_typetracer(forget_length=True))
        for events in (EVENTS[:0], EVENTS[:2, :0], typetracer):
            assert function(events).type.content == usual_type

    def test_degenerate_events_give_finite_values(self, function, fill_value):
        rng = np.random.default_rng(0)
        sizes = rng.choice([0, 5e-324, 1e-200, 1e-152, 1e-9, 1, 1, 1, 1e9, 1e48], (2, 900, 4))
        extreme = sizes * rng.normal(size=sizes.shape).round(1)
        extreme[..., 3] = abs(extreme[..., 3]) + 5e-324
        beam = np.array(
            [[0, 0, 50, 50], [0, 0, -5, 5], [0, 0, 1, 9], [0, 0, 0, 1], [3, 4, 0, 4.99]]
        )
        identical = np.tile([3.0, 4.0, 12.0, 13.0], (10, 1))
        events = convert_to_awkward(
            [*extreme, np.vstack([beam, ROWS[0]]), identical, identical[:1]]
        )
        assert np.isfinite(flatten_values(function(events))).all()


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_jet_across_phi_pi_is_unchanged_without_pileup(method):
    rows = build_massless_particles([20.0, 30.0], 0.5, [np.pi - 0.02, 0.02 - np.pi])
    result = ja.cluster(rows, ja.AntiKt(0.4), pileup=method)
    np.testing.assert_allclose(result.to_numpy(), [rows.sum(axis=0)], rtol=1e-2)


@pytest.mark.parametrize("method", WEIGHTING_METHODS, ids=repr)
def test_pileup_equals_particle_weight_and_applies_after_it(method):
    prior = 1.5 + 0.5 * np.cos(EVENTS.phi)
    weights = ja.compute_pileup_weights(EVENTS, method, particle_weight=prior)
    expected = ja.cluster(EVENTS, ja.AntiKt(0.4), particle_weight=prior * weights)
    result = ja.cluster(EVENTS, ja.AntiKt(0.4), pileup=method, particle_weight=prior)
    assert result.labels.tolist() == expected.labels.tolist()
    assert ak.all(ak.isclose(result.jets.pt, expected.jets.pt))
    assert result.areas is None


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_methods_and_results_print_and_pickle(method):
    assert eval(f"ja.{method!r}") == pickle.loads(pickle.dumps(method)) == method
    result = ja.cluster(EVENTS, ja.AntiKt(0.4), pileup=method)
    assert pickle.loads(pickle.dumps(result)) == result
    assert result != ja.cluster(EVENTS, ja.AntiKt(0.4))
    assert repr(method) in repr(result)


@pytest.mark.parametrize(
    ("method_class", "name", "value"),
    [
        (ja.SoftKiller, "max_rapidity", -1),
        (ja.SoftKiller, "cell_size", 1e-6),
        (ja.AreaMedian, "max_rapidity", 1e9),
        (ja.AreaMedian, "cell_size", 100),
        (ja.AreaMedian, "ghost_area", 1e-9),
        (ja.ConstituentSubtraction, "max_rapidity", np.nan),
        (ja.ConstituentSubtraction, "max_distance", 0),
        (ja.ConstituentSubtraction, "alpha", 100),
    ],
)
def test_invalid_parameters_raise_at_construction(method_class, name, value):
    with pytest.raises(ValueError, match=name):
        method_class(**{"max_rapidity": 4, name: value})


def test_unsuitable_methods_raise():
    with pytest.raises(ValueError, match="requires a pp algorithm"):
        ja.cluster(EVENTS, ja.Durham(n_jets=2), pileup=ja.SoftKiller(4))
    with pytest.raises(TypeError, match="pileup must be a method"):
        ja.cluster(EVENTS, ja.AntiKt(0.4), pileup=ja.SoftKiller)
    with pytest.raises(TypeError, match="method must weight particles"):
        ja.compute_pileup_weights(EVENTS, ja.AreaMedian(4))
