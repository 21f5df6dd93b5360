"""The Python equivalent of `jetanneal export`: a row for each jet, with padded constituents."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from jetanneal.events.nesting import build_records
from jetanneal.io.paths import PathLike, Paths
from jetanneal.io.schema import Columns
from jetanneal.jets.base import Definition
from jetanneal.jobs.cluster_files import run_clustering_job
from jetanneal.jobs.clustering_processor import ClusteringProcessor
from jetanneal.jobs.padding import (
    DEFAULT_MAX_CONSTITUENTS,
    build_padded_columns,
    require_max_constituents,
)
from jetanneal.jobs.processors import count_items
from jetanneal.jobs.summary import JobSummary

_SUFFIXES = (".h5", ".hdf5", ".parquet", ".pq")
# Jets times `max_constituents`. A batch takes about 10 MB, however many jets an event has.
_BATCH_SLOT_COUNT = 1 << 17
# They describe an event, and an event without jets has no row.
_OMITTED_EVENT_COLUMNS = ("n_particles", "skipped")


def export_jets(
    paths: Paths,
    definition: Definition[Any],
    output: PathLike,
    *,
    max_constituents: int = DEFAULT_MAX_CONSTITUENTS,
    threads: int | None = None,
    **options: Any,
) -> JobSummary:
    """Write a row for each jet, with padded constituents. Repeating an interrupted call resumes it.

    Args:
        paths: Input files, glob patterns, directories or URLs, in output order.
        definition: The jet algorithm and its parameters.
        output: The output path, with the suffix .h5, .hdf5 or .parquet.
        max_constituents: The number of constituents of highest pT that are kept for each jet.
        threads: The number of cores, as for `cluster_files`.
        options: The other keyword arguments of `cluster_files`, such as `pileup`, `groomer`,
            `substructure`, `label_collection` and `columns`.

    Returns:
        The counts of the output. `truncated_constituent_count` are those that did not fit.

    Raises:
        ValueError: An argument, an input file or an event is invalid, or a checkpoint is stale.
        OSError: As for `cluster_files`.
    """
    require_export_suffix(Path(output))
    options |= {"constituents": True, "max_constituents": max_constituents, "threads": threads}
    return run_clustering_job(ExportProcessor, paths, definition, output, **options)


def require_export_suffix(output_path: Path) -> None:
    if output_path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{output_path}: the output path must end in {', '.join(_SUFFIXES)}")


@dataclass(frozen=True, kw_only=True)
class ExportProcessor(ClusteringProcessor):
    """Outputs jets with `constituents`, and pads them only while writing: shards stay small."""

    max_constituents: int = DEFAULT_MAX_CONSTITUENTS

    def __post_init__(self) -> None:
        super().__post_init__()
        require_max_constituents(self.max_constituents)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"max_constituents": int(self.max_constituents)}

    @property
    def has_tagging_columns(self) -> bool:
        return True

    def format_output(self, chunks: Iterator[ak.Array]) -> Iterator[ak.Array]:
        batch_size = max(_BATCH_SLOT_COUNT // self.max_constituents, 1)
        for events in chunks:
            columns = _build_jet_rows(events)
            constituents = ak.flatten(events.constituents, axis=1)
            # A chunk without jets gives one empty batch, which carries the type.
            for start in range(0, max(len(constituents), 1), batch_size):
                rows = slice(start, start + batch_size)
                batch = {name: values[rows] for name, values in columns.items()}
                axes = batch if self.groomer is None else _compute_groomed_axes(batch)
                batch |= build_padded_columns(constituents[rows], axes, self.max_constituents)
                layouts = {name: _build_layout(values) for name, values in batch.items()}
                yield ak.Array(build_records(layouts))


def _build_jet_rows(events: ak.Array) -> Columns:
    """The scalar columns of each jet's event, the index `jet`, and the jet's own fields."""
    event_indices = np.repeat(np.arange(len(events)), count_items(events.jets))
    columns = {
        name: np.asarray(events[name])[event_indices]
        for name in events.fields
        if events[name].ndim == 1 and name not in _OMITTED_EVENT_COLUMNS
    }
    columns["jet"] = np.arange(len(event_indices)) - np.searchsorted(event_indices, event_indices)
    jets = ak.flatten(events.jets, axis=1)
    for name in columns.keys() & set(jets.fields):
        raise ValueError(f"event_columns= cannot keep {name}, which is an output column")
    return columns | {name: np.asarray(jets[name]) for name in jets.fields}


def _compute_groomed_axes(columns: Columns) -> Columns:
    axes = {name: columns[f"groomed_{name}"] for name in ("pt", "eta", "phi", "mass")}
    momentum = axes["pt"] * np.cosh(axes["eta"])
    energy_squared = momentum**2 + axes["mass"] * abs(axes["mass"])
    return axes | {"E": np.sqrt(np.maximum(energy_squared, 0))}


def _build_layout(values: Any) -> Any:
    return ak.from_numpy(values, regulararray=True, highlevel=False)
