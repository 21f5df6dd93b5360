"""Resolution of column names and options to the entries of a `FileSchema`."""

import re
from collections.abc import Collection
from dataclasses import replace

from jetanneal.errors import SchemaError
from jetanneal.io.column_names import find_column_name, find_momentum_columns, match_column_name
from jetanneal.io.event_records import CROSS_SECTION_COLUMNS, build_extra_field_names
from jetanneal.io.file_schema import CollectionSchema, FileSchema, StatusRule
from jetanneal.io.read_options import NO_COLUMN, ReadOptions

_GENERATOR_COLLECTION = re.compile(r"part(icle|on)?s?|(gen|mc|truth|lhe).*", re.IGNORECASE)
# The status of NanoAOD's visible taus is their decay mode.
_COLLECTIONS_WITHOUT_GENERATOR_STATUS = ("genvistau",)


def resolve_collection(
    collection_name: str, names: Collection[str], options: ReadOptions
) -> CollectionSchema:
    """The roles of the per-particle columns `names`.

    Raises:
        SchemaError: A required column is missing, or the meaning of a status column is unknown.
    """
    coordinates = find_momentum_columns(names)
    pdg_id = _select_column("pdg_id_column", options.pdg_id_column, "pdg_id", names)
    status = find_column_name("status", names)
    status_rule = _resolve_status_rule(collection_name, status, pdg_id, options)
    particle_weight = options.particle_weight and match_column_name(
        "particle_weight", options.particle_weight, names
    )
    return CollectionSchema(
        collection_name,
        coordinates,
        pdg_id=pdg_id,
        status=None if status_rule == "all" else status,
        status_rule=status_rule,
        particle_weight=particle_weight,
        fallback_mass=find_column_name("mass", names) if "E" in coordinates else None,
        extra_columns={
            field: match_column_name("columns", name, names)
            for field, name in build_extra_field_names(options.columns).items()
        },
        available_columns=tuple(names),
    )


def resolve_headers(schema: FileSchema, names: Collection[str], options: ReadOptions) -> FileSchema:
    """`schema` with the run number, event number, weight and event columns among `names`."""
    requested_names = [name for name in options.event_columns if name not in CROSS_SECTION_COLUMNS]
    event_columns = {
        name: match_column_name("event_columns", name, names) for name in requested_names
    }
    for name in options.event_columns:
        if name in CROSS_SECTION_COLUMNS and (column_name := find_column_name(name, names)):
            event_columns[name] = column_name
    return replace(
        schema,
        run_number=find_column_name("run", names),
        event_number=find_column_name("event", names),
        weight=_select_column("event_weight", options.event_weight, "weight", names),
        event_columns=event_columns,
        has_cross_section=find_column_name("cross_section", names) is not None,
    )


def _select_column(
    option_name: str, requested_name: str | None, column_role: str, names: Collection[str]
) -> str | None:
    if requested_name is None:
        return find_column_name(column_role, names)
    if requested_name == NO_COLUMN:
        return None
    return match_column_name(option_name, requested_name, names)


def _resolve_status_rule(
    collection_name: str, status: str | None, pdg_id: str | None, options: ReadOptions
) -> StatusRule:
    if status is None or collection_name.lower() in _COLLECTIONS_WITHOUT_GENERATOR_STATUS:
        return "all"
    if options.status is not None:
        return options.status
    if pdg_id is None and not _GENERATOR_COLLECTION.fullmatch(collection_name):
        raise SchemaError(
            f"{collection_name} has the column {status} but no PDG IDs: specify status='final' "
            "if 1 marks a generator's final state, or status='all' to ignore the column"
        )
    return "final"
