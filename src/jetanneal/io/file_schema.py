"""How one file is interpreted. The summary prints this value, and the output records it."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

type Units = Literal["GeV", "MeV"]
type StatusRule = Literal["final", "positive", "all"]
type Collider = Literal["lepton", "hadron", "lepton-hadron"]

_LEPTON_PDG_IDS = (11, 13)
_STATUS_DESCRIPTIONS = {"final": "= 1", "positive": "> 0"}


class InputWarning(UserWarning):
    """A file was read, but may be incomplete or inconsistent."""


@dataclass(frozen=True)
class CollectionSchema:
    """The role of each column of one particle collection, by its key in `RawParticles.columns`."""

    name: str
    coordinates: dict[str, str]
    """The column of each momentum coordinate, as from `find_coordinates`."""
    pdg_id: str | None = None
    status: str | None = None
    status_rule: StatusRule = "all"
    """Selects the particles with status 1, those with a positive status, or all."""
    particle_weight: str | None = None
    fallback_mass: str | None = None
    """The mass that replaces an energy of 0."""
    extra_columns: dict[str, str] = field(default_factory=dict)
    """The column for each name in `ReadOptions.columns`."""
    available_columns: tuple[str, ...] = ()
    """The names that `ReadOptions.columns` can contain."""

    @property
    def required_columns(self) -> list[str]:
        """The columns that a reader must provide, momentum first."""
        optional_names = (self.pdg_id, self.status, self.particle_weight, self.fallback_mass)
        names = (*self.coordinates.values(), *optional_names, *self.extra_columns.values())
        return [name for name in dict.fromkeys(names) if name is not None]

    def format_description(self) -> str:
        parts = [", ".join(self.coordinates.values())]
        parts.append(f"PDG ID from {self.pdg_id}" if self.pdg_id else "no PDG ID")
        if self.status_rule != "all":
            parts.append(f"{self.status} {_STATUS_DESCRIPTIONS[self.status_rule]}")
        return f"{self.name} ({'; '.join(parts)})"


@dataclass(frozen=True)
class FileSchema:
    """The decisions that apply to all events of a file. None means that the file does not say."""

    format_name: str
    collections: tuple[CollectionSchema, ...]
    units: Units | None = None
    """The unit of the stored momenta: the file's own, or else `ReadOptions.units`."""
    event_boundaries: str = "one event for each entry"
    run_number: str | None = None
    """The source of the run number: a column name, or a description."""
    event_number: str | None = None
    weight: str | None = None
    """The source of the nominal weight: a column name, a weight's name, or a description."""
    other_weight_names: tuple[str, ...] = ()
    """The name of each entry of `other_weights`, if the file names them."""
    event_columns: dict[str, str] = field(default_factory=dict)
    """The column for each name in `ReadOptions.event_columns` that the file has."""
    has_null_events: bool = False
    beams: tuple[int, int] | None = None
    """The PDG IDs of the beam particles."""
    collision_energy: float | None = None
    """The centre-of-mass energy, in GeV."""
    convention: str | None = None
    """The data model that the column names identify, such as "EDM4hep" or "NanoAOD"."""
    has_cross_section: bool = False
    """Whether the file has a cross section, in each event or in `cross_section`."""
    cross_section: tuple[float, float] | None = None
    """The value and its error in pb, if the file states one for all events."""
    notices: tuple[str, ...] = ()
    """Remarks for the summary. A possible loss of data is an `InputWarning` instead."""

    @property
    def collider(self) -> Collider | None:
        """The type of collision, from `beams` or `convention`."""
        if self.beams is None:
            return "lepton" if self.convention == "EDM4hep" else None
        lepton_count = sum(abs(pdg_id) in _LEPTON_PDG_IDS for pdg_id in self.beams)
        colliders: tuple[Collider, ...] = ("hadron", "lepton-hadron", "lepton")
        return colliders[lepton_count]

    def build_metadata(self) -> dict[str, Any]:
        """The fields as JSON values, without the columns that were not read."""
        metadata = asdict(self)
        for collection in metadata["collections"]:
            del collection["available_columns"]
        return metadata

    def build_summary_fields(self) -> dict[str, str]:
        """A label and a description for each line of a summary."""
        weights = self.weight or "none found: every weight is 1"
        if self.other_weight_names:
            weights += f", and {len(self.other_weight_names)} other named weights"
        fields = {
            "format": f"{self.format_name}, {self.convention or self.event_boundaries}",
            "collection": " + ".join(entry.format_description() for entry in self.collections),
            "units": self.units or "none stated: read as GeV",
            "event number": self.event_number or "none found: the index in the file",
            "weight": weights,
        }
        if self.beams is not None:
            fields["beams"] = f"PDG ID {self.beams[0]} and {self.beams[1]}"
        if self.collision_energy is not None:
            fields["collision energy"] = f"{self.collision_energy:g} GeV"
        if self.cross_section is not None:
            fields["cross section"] = "{:.4g} ± {:.2g} pb".format(*self.cross_section)
        if self.notices:
            fields["notice"] = "; ".join(self.notices)
        return fields

    def __str__(self) -> str:
        return "\n".join(f"{label}: {text}" for label, text in self.build_summary_fields().items())
