"""Flat columns, with NaN for an undefined value, as one record per event with None there."""

from collections.abc import Mapping

import awkward as ak
import numpy as np
from awkward.contents import Content

from jetanneal.array_types import Float64Array
from jetanneal.events.batch import EventBatch
from jetanneal.events.nesting import build_records, mask_values


def build_event_variables(batch: EventBatch, columns: Mapping[str, Float64Array]) -> ak.Array:
    """A record of `columns` for each event of `batch`. Shape (events, 3) gives a `Vector3D`."""
    contents = {name: mask_undefined_values(values) for name, values in columns.items()}
    return batch.nesting.wrap_event_values(build_records(contents))


def mask_undefined_values(values: Float64Array) -> Content:
    """`values`, with None for each one that is not finite."""
    if values.ndim == 1:
        return mask_values(np.ascontiguousarray(values), np.isfinite(values))
    components = dict(zip("xyz", values.T.copy(), strict=True))
    return mask_values(build_records(components, "Vector3D"), np.isfinite(values[:, 0]))
