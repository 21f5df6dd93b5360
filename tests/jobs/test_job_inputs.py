"""Jobs on inputs that change, have null events, state their beams, or are large text files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

import jetanneal as ja
from jetanneal.io.file_schema import InputWarning
from jetanneal.io.input_files import find_input_files
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.writing import write_table
from jetanneal.jobs import executors, runner
from jetanneal.jobs.clustering_processor import ClusteringProcessor
from jetanneal.jobs.job import Job
from jetanneal.jobs.output_lock import lock_output
from tests.support.events import build_synthetic_events
from tests.support.http_server import serve_file

DEFINITION = ja.AntiKt(0.4)
ANTIKT_OPTIONS = ["-a", "antikt", "-R", "0.4"]
PARTICLES = ak.to_packed(build_synthetic_events(12, 30))


@pytest.fixture(autouse=True)
def _working_directory_with_events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b"):
        write_table(f"{name}.parquet", {"particles": PARTICLES})


def read_metadata(path):
    return ak.from_parquet(path).attrs["jetanneal"]


@dataclass(frozen=True)
class InputModifyingProcessor(ClusteringProcessor):
    """Sets a new modification time on a.parquet at each chunk."""

    def compute_columns(self, events, threads):
        if len(events):
            os.utime("a.parquet", ns=(0, Path("a.parquet").stat().st_mtime_ns + 10**9))
        return super().compute_columns(events, threads)


@pytest.mark.parametrize("names", [["a.parquet"], ["a.parquet", "b.parquet"]])
def test_input_that_changes_while_it_is_read_is_an_error(names):
    job = Job(InputModifyingProcessor(DEFINITION), ReadOptions(), threads=1)
    with pytest.raises(OSError, match=r"a\.parquet changed"):
        runner.run_job(job, find_input_files(names), Path("jets.parquet"))
    assert not Path("jets.parquet").exists()


def test_input_that_changes_after_its_shard_is_an_error():
    def modify_input(fraction):
        if fraction == 1:
            os.utime("a.parquet", (0, 0))

    job, files = Job(ClusteringProcessor(DEFINITION), ReadOptions()), find_input_files("?.parquet")
    with pytest.raises(OSError, match=r"a\.parquet changed"):
        runner.run_job(job, files, Path("jets.parquet"), report_progress=modify_input)
    assert not Path("jets.parquet").exists()


def test_input_that_is_being_rewritten_is_not_reported_as_corrupt():
    files = find_input_files("a.parquet")
    Path("a.parquet").write_bytes(b"PAR1")
    with pytest.raises(OSError, match=r"a\.parquet changed"):
        runner.run_job(Job(ClusteringProcessor(DEFINITION), ReadOptions()), files, Path("j.root"))


@pytest.mark.parametrize(
    "arguments", ["cluster a.parquet", "export ?.parquet", "train x=a.parquet y=b.parquet"]
)
def test_second_run_on_one_output_is_stopped(run_command, arguments):
    with lock_output(Path("out.parquet")):
        result = run_command(*arguments.split(), "-o", "out.parquet", "--overwrite")
    assert "out.parquet is being written by another run" in result.err
    assert sorted(path.name for path in Path().iterdir()) == ["a.parquet", "b.parquet"]


@pytest.mark.parametrize("other_names", [[], ["b.parquet"]])
@pytest.mark.parametrize("invalid", ["raise", "skip"])
def test_null_events_stay_null(other_names, invalid):
    particles = ak.mask(PARTICLES, np.arange(12) % 5 != 1)
    ak.to_parquet(ak.Array({"particles": particles}), "null.parquet")
    names = [*other_names, "null.parquet"]
    options = {"constituents": True, "invalid": invalid}
    summary = ja.cluster_files(names, DEFINITION, "jets.parquet", **options)
    output, expected = ak.from_parquet("jets.parquet")[-12:], ja.cluster(particles, DEFINITION)
    assert output.jets.to_list() == expected.jets.to_list()
    assert output.constituents.E.to_list() == expected.constituents.E.to_list()
    assert summary.null_event_count == 3
    ja.cluster_files(names, DEFINITION, "jets.root", **options)
    with uproot.open("jets.root") as file:
        assert file["Events/skipped"].array()[-12:].to_list() == ak.is_none(particles).to_list()


def test_commands_accept_null_events(run_command):
    particles = ak.mask(PARTICLES, np.arange(12) != 1)
    ak.to_parquet(ak.Array({"particles": particles}), "null.parquet")
    assert re.search("null events +1 ", run_command("cluster", "null.parquet").out)
    assert run_command("convert", "null.parquet", "-o", "copy.parquet").code == 0
    assert ja.read("copy.parquet").E.to_list() == particles.E.to_list()
    assert run_command("variables", "null.parquet", "-o", "variables.parquet").code == 0
    assert np.isnan(ak.from_parquet("variables.parquet")["T"]).to_list() == [0, 1] + [0] * 10
    ja.export_jets("null.parquet", DEFINITION, "rows.parquet")
    assert set(ak.from_parquet("rows.parquet").event.to_list()) == set(range(12)) - {1}


@pytest.mark.parametrize(
    "arguments",
    ["cluster ee.parquet", "export b.parquet ee.parquet -o j.h5", "show ee.parquet -o e.png"],
)
def test_lepton_collisions_require_an_algorithm(run_command, arguments):
    write_table("ee.parquet", {"particles": PARTICLES}, settings={"beams": [11, -11]})
    assert re.search(r"ee.parquet has e\+e- .* specify -a", run_command(*arguments.split()).err)
    assert run_command("cluster", "ee.parquet", "-a", "annealing").code == 0


def test_summary_and_output_have_the_schema_of_each_input(run_command):
    Path("c.csv").write_text("evt,genWeight,px,py,pz,E\n7,2.5,3000,0,4000,5000\n")
    arguments = ["a.parquet", "b.parquet", "c.csv", *ANTIKT_OPTIONS, "--units", "MeV"]
    printed = run_command("cluster", *arguments, "-o", "jets.parquet").out
    assert re.search(r"a.parquet and 1 more.*weight +none found.*c.csv.*genWeight", printed, re.S)
    schemas = read_metadata("jets.parquet")["schemas"]
    assert [schema["event_number"] for schema in schemas] == [None, None, "evt"]
    assert ak.from_parquet("jets.parquet")[-1].jets.E.to_list() == [5]


def test_reading_options_reach_the_reader(run_command):
    np.save("rows.npy", np.array([[[5.0, 3, 0, 4]]]))
    options = ["--coordinates", "E,px,py,pz", "-o", "rows.parquet"]
    assert run_command("convert", "rows.npy", *options).code == 0
    assert ja.read("rows.parquet").pz.to_list() == [[4]]
    Path("c.csv").write_text(
        "event,process,px,py,pz,E,pdg_id,status,d0\n1,9,3,0,4,6,511,2,0.5\n1,9,3,0,4,5,22,1,0.25\n"
    )
    options = ["--status", "all", "--columns", "d0", "--event-columns", "process"]
    assert run_command("convert", "c.csv", *options, "-o", "c.parquet").code == 0
    output = ak.from_parquet("c.parquet")
    assert (output.particles.d0.to_list(), output.process.to_list()) == ([[0.5, 0.25]], [9])
    assert ja.read("c.parquet").pdg_id.to_list() == [[22]]


def test_reader_warning_survives_resumption(run_command):
    run_command("convert", "a.parquet", "-o", "a.hepmc3")
    text = Path("a.hepmc3").read_text()
    Path("a.hepmc3").write_text(text[: text.index("HepMC::Asciiv3-END")])
    assert re.search("warning +a.hepmc3", run_command("cluster", "a.hepmc3", *ANTIKT_OPTIONS).out)
    Path("bad").write_text("no events")
    with pytest.raises(ValueError, match="bad"):
        ja.cluster_files(["a.hepmc3", "bad"], DEFINITION, "jets.parquet")
    with pytest.warns(InputWarning, match=r"a\.hepmc3"):
        summary = ja.cluster_files("a.hepmc3", DEFINITION, "jets.parquet")
    assert summary.resumed_shard_count == 1


def test_one_large_hepmc_file_is_split_among_processes(run_command, monkeypatch):
    write_table("many.parquet", {"particles": build_synthetic_events(1500, 30)})
    run_command("convert", "many.parquet", "-o", "a.hepmc3")
    ja.cluster_files("a.hepmc3", DEFINITION, "expected.parquet", threads=1)
    shard_counts = []

    def map_serially(function, items, process_count):
        shard_counts.append(len(items))
        return executors.map_serially(function, items)

    monkeypatch.setattr("jetanneal.jobs.planning.SHARD_BYTES", 1 << 20)
    monkeypatch.setattr(runner, "MIN_BYTES_PER_PROCESS", 1)
    monkeypatch.setattr(runner, "MIN_OFFLOADED_BYTES", 1)
    monkeypatch.setattr(runner, "map_on_processes", map_serially)
    ja.cluster_files("a.hepmc3", DEFINITION, "jets.parquet", threads=2)
    assert shard_counts[0] > 1
    assert Path("jets.parquet").read_bytes() == Path("expected.parquet").read_bytes()


def test_dask_worker_with_another_version_is_an_error(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "__version__", "0.0.1")
    options = {
        "n_workers": 1,
        "processes": False,
        "protocol": "tcp://",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.Client(**options, set_as_default=False) as client:
        expected = f"worker has jetanneal {ja.__version__}, but this process has 0.0.1"
        with pytest.raises(ImportError, match=expected):
            ja.cluster_files("a.parquet", DEFINITION, "jets.parquet", client=client)
    assert not Path("jets.parquet").exists()


def test_convert_preserves_weight_names_cross_section_and_beams(run_command):
    Path("a.hepmc3").write_text(
        "HepMC::Version 3.02.05\nHepMC::Asciiv3-START_EVENT_LISTING\nW up\\|Default\n"
        "E 7 1 3\nU GEV MM\nW 9.75 2.5\nA 0 GenCrossSection 12.5 0.5 -1 -1\n"
        "P 1 0 11 0 0 120 120 0 4\nP 2 0 -11 0 0 -120 120 0 4\nV -1 0 [1,2]\n"
        "P 3 -1 22 3 0 4 5 0 1\nHepMC::Asciiv3-END_EVENT_LISTING\n"
    )
    assert run_command("convert", "a.hepmc3", "-o", "copy.parquet").code == 0
    (event,) = ja.read_events("copy.parquet", event_columns=["cross_section"])
    assert (event.weight, event.other_weights.to_list(), event.cross_section) == (2.5, [9.75], 12.5)
    assert read_metadata("copy.parquet")["other_weight_names"] == ["up"]
    assert "specify -a" in run_command("cluster", "copy.parquet").err


def test_commands_read_urls_and_never_show_credentials(run_command):
    with serve_file(Path("a.parquet")) as server:
        url = server.url.replace("//", "//user:secret@") + "?token=secret"
        results = [
            run_command(*arguments.replace("URL", url).split())
            for arguments in (
                "cluster URL b.parquet -a antikt -R 0.4 -o jets.parquet",
                "export URL -o rows.parquet",
                "train x=URL y=b.parquet -m linear-cut -o model",
                "classify model URL -o scores.parquet",
                "show URL -o event.svg",
                "show URL -o other.svg --event 99",
                "train URL -o other_model",
                "cluster URL --collection tracks",
            )
        ]
    assert [result.code for result in results] == [0] * 5 + [1] * 3
    assert all(server.url in result.out + result.err for result in results)
    assert not any("secret" in result.out + result.err for result in results)
    assert not any(b"secret" in path.read_bytes() for path in Path().iterdir())
    expected = ja.cluster(PARTICLES, DEFINITION).jets.to_list()
    assert ak.from_parquet("jets.parquet").jets.to_list() == 2 * expected
