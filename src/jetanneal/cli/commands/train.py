"""`jetanneal train`."""

import json
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from jetanneal.cli import options
from jetanneal.cli.option_groups import expand_option_groups
from jetanneal.validation import require_number

if TYPE_CHECKING:
    from jetanneal.classify.base import Classifier
    from jetanneal.io.input_files import InputFile
    from jetanneal.io.read_options import ReadOptions
    from jetanneal.training.datasets import LabelledDataset, LoadedDataset

_TOP_VARIABLE_COUNT = 8
_build_column_option = partial(options.build_panel_option, "Columns")
_build_variable_option = partial(options.build_panel_option, "Variables from event files")


@expand_option_groups(read_options=partial(options.build_read_options, events=None))
def train_model(
    *,
    inputs: Annotated[
        list[str],
        Argument(
            metavar="[CLASS=]FILE...",
            help="Event files, or tables of events or jets, as in signal=hz.hepmc "
            "background='ww*.hepmc'. A table with a label column needs no CLASS.",
        ),
    ],
    output: Annotated[Path, options.build_output_option("The output model file.", "MODEL")],
    overwrite: options.Overwrite = False,
    method: Annotated[
        Literal["kmeans", "divisive", "peano", "linear-cut"],
        Option("--method", "-m", help="The classifier."),
    ] = "kmeans",
    original: Annotated[
        bool, Option("--original", help="Use the parameters of the original publication.")
    ] = False,
    parameter: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A parameter of the estimator. Repeat for more."),
    ] = None,
    test_fraction: Annotated[
        float, Option(metavar="X", help="The fraction of events held out for evaluation.")
    ] = 0.2,
    balance: Annotated[
        bool, Option("--balance", help="Normalise all classes to the same total weight.")
    ] = False,
    label: Annotated[
        str | None, _build_column_option("COLUMN", "The class labels; label or class by default.")
    ] = None,
    weight: Annotated[
        str | None, _build_column_option("COLUMN", "The event weights; weight by default.")
    ] = None,
    unweighted: Annotated[
        bool, _build_column_option(None, "Ignore event weights.", "--unweighted")
    ] = False,
    variables: Annotated[
        str | None, _build_column_option("A,B,...", "Train on these columns; all by default.")
    ] = None,
    ignore: Annotated[str | None, _build_column_option("A,B,...", "Exclude these columns.")] = None,
    tables: Annotated[
        bool, _build_column_option(None, "Read every input as a table of variables.", "--tables")
    ] = False,
    allow_mismatch: options.AllowMismatch = False,
    variable_set: Annotated[
        Literal["four-jet", "extended"],
        _build_variable_option(None, "The 17 four-jet variables, or their extended set.", "--set"),
    ] = "extended",
    collision_energy: Annotated[
        float | None,
        _build_variable_option("GEV", "The energy of the kinematic fit; by default the files'."),
    ] = None,
    algorithm: Annotated[
        str, _build_variable_option("NAME", "The jet algorithm.", "--algorithm", "-a")
    ] = "durham",
    read_options: ReadOptions,
    invalid: options.InvalidRows = "raise",
    threads: options.Threads = None,
) -> None:
    """Train a classifier on event files or tables, score it on held-out events, and save it."""
    from jetanneal.classify import save_model
    from jetanneal.cli.console import print_schemas
    from jetanneal.cli.model_variables import (
        build_sources,
        build_variable_options,
        build_variables_job,
    )
    from jetanneal.cli.progress import show_progress_bar
    from jetanneal.io.atomic import require_available_output_path
    from jetanneal.io.chunks import can_hold_table
    from jetanneal.jobs.output_lock import lock_output
    from jetanneal.training.datasets import ColumnRoles, read_dataset
    from jetanneal.training.table_settings import merge_table_settings
    from jetanneal.training.tables import is_event_file

    require_number("--test-fraction", test_fraction, at_least=0, at_most=0.9)
    if weight and unweighted:
        raise ValueError("--weight and --unweighted are mutually exclusive: specify only one")
    model = _build_model(method, original, parameter or [], threads)
    labelled_files = [
        item for text in inputs for item in _expand_input_argument(text, read_options.timeout)
    ]
    job = build_variables_job(
        algorithm, variable_set == "extended", collision_energy, read_options, invalid, threads
    )
    roles = ColumnRoles(
        label and _decode_argument(label),
        weight and _decode_argument(weight),
        not unweighted,
        _parse_names(variables),
        _parse_names(ignore),
    )

    def has_particles(file: InputFile, class_label: str | None) -> bool:
        if tables or (label is not None and label not in read_options.event_columns):
            return False
        # Without a class or kept event columns, only a table can supply the labels.
        if class_label is None and not read_options.event_columns and can_hold_table(file):
            return False
        return is_event_file(file, read_options)

    with lock_output(output), show_progress_bar() as report_progress:
        files = [file for file, _ in labelled_files]
        require_available_output_path(output, overwrite=overwrite, inputs=files)
        event_files = [file for file, name in labelled_files if has_particles(file, name)]
        sources, job, schemas = build_sources(labelled_files, event_files, job)
        metadata = {str(source.file): source.read_settings() for source in sources}
        table_settings = merge_table_settings(metadata, allow_mismatch=allow_mismatch)
        loaded = read_dataset(sources, roles, invalid, report_progress)
        dataset = loaded.dataset.normalise_class_weights() if balance else loaded.dataset
        training_set, test_set = dataset.split_train_test(test_fraction, loaded.event_indices)
        model.fit(*training_set)
        model.table_settings_ = table_settings
        if event_files:
            model.variable_options_ = build_variable_options(algorithm, job)
        save_model(model, output)
    print_schemas(schemas)
    _print_training_report(model, training_set, test_set, loaded, output)


