import numpy as np
import pytest

from jetanneal.io.input_files import build_input_file
from jetanneal.training.datasets import ColumnRoles, DataSource, LabelledDataset, read_dataset

DATASET = LabelledDataset({"x": np.arange(50)}, np.repeat(["a", "b"], [40, 10]), np.arange(1.0, 51))


def test_split_is_a_stratified_partition():
    training_set, test_set = DATASET.split_train_test(0.2)
    assert test_set.labels.tolist() == ["a"] * 8 + ["b"] * 2
    assert sorted([*training_set.variables["x"], *test_set.variables["x"]]) == list(range(50))
    np.testing.assert_array_equal(test_set.weights, test_set.variables["x"] + 1)


def test_normalised_class_weights_sum_to_one():
    weights = DATASET.normalise_class_weights().weights
    assert [weights[:40].sum(), weights[40:].sum()] == pytest.approx([1, 1])


def test_invalid_rows_raise_or_are_skipped(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x,weight,label\n1,2,a\nnan,3,a\n4,5,b\n")
    sources = [DataSource(build_input_file(path), None, None)]
    with pytest.raises(ValueError, match=r'event 1 .*invalid="skip"'):
        read_dataset(sources, ColumnRoles(), "raise", lambda fraction: None)
    dataset, _, skipped_count, _ = read_dataset(
        sources, ColumnRoles(), "skip", lambda fraction: None
    )
    assert (dataset.variables["x"].tolist(), dataset.weights.tolist()) == ([1, 4], [0.5, 1.25])
    assert skipped_count == 1
