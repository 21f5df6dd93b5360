"""The readers and writers of binary formats, against a minimal loop over their library."""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import uproot

import jetanneal as ja
from benchmarks.samples import load_sample
from benchmarks.timing import BenchmarkRow, compare_timings
from jetanneal.io.tables import read_table
from jetanneal.io.writing import write_table

MOMENTA = ["px", "py", "pz", "E"]
TARGET_RATIO = 1 / 1.2
MAX_MEMORY_RATIO = 1.2
PEAK_MEMORY_SCRIPT = """
import sys, jetanneal
for _ in jetanneal.iterate(sys.argv[1]): pass
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def exhaust_iterator(items):
    for _ in items:
        pass


def repeat_events(events, event_count):
    return ak.to_packed(events[np.arange(event_count) % len(events)])


def save_nanoaod(constructor_name, path, particles):
    """Compressed float32 branches, as in PFNano."""
    branches = {name: getattr(particles, name) for name in ("pt", "eta", "phi", "mass")}
    branches = {f"PFCands_{name}": ak.values_astype(v, np.float32) for name, v in branches.items()}
    branches["PFCands_pdgId"] = particles.pdg_id
    with uproot.recreate(path) as file:
        tree = getattr(file, constructor_name)(
            "Events", {name: v[:500] for name, v in branches.items()}
        )
        for start in range(500, len(particles), 500):
            tree.extend({name: v[start : start + 500] for name, v in branches.items()})


def build_padded_array(particles, fields=MOMENTA, slot_count=None):
    slot_count = slot_count or int(ak.max(ak.num(particles)))
    columns = [ak.pad_none(getattr(particles, name), slot_count, clip=True) for name in fields]
    return np.stack([ak.to_numpy(column).filled(0) for column in columns], axis=-1)


def save_hdf5(path, particles):
    with h5py.File(path, "w") as file:
        file["particles"] = build_padded_array(particles)


def save_frame(frame, path, storage_format):
    with warnings.catch_warnings(action="ignore"):  # PyTables warns whenever it pickles
        frame.to_hdf(path, key="table", format=storage_format, complib="blosc", complevel=9)


def save_top_tagging(path, particles, repeat_count=1):
    fields = ["E", "px", "py", "pz"]
    rows = build_padded_array(particles, fields, 200).reshape(len(particles), -1).astype("f4")
    names = [f"{field.upper()}_{slot}" for slot in range(200) for field in fields]
    frame = pd.DataFrame(np.tile(rows, (repeat_count, 1)), columns=names)
    save_frame(frame.assign(is_signal_new=0), path, "table")


def save_lhc_olympics(path, particles):
    rows = build_padded_array(particles, ["pt", "eta", "phi"], 700).reshape(len(particles), -1)
    save_frame(pd.DataFrame(np.pad(rows, ((0, 0), (0, 1)))), path, "fixed")


def save_nullable_parquet(path, particles):
    """Flat list columns with pyarrow's default types."""
    columns = {
        f"part_{name}": ak.to_arrow(particles[name], extensionarray=False) for name in MOMENTA
    }
    list_type = pa.list_(pa.float32())
    pq.write_table(pa.table({name: v.cast(list_type) for name, v in columns.items()}), path)


def iterate_with_uproot(path):
    with uproot.open(path) as file:
        exhaust_iterator(file["Events"].iterate(filter_name="PFCands_*", step_size=1000))


def iterate_with_pyarrow(path):
    exhaust_iterator(pq.ParquetFile(path).iter_batches(1000, use_threads=False))


def remove_padding(array):
    particle_mask = array[..., 0] != 0
    return ak.unflatten(array[particle_mask], particle_mask.sum(axis=1))


def load_npz(path):
    with np.load(path) as file:
        return remove_padding(file["arr_0"])


def load_hdf5(path):
    with h5py.File(path) as file:
        return remove_padding(file["particles"][:])


def load_top_tagging(path):
    with h5py.File(path) as file:
        return remove_padding(file["table/table"][:]["values_block_0"].reshape(-1, 200, 4))


def load_lhc_olympics(path):
    with h5py.File(path) as file:
        return remove_padding(file["table/block0_values"][:, :-1].reshape(-1, 700, 3))


