"""Rho, SoftKiller, constituent subtraction and area-median subtraction against FastJet."""

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jetanneal as ja
from jetanneal.kernels.decorators import compile_kernel
from jetanneal.pileup.cells import AcceptanceWarning, compute_quantile
from tests.support.events import build_massless_particles, convert_to_awkward, convert_to_rows
from tests.support.fastjet_reference import run_reference
from tests.support.pileup_events import MAX_RAPIDITY, build_pileup_event, build_pileup_events

RNG = np.random.default_rng(0)
ROWS = [build_pileup_event(RNG, count) for count in (0, 40, 150, 600, 1500, 3000)]
ROWS.append(np.concatenate([ROWS[3], build_massless_particles(50.0, [3.0, -6.0], 1.0)]))
EVENTS = convert_to_awkward(ROWS)


@pytest.mark.parametrize(("max_rapidity", "cell_size"), [(2.5, 0.55), (1.3, 0.2), (0.5, 3.0)])
def test_background_equals_fastjet(max_rapidity, cell_size):
    expected, _ = run_reference("grid_median", ROWS, max_rapidity=max_rapidity, cell_size=cell_size)
    background = ja.estimate_background(EVENTS, max_rapidity, cell_size)
    actual = np.column_stack([background[name].to_numpy() for name in ("rho", "sigma", "rho_m")])
    np.testing.assert_allclose(actual, np.concatenate(expected), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(("max_rapidity", "cell_size"), [(2.5, 0.4), (1.3, 0.2), (2.0, 1.0)])
def test_soft_killer_equals_fjcontrib(max_rapidity, cell_size):
    # In the last event, all pT are equal to the threshold up to rounding.
    events = [*ROWS, build_massless_particles(1.0, *RNG.uniform(-3.2, 3.2, (2, 2000)))]
    kept, _ = run_reference("soft_killer", events, max_rapidity=max_rapidity, cell_size=cell_size)
    weights = ja.compute_pileup_weights(events, ja.SoftKiller(max_rapidity, cell_size))
    assert set(ak.flatten(weights).tolist()) == {0, 1}
    for rows, event_weights, expected in zip(events, weights, kept, strict=True):
        np.testing.assert_array_equal(rows[event_weights.to_numpy() == 1], expected)


@pytest.mark.parametrize(
    ("max_rapidity", "max_distance", "alpha"), [(2.5, 0.25, 1), (1.73, 0.6, 0), (0.5, 4.0, 2.5)]
)
def test_constituent_subtraction_equals_fjcontrib(max_rapidity, max_distance, alpha):
    parameters = {"max_rapidity": max_rapidity, "max_distance": max_distance, "alpha": alpha}
    subtracted, _ = run_reference("constituent_subtraction", ROWS, **parameters)
    weights = ja.compute_pileup_weights(EVENTS, ja.ConstituentSubtraction(**parameters))
    assert ak.all((weights >= 0) & (weights <= 1))
    for pts, expected in zip((weights * EVENTS.pt)[weights > 0], subtracted, strict=True):
        # fjcontrib has pi to nine digits.
        np.testing.assert_allclose(np.sort(pts), np.sort(np.hypot(*expected.T[:2])), atol=1e-6)


def test_area_median_agrees_with_fastjet_within_its_ghost_noise():
    events = build_pileup_events(10, 2000)
    rows = [convert_to_rows(event) for event in events]
    reference, _ = run_reference("area_median", rows * 2, R=0.4, max_rapidity=2.5, min_pt=1)
    first, second = np.reshape([jets[:3] for jets in reference], (2, 10, 3, 4))
    jets = ja.cluster(events, ja.AntiKt(0.4, min_pt=1), pileup=ja.AreaMedian(2.5)).jets[:, :3]
    actual = np.array([convert_to_rows(event) for event in jets])
    actual, first, second = (np.sum(values, axis=1) for values in (actual, first, second))
    assert np.sqrt(np.mean((actual - first) ** 2)) < 1.5 * np.std(second - first)


@pytest.mark.parametrize(
    "definition",
    [
        ja.AntiKt(0.5, min_pt=10),
        ja.Kt(0.5, min_pt=10),
        ja.Kt(0.5, n_jets=8),
        ja.Cone(0.5, min_pt=10),
        ja.Annealing(beta=10, threshold=20, min_pt=10),
    ],
    ids=repr,
)
def test_area_median_cuts_and_orders_the_corrected_jets(definition):
    events = build_pileup_events(5, 2000)
    raw, result = (ja.cluster(events, definition, pileup=m) for m in (None, ja.AreaMedian(2.5)))
    rho = ja.estimate_background(events, 2.5).rho
    assert result.rho.tolist() == rho.tolist()
    assert result.areas.tolist() == ja.compute_areas(result, 2.5).tolist()
    assert ak.all(result.jets.pt[:, 1:] <= result.jets.pt[:, :-1])
    assert ak.all(result.jets.pt >= definition.min_pt)
    assert ak.sum(ak.num(result.jets)) <= ak.sum(ak.num(raw.jets))
    # The pT of an area four-vector is slightly below the area.
    subtracted = ak.sum(result.constituents, axis=-1).pt - result.jets.pt
    assert ak.all(abs(subtracted - 0.93 * rho * result.areas) <= 0.07 * rho * result.areas)
    margins = raw.jets.pt - rho * ja.compute_areas(raw, 2.5)
    assert ak.all(ak.num(result.jets) >= ak.sum(margins > definition.min_pt + 0.1, axis=1))


def test_area_median_renumbers_clusters_and_memberships():
    definition = ja.Annealing(beta=10, threshold=5, min_pt=5)
    raw, result = (ja.cluster(ROWS[4], definition, pileup=m) for m in (None, ja.AreaMedian(2.5)))
    assert 0 < len(result.jets) < len(raw.jets)
    is_jet = result.clusters.jet >= 0
    new_indices, old_indices = result.clusters.jet[is_jet], raw.clusters.jet[is_jet]
    assert sorted(new_indices.tolist()) == list(range(len(result.jets)))
    assert result.memberships[:, new_indices].tolist() == raw.memberships[:, old_indices].tolist()
    assert result.constituents[new_indices].tolist() == raw.constituents[old_indices].tolist()


def test_oversubtracted_jets_are_removed_and_all_others_have_a_rapidity():
    result = ja.cluster(EVENTS, ja.AntiKt(0.4), pileup=ja.AreaMedian(2.5))
    assert len(result.jets[5]) < 0.7 * len(ja.cluster(ROWS[5], ja.AntiKt(0.4)).jets)
    assert ak.all(result.jets.pt > 0)
    assert ak.all(abs(result.jets.pz) < result.jets.E)


@pytest.mark.parametrize("method", [ja.AreaMedian(2.5), ja.SoftKiller(2.5)], ids=repr)
def test_history_selects_corrected_jets(method):
    history = ja.cluster(EVENTS, ja.Kt(0.5, min_pt=50), pileup=method).history
    for result, definition in (
        (history.inclusive(5), ja.Kt(0.5, min_pt=5)),
        (history.inclusive(5).history.exclusive(n_jets=3), ja.Kt(0.5, n_jets=3)),
    ):
        expected = ja.cluster(EVENTS, definition, pileup=method)
        assert result == expected
        assert result.rho.tolist() == expected.rho.tolist()


@pytest.mark.parametrize("method", [ja.AreaMedian(2.5), ja.ConstituentSubtraction(2.5)], ids=repr)
def test_particles_beyond_max_rapidity_are_in_no_jet(method):
    extended, inner = (ja.cluster(rows, ja.AntiKt(0.4), pileup=method) for rows in ROWS[6:2:-3])
    assert extended.labels.tolist() == [*inner.labels.tolist(), -1, -1]
    assert extended.constituents.tolist() == inner.constituents.tolist()


@pytest.mark.parametrize("method_class", [ja.AreaMedian, ja.SoftKiller, ja.ConstituentSubtraction])
def test_max_rapidity_beyond_the_particles_of_a_dense_event_warns(method_class):
    with pytest.warns(AcceptanceWarning, match=r"max_rapidity=5 exceeds.* = 2\.\d\d") as warnings:
        ja.cluster(ROWS[4], ja.AntiKt(0.4), pileup=method_class(5))
    assert warnings[0].filename == __file__
    # Every other warning is an error: a sparse event does not show where the acceptance ends.
    ja.cluster(ROWS[:2], ja.AntiKt(0.4), pileup=method_class(5))
    ja.cluster(ROWS, ja.AntiKt(0.4), pileup=method_class(MAX_RAPIDITY + 0.2))


@compile_kernel
def call_compute_quantile(values, fraction):
    return compute_quantile(values, len(values), fraction)


@given(st.lists(st.sampled_from([0.0, 1.0]) | st.floats(-1e6, 1e6), min_size=1), st.floats(0, 1))
def test_quantile_equals_numpy(values, fraction):
    expected = np.quantile(values, fraction, method="hazen")
    assert call_compute_quantile(np.array(values), fraction) == pytest.approx(expected, abs=1e-6)
