"""A common order of the named weights of several files."""

from collections.abc import Iterable, Sequence

import awkward as ak
import numpy as np

from jetanneal.io.file_schema import FileSchema


def merge_weight_names(schemas: Iterable[FileSchema]) -> tuple[str, ...]:
    """The distinct `other_weight_names` of `schemas`, in order of first occurrence."""
    return tuple(dict.fromkeys(name for schema in schemas for name in schema.other_weight_names))


def align_other_weights(
    events: ak.Array, stored_names: Sequence[str], merged_names: Sequence[str]
) -> ak.Array:
    """`events` with `other_weights` in the order of `merged_names`, and NaN for a missing one.

    Weights without names, or with repeated names, keep their order.
    """
    is_alignable = 0 < len(stored_names) == len(set(stored_names))
    if not is_alignable or tuple(stored_names) == tuple(merged_names) or not len(events):
        return events
    stored = ak.pad_none(events["other_weights"], len(stored_names), clip=True)
    aligned = np.full((len(events), len(merged_names)), np.nan)
    positions = [merged_names.index(name) for name in stored_names]
    aligned[:, positions] = np.ma.filled(ak.to_numpy(stored), np.nan)
    columns = {name: events[name] for name in events.fields}
    return ak.Array(
        columns
        | {"other_weights": ak.unflatten(aligned.ravel(), np.full(len(events), len(merged_names)))}
    )
