"""The same few events in every format, written without jetanneal."""

import awkward as ak
import numpy as np
import pyhepmc
import uproot
import vector

from tests.support.events import build_synthetic_event, convert_to_awkward, convert_to_rows

vector.register_awkward()

SIZES = (30, 8, 21, 14)
EVENTS = [build_synthetic_event(np.random.default_rng(size), size) for size in SIZES]
NUMBERS = [11, 12, 15, 19]
WEIGHTS = [0.5, -1.5, 2.0, 0.25]
# Each event also has these two, which the readers exclude.
NEUTRINO = {"momentum": (3.0, 0.0, 4.0, 5.0), "pdg_id": -14, "status": 1}
UNSTABLE = {"momentum": (0.0, 6.0, 8.0, 11.0), "pdg_id": 111, "status": 2}


def assert_same_particles(particles, events=EVENTS, rtol=1e-14):
    assert ak.num(particles).to_list() == [len(rows) for rows in events]
    np.testing.assert_allclose(
        convert_to_rows(ak.flatten(particles)), np.concatenate(events), rtol=rtol
    )


def build_event_record(rows):
    """The momenta, PDG codes and statuses of the complete event record."""
    momenta = np.vstack([UNSTABLE["momentum"], rows, NEUTRINO["momentum"]])
    pdg_ids = [UNSTABLE["pdg_id"], *[211] * len(rows), NEUTRINO["pdg_id"]]
    return momenta, pdg_ids, [UNSTABLE["status"], *[1] * len(rows), NEUTRINO["status"]]


def build_particle_records():
    momenta, pdg_ids, statuses = zip(*map(build_event_record, EVENTS), strict=True)
    columns = dict(zip(("px", "py", "pz", "E"), ak.unzip(convert_to_awkward(momenta)), strict=True))
    return ak.zip(columns | {"pdgId": list(pdg_ids), "status": list(statuses)})


def write_hepmc(path, version="hepmc3", unit="GEV", events=EVENTS):
    run = pyhepmc.GenRunInfo()
    run.weight_names = ["nominal", "doubled"]
    with pyhepmc.open(path, "w", format=version) as file:
        for number, weight, rows in zip(NUMBERS, WEIGHTS, events, strict=False):
            event = pyhepmc.GenEvent(getattr(pyhepmc.Units, unit), pyhepmc.Units.MM)
            event.event_number, event.run_info = number, run
            event.weights = [weight, 2 * weight]
            vertex = pyhepmc.GenVertex()
            for momentum, pdg_id, status in zip(*build_event_record(rows), strict=True):
                scaled = momentum * (1000 if unit == "MEV" else 1)
                add_particle = vertex.add_particle_out if status == 1 else vertex.add_particle_in
                add_particle(pyhepmc.GenParticle(scaled, pdg_id, status))
            event.add_vertex(vertex)
            file.write(event)


def write_lhe(path):
    lines = [
        '<LesHouchesEvents version="3.0">',
        "<!-- a generator's run card -->",
        '<header><initrwgt><weightgroup name="scale">',
        '<weight id="up">muR=2</weight></weightgroup></initrwgt></header>',
        "<init>\n2212 2212 7000 7000 0 0 0 0 3 1\n1.0 0.1 1.0 1\n</init>",
    ]
    for weight, rows in zip(WEIGHTS, EVENTS, strict=True):
        lines += ["<event>", f"{len(rows) + 2} 1 {weight} 91.2 0.0078 0.118"]
        for momentum, pdg_id, status in zip(*build_event_record(rows), strict=True):
            lines.append(f"{pdg_id} {status} 0 0 0 0 {format_row(momentum)} 0 0 9")
        lines += ["#rwgt 1 73", f'<rwgt><wgt id="up">{2 * weight}</wgt></rwgt>', "</event>"]
    path.write_text("\n".join([*lines, "</LesHouchesEvents>\n"]))


def write_parquet(path, **options):
    table = ak.Array({"event": NUMBERS, "weight": WEIGHTS, "particles": build_particle_records()})
    ak.to_parquet(ak.to_packed(table), path, **options)


def write_tree(path, constructor_name="mktree"):
    branches = {
        f"part_{name}": build_particle_records()[name] for name in build_particle_records().fields
    }
    branches |= {"event": np.array(NUMBERS), "genWeight": np.array(WEIGHTS)}
    with uproot.recreate(path) as file:
        tree = getattr(file, constructor_name)(
            "Events", {name: v[:1] for name, v in branches.items()}
        )
        tree.extend({name: values[1:] for name, values in branches.items()})


def build_padded_array():
    return np.stack([np.pad(rows, ((0, 32 - len(rows)), (0, 0))) for rows in EVENTS])


def format_row(row, separator=" "):
    return separator.join(map(repr, row.tolist()))


def build_csv_text():
    rows = [
        f"{number},{weight},{format_row(row, ',')}\n"
        for number, weight, event in zip(NUMBERS, WEIGHTS, EVENTS, strict=True)
        for row in event
    ]
    return "".join(["event,weight,px,py,pz,E\n", *rows])


def build_marked_text():
    blocks = ("".join(f"{format_row(row)} 211\n" for row in rows) for rows in EVENTS)
    return "# four events\n" + "".join(f"{block}3 0 4 5 -14\n#END\n" for block in blocks)


WRITERS = {
    "events.hepmc3": write_hepmc,
    "events.hepmc2": lambda path: write_hepmc(path, "hepmc2"),
    "mev.hepmc3": lambda path: write_hepmc(path, unit="MEV"),
    "mev.hepmc2": lambda path: write_hepmc(path, "hepmc2", "MEV"),
    "events.lhe": write_lhe,
    "events.parquet": lambda path: write_parquet(path, row_group_size=3),
    "tree.root": write_tree,
    "rntuple.root": lambda path: write_tree(path, "mkrntuple"),
    "events.npy": lambda path: np.save(path, build_padded_array()),
    "events.npz": lambda path: np.savez_compressed(path, build_padded_array()),
    "events.csv": lambda path: path.write_text(build_csv_text()),
    "events.dat": lambda path: path.write_text(build_marked_text()),
}


def write_event_file(directory, name):
    WRITERS[name](directory / name)
    return directory / name
