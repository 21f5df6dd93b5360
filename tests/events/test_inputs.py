"""Every supported input array, through every algorithm."""

import dataclasses
import pickle

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import (
    build_massless_particles,
    build_synthetic_events,
    convert_to_awkward,
    convert_to_rows,
)

DEFINITIONS = [
    ja.Annealing(),
    ja.Annealing(**ja.Annealing.ORIGINAL),
    ja.Annealing(n_jets=3),
    ja.EEAnnealing(4),
    ja.EEAnnealing(n_jets=3),
    ja.AntiKt(0.4),
    ja.AntiKt(0.4, min_pt=1.0, recombination="WTA"),
    ja.Kt(0.4, n_jets=3),
    ja.CambridgeAachen(0.4),
    ja.GenKt(0.4, 0.5),
    ja.Cone(),
    ja.Cone(overlap=0.75),
    ja.SISCone(0.7),
    ja.Durham(n_jets=3),
    ja.Jade(y_cut=0.02),
    ja.Cambridge(0.01),
    ja.EEGenKt(0.5, -1),
    ja.Valencia(1.2, 1, 0.8),
    ja.Valencia(1.2, -1, -0.5),
    ja.VariableR(10, 0.1, 0.8),
]
EVENTS = build_synthetic_events(6, 40)
ROWS = [convert_to_rows(event) for event in EVENTS]

pytestmark = pytest.mark.parametrize("definition", DEFINITIONS, ids=repr)


def get_jets_and_labels(result):
    return result.jets.tolist(), result.labels.tolist()


def assert_close(result, expected):
    assert result.labels.tolist() == expected.labels.tolist()
    actual_rows, expected_rows = (
        convert_to_rows(ak.flatten(one.jets)) for one in (result, expected)
    )
    np.testing.assert_allclose(actual_rows, expected_rows, rtol=1e-6, atol=1e-6)


def get_requested_jet_count(definition):
    return getattr(definition, "n_jets", None)


def is_sum_of_constituents(definition):
    soft = getattr(definition, "assignment", None) == "soft"
    return getattr(definition, "recombination", "E") == "E" and not soft


def test_event_selection_commutes_with_clustering(definition):
    expected = ja.cluster(EVENTS, definition)
    for selection in (slice(1, None), [2, 0, 1], np.arange(6) % 2 == 0):
        part = ja.cluster(EVENTS[selection], definition)
        assert get_jets_and_labels(part) == (
            expected.jets[selection].tolist(),
            expected.labels[selection].tolist(),
        )


def test_particle_cut_equals_packed_input(definition):
    cut = EVENTS[EVENTS.pt > 0.5]
    assert get_jets_and_labels(ja.cluster(cut, definition)) == get_jets_and_labels(
        ja.cluster(cut.tolist(), definition)
    )


def test_result_is_independent_of_chunks_and_threads(definition):
    events = build_synthetic_events(120, 40)
    expected = ja.cluster(events, definition, threads=1)
    assert ja.cluster(events, definition, threads=3) == expected
    parts = [ja.cluster(events[start : start + 50], definition) for start in (0, 50, 100)]
    assert ak.concatenate([part.jets for part in parts]).tolist() == expected.jets.tolist()


def test_missing_event_gives_none(definition):
    jets, labels = get_jets_and_labels(ja.cluster(EVENTS, definition))
    jets[1] = labels[1] = None
    result = ja.cluster(EVENTS.mask[np.arange(6) != 1], definition)
    assert get_jets_and_labels(result) == (jets, labels)
    assert result.constituents[1] is None


def test_missing_particle_is_ignored(definition):
    present = ak.local_index(EVENTS) != 2
    result, without = (ja.cluster(a, definition) for a in (EVENTS.mask[present], EVENTS[present]))
    assert result.labels[:, 2].tolist() == [-1] * 6
    assert (result.jets.tolist(), result.labels[present].tolist()) == get_jets_and_labels(without)


def test_nesting_is_preserved(definition):
    flat, nested = (ja.cluster(a, definition) for a in (EVENTS, ak.unflatten(EVENTS, [2, 0, 4])))
    for name in ("jets", "labels", "constituents"):
        expected = ak.unflatten(getattr(flat, name), [2, 0, 4])
        assert getattr(nested, name).tolist() == expected.tolist()


