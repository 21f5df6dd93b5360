"""Event shapes, as the LEP experiments defined them."""

from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.events.batch import InvalidPolicy, build_batch
from jetanneal.events.records import build_event_variables
from jetanneal.events.runner import run_kernel
from jetanneal.variables.event_moments import EventMoments, compute_event_moments


def event_shapes(
    particles: Any, *, threads: int | None = None, invalid: InvalidPolicy = "raise"
) -> ak.Array:
    """Compute thrust, sphericity and the other event shapes.

    Args:
        particles: One event or an array of events, as for `cluster`.
        threads: The thread count, as for `cluster`.
        invalid: The policy for invalid events, as for `cluster`.

    Returns:
        One record for each event, with None for each undefined shape.

    Raises:
        ValueError: An argument is invalid, or an event is invalid and `invalid` is "raise".
    """
    batch = build_batch(particles, invalid=invalid)
    moments = run_kernel(compute_event_moments, batch, False, threads=threads)
    return build_event_variables(batch, compute_shape_columns(moments))


@np.errstate(invalid="ignore", divide="ignore")  # 0/0 gives NaN for an undefined shape
def compute_shape_columns(moments: EventMoments) -> dict[str, Float64Array]:
    """One column for each event shape, with NaN where it is undefined."""
    px, py, pz, energy, momentum, pt = moments.hemispheres.transpose(2, 1, 0)
    total_momentum = momentum.sum(axis=0)
    thrust, major, minor = moments.projections.T / total_momentum
    broadenings = pt / (2 * total_momentum)
    masses = np.maximum(energy**2 - px**2 - py**2 - pz**2, 0) / energy.sum(axis=0) ** 2
    smallest, middle, _ = compute_normalised_eigenvalues(moments.quadratic_tensor)
    a, b, c = compute_normalised_eigenvalues(moments.linear_tensor)
    return {
        "thrust": np.minimum(thrust, 1),
        "thrust_axis": np.where(total_momentum[:, None] > 0, moments.thrust_axis, np.nan),
        "thrust_major": major,
        "thrust_minor": minor,
        "oblateness": major - minor,
        "sphericity": 1.5 * (smallest + middle),
        "aplanarity": 1.5 * smallest,
        "c_parameter": 3 * (a * b + b * c + c * a),
        "d_parameter": 27 * a * b * c,
        "total_broadening": broadenings.sum(axis=0),
        "wide_broadening": broadenings.max(axis=0),
        "narrow_broadening": broadenings.min(axis=0),
        "heavy_jet_mass": masses.max(axis=0),
        "light_jet_mass": masses.min(axis=0),
    }


def compute_normalised_eigenvalues(tensors: Float64Array) -> Float64Array:
    """Ascending eigenvalues with unit sum, as (3, event); NaN for a zero or NaN tensor."""
    values = np.maximum(np.linalg.eigvalsh(np.where(np.isnan(tensors), 0, tensors)), 0).T
    return values / values.sum(axis=0)
