import itertools

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import build_massless_particles, build_synthetic_events, convert_to_rows


@pytest.fixture(scope="module")
def ww_events():
    return ja.generate("ee-ww", 100, seed=1).particles


def compute_reference_variables(particles, definition):
    """The 17 variables of one event, computed with the `vector` library's boosts and angles."""
    shapes, jets = ja.event_shapes(particles), ja.cluster(particles, definition).jets
    longitudinal = particles.to_Vector3D().dot(shapes.thrust_axis)
    pt = particles.to_Vector3D().cross(shapes.thrust_axis).mag
    y = abs(np.arctanh(longitudinal / particles.E))
    rest_frame_particles = particles.boostCM_of_p4(ak.sum(particles[None], axis=1)[0])
    energies, masses = sorted(jets.E, reverse=True), sorted(jets.mass, reverse=True)
    cosine = [[np.cos(jet.deltaangle(other)) for jet in jets] for other in jets]
    return {
        "T": shapes.thrust,
        "S": shapes.sphericity,
        "BAP": ja.event_shapes(rest_frame_particles).aplanarity,
        "Bed": min(
            sum(pt[hemisphere_mask]) / (2 * sum(particles.p[hemisphere_mask]))
            for hemisphere_mask in (longitudinal > 0, longitudinal < 0)
        ),
        "Mincos": min(
            cosine[i][j] + cosine[k][m] for i, j, k, m in itertools.permutations(range(4))
        ),
        **dict(zip(("MaxE", "Max3E", "Emin"), np.take(energies, [0, 2, 3]), strict=True)),
        **dict(zip(("MaxM", "Max3M", "Mmin"), np.take(masses, [0, 2, 3]), strict=True)),
        **{f"M{n}1": sum(y**n * pt) for n in range(1, 7)},
    }


@pytest.mark.parametrize("definition", [ja.Durham(n_jets=4), ja.Kt(1.0, n_jets=4)], ids=repr)
def test_variables_match_reference_formulas(definition):
    events = build_synthetic_events(3, 60)
    for event, actual in zip(events, ja.four_jet_variables(events, definition), strict=True):
        assert actual.tolist() == pytest.approx(
            compute_reference_variables(event, definition), rel=1e-7
        )


def test_extended_variables_reconstruct_w_masses(ww_events):
    variables = ja.four_jet_variables(ww_events, extended=True)
    assert len(variables.fields) == 30
    assert np.median(variables.WW_distance.tolist()) < 6
    assert np.median(variables.HZ_distance.tolist()) > 20
    assert variables.multiplicity.tolist() == ak.num(ww_events).tolist()
    assert variables.Evis.tolist() == pytest.approx(ak.sum(ww_events.E, axis=1).tolist())


def test_merge_scales_use_durham_for_any_definition(ww_events):
    variables = ja.four_jet_variables(ww_events, ja.Jade(n_jets=4), extended=True)
    history = ja.cluster(ww_events, ja.Durham(n_jets=2)).history
    assert variables.y34.tolist() == history.y_merge(3).tolist()
    assert variables.y45.tolist() == history.y_merge(4).tolist()


def test_kinematic_fit_corrects_jet_energy_scales():
    partons = ja.generate("ee-hz", 50, seed=1, settings={"Beams:eCM": 250}).partons
    rows = (
        convert_to_rows(ak.flatten(partons)).reshape(-1, 4, 4) * np.array([0.8, 1, 1, 0.9])[:, None]
    )
    fitted = ja.four_jet_variables(rows, extended=True, collision_energy=250)
    assert np.median(abs(fitted.HZ_mass1 - 125).tolist()) < 1


@pytest.mark.parametrize("energy", [170, 240, 500])
def test_jets_are_not_rescaled_without_collision_energy(energy):
    partons = ja.generate("ee-ww", 50, seed=1, settings={"Beams:eCM": energy}).partons
    variables = ja.four_jet_variables(partons, extended=True)
    assert np.median([variables.WW_mass1, variables.WW_mass2]) == pytest.approx(80.4, abs=1)


def test_kinematic_fit_preserves_coplanar_dijet_masses():
    angles = np.array([0.3, 1.5, 0.3 + np.pi, 1.5 + np.pi])
    rows = 75 * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(4), np.ones(4)])
    variables = ja.four_jet_variables(rows, extended=True, collision_energy=300)
    assert [variables.WW_mass1, variables.WW_mass2] == pytest.approx([150 * np.sin(0.6)] * 2)


def test_kinematic_fit_accepts_parallel_high_energy_jets():
    rows = np.tile([0, 3e12, 4e12, 5e12], (4, 1))
    assert ja.four_jet_variables(rows, extended=True, collision_energy=300).WW_mass1 is not None


def test_undefined_variables_are_none():
    rows = build_massless_particles([9, 8, 7, 6, 5], [0, 0.5, -1, 1, 2], [0, 3, 1, -2, 2])
    events = [rows[:n] for n in (0, 3, 4, 5)]
    empty, three, four, five = ja.four_jet_variables(events, extended=True).tolist()
    assert {name for name, value in empty.items() if value is not None} == {"Evis", "multiplicity"}
    assert three["T"] > 0
    assert [three[name] for name in ("Mincos", "MaxE", "Mmin", "WW_mass1", "y34")] == [None] * 5
    assert [name for name, value in four.items() if value is None] == ["y45"]
    assert None not in five.values()
    assert len(ja.four_jet_variables(build_synthetic_events(1, 5)[:0], extended=True)) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"definition": ja.Durham(n_jets=3)}, "n_jets=4"),
        ({"definition": ja.Cone()}, "n_jets=4"),
        ({"collision_energy": 0}, "collision_energy must be above 0"),
    ],
)
def test_invalid_arguments_raise_value_error(options, message):
    with pytest.raises(ValueError, match=message):
        ja.four_jet_variables(build_synthetic_events(1, 10), **options)
