"""The Lund-plane density is normalised per jet and per unit area."""

import awkward as ak
import numpy as np
import pytest
from matplotlib.figure import Figure

import jetanneal as ja
from jetanneal.plot.lund_plane import draw_lund_plane
from tests.support.events import build_massless_particles, convert_to_awkward

PAIR = build_massless_particles([70.0, 30.0], [0.0, 0.3], [1.0, 1.4])
JETS = ak.mask(convert_to_awkward([PAIR, PAIR[:1], PAIR[[0, 0]], PAIR, PAIR]), np.arange(5) != 3)


def compute_density(splittings, **options):
    """The splitting of `PAIR` lies in the second of two bins, whose area is 6."""
    ax = draw_lund_plane(splittings, ([0, 2], [-1, 1, 4]), ax=Figure().subplots(), **options)
    return ax.collections[0].get_array().ravel().tolist()


def test_density_counts_each_jet_that_is_not_none():
    splittings = ja.compute_lund_plane(JETS)
    assert compute_density(splittings) == [None, pytest.approx(2 / 4 / 6)]
    assert compute_density(splittings[0]) == [None, pytest.approx(1 / 6)]


def test_event_weights_apply_to_each_jet():
    splittings = ja.compute_lund_plane(ak.unflatten(JETS, [4, 0, 1]))
    density = compute_density(splittings, weights=np.array([1, 100, 5]))
    assert density == [None, pytest.approx(6 / 8 / 6)]


def test_other_input_is_rejected():
    with pytest.raises(TypeError, match="compute_lund_plane"):
        draw_lund_plane(JETS)
