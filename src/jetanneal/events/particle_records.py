"""Particle records of the input, with all their fields, as the vector library's momenta."""

import awkward as ak
from awkward.contents import Content

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.coordinates import find_coordinates
from jetanneal.events.momenta import RECORD_NAME, Momenta
from jetanneal.events.nesting import build_records

_VECTOR_RECORD_NAMES = ("Momentum3D", "Momentum4D", "Vector3D", "Vector4D")
# vector raises an error for a record that has two of these for one coordinate.
VECTOR_FIELDS = frozenset(
    "x px y py rho pt phi z pz theta eta t e E energy tau m M mass".split()  # noqa: SIM905
)
_DIMENSIONAL_COORDINATES = ("px", "py", "pz", "pt", "E", "mass")


def is_vector_record(records: Content) -> bool:
    return records.purelist_parameter("__record__") in _VECTOR_RECORD_NAMES


def find_record_coordinates(records: Content) -> dict[str, str]:
    """The field of `records` that holds each coordinate."""
    return find_coordinates(records.fields, is_vector=is_vector_record(records))


def scale_record_momenta(records: ak.Array, weights: Float64Array) -> ak.Array:
    """`records`, with the fields that give its four-momentum multiplied by `weights`."""
    for coordinate, field in find_record_coordinates(records.layout).items():
        if coordinate in _DIMENSIONAL_COORDINATES:
            records = ak.with_field(records, records[field] * weights, field)
    return records


def convert_to_vectors(
    records: ak.Array, momenta: Momenta, indices: Int32Array | Int64Array
) -> ak.Array:
    """Name unnamed `records` `Momentum4D`, and complete them from `momenta` at `indices`.

    A field that vector would take for a second coordinate, such as a vertex `x` or a lifetime
    `tau`, gets the suffix `_input`.
    """
    if records.layout.purelist_parameter("__record__") is not None:
        return records
    coordinates = find_coordinates(records.fields)
    additions = {}
    if coordinates.pop("rapidity", None):
        additions["pz"] = momenta.pz[indices]
    if not coordinates.keys() & {"E", "mass"}:
        additions["E"] = momenta.E[indices]
    if not VECTOR_FIELDS.issuperset(coordinates.values()):
        coordinates = {name: name for name in Momenta._fields if coordinates.get(name) == name}
        additions = momenta.select_rows(indices)._asdict()
    reserved_names = VECTOR_FIELDS.difference(coordinates.values())
    columns = {
        f"{name}_input" if name in reserved_names else name: records.layout[name]
        for name in records.fields
    }
    return ak.Array(build_records(columns | additions, RECORD_NAME), behavior=records.behavior)


def replace_coordinates(records: Content, momenta: Momenta) -> Content:
    """`records` with the px, py, pz and E of `momenta` in place of its own coordinates."""
    coordinate_fields = find_record_coordinates(records).values()
    columns = {name: records[name] for name in records.fields if name not in coordinate_fields}
    return build_records(columns | momenta._asdict())
