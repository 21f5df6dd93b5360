"""Print jets, variables and summaries as tables."""

from collections.abc import Sequence
from pathlib import Path

import awkward as ak
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table

from jetanneal.cli.error_messages import render_parameters_as_options
from jetanneal.events.momenta import RECORD_NAME, Momenta
from jetanneal.io.column_names import EVENT_COLUMNS
from jetanneal.io.file_schema import FileSchema
from jetanneal.jets.base import Result
from jetanneal.jobs.processors import fill_missing_lists
from jetanneal.jobs.summary import JobSummary

PREVIEW_EVENT_COUNT = 3
_PREVIEW_JET_COUNT = 8
# The per-jet columns that fit beside the momentum on 80 columns of a terminal.
_PREVIEW_JET_FIELDS = ("area", "groomed_mass", "tau21", "label")
_MAX_PRINTED_SCHEMAS = 5
_PRINTED_SETTINGS = {"definition": "definition", "pileup": "pile-up", "groomer": "groomer"}

# File names and class labels are user input, and must not be interpreted as markup.
console = Console(markup=False, highlight=False, emoji=False)
# On a terminal, the progress bar must use the same console as the output, or they overlap.
status_console = console if console.is_terminal else Console(stderr=True, highlight=False)


def print_result(result: Result, elapsed_seconds: float) -> None:
    """Print the jets of the first events in `result`, and the summary of all events."""
    particle_counts = np.diff(result.batch.offsets)
    headers = {"event": np.arange(len(particle_counts)), "n_particles": particle_counts}
    events = ak.Array(headers | {"jets": result.jets} | result.get_event_columns())
    print_jets(events[:PREVIEW_EVENT_COUNT], result.definition.collider)
    summary = JobSummary(settings={"definition": repr(result.definition)})
    summary.add_chunk(events)
    print_summary(summary, elapsed_seconds)


def print_jets(events: ak.Array, collider: str) -> None:
    """Print one table per record of `event`, `n_particles`, `jets` and, optionally, `gap`."""
    for record, all_jets in zip(events, fill_missing_lists(events.jets), strict=True):
        jets = ak.with_name(all_jets[list(Momenta._fields)][:_PREVIEW_JET_COUNT], RECORD_NAME)
        with np.errstate(all="ignore"):
            if collider == "pp":
                columns = {"pT [GeV]": jets.pt, "eta": jets.eta}
            else:
                columns = {"E [GeV]": jets.E, "theta": jets.theta}
            columns |= {"phi": jets.phi, "mass [GeV]": jets.mass}
        for name in _PREVIEW_JET_FIELDS:
            if name in all_jets.fields:
                columns[name] = all_jets[name][:_PREVIEW_JET_COUNT]
        title = f"event {record.event}: {record.n_particles:,} particles, {len(all_jets):,} jets"
        if "gap" in record.fields:
            title += f", gap {record.gap:.1e}"
        table = _build_table("jet", *columns)
        for jet_index, row in enumerate(zip(*columns.values(), strict=True)):
            table.add_row(str(jet_index), *map(_format_number, row))
        console.print(title, style="bold")
        console.print(table)
        omitted_count = len(all_jets) - len(jets)
        console.print(f" and {omitted_count:,} softer\n" if omitted_count else "")


def print_variables(events: ak.Array) -> None:
    """Print a table with one column per event and one row per variable."""
    table = _build_table("variable", *(f"event {number}" for number in events.event))
    for name in events.fields:
        if name not in EVENT_COLUMNS:
            table.add_row(name, *(f"{value:.4g}" for value in events[name]))
    console.print(table, "")


def print_summary(
    summary: JobSummary, elapsed_seconds: float, output_path: Path | None = None
) -> None:
    """Print the schemas and the totals of `summary`. A resumed run has no meaningful event rate."""

    def format_total(total: int | None) -> str | None:
        if total is None:
            return None
        return f"{total:,} ({total / max(summary.event_count, 1):,.1f} per event)"

    skipped_count, resumed_count = summary.skipped_event_count, summary.resumed_shard_count
    rate = "" if resumed_count else f" ({summary.event_count / elapsed_seconds:,.0f} events/s)"
    print_schemas(summary.schemas)
    settings, rho_sum = summary.settings, summary.rho_sum
    energy = settings["collision_energy"] if settings.get("kinematic_fit") else None
    valid_count = summary.event_count - max(skipped_count or 0, summary.null_event_count)
    print_fields(
        {
            **{label: settings.get(key) for key, label in _PRINTED_SETTINGS.items()},
            "kinematic fit": energy and f"to {energy:g} GeV",
            "events": f"{summary.event_count:,}",
            "skipped": None if skipped_count is None else f"{skipped_count:,}",
            "null events": f"{summary.null_event_count:,}" if summary.null_event_count else None,
            "particles": format_total(summary.particle_count),
            "jets": format_total(summary.jet_count),
            "labelled jets": format_total(summary.labelled_jet_count),
            "truncated": _describe_truncation(summary),
            "mean rho": None if rho_sum is None else f"{rho_sum / max(valid_count, 1):.1f} GeV",
            "largest gap": None if summary.max_gap is None else f"{summary.max_gap:.1e}",
            "resumed": f"{resumed_count:,} shards" if resumed_count else None,
            "time": f"{elapsed_seconds:.2f} s{rate}",
            "output": output_path,
            "warning": "\n".join(map(render_parameters_as_options, summary.warnings)) or None,
        }
    )


def print_schemas(schemas: Sequence[tuple[str, FileSchema]]) -> None:
    """Print how each input was read. Inputs with the same description share one."""
    names_by_description: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for name, schema in schemas:
        description = tuple(schema.build_summary_fields().items())
        names_by_description.setdefault(description, []).append(name)
    groups = list(names_by_description.items())
    for description, (name, *other_names) in groups[:_MAX_PRINTED_SCHEMAS]:
        heading = f"{name} and {len(other_names):,} more" if other_names else name
        fields = {label: render_parameters_as_options(text) for label, text in description}
        print_fields({"input": heading, **fields})
        console.print()
    if omitted_count := sum(len(names) for _, names in groups[_MAX_PRINTED_SCHEMAS:]):
        console.print(f"{omitted_count:,} more inputs differ: see `schemas` in the metadata\n")


def print_fields(fields: dict[str, object]) -> None:
    """Print the names and values of `fields` in two columns, omitting values that are None."""
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, value in fields.items():
        if value is not None:
            table.add_row(name, str(value))
    console.print(table)


def _describe_truncation(summary: JobSummary) -> str | None:
    if summary.truncated_jet_count is None:
        return None
    return (
        f"{summary.truncated_constituent_count:,} constituents cut from "
        f"{summary.truncated_jet_count:,} jets with more than "
        f"{summary.settings['max_constituents']:,}"
    )


def _format_number(value: float) -> str:
    return str(value) if isinstance(value, np.integer) else f"{value:z.3f}"


def _build_table(*headings: str) -> Table:
    columns = (Column(heading, justify="right") for heading in headings)
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
