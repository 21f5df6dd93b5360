"""What the column names of a tree, and the metadata of our own output, state about a file."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from jetanneal.io.column_names import find_column_name
from jetanneal.io.column_roles import resolve_headers
from jetanneal.io.column_source import ColumnSource
from jetanneal.io.file_schema import FileSchema, Units
from jetanneal.io.read_options import ReadOptions

# For each data model, its unit and a column name that only it has.
_CONVENTIONS: dict[str, tuple[Units, re.Pattern[str]]] = {
    "ATLAS xAOD": ("MeV", re.compile(r"\w+Aux(Dyn)?\.(pt|px|eventNumber)")),
    "NanoAOD": ("GeV", re.compile("luminosityBlock")),
    "Delphes": ("GeV", re.compile(r"Event\.ProcTime|Particle\.IsPU")),
    "EDM4hep": (
        "GeV",
        re.compile(
            r"EventHeader\.timeStamp|(ReconstructedParticles|PandoraPFOs|MCParticles)\.momentum\.x"
        ),
    ),
}
# Lists that describe the event: Delphes' and EDM4hep's of length 1, and ATLAS's weights.
_HEADER_LIST = re.compile(r"Event(Header)?\.\w+|(\w+\.)?mcEventWeights")
# Version 0.1 recorded the name of a generated process, but not its beams.
_LEPTON_PROCESS = re.compile(r"ee-\w+|z-pole")
_NOMINAL_WEIGHT_NAMES = ("", "0", "weight", "default", "nominal")
_MAX_LISTED_COLUMNS = 5


def find_convention(
    format_name: str, column_names: Collection[str], options: ReadOptions
) -> FileSchema:
    """A schema with the data model that `column_names` identify. `options.units` overrides it."""
    for convention, (units, pattern) in _CONVENTIONS.items():
        if any(map(pattern.fullmatch, column_names)):
            return FileSchema(format_name, (), options.units or units, convention=convention)
    return FileSchema(format_name, ())


def apply_output_metadata(schema: FileSchema, metadata: Mapping[str, Any]) -> FileSchema:
    """`schema` with the units, beams and weight names in the metadata of a jetanneal output."""
    input_schemas = metadata.get("schemas") or [{}]

    def get_common_value(key: str) -> Any:
        first, *others = (input_schema.get(key) for input_schema in input_schemas)
        return metadata.get(key, first if all(other == first for other in others) else None)

    beams = metadata.get("beam_ids") or get_common_value("beams")
    generator = metadata.get("generator", {})
    has_default_beams = "beams:" not in str(generator.get("settings")).lower()
    if not beams and has_default_beams and _LEPTON_PROCESS.fullmatch(generator.get("process", "")):
        beams = (11, -11)
    # Version 0.1 converted no units in binary formats, and wrote none of these keys.
    is_in_gev = "schemas" in metadata or "generator" in metadata
    return replace(
        schema,
        units="GeV" if is_in_gev else schema.units,
        beams=(beams[0], beams[1]) if beams else None,
        collision_energy=get_common_value("collision_energy"),
        convention=get_common_value("convention") or schema.convention,
        other_weight_names=tuple(metadata.get("other_weight_names", ())),
        has_null_events=any(entry.get("has_null_events") for entry in input_schemas),
    )


def find_nominal_weight_index(weight_names: list[str]) -> int:
    """The index of the weight with a conventional name for the nominal one, or else 0."""
    names = [name.strip().lower() for name in weight_names]
    return next((i for i, name in enumerate(names) if name in _NOMINAL_WEIGHT_NAMES), 0)


def resolve_entry_headers(
    source: ColumnSource, schema: FileSchema, entry_count: int, options: ReadOptions
) -> tuple[FileSchema, dict[str, str]]:
    """`schema` with the per-event columns of `source`, and the column for each header."""
    names = [name for name in source.column_names if source.get_entry_count(name) == entry_count]
    scalar_names = [name for name in names if not source.get_entry_shape(name)]
    header_names = [*scalar_names, *filter(_HEADER_LIST.fullmatch, names)]
    schema = resolve_headers(schema, list(dict.fromkeys(header_names)), options)
    is_weight_list = (schema.weight or "").endswith("mcEventWeights")
    header_columns = {
        "run": schema.run_number,
        "event": schema.event_number,
        "all_weights" if is_weight_list else "weight": schema.weight,
        "other_weights": find_column_name("other_weights", names),
        "is_null": "skipped" if schema.has_null_events and "skipped" in names else None,
        **schema.event_columns,
    }
    candidates = [name for name in scalar_names if "weight" in name.lower()]
    if candidates and schema.weight is None and options.event_weight is None:
        notice = f"event_weight= can select one of {', '.join(candidates[:_MAX_LISTED_COLUMNS])}"
        schema = replace(schema, notices=(*schema.notices, notice))
    return schema, {role: name for role, name in header_columns.items() if name is not None}
