"""Every supported input array, through every substructure function."""

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from tests.substructure.comparison import DEFAULT_CASES, Case, build_synthetic_jet
from tests.support.events import (
    build_massless_particles,
    build_synthetic_events,
    convert_to_awkward,
)

CASES = [*DEFAULT_CASES, Case("n_subjettiness", {"beta": 0.5, "axes": "wta-kt"})]
RNG = np.random.default_rng(1)
ROWS = [build_synthetic_jet(RNG, count) for count in (31, 7, 40, 16, 25, 9)]
JETS = convert_to_awkward(ROWS)

pytestmark = pytest.mark.parametrize("case", CASES, ids=str)


def compute_list(case, jets, **options):
    return case.compute_values(jets, **options).tolist()


def flatten_numbers(values):
    return np.asarray(ak.flatten(values, axis=None))


def assert_close(values, expected):
    assert ak.almost_equal(values, expected, rtol=1e-6, atol=1e-9)


def test_jet_selection_commutes_with_the_function(case):
    expected = case.compute_values(JETS)
    for selection in (slice(1, None), [2, 0, 1], np.arange(6) % 2 == 0):
        assert compute_list(case, JETS[selection]) == expected[selection].tolist()


def test_particle_cut_equals_packed_input(case):
    cut = JETS[JETS.pt > 0.5]
    assert compute_list(case, cut) == compute_list(case, cut.tolist())


def test_result_is_independent_of_chunks_and_threads(case):
    rng = np.random.default_rng(2)
    jets = [build_synthetic_jet(rng, count) for count in rng.integers(1, 90, 200)]
    expected = compute_list(case, jets, threads=1)
    assert compute_list(case, jets, threads=3) == expected
    assert compute_list(case, jets[:13]) + compute_list(case, jets[13:]) == expected


def test_missing_jet_gives_none(case):
    expected = compute_list(case, JETS)
    expected[1] = None
    assert compute_list(case, JETS.mask[np.arange(6) != 1]) == expected


def test_missing_particle_is_ignored(case):
    present_mask = ak.local_index(JETS) != 2
    assert compute_list(case, JETS.mask[present_mask]) == compute_list(case, JETS[present_mask])


def test_nesting_is_preserved(case):
    expected = compute_list(case, JETS)
    assert compute_list(case, ak.unflatten(JETS, [2, 0, 4])) == [expected[:2], [], expected[2:]]


def test_single_jets_and_numpy_rows_are_accepted(case):
    expected = compute_list(case, JETS)
    assert compute_list(case, JETS[0]) == compute_list(case, ROWS[0]) == expected[0]
    assert compute_list(case, ROWS) == expected


def test_zero_padding_is_ignored(case):
    padded = np.stack([np.pad(rows, ((1, 44 - len(rows)), (0, 0))) for rows in ROWS])
    assert compute_list(case, padded) == compute_list(case, JETS)


def test_coordinate_systems_give_the_same_values(case):
    expected = case.compute_values(JETS)
    for names in ("pt eta phi mass", "px py pz energy", "px py pz e", "pt rapidity phi mass"):
        unnamed = ak.zip({name: getattr(JETS, name) for name in names.split()})
        assert_close(case.compute_values(unnamed), expected)
    reordered = [rows[:, [3, 0, 1, 2]] for rows in ROWS]
    assert compute_list(case, reordered, coordinates="E,px,py,pz") == expected.tolist()


def test_missing_or_slightly_negative_mass_means_massless(case):
    fields = {"px": JETS.px, "py": JETS.py, "pz": JETS.pz}
    expected = case.compute_values(ak.zip(fields | {"E": JETS.p}))
    assert_close(case.compute_values(ak.zip(fields)), expected)
    assert_close(case.compute_values(ak.zip(fields | {"E": JETS.p * (1 - 1e-15)})), expected)
    spacelike = case.compute_values(ak.zip(fields | {"E": JETS.p * (1 - 1e-4)}))
    assert np.isfinite(flatten_numbers(spacelike)).all()


def test_float32_and_integers_are_converted_first(case):
    for narrow in (ROWS[0].astype(np.float32), (ROWS[0] * 1e5).astype(np.int32)):
        assert compute_list(case, narrow) == compute_list(case, narrow.astype(np.float64))


