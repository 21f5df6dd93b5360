"""Match jets to the partons that initiated them: eqs. 17 and 18 of Angelini et al."""

from typing import Any

import awkward as ak
import numpy as np

from jetanneal.events.flattening import FlattenedInput, flatten_particles
from jetanneal.jets.base import Result


def match(jets: Any, partons: Any) -> ak.Array:
    """Find the jet that is nearest in angle to each parton.

    Args:
        jets: The momenta of each event's jets, or the result of `cluster`.
        partons: The momenta of each event's partons.

    Returns:
        For each parton: the index of that `jet`; `delta` = (1 - cos angle) / 2; and `Delta`, the
        fraction of the parton's E_T = E sin(theta) that the jet lacks. None without jets.

    Raises:
        ValueError: `jets` and `partons` have different numbers of events.
    """
    jets = jets.jets if isinstance(jets, Result) else jets
    flat_jets, flat_partons = flatten_particles(jets), flatten_particles(partons)
    is_single_event = flat_jets.nesting.is_single_event
    if is_single_event != flat_partons.nesting.is_single_event or (
        not is_single_event and len(jets) != len(partons)
    ):
        sizes = " and ".join(f"{len(flat.offsets) - 1:,}" for flat in (flat_jets, flat_partons))
        raise ValueError(f"jets and partons must have the same events, but they have {sizes}")
    directions = {
        "parton": _compute_directions(flat_partons),
        "jet": _compute_directions(flat_jets),
    }
    pairs = ak.cartesian(directions, axis=-1, nested=True)
    # The squared chord, unlike 1 - cos, keeps its precision at small angles.
    delta: ak.Array = sum((pairs.parton[axis] - pairs.jet[axis]) ** 2 for axis in "xyz") / 4
    jet_index = ak.argmin(delta, axis=-1, keepdims=True)
    et_deficit = 1 - pairs.jet.et / pairs.parton.et
    fields = {"jet": jet_index, "delta": delta[jet_index], "Delta": et_deficit[jet_index]}
    return ak.zip({name: ak.firsts(values, axis=-1) for name, values in fields.items()})


def _compute_directions(flat: FlattenedInput) -> ak.Array:
    """The unit vector and E_T of each momentum; None for a zero momentum, such as padding."""
    px, py, pz, energy = flat.momenta
    norm = np.sqrt(px**2 + py**2 + pz**2)
    divisor = np.where(norm > 0, norm, 1)
    et = energy * np.hypot(px, py) / divisor
    records = ak.zip({"x": px / divisor, "y": py / divisor, "z": pz / divisor, "et": et})
    return flat.nesting.wrap_event_lists(ak.mask(records, norm != 0), flat.offsets)
