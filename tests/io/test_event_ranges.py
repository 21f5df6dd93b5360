"""For every format, any event range with any chunk size equals a slice of the complete read."""

import awkward as ak
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import jetanneal as ja
from jetanneal.io.chunks import find_split_points, read_chunks
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.writing import write_chunks
from tests.support.event_files import WRITERS, write_event_file

EVENT_COUNT, SLOT_COUNT, TRIAL_COUNT = 24, 6, 3
CHUNK_SIZE_CONSTANTS = [
    "formats.parquet_source.CHUNK_PARTICLES",
    "formats.root_sources.CHUNK_PARTICLES",
    "adapters.array_source.CHUNK_PARTICLES",
    "adapters.event_stream.CHUNK_VALUES",
]


def build_random_columns(rng):
    """Padded columns. Some events are empty, and some have no final-state particle."""
    momenta = rng.normal(size=(3, EVENT_COUNT, SLOT_COUNT))
    columns = dict(zip(("px", "py", "pz"), momenta, strict=True))
    columns["E"] = np.linalg.norm(momenta, axis=0)
    columns["id"] = rng.choice([12, 22, 211, -211], momenta.shape[1:])
    columns["status"] = rng.choice([1, 1, 2, 62], momenta.shape[1:])
    particle_mask = np.arange(SLOT_COUNT) < rng.integers(SLOT_COUNT + 1, size=(EVENT_COUNT, 1))
    return {name: values * particle_mask for name, values in columns.items()}, particle_mask


def save_tree(constructor_name, path, columns):
    with uproot.recreate(path) as file:
        tree = getattr(file, constructor_name)("tree", {name: v[:5] for name, v in columns.items()})
        for start in range(5, len(next(iter(columns.values()))), 5):
            tree.extend({name: values[start : start + 5] for name, values in columns.items()})


def save_hdf5(path, columns):
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            file.create_dataset(name, data=values, chunks=(5, *values.shape[1:]))


def save_parquet(path, columns):
    pq.write_table(
        pa.table({name: v.tolist() for name, v in columns.items()}), path, row_group_size=5
    )


def write_random_file(path, layout, rng):
    padded, particle_mask = build_random_columns(rng)
    counts, weights = particle_mask.sum(axis=1), rng.normal(size=EVENT_COUNT)
    flat = {name: values[particle_mask] for name, values in padded.items()}
    lists = {name: ak.unflatten(values, counts) for name, values in flat.items()}
    if layout == "output":
        particles = ak.zip({"pdg_id" if name == "id" else name: lists[name] for name in lists})
        headers = {"event": np.arange(EVENT_COUNT) * 3, "weight": weights}
        headers["other_weights"] = ak.from_regular(weights[:, None] * 2)
        return write_chunks(path, [ak.Array(headers | {"particles": particles})])
    columns = {
        "lists": lists | {"weight": weights},
        "nulls": {name: ak.mask(values, counts != 3) for name, values in lists.items()},
        "padded": padded | {"weight": weights},
        "wide": {
            f"{name}_{i}": v[:, i].copy() for name, v in padded.items() for i in range(SLOT_COUNT)
        },
        "rows": flat | {"event": np.repeat(np.arange(EVENT_COUNT), counts)},
    }[layout]
    if path.suffix in (".root", ".rntuple"):
        return save_tree("mktree" if path.suffix == ".root" else "mkrntuple", path, columns)
    if path.suffix == ".npz":
        return np.savez_compressed(path, **columns)
    return {".h5": save_hdf5, ".parquet": save_parquet}[path.suffix](path, columns)


RANDOM_FILES = [
    *(f"lists.{suffix}" for suffix in ("parquet", "root", "rntuple")),
    *(
        f"{layout}.{suffix}"
        for layout in ("padded", "wide", "rows")
        for suffix in ("root", "h5", "npz")
    ),
    *(f"{layout}.parquet" for layout in ("nulls", "wide", "rows")),
    *(f"output.{suffix}" for suffix in ("h5", "csv", "hepmc3")),
]


@pytest.mark.parametrize("name", [*RANDOM_FILES, *WRITERS])
def test_any_range_with_any_chunk_size_equals_a_slice(tmp_path, monkeypatch, name):
    rng, path = np.random.default_rng(list(name.encode())), tmp_path / name
    if name in WRITERS:
        write_event_file(tmp_path, name)
    else:
        write_random_file(path, path.stem, rng)
    all_events, chunk_counts = ja.read_events(path), []
    assert ak.count(all_events.particles.E) > 10
    for trial_index in range(TRIAL_COUNT):
        chunk_size = int(4 ** rng.uniform(0, 4)) if trial_index else 16
        for constant in CHUNK_SIZE_CONSTANTS:
            monkeypatch.setattr(f"jetanneal.io.{constant}", chunk_size)
        monkeypatch.setattr("jetanneal.io.scanning.blocks.BLOCK_BYTES", 700 + 3 * chunk_size)
        start, stop = sorted(rng.integers(len(all_events) + 2, size=2).tolist())
        start, stop = (start, stop) if trial_index else (0, None)
        options = [ReadOptions(start=start, stop=stop)]
        point = (points := find_split_points(path, ReadOptions()))[rng.integers(len(points))]
        options.append(ReadOptions(start=point.event_index, start_offset=point.byte_offset))
        for entry in options:
            chunks = list(read_chunks(path, entry))
            actual = [event for chunk in chunks for event in chunk.events.to_list()]
            assert actual == all_events[entry.start : entry.stop].to_list()
            chunk_counts.append(len(chunks))
    assert max(chunk_counts) > 1
