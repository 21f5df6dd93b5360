import pickle

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from jetanneal.kernels.decorators import compile_kernel
from jetanneal.pileup.annealing_filter_profile import estimate_profile
from jetanneal.pileup.cells import AcceptanceWarning, build_grid
from tests.support.events import build_massless_particles, convert_to_awkward, convert_to_rows

FILTER = ja.AnnealingFilter(4)
MEAN_PT = 0.5


def build_pileup(rng, density=150, max_rapidity=4):
    """The pT, rapidity and azimuth of `density` particles per unit area."""
    count = int(density * 2 * max_rapidity * 2 * np.pi)
    rapidity = rng.uniform(-max_rapidity, max_rapidity, count)
    return np.array([rng.exponential(MEAN_PT, count), rapidity, rng.uniform(0, 2 * np.pi, count)])


def build_jet(rng, rapidity=0.0, phi=0.0):
    return np.array([rng.exponential(10, 15), *rng.normal((rapidity, phi), 0.06, (15, 2)).T])


def build_event(seed, density=150):
    rng = np.random.default_rng(seed)
    return build_massless_particles(*np.hstack([build_jet(rng), build_pileup(rng, density)]))


def compute_weights(particles, method=FILTER, **options):
    return np.asarray(ja.compute_pileup_weights(particles, method, **options))


@compile_kernel
def run_estimate_profile(grid, cell_pts):
    return estimate_profile(grid, cell_pts)


def estimate_event_profile(pt, rapidity, phi, max_rapidity):
    """The rapidity of each row, and rho and sigma there."""
    grid = build_grid(max_rapidity, 0.55)
    limits = [(-max_rapidity, max_rapidity), (0, 2 * np.pi)]
    sums, edges, _ = np.histogram2d(rapidity, phi % (2 * np.pi), grid[1:], limits, weights=pt)
    rho, spread = run_estimate_profile(grid, sums.ravel())
    return (edges[1:] + edges[:-1]) / 2, rho, spread * np.sqrt(rho)


@pytest.mark.parametrize(("beta", "significance"), [(78, 1.8), (30, 3)])
def test_weights_match_converged_minimum_without_lattice(beta, significance):
    rng = np.random.default_rng(1)
    pt, rapidity, phi = np.hstack([build_jet(rng), build_pileup(rng, 100, 0.8)])
    row_rapidities, rho, sigma = estimate_event_profile(pt, rapidity, phi, 0.8)
    density = rho + significance * sigma * np.sqrt(beta / (2 * np.pi))
    background = np.pi / beta * np.interp(rapidity, row_rapidities, density)
    # A candidate cluster at each particle, and plain EM steps.
    delta_phi = (phi[:, None] - phi + np.pi) % (2 * np.pi) - np.pi
    kernel = np.exp(-np.minimum(beta * ((rapidity[:, None] - rapidity) ** 2 + delta_phi**2), 50))
    q = pt.copy()
    for _ in range(200):
        q = np.maximum(q * (kernel @ (pt / (background + kernel @ q))), 1e-30)
    expected = 1 - background / (background + kernel @ q)
    method = ja.AnnealingFilter(0.8, beta, significance)
    weights = compute_weights(build_massless_particles(pt, rapidity, phi), method)
    assert np.average(abs(weights - expected), weights=pt) < 0.02
    assert weights[:15] @ pt[:15] == pytest.approx(expected[:15] @ pt[:15], rel=0.01)


@pytest.mark.parametrize("density", [0, 3, 150])
@pytest.mark.parametrize("seed", range(3))
def test_weights_are_invariant_under_splitting_reordering_and_soft_particles(seed, density):
    rows, rng = build_event(seed, density), np.random.default_rng(seed)
    expected = compute_weights(rows)
    fractions = rng.uniform(0.01, 0.99, (len(rows), 1))
    split = compute_weights(np.vstack([rows * fractions, rows * (1 - fractions)]))
    np.testing.assert_allclose(split, np.tile(expected, 2), atol=1e-6)
    order = rng.permutation(len(rows))
    np.testing.assert_allclose(compute_weights(rows[order]), expected[order], atol=1e-6)
    soft = 1e-9 * build_massless_particles(*build_pileup(rng, 1))
    with_soft = compute_weights(np.vstack([rows, soft]))
    np.testing.assert_allclose(with_soft[: len(rows)], expected, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-3, 1e6])
def test_weights_are_independent_of_momentum_unit(scale):
    rows = build_event(0)
    np.testing.assert_allclose(compute_weights(rows * scale), compute_weights(rows), atol=1e-5)


