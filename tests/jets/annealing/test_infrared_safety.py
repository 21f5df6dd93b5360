import pytest

import jetanneal as ja
from tests.jets.annealing.transformations import add_soft_particles, compute_stable_fraction


@pytest.mark.parametrize("assignment", ["hard", "soft"])
def test_soft_particles_turn_no_empty_cluster_into_a_jet(assignment):
    definition = ja.Annealing(10, threshold=2, assignment=assignment)
    events = ja.sample_events()[[*range(100)] * 4]
    assert compute_stable_fraction(events, definition, add_soft_particles) == 1
