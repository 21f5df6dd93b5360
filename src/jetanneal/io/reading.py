"""Reading events from files of any format, at once or in chunks."""

import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import awkward as ak

from jetanneal.io.chunks import Chunk, read_chunks, read_file_schema
from jetanneal.io.file_schema import FileSchema, InputWarning, StatusRule, Units
from jetanneal.io.input_files import InputFile, find_input_file, find_input_files
from jetanneal.io.paths import PathLike, Paths
from jetanneal.io.prefetch import prefetch_items
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import concatenate_chunks
from jetanneal.io.weight_alignment import align_other_weights, merge_weight_names

_PACKAGE_DIRECTORY = str(Path(__file__).parents[1])


def read(
    path: Paths,
    collection: str | None = None,
    neutrinos: bool = False,
    *,
    particle_weight: str | None = None,
    min_pt: float | None = None,
    max_eta: float | None = None,
    start: int = 0,
    stop: int | None = None,
    columns: Sequence[str] = (),
    units: Units | None = None,
    coordinates: str | None = None,
    status: StatusRule | None = None,
    pdg_id_column: str | None = None,
    event_weight: str | None = None,
    event_separator: str | None = None,
    timeout: float = 60,
) -> ak.Array:
    """Read the visible final-state particles of each event.

    Args:
        path: A HepMC, HEPEVT, LHE, ROOT, Parquet, HDF5, NumPy or text file, a glob pattern, a
            directory, the URL of a ROOT or Parquet file, or a list of them.
        collection: The particle collection, required if a file has several and no default.
            Collections in a comma-separated list are concatenated.
        neutrinos: Whether to include neutrinos and other invisible particles.
        particle_weight: A column that scales each particle's momentum, such as "puppiWeight".
        min_pt: The minimum pT of a particle in GeV, after weighting.
        max_eta: The maximum absolute pseudorapidity of a particle.
        start: The index in each file of the first event to read.
        stop: The index in each file after the last event to read.
        columns: Further per-particle columns to keep as fields, such as "charge".
        units: "GeV" or "MeV", the unit of a file that states none.
        coordinates: The meaning of unnamed columns, such as "E,px,py,pz". "_" skips one.
        status: "final" for status 1, "positive" for Pythia's own codes, or "all". By default,
            the final state of a generator record.
        pdg_id_column: The column of PDG IDs, or "none". Required if `id` is ambiguous.
        event_weight: The column or name of the nominal event weight, or "none".
        event_separator: What separates the events of a text file without an event column: "end",
            "blank", "comment" or "none".
        timeout: The time limit in seconds for each request to a server.

    Returns:
        An array of type events * particles, with the fields px, py, pz, E in GeV, pdg_id and
        `columns`. A null event is None.

    Raises:
        FileNotFoundError: `path` matches no file.
        OSError: A file changed during reading, or a server failed repeatedly.
        FileFormatError: A file is truncated, corrupt or in an unknown format.
        SchemaError: The meaning of the columns is ambiguous. The message names the option.
        EventError: An event exceeds the particle limit.
    """
    options = ReadOptions(
        *(collection, neutrinos, particle_weight, min_pt, max_eta, start, stop),
        columns=columns,
        units=units,
        coordinates=coordinates,
        status=status,
        pdg_id_column=pdg_id_column,
        event_weight=event_weight,
        event_separator=event_separator,
        timeout=timeout,
    )
    chunks = issue_warnings(_read_files(find_input_files(path, timeout), options))
    return concatenate_chunks([chunk.events["particles"] for chunk in chunks])


def read_events(path: Paths, **options: Any) -> ak.Array:
    """Read the particles of each event together with its header.

    Args:
        path: As for `read`.
        **options: The options of `read`, and `event_columns`: further per-event columns to keep,
            such as a label or "cross_section".

    Returns:
        One record for each event, with the fields run, event, weight, other_weights,
        `event_columns` and particles.

    Raises:
        ValueError: As for `read`.
    """
    read_options = ReadOptions(**options)
    chunks = _read_aligned_files(find_input_files(path, read_options.timeout), read_options)
    return concatenate_chunks([chunk.events for chunk in issue_warnings(chunks)])


def read_schema(path: PathLike, **options: Any) -> FileSchema:
    """Find how `read` interprets a file, without reading all of it.

    Args:
        path: One file or URL.
        **options: The options of `read_events`.

    Returns:
        The collection, units, weight names, beams and other properties. It prints as a summary.

    Raises:
        ValueError: As for `read`, or `path` matches several files.
    """
    read_options = ReadOptions(**options)
    return read_file_schema(find_input_file(path, read_options.timeout), read_options)


def iterate(paths: Paths, **options: Any) -> Iterator[ak.Array]:
    """Read particles in chunks of bounded size, prefetching the next chunk on a thread.

    Args:
        paths: As `path` of `read`.
        **options: The options of `read`.

    Returns:
        An iterator over non-empty slices of the result of `read`.

    Raises:
        ValueError: As for `read`. Errors in a file's content are raised during iteration.
    """
    return (events["particles"] for events in iterate_events(paths, **options))


def iterate_events(paths: Paths, **options: Any) -> Iterator[ak.Array]:
    """Read event records in the chunks of `iterate`.

    Args:
        paths: As `path` of `read`.
        **options: The options of `read_events`.

    Returns:
        An iterator over non-empty slices of the result of `read_events`.

    Raises:
        ValueError: As for `iterate`.
    """
    read_options = ReadOptions(**options)
    chunks = _read_aligned_files(find_input_files(paths, read_options.timeout), read_options)
    return (chunk.events for chunk in issue_warnings(prefetch_items(chunks)) if len(chunk.events))


def issue_warnings(chunks: Generator[Chunk]) -> Iterator[Chunk]:
    """Yield `chunks`, and issue their warnings as `InputWarning`."""
    with closing(chunks):
        for chunk in chunks:
            for message in chunk.warnings:
                warnings.warn(message, InputWarning, skip_file_prefixes=(_PACKAGE_DIRECTORY,))
            yield chunk


def _read_files(files: Iterable[InputFile], options: ReadOptions) -> Generator[Chunk]:
    for file in files:
        yield from read_chunks(file, options)


def _read_aligned_files(files: list[InputFile], options: ReadOptions) -> Generator[Chunk]:
    """`_read_files`, with each named weight at the same index in all files."""
    merged_names: tuple[str, ...] = ()
    with closing(_read_files(files, options)) as chunks:
        for chunk in chunks:
            if (names := chunk.schema.other_weight_names) and len(files) > 1:
                merged_names = merged_names or merge_weight_names(
                    read_file_schema(file, options) for file in files
                )
                chunk = chunk._replace(
                    events=align_other_weights(chunk.events, names, merged_names)
                )
            yield chunk
