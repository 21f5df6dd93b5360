"""Resumed, multiprocess and Dask runs must reproduce the output of an uninterrupted serial run."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import awkward as ak
import pytest

import jetanneal as ja
from jetanneal.io.input_files import find_input_files
from jetanneal.io.read_options import ReadOptions
from jetanneal.jobs.clustering_processor import ClusteringProcessor
from jetanneal.jobs.executors import open_dask_client
from jetanneal.jobs.job import Job
from jetanneal.jobs.runner import run_job
from tests.support.event_files import WRITERS, write_event_file
from tests.support.events import build_synthetic_events

DEFINITION = ja.AntiKt(0.4)
ANTIKT_OPTIONS = ["-a", "antikt", "-R", "0.4"]


@pytest.fixture
def input_paths(tmp_path):
    paths = [tmp_path / f"run{i}.parquet" for i in range(5)]
    for i, path in enumerate(paths):
        ak.to_parquet(ak.to_packed(build_synthetic_events(24, 40, seed=i)), path, row_group_size=4)
    return paths


@pytest.fixture
def expected_path(input_paths, tmp_path):
    """The output of an uninterrupted serial run."""
    ja.cluster_files(input_paths, DEFINITION, tmp_path / "expected.parquet")
    return tmp_path / "expected.parquet"


@pytest.fixture
def output_path(tmp_path):
    (tmp_path / "out[1]").mkdir()
    return tmp_path / "out[1]" / "jets.parquet"


def read_records(path):
    """Read a copy, since Awkward treats the brackets in `path` as a glob pattern."""
    shutil.copy(path, copy_path := path.parent.parent / f"{path.parent.name[:3]}.copy")
    return ak.from_parquet(copy_path).to_list()


def find_shards(output_path):
    return sorted(Path(f"{output_path}.parts").glob("[0-9a-f]*.parquet"))


@dataclass(frozen=True)
class SelfKillingProcessor(ClusteringProcessor):
    """Sends SIGKILL to its own process, once, when two shards are complete."""

    output_path: Path = Path()

    def compute_columns(self, events, threads):
        marker_path = self.output_path.parent.with_name("killed")
        if len(events) and len(find_shards(self.output_path)) >= 2 and not marker_path.exists():
            marker_path.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().compute_columns(events, threads)


def test_output_preserves_input_order_across_formats(tmp_path, output_path):
    input_paths = [write_event_file(tmp_path, name) for name in WRITERS]
    summary = ja.cluster_files([*input_paths, input_paths[0]], DEFINITION, output_path)
    jets = ja.cluster(ja.read([*input_paths, input_paths[0]]), DEFINITION).jets
    assert [event["jets"] for event in read_records(output_path)] == jets.to_list()
    assert [event["file"] for event in read_records(output_path)[::4]] == list(
        range(len(input_paths) + 1)
    )
    assert (summary.event_count, summary.jet_count) == (len(jets), ak.count(jets.E))
    assert list(output_path.parent.iterdir()) == [output_path]


def test_invalid_files_are_reported_and_other_shards_are_kept(
    input_paths, expected_path, output_path
):
    original_contents = [file.read_bytes() for file in input_paths]
    for i in (1, 3):
        input_paths[i].write_bytes(original_contents[i][:-100])
    with pytest.raises(ValueError, match=r"run1.parquet: .*also failed: .*run3"):
        ja.cluster_files(input_paths, DEFINITION, output_path)
    assert not output_path.exists()
    for i in (1, 3):
        input_paths[i].write_bytes(original_contents[i])
    assert ja.cluster_files(input_paths, DEFINITION, output_path).resumed_shard_count == 3
    assert output_path.read_bytes() == expected_path.read_bytes()


def test_stale_shards_are_rejected(input_paths, tmp_path, output_path):
    (tmp_path / "bad").write_text("no events")
    with pytest.raises(ValueError, match="bad"):
        ja.cluster_files([*input_paths, tmp_path / "bad"], DEFINITION, output_path)
    for definition, options in [(ja.AntiKt(0.6), {}), (DEFINITION, {"min_pt": 1})]:
        with pytest.raises(ValueError, match="different settings: specify overwrite=True"):
            ja.cluster_files(input_paths, definition, output_path, **options)
    ak.to_parquet(ak.to_packed(build_synthetic_events(3, 40)), input_paths[2])
    with pytest.raises(ValueError, match=r"before .*run2.parquet changed"):
        ja.cluster_files(input_paths, DEFINITION, output_path)
    assert len(find_shards(output_path)) == 5
    assert (
        ja.cluster_files(input_paths, DEFINITION, output_path, overwrite=True).resumed_shard_count
        == 4
    )
    jets = ja.cluster(ja.read(input_paths), DEFINITION).jets
    assert [event["jets"] for event in read_records(output_path)] == jets.to_list()


def test_job_resumes_after_sigkill(input_paths, expected_path, output_path):
    code = (
        "import sys; from tests.jobs.test_runner import *\n"
        "out, *input_paths = map(Path, sys.argv[1:])\n"
        "processor = SelfKillingProcessor(DEFINITION, output_path=out)\n"
        "run_job(Job(processor, ReadOptions()), find_input_files(input_paths), out)"
    )
    root = Path(__file__).parents[2]
    killed = subprocess.run(
        [sys.executable, "-c", code, output_path, *input_paths], cwd=root, check=False
    )
    assert killed.returncode == -signal.SIGKILL
    assert not output_path.exists()
    assert ja.cluster_files(input_paths, DEFINITION, output_path).resumed_shard_count == 2
    assert output_path.read_bytes() == expected_path.read_bytes()
    assert list(output_path.parent.iterdir()) == [output_path]


@pytest.mark.parametrize("suffix", [".parquet", ".root", ".csv"])
@pytest.mark.parametrize(("max_file_bytes", "expected_shard_count"), [(2_000, 0), (40_000, 5)])
def test_job_resumes_after_write_error(
    input_paths, expected_path, output_path, suffix, max_file_bytes, expected_shard_count
):
    """RLIMIT_FSIZE simulates a full disk, while writing the shards or while merging them."""
    output_path = output_path.with_suffix(suffix)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            ja.cluster_files(input_paths, DEFINITION, output_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path for path in output_path.parent.iterdir() if path.is_file()] == []
    assert (
        ja.cluster_files(input_paths, DEFINITION, output_path).resumed_shard_count
        == expected_shard_count
    )
    assert ja.read_events(output_path).to_list() == ja.read_events(expected_path).to_list()


@pytest.mark.parametrize("options", [{}, {"start": 6, "stop": 17}])
def test_large_files_are_split(input_paths, tmp_path, output_path, monkeypatch, options):
    input_paths = [
        input_paths[0],
        *(write_event_file(tmp_path, name) for name in ("tree.root", "rntuple.root")),
    ]
    monkeypatch.setattr("jetanneal.jobs.planning.SHARD_BYTES", 2_000)
    (tmp_path / "bad").write_bytes(b"PAR1" * 1000)
    with pytest.raises(ValueError, match="bad: "):
        ja.cluster_files([*input_paths, tmp_path / "bad"], DEFINITION, output_path, **options)
    assert len(find_shards(output_path)) == (6 if options else 10)
    ja.cluster_files(input_paths, DEFINITION, output_path, **options)
    events = ja.read_events(input_paths, **options)
    assert [event["event"] for event in read_records(output_path)] == events.event.to_list()
    jets = ja.cluster(events.particles, DEFINITION).jets
    assert [event["jets"] for event in read_records(output_path)] == jets.to_list()


def test_job_resumes_after_worker_process_is_killed(
    input_paths, expected_path, output_path, monkeypatch
):
    monkeypatch.setattr("jetanneal.jobs.runner.MIN_BYTES_PER_PROCESS", 1)
    # If the job ran in this process, SIGKILL would terminate the test.
    with pytest.raises(ChildProcessError, match="worker process was killed"):
        run_job(
            Job(
                SelfKillingProcessor(DEFINITION, output_path=output_path), ReadOptions(), threads=2
            ),
            find_input_files(input_paths),
            output_path,
        )
    assert (
        ja.cluster_files(input_paths, DEFINITION, output_path, threads=2).resumed_shard_count >= 2
    )
    assert output_path.read_bytes() == expected_path.read_bytes()


def test_dask_output_is_identical_after_worker_is_killed(
    input_paths, expected_path, output_path, run_command
):
    psutil = pytest.importorskip("psutil")
    pytest.importorskip("distributed")
    with open_dask_client(workers=2, scheduler=None) as client:
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in processes for socket in process.net_connections()]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}

        run_job(
            Job(SelfKillingProcessor(DEFINITION, output_path=output_path), ReadOptions()),
            find_input_files(input_paths),
            output_path,
            client=client,
        )
        assert output_path.parent.with_name("killed").exists()
        assert output_path.read_bytes() == expected_path.read_bytes()

        output_path.unlink()
        arguments = [*ANTIKT_OPTIONS, "-o", output_path, "--scheduler", client.scheduler.address]
        output_path.with_name("bad").write_text("no events")
        assert (
            "bad: "
            in run_command("cluster", *input_paths, output_path.with_name("bad"), *arguments).err
        )
        assert " 5 shards" in run_command("cluster", *input_paths, *arguments).out
        assert output_path.read_bytes() == expected_path.read_bytes()


def test_corrupt_shard_is_reported_by_path(input_paths, tmp_path, output_path):
    (tmp_path / "bad").write_text("no events")
    with pytest.raises(ValueError, match="bad"):
        ja.cluster_files([*input_paths, tmp_path / "bad"], DEFINITION, output_path)
    shard_path = find_shards(output_path)[0]
    shard_path.write_bytes(shard_path.read_bytes()[:-100])
    with pytest.raises(ValueError, match=f"{shard_path.name}: truncated"):
        ja.cluster_files(input_paths, DEFINITION, output_path)
    assert not output_path.exists()
