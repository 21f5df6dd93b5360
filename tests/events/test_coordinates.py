"""The conversion to px, py, pz and E, against NumPy's functions."""

import itertools

import numpy as np
import pytest

from jetanneal.events.coordinates import convert_to_cartesian

SYSTEMS = itertools.product(
    [("px", "py"), ("pt", "phi")],
    [("pz",), ("eta",), ("theta",), ("rapidity",)],
    [("E",), ("mass",), ()],
)


def convert_columns(**columns):
    return np.array(convert_to_cartesian(columns, lambda name: np.atleast_1d(columns[name])))


@pytest.mark.parametrize("names", [sum(system, ()) for system in SYSTEMS], ids="-".join)
def test_every_system_gives_the_same_momenta(names):
    rng = np.random.default_rng(0)
    pt, phi, eta = 10 ** rng.uniform(-3, 3, 1001), *rng.uniform(-7, 7, (2, 1001))
    mass = pt * rng.random(1001) * bool({"E", "mass"} & set(names))
    known = {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt * np.sinh(eta)}
    known["E"] = np.hypot(pt * np.cosh(eta), mass)
    expected = np.array(list(known.values()))
    known |= {"pt": pt, "phi": phi, "eta": eta, "mass": mass, "theta": np.arctan2(pt, known["pz"])}
    known["rapidity"] = np.arcsinh(known["pz"] / np.hypot(pt, mass))
    actual = convert_columns(**{name: known[name] for name in names})
    np.testing.assert_allclose(actual / known["E"], expected / known["E"], rtol=0, atol=3e-13)


def test_the_functions_equal_numpys_to_rounding():
    rng = np.random.default_rng(1)
    x = rng.choice([-1, 1], 100_000) * 10 ** rng.uniform(-12, 2, 100_000)
    px, py, pz, _ = convert_columns(pt=np.ones_like(x), phi=x, eta=x)
    rounding = 3e-16 * (2 + abs(x))
    assert np.all(np.hypot(px - np.cos(x), py - np.sin(x)) < rounding)
    assert np.all(abs(pz / np.sinh(x) - 1) < rounding)


def test_a_particle_does_not_depend_on_its_index_in_the_array():
    columns = dict(zip(("pt", "eta", "phi"), np.random.default_rng(2).random((3, 30)), strict=True))
    expected = convert_columns(**columns)
    for start in range(31):
        part = convert_columns(**{name: values[start:] for name, values in columns.items()})
        assert np.array_equal(part, expected[:, start:])


@pytest.mark.parametrize("name", ["pt", "phi", "eta", "mass"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_nonfinite_coordinate_gives_nonfinite_momentum(name, value):
    assert not np.isfinite(
        convert_columns(**{"pt": 1, "phi": 1, "eta": 1, "mass": 1, name: value})
    ).all()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"pt": 0, "phi": 0, "eta": 999.9}, [0, 0, 0, 0]),
        ({"pt": 0, "phi": 0, "eta": np.nan, "mass": 2}, [0, 0, 0, 2]),
        ({"pt": 0, "phi": 0, "rapidity": -1e5, "E": 3}, [0, 0, -3, 3]),
        ({"pt": 3 * np.sin(np.pi), "phi": 0, "theta": np.pi}, [0, 0, -3, 3]),
        ({"pt": 5, "phi": np.pi, "eta": 0, "mass": -3}, [-5, 0, 0, 4]),
        ({"pt": 5, "phi": 0, "eta": 0, "mass": -6}, [5, 0, 0, 0]),
    ],
)
def test_degenerate_particles_are_converted(columns, expected):
    np.testing.assert_allclose(convert_columns(**columns)[:, 0], expected, rtol=0, atol=4e-15)


def test_any_azimuth_keeps_the_pt():
    px, py, _, _ = convert_columns(pt=np.ones(300), phi=10.0 ** np.arange(300), eta=np.zeros(300))
    np.testing.assert_allclose(np.hypot(px, py), 1, rtol=1e-14)
