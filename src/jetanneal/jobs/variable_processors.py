"""The processors of `jetanneal variables`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import awkward as ak

from jetanneal.errors import SchemaError
from jetanneal.events.batch import InvalidPolicy
from jetanneal.io.chunks import Chunk
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.input_files import InputFile
from jetanneal.io.read_options import ReadOptions
from jetanneal.jets.base import Definition
from jetanneal.jobs.processors import (
    ChunkProcessor,
    OutputColumns,
    compute_missing_mask,
    fill_missing_values,
)
from jetanneal.variables.event_shapes import event_shapes
from jetanneal.variables.four_jet import four_jet_variables

# Generators print beam energies with few digits. The fit itself allows the total 0.3%.
ENERGY_TOLERANCE = 1e-3


@dataclass(frozen=True)
class EventShapeProcessor(ChunkProcessor):
    """Outputs the event shapes, with NaN for an undefined value."""

    invalid: InvalidPolicy = "raise"

    @property
    def settings(self) -> dict[str, Any]:
        return {"variables": "shapes", "invalid": self.invalid}

    def compute_columns(self, events: ak.Array, threads: int | None) -> OutputColumns:
        records = event_shapes(events.particles, threads=threads, invalid=self.invalid)
        return _flatten_records(records, self.invalid)


@dataclass(frozen=True)
class FourJetProcessor(ChunkProcessor):
    """Outputs the four-jet variables, with NaN for an undefined value."""

    definition: Definition[Any]
    extended: bool = False
    collision_energy: float | None = None
    invalid: InvalidPolicy = "raise"
    use_recorded_energy: bool = True
    """Whether the inputs determine a `collision_energy` that is None. A model fixes its own."""

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "variables": "extended" if self.extended else "four-jet",
            "definition": repr(self.definition),
            "collision_energy": self.collision_energy,
            "kinematic_fit": self.extended and self.collision_energy is not None,
            "invalid": self.invalid,
        }

    def compute_columns(self, events: ak.Array, threads: int | None) -> OutputColumns:
        records = four_jet_variables(
            events.particles,
            self.definition,
            extended=self.extended,
            collision_energy=self.collision_energy,
            threads=threads,
            invalid=self.invalid,
        )
        return _flatten_records(records, self.invalid)

    def check_input(self, file: InputFile, options: ReadOptions, sample: Chunk) -> list[str]:
        if not self.extended:
            return []
        if self.collision_energy is None:
            if _get_recorded_energy(sample.schema) is None or not self.use_recorded_energy:
                return ["without a collision energy, the dijet masses have no kinematic fit"]
        elif not is_same_energy(
            sample.schema.collision_energy or self.collision_energy, self.collision_energy
        ):
            return [f"the jets are fitted to {self.collision_energy:g} GeV, not the file's energy"]
        return []

    def bind_schemas(self, schemas: Sequence[FileSchema]) -> Self:
        if not (self.extended and self.use_recorded_energy and self.collision_energy is None):
            return self
        energies = list(dict.fromkeys(map(_get_recorded_energy, schemas))) or [None]
        if not all(is_same_energy(energy, energies[0]) for energy in energies):
            values = ("none" if energy is None else f"{energy:g} GeV" for energy in energies)
            raise SchemaError(
                f"the inputs record different e+e- collision energies ({', '.join(values)}): "
                "specify collision_energy="
            )
        return replace(self, collision_energy=energies[0])


def is_same_energy(first: float | None, second: float | None) -> bool:
    if first is None or second is None:
        return first is second
    return abs(first - second) <= ENERGY_TOLERANCE * second


def _get_recorded_energy(schema: FileSchema) -> float | None:
    """The energy that the jets of an event add up to. Hadron collisions have no such constraint."""
    return schema.collision_energy if schema.collider == "lepton" else None


def _flatten_records(records: ak.Array, invalid: InvalidPolicy) -> OutputColumns:
    """One scalar column per field: the vector `thrust_axis` becomes `thrust_axis_x` and so on."""
    columns: OutputColumns = {}
    for name in records.fields:
        values = records[name]
        components = {f"{name}_{component}": values[component] for component in values.fields}
        columns |= components or {name: values}
    columns = {name: fill_missing_values(values) for name, values in columns.items()}
    if invalid == "skip":
        columns["skipped"] = compute_missing_mask(records)
    return columns
