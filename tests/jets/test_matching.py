import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import build_massless_particles, build_synthetic_events, convert_to_rows


def test_each_parton_gets_the_jet_nearest_in_angle():
    jets, partons = build_synthetic_events(5, 8, seed=1), build_synthetic_events(5, 4, seed=2)
    for event, matches in enumerate(ja.match(jets, partons)):
        for parton, matched in zip(partons[event], matches, strict=True):
            angles = np.array([parton.deltaangle(jet) for jet in jets[event]])
            assert matched.jet == angles.argmin()
            assert matched.delta == pytest.approx((1 - np.cos(angles.min())) / 2)
            assert matched.Delta == pytest.approx(1 - jets[event][matched.jet].Et / parton.Et)


def test_no_jets_give_none():
    jets = build_synthetic_events(2, 8)[:, :0]
    assert ja.match(jets, build_synthetic_events(2, 4)[:, :1]).delta.tolist() == [[None], [None]]


def test_one_event_and_a_result():
    rows = build_massless_particles(np.array([50.0, 20]), 0.0, np.array([0, 3]))
    matches = ja.match(ja.cluster(rows, ja.AntiKt(0.4)), rows[::-1] * 2)
    assert matches.tolist() == [{"jet": jet, "delta": 0, "Delta": 0.5} for jet in (1, 0)]


@pytest.mark.parametrize(
    "partons", [build_synthetic_events(3, 4), convert_to_rows(build_synthetic_events(1, 4)[0])]
)
def test_different_event_counts_raise_value_error(partons):
    with pytest.raises(ValueError, match="same events"):
        ja.match(build_synthetic_events(2, 8), partons)
