"""Column meanings, particle weights, and the less common containers."""

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from jetanneal.errors import EventError, SchemaError
from tests.support.events import build_synthetic_events, convert_to_rows

DEFINITION = ja.AntiKt(0.4)
EVENTS = build_synthetic_events(5, 60)
EVENT = EVENTS[0]
EXPECTED = ja.cluster(EVENTS, DEFINITION)
WEIGHTS = ak.unflatten(
    np.random.default_rng(0).uniform(-0.5, 1, ak.count(EVENTS.E)).clip(0), ak.num(EVENTS)
)


def assert_same_jets(actual, expected):
    assert actual.labels.tolist() == expected.labels.tolist()
    for name in ("px", "py", "pz", "E"):
        np.testing.assert_allclose(ak.ravel(actual.jets[name]), ak.ravel(expected.jets[name]), 1e-9)


def stack_columns(event, names):
    aliases = {"y": "rapidity", "_": "eta"}
    return np.column_stack([getattr(event, aliases.get(name, name)) for name in names.split(",")])


@pytest.mark.parametrize("names", ["E,px,py,pz", "pt,eta,phi,m", "pt,eta,phi,E", "px,py,pz,m"])
@pytest.mark.parametrize("invalid", ["raise", "skip"])
@pytest.mark.parametrize("min_pt", [0, 5])
def test_other_column_order_raises_without_coordinates(names, invalid, min_pt):
    for event in EVENTS[EVENTS.pt > min_pt]:
        with pytest.raises(SchemaError, match="coordinates="):
            ja.cluster(stack_columns(event, names), DEFINITION, invalid=invalid)


def test_pdg_id_is_not_taken_for_an_energy():
    pdg_ids = np.resize([211, -211, 22, 130], len(EVENT))
    rows = np.column_stack([stack_columns(EVENT, "pt,y,phi"), pdg_ids])
    with pytest.raises(SchemaError, match="coordinates="):
        ja.cluster(rows, DEFINITION, invalid="skip")
    constituents = ja.cluster(rows, ja.Durham(n_jets=1), coordinates="pt,y,phi,id").constituents[0]
    assert constituents.pdg_id.tolist() == pdg_ids.tolist()
    np.testing.assert_allclose(constituents.eta, EVENT.rapidity)


def test_particles_and_massive_jets_pass_the_column_check():
    for momenta in [*EVENTS, *ja.cluster(EVENTS, ja.Kt(1.0)).jets, *EXPECTED.constituents[:, 0]]:
        jets = ja.cluster(convert_to_rows(momenta).astype(np.float32), DEFINITION).jets
        assert ak.sum(jets.E) == pytest.approx(ak.sum(momenta.E), rel=1e-6)


@pytest.mark.parametrize("names", ["E,px,py,pz", "pt,y,phi,m", "_,pt,eta,phi,E,_"])
@pytest.mark.parametrize("container", [list, ak.Array])
def test_coordinates_name_the_columns(names, container):
    rows = container([stack_columns(event, names) for event in EVENTS])
    assert_same_jets(ja.cluster(rows, DEFINITION, coordinates=names), EXPECTED)


@pytest.mark.parametrize("names", ["px,py,pz,En", "px,py,E,_", "px,py,pz", "px,py,pz,pz"])
def test_invalid_coordinates_raise(names):
    with pytest.raises(SchemaError, match="coordinates="):
        ja.cluster(convert_to_rows(EVENT), DEFINITION, coordinates=names)


def test_geometric_names_are_coordinates_only_in_vector_records():
    fields = {"px": [3.0], "py": [0.0], "pz": [4.0]}
    for extra_field in ({"t": [13.0]}, {"tau": [12.0]}):
        vectors = ak.zip(fields | extra_field, with_name="Momentum4D")
        assert ja.cluster(vectors, DEFINITION).jets.E.tolist() == [13]
        assert ja.cluster(ak.zip(fields | extra_field), DEFINITION).jets.E.tolist() == [5]


@pytest.mark.parametrize("names", ["Px Py Pz E", "PT Eta Phi Mass", "px py pz E mass pt"])
def test_constituents_are_vectors_and_keep_every_field(names):
    fields = {name: getattr(EVENTS, name.lower()) for name in names.split()}
    constituents = ja.cluster(ak.zip(fields | {"tau": EVENTS.E * 7}), DEFINITION).constituents
    for name in ("pt", "eta", "E"):
        expected = getattr(EXPECTED.constituents, name)
        np.testing.assert_allclose(ak.ravel(getattr(constituents, name)), ak.ravel(expected))
    assert constituents.tau_input.tolist() == (EXPECTED.constituents.E * 7).tolist()


