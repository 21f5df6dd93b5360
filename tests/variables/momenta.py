"""Test input shared by the event-shape tests and benchmarks."""

import numpy as np


def append_massless_energy(three_momenta):
    """Convert rows of (px, py, pz) to rows of (px, py, pz, E) with E = |p|."""
    return np.column_stack([three_momenta, np.linalg.norm(three_momenta, axis=1)])
