"""The records that reading returns and writing stores: one for each event."""

from collections.abc import Iterable
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.events.momenta import RECORD_NAME, Momenta
from jetanneal.events.nesting import ListLayer, build_records
from jetanneal.events.particle_records import VECTOR_FIELDS

CROSS_SECTION_COLUMNS = ("cross_section", "cross_section_error")


def build_event_records(headers: dict[str, Any], first: int, **columns: Any) -> ak.Array:
    """Records of run, event, weight, other_weights and `columns`.

    Missing `headers` get defaults, so that events from all formats have the same type. Default
    event numbers count from `first`.
    """
    event_count = len(next(iter(columns.values())))
    empty_lists = ListLayer(np.zeros(event_count + 1, np.int64)).wrap_content(np.empty(0))
    header_columns = {
        "run": np.asarray(headers.get("run", np.zeros(event_count)), np.int64),
        "event": np.asarray(headers.get("event", first + np.arange(event_count)), np.int64),
        "weight": np.asarray(headers.get("weight", np.ones(event_count)), np.float64),
        "other_weights": headers.get("other_weights", empty_lists),
    }
    return ak.Array(build_records(header_columns | columns))


def flatten_constituents(column: ak.Array) -> ak.Array:
    """For a format with one list level, replace the lists for each jet by the field `jet`."""
    if column.ndim < 3 or column.layout.purelist_isregular:
        return column
    return ak.flatten(ak.with_field(column, ak.local_index(column, axis=1), "jet"), axis=2)


def build_extra_field_names(columns: Iterable[str]) -> dict[str, str]:
    """The particle field for each of `columns`, as {field: column}.

    A name that the vector library would take for a coordinate gets the suffix `_input`.
    """
    return {
        f"{name}_input" if name in VECTOR_FIELDS else name: name
        for name in columns
        if name not in (*Momenta._fields, "pdg_id")
    }


def build_empty_events(columns: Iterable[str] = (), event_columns: Iterable[str] = ()) -> ak.Array:
    """An array of length 0 with the fields of `read_events`. The extra columns are float64."""
    fields: dict[str, Any] = dict.fromkeys(Momenta._fields, np.empty(0))
    fields["pdg_id"] = np.empty(0, np.int32)
    fields |= dict.fromkeys(build_extra_field_names(columns), np.empty(0))
    records = build_records(fields, RECORD_NAME)
    particles = ak.Array(ListLayer(np.zeros(1, np.int64)).wrap_content(records))
    extra_columns = dict.fromkeys(event_columns, np.empty(0))
    return build_event_records({}, 0, **extra_columns, particles=particles)
