"""Writing event records to a file, in the format that its suffix selects."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import awkward as ak

from jetanneal import __version__
from jetanneal.io.atomic import open_output_file, require_available_output_path
from jetanneal.io.file_schema import FileSchema
from jetanneal.io.formats.registry import find_output_format
from jetanneal.io.input_files import format_absolute_name
from jetanneal.io.metadata_file import get_metadata_path
from jetanneal.io.output_types import mark_null_events, unify_chunk_types
from jetanneal.io.paths import PathLike
from jetanneal.io.schema import concatenate_chunks
from jetanneal.io.weight_alignment import align_other_weights, merge_weight_names

FORMAT_VERSION = 1
# Row groups and baskets much smaller than this are slow to read.
_ROW_GROUP_BYTES = 8 << 20


def require_writable(path: Path, *, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Validate the output `path`, its suffix and its metadata file, before any computation."""
    input_paths = list(inputs)
    require_available_output_path(path, overwrite=overwrite, inputs=input_paths)
    if find_output_format(path).has_metadata_file:
        metadata_path = get_metadata_path(path)
        require_available_output_path(metadata_path, overwrite=overwrite, inputs=input_paths)


def require_storable(path: Path, events: ak.Array) -> None:
    """Raise `ValueError` if the format of `path` cannot store the type of `events`."""
    file_format = find_output_format(path)
    if file_format.require_storable is not None:
        file_format.require_storable(events)


def write_table(
    path: PathLike,
    columns: Mapping[str, Any] | ak.Array,
    *,
    settings: Mapping[str, Any] | None = None,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
) -> None:
    """Write `columns` of equal length as one chunk. `write_chunks` documents the options."""
    table = columns if isinstance(columns, ak.Array) else ak.Array(dict(columns))
    write_chunks(path, [table], settings=settings, inputs=inputs, overwrite=overwrite)


def write_chunks(
    path: PathLike,
    chunks: Iterable[ak.Array],
    *,
    settings: Mapping[str, Any] | None = None,
    inputs: Iterable[PathLike] = (),
    schemas: Sequence[FileSchema] = (),
    overwrite: bool = False,
) -> None:
    """Stream event records to a file, atomically.

    Args:
        path: The output file. Its suffix selects the format.
        chunks: One or more arrays of records, all of the same type.
        settings: JSON-serialisable entries for the metadata.
        inputs: The input files, which are listed in the metadata and never overwritten.
        schemas: The schema of each of `inputs`, which the metadata records. Named weights are
            rearranged to one order, that of the metadata's `other_weight_names`.
        overwrite: Whether to replace an existing output and its metadata file.

    Raises:
        FileExistsError: The output or its metadata file exists, and `overwrite` is false.
        ValueError: `path` is an input, or its suffix selects no format that can store `chunks`.
    """
    path, inputs = Path(path), list(inputs)
    require_writable(path, overwrite=overwrite, inputs=inputs)
    file_format = find_output_format(path)
    assert file_format.write_events is not None, "a format with suffixes has a writer"
    metadata = {
        "format_version": FORMAT_VERSION,
        "jetanneal_version": __version__,
        **(settings or {}),
        "inputs": [format_absolute_name(input_path) for input_path in inputs],
    }
    if schemas:
        metadata["schemas"] = [schema.build_metadata() for schema in schemas]
        metadata["other_weight_names"] = list(merge_weight_names(schemas))
    chunks = _align_weights(chunks, schemas)
    if any(schema.has_null_events for schema in schemas):
        chunks = map(partial(mark_null_events, can_store_none=file_format.can_store_none), chunks)
    with ExitStack() as stack:
        # The metadata file is opened first, so that it is committed only after the output is.
        if file_format.has_metadata_file:
            metadata_file = open_output_file(get_metadata_path(path), overwrite=overwrite)
            stack.enter_context(metadata_file).write(json.dumps(metadata, indent=2).encode())
        file = stack.enter_context(open_output_file(path, overwrite=overwrite))
        file_format.write_events(file, _merge_small_chunks(path, chunks), metadata)


def _align_weights(chunks: Iterable[ak.Array], schemas: Sequence[FileSchema]) -> Iterator[ak.Array]:
    """Each of `chunks` is from one input, whose index is in its column `file`."""
    merged_names = merge_weight_names(schemas)
    for chunk in chunks:
        if merged_names and len(chunk) and {"file", "other_weights"} <= set(chunk.fields):
            stored_names = schemas[chunk["file"][0]].other_weight_names
            chunk = align_other_weights(chunk, stored_names, merged_names)
        yield chunk


def _merge_small_chunks(path: Path, chunks: Iterable[ak.Array]) -> Iterator[ak.Array]:
    """Validate `chunks`, and concatenate them until each has at least `_ROW_GROUP_BYTES`."""
    pending: list[ak.Array] = []
    pending_bytes = 0
    for chunk in unify_chunk_types(chunks):
        require_storable(path, chunk)
        pending.append(ak.to_packed(chunk))
        pending_bytes += pending[-1].nbytes
        if pending_bytes >= _ROW_GROUP_BYTES:
            yield concatenate_chunks(pending)
            pending, pending_bytes = [], 0
    if pending:
        yield concatenate_chunks(pending)
