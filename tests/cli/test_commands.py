import subprocess
import sys

import awkward as ak
import numpy as np
import pytest

import jetanneal as ja
from jetanneal.io.tables import read_table
from tests.support.event_files import (
    EVENTS,
    NUMBERS,
    WRITERS,
    assert_same_particles,
    build_csv_text,
    write_event_file,
)
from tests.support.events import convert_to_awkward

ANTIKT_OPTIONS = ["-a", "antikt", "-R", "0.4"]


@pytest.fixture(autouse=True)
def _working_directory_with_events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_event_file(tmp_path, "events.csv")


def test_cluster_prints_preview_and_summary_without_output(run_command):
    result = run_command("cluster", "events.csv", *ANTIKT_OPTIONS, "--min-pt", 5)
    jets = ja.cluster(convert_to_awkward(EVENTS), ja.AntiKt(0.4, min_pt=5)).jets
    assert result.code == 0
    assert f"event 15: 21 particles, {len(jets[2])} jets" in result.out
    assert f"{jets[2, 0].pt:.3f}" in result.out
    assert "event 19" not in result.out
    assert "73 (18.2 per event)" in result.out


def test_cluster_applies_read_options_and_definition(run_command):
    options = "--events 1:3 --particle-min-pt 0.3 --particle-max-eta 3 --min-pt 2 -o jets.parquet"
    assert run_command("cluster", "events.csv", *ANTIKT_OPTIONS, *options.split()).code == 0
    particles = convert_to_awkward(EVENTS)[1:3]
    selected = particles[(particles.pt >= 0.3) & (abs(particles.eta) <= 3)]
    output = ak.from_parquet("jets.parquet")
    assert output.jets.to_list() == ja.cluster(selected, ja.AntiKt(0.4, min_pt=2)).jets.to_list()
    assert output.event.to_list() == NUMBERS[1:3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cluster", "Missing argument"),
        ("clutser", "No such command"),
        ("cluster events.csv --colour", "--colour"),
        ("cluster events.csv -R wide", "Invalid value for '--radius'"),
        ("cluster events.csv -a midpoint", "unknown algorithm 'midpoint': choose from annealing"),
        ("cluster events.csv -a durham -R 1", "durham does not accept -R"),
        ("cluster events.csv -a antikt", "antikt requires -R"),
        ("cluster events.csv -a antikt -R -1", "R must be above 0"),
        ("cluster missing.hepmc -a kt -R 1", "missing.hepmc: "),
        ("cluster events.csv -a kt -R 1 --events 1-2", "--events must be a range"),
        ("cluster events.csv -a kt -R 1 --threads 0", "threads must be at least 1"),
        ("cluster events.csv -a kt -R 1 --workers 2", "require --output"),
        ("cluster events.csv -a kt -R 1 -o jets.xlsx", ".parquet"),
        ("cluster events.csv -a kt -R 1 -o no/jets.root", "no/jets.root: "),
        ("cluster events.csv -a kt -R 1 -o events.csv --overwrite", "input"),
        ("cluster events.csv -a antikt -R 1 -o jets.csv --constituents", "CSV"),
        ("cluster events.csv -a antikt -R 1 -o jets.hepmc3", "HepMC"),
        ("convert events.csv -o a.root --workers 1 --scheduler x", "are mutually exclusive"),
        ("variables events.csv --set shapes -a jade", "does not accept --algorithm"),
        ("generate higgs -o a.root", "process must be one of"),
    ],
)
def test_invalid_arguments_print_one_error_line(run_command, tmp_path, arguments, message):
    result = run_command(*arguments.split())
    assert result.code != 0
    (line,) = (line for line in result.err.splitlines() if not line.startswith("Compiling"))
    assert line.startswith("error: ")
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["events.csv"]


@pytest.mark.parametrize("name", WRITERS)
def test_truncated_input_writes_no_output(run_command, tmp_path, name):
    file = write_event_file(tmp_path, name)
    data = file.read_bytes()
    file.write_bytes(data[: len(data) - 120])
    result = run_command("cluster", name, *ANTIKT_OPTIONS, "-o", "jets.root")
    assert result.code == 1
    assert f"error: {name}: " in result.err
    assert {path.name for path in tmp_path.iterdir()} == {name, "events.csv"}


