"""`jetanneal classify`."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from jetanneal.cli import options
from jetanneal.cli.option_groups import expand_option_groups

if TYPE_CHECKING:
    from jetanneal.classify.base import Classifier
    from jetanneal.events.batch import InvalidPolicy
    from jetanneal.io.file_schema import FileSchema
    from jetanneal.io.input_files import InputFile
    from jetanneal.io.read_options import ReadOptions
    from jetanneal.io.schema import Columns
    from jetanneal.training.tables import DataSource

_PREVIEW_ROW_COUNT = 10
# The model determines the selection of particles.
_build_read_options = partial(
    options.build_read_options,
    neutrinos=False,
    particle_weight=None,
    particle_min_pt=None,
    particle_max_eta=None,
    events=None,
)


@expand_option_groups(read_options=_build_read_options)
def classify_events(
    *,
    model_path: Annotated[Path, Argument(metavar="MODEL", help="The output of `jetanneal train`.")],
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Event files, or tables of events or jets.")
    ],
    output: options.OptionalOutputPath = None,
    overwrite: options.Overwrite = False,
    allow_mismatch: options.AllowMismatch = False,
    read_options: ReadOptions,
    invalid: options.InvalidRows = "raise",
    threads: options.Threads = None,
) -> None:
    """Predict the most likely class of each event or jet, and the probability of every class."""
    from jetanneal.classify import load_model
    from jetanneal.cli.console import print_schemas
    from jetanneal.cli.progress import show_progress_bar
    from jetanneal.io.input_files import find_input_files
    from jetanneal.io.writing import require_writable, write_table
    from jetanneal.jobs.output_lock import lock_output
    from jetanneal.training.prediction import predict_files

    model, input_files = load_model(model_path), find_input_files(files, read_options.timeout)
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            f"{model_path} has no variable names: fit the model on a table with column names"
        )
    if "threads" in model.get_params():
        model.set_params(threads=threads)
    with lock_output(output) if output else nullcontext(), show_progress_bar() as report_progress:
        if output is not None:
            require_writable(output, overwrite=overwrite, inputs=[model_path, *input_files])
        sources, schemas = _build_sources(model, input_files, read_options, invalid, threads)
        if not allow_mismatch:
            _require_model_settings(model, sources)
        predictions = predict_files(model, sources, invalid, report_progress)
        if output is not None:
            schemas_by_name = dict(schemas)
            settings = {
                "model": str(model_path.absolute()),
                "schemas": [
                    (schema := schemas_by_name.get(str(file))) and schema.build_metadata()
                    for file in input_files
                ],
            }
            write_table(
                output, predictions, settings=settings, inputs=input_files, overwrite=overwrite
            )
    if output is None:
        _print_preview(model, predictions)
    print_schemas(schemas)
    _print_class_counts(model, predictions, output)


def _build_sources(
    model: Classifier,
    files: list[InputFile],
    read_options: ReadOptions,
    invalid: InvalidPolicy,
    threads: int | None,
) -> tuple[list[DataSource], list[tuple[str, FileSchema]]]:
    """The source of the variables of `model` in each file, and the schemas of the event files."""
    from jetanneal.cli.model_variables import build_sources, restore_variables_job
    from jetanneal.io.chunks import can_hold_table
    from jetanneal.training.table_settings import extract_table_settings
    from jetanneal.training.tables import DataSource, is_event_file

    variable_options = getattr(model, "variable_options_", None)
    if variable_options is None:
        for file in files:
            if not can_hold_table(file):
                raise ValueError(
                    f"{file} contains particles, but the model was trained on a table: "
                    "compute the same variables first, for example with `jetanneal variables`"
                )
        return [DataSource(file, None, None) for file in files], []
    job = restore_variables_job(variable_options, read_options, invalid, threads)
    if not hasattr(model, "table_settings_"):
        model.table_settings_ = extract_table_settings(job.settings)
    event_files = [file for file in files if is_event_file(file, read_options)]
    sources, _, schemas = build_sources([(file, None) for file in files], event_files, job)
    return sources, schemas


def _require_model_settings(model: Classifier, sources: list[DataSource]) -> None:
    from jetanneal.training.table_settings import extract_table_settings, require_equal_settings

    for source in sources:
        if source.job is None:
            settings = extract_table_settings(source.read_settings())
            model_settings = getattr(model, "table_settings_", {})
            require_equal_settings(str(source.file), settings, "the model", model_settings)


def _print_preview(model: Classifier, predictions: Columns) -> None:
    from rich.table import Table

    from jetanneal.cli.console import console

    score_names = [f"score_{label}" for label in model.classes_]
    table = Table("row", "predicted", *score_names, box=None, pad_edge=False)
    for row_index, label in enumerate(predictions["predicted"][:_PREVIEW_ROW_COUNT]):
        scores = (f"{predictions[name][row_index]:.3f}" for name in score_names)
        table.add_row(str(row_index), str(label), *scores)
    console.print(table, "")


def _print_class_counts(model: Classifier, predictions: Columns, output_path: Path | None) -> None:
    from jetanneal.cli.console import print_fields
    from jetanneal.training.tables import get_row_noun

    labels, unit = predictions["predicted"], f"{get_row_noun(predictions)}s"
    class_counts = [f"{label}: {(labels == label).sum():,}" for label in model.classes_]
    range_report = "not checked: the model records no training range"
    if "out_of_range" in predictions:
        flagged_count = predictions["out_of_range"].sum()
        range_report = f"{flagged_count:,} {unit}"
        if flagged_count:
            range_report += " are far outside the training range: their scores are unreliable"
    print_fields(
        {
            unit: f"{len(labels):,}",
            "skipped": f"{predictions['skipped'].sum():,}" if "skipped" in predictions else None,
            "predicted": "\n".join(class_counts),
            "out of range": range_report,
            "output": output_path,
        }
    )
