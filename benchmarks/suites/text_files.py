"""The text readers against each format's usual library, on one thread."""

import gzip
import tempfile
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

import awkward as ak
import numpy as np
import pyarrow.csv
import pyhepmc
import pylhe

from benchmarks.processes import JETANNEAL, measure_process
from benchmarks.samples import SAMPLE_DIRECTORY, load_partons, load_sample
from benchmarks.timing import BenchmarkRow, compare_timings
from jetanneal.io.chunks import read_chunks
from jetanneal.io.read_options import ReadOptions
from jetanneal.io.tables import read_table

HEPMC_SCRIPT = [JETANNEAL[0], Path(__file__).parents[1] / "hepmc_script.py"]
RECORD_EVENT_COUNT = 25
COMMAND_EVENT_COUNT = 5_000
read_csv = partial(pyarrow.csv.read_csv, read_options=pyarrow.csv.ReadOptions(use_threads=False))


def build_complete_record(record):
    """A pyhepmc event with every particle, vertex and colour flow of a Pythia record."""
    event, vertices = pyhepmc.GenEvent(), {}
    entries = [record[i] for i in range(record.size())]
    particles = [
        pyhepmc.GenParticle((p.px(), p.py(), p.pz(), p.e()), p.id(), p.statusHepMC())
        for p in entries
    ]
    for entry, particle in zip(entries[1:], particles[1:], strict=True):
        particle.generated_mass = entry.m()
        if mothers := [i for i in entry.motherList() if i]:
            vertex = next((vertices[i] for i in mothers if i in vertices), None)
            vertex = vertex or pyhepmc.GenVertex()
            for i in set(mothers) - vertices.keys():
                vertex.add_particle_in(particles[i])
                vertices[i] = vertex
            vertex.add_particle_out(particle)
    # HepMC3's reader requires each parent before its children.
    vertices_by_id, sorter = (
        {id(vertex): vertex for vertex in vertices.values()},
        TopologicalSorter(),
    )
    for i, vertex in vertices.items():
        sorter.add(id(vertex), *(id(vertices[j]) for j in entries[i].motherList() if j))
    for vertex_id in sorter.static_order():
        event.add_vertex(vertices_by_id[vertex_id])
    for entry, particle in zip(entries, particles, strict=True):
        if entry.colType() and particle.in_event:
            particle.attributes["flow1"], particle.attributes["flow2"] = entry.col(), entry.acol()
    return event


def load_complete_records(version):
    """The text of a few 13 TeV dijet events, which are generated once."""
    if not (path := SAMPLE_DIRECTORY / f"complete-records.{version}").exists():
        import pythia8mc

        pythia = pythia8mc.Pythia("", False)
        for line in ("HardQCD:all = on", "PhaseSpace:pTHatMin = 20", "Print:quiet = on"):
            pythia.readString(line)
        pythia.readString("Beams:eCM = 13000")
        pythia.init()
        SAMPLE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with pyhepmc.open(path, "w", format=version) as file:
            for _ in range(RECORD_EVENT_COUNT):
                assert pythia.next()
                file.write(build_complete_record(pythia.event))
    return path.read_bytes()


