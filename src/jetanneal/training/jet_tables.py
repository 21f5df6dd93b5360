"""Tables with a row for each jet: their bookkeeping columns, and the event of each row."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jetanneal.array_types import Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.io.column_names import EVENT_COLUMNS, find_column_name, find_column_names
from jetanneal.io.event_records import CROSS_SECTION_COLUMNS
from jetanneal.io.schema import Columns, get_row_count
from jetanneal.jobs.jet_columns import compute_polar_columns
from jetanneal.jobs.jet_labels import LABEL_COLUMNS

JET_EVENT_COLUMNS = (*EVENT_COLUMNS, *CROSS_SECTION_COLUMNS, "rho", "free_energy", "gap")
"""The columns of `cluster` and `export` that describe an event, and not a jet."""
# The polar coordinates replace the Cartesian ones, and `classify` writes the last three.
_NON_VARIABLE_COLUMNS = frozenset(
    (*JET_EVENT_COLUMNS, *LABEL_COLUMNS, *Momenta._fields, "class", "jet")
) | {"table_file", "predicted", "out_of_range"}


def is_jet_table(table: Columns) -> bool:
    return find_jet_column(table) is not None and find_column_name("event", table) is not None


def find_jet_column(names: Iterable[str]) -> str | None:
    """The column of each jet's index in its event."""
    return next((name for name in names if name.casefold() == "jet"), None)


def is_jet_variable(name: str) -> bool:
    """Whether column `name` of a jet table is a variable by default."""
    return not ({name, name.casefold()} & _NON_VARIABLE_COLUMNS or name.startswith("score_"))


def normalise_jet_table(table: Columns) -> Columns:
    """The same columns for every output format, with pt, eta, phi and mass among them."""
    if all(name in table and table[name].dtype.kind == "f" for name in ("jet", "E")):
        # In CSV, an event without jets has a row with empty cells.
        row_mask = ~(np.isnan(table["jet"]) & np.isnan(table["E"]))
        table = {name: values[row_mask] for name, values in table.items()}
    if "pt" not in table and all(name in table for name in Momenta._fields):
        momenta = Momenta.from_columns(*(table[name] for name in Momenta._fields))
        table = table | compute_polar_columns(momenta)
    return table


def compute_event_keys(table: Columns) -> Columns:
    """The `run` and `event` of each row of `table`: equal for rows of one event.

    `file` is no part of the key, because an event keeps its numbers in every file. Unrelated
    events with equal numbers then stay together too, which is harmless.
    """
    row_count = get_row_count(table)
    keys = {role: table[name] for role, name in find_column_names(("run", "event"), table).items()}
    if "event" not in keys or (keys["event"] == keys["event"][0]).all():
        # The numbers identify nothing, but the index of the jets restarts in each event.
        is_first_row = np.ones(row_count, bool)
        if "event" in keys and (name := find_jet_column(table)):
            is_first_row[1:] = table[name][1:] <= table[name][:-1]
        keys["event"] = np.cumsum(is_first_row)
    return {"run": np.zeros(row_count, np.int64)} | keys


def compute_event_indices(keys_by_table: Sequence[Columns], has_jets: bool) -> Int64Array | None:
    """The event index of each row of the concatenated tables; None if each row is an event."""
    run_indices, event_indices = (
        _compute_value_indices(np.concatenate([keys[role] for keys in keys_by_table]))
        for role in ("run", "event")
    )
    indices = _compute_value_indices(run_indices * len(event_indices) + event_indices)
    boundaries = np.cumsum([get_row_count(keys) for keys in keys_by_table])[:-1]
    has_repeats = any(len(np.unique(part)) < len(part) for part in np.split(indices, boundaries))
    return indices if has_jets or has_repeats else None


def _compute_value_indices(values: Any) -> Int64Array:
    return np.unique(values, return_inverse=True)[1]
