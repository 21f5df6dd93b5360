"""Model files: a NumPy .npz archive of plain arrays with a JSON header, and never a pickle."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from jetanneal.classify.base import Classifier
from jetanneal.classify.divisive import DivisiveClassifier
from jetanneal.classify.kmeans import KMeansClassifier
from jetanneal.classify.linear_cut import LinearCutClassifier
from jetanneal.classify.model_schema import get_array_fields, has_valid_arrays
from jetanneal.classify.peano import PeanoClassifier
from jetanneal.errors import FileFormatError
from jetanneal.io.atomic import open_output_file

FORMAT, FORMAT_VERSION = "jetanneal model", 2
# Version 1 has no `variable_ranges` or `table_settings`, and always has a collision energy.
_SUPPORTED_VERSIONS = (1, 2)
# The range of a variable in a version 1 model, in standard deviations from its mean.
_ESTIMATED_RANGE_DEVIATIONS = 3
METHODS: dict[str, type[Classifier]] = {
    "divisive": DivisiveClassifier,
    "kmeans": KMeansClassifier,
    "peano": PeanoClassifier,
    "linear-cut": LinearCutClassifier,
}


def save_model(model: Classifier, path: str | Path) -> None:
    """Write a fitted classifier atomically, replacing any existing file.

    Args:
        model: A fitted classifier of this package.
        path: The output path. No suffix is appended.

    Raises:
        TypeError: `model` is not one of this package's classifiers.
        NotFittedError: `model` is not fitted.
    """
    method = next(
        (name for name, classifier_class in METHODS.items() if type(model) is classifier_class),
        None,
    )
    if method is None:
        raise TypeError(f"model must be a jetanneal classifier, not {type(model).__name__}")
    check_is_fitted(model, "classes_")
    parameters = model.get_params()
    if isinstance(parameters.get("random_state"), np.random.RandomState):
        parameters["random_state"] = None
    parameters.pop("threads", None)  # specific to the training machine
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "method": method,
        "parameters": parameters,
        "classes": model.classes_,
        "n_variables": model.n_features_in_,
        "variables": getattr(model, "feature_names_in_", None),
        "variable_options": getattr(model, "variable_options_", None),
        "table_settings": getattr(model, "table_settings_", None),
        "variable_ranges": getattr(model, "variable_ranges_", None),
    }
    header_json = json.dumps(header, default=lambda value: value.tolist())
    arrays = {field.key: getattr(model, field.attribute) for field in get_array_fields(model)}
    with open_output_file(path, overwrite=True) as file:
        np.savez_compressed(file, header=np.array(header_json.encode()), **arrays)


def load_model(path: str | Path) -> Classifier:
    """Read a model file. No code from the file is executed.

    Args:
        path: A file written by `save_model`.

    Returns:
        The fitted classifier.

    Raises:
        FileFormatError: The file is corrupt, is not a model, or has an unsupported format version.
    """
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].item())
                version = header["version"] if header["format"] == FORMAT else None
                if version in _SUPPORTED_VERSIONS:
                    return _restore_model(header, archive)
        except zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError:
            version = None
    if version is None:
        raise FileFormatError(f"{path} is not a jetanneal model file, or is corrupt")
    raise FileFormatError(
        f"{path}: unsupported model format version {version}, expected 1 to {FORMAT_VERSION}"
    )


def _restore_model(header: dict[str, Any], archive: Any) -> Classifier:
    model = METHODS[header["method"]](**header["parameters"])
    model.validate_parameters()
    model.classes_, model.n_features_in_ = np.array(header["classes"]), header["n_variables"]
    if header["variables"] is not None:
        model.feature_names_in_ = np.array(header["variables"], object)
    if header["variable_options"] is not None:
        model.variable_options_ = header["variable_options"]
    if header.get("table_settings") is not None:
        model.table_settings_ = dict(header["table_settings"])
    for field in get_array_fields(model):
        setattr(model, field.attribute, np.ascontiguousarray(archive[field.key], field.dtype))
    if not has_valid_arrays(model):
        raise FileFormatError("the model's arrays have inconsistent shapes or indices")
    ranges = header.get("variable_ranges") or _estimate_variable_ranges(model)
    if ranges is not None:
        model.variable_ranges_ = np.array(ranges, np.float64).reshape(2, model.n_features_in_)
    return model


def _estimate_variable_ranges(model: Classifier) -> Any:
    """The minima and maxima that the metric of `model` implies. A linear cut has no metric."""
    if hasattr(model, "knots_"):
        return model.knots_[:, 0], model.knots_[:, -1]
    if hasattr(model, "centre_"):
        half_widths = _ESTIMATED_RANGE_DEVIATIONS * model.scale_
        return model.centre_ - half_widths, model.centre_ + half_widths
    return None
