"""Labelled data sets, read from tables or event files."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import BoolArray, Float64Array, Int64Array
from jetanneal.classify.inputs import scale_weights
from jetanneal.events.batch import InvalidPolicy
from jetanneal.io.column_names import EVENT_COLUMNS, find_column_name, find_column_names
from jetanneal.io.paths import add_path_to_errors
from jetanneal.io.schema import Columns, get_row_count
from jetanneal.io.text.dialect import is_number
from jetanneal.jobs.progress import ProgressCallback, scale_progress
from jetanneal.training.jet_tables import (
    compute_event_indices,
    compute_event_keys,
    is_jet_table,
    is_jet_variable,
)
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

_DEFAULT_LABEL_COLUMNS = ("label", "class")
_PROBE_ROW_COUNT = 100


class LabelledDataset(NamedTuple):
    """The arguments of a classifier's `fit`, with one row for each event or jet."""

    variables: Columns
    labels: Any
    weights: Float64Array

    def select_rows(self, row_mask: BoolArray) -> LabelledDataset:
        variables = select_rows(self.variables, row_mask)
        return LabelledDataset(variables, self.labels[row_mask], self.weights[row_mask])

    def normalise_class_weights(self) -> LabelledDataset:
        """Divide each weight by the magnitude of its class's total, unless that total is zero."""
        class_indices = np.unique(self.labels, return_inverse=True)[1]
        totals = abs(np.bincount(class_indices, self.weights))
        return self._replace(weights=self.weights / np.where(totals, totals, 1)[class_indices])

    def split_train_test(
        self, test_fraction: float, event_indices: Int64Array | None = None
    ) -> tuple[LabelledDataset, LabelledDataset]:
        """A deterministic split into training and test sets, stratified by class.

        Rows with equal `event_indices`, which count from 0, are in the same set. An event's
        class is that of its first row.
        """
        if event_indices is None:
            event_indices = np.arange(len(self.labels))
        event_labels = self.labels[np.unique(event_indices, return_index=True)[1]]
        rng, test_mask = np.random.default_rng(0), np.zeros(len(event_labels), bool)
        for label in np.unique(event_labels):
            shuffled_indices = rng.permutation(np.flatnonzero(event_labels == label))
            test_mask[shuffled_indices[: int(test_fraction * len(shuffled_indices))]] = True
        test_mask = test_mask[event_indices]
        return self.select_rows(~test_mask), self.select_rows(test_mask)


class LoadedDataset(NamedTuple):
    """The valid rows of all inputs, and what the split and the report need to know of them."""

    dataset: LabelledDataset
    event_indices: Int64Array | None
    """The argument of `split_train_test`."""
    skipped_count: int
    row_noun: str


@dataclass(frozen=True)
class ColumnRoles:
    """The label, weight and variable columns. Unspecified ones are found by conventional names."""

    label_column: str | None = None
    weight_column: str | None = None
    use_weights: bool = True
    variable_columns: Sequence[str] = ()
    ignored_columns: Sequence[str] = ()

    def find_label_column(self, table: Columns) -> str | None:
        if self.label_column is not None:
            return resolve_column_name(self.label_column, table)
        candidates = [name for name in table if name.casefold() in _DEFAULT_LABEL_COLUMNS]
        if len(candidates) > 1:
            raise ValueError(
                f"the label column could be {' or '.join(candidates)}: specify label_column="
            )
        return candidates[0] if candidates else None

    def find_weight_column(self, table: Columns) -> str | None:
        if self.weight_column:
            return resolve_column_name(self.weight_column, table)
        return find_column_name("weight", table)

    def find_variable_columns(self, table: Columns, event_columns: Sequence[str]) -> list[str]:
        """`variable_columns`, or by default each numeric column that is not bookkeeping.

        `event_columns` were copied from the event files, and are often truth information.
        """
        excluded_names = {self.find_label_column(table)}
        excluded_names |= {resolve_column_name(name, table) for name in self.ignored_columns}
        if self.variable_columns:
            candidates = [resolve_column_name(name, table) for name in self.variable_columns]
        else:
            candidates = [name for name, values in table.items() if not _is_text_column(values)]
            excluded_names |= {*EVENT_COLUMNS, *event_columns, self.find_weight_column(table)}
            excluded_names |= set(find_column_names(("run", "event", "weight"), table).values())
            if is_jet_table(table):
                candidates = list(filter(is_jet_variable, candidates))
        names = [name for name in candidates if name not in excluded_names]
        if not names:
            raise ValueError("no variable columns remain for training")
        return names


