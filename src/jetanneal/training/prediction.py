"""The predictions of a trained model for the events in files."""

from collections.abc import Iterator, Sequence

import numpy as np

from jetanneal.array_types import BoolArray
from jetanneal.classify.base import Classifier
from jetanneal.events.batch import InvalidPolicy
from jetanneal.io.column_names import EVENT_COLUMNS
from jetanneal.io.paths import add_path_to_errors
from jetanneal.io.schema import Columns, get_row_count
from jetanneal.jobs.progress import ProgressCallback, scale_progress
from jetanneal.training.tables import (
    DataSource,
    compute_valid_row_mask,
    concatenate_tables,
    get_row_noun,
    iterate_table_chunks,
    resolve_column_name,
    select_numeric_columns,
    select_rows,
)


def predict_files(
    model: Classifier,
    sources: Sequence[DataSource],
    invalid: InvalidPolicy,
    report_progress: ProgressCallback,
) -> Columns:
    """The columns that identify each row, then `predicted`, `score_CLASS` and `out_of_range`."""
    tables = []
    for file_index, source in enumerate(sources):
        report_file_progress = scale_progress(report_progress, file_index, len(sources))
        chunks = _predict_chunks(model, source, invalid, report_file_progress)
        table = concatenate_tables(list(chunks))
        # The `file` column of an input table indexes the files that the table was computed from.
        if len(sources) > 1 and "file" in table:
            table["table_file"] = table.pop("file")
        tables.append({"file": np.full(get_row_count(table), file_index, np.int32)} | table)
    return concatenate_tables(tables)


def _predict_chunks(
    model: Classifier,
    source: DataSource,
    invalid: InvalidPolicy,
    report_progress: ProgressCallback,
) -> Iterator[Columns]:
    first_row_index = 0
    for table in iterate_table_chunks(source, report_progress):
        with add_path_to_errors(source.file):
            variables = select_numeric_columns(table, model.feature_names_in_)
            valid_mask = compute_valid_row_mask(
                variables, invalid, get_row_noun(table), first_row_index
            )
        first_row_index += len(valid_mask)
        if source.job:
            event_columns = (*EVENT_COLUMNS, *source.job.read_options.event_columns)
            copied_names = [name for name in table if name in event_columns]
        else:
            variable_names = {resolve_column_name(name, table) for name in variables}
            copied_names = [name for name in table if name not in variable_names]
        predictions = _compute_prediction_columns(model, variables, valid_mask, invalid)
        yield {name: table[name] for name in copied_names} | predictions


def _compute_prediction_columns(
    model: Classifier, variables: Columns, valid_mask: BoolArray, invalid: InvalidPolicy
) -> Columns:
    """Rows outside `valid_mask` get NaN scores, and an empty or NaN prediction."""
    scores = np.full((len(valid_mask), len(model.classes_)), np.nan)
    valid_rows = select_rows(variables, valid_mask)
    scores[valid_mask] = model.predict_proba(valid_rows)
    columns = {"predicted": model.classes_[scores.argmax(axis=1)]}
    if invalid == "skip":
        missing_value = "" if model.classes_.dtype.kind == "U" else np.nan
        columns["predicted"] = np.where(valid_mask, columns["predicted"], missing_value)
        columns["skipped"] = ~valid_mask
    for label, class_scores in zip(model.classes_, scores.T, strict=True):
        columns[f"score_{label}"] = class_scores
    if hasattr(model, "variable_ranges_"):
        columns["out_of_range"] = np.zeros(len(valid_mask), bool)
        columns["out_of_range"][valid_mask] = model.flag_out_of_range(valid_rows)
    return columns