def test_union_of_collections_is_accepted():
    tracks = ak.with_field(EVENTS[:, :10], 1, "charge")
    towers = ak.zip({name: getattr(EVENTS[:, 10:], name) for name in ("pt", "eta", "phi", "E")})
    result = ja.cluster(ak.concatenate([tracks, towers], axis=1), DEFINITION)
    assert_same_jets(result, EXPECTED)
    assert ak.sum(result.constituents.charge) == 10 * len(EVENTS)
    assert ak.sum(result.constituents.pt) == pytest.approx(ak.sum(EVENTS.pt))


def test_masked_rows_are_padding():
    rows = np.ma.masked_array(convert_to_rows(EVENT))
    rows[0], rows[1, 2] = np.ma.masked, np.ma.masked
    result, expected = ja.cluster(rows, DEFINITION), ja.cluster(EVENT[2:], DEFINITION)
    assert result.jets.tolist() == expected.jets.tolist()
    assert result.labels.tolist() == [-1, -1, *expected.labels.tolist()]


def test_dlpack_tensors_are_accepted():
    class Tensor:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    tensors = [Tensor(convert_to_rows(event)) for event in EVENTS]
    assert ja.cluster(tensors, DEFINITION) == EXPECTED
    assert ja.cluster(tensors[0], DEFINITION) == ja.cluster(EVENT, DEFINITION)


@pytest.mark.parametrize(
    ("particle", "message"),
    [({"pt": -3, "eta": 0, "phi": 0}, "negative"), ({"pt": 3, "eta": 0, "phi": 0, "E": 0}, "of 0")],
)
def test_negative_pt_and_unfilled_energy_raise(particle, message):
    with pytest.raises(EventError, match=f"event 1: particle 0 .*{message}"):
        ja.cluster(ak.Array([[], [particle]]), DEFINITION)


@pytest.mark.parametrize("names", ["px py pz E", "pt eta phi mass"])
@pytest.mark.parametrize("particle_weight", ["puppiWeight", WEIGHTS], ids=["field", "array"])
def test_particle_weight_scales_the_momenta(names, particle_weight):
    fields = {name: getattr(EVENTS, name) for name in names.split()}
    particles = ak.mask(ak.zip(fields | {"puppiWeight": WEIGHTS}), np.arange(5) != 2)
    result = ja.cluster(particles, DEFINITION, particle_weight=particle_weight)
    assert_same_jets(result, ja.cluster(ak.mask(EVENTS * WEIGHTS, np.arange(5) != 2), DEFINITION))
    sums = ak.sum(result.constituents.pz, axis=-1)
    np.testing.assert_allclose(ak.ravel(sums), ak.ravel(result.jets.pz))
    assert result.constituents.particle_weight.tolist() == result.constituents.puppiWeight.tolist()


def test_invalid_particle_weights_raise_or_are_skipped():
    weights = ak.where((ak.local_index(WEIGHTS) == 3) & (np.arange(5) == 1), np.nan, WEIGHTS)
    with pytest.raises(EventError, match="event 1: particle 3 has particle_weight nan"):
        ja.cluster(EVENTS, DEFINITION, particle_weight=weights)
    result = ja.cluster(EVENTS, DEFINITION, particle_weight=weights, invalid="skip")
    assert ak.is_none(result.jets).tolist() == [False, True, False, False, False]
    for particle_weight in ("missing", WEIGHTS[:, 1:], np.ones(5)):
        with pytest.raises(ValueError, match="particle_weight"):
            ja.cluster(EVENTS, DEFINITION, particle_weight=particle_weight)


def test_typetracer_gives_the_type_and_touches_only_the_momenta():
    particles = ak.with_field(EVENTS, 1, "charge")
    form = ak.forms.from_dict(ak.to_buffers(particles)[0].to_dict())
    typetracer, report = ak.typetracer.typetracer_with_report(form, highlevel=True)
    result, expected = ja.cluster(typetracer, DEFINITION), ja.cluster(particles, DEFINITION)
    charge_key = form.content.content("charge").form_key
    assert result.jets.type.content == expected.jets.type.content
    assert ak.backend(result.jets) == "typetracer"
    assert form.content.content("px").form_key in report.data_touched
    assert charge_key not in report.data_touched
    assert result.constituents.type.content == expected.constituents.type.content
    assert charge_key in report.data_touched
