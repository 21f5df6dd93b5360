"""Variables that separate four-jet e+e- -> HZ from its backgrounds (M. Mjahed, ACAT 2005)."""

from typing import Any

import awkward as ak
import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.events.batch import EventBatch, InvalidPolicy, build_batch
from jetanneal.events.records import build_event_variables
from jetanneal.events.runner import run_kernel
from jetanneal.jets.base import Definition, Result
from jetanneal.jets.recombination.definitions import Durham
from jetanneal.jets.recombination.history import History
from jetanneal.validation import require_number
from jetanneal.variables.event_moments import EventMoments, compute_event_moments
from jetanneal.variables.event_shapes import compute_normalised_eigenvalues, compute_shape_columns
from jetanneal.variables.kinematic_fit import (
    PAIRINGS,
    apply_kinematic_fit,
    compute_mass,
    find_best_pairings,
)

_DURHAM = Durham(n_jets=4)


def four_jet_variables(
    particles: Any,
    definition: Definition[Any] = _DURHAM,
    *,
    extended: bool = False,
    collision_energy: float | None = None,
    threads: int | None = None,
    invalid: InvalidPolicy = "raise",
) -> ak.Array:
    """Compute the 17 four-jet variables, or the extended set of 30.

    Args:
        particles: One event or an array of events, as for `cluster`.
        definition: Any jet definition with `n_jets=4`.
        extended: Whether to add dijet masses under the HZ, WW and ZZ hypotheses, the visible
            energy, Durham's y34 and y45, and the multiplicity.
        collision_energy: In GeV. If given, the jets are fitted to the four-momentum of the beams
            before the dijet masses are computed.
        threads: The thread count, as for `cluster`.
        invalid: The policy for invalid events, as for `cluster`.

    Returns:
        One record for each event, with None for each undefined variable.

    Raises:
        ValueError: An argument is invalid, or an event is invalid and `invalid` is "raise".
    """
    if not isinstance(definition, Definition) or getattr(definition, "n_jets", None) != 4:
        raise ValueError(f"definition must have n_jets=4, not {definition!r}")
    if collision_energy is not None:
        require_number("collision_energy", collision_energy, above=0)
    max_particles = min(definition.max_particles, _DURHAM.max_particles)
    batch = build_batch(particles, invalid=invalid, max_particles=max_particles)
    moments = run_kernel(compute_event_moments, batch, True, threads=threads)
    result = definition.find_jets(batch, threads)
    jets = _extract_four_jets(result)
    with np.errstate(invalid="ignore", divide="ignore"):  # 0/0 gives NaN for an undefined variable
        columns = (
            _compute_shape_variables(moments)
            | _compute_jet_variables(jets)
            | _compute_moment_variables(moments)
        )
        if extended:
            durham_result = result if definition == _DURHAM else _DURHAM.find_jets(batch, threads)
            if collision_energy is not None:
                jets = apply_kinematic_fit(jets, collision_energy)
            columns |= find_best_pairings(jets)
            columns |= _compute_activity_variables(batch, moments, durham_result.history)
    return build_event_variables(batch, columns)


def _extract_four_jets(result: Result) -> Float64Array:
    """An array of (events, 4 jets, px py pz E), with NaN in events that have fewer jets."""
    has_four_jets = result.flat.counts == 4
    jets = np.full((len(has_four_jets), 4, 4), np.nan)
    jet_indices = result.jet_offsets[:-1][has_four_jets, None] + np.arange(4)
    jets[has_four_jets] = np.stack(result.flat.momenta, axis=-1)[jet_indices]
    return jets


def _compute_shape_variables(moments: EventMoments) -> dict[str, Float64Array]:
    shapes = compute_shape_columns(moments)
    momentum, pt = moments.hemispheres[..., 4], moments.hemispheres[..., 5]
    return {
        "T": shapes["thrust"],
        "S": shapes["sphericity"],
        "BAP": 1.5 * compute_normalised_eigenvalues(moments.rest_frame_tensor)[0],
        "Bed": np.min(pt / (2 * momentum), axis=1),
    }


def _compute_jet_variables(jets: Float64Array) -> dict[str, Float64Array]:
    directions = jets[..., :3] / np.linalg.norm(jets[..., :3], axis=-1, keepdims=True)
    cosines = (directions @ directions.mT)[:, PAIRINGS[..., 0], PAIRINGS[..., 1]]
    energies, masses = np.sort(jets[..., 3]).T, np.sort(compute_mass(jets)).T
    return {
        "Mincos": cosines.sum(axis=-1).min(axis=-1),
        "MaxE": energies[3],
        "Max3E": energies[1],
        "Emin": energies[0],
        "MaxM": masses[3],
        "Max3M": masses[1],
        "Mmin": masses[0],
    }


def _compute_moment_variables(moments: EventMoments) -> dict[str, Float64Array]:
    rapidity_moments = np.where(moments.projections[:, 0] > 0, moments.rapidity_moments.T, np.nan)
    return {f"M{power}1": values for power, values in enumerate(rapidity_moments, start=1)}


def _compute_activity_variables(
    batch: EventBatch, moments: EventMoments, durham_history: History
) -> dict[str, Float64Array]:
    multiplicity = np.diff(batch.offsets)
    return {
        "Evis": moments.hemispheres[..., 3].sum(axis=1),
        "y34": np.where(multiplicity > 3, durham_history.compute_flat_y_merge(3), np.nan),
        "y45": np.where(multiplicity > 4, durham_history.compute_flat_y_merge(4), np.nan),
        "multiplicity": multiplicity.astype(np.float64),
    }
