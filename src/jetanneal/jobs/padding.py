"""The constituents of each jet as padded arrays, the input of machine-learning models."""

from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from jetanneal.array_types import Float64Array
from jetanneal.events.momenta import Momenta
from jetanneal.events.nesting import compute_offsets
from jetanneal.io.schema import Columns
from jetanneal.jobs.jet_columns import MIN_PT, compute_polar_columns
from jetanneal.validation import require_count, require_number

DEFAULT_MAX_CONSTITUENTS = 128
# Far above the multiplicity of any jet.
_MAX_CONSTITUENTS = 100_000


def pad_constituents(jets: Any, max_constituents: int = DEFAULT_MAX_CONSTITUENTS) -> Columns:
    """Arrange the constituents of all jets as `export_jets` writes them.

    Args:
        jets: A result of `cluster` or of `groom_jets`.
        max_constituents: The number of constituents of highest pT that are kept for each jet.

    Returns:
        NumPy arrays of shape (jet, `max_constituents`): `mask`, and `constituent_NAME` for the
        momentum, the features relative to the jet, and each other numeric field. The padding is
        0. Jets are in the order of `ak.flatten(jets.jets)`.

    Raises:
        ValueError: `max_constituents` is out of range.
    """
    require_max_constituents(max_constituents)
    constituents = jets.constituents
    while constituents.ndim > 2:
        constituents = ak.flatten(constituents, axis=1)
    momenta = Momenta.from_columns(*(_flatten_values(jets.jets[name]) for name in Momenta._fields))
    axes = compute_polar_columns(momenta) | {"E": momenta.E}
    return build_padded_columns(ak.drop_none(constituents, axis=0), axes, max_constituents)


def require_max_constituents(max_constituents: int) -> None:
    require_count("max_constituents", max_constituents)
    require_number("max_constituents", max_constituents, at_most=_MAX_CONSTITUENTS)


def build_padded_columns(constituents: ak.Array, axes: Columns, max_constituents: int) -> Columns:
    """Pad `constituents` of type jets * particles. `axes` has each jet's pt, eta, phi and E."""
    counts = np.asarray(ak.num(constituents, axis=1))
    particles = ak.flatten(constituents, axis=1)
    momenta = Momenta.from_columns(*(getattr(particles, name) for name in Momenta._fields))
    pt_squared = ak.unflatten(momenta.px**2 + momenta.py**2, counts)
    order = ak.argsort(pt_squared, axis=1, ascending=False, stable=True)[:, :max_constituents]
    jet_indices = np.repeat(np.arange(len(counts)), np.minimum(counts, max_constituents))
    indices = _flatten_values(order).astype(np.int64) + compute_offsets(counts)[jet_indices]

    jet_axes = {name: axes[name][jet_indices] for name in ("pt", "eta", "phi", "E")}
    features: Columns = _compute_features(momenta.select_rows(indices), jet_axes)
    for name in particles.fields:
        if name not in features and particles[name].ndim == 1 and not particles[name].fields:
            features[name] = np.ma.filled(ak.to_numpy(particles[name]), 0)[indices]

    mask = np.arange(max_constituents) < counts[:, np.newaxis]
    slot_indices = np.flatnonzero(mask)
    columns: Columns = {"mask": mask}
    for name, values in features.items():
        if values.dtype.kind in "biuf":
            padded = np.zeros(mask.shape, np.float32 if values.dtype.kind == "f" else values.dtype)
            padded.reshape(-1)[slot_indices] = values
            columns[f"constituent_{name}"] = padded
    return columns


def _compute_features(momenta: Momenta, jet_axes: Columns) -> dict[str, Float64Array]:
    """The inputs of ParticleNet and its relatives. `jet_axes` has one row for each particle."""
    polar = compute_polar_columns(momenta)
    delta_eta = polar["eta"] - jet_axes["eta"]
    delta_phi = polar["phi"] - jet_axes["phi"]
    delta_phi -= 2 * np.pi * np.rint(delta_phi / (2 * np.pi))
    log_pt, log_energy = _compute_log(polar["pt"]), _compute_log(momenta.E)
    return momenta._asdict() | {
        "pt": polar["pt"],
        "delta_eta": delta_eta,
        "delta_phi": delta_phi,
        "delta_r": np.sqrt(delta_eta**2 + delta_phi**2),
        "log_pt": log_pt,
        "log_E": log_energy,
        "log_pt_fraction": log_pt - _compute_log(jet_axes["pt"]),
        "log_E_fraction": log_energy - _compute_log(jet_axes["E"]),
    }


def _compute_log(values: Float64Array) -> Float64Array:
    return np.log(np.maximum(values, MIN_PT))


def _flatten_values(values: ak.Array) -> NDArray[Any]:
    return np.asarray(ak.flatten(values, axis=None))
