"""The options that select events and particles, and settle what a file leaves ambiguous."""

from collections.abc import Sequence
from dataclasses import dataclass

from jetanneal.io.file_schema import StatusRule, Units
from jetanneal.io.particle_collections import build_unknown_collection_error
from jetanneal.validation import require_choice, require_count, require_number

NO_COLUMN = "none"
"""The value of `pdg_id_column` or `event_weight` for a file that has no such column."""
_UNITS_BY_LOWER_CASE = {"gev": "GeV", "mev": "MeV"}


@dataclass(frozen=True)
class ReadOptions:
    """The options of `jetanneal.read`, which documents them."""

    collection: str | None = None
    neutrinos: bool = False
    particle_weight: str | None = None
    min_pt: float | None = None
    max_eta: float | None = None
    start: int = 0
    stop: int | None = None
    columns: Sequence[str] = ()
    event_columns: Sequence[str] = ()
    units: Units | None = None
    coordinates: str | None = None
    status: StatusRule | None = None
    pdg_id_column: str | None = None
    event_weight: str | None = None
    event_separator: str | None = None
    timeout: float = 60
    start_offset: int | None = None
    """The byte offset of event `start`, from a `SplitPoint`. It does not affect the result."""

    def __post_init__(self) -> None:
        if self.min_pt is not None:
            require_number("min_pt", self.min_pt, at_least=0)
        if self.max_eta is not None:
            require_number("max_eta", self.max_eta, above=0)
        require_count("start", self.start, at_least=0)
        if self.stop is not None:
            require_count("stop", self.stop, at_least=self.start)
        require_number("timeout", self.timeout, above=0)
        if self.status is not None:
            require_choice("status", self.status, ("final", "positive", "all"))
        if self.units is not None:
            units = _UNITS_BY_LOWER_CASE.get(str(self.units).lower(), self.units)
            require_choice("units", units, _UNITS_BY_LOWER_CASE.values())
            object.__setattr__(self, "units", units)
        if self.coordinates is not None and not isinstance(self.coordinates, str):
            object.__setattr__(self, "coordinates", ",".join(self.coordinates))
        for name in ("columns", "event_columns"):
            object.__setattr__(self, name, _split_names(getattr(self, name)))

    def get_event_range(self, event_count: int) -> range:
        """The selected event indices in a file of `event_count` events."""
        return range(event_count)[self.start : self.stop]

    def require_default_collection(self) -> None:
        """Validate `collection` for a format that stores a single collection."""
        if self.collection not in (None, "particles"):
            raise build_unknown_collection_error(self.collection, ["particles"])


def _split_names(names: Sequence[str] | None) -> tuple[str, ...]:
    """The distinct names in a sequence, or in a comma-separated string."""
    text = names if isinstance(names, str) else ",".join(names or ())
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
