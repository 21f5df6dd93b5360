"""`jetanneal show`."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from jetanneal.cli import options
from jetanneal.cli.algorithm_options import ALGORITHMS
from jetanneal.cli.jet_options import PILEUP_METHODS, RemoveChargedPileup
from jetanneal.cli.option_groups import expand_option_groups
from jetanneal.cli.option_tables import OptionChoice

if TYPE_CHECKING:
    from jetanneal.io.read_options import ReadOptions

_IMAGE_FORMATS = ("png", "pdf", "svg")
_DOTS_PER_INCH = 200
# The cooling path starts at a single cluster, and ends at this beta or the definition's, if higher.
_INITIAL_BETA, _MIN_FINAL_BETA = 0.01, 4
_BETA_COUNT = 200


@expand_option_groups(
    algorithm=ALGORITHMS.build_option_group(),
    pileup=PILEUP_METHODS.build_option_group(),
    read_options=partial(options.build_read_options, events=None),
)
def show_event(
    *,
    file: Annotated[str, Argument(metavar="FILE", help="An event file, in any format.")],
    output: Annotated[Path, options.build_output_option("The image file: .png, .pdf or .svg.")],
    event: Annotated[
        int, Option(metavar="N", min=0, help="The zero-based index of the event in the file.")
    ] = 0,
    betas: Annotated[
        str | None, Option(metavar="A,B,...", help="Draw annealing jets at each of these betas.")
    ] = None,
    cooling: Annotated[
        bool, Option("--cooling", help="Draw the phase diagram and the clusters' family tree.")
    ] = False,
    overwrite: options.Overwrite = False,
    algorithm: OptionChoice,
    pileup: OptionChoice,
    remove_charged_pileup: RemoveChargedPileup = False,
    read_options: ReadOptions,
) -> None:
    """Draw one event: its particles sized by energy and coloured by jet."""
    import matplotlib

    matplotlib.use("agg")

    from jetanneal import plot
    from jetanneal.cli.console import console, print_schemas
    from jetanneal.cli.progress import configure_compilation
    from jetanneal.errors import EventError
    from jetanneal.io.atomic import open_output_file
    from jetanneal.io.chunks import read_chunks
    from jetanneal.io.input_files import find_input_file
    from jetanneal.jobs.clustering_processor import ClusteringProcessor
    from jetanneal.jobs.job import Job
    from jetanneal.jobs.output_lock import lock_output

    definition = ALGORITHMS.build_from_choice(algorithm)
    processor = ClusteringProcessor(
        definition,
        pileup=PILEUP_METHODS.build_from_choice(pileup),
        remove_charged_pileup=remove_charged_pileup,
        is_default_definition=algorithm.name is None,
    )
    image_format = output.suffix.lower().removeprefix(".")
    if image_format not in _IMAGE_FORMATS:
        raise ValueError(f"{output}: the image file name must end in .{', .'.join(_IMAGE_FORMATS)}")
    if betas is not None and cooling:
        raise ValueError("--betas and --cooling are mutually exclusive: specify only one")
    if (betas is not None or cooling) and getattr(definition, "threshold", None) is None:
        raise ValueError(f"--betas and --cooling need annealing with a beta, not {definition}")
    if (betas is not None or cooling) and processor.pileup is not None:
        raise ValueError("--betas and --cooling do not accept --pileup")
    input_file = find_input_file(file, read_options.timeout)
    read_options = replace(read_options, start=event, stop=event + 1)
    with (
        lock_output(output),
        open_output_file(output, overwrite=overwrite, inputs=[input_file]) as image_file,
        configure_compilation(),
    ):
        schema = Job(processor, read_options).inspect_file(input_file)
        with closing(
            read_chunks(input_file, processor.extend_read_options(read_options))
        ) as chunks:
            events = processor.select_particles(next(chunks).events.particles)
        if not len(events):
            raise ValueError(f"{input_file} ends before event {event} (zero-based)")
        try:
            if cooling:
                axes = _draw_cooling_path(events, definition)
            elif betas is not None:
                axes = plot.temperatures(events, _parse_betas(betas), definition)[0]
            else:
                axes = plot.event(events, definition, pileup=processor.pileup)
        except EventError as error:
            raise ValueError(f"{input_file}: {EventError((event,), error.cause)}") from error
        axes.figure.savefig(
            image_file, format=image_format, dpi=_DOTS_PER_INCH, bbox_inches="tight"
        )
    print_schemas([(str(input_file), schema)])
    console.print(output)


def _parse_betas(text: str) -> list[float]:
    try:
        return [float(token) for token in text.replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"--betas must be numbers, as in 0.5,1.4,4, not {text}") from None


def _draw_cooling_path(events: Any, definition: Any) -> Any:
    """Draw the phase diagram and the family tree, and return the axes of the former."""
    import numpy as np

    from jetanneal import anneal, plot
    from jetanneal.plot.style import create_axes

    betas = np.geomspace(_INITIAL_BETA, max(definition.beta, _MIN_FINAL_BETA), _BETA_COUNT)
    cooling_path = anneal(
        events, betas, collider=definition.collider, threshold=definition.threshold
    )
    phase_axes, tree_axes = create_axes(1, 2, (5.5, 4)).ravel()
    plot.family_tree(cooling_path, ax=tree_axes, min_weight=definition.min_weight)
    return plot.phase_diagram(cooling_path, ax=phase_axes)
