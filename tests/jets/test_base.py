import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from tests.support.events import build_synthetic_events, convert_to_awkward, convert_to_rows

EVENTS = build_synthetic_events(4, 60)


@pytest.mark.parametrize(
    "particles",
    [EVENTS, EVENTS[0], EVENTS.mask[np.arange(4) != 1], ak.unflatten(EVENTS, [3, 0, 1])],
    ids=["events", "single event", "missing event", "nested"],
)
def test_constituent_batch_has_one_event_for_each_jet(particles):
    result = ja.cluster(particles, ja.AntiKt(0.4, min_pt=3))
    batch, indices = result.build_constituent_batch()
    assert batch.wrap_particle_values(batch.momenta.E, 0).tolist() == result.constituents.E.tolist()
    assert result.batch.gather_records(indices).E.tolist() == batch.momenta.E.tolist()


def test_to_numpy_gives_the_jets_as_padded_rows():
    definition, events = ja.AntiKt(0.4, min_pt=3), [convert_to_rows(event) for event in EVENTS]
    expected = [convert_to_rows(jets) for jets in ja.cluster(EVENTS, definition).jets]
    np.testing.assert_array_equal(ja.cluster(events[0], definition).to_numpy(), expected[0])
    events[2][0, 0] = np.nan
    assert ja.cluster(events[2], definition, invalid="skip").to_numpy() is None
    particles = ak.mask(convert_to_awkward(events), [False, True, True, True])
    expected[0] = expected[2] = np.empty((0, 4))
    padded = ja.cluster(particles, definition, invalid="skip").to_numpy()
    assert padded.shape == (4, max(len(expected[1]), len(expected[3])), 4)
    for rows, jets in zip(padded, expected, strict=True):
        np.testing.assert_array_equal(rows, np.pad(jets, ((0, len(rows) - len(jets)), (0, 0))))
    assert ja.cluster(EVENTS[:0], definition).to_numpy().shape == (0, 0, 4)
    with pytest.raises(ValueError, match="flat list of events"):
        ja.cluster(ak.unflatten(EVENTS, 2), definition).to_numpy()


def test_count_beyond_int64_raises_value_error():
    with pytest.raises(ValueError, match="n_jets must be at most"):
        ja.Durham(n_jets=10**30)
