"""`jetanneal demo`."""

import time
from typing import Annotated, Any

from typer import Option

_MAX_RAPIDITY = 4
_PILEUP_EVENT_COUNT, _OVERLAY_COUNT = 5, 30


def run_demo(
    pileup: Annotated[bool, Option("--pileup", help="Also add pile-up, and remove it.")] = False,
) -> None:
    """Find annealing jets in the Pythia dijet events bundled with jetanneal."""
    from jetanneal import Annealing, cluster, sample_events
    from jetanneal.cli.console import console, print_result
    from jetanneal.cli.progress import configure_compilation

    particles = sample_events()
    with configure_compilation():
        # Load the kernels first, so that the reported rate excludes that time.
        cluster(particles[:1], Annealing())
        start_time = time.perf_counter()
        result = cluster(particles, Annealing())
        print_result(result, time.perf_counter() - start_time)
        console.print("\nThe gap is a proven bound on beta (F - F_min).\n")
        if pileup:
            _print_pileup_correction(particles, result.labels)
    console.print("Now try the pile-up filter, or a file of your own:")
    console.print("  jetanneal demo --pileup")
    console.print("  jetanneal cluster events.hepmc3 -a annealing -o jets.parquet")


def _print_pileup_correction(particles: Any, labels: Any) -> None:
    """Overlay the particles outside the jets of other events, and compare the leading jets."""
    import awkward as ak
    import numpy as np
    from rich import box
    from rich.table import Table

    from jetanneal import Annealing, AnnealingFilter, cluster, match
    from jetanneal.cli.console import console

    acceptance_mask = abs(particles.eta) < _MAX_RAPIDITY
    events = particles[acceptance_mask][:_PILEUP_EVENT_COUNT]
    pileup = ak.flatten(particles[acceptance_mask & (labels < 0)][-_OVERLAY_COUNT:])
    overlaid = ak.concatenate([events, pileup[np.newaxis][[0] * len(events)]], axis=1)
    leading_jets = cluster(events, Annealing()).jets[:, :1]
    columns = {"no pile-up": leading_jets.pt}
    for heading, method in (("pile-up", None), ("AnnealingFilter", AnnealingFilter(_MAX_RAPIDITY))):
        jets = cluster(overlaid, Annealing(), pileup=method).jets
        columns[heading] = jets.pt[match(jets, leading_jets).jet]
    console.print(
        f"The leading jet's pT in GeV, with the soft particles of {_OVERLAY_COUNT} other events",
        style="bold",
    )
    table = Table("event", *columns, box=box.SIMPLE_HEAD, show_edge=False)
    for column in table.columns:
        column.justify = "right"
    for event_index, values in enumerate(zip(*map(ak.ravel, columns.values()), strict=True)):
        table.add_row(str(event_index), *(f"{value:.0f}" for value in values))
    console.print(table, "")
