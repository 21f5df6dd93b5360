"""The names of HepMC weights, the choice of the nominal one, and the alignment of the others."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int64Array
from jetanneal.errors import SchemaError
from jetanneal.events.nesting import compute_offsets
from jetanneal.io.adapters.event_stream import EventLines
from jetanneal.io.column_names import match_column_name
from jetanneal.io.conventions import find_nominal_weight_index
from jetanneal.io.read_options import NO_COLUMN, ReadOptions

type Names = tuple[str, ...]

_ESCAPE_SEQUENCE = re.compile(r"\\(.)")


class EventWeights(NamedTuple):
    """The weights of consecutive events, in the order of the file."""

    counts: Int64Array
    values: Float64Array
    name_lists: list[Names]
    name_list_indices: Int64Array
    """The entry of `name_lists` for each event."""


class WeightLayout(NamedTuple):
    """The weights of a file's first event, to which those of all events are aligned."""

    names: Names
    weight_count: int
    nominal_index: int | None
    """None if every event has the weight 1."""
    is_requested: bool
    """Whether `event_weight` selected `nominal_index`."""

    @property
    def other_names(self) -> Names:
        return tuple(name for i, name in enumerate(self.names) if i != self.nominal_index)

    @property
    def description(self) -> str | None:
        if self.nominal_index is None or not self.weight_count:
            return None
        return (self.names and self.names[self.nominal_index]) or "the first, unnamed weight"

    def align_weights(self, weights: EventWeights, events: EventLines) -> dict[str, Any]:
        """The headers `weight` and `other_weights`. An event's missing weights are NaN."""
        name_counts = np.array([*map(len, weights.name_lists)])[weights.name_list_indices]
        checked_mask = (name_counts > 0) & (weights.counts + self.weight_count > 0)
        events.require_counts(
            np.where(checked_mask, name_counts, weights.counts), weights.counts, "named weights"
        )
        keys = weights.counts * len(weights.name_lists) + weights.name_list_indices
        distinct_keys, group_indices = np.unique(keys, return_inverse=True)
        orders = [
            self._find_order(weights.name_lists[name_list_index], count)
            for count, name_list_index in (
                divmod(key, len(weights.name_lists)) for key in distinct_keys.tolist()
            )
        ]
        order_offsets = compute_offsets(np.array([*map(len, orders)]))
        counts = np.diff(order_offsets)[group_indices]
        offsets = compute_offsets(counts)
        order_indices = np.repeat(order_offsets[group_indices] - offsets[:-1], counts)
        positions = np.concatenate(orders)[order_indices + np.arange(offsets[-1])]
        event_starts = np.repeat(compute_offsets(weights.counts)[:-1], counts)
        indices = np.where(positions < 0, positions, event_starts + positions)
        values = np.append(weights.values, [1, np.nan])[indices]
        other_weights = counts - 1, np.delete(values, offsets[:-1])
        return {"weight": values[offsets[:-1]], "other_weights": other_weights}

    def _find_order(self, names: Names, count: int) -> list[int]:
        """The positions of the nominal weight, of `other_names`, and of the remaining weights.

        -2 stands for the weight 1, and -1 for NaN.
        """
        names = names[:count] or (self.names if count == len(self.names) else ())
        positions = {name: position for position, name in enumerate(names)}
        if self.nominal_index is None:
            nominal = -2
        elif self.names and self.names[self.nominal_index] in positions:
            nominal = positions[self.names[self.nominal_index]]
        elif self.is_requested:
            raise SchemaError(f"some events lack event_weight={self.description!r}")
        else:
            nominal = find_nominal_weight_index(list(names)) if count else -2
        order = [nominal, *(positions.get(name, -1) for name in self.other_names)]
        return order + sorted(set(range(count)) - set(order))


def resolve_weight_layout(names: Names, count: int, options: ReadOptions) -> WeightLayout:
    names = names[:count]
    if options.event_weight is None:
        return WeightLayout(
            names, count, find_nominal_weight_index(list(names)), is_requested=False
        )
    if options.event_weight == NO_COLUMN:
        return WeightLayout(names, count, None, is_requested=True)
    index = names.index(match_column_name("event_weight", options.event_weight, names))
    return WeightLayout(names, count, index, is_requested=True)


def unescape_text(text: str) -> str:
    r"""HepMC3 writes a line feed as \|, and a backslash twice."""
    return _ESCAPE_SEQUENCE.sub(lambda match: "\n" if match[1] == "|" else match[1], text)


def parse_run_names(run_lines: list[str], weight_count: int) -> Names:
    """The names on a HepMC3 listing's W line, which line feeds or else spaces separate."""
    text = next((unescape_text(line[2:]) for line in run_lines if line.startswith("W ")), "")
    is_line_separated = "\n" in text or (weight_count == 1 and text)
    return make_names_unique(text.split("\n") if is_line_separated else text.split())


def parse_quoted_names(line: str) -> Names:
    """The names on a HepMC2 event's N line."""
    return make_names_unique(line.split('"')[1::2])


def make_names_unique(names: Iterable[str]) -> Names:
    """Append #2, #3 and so on to the repetitions of a name."""
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        counts[name] += 1
        unique_names.append(name if counts[name] == 1 else f"{name}#{counts[name]}")
    return tuple(unique_names)
