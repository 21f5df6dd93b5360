"""What generator records in ROOT trees state beyond their column names: HepMC3's, and Delphes'."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import awkward as ak
import numpy as np

from jetanneal.errors import SchemaError
from jetanneal.io.column_source import ColumnSource, DerivedColumn, DerivedSource
from jetanneal.io.conventions import find_nominal_weight_index
from jetanneal.io.event_records import CROSS_SECTION_COLUMNS
from jetanneal.io.file_schema import FileSchema

_BEAM_STATUS = 4
_HEPMC_MEV_UNIT = 0
_HEPMC_PARTICLE_FIELDS = {
    "px": "momentum.m_v1",
    "py": "momentum.m_v2",
    "pz": "momentum.m_v3",
    "E": "momentum.m_v4",
}
_DELPHES_BEAM_COLUMNS = ["Particle.Status", "Particle.PID", "Particle.Pz", "Particle.E"]


def interpret_generator_record(
    source: ColumnSource, schema: FileSchema
) -> tuple[ColumnSource, FileSchema]:
    """`source` with standard column names, and `schema` with the beams, if it is such a tree."""
    if set(_DELPHES_BEAM_COLUMNS) <= set(source.column_names):
        return source, _add_beams(schema, source, _DELPHES_BEAM_COLUMNS)
    if (prefix := find_hepmc_prefix(source)) is None:
        return source, schema
    weight_names = _read_weight_names(source)
    nominal_index = find_nominal_weight_index(weight_names)
    source = DerivedSource(source, _build_hepmc_columns(prefix, nominal_index))
    schema = replace(
        schema,
        convention="HepMC3 tree",
        units="GeV",
        other_weight_names=tuple(weight_names[:nominal_index] + weight_names[nominal_index + 1 :]),
    )
    beam_columns = [f"particles.{field}" for field in ("status", "pid", "pz", "E")]
    return source, _add_beams(schema, source, beam_columns)


def find_hepmc_prefix(source: ColumnSource) -> str | None:
    """The name of the branch of HepMC3's `GenEventData`, with a trailing dot."""
    suffix = "particles.momentum.m_v1"
    return next((n.removesuffix(suffix) for n in source.column_names if n.endswith(suffix)), None)


def _build_hepmc_columns(prefix: str, nominal_index: int) -> dict[str, DerivedColumn]:
    build_column = partial(DerivedColumn, is_padded=False)
    columns = {
        f"particles.{field}": build_column(
            (f"{prefix}particles.{name}", f"{prefix}momentum_unit"), (None,), _convert_to_gev
        )
        for field, name in _HEPMC_PARTICLE_FIELDS.items()
    }
    for field in ("pid", "status"):
        columns[f"particles.{field}"] = build_column(
            (f"{prefix}particles.{field}",), (None,), ak.Array
        )
    weights = (f"{prefix}weights",)
    columns["event_number"] = build_column((f"{prefix}event_number",), (), ak.Array)
    columns["weight"] = build_column(weights, (), partial(_select_weight, nominal_index))
    columns["other_weights"] = build_column(
        weights, (None,), lambda values: values[ak.local_index(values) != nominal_index]
    )
    attributes = (f"{prefix}attribute_name", f"{prefix}attribute_string")
    for index, name in enumerate(CROSS_SECTION_COLUMNS):
        columns[name] = build_column(attributes, (), partial(_parse_cross_sections, index))
    return columns


def _convert_to_gev(values: ak.Array, units: ak.Array) -> ak.Array:
    mev_mask = np.asarray(units) == _HEPMC_MEV_UNIT
    return values / np.where(mev_mask, 1000, 1) if mev_mask.any() else values


def _select_weight(index: int, weights: ak.Array) -> ak.Array:
    """An event without weights has weight 1, as in HepMC's text formats."""
    return ak.fill_none(ak.firsts(weights[:, index:]), 1.0)


def _parse_cross_sections(index: int, names: ak.Array, texts: ak.Array) -> ak.Array:
    """Word `index` of the attribute GenCrossSection: the value, or its error."""
    selected_texts = ak.firsts(texts[names == "GenCrossSection"]).to_list()
    try:
        return ak.Array([float(text.split()[index]) if text else np.nan for text in selected_texts])
    except IndexError, ValueError:
        raise SchemaError("the attribute GenCrossSection must hold a value and its error") from None


def _read_weight_names(source: ColumnSource) -> list[str]:
    names = [name for name in source.column_names if name.endswith(".weight_names")][:1]
    head = source.read_head(names, 1) if names else {}
    return head[names[0]][0].tolist() if head else []


def _add_beams(schema: FileSchema, source: ColumnSource, column_names: Sequence[str]) -> FileSchema:
    """`column_names` are the status, the PDG ID, pz and E. The first event gives the beams."""
    if not (head := source.read_head(list(column_names), 1)):
        return schema
    status, pdg_ids, pz, energy = (np.asarray(head[name][0]) for name in column_names)
    beam_mask = status == _BEAM_STATUS
    if beam_mask.sum() != 2:
        return schema
    first_id, second_id = pdg_ids[beam_mask].tolist()
    mass_squared = energy[beam_mask].sum(dtype=float) ** 2 - pz[beam_mask].sum(dtype=float) ** 2
    collision_energy = float(np.sqrt(mass_squared)) if mass_squared > 0 else None
    return replace(schema, beams=(first_id, second_id), collision_energy=collision_energy)
