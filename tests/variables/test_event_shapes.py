import itertools
import re

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import jetanneal as ja
from tests.support.events import build_synthetic_event, build_synthetic_events, convert_to_rows
from tests.variables.momenta import append_massless_energy
from tests.variables.pythia_oracle import compute_pythia_shapes


def compute_brute_force_thrust(p):
    signs = np.array(list(itertools.product([-1, 1], repeat=len(p))))
    return np.linalg.norm(signs @ p, axis=1).max()


@pytest.fixture(scope="module")
def z_pole_events():
    return ja.generate("z-pole", 1500, seed=1).particles


def test_shapes_match_pythia(z_pole_events):
    events = [
        convert_to_rows(event) for event in (*z_pole_events[:150], *build_synthetic_events(30, 100))
    ]
    events += [append_massless_energy(p) for p in np.random.default_rng(0).normal(size=(20, 90, 3))]
    actual, expected = ja.event_shapes(events), ak.Array(list(compute_pythia_shapes(events)))
    for name in expected.fields:
        np.testing.assert_allclose(actual[name].to_numpy(), expected[name], rtol=0, atol=1e-9)


@given(
    seed=st.integers(0, 2**32),
    particle_count=st.integers(1, 12),
    dimensions=st.integers(1, 3),
    on_lattice=st.booleans(),
    is_rotated=st.booleans(),
)
def test_thrust_and_major_equal_brute_force(
    seed, particle_count, dimensions, on_lattice, is_rotated
):
    rng = np.random.default_rng(seed)
    p = (
        rng.choice([-2.0, -1, 0, 1, 2], (particle_count, 3))
        if on_lattice
        else rng.standard_cauchy((particle_count, 3))
    )
    p[0, 0], p[:, dimensions:] = 1, 0
    p = Rotation.random(random_state=rng).apply(p) if is_rotated else p[:, rng.permutation(3)]
    shapes, total = ja.event_shapes(append_massless_energy(p)), np.linalg.norm(p, axis=1).sum()
    axis = np.array([*shapes.thrust_axis.tolist().values()])
    assert shapes.thrust == pytest.approx(compute_brute_force_thrust(p) / total, abs=1e-12)
    assert shapes.thrust == pytest.approx(abs(p @ axis).sum() / total, abs=1e-12)
    transverse = p - np.outer(p @ axis, axis)
    assert shapes.thrust_major == pytest.approx(
        compute_brute_force_thrust(transverse) / total, abs=1e-12
    )


def test_thrust_bounds_sampled_directions_in_large_isotropic_event():
    rng = np.random.default_rng(1)
    p, directions = rng.normal(size=(5000, 3)), rng.normal(size=(2000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    sampled = abs(directions @ p.T).sum(axis=1).max() / np.linalg.norm(p, axis=1).sum()
    assert sampled <= ja.event_shapes(append_massless_energy(p)).thrust < sampled + 1e-3


def test_hemisphere_shapes_match_reference_formulas():
    rows = build_synthetic_event(np.random.default_rng(2), 50)
    shapes = ja.event_shapes(rows)
    p, axis = rows[:, :3], np.array([*shapes.thrust_axis.tolist().values()])
    hemisphere_masks = [p @ axis > 0, p @ axis < 0]
    broadenings = [
        np.linalg.norm(np.cross(p[mask], axis), axis=1).sum() for mask in hemisphere_masks
    ]
    broadenings = np.sort(broadenings) / (2 * np.linalg.norm(p, axis=1).sum())
    masses = np.sort([rows[mask].sum(axis=0) ** 2 @ [-1, -1, -1, 1] for mask in hemisphere_masks])
    assert [shapes.narrow_broadening, shapes.wide_broadening] == pytest.approx(broadenings)
    assert shapes.total_broadening == pytest.approx(broadenings.sum())
    expected = masses / rows[:, 3].sum() ** 2
    assert [shapes.light_jet_mass, shapes.heavy_jet_mass] == pytest.approx(expected)


def test_undefined_shapes_are_none():
    at_rest, invalid_event = np.array([[0.0, 0, 0, 1]]), np.full((1, 4), np.nan)
    empty, zero_momentum, skipped = ja.event_shapes(
        [at_rest[:0], at_rest, invalid_event], invalid="skip"
    )
    assert set(empty.tolist().values()) == {None}
    assert (zero_momentum.thrust, zero_momentum.thrust_axis, zero_momentum.sphericity) == (
        None,
        None,
        None,
    )
    assert skipped is None
    assert len(ja.event_shapes(build_synthetic_events(1, 5)[:0]).thrust) == 0


def test_shapes_are_independent_of_nesting_and_threads():
    events = build_synthetic_events(200, 40)
    nested = ja.event_shapes(ak.unflatten(events, [150, 0, 50]), threads=3)
    assert ak.flatten(nested).tolist() == ja.event_shapes(events, threads=1).tolist()


ALEPH_TABLES = {
    "thrust": 54,
    "heavy_jet_mass": 62,
    "total_broadening": 70,
    "wide_broadening": 78,
    "c_parameter": 86,
    "thrust_major": 94,
    "thrust_minor": 102,
    "aplanarity": 118,
    "sphericity": 141,
}


@pytest.mark.parametrize("name", ALEPH_TABLES)
def test_z_pole_means_match_aleph_data(reference_data, z_pole_events, name):
    text = (reference_data / "measured/ALEPH_2004_S5765862.yoda").read_text()
    table = re.search(rf"d{ALEPH_TABLES[name]}-x01-y01\n.*?# xval.*?\n(.*?)END", text, re.DOTALL)
    centres, lower_widths, upper_widths, density = np.loadtxt(table[1].splitlines()).T[:4]
    values = np.exp(centres) if name == "thrust_minor" else centres
    measured = np.average(values, weights=density * (lower_widths + upper_widths))
    actual = ak.mean(ja.event_shapes(z_pole_events)[name])
    assert actual == pytest.approx(measured, rel=0.1)
    if name == "thrust":
        assert 1 - actual == pytest.approx(1 - measured, rel=0.1)