# The event count, save function, reference library, reference function and read options.
READERS = {
    "tree.root": (3000, partial(save_nanoaod, "mktree"), "uproot", iterate_with_uproot, {}),
    "rntuple.root": (3000, partial(save_nanoaod, "mkrntuple"), "uproot", iterate_with_uproot, {}),
    "records.parquet": (
        4000,
        lambda path, particles: ak.to_parquet(ak.Array({"particles": particles}), path),
        "pyarrow",
        iterate_with_pyarrow,
        {},
    ),
    "nullable.parquet": (4000, save_nullable_parquet, "pyarrow", iterate_with_pyarrow, {}),
    "padded.npy": (
        2000,
        lambda path, particles: np.save(path, build_padded_array(particles)),
        "np.load and a mask",
        lambda path: remove_padding(np.load(path)),
        {},
    ),
    "padded.npz": (
        500,
        lambda path, particles: np.savez_compressed(path, build_padded_array(particles)),
        "np.load and a mask",
        load_npz,
        {},
    ),
    "padded.h5": (2000, save_hdf5, "h5py and a mask", load_hdf5, {}),
    "top-tagging.h5": (10_000, save_top_tagging, "h5py and a mask", load_top_tagging, {}),
    "lhc-olympics.h5": (
        3000,
        save_lhc_olympics,
        "h5py and a mask",
        load_lhc_olympics,
        {"coordinates": "pt,eta,phi"},
    ),
}


def benchmark_reader(directory, name):
    event_count, save_events, peer, run_reference, options = READERS[name]
    if not (path := directory / name).exists():
        save_events(path, repeat_events(load_sample("dijets"), event_count))
    assert len(ja.read(path, **options)) == event_count
    seconds, reference_seconds = compare_timings(
        lambda: exhaust_iterator(ja.iterate(path, **options)),
        lambda: run_reference(path),
        per=event_count,
    )
    return BenchmarkRow(
        f"read {name}",
        "ja.iterate, per event",
        "dijets",
        seconds,
        peer,
        reference_seconds,
        TARGET_RATIO,
    )


def benchmark_hdf5_memory(directory):
    particles, peak_sizes = repeat_events(load_sample("dijets"), 10_000), []
    for repeat_count in (1, 10):
        save_top_tagging(path := directory / f"memory-{repeat_count}.h5", particles, repeat_count)
        command = [sys.executable, "-c", PEAK_MEMORY_SCRIPT, path]
        peak_sizes.append(int(subprocess.run(command, capture_output=True, check=True).stdout))
    return BenchmarkRow(
        "read HDF5",
        "peak memory at 10 times the events",
        f"10,000 jets: {peak_sizes[0] // 1024} MB",
        peak_sizes[1] / peak_sizes[0],
        target=MAX_MEMORY_RATIO,
        unit="x",
    )


def benchmark_writers(directory):
    particles = load_sample("dijets")
    events = ak.Array({"event": np.arange(len(particles)), "particles": particles})
    padded = build_padded_array(particles)

    def write_with_uproot():
        with uproot.recreate(directory / "bare.root", compression=None) as file:
            file.mktree("Events", {"particles": particles})

    def write_with_h5py():
        with h5py.File(directory / "bare.h5", "w") as file:
            file["particles"] = padded

    for suffix, table, peer, run_reference in [
        ("parquet", events, "ak.to_parquet", lambda: ak.to_parquet(events, directory / "bare.pq")),
        ("root", events, "uproot", write_with_uproot),
        ("h5", {"particles": padded}, "h5py", write_with_h5py),
    ]:
        write_output = partial(write_table, directory / f"out.{suffix}", table, overwrite=True)
        seconds, reference_seconds = compare_timings(write_output, run_reference, per=len(events))
        yield BenchmarkRow(
            f"write .{suffix}",
            "per event, synced to disk",
            "dijets",
            seconds,
            peer,
            reference_seconds,
        )


def benchmark_table_reader(directory):
    values = np.random.default_rng(0).random((17, 50_000))
    write_table(path := directory / "table.parquet", {f"x{i}": v for i, v in enumerate(values)})
    seconds, reference_seconds = compare_timings(
        partial(read_table, path), partial(pq.read_table, path, use_threads=False)
    )
    return BenchmarkRow(
        "read a .parquet table", "per file", "17 x 50,000", seconds, "pyarrow", reference_seconds
    )


def run_benchmarks():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        yield from (benchmark_reader(directory, name) for name in READERS)
        yield benchmark_table_reader(directory)
        yield from benchmark_writers(directory)
        if sys.platform == "linux":
            yield benchmark_hdf5_memory(directory)
