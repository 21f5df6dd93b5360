"""Observables against their defining formulas, and their undefined values and limits."""

import itertools

import numpy as np
import pytest

import jetanneal as ja
from jetanneal.events.batch import build_batch
from jetanneal.substructure import energy_correlators
from tests.substructure.comparison import build_synthetic_jet
from tests.support.events import build_massless_particles

PAIR = build_massless_particles([70.0, 30.0], [0.0, 0.3], [1.0, 1.4])


@pytest.mark.parametrize("beta", [0.2, 1, 2, 10])
def test_correlators_equal_the_sum_over_triplets(beta):
    rng = np.random.default_rng(3)
    pt, (eta, phi) = rng.exponential(10, 19), rng.normal(0, 0.2, (2, 19))
    z, theta = pt / pt.sum(), np.hypot(eta[:, None] - eta, phi[:, None] - phi) ** beta
    e2 = z @ theta @ z / 2
    one_angle, two_angles, e3 = sum(
        z[i] * z[j] * z[k] * np.cumprod(sorted([theta[i, j], theta[i, k], theta[j, k]]))
        for i, j, k in itertools.combinations(range(19), 3)
    )
    expected = {"C2": e3 / e2**2, "D2": e3 / e2**3, "N2": two_angles / e2**2, "M2": one_angle / e2}
    values = ja.compute_energy_correlators(build_massless_particles(pt, eta, phi), beta)
    assert values.tolist() == pytest.approx(expected, rel=1e-10)


def test_correlators_need_three_constituents_and_two_directions():
    values = ja.compute_energy_correlators(
        [PAIR[:0], PAIR[:1], PAIR, np.outer([1, 0.3, 7, 1.1], PAIR[1])]
    )
    assert values.tolist() == [dict.fromkeys(("C2", "D2", "N2", "M2"))] * 4


def test_correlators_reject_a_jet_above_the_limit():
    with pytest.raises(ValueError, match=r"event 1: 5,001 particles exceed the limit of 5,000"):
        ja.compute_energy_correlators([PAIR, PAIR[[0] * 5001]])


def test_cancelled_correlators_sum_nothing():
    batch = build_batch(build_synthetic_jet(np.random.default_rng(0), 5000))
    cancellation_flag = np.ones(1, np.uint8)
    ratios = energy_correlators._compute_ratios(
        batch.momenta, batch.offsets, cancellation_flag, 1.0
    )
    assert np.isnan(ratios).all()


def test_tau_is_none_for_fewer_constituents_than_axes():
    taus = ja.compute_n_subjettiness([PAIR, PAIR[:1], PAIR[:0]], R=0.5, axes="wta-kt")
    assert [list(jet.values()) for jet in taus.tolist()] == [
        [pytest.approx(0.3), 0, None, None],
        [0, None, None, None],
        [None] * 4,
    ]


def test_minimisation_does_not_increase_tau():
    rng = np.random.default_rng(4)
    jets = [build_synthetic_jet(rng, 30) for _ in range(50)]
    seeded, minimised = (ja.compute_n_subjettiness(jets, 2, axes=x) for x in ("kt", "one-pass-kt"))
    for name in seeded.fields:
        assert np.all(minimised[name] <= seeded[name] * (1 + 1e-12))


def test_lund_plane_of_a_pair_is_one_splitting():
    mass = np.sqrt(2 * 70 * 30 * (np.cosh(0.3) - np.cos(0.4)))
    expected = {"delta_r": 0.5, "kt": 15, "z": 0.3, "mass": mass, "psi": np.arctan2(0.3, 0.4)}
    assert ja.compute_lund_plane([PAIR, PAIR[:1]]).tolist() == [[pytest.approx(expected)], []]


def test_psi_of_collinear_branches_is_none():
    assert ja.compute_lund_plane(PAIR[[0, 0]]).psi.tolist() == [None]


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        (ja.compute_n_subjettiness, "beta", 0),
        (ja.compute_n_subjettiness, "R", -1),
        (ja.compute_n_subjettiness, "axes", "anti-kt"),
        (ja.compute_energy_correlators, "beta", -1),
        (ja.compute_energy_correlators, "beta", 11),
        (ja.compute_lund_plane, "threads", 0),
    ],
)
def test_invalid_argument_is_named(function, name, value):
    with pytest.raises(ValueError, match=name):
        function(PAIR, **{name: value})
