"""The list and option layers around events: removed from the input, restored on each result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np
from awkward.contents import Content

from jetanneal.array_types import BoolArray, Int64Array

type Values = Content | ak.Array | np.ndarray[Any, Any]


def compute_offsets(counts: Any) -> Int64Array:
    """The cumulative sums of `counts`, with a leading 0."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:], dtype=np.int64)
    return offsets


def get_layout(values: Values) -> Content:
    """`values` as an Awkward layout, without a copy."""
    if isinstance(values, np.ndarray):
        return ak.contents.NumpyArray(values)
    return values.layout if isinstance(values, ak.Array) else values


def build_records(
    columns: Mapping[str, Values], record_name: str | None = None, length: int | None = None
) -> Content:
    """One record for each row of `columns`: `ak.zip(depth_limit=1)` without its fixed cost."""
    parameters = {"__record__": record_name} if record_name else None
    contents = [get_layout(values) for values in columns.values()]
    return ak.contents.RecordArray(contents, list(columns), length, parameters=parameters)


def mask_values(values: Values, valid_mask: BoolArray) -> Content:
    """`values`, with None where `valid_mask` is false."""
    mask = ak.index.Index8(valid_mask)
    return ak.contents.ByteMaskedArray(mask, get_layout(values), valid_when=True)


@dataclass(frozen=True)
class ListLayer:
    """Variable-length lists: list i is the items from `offsets[i]` to `offsets[i + 1]`."""

    offsets: Int64Array

    def wrap_content(self, values: Values) -> Content:
        return ak.contents.ListOffsetArray(ak.index.Index64(self.offsets), get_layout(values))


@dataclass(frozen=True)
class OptionLayer:
    """Optional values: the content has one item for each true entry of `valid_mask`."""

    valid_mask: BoolArray

    def wrap_content(self, values: Values) -> Content:
        index = ak.index.Index64(np.where(self.valid_mask, np.cumsum(self.valid_mask) - 1, -1))
        return ak.contents.IndexedOptionArray.simplified(index, get_layout(values))


type Layer = ListLayer | OptionLayer


def replace_union_contents(union: Content, contents: list[Content]) -> Content:
    """`union` with `contents` in place of its own, each as long as the one that it replaces."""
    return ak.contents.UnionArray.simplified(union.tags, union.index, contents)


def unwrap_layout(layout: Content) -> tuple[list[Layer], Content]:
    """The layers of `layout`, outermost first, and the packed records or numbers inside them."""
    layers: list[Layer] = []
    while True:
        if layout.is_option:
            layers.append(OptionLayer(np.asarray(layout.mask_as_bool(valid_when=True))))
            layout = layout.project()
        elif layout.is_indexed:
            layout = layout.project()
        elif layout.is_list or (layout.is_numpy and layout.inner_shape):
            if layout.is_numpy:
                layout = layout.to_RegularArray()
            lists = layout.to_ListOffsetArray64(start_at_zero=True)
            layers.append(ListLayer(np.asarray(lists.offsets)))
            layout = lists.content[: lists.offsets[-1]]
        else:
            return layers, layout


@dataclass(frozen=True)
class Nesting:
    """The layers around a flat sequence of events. A single event has no outer list."""

    layers: tuple[Layer, ...] = ()
    is_single_event: bool = False
    typetracer: ak.Array | None = None
    """The input, if it has a type but no data, as in dask-awkward. Results then have none."""

    def add_layer(self, layer: Layer) -> Nesting:
        """This nesting with `layer` as its innermost one."""
        return replace(self, layers=(*self.layers, layer))

    def mask_events(self, removal_mask: BoolArray) -> Nesting:
        """The nesting of the remaining events, with None where `removal_mask` is true."""
        return self.add_layer(OptionLayer(~removal_mask))

    def wrap_event_values(self, values: Values) -> Any:
        """One value for each flat event, nested as the input was."""
        content = get_layout(values)
        for layer in reversed(self.layers):
            content = layer.wrap_content(content)
        if self.typetracer is not None:
            content = content.to_typetracer(forget_length=True)
        if self.is_single_event and content.is_record:
            return ak.Record(ak.record.Record(content, 0))  # a third of the time of indexing
        return ak.Array(content)[0] if self.is_single_event else ak.Array(content)

    def wrap_event_lists(self, values: Values, offsets: Int64Array) -> Any:
        """One list of `values` for each flat event, nested as the input was."""
        if self.is_single_event and not self.layers and self.typetracer is None:
            return ak.Array(get_layout(values))
        return self.wrap_event_values(ListLayer(offsets).wrap_content(values))

    def get_input_index(self, event_index: int) -> tuple[int, ...]:
        """The index in the input, along each list axis, of flat event `event_index`."""
        inner_indices: list[int] = []
        for layer in reversed(self.layers):
            if isinstance(layer, OptionLayer):
                event_index = int(np.flatnonzero(layer.valid_mask)[event_index])
            else:
                list_index = int(np.searchsorted(layer.offsets, event_index, side="right")) - 1
                inner_indices.insert(0, event_index - int(layer.offsets[list_index]))
                event_index = list_index
        return (event_index, *inner_indices)
