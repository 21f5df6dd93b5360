"""The input, output and execution options that several commands have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from jetanneal.cli.error_messages import use_option_names

if TYPE_CHECKING:
    from jetanneal.io.read_options import ReadOptions


def build_panel_option(panel: str, metavar: str | None, help_text: str, *flags: str) -> Any:
    """A Typer option that `--help` lists under the heading `panel`."""
    return Option(*flags, metavar=metavar, help=help_text, rich_help_panel=panel)


def build_output_option(help_text: str, metavar: str = "FILE") -> Any:
    return Option("--output", "-o", metavar=metavar, help=help_text)


_READING, _RUNNING = "Reading", "Running"
_OUTPUT_HELP = "The output file: .parquet, .root or .csv."

InputPaths = Annotated[
    list[str],  # a Path would remove a slash from a URL
    Argument(
        metavar="FILE...",
        help="HepMC, LHE, ROOT, Parquet, HDF5, NumPy or text; or a pattern, directory or URL.",
    ),
]
OutputPath = Annotated[Path, build_output_option(_OUTPUT_HELP)]
OptionalOutputPath = Annotated[
    Path | None, build_output_option(f"{_OUTPUT_HELP} By default, print the first events.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]

Collection = Annotated[
    str | None,
    build_panel_option(_READING, "NAME", "Particle collections, comma-separated, as in PFCands."),
]
Neutrinos = Annotated[bool, build_panel_option(_READING, None, "Keep neutrinos.", "--neutrinos")]
ParticleWeight = Annotated[
    str | None,
    build_panel_option(
        _READING, "COLUMN", "Scale each particle by this column, as in puppiWeight."
    ),
]
ParticleMinPt = Annotated[
    float | None, build_panel_option(_READING, "GEV", "Exclude particles below this pT.")
]
ParticleMaxEta = Annotated[
    float | None, build_panel_option(_READING, "ETA", "Exclude particles above this |eta|.")
]
EventRange = Annotated[
    str | None,
    build_panel_option(
        _READING, "[START:]STOP", "The zero-based event range in each file: 100, 100:200 or 200:."
    ),
]


KeptColumns = Annotated[
    str | None, build_panel_option(_READING, "A,B,...", "Keep these per-particle columns.")
]
EventColumns = Annotated[
    str | None, build_panel_option(_READING, "A,B,...", "Keep these per-event columns.")
]
Units = Annotated[
    str | None, build_panel_option(_READING, "GeV|MeV", "The unit of a file that states none.")
]
Coordinates = Annotated[
    str | None,
    build_panel_option(_READING, "A,B,...", "Unnamed columns, as in E,px,py,pz; _ skips one."),
]
Status = Annotated[
    str | None,
    build_panel_option(_READING, "final|positive|all", "Generator particles; final by default."),
]
PdgIdColumn = Annotated[
    str | None, build_panel_option(_READING, "COLUMN", "The column of PDG IDs, or none.")
]
EventWeight = Annotated[
    str | None, build_panel_option(_READING, "NAME", "The nominal event weight, or none.")
]
EventSeparator = Annotated[
    str | None,
    build_panel_option(_READING, "end|blank|comment|none", "The line between events in text."),
]
Timeout = Annotated[float, build_panel_option(_READING, "SECONDS", "The timeout for a URL.")]

AllowMismatch = Annotated[
    bool, Option("--allow-mismatch", help="Accept tables that were computed with other options.")
]
InvalidEvents = Annotated[
    Literal["raise", "skip"],
    build_panel_option(_RUNNING, None, "Stop at, or skip, an event with a NaN or negative energy."),
]
InvalidRows = Annotated[
    Literal["raise", "skip"],
    build_panel_option(
        _RUNNING, None, "Stop at, or skip, an event with an invalid particle or undefined variable."
    ),
]
Threads = Annotated[
    int | None, build_panel_option(_RUNNING, "N", "The number of cores; all by default.")
]
Workers = Annotated[
    int | None, build_panel_option(_RUNNING, "N", "Run on a local Dask cluster with N workers.")
]
Scheduler = Annotated[
    str | None, build_panel_option(_RUNNING, "ADDRESS", "Run on this Dask scheduler.")
]


def build_read_options(
    collection: Collection = None,
    neutrinos: Neutrinos = False,
    particle_weight: ParticleWeight = None,
    particle_min_pt: ParticleMinPt = None,
    particle_max_eta: ParticleMaxEta = None,
    events: EventRange = None,
    columns: KeptColumns = None,
    event_columns: EventColumns = None,
    units: Units = None,
    coordinates: Coordinates = None,
    status: Status = None,
    pdg_id_column: PdgIdColumn = None,
    event_weight: EventWeight = None,
    event_separator: EventSeparator = None,
    timeout: Timeout = 60,
) -> ReadOptions:
    """The option group of every command that reads events."""
    from jetanneal.io.read_options import ReadOptions

    start, _, stop = (events or "").rpartition(":")
    if not all(bound.isdecimal() for bound in (start, stop) if bound):
        raise ValueError(f"--events must be a range such as 100, 100:200 or 200:, not {events}")
    file_options: dict[str, Any] = {
        "columns": columns,
        "event_columns": event_columns,
        "units": units,
        "coordinates": coordinates,
        "status": status,
        "pdg_id_column": pdg_id_column,
        "event_weight": event_weight,
        "event_separator": event_separator,
    }
    with use_option_names({"min_pt": "--particle-min-pt", "max_eta": "--particle-max-eta"}):
        return ReadOptions(
            collection,
            neutrinos,
            particle_weight,
            particle_min_pt,
            particle_max_eta,
            start=int(start or 0),
            stop=int(stop) if stop else None,
            timeout=timeout,
            **file_options,
        )