def _expand_input_argument(argument: str, timeout: float) -> list[tuple[InputFile, str | None]]:
    """Each file that `[CLASS=]PATTERN` matches, with its class label."""
    from jetanneal.io.input_files import find_input_files

    # The query of a URL has equals signs too.
    class_label, _, pattern = argument.partition("=")
    if not (class_label and pattern) or "://" in class_label or os.path.lexists(argument):
        return [(file, None) for file in find_input_files(argument, timeout)]
    return [(file, _decode_argument(class_label)) for file in find_input_files(pattern, timeout)]


def _decode_argument(text: str) -> str:
    """`text`, with the bytes that the locale could not decode taken as UTF-8."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def _parse_names(text: str | None) -> list[str]:
    return [name.strip() for name in _decode_argument(text or "").split(",") if name.strip()]


def _build_model(
    method: str, original: bool, assignments: list[str], threads: int | None
) -> Classifier:
    """An unfitted estimator, with the `NAME=VALUE` strings in `assignments` applied."""
    from jetanneal.classify.model_file import METHODS

    model = METHODS[method](**METHODS[method].ORIGINAL if original else {})
    parameter_names = list(model.get_params())
    if "threads" in parameter_names:
        model.set_params(threads=threads)
    for assignment in assignments:
        name, _, text = (token.strip() for token in assignment.partition("="))
        if name not in parameter_names:
            raise ValueError(
                f"{method} has no parameter {name!r}: choose from {', '.join(parameter_names)}"
            )
        model.set_params(**{name: _parse_parameter_value(text)})
    try:
        model.validate_parameters()
    except TypeError as error:
        raise ValueError(str(error)) from error
    return model


def _parse_parameter_value(text: str) -> Any:
    """`text` as a number, boolean, list or None if it is one, and otherwise unchanged."""
    try:
        return json.loads(text.lower().replace("none", "null"))
    except ValueError:
        return text


def _print_training_report(
    model: Classifier,
    training_set: LabelledDataset,
    test_set: LabelledDataset,
    loaded: LoadedDataset,
    output_path: Path,
) -> None:
    from jetanneal.classify import efficiency_and_purity, rank_variables
    from jetanneal.cli.console import console, print_fields

    unit, skipped_count = f"{loaded.row_noun}s", loaded.skipped_count

    def describe_class(label: Any) -> str:
        class_mask = training_set.labels == label
        fraction = training_set.weights[class_mask].sum() / training_set.weights.sum()
        return f"{label}: {class_mask.sum():,} {unit}, {100 * fraction:.3g}% of the weight"

    top_variables = list(rank_variables(*training_set).items())[:_TOP_VARIABLE_COUNT]
    print_fields(
        {
            "model": model,
            "variables": ", ".join(training_set.variables),
            "largest F": ", ".join(f"{name} {value:,.0f}" for name, value in top_variables),
            "training": "\n".join(map(describe_class, model.classes_)),
            "skipped": f"{skipped_count:,} {unit}" if skipped_count else None,
            "held out": f"{len(test_set.labels):,} {unit}",
            "output": output_path,
        }
    )
    if test_set.weights.any():
        predicted_labels = model.predict(test_set.variables)
        scores = efficiency_and_purity(test_set.labels, predicted_labels, test_set.weights)
        console.print(f"\n{scores}")