@pytest.mark.parametrize("suffix", ["parquet", "root"])
def test_invalid_event_is_reported_or_skipped(run_command, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("jetanneal.io.scanning.blocks.BLOCK_BYTES", 700)
    (tmp_path / "bad.csv").write_text(
        build_csv_text().replace("\n19,", "\n15,2.0,1,1,nan,9\n19,", 1)
    )
    arguments = [
        "cluster",
        "events.csv",
        "bad.csv",
        *ANTIKT_OPTIONS,
        "--events=1:",
        "-o",
        f"a.{suffix}",
    ]
    assert "bad.csv: event 2: particle 21 " in run_command(*arguments).err
    assert run_command(*arguments, "--invalid", "skip", "--constituents", "--overwrite").code == 0
    assert read_table(f"a.{suffix}")["skipped"].tolist() == [0, 0, 0, 0, 1, 0]
    jets = ja.read(f"a.{suffix}", "jets").to_list()
    assert jets[3:] == [jets[0], [], jets[2]]


def test_convert_preserves_all_columns(run_command, tmp_path):
    source = write_event_file(tmp_path, "events.hepmc3")
    assert run_command("convert", source, "-o", "copy.parquet").code == 0
    assert_same_particles(ja.read("copy.parquet"))
    copy, original = (ja.read_events(path, neutrinos=True) for path in ("copy.parquet", source))
    assert copy.to_list() == original.to_list()


def test_variables_match_library(run_command, tmp_path):
    (tmp_path / "few.csv").write_text(build_csv_text() + "20,1,3,0,4,5\n21,1,nan,0,4,5\n")
    particles = ja.read("few.csv", stop=5)
    for variable_set, expected in {
        "shapes": ja.event_shapes(particles)[["thrust", "sphericity"]],
        "extended": ja.four_jet_variables(particles, extended=True),
    }.items():
        options = ["--set", variable_set, "--invalid", "skip"]
        assert run_command("variables", "few.csv", *options, "-o", f"{variable_set}.csv").code == 0
        table = read_table(f"{variable_set}.csv")
        assert table["skipped"].tolist() == [False] * 5 + [True]
        for name in expected.fields:
            np.testing.assert_array_equal(
                table[name], [*ak.fill_none(expected[name], np.nan), np.nan]
            )
    assert "Mincos" in run_command("variables", "events.csv").out


@pytest.mark.parametrize("suffix", ["parquet", "root", "hepmc3"])
def test_generate_matches_library(run_command, suffix):
    pytest.importorskip("pythia8mc")
    path = f"z.{suffix}"
    assert run_command("generate", "z-pole", "-n", 3, "--seed", 5, "-o", path).code == 0
    generated = ja.generate("z-pole", 3, seed=5)
    assert (
        ja.read(path).to_list() == generated.particles[["px", "py", "pz", "E", "pdg_id"]].to_list()
    )
    if suffix != "hepmc3":
        assert ja.read(path, "partons").E.to_list() == generated.partons.E.to_list()
        assert read_table(path)["cross_section"][-1] == generated.cross_section


def test_help_imports_no_array_library():
    command = [sys.executable, "-X", "importtime", "-m", "jetanneal", "cluster", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--collection" in result.stdout
    assert "numpy" not in result.stderr


def test_compilation_notice_is_printed_once(capsys):
    import numba

    from jetanneal.cli.progress import configure_compilation

    with configure_compilation():
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert capsys.readouterr().err.count("Compiling") == 1


@pytest.mark.parametrize(
    ("arguments", "build_definition"),
    [
        ("--original", lambda: ja.Annealing(**ja.Annealing.ORIGINAL)),
        ("--threshold 2", lambda: ja.Annealing(threshold=2)),
        ("-a siscone -R 0.7 --overlap 0.5", lambda: ja.SISCone(0.7, 0.5)),
        ("-a variable-r --rho 9 --min-radius 0.1 --max-radius 1", lambda: ja.VariableR(9, 0.1, 1)),
        (
            "-a valencia -R 1.2 --beta 1 --gamma 0.8 --min-energy 3",
            lambda: ja.Valencia(1.2, 1, 0.8, min_energy=3),
        ),
    ],
)
def test_cluster_matches_library_for_definition(run_command, arguments, build_definition):
    assert run_command("cluster", "events.csv", *arguments.split(), "-o", "jets.parquet").code == 0
    expected = ja.cluster(convert_to_awkward(EVENTS), build_definition()).jets
    assert ak.count(expected.E) > 0
    assert ak.from_parquet("jets.parquet").jets.to_list() == expected.to_list()


def test_show_applies_pileup_method(run_command, monkeypatch):
    from jetanneal import plot

    calls, draw_event = [], plot.event

    def record_call(*arguments, **options):
        calls.append(options)
        return draw_event(*arguments, **options)

    monkeypatch.setattr(plot, "event", record_call)
    options = ["--pileup", "soft-killer", "--max-rapidity", 4, "--event", 2, "-o", "event.svg"]
    assert run_command("show", "events.csv", *ANTIKT_OPTIONS, *options).code == 0
    assert calls == [{"pileup": ja.SoftKiller(4)}]