def test_single_events_and_numpy_rows_are_accepted(definition):
    jets, labels = get_jets_and_labels(ja.cluster(EVENTS, definition))
    assert get_jets_and_labels(ja.cluster(EVENTS[0], definition)) == (jets[0], labels[0])
    assert get_jets_and_labels(ja.cluster(ROWS[0], definition)) == (jets[0], labels[0])
    assert get_jets_and_labels(ja.cluster(ROWS, definition)) == (jets, labels)


def test_zero_padding_is_ignored(definition):
    jets, labels = get_jets_and_labels(ja.cluster(EVENTS, definition))
    padded = np.stack([np.pad(rows, ((1, 44 - len(rows)), (0, 0))) for rows in ROWS])
    labels = [[-1, *event, *[-1] * (44 - len(event))] for event in labels]
    assert get_jets_and_labels(ja.cluster(padded, definition)) == (jets, labels)


def test_coordinate_systems_give_the_same_jets(definition):
    expected = ja.cluster(EVENTS, definition)
    for names in ("pt eta phi mass", "px py pz energy", "px py pz e", "pt rapidity phi mass"):
        unnamed = ak.zip({name: getattr(EVENTS, name) for name in names.split()})
        assert_close(ja.cluster(unnamed, definition), expected)


def test_missing_mass_means_massless(definition):
    fields = {"px": EVENTS.px, "py": EVENTS.py, "pz": EVENTS.pz}
    expected = ja.cluster(ak.zip({**fields, "E": EVENTS.p}), definition)
    assert_close(ja.cluster(ak.zip(fields), definition), expected)


def test_float32_and_integers_are_converted_first(definition):
    for narrow in (ROWS[0].astype(np.float32), (ROWS[0] * 1e5).astype(np.int32)):
        expected = get_jets_and_labels(ja.cluster(narrow.astype(np.float64), definition))
        assert get_jets_and_labels(ja.cluster(narrow, definition)) == expected
        assert (
            get_jets_and_labels(ja.cluster(convert_to_awkward([narrow])[0], definition)) == expected
        )


def test_empty_input_gives_the_usual_type(definition):
    usual = ja.cluster(EVENTS, definition)
    for events, expected in ((EVENTS[:0], []), (EVENTS[:2, :0], [[], []])):
        result = ja.cluster(events, definition)
        for name in ("jets", "labels", "constituents"):
            assert getattr(result, name).tolist() == expected
            assert getattr(result, name).type.content == getattr(usual, name).type.content


def test_single_particle_is_one_jet(definition):
    result = ja.cluster(np.array([[30.0, 40.0, 120.0, 130.0]]), definition)
    assert result.labels.tolist() == [0]
    np.testing.assert_allclose(convert_to_rows(result.jets), [[30, 40, 120, 130]])


def test_identical_particles_conserve_momentum(definition):
    result = ja.cluster(np.tile([3.0, 4.0, 12.0, 13.0], (10, 1)), definition)
    assert 1 <= len(result.jets) <= (get_requested_jet_count(definition) or 1)
    np.testing.assert_allclose(convert_to_rows(result.jets).sum(axis=0), [30, 40, 120, 130])


def test_event_smaller_than_n_jets_has_fewer_jets(definition):
    pair = build_massless_particles(50.0, [-1.0, 1.0], [0.0, 3.0])
    result = ja.cluster([ROWS[0], pair, ROWS[1]], definition)
    assert len(result.jets[1]) == 2
    assert result.jets[::2].tolist() == ja.cluster(ROWS[:2], definition).jets.tolist()


def test_particles_along_the_beam_join_no_pp_jet(definition):
    beam = np.array([[0, 0, 50, 50], [0, 0, -5, 5], [0, 0, 1, 9], [0, 0, 7, 6.999]])
    near = build_massless_particles(20.0, [0.1], 0.0)
    result = ja.cluster(np.concatenate([beam, near, ROWS[0]]), definition)
    assert np.isfinite(convert_to_rows(result.jets)).all()
    if definition.collider == "pp":
        assert not (set(result.labels[:4].tolist()) - {-1}) & set(result.labels[4:].tolist())


