"""Whether generator text has a final state is decided for the file, not for an event range."""

import awkward as ak
import pytest

import jetanneal as ja
from jetanneal.errors import SchemaError

RANGES = [{}, {"stop": 1}, {"start": 1, "stop": 2}, {"start": 1}]


def write_hepmc(path, statuses):
    events = (
        f"E {index} 0 1\nU GEV MM\nP 1 0 22 3 0 4 5 0 {status}\n"
        for index, status in enumerate(statuses)
    )
    header = "HepMC::Version 3.02.05\nHepMC::Asciiv3-START_EVENT_LISTING\n"
    path.write_text(f"{header}{''.join(events)}HepMC::Asciiv3-END_EVENT_LISTING\n")
    return path


@pytest.mark.parametrize("event_range", RANGES, ids=str)
def test_file_without_final_state_raises_for_any_range(tmp_path, event_range):
    with pytest.raises(SchemaError, match="no particle has status 1"):
        ja.read(write_hepmc(tmp_path / "events.hepmc3", [2, 2, 2]), **event_range)


@pytest.mark.parametrize("event_range", RANGES, ids=str)
def test_empty_events_are_read_if_another_has_a_final_state(tmp_path, event_range):
    particles = ja.read(write_hepmc(tmp_path / "events.hepmc3", [2, 2, 1]), **event_range)
    expected = [0, 0, 1][event_range.get("start") : event_range.get("stop")]
    assert ak.num(particles).tolist() == expected
