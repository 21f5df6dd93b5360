"""The two decisions that column names cannot settle. Neither depends on the range or the chunks."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from jetanneal.errors import SchemaError
from jetanneal.io.file_schema import CollectionSchema, FileSchema
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.schema import RawEvents, RawParticles, Reader, require_numeric_column

type OpenReader = Callable[[ReadOptions], Reader]

# Pythia's own record negates the status of a particle that has decayed. Its codes start at 11.
_MAX_PYTHIA_DECAYED_STATUS = -11
# Hadrons get these codes, which a record in the standard convention replaces by 1 and 2.
_MIN_PYTHIA_HADRON_STATUS = 81
_ID_SAMPLE_EVENT_COUNT = 100
_COMMON_PDG_IDS = (
    *(1, 2, 3, 4, 5, 6, 11, 12, 13, 14, 15, 16, 21, 22, 23, 24, 25),
    *(111, 130, 211, 310, 321, 2112, 2212, 3122, 1000022),
)
_UNASSIGNED_PDG_IDS = (0, 9, 10, 19, 20, 26, 27, 28, 29, 30)


def resolve_value_dependent_roles(
    schema: FileSchema, first_events: RawEvents, options: ReadOptions, open_reader: OpenReader
) -> FileSchema:
    """`schema` with the meaning of a column `id`, and the convention of a status column.

    Raises:
        SchemaError: The file does not determine one of them.
    """
    collections, notices = list(schema.collections), list(schema.notices)
    complete_file = replace(options, start=0, stop=None, start_offset=None)
    for index, collection in enumerate(collections):
        if collection.status_rule == "final" and not _has_final_status(
            first_events.collections[index], collection
        ):
            chunks = _iterate_particles(open_reader(complete_file), index)
            collection = _resolve_status_convention(collection, chunks)
        if options.pdg_id_column is None and (collection.pdg_id or "").lower() == "id":
            reader = open_reader(replace(complete_file, stop=_ID_SAMPLE_EVENT_COUNT))
            if not _has_pdg_ids(list(_iterate_particles(reader, index)), collection):
                notices.append(f"column {collection.pdg_id} is a particle index, not a PDG ID")
                collection = replace(collection, pdg_id=None)
        collections[index] = collection
    return replace(schema, collections=tuple(collections), notices=tuple(notices))


def _iterate_particles(reader: Reader, collection_index: int) -> Iterator[RawParticles]:
    with closing(reader):
        for item in reader:
            if isinstance(item, RawEvents):
                yield item.collections[collection_index]


def _has_final_status(particles: RawParticles, collection: CollectionSchema) -> bool:
    assert collection.status is not None, "a status rule has a column"
    require_numeric_column(collection.status, particles.columns[collection.status])
    return bool(np.any(particles.columns[collection.status] == 1))


def _resolve_status_convention(
    collection: CollectionSchema, chunks: Iterator[RawParticles]
) -> CollectionSchema:
    """One particle of status 1 anywhere in the file establishes the standard convention."""
    assert collection.status is not None, "a status rule has a column"
    min_status, max_status = np.inf, -np.inf
    for particles in chunks:
        if _has_final_status(particles, collection):
            return collection
        if len(status := particles.columns[collection.status]):
            min_status, max_status = min(min_status, status.min()), max(max_status, status.max())
    if min_status <= _MAX_PYTHIA_DECAYED_STATUS or max_status >= _MIN_PYTHIA_HADRON_STATUS:
        return replace(collection, status_rule="positive")
    if min_status == np.inf:
        return collection
    raise SchemaError(
        f"column {collection.status} marks no particle as final (status 1): "
        "specify status='all' to read every particle"
    )


def _has_pdg_ids(chunks: list[RawParticles], collection: CollectionSchema) -> bool:
    """Whether the column `id` of the file's first events holds PDG IDs, and not indices."""
    assert collection.pdg_id is not None
    ids = np.concatenate([particles.columns[collection.pdg_id] for particles in chunks])
    require_numeric_column(collection.pdg_id, ids)
    counts = np.concatenate([particles.counts for particles in chunks])
    event_indices = np.repeat(np.arange(len(counts)), counts)
    steps = np.diff(ids)[np.diff(event_indices) == 0]
    is_consecutive = len(steps) > 0 and bool(np.all(steps == 1))
    known_ids = np.abs(ids[np.isfinite(ids) & (ids != 0)])
    if not is_consecutive and 2 * np.isin(known_ids, _COMMON_PDG_IDS).sum() >= len(known_ids):
        has_unassigned_ids = np.isin(known_ids, _UNASSIGNED_PDG_IDS).any()
        if not has_unassigned_ids:
            return True
    elif is_consecutive and np.isin(ids, _UNASSIGNED_PDG_IDS).any():
        return False
    raise SchemaError(
        f"column {collection.pdg_id} may hold PDG IDs or particle indices: specify "
        f"pdg_id_column='{collection.pdg_id}' for PDG IDs, or else pdg_id_column='none'"
    )
