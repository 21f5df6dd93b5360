"""The kinematic, grooming and substructure columns, with one value for each jet.

The substructure package is imported on use, so that plain clustering starts faster.
"""

from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.events.momenta import Momenta
from jetanneal.io.schema import Columns
from jetanneal.jobs.processors import fill_missing_values

# In GeV. It keeps eta and log(pT) finite for a momentum along the beam, also in float32.
MIN_PT = 1e-15


def flatten_jet_values(values: ak.Array) -> Any:
    """Values of type events * jets as one NumPy array, with NaN for None."""
    return fill_missing_values(ak.flatten(values, axis=1))


def compute_polar_columns(momenta: Momenta) -> dict[str, Float64Array]:
    """pt, eta, phi and mass. A spacelike momentum has a negative mass, as in vector and FastJet."""
    px, py, pz, energy = momenta
    pt = np.hypot(px, py)
    mass_squared = (energy - pz) * (energy + pz) - pt**2
    return {
        "pt": pt,
        "eta": np.arcsinh(pz / np.maximum(pt, MIN_PT)),
        "phi": np.arctan2(py, px),
        "mass": np.copysign(np.sqrt(abs(mass_squared)), mass_squared),
    }


def compute_groomed_columns(groomed_jets: Any) -> Columns:
    """The polar momentum of each of `groomed_jets` and, for soft drop, zg and rg."""
    momenta = Momenta.from_matrix(groomed_jets.momentum_rows.T)
    columns = {f"groomed_{name}": values for name, values in compute_polar_columns(momenta).items()}
    for name in ("zg", "rg"):
        if hasattr(groomed_jets, name):
            columns[name] = flatten_jet_values(getattr(groomed_jets, name))
    return columns


def compute_substructure_columns(
    jets: Any, beta: float, radius: float, axes: Any, threads: int | None
) -> Columns:
    """The N-subjettiness, its ratios, and the energy correlators of the result `jets`."""
    from jetanneal.substructure.energy_correlators import compute_energy_correlators
    from jetanneal.substructure.n_subjettiness import compute_n_subjettiness

    taus = compute_n_subjettiness(jets, beta, radius, axes, threads=threads)
    columns = {name: flatten_jet_values(taus[name]) for name in taus.fields}
    for n in (2, 3):
        numerator, denominator = columns[f"tau{n}"], columns[f"tau{n - 1}"]
        columns[f"tau{n}{n - 1}"] = numerator / np.where(denominator > 0, denominator, np.nan)
    correlators = compute_energy_correlators(jets, beta, threads=threads)
    return columns | {name: flatten_jet_values(correlators[name]) for name in correlators.fields}
