"""`jetanneal generate`."""

import time
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jetanneal.cli import options
from jetanneal.generation.processes import PROCESSES

# Pythia takes about a second for this many, which sets the progress bar's update interval.
_COLLISIONS_PER_CHUNK = 100


def generate_events(
    process: Annotated[str, Argument(metavar="PROCESS", help=f"{', '.join(PROCESSES)}.")],
    output: Annotated[
        Path, options.build_output_option("The output file: .parquet, .root or .hepmc3.")
    ],
    event_count: Annotated[
        int, Option("--n-events", "-n", metavar="N", help="The number of events.")
    ] = 1000,
    seed: Annotated[int, Option(metavar="N", help="The random seed.")] = 1,
    pileup: Annotated[
        float, Option(metavar="MEAN", help="Minimum-bias collisions overlaid on each event.")
    ] = 0,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="LINE", help="A Pythia setting, such as 'Beams:eCM = 13600'."),
    ] = None,
    particle_max_eta: options.ParticleMaxEta = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Simulate events with Pythia 8: particles, partons, b hadrons, weights and cross section."""
    import numpy as np

    from jetanneal.cli.console import print_fields
    from jetanneal.cli.progress import show_progress_bar
    from jetanneal.generation.events import generate_chunks
    from jetanneal.io.event_records import build_event_records
    from jetanneal.io.writing import require_writable, write_chunks
    from jetanneal.jobs.output_lock import lock_output

    generator_options: dict[str, Any] = {
        "seed": seed,
        "pileup": pileup,
        "settings": settings or [],
        "max_eta": particle_max_eta,
    }
    summary_fields: dict[str, object] = {"process": process, "events": f"{event_count:,}"}

    require_writable(output, overwrite=overwrite)
    start_time = time.perf_counter()
    chunk_size = max(int(_COLLISIONS_PER_CHUNK / (1 + max(pileup, 0))), 1)
    chunks = generate_chunks(process, event_count, chunk_size=chunk_size, **generator_options)
    first_chunk = next(chunks)
    metadata = {
        "generator": {"process": process, **generator_options},
        "beam_ids": list(first_chunk.beam_ids),
        "collision_energy": first_chunk.collision_energy,
    }

    def generate_records(report_progress: Callable[[float], None]) -> Iterator[Any]:
        generated_count = 0
        for chunk in chain([first_chunk], chunks):
            yield build_event_records(
                {"weight": chunk.weights},
                generated_count,
                particles=chunk.particles,
                partons=chunk.partons,
                b_hadrons=chunk.b_hadrons,
                cross_section=np.full(len(chunk), chunk.cross_section),
                cross_section_error=np.full(len(chunk), chunk.cross_section_error),
            )
            generated_count += len(chunk)
            report_progress(generated_count / event_count)
            summary_fields["cross section"] = (
                f"{chunk.cross_section:.4g} ± {chunk.cross_section_error:.2g} pb"
            )

    with lock_output(output), show_progress_bar() as report_progress:
        write_chunks(
            output, generate_records(report_progress), settings=metadata, overwrite=overwrite
        )
    print_fields(
        summary_fields | {"time": f"{time.perf_counter() - start_time:.2f} s", "output": output}
    )
