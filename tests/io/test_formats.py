import bz2
import gzip
import lzma
import os
import subprocess
import sys

import awkward as ak
import numpy as np
import pyarrow as pa
import pytest

import jetanneal as ja
from jetanneal.errors import EventError, FileFormatError
from tests.support.event_files import (
    EVENTS,
    NUMBERS,
    WEIGHTS,
    WRITERS,
    assert_same_particles,
    build_padded_array,
    write_event_file,
)

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
TEXT_FILE_NAMES = ["events.hepmc3", "events.hepmc2", "events.lhe", "events.csv", "events.dat"]


@pytest.fixture(params=WRITERS)
def file(request, tmp_path):
    return write_event_file(tmp_path, request.param)


def test_read_returns_visible_final_state_for_any_file_name(file):
    particles = ja.read(file.rename(file.with_name("run:1 [a].data")))
    assert_same_particles(particles)
    assert str(particles.type.content) == (
        "var * Momentum4D[px: float64, py: float64, pz: float64, E: float64, pdg_id: int32]"
    )


def test_numbers_weights_and_neutrinos(file):
    events = ja.read_events(file, neutrinos=True)
    has_no_headers = file.suffix in (".npy", ".npz", ".dat")
    assert events.event.to_list() == (
        [0, 1, 2, 3] if has_no_headers or file.suffix == ".lhe" else NUMBERS
    )
    assert events.weight.to_list() == ([1] * 4 if has_no_headers else WEIGHTS)
    if file.suffix.startswith((".hepmc", ".lhe")):
        assert events.other_weights.to_list() == [[2 * weight] for weight in WEIGHTS]
    neutrino_count = file.suffix not in (".npy", ".npz", ".csv")
    assert ak.sum(events.particles.pdg_id == -14, axis=1).to_list() == [neutrino_count] * 4


@pytest.mark.parametrize(("start", "stop"), [(1, 3), (3, None), (0, 99), (2, 2), (9, None)])
def test_event_range_equals_slice(file, start, stop):
    all_events, selected_events = ja.read_events(file), ja.read_events(file, start=start, stop=stop)
    assert selected_events.to_list() == all_events[start:stop].to_list()
    assert selected_events.type.content == all_events.type.content


@pytest.mark.parametrize("compression", COMPRESSORS)
@pytest.mark.parametrize("name", TEXT_FILE_NAMES)
def test_compressed_text_is_read_and_truncation_is_detected(tmp_path, name, compression):
    file = write_event_file(tmp_path, name)
    data = COMPRESSORS[compression](file.read_bytes())
    file.write_bytes(data)
    assert_same_particles(ja.read(file))
    for size in (len(data) // 2, len(data) - 2):
        file.write_bytes(data[:size])
        with pytest.raises(FileFormatError, match=f"{name}: .*truncated"):
            ja.read(file)


@pytest.mark.parametrize(
    "name", sorted(set(WRITERS) - set(TEXT_FILE_NAMES) - {"mev.hepmc2", "mev.hepmc3"})
)
@pytest.mark.parametrize("fraction", [0.3, 0.7, 0.99])
def test_binary_truncation_is_detected(tmp_path, name, fraction):
    file = write_event_file(tmp_path, name)
    os.truncate(file, int(fraction * file.stat().st_size))
    with pytest.raises(FileFormatError, match=f"{name}: truncated"):
        ja.read(file)


def test_numpy_layouts(tmp_path):
    file = tmp_path / "events.npy"
    numbered = np.vstack([np.insert(rows, 0, i, axis=1) for i, rows in enumerate(EVENTS)])
    named = np.rec.fromarrays(np.moveaxis(build_padded_array(), -1, 0)[::-1], names="E,pz,py,px")
    for array in (
        np.asfortranarray(build_padded_array()),
        build_padded_array().astype(">f8"),
        numbered,
        named,
    ):
        np.save(file, array)
        assert_same_particles(ja.read(file))
    np.save(file, EVENTS[0])
    assert_same_particles(ja.read(file), EVENTS[:1])


def test_invalid_numpy_files_are_rejected(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array(EVENTS, dtype=object))
    with pytest.raises(ValueError, match="could run code"):
        ja.read(tmp_path / "pickled.npy")
    np.save(tmp_path / "energy_first.npy", np.roll(build_padded_array(), 1, axis=-1))
    with pytest.raises(ValueError, match="coordinates="):
        ja.read(tmp_path / "energy_first.npy")
    np.savez(tmp_path / "two.npz", X=build_padded_array(), y=build_padded_array())
    with pytest.raises(ValueError, match="collection= is required: X, y"):
        ja.read(tmp_path / "two.npz")
    assert_same_particles(ja.read(tmp_path / "two.npz", "X"))


def test_lists_and_patterns_of_files(tmp_path):
    files = [write_event_file(tmp_path, name) for name in ("events.lhe", "events.csv")]
    assert_same_particles(ak.concatenate(list(ja.iterate(files))), EVENTS * 2)
    assert ja.read_events(tmp_path / "events.*").event.to_list() == [*NUMBERS, 0, 1, 2, 3]


def test_invalid_paths_are_rejected(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "empty").touch()
    (tmp_path / "directory").mkdir()
    (tmp_path / "image").write_bytes(bytes(range(256)))
    messages = {
        "none": "no such",
        "directory": "no event files",
        "pipe": "pipe",
        "empty": "empty",
        "image": "known",
    }
    for name, message in messages.items():
        with pytest.raises((OSError, ValueError), match=message):
            ja.read(tmp_path / name)


def test_event_above_particle_limit_is_rejected(file, monkeypatch):
    monkeypatch.setattr("jetanneal.io.particle_selection.MAX_PARTICLES", 20)
    with pytest.raises(
        EventError, match=f"{file.name}: event 2: particle count exceeds the limit of 20"
    ):
        ja.read(file, start=1)


def test_only_the_library_of_the_format_is_imported(tmp_path):
    code = "import sys, jetanneal; jetanneal.read(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, write_event_file(tmp_path, "events.parquet")]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "pyarrow.parquet" in modules
    assert not {"uproot", "pyhepmc", "pylhe", "pandas", "dask", "sklearn"} & set(modules)
