"""The constituents, splittings and parameters of groomed jets."""

import dataclasses
import pickle

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import build_massless_particles, build_synthetic_events, convert_to_rows

EACH_GROOMER = pytest.mark.parametrize(
    "groomer", [ja.SoftDrop(beta=1), ja.Trimming(), ja.Pruning()], ids=repr
)
EVENTS = build_synthetic_events(5, 200)
EVENTS = ak.with_field(EVENTS, ak.local_index(EVENTS), "index")


@EACH_GROOMER
def test_constituents_keep_their_fields_and_sum_to_the_jet(groomer):
    weights = (EVENTS["index"] % 3) / 2
    result = ja.cluster(EVENTS, ja.AntiKt(0.8, min_pt=20), particle_weight=weights)
    groomed = ja.groom_jets(ja.groom_jets(result, ja.SoftDrop(0.02, beta=2)), groomer)
    constituents = groomed.constituents
    assert 0 < ak.count(constituents.E) < ak.count(result.constituents.E)
    for name in ("px", "py", "pz", "E"):
        assert ak.all(ak.isclose(ak.sum(constituents[name], axis=-1), groomed.jets[name]))
    particles = ak.flatten(constituents, axis=2)
    assert particles.E.tolist() == (EVENTS.E * weights)[particles["index"]].tolist()


@EACH_GROOMER
def test_soft_wide_particle_is_removed(groomer):
    rows = build_massless_particles([70.0, 1.0, 30.0], [0.0, 0.7, 0.3], 1.0)
    groomed = ja.groom_jets(rows, groomer)
    np.testing.assert_array_equal(convert_to_rows(groomed.constituents), rows[[0, 2]])
    assert groomed.jets.mass == pytest.approx(np.sqrt(2 * 70 * 30 * (np.cosh(0.3) - 1)))


def test_zg_and_rg_are_none_if_no_splitting_passes():
    jets = [build_massless_particles([70.0, pt], [0.0, 0.3], 1.0) for pt in (30.0, 1.0)]
    groomed = ja.groom_jets([*jets, jets[0][:1], jets[0][:0]], ja.SoftDrop())
    assert groomed.zg.tolist() == [pytest.approx(0.3), None, None, None]
    assert groomed.rg.tolist() == [pytest.approx(0.3), None, None, None]
    assert ak.num(groomed.constituents).tolist() == [2, 1, 1, 0]
    assert ja.groom_jets(jets[1], ja.SoftDrop()).zg is None


def test_trimming_can_remove_every_constituent():
    rows = build_massless_particles(10.0, [0.0, 0.5], 1.0)
    groomed = ja.groom_jets([rows], ja.Trimming(min_pt_fraction=0.6))
    assert (groomed.constituents.tolist(), groomed.jets.E.tolist()) == ([[]], [0])


@EACH_GROOMER
def test_invalid_arguments_raise_at_construction(groomer):
    for field in dataclasses.fields(groomer):
        for value in (np.nan, "1") if field.name == "beta" else (np.nan, "1", -1):
            with pytest.raises((ValueError, TypeError), match=field.name):
                dataclasses.replace(groomer, **{field.name: value})


def test_groomer_must_be_an_instance():
    with pytest.raises(TypeError, match="groomer must be"):
        ja.groom_jets(EVENTS, ja.SoftDrop)


@EACH_GROOMER
def test_groomers_and_results_print_and_pickle(groomer):
    assert eval(f"ja.{groomer!r}") == groomer
    groomed = ja.groom_jets(EVENTS, groomer)
    assert repr(groomed).startswith(f"<5 jets with {ak.count(groomed.constituents.E)} of ")
    restored = pickle.loads(pickle.dumps(groomed))
    assert restored.constituents.tolist() == groomed.constituents.tolist()


def test_area_subtraction_does_not_apply_to_groomed_jets():
    events = build_synthetic_events(2, 2000)
    result = ja.cluster(events, ja.AntiKt(0.8, min_pt=100), pileup=ja.AreaMedian(4))
    jets = ja.groom_jets(result, ja.SoftDrop(z_cut=0)).jets
    assert ak.all(ak.isclose(jets.E, ak.sum(result.constituents.E, axis=-1)))
    assert ak.min(jets.pt - result.jets.pt) > 1
