import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from jetanneal.classify import DivisiveClassifier, PeanoClassifier, load_model, save_model
from jetanneal.classify.model_file import METHODS
from jetanneal.errors import FileFormatError

TABLE = dict(zip(["T", "Évis"], np.random.default_rng(0).normal(size=(2, 200)), strict=True))
LABELS = np.where(TABLE["T"] > TABLE["Évis"] ** 2, "signal", "background")
PREDICTION_SCRIPT = """
import sys, numpy as np
from jetanneal.classify import load_model
table = dict(np.load(sys.argv[1]))
np.save(sys.argv[2], [load_model(path).predict_proba(table) for path in sys.argv[3:]])
"""


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "divisive.model"
    save_model(DivisiveClassifier(2).fit(TABLE, LABELS), path)
    return path


def write_modified_model(path, output_directory, header=(), **changes):
    with np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
    arrays["header"] = json.dumps(json.loads(arrays["header"].item()) | dict(header))
    np.savez(
        output_directory / "changed.npz",
        **arrays | {key: modify(arrays[key]) for key, modify in changes.items()},
    )
    return output_directory / "changed.npz"


def test_round_trip_preserves_scores_across_processes(tmp_path):
    models = [
        classifier_class(**options)
        for classifier_class in METHODS.values()
        for options in ({}, classifier_class.ORIGINAL)
    ]
    paths = [tmp_path / f"model-{i}" for i in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        save_model(model.fit(TABLE, LABELS), path)
        assert load_model(path).get_params() == model.get_params()
        assert np.array_equal(load_model(path).predict(TABLE), model.predict(TABLE))
    table, scores = tmp_path / "table.npz", tmp_path / "scores.npy"
    np.savez(table, **dict(reversed(TABLE.items())))
    subprocess.run([sys.executable, "-c", PREDICTION_SCRIPT, table, scores, *paths], check=True)
    assert np.array_equal(np.load(scores), [model.predict_proba(TABLE) for model in models])


def test_unsupported_format_version_is_rejected(model_path, tmp_path):
    with pytest.raises(
        FileFormatError, match="unsupported model format version 3, expected 1 to 2"
    ):
        load_model(write_modified_model(model_path, tmp_path, {"version": 3}))


@pytest.mark.parametrize(
    "changes",
    [
        {"shares_": lambda shares: shares[:, :-1]},
        {"children_": lambda children: children * 1000},
        {"children_": lambda children: np.minimum(children, 1)},
        {"normals_": lambda normals: normals[..., :3]},
        {"knots_": lambda knots: knots.astype(object)},
        {"header": {"classes": ["a", "b", "c"]}},
        {"header": {"method": "forest"}},
        {"header": {"parameters": {"metric": "raw"}}},
    ],
)
def test_pickles_and_inconsistent_arrays_are_rejected(model_path, tmp_path, changes):
    with pytest.raises(FileFormatError, match="not a jetanneal model file, or is corrupt"):
        load_model(write_modified_model(model_path, tmp_path, **changes))


def test_foreign_and_corrupt_files_are_rejected(model_path, tmp_path):
    valid_content = model_path.read_bytes()
    for content in (
        b"",
        b"T,S\n1,2\n",
        valid_content[:-100],
        valid_content[:2000] + bytes(50) + valid_content[2050:],
    ):
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(FileFormatError, match="not a jetanneal model file, or is corrupt"):
            load_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("model", "expected_keys"),
    [
        (METHODS["linear-cut"](), "coef_ cut_ steepness_"),
        (METHODS["kmeans"](), "class_weights_ shares_ knots_ images_ centroids_"),
        (PeanoClassifier(metric="raw"), "class_weights_ shares_ centre_ scale_ frames_ starts_"),
        (
            DivisiveClassifier(2),
            "class_weights_ shares_ knots_ images_ normals_ thresholds_ children_",
        ),
    ],
)
def test_array_keys_match_format_version_1(model, expected_keys, tmp_path):
    save_model(model.fit(TABLE, LABELS), tmp_path / "model")
    with np.load(tmp_path / "model") as archive:
        assert set(archive) == {"header", *expected_keys.split()}


def test_saving_unfitted_model_creates_no_file(tmp_path):
    with pytest.raises(NotFittedError):
        save_model(PeanoClassifier(), tmp_path / "model")
    assert not list(tmp_path.iterdir())