def test_empty_and_degenerate_jets_give_the_usual_type(case):
    expected_type = case.compute_values(JETS).type.content
    for jets in (JETS[:0], JETS[:2, :0], JETS[:, :1], JETS[:, [0] * 10]):
        values = case.compute_values(jets)
        assert (len(values), values.type.content) == (len(jets), expected_type)
        assert np.isfinite(flatten_numbers(values)).all()


def test_particles_along_the_beam_are_ignored(case):
    beam = np.array([[0, 0, 5e-3, 5e-3], [0, 0, -5e-3, 5e-3], [0, 0, 1e-3, 9e-3]])
    jets = [np.concatenate([beam, rows]) for rows in ROWS]
    assert_close(case.compute_values(jets), case.compute_values(ROWS))
    assert np.isfinite(flatten_numbers(case.compute_values([beam]))).all()


def test_extreme_magnitudes_give_finite_values(case):
    rng = np.random.default_rng(0)
    sizes = rng.choice([0, 5e-324, 1e-200, 1e-152, 1e-9, 1, 1, 1, 1e9, 1e48], (60, 30, 4))
    rows = sizes * rng.normal(size=sizes.shape).round(1)
    rows[..., 3] = abs(rows[..., 3]) + 5e-324
    values = case.compute_values(rows, coordinates="px,py,pz,E")
    assert np.isfinite(flatten_numbers(values)).all()


def test_invalid_momenta_raise_or_are_skipped(case):
    expected = compute_list(case, JETS)
    expected[2] = None
    for column, value in ((0, np.nan), (2, np.inf), (3, -1.0)):
        jets = [rows.copy() for rows in ROWS]
        jets[2][5, column] = value
        with pytest.raises(ValueError, match="event 2: particle 5"):
            case.compute_values(jets)
        assert compute_list(case, jets, invalid="skip") == expected


def test_jet_across_phi_pi_equals_the_rotated_jet(case):
    pt, eta, phi = RNG.exponential(10, (1, 30)), *RNG.normal(0, 0.2, (2, 1, 30))
    expected, values = (
        case.compute_values(build_massless_particles(pt, eta, phi + shift)) for shift in (0, np.pi)
    )
    if "px" in values.fields:
        values, expected = (ak.zip({"pt": x.pt, "m2": x.m2}) for x in (values, expected))
    assert_close(values, expected)


def test_particle_weights_scale_the_momenta(case):
    weights = (ak.local_index(JETS) % 3) / 2
    expected = compute_list(case, JETS * weights)
    assert compute_list(case, JETS, particle_weight=weights) == expected
    assert compute_list(case, ak.with_field(JETS, weights, "w"), particle_weight="w") == expected


@pytest.mark.parametrize(
    ("definition", "pileup"),
    [
        (ja.AntiKt(0.8, min_pt=5), None),
        (ja.AntiKt(0.8, min_pt=5), ja.SoftKiller(4, cell_size=2)),
        (ja.Annealing(assignment="soft"), None),
    ],
    ids=repr,
)
def test_result_equals_its_weighted_constituents(case, definition, pileup):
    events = ak.mask(build_synthetic_events(4, 80), np.arange(4) != 1)
    weights = (ak.local_index(events) % 3) / 2
    result = ja.cluster(events, definition, particle_weight=weights, pileup=pileup)
    assert compute_list(case, result) == compute_list(case, result.constituents)
    assert ak.num(case.compute_values(result)).tolist() == ak.num(result.jets).tolist()
    with pytest.raises(ValueError, match="particle_weight="):
        case.compute_values(result, particle_weight=weights)


def test_result_of_a_single_event_gives_one_value_for_each_jet(case):
    events, definition = build_synthetic_events(2, 80), ja.AntiKt(0.8, min_pt=5)
    expected = compute_list(case, ja.cluster(events, definition))
    assert compute_list(case, ja.cluster(events[0], definition)) == expected[0]


def test_groomed_result_equals_its_constituents(case):
    groomed = ja.groom_jets(ak.unflatten(JETS, [2, 0, 4]), ja.SoftDrop(beta=1))
    assert compute_list(case, groomed) == compute_list(case, groomed.constituents)


def test_typetracer_gives_the_usual_type(case):
    tracer = ak.Array(JETS.layout.to_typetracer(forget_length=True))
    assert case.compute_values(tracer).type.content == case.compute_values(JETS).type.content