@pytest.mark.parametrize(("rapidity", "phi"), [(0, 0), (-3.5, np.pi), (2, 1)])
def test_jet_pt_is_restored(rapidity, phi):
    rng = np.random.default_rng(2)
    jets = [build_jet(rng, rapidity, phi) for _ in range(10)]
    events = [build_massless_particles(*np.hstack([jet, build_pileup(rng)])) for jet in jets]
    result = ja.cluster(events, ja.AntiKt(0.4, min_pt=40), pileup=FILTER)
    assert ak.all(ak.num(result.jets) == 1)
    shifts = np.asarray(result.jets.pt[:, 0]) - [jet[0].sum() for jet in jets]
    # The pile-up in such a jet is 38 GeV.
    assert abs(shifts.mean()) < 4
    assert shifts.std() < 4


@pytest.mark.parametrize(
    ("compute_profile", "tolerance"),
    [
        (lambda y: 1 - y**2 / 32, 0.05),
        (lambda y: 0.7 + y / 16, 0.05),
        (lambda y: np.where(abs(y) < 2.4, 0.35, 1), 0.15),
    ],
    ids=["parabola", "unequal beams", "tracker edge"],
)
def test_profile_follows_density_and_ignores_jets(compute_profile, tolerance):
    rng, ratios = np.random.default_rng(3), []
    for _ in range(20):
        pileup = build_pileup(rng, 200)
        pileup = pileup[:, rng.random(pileup.shape[1]) < compute_profile(pileup[1])]
        jets = [build_jet(rng, 0, phi) for phi in np.arange(7) * 0.57]
        rapidities, rho, _ = estimate_event_profile(*np.hstack([*jets, pileup]), 4)
        ratios.append(rho / (200 * MEAN_PT * compute_profile(rapidities)))
    assert np.mean(abs(np.mean(ratios, axis=0) - 1)) < tolerance


def test_particles_without_pileup_keep_their_momenta():
    np.testing.assert_allclose(compute_weights(build_event(0, density=0)), 1, atol=1e-5)


def test_particles_beyond_acceptance_or_along_beam_have_zero_weight():
    rows = build_massless_particles(50.0, [0, 3.999, -3.999, 4.001, -30], [0, -1e-17, np.pi, 1, 1])
    weights = compute_weights(np.vstack([rows, [0, 0, 5, 5], [0, 0, 0, 1], [0, 0, 0, 0]]))
    np.testing.assert_allclose(weights, [1, 1, 1, 0, 0, 0, 0, 0], atol=1e-5)


@pytest.mark.parametrize("max_rapidity", [0.01, 0.5, 20])
@pytest.mark.parametrize("beta", [1, 2000])
def test_extreme_parameters_keep_single_particle(max_rapidity, beta):
    weights = compute_weights(np.array([[3.0, 4, 0, 5]]), ja.AnnealingFilter(max_rapidity, beta))
    assert weights == pytest.approx([1])


def test_each_event_is_independent_of_other_events_and_of_threads():
    rows = [build_event(seed, density) for seed, density in enumerate([150, 0, 20, 1, 60] * 2)]
    rows.insert(2, np.empty((0, 4)))
    expected = [compute_weights(event).tolist() for event in rows]
    events = convert_to_awkward(rows)
    for threads in (1, 3):
        assert ja.compute_pileup_weights(events, FILTER, threads=threads).tolist() == expected
    assert ja.compute_pileup_weights(events[[4, 0]], FILTER).tolist() == [expected[4], expected[0]]
    assert ja.compute_pileup_weights(events[:0], FILTER).tolist() == []


def test_missing_nested_and_invalid_input_keeps_its_structure():
    rows = build_event(0, density=2)
    event, expected = convert_to_awkward([rows])[0].tolist(), compute_weights(rows).tolist()
    nested = ak.Array([[event, None], [[None, *event]]])
    assert ja.compute_pileup_weights(nested, FILTER).tolist() == [
        [expected, None],
        [[0, *expected]],
    ]
    events = convert_to_awkward([rows, np.full((1, 4), np.nan)])
    assert ja.compute_pileup_weights(events, FILTER, invalid="skip").tolist() == [expected, None]
    with pytest.raises(ValueError, match="event 1"):
        ja.compute_pileup_weights(events, FILTER)


def test_input_coordinates_and_precision_do_not_change_weights():
    particles = convert_to_awkward([build_event(0, density=20)])[0]
    expected = compute_weights(particles)
    polar = ak.zip({name: getattr(particles, name) for name in ("pt", "eta", "phi")})
    for variant in (polar, convert_to_rows(particles).astype(np.float32)):
        np.testing.assert_allclose(compute_weights(variant), expected, atol=1e-3)


def test_acceptance_beyond_particles_warns():
    with pytest.warns(AcceptanceWarning, match="max_rapidity=6"):
        compute_weights(build_event(0), ja.AnnealingFilter(6))


@pytest.mark.parametrize(
    "arguments", [{"max_rapidity": 0}, {"beta": 0}, {"beta": 1e4}, {"significance": -1}]
)
def test_invalid_parameter_raises_value_error(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        ja.AnnealingFilter(**{"max_rapidity": 4, **arguments})


def test_filter_is_picklable_value():
    assert pickle.loads(pickle.dumps(FILTER)) == ja.AnnealingFilter(4, beta=78, significance=1.8)
