"""Any array of particles as flat momenta and offsets, before validation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import awkward as ak
import numpy as np
from awkward.contents import Content
from numpy.typing import NDArray

from jetanneal.array_types import BoolArray, Float64Array, Int64Array
from jetanneal.errors import SchemaError
from jetanneal.events.coordinates import convert_to_cartesian
from jetanneal.events.momenta import Momenta
from jetanneal.events.nesting import (
    Layer,
    ListLayer,
    Nesting,
    OptionLayer,
    build_records,
    compute_offsets,
    replace_union_contents,
    unwrap_layout,
)
from jetanneal.events.particle_records import (
    find_record_coordinates,
    is_vector_record,
    replace_coordinates,
)
from jetanneal.events.unnamed_columns import (
    SKIPPED_COLUMN,
    parse_coordinates,
    require_cartesian_rows,
)

_EXPECTED_INPUT = "particles must be records of momenta, or rows of the four numbers px, py, pz, E"
_SINGLE_EVENT = Nesting(is_single_event=True)

type Coordinates = str | Sequence[str] | None


class FlattenedInput(NamedTuple):
    """Every particle of the input, in order. One that is None has zero momentum."""

    momenta: Momenta
    offsets: Int64Array
    nesting: Nesting
    records: ak.Array | None = None
    """The particles with all their fields, where the input had fields."""


def flatten_particles(particles: Any, coordinates: Coordinates = None) -> FlattenedInput:
    """Convert any input that `cluster` accepts to flat px, py, pz and E."""
    particles = _convert_tensor(particles)
    if _is_numeric_array(particles) and particles.ndim in (2, 3):
        # The same result as through Awkward, without its fixed cost.
        *event_axis, row_count, column_count = particles.shape
        momenta, records = _convert_rows(particles.reshape(-1, column_count), coordinates)
        if not event_axis:
            return FlattenedInput(momenta, np.array([0, row_count]), _SINGLE_EVENT, records)
        return FlattenedInput(
            momenta, np.arange(len(particles) + 1) * row_count, Nesting(), records
        )
    if isinstance(particles, list | tuple) and particles:
        events = [_convert_tensor(event) for event in particles]
        if all(_is_numeric_array(event) and event.ndim == 2 for event in events):
            momenta, records = _convert_rows(np.concatenate(events), coordinates)
            offsets = compute_offsets([len(event) for event in events])
            return FlattenedInput(momenta, offsets, Nesting(), records)
    return _flatten_awkward(_convert_to_awkward(particles), coordinates)


def flatten_weights(particle_weight: Any, source: FlattenedInput) -> Float64Array:
    """One weight for each particle of `source`, from a field name or an array. None gives NaN."""
    typetracer = source.nesting.typetracer
    if isinstance(particle_weight, str):
        if source.records is None or particle_weight not in source.records.fields:
            fields = "none" if source.records is None else ", ".join(source.records.fields)
            raise SchemaError(
                f"particle_weight={particle_weight!r} is not a field of the particles, "
                f"which have {fields}"
            )
        if typetracer is not None:
            ak.typetracer.touch_data(typetracer[particle_weight])
        values, missing_mask = _extract_field(source.records.layout, particle_weight)
        return np.where(missing_mask is not None and missing_mask, np.nan, values.astype(float))
    nested_weights = ak.Array(_convert_tensor(particle_weight))
    weights = np.full(source.offsets[-1], np.nan)
    if typetracer is not None:
        ak.typetracer.touch_data(nested_weights)
        return weights
    nested_indices = source.nesting.wrap_event_lists(np.arange(len(weights)), source.offsets)
    message = f"particle_weight must have one number for each particle, not {nested_weights.type}"
    if nested_weights.ndim != nested_indices.ndim:
        raise ValueError(message)
    try:
        pairs = ak.broadcast_arrays(nested_indices, nested_weights)
    except ValueError:
        raise ValueError(message) from None
    indices, values = (np.asarray(ak.flatten(array, axis=None)) for array in pairs)
    weights[indices] = values
    return weights


def _convert_tensor(array: Any) -> Any:
    """A NumPy view of a CPU tensor. Any other value is returned as it is."""
    is_tensor = not isinstance(array, np.ndarray | ak.Array | ak.Record | Content)
    return np.from_dlpack(array) if is_tensor and hasattr(array, "__dlpack__") else array


def _is_numeric_array(array: Any) -> bool:
    return type(array) is np.ndarray and array.dtype.kind in "fiu"


def _convert_rows(rows: NDArray[Any], coordinates: Coordinates) -> tuple[Momenta, ak.Array | None]:
    """The momenta of `rows`, and records if `coordinates` names further columns."""
    names = Momenta._fields if coordinates is None else parse_coordinates(coordinates)
    if rows.shape[1] != len(names):
        raise SchemaError(
            f"the rows have {rows.shape[1]} columns, not the {len(names)} of {', '.join(names)}: "
            "name each in coordinates=, with _ for a column to skip"
        )
    if coordinates is None:
        momenta = Momenta.from_matrix(rows.T)
        require_cartesian_rows(momenta)
        return momenta, None
    columns = dict(zip(names, rows.T, strict=True))
    columns.pop(SKIPPED_COLUMN, None)
    momenta = convert_to_cartesian(columns, columns.__getitem__)
    if "pdg_id" not in columns:
        return momenta, None
    pdg_ids = np.nan_to_num(columns["pdg_id"]).astype(np.int32)
    return momenta, ak.Array(build_records(momenta._asdict() | {"pdg_id": pdg_ids}))


def _convert_to_awkward(particles: Any) -> ak.Array:
    if isinstance(particles, ak.Array):
        return particles
    if isinstance(particles, ak.Record | dict):
        names = particles.fields if isinstance(particles, ak.Record) else particles
        return ak.zip({name: _convert_tensor(particles[name]) for name in names})
    if isinstance(particles, Content | np.ndarray | list | tuple):
        return ak.Array(particles)
    raise TypeError(
        f"{_EXPECTED_INPUT}, in an Awkward or NumPy array; got {type(particles).__name__}"
    )


def _flatten_awkward(array: ak.Array, coordinates: Coordinates) -> FlattenedInput:
    if array.layout.backend.name == "typetracer":
        return _flatten_typetracer(array, coordinates)
    layers, leaf = unwrap_layout(array.layout)
    if leaf.is_union and all(content.is_record for content in leaf.contents):
        leaf = _merge_collections(leaf)
    if leaf.is_record:
        if coordinates is not None:
            raise SchemaError(
                f"coordinates= names unnamed columns, but the particles have the fields "
                f"{', '.join(leaf.fields)}"
            )
        if leaf.minmax_depth[0] > 1:  # a list per field, as uproot gives flat branches
            return _flatten_awkward(ak.zip({name: array[name] for name in array.fields}), None)
        momenta, records = _extract_record_momenta(leaf), leaf
    elif leaf.is_unknown:
        momenta, records = Momenta.from_columns([], [], [], []), None
        layers = layers if _has_lists(layers) else [*layers, ListLayer(np.zeros(1, np.int64))]
    else:
        rows = _extract_rows(layers, leaf, array.type, coordinates)
        momenta, records = _convert_rows(rows, coordinates)

    if layers and isinstance(option_layer := layers[-1], OptionLayer):
        layers.pop()
        columns = (_scatter_values(column, option_layer.valid_mask) for column in momenta)
        momenta = Momenta.from_columns(*columns)
        records = None if records is None else option_layer.wrap_content(records)
    if records is not None:
        records = ak.Array(records, behavior=array.behavior)
    if not layers:
        return FlattenedInput(momenta, np.array([0, len(momenta.px)]), _SINGLE_EVENT, records)
    *outer_layers, events = layers
    assert isinstance(events, ListLayer)
    return FlattenedInput(momenta, np.array(events.offsets), Nesting(tuple(outer_layers)), records)


def _flatten_typetracer(array: ak.Array, coordinates: Coordinates) -> FlattenedInput:
    """Process no events of the same type, and report only the momentum columns as needed."""
    empty_array = ak.Array(array.layout.form.length_zero_array(), behavior=array.behavior)
    source = _flatten_awkward(empty_array, coordinates)
    leaf = unwrap_layout(empty_array.layout)[1]
    fields = find_record_coordinates(leaf).values() if leaf.is_record else ()
    for column in [array[field] for field in fields] or [array]:
        ak.typetracer.touch_data(column)
    return source._replace(nesting=replace(source.nesting, typetracer=array))


def _has_lists(layers: list[Layer]) -> bool:
    return any(isinstance(layer, ListLayer) for layer in layers)


def _merge_collections(union: Content) -> Content:
    """One record type for a union of collections. A field that some lack is None there."""
    contents = [
        replace_coordinates(records, _extract_record_momenta(records)) for records in union.contents
    ]
    merged = ak.merge_union_of_records(replace_union_contents(union, contents), axis=0)
    return unwrap_layout(merged.layout)[1]


def _extract_record_momenta(records: Content) -> Momenta:
    """A particle with a coordinate that is None counts as None."""
    missing_masks: list[BoolArray] = []

    def read_field(name: str) -> NDArray[Any]:
        values, missing_mask = _extract_field(records, name)
        if missing_mask is not None:
            missing_masks.append(missing_mask)
        return values

    momenta = convert_to_cartesian(records.fields, read_field, is_vector=is_vector_record(records))
    if not missing_masks:
        return momenta
    return Momenta.from_matrix(np.where(np.any(missing_masks, axis=0), 0.0, momenta))


def _extract_field(records: Content, name: str) -> tuple[NDArray[Any], BoolArray | None]:
    """The numbers of field `name` with 0 for None, and the mask of those if there are any."""
    layers, numbers = unwrap_layout(records[name])
    if _has_lists(layers) or not (numbers.is_numpy or numbers.is_unknown):
        raise SchemaError(f"the field {name} must hold one number for each particle")
    return _fill_missing_values(layers, np.asarray(numbers.data if numbers.is_numpy else []))


def _fill_missing_values(
    layers: list[Layer], values: NDArray[Any]
) -> tuple[NDArray[Any], BoolArray | None]:
    """Apply the innermost layer to `values` and remove it from `layers`, if it is an option."""
    if layers and isinstance(option_layer := layers[-1], OptionLayer):
        layers.pop()
        if not option_layer.valid_mask.all():
            return _scatter_values(values, option_layer.valid_mask), ~option_layer.valid_mask
    return values, None


def _extract_rows(
    layers: list[Layer], numbers: Content, array_type: Any, coordinates: Coordinates
) -> NDArray[Any]:
    """The innermost lists as a matrix, whose layer is removed. A row with a None becomes 0."""
    if numbers.is_numpy:
        values, missing_mask = _fill_missing_values(layers, np.asarray(numbers.data))
        if layers and isinstance(row_layer := layers.pop(), ListLayer):
            sizes = np.diff(row_layer.offsets)
            expected_size = 4 if coordinates is None else len(parse_coordinates(coordinates))
            column_count = sizes[0] if len(sizes) and sizes[0] else expected_size
            if np.all(sizes == column_count):
                rows = values.reshape(-1, column_count)
                if missing_mask is not None:
                    rows[missing_mask.reshape(rows.shape).any(axis=1)] = 0
                return rows
    raise SchemaError(f"{_EXPECTED_INPUT}; got {array_type}")


def _scatter_values(values: NDArray[Any], valid_mask: BoolArray) -> Float64Array:
    scattered = np.zeros(len(valid_mask))
    scattered[valid_mask] = values
    return scattered