def test_extreme_magnitudes_give_finite_jets(definition):
    rng = np.random.default_rng(0)
    sizes = rng.choice([0, 5e-324, 1e-200, 1e-152, 1e-9, 1, 1, 1, 1e9, 1e48], (6, 400, 4))
    rows = sizes * rng.normal(size=sizes.shape).round(1)
    rows[..., 3] = abs(rows[..., 3]) + 5e-324
    result = ja.cluster(rows, definition, coordinates="px,py,pz,E")
    assert np.isfinite(convert_to_rows(ak.flatten(result.jets))).all()
    assert ak.all(result.labels < ak.num(result.jets))


def test_slightly_negative_masses_are_accepted(definition):
    fields = {"pt": EVENTS.pt, "eta": EVENTS.eta, "phi": EVENTS.phi}
    massless = ja.cluster(ak.zip(fields), definition)
    for fourth_coordinate in ({"E": EVENTS.p * (1 - 1e-9)}, {"mass": EVENTS.pt * -1e-6}):
        result = ja.cluster(ak.zip(fields | fourth_coordinate), definition)
        assert result.labels.tolist() == massless.labels.tolist()
        assert np.isfinite(convert_to_rows(ak.flatten(result.jets))).all()


def test_invalid_momenta_raise_or_are_skipped(definition):
    jets, labels = get_jets_and_labels(ja.cluster(EVENTS, definition))
    jets[2] = labels[2] = None
    for column, value in ((0, np.nan), (2, np.inf), (3, -1.0)):
        events = [rows.copy() for rows in ROWS]
        events[2][5, column] = value
        with pytest.raises(ValueError, match="event 2: particle 5"):
            ja.cluster(events, definition)
        result = ja.cluster(events, definition, invalid="skip")
        assert (get_jets_and_labels(result), result.n_skipped) == ((jets, labels), 1)


def test_jet_across_phi_pi_is_not_split(definition):
    if get_requested_jet_count(definition):
        definition = dataclasses.replace(definition, n_jets=1)
    result = ja.cluster(
        build_massless_particles([20.0, 30.0], 0.5, [np.pi - 0.02, 0.02 - np.pi]), definition
    )
    assert result.labels.tolist() == [0, 0]
    assert result.jets.px[0] == pytest.approx(-50, rel=1e-3)


def test_massive_jet_has_distinct_eta_and_rapidity(definition):
    jet = ja.cluster(np.array([[30.0, 40.0, 50.0, 100.0]]), definition).jets[0]
    assert (jet.eta, jet.rapidity) == pytest.approx((np.arcsinh(1), np.arctanh(0.5)))


def test_jets_are_ordered_and_match_their_constituents(definition):
    result = ja.cluster(ak.with_field(EVENTS, ak.local_index(EVENTS), "index"), definition)
    sort_keys = result.jets.pt if definition.collider == "pp" else result.jets.E
    assert ak.all(sort_keys[:, 1:] <= sort_keys[:, :-1])
    for labels, jets in zip(result.labels, result.constituents["index"].tolist(), strict=True):
        assert jets == [np.flatnonzero(labels == jet).tolist() for jet in range(len(jets))]
    if is_sum_of_constituents(definition):
        assert ak.all(ak.isclose(ak.sum(result.constituents.E, axis=-1), result.jets.E))


def test_invalid_arguments_raise_at_construction(definition):
    names = {field.name for field in dataclasses.fields(definition)}
    # Valencia's beta is an exponent of either sign.
    signed_names = {"beta"} if isinstance(definition, ja.Valencia) else set()
    for name in names & {"R", "beta", "n_jets"} - signed_names:
        for value in (0, -1, np.nan, "1"):
            with pytest.raises((ValueError, TypeError), match=name):
                dataclasses.replace(definition, **{name: value})
    with pytest.raises((ValueError, TypeError), match=r"n_jets|y_cut"):
        dataclasses.replace(definition, n_jets=2, y_cut=0.1)
    if "R" not in names:
        with pytest.raises(TypeError, match="'R'"):
            dataclasses.replace(definition, R=0.4)


def test_definitions_and_results_print_and_pickle(definition):
    assert eval(f"ja.{definition!r}") == definition
    result = ja.cluster(EVENTS, definition)
    assert pickle.loads(pickle.dumps(result)) == result