def save_complete_records(path, version, event_count):
    text = load_complete_records(version)
    start = 0 if version == "hepevt" else text.index(b"\nE ") + 1
    end = len(text) if version == "hepevt" else text.rindex(b"HepMC::")
    compress = partial(gzip.compress, compresslevel=6) if path.suffix == ".gz" else bytes
    events = compress(text[start:end])
    with path.open("wb") as file:
        file.writelines([compress(text[:start]), *[events] * (event_count // RECORD_EVENT_COUNT)])
        file.write(compress(text[end:]))
    return path


def count_events(path):
    return sum(len(chunk.events) for chunk in read_chunks(path, ReadOptions()))


def iterate_with_pyhepmc(path):
    with pyhepmc.open(path) as file:
        assert sum(1 for _ in file) >= RECORD_EVENT_COUNT  # it stops silently at an error


def iterate_with_pylhe(path):
    return sum(1 for _ in pylhe.LHEFile.fromfile(path).events)


def compare_readers(name, path, sample, peer, run_reference, target):
    event_count = count_events(path)
    seconds, peer_seconds = compare_timings(
        partial(count_events, path), partial(run_reference, path), per=event_count
    )
    return BenchmarkRow(f"read {name}", "per event", sample, seconds, peer, peer_seconds, target)


def benchmark_complete_records(directory):
    for name, version, suffix, target in [
        ("HepMC3", "hepmc3", "", 10),
        ("HepMC2", "hepmc2", "", 10),
        ("HepMC3, gzip", "hepmc3", ".gz", 4),
        ("HepMC2, gzip", "hepmc2", ".gz", 4),
        ("HEPEVT", "hepevt", "", 2),
    ]:
        path = save_complete_records(
            directory / f"a.{version}{suffix}", version, 25 if version == "hepevt" else 200
        )
        yield compare_readers(
            name, path, "complete records", "pyhepmc", iterate_with_pyhepmc, target
        )


def benchmark_event_size(directory):
    """The time for each particle in one event at the limit, relative to that in small events."""
    paths = []
    for size in (1000, 1_000_000):
        event = (
            b"E 0 0 %d\n" % size + b"P 1 0 211 3.0e+00 0.0e+00 4.0e+00 5.0e+00 0.0e+00 1\n" * size
        )
        listing = [b"HepMC::Asciiv3-%b_EVENT_LISTING\n" % word for word in (b"START", b"END")]
        paths.append(directory / f"size-{size}.hepmc3")
        paths[-1].write_bytes((event * (1_000_000 // size)).join(listing))
    small, large = compare_timings(*(partial(count_events, path) for path in paths))
    sample = "1,000,000 against 1,000 particles"
    yield BenchmarkRow(
        "read HepMC3", "time ratio per particle", sample, large / small, target=3, unit=""
    )


def benchmark_command(directory):
    def measure_cluster_command(path, **options):
        arguments = "-a", "antikt", "-R", 0.4, "--min-pt", 5, "--overwrite"
        return measure_process(*JETANNEAL, "cluster", path, "-o", output, *arguments, **options)

    output, sample = directory / "jets.parquet", f"{COMMAND_EVENT_COUNT:,} complete records"
    small_path = save_complete_records(directory / "b.hepmc3", "hepmc3", COMMAND_EVENT_COUNT // 10)
    path = save_complete_records(directory / "c.hepmc3", "hepmc3", COMMAND_EVENT_COUNT)
    measure_cluster_command(path, one_core=False)  # compiles the kernels
    small_cost, cost = measure_cluster_command(small_path), measure_cluster_command(path)
    peer_cost = measure_process(*HEPMC_SCRIPT, path, directory / "peer.parquet")
    jet_counts = [ak.num(ak.from_parquet(p).jets) for p in (output, directory / "peer.parquet")]
    assert ak.array_equal(*jet_counts)
    row = partial(BenchmarkRow, "cluster HepMC3")
    yield row(
        "command, one core", sample, cost.seconds, "pyhepmc and fastjet", peer_cost.seconds, 6
    )
    seconds = measure_cluster_command(path, one_core=False).seconds
    yield row("command, all cores", sample, seconds, "one core", cost.seconds)
    peer = "a tenth of the events"
    yield row("peak memory", sample, cost.megabytes, peer, small_cost.megabytes, 0.8, "MB")


def save_lhe(path, particles, weight_count):
    lines = ['<LesHouchesEvents version="3.0">\n<header><initrwgt>']
    lines += [f'<weight id="{i}">variation</weight>' for i in range(weight_count)]
    lines.append("</initrwgt></header>\n<init>\n11 -11 150 150 0 0 0 0 3 1\n1 0 1 1\n</init>")
    weights = "".join(f'<wgt id="{i}"> {1 + i / 7:e} </wgt>\n' for i in range(weight_count))
    for rows in particles.to_list():
        lines.append(f"<event>\n{len(rows)} 1 1.0 300 0.0078 0.118")
        lines += ["{pdg_id} 1 0 0 0 0 {px:e} {py:e} {pz:e} {E:e} 0 0 9".format(**p) for p in rows]
        lines.append(f"<rwgt>\n{weights}</rwgt>\n</event>" if weights else "</event>")
    path.write_text("\n".join([*lines, "</LesHouchesEvents>\n"]))


def benchmark_lhe(directory):
    partons = load_partons("ww")
    for name, event_count, weight_count in [("LHE", 10_000, 0), ("LHE, 100 weights", 1000, 100)]:
        path = directory / "a.lhe"
        save_lhe(path, partons[np.arange(event_count) % len(partons)], weight_count)
        yield compare_readers(name, path, "WW partons", "pylhe", iterate_with_pylhe, 2)


def benchmark_delimited_text(directory):
    particles, path = load_sample("dijets")[:100], directory / "a.txt"
    events = [np.column_stack(ak.unzip(event[["px", "py", "pz", "E"]])) for event in particles]
    lines = [[",".join(f"{x:.10g}" for x in row) + "\n" for row in rows] for rows in events] * 10
    numbered = "".join(f"{number},{line}" for number, rows in enumerate(lines) for line in rows)
    marked = "".join("".join(rows) + "#END\n" for rows in lines)
    for name, text, peer, run_reference in [
        ("CSV", "event,px,py,pz,E\n" + numbered, "pyarrow", read_csv),
        ("text, event column", numbered.replace(",", " "), "np.loadtxt", np.loadtxt),
        ("text, #END", marked.replace(",", " "), "np.loadtxt", np.loadtxt),
    ]:
        path.write_text(text)
        yield compare_readers(name, path, "dijets", peer, run_reference, 1 / 1.2)
    values = np.random.default_rng(0).random((50_000, 17))
    np.savetxt(path, values, "%.17g", ",", header=",".join("abcdefghijklmnopq"), comments="")
    seconds, peer_seconds = compare_timings(partial(read_table, path), partial(read_csv, path))
    yield BenchmarkRow(
        "read a CSV table", "per file", "17 x 50,000", seconds, "pyarrow", peer_seconds
    )


def run_benchmarks():
    for run_group in (
        benchmark_complete_records,
        benchmark_event_size,
        benchmark_lhe,
        benchmark_delimited_text,
        benchmark_command,
    ):
        with tempfile.TemporaryDirectory() as directory:
            yield from run_group(Path(directory))
