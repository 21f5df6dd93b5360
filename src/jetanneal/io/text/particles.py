"""Text with a line for each particle: the columns' names and units, and their values."""

import math
import re
from dataclasses import replace

import numpy as np

from jetanneal.errors import SchemaError
from jetanneal.events.unnamed_columns import SKIPPED_COLUMN, parse_coordinates
from jetanneal.io.adapters.padded import find_wide_columns
from jetanneal.io.adapters.particle_rows import (
    PLACEHOLDER_COLUMN,
    find_key_names,
    infer_column_names,
)
from jetanneal.io.column_names import find_momentum_columns, has_momentum_columns
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import Columns
from jetanneal.io.text.dialect import (
    Dialect,
    detect_dialect,
    is_index_header,
    parse_number,
    split_fields,
)
from jetanneal.io.text.rows import Rows

_UNIT = re.compile(r"(?i)[ _]*[\[(/]? ?([kMGT]eV|(?-i:eV)|rad|deg)(/c\^?2?)? ?[\])]?$")
_DIVISORS = {"ev": 1e9, "kev": 1e6, "mev": 1e3, "gev": 1, "tev": 1e-3, "deg": 180 / math.pi}
_COMPONENT = re.compile(r"^([pe])[ _]([xyzt])$", re.IGNORECASE)
_DIMENSIONLESS_COORDINATES = ("eta", "phi", "theta", "rapidity")


def detect_particle_dialect(block: bytearray) -> Dialect:
    def is_header(names: list[str]) -> bool:
        has_momentum = has_momentum_columns(_normalise_headings(names))
        return has_momentum or is_index_header(names) or bool(find_wide_columns(names))

    return detect_dialect(block, is_header)


def _normalise_headings(headings: list[str]) -> list[str]:
    """`p_x [GeV]` is `px`."""
    return [_COMPONENT.sub(r"\1\2", _UNIT.sub("", text)) for text in headings]


def resolve_names(dialect: Dialect, options: ReadOptions) -> list[str]:
    """The name of each column: from the header, from `coordinates`, or the one layout that fits."""
    names = _normalise_headings(dialect.names)
    other_names = ["run", "event", "weight", "status", options.particle_weight or ""]
    other_names += [*options.columns, *options.event_columns]
    given = parse_coordinates(options.coordinates, other_names) if options.coordinates else ()
    given_names = [name * (name != SKIPPED_COLUMN) for name in given]
    if has_momentum_columns(names):
        # The header has precedence, but `coordinates` can name a column such as `collision`.
        roles = {name: role for role, name in find_momentum_columns(names).items()}
        pairs = zip(names, given_names, strict=False)
        is_consistent = len(given) == len(names) and all(roles.get(a, b) == b for a, b in pairs)
        return given_names if is_consistent else names
    if any(names) and not is_index_header(names):
        return dialect.names
    indices = [i for i, name in enumerate(names) if name] or [
        i for i in range(len(names)) if any(row[i] for row in dialect.sample)
    ]
    if not given:
        given_names = _infer_names(dialect, indices)
    elif len(given) != len(indices):  # A wide table, whose reader checks its width.
        given_names = list(map(str, range(len(indices))))
    names_by_index = dict(zip(indices, given_names, strict=True))
    return [names_by_index.get(i, "") for i in range(len(names))]


def _infer_names(dialect: Dialect, indices: list[int]) -> list[str]:
    last_line = next((line for line in dialect.preamble[::-1] if line.strip(" ,;\t")), "#")
    headings = [field for field in split_fields(last_line, dialect.separator) if field]
    is_header = len(headings) == len(indices) or has_momentum_columns(headings)
    if is_header and not re.match(r"#|\d+$", headings[0]):
        raise SchemaError(
            f"the headings {', '.join(headings)} define no momentum in rows of {len(indices)} "
            "fields: name each field, as in coordinates='event,px,py,pz,E'"
        )
    sample = [[parse_number(row[i]) for i in indices] for row in dialect.sample]
    return infer_column_names(np.array(sample, float))


def resolve_units(
    dialect: Dialect, names: list[str], schema: FileSchema, options: ReadOptions
) -> tuple[FileSchema, dict[str, float]]:
    """The schema with the stated unit, and the divisors that give GeV and radians."""
    coordinates = schema.collections[0].coordinates | {"": schema.collections[0].fallback_mass}
    texts = [*zip(names, dialect.names, strict=True), *zip(names, dialect.units, strict=False)]
    divisors, unstated_names = {}, []
    for role, name in coordinates.items():
        units = [m[1].lower() for key, text in texts if key == name and (m := _UNIT.search(text))]
        if name and units and units[0] in _DIVISORS:
            divisors[name] = _DIVISORS[units[0]]
        elif name and role not in _DIMENSIONLESS_COORDINATES:
            unstated_names.append(name)
    if energy_divisors := set(divisors.values()) - {_DIVISORS["deg"]}:
        if unstated_names and energy_divisors != {1} and options.units is None:
            raise SchemaError(
                f"{', '.join(unstated_names)} have no unit, unlike {', '.join(divisors)}: "
                "specify theirs with units='MeV' or units='GeV'"
            )
        divisors |= dict.fromkeys(unstated_names, _DIVISORS[(options.units or "GeV").lower()])
        schema = replace(schema, units="GeV")
    divisors = {name: divisor for name, divisor in divisors.items() if divisor != 1}
    notices = (f"{', '.join(divisors)} converted to GeV or radians",) if divisors else ()
    return replace(schema, notices=notices), divisors


def parse_particle_columns(rows: Rows, positions: dict[str, int], schema: FileSchema) -> Columns:
    """The columns at `positions`. An event without particles has one row without a momentum."""
    collection = schema.collections[0]
    placeholder_mask = np.ones(len(rows.indices), bool)
    for name in collection.coordinates.values():
        if placeholder_mask.any():
            placeholder_mask &= rows.fields.get_lengths(rows.indices + positions[name]) == 0
    integer_names = [*find_key_names(positions), schema.run_number, collection.status]
    columns: Columns = {PLACEHOLDER_COLUMN: placeholder_mask}
    for name, position in positions.items():
        empty_mask = placeholder_mask & (name in collection.required_columns)
        if is_id := name == collection.pdg_id:
            empty_mask = rows.fields.get_lengths(rows.indices + position) == 0
        columns[name] = rows.parse_column(
            name, position, is_id or name in integer_names, empty_mask
        )
    return columns


def parse_wide_columns(rows: Rows, positions: dict[str, int]) -> Columns:
    """The columns at `positions`, with NaN for an empty field. There may be thousands."""
    names = sorted(positions, key=positions.__getitem__)
    indices = rows.indices[:, None] + np.array([positions[name] for name in names])
    values = np.full(indices.shape, np.nan)
    value_mask = rows.fields.get_lengths(indices) > 0
    with rows.add_line_to_errors():
        values[value_mask] = rows.fields.parse_floats(indices[value_mask])
    columns: Columns = dict(zip(names, values.T, strict=True))
    for name in find_key_names(positions):
        columns[name] = rows.parse_column(name, positions[name], True, np.zeros(len(values), bool))
    return columns
