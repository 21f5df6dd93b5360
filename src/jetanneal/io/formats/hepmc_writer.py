"""HepMC3 output, through pyhepmc: any partons and b hadrons, then the final-state particles."""

import io
import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import awkward as ak
import numpy as np
import pyhepmc

from jetanneal.events.momenta import RECORD_NAME
from jetanneal.io.adapters.event_stream import STATUS_BY_COLLECTION
from jetanneal.io.conventions import find_nominal_weight_index
from jetanneal.io.formats.hepmc_weights import make_names_unique

_MOMENTUM_AND_ID = ["px", "py", "pz", "E", "pdg_id"]
_CLOSING_LINE = b"HepMC::Asciiv3-END_EVENT_LISTING\n"


def require_storable(events: ak.Array) -> None:
    if "particles" not in events.fields:
        raise ValueError("HepMC holds only particles: write Parquet, ROOT or CSV")


def write_events(file: BinaryIO, chunks: Iterator[ak.Array], metadata: dict[str, Any]) -> None:
    run_info = pyhepmc.GenRunInfo()
    description = json.dumps(metadata)
    run_info.tools = [("jetanneal", metadata["jetanneal_version"], description)]
    if weight_names := _build_weight_names(metadata):
        run_info.weight_names = weight_names
    has_unstable_particles = (metadata.get("selection") or {}).get("status") == "all"
    has_header = False
    for chunk in chunks:
        if has_unstable_particles and "status" not in chunk.particles.fields:
            raise ValueError("HepMC output with status='all' also requires columns='status'")
        if not len(chunk):
            continue
        # pyhepmc suppresses write errors and has 32-bit event numbers, so it writes to a buffer.
        buffer = io.BytesIO()
        with pyhepmc.open(buffer, "w") as writer:
            for event in _build_events(chunk, run_info):
                writer.write(event)
        header, *event_texts = buffer.getvalue().rpartition(b"\nHepMC::")[0].split(b"\nE 0 ")
        if not has_header:
            has_header = bool(file.write(header + b"\n"))
        for number, text in zip(chunk.event.to_list(), event_texts, strict=True):
            file.write(b"E %d %b\n" % (number, text))
    if not has_header:
        file.write(b"HepMC::Version 3.02.05\n" + _CLOSING_LINE.replace(b"END", b"START"))
    file.write(_CLOSING_LINE)


def _build_weight_names(metadata: dict[str, Any]) -> list[str]:
    """The nominal name, then the others. HepMC3's reader splits a name at any whitespace."""
    if not (other_names := metadata.get("other_weight_names")):
        return []
    nominal_names = {
        schema["weight"] if schema["format_name"].startswith("HepMC") else None
        for schema in metadata.get("schemas", ())
    }
    name = nominal_names.pop() if len(nominal_names) == 1 else None
    names = [name or "", *other_names]
    # A reader would otherwise prefer another weight that has a nominal name.
    if not name or " " in name or find_nominal_weight_index(names):
        names[0] = "Weight"
    return list(make_names_unique("_".join(name.split()) or "_" for name in names))


def _build_events(chunk: ak.Array, run_info: Any) -> Iterator[Any]:
    lists = [
        ak.with_field(
            chunk[name][_MOMENTUM_AND_ID],
            chunk[name].status if "status" in chunk[name].fields else status,
            "status",
        )
        for name, status in STATUS_BY_COLLECTION.items()
        if name in chunk.fields
    ]
    particles = ak.concatenate(lists, axis=1)
    flat_particles = ak.with_name(ak.flatten(particles), RECORD_NAME)
    names = ("px", "py", "pz", "E", "mass", "pdg_id", "status")
    edges = np.cumsum(np.asarray(ak.num(particles)))[:-1]
    event_columns = zip(
        *(np.split(np.asarray(getattr(flat_particles, name)), edges) for name in names), strict=True
    )
    headers = chunk[[name for name in chunk.fields if name not in STATUS_BY_COLLECTION]].to_list()
    name_count = len(run_info.weight_names)
    for header, record in zip(headers, event_columns, strict=True):
        event = pyhepmc.GenEvent()
        event.from_hepevt(0, *record)
        event.run_info = run_info
        weights = [header["weight"], *header["other_weights"]]
        if name_count and len(weights) != name_count:
            raise ValueError(
                f"event number {header['event']} has {len(weights)} weights, but the HepMC "
                f"output names {name_count}: write Parquet or ROOT"
            )
        event.weights = weights
        if not np.isnan(header.get("cross_section", np.nan)):
            cross_section = pyhepmc.GenCrossSection()
            event.cross_section = cross_section
            cross_section.set_cross_section(header["cross_section"], header["cross_section_error"])
        yield event