def read_dataset(
    sources: Sequence[DataSource],
    roles: ColumnRoles,
    invalid: InvalidPolicy,
    report_progress: ProgressCallback,
) -> LoadedDataset:
    """The valid rows of `sources`. The first source determines the variables."""
    datasets: list[LabelledDataset] = []
    names: list[str] = []
    event_keys, skipped_count = [], 0
    for file_index, source in enumerate(sources):
        report_file_progress = scale_progress(report_progress, file_index, len(sources))
        table = concatenate_tables(list(iterate_table_chunks(source, report_file_progress)))
        event_columns = source.read_settings().get("selection", {}).get("event_columns", ())
        with add_path_to_errors(source.file):
            names = names or roles.find_variable_columns(table, event_columns)
            dataset, valid_mask = _build_dataset(table, names, source.class_label, roles, invalid)
        datasets.append(dataset.select_rows(valid_mask))
        event_keys.append(select_rows(compute_event_keys(table), valid_mask))
        skipped_count += int(np.count_nonzero(~valid_mask))
    variables, labels, weights = map(list, zip(*datasets, strict=True))
    dataset = LabelledDataset(
        concatenate_tables(variables),
        np.concatenate(labels),
        scale_weights(np.concatenate(weights)),
    )
    _require_distinct_labels(np.unique(dataset.labels).tolist())
    event_indices = compute_event_indices(event_keys, is_jet_table(table))
    return LoadedDataset(dataset, event_indices, skipped_count, get_row_noun(table))


def _build_dataset(
    table: Columns,
    variable_names: list[str],
    class_label: str | None,
    roles: ColumnRoles,
    invalid: InvalidPolicy,
) -> tuple[LabelledDataset, BoolArray]:
    """All rows of `table`, and the mask of those whose variables, weight and label are valid."""
    variables = select_numeric_columns(table, variable_names)
    row_count = get_row_count(table)
    if not row_count:
        raise ValueError(f"the file contains no {get_row_noun(table)}s")
    required_columns = dict(variables)
    weights = np.ones(row_count)
    if roles.use_weights and (name := roles.find_weight_column(table)):
        weights = required_columns[name] = select_numeric_columns(table, [name])[name].astype(float)
    if class_label is not None:
        labels = np.full(row_count, class_label)
    elif name := roles.find_label_column(table):
        labels = required_columns[name] = table[name]
    else:
        raise ValueError("no class labels: specify class_label= or label_column=")
    valid_mask = compute_valid_row_mask(required_columns, invalid, get_row_noun(table))
    return LabelledDataset(variables, labels, weights), valid_mask


def _is_text_column(values: Any) -> bool:
    """False for numbers with a malformed entry, so that such a column is reported, not dropped."""
    return values.dtype.kind == "U" and not any(map(is_number, values[:_PROBE_ROW_COUNT]))


def _require_distinct_labels(labels: list[Any]) -> None:
    """Raise if two labels differ only in case, Unicode form, or trailing dots and spaces."""
    first_labels: dict[str, Any] = {}
    for label in labels:
        normalised_label = unicodedata.normalize("NFKC", str(label)).casefold().rstrip(". ")
        first_label = first_labels.setdefault(normalised_label, label)
        if first_label != label:
            raise ValueError(
                f"class labels {first_label!r} and {label!r} differ only in case, "
                "punctuation or Unicode form: rename one of them"
            )
