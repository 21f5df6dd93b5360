"""The arrays of a model file, and the estimator attributes that they store.

Keys, element types and axis orders are part of the format and must not change. Attribute names can.
"""

from typing import NamedTuple

import numpy as np

from jetanneal.classify.base import Classifier
from jetanneal.classify.divisive import DivisiveClassifier
from jetanneal.classify.ensemble import ClusteringClassifier
from jetanneal.classify.kmeans import KMeansClassifier
from jetanneal.classify.linear_cut import LinearCutClassifier
from jetanneal.classify.linear_splines import MAX_DIMENSIONS, SEGMENT_COUNT
from jetanneal.classify.peano import PeanoClassifier
from jetanneal.kernels.simd import BLOCK_LANES_32


class ArrayField(NamedTuple):
    """One array of the archive. Axes with the same name have the same size in all arrays."""

    key: str
    attribute: str
    dtype: type
    axes: tuple[str, ...]


_ENSEMBLE_FIELDS = (
    ArrayField("class_weights_", "class_weights_", np.float64, ("class",)),
    ArrayField("shares_", "class_fractions_", np.float32, ("member", "cell", "class")),
)
_LEARNED_METRIC_FIELDS = (
    ArrayField("knots_", "knots_", np.float64, ("variable", "knot")),
    ArrayField("images_", "knot_embeddings_", np.float32, ("variable", "knot", "dimension")),
)
_AFFINE_METRIC_FIELDS = (
    ArrayField("centre_", "centre_", np.float64, ("variable",)),
    ArrayField("scale_", "scale_", np.float64, ("dimension",)),
)
_METHOD_FIELDS: dict[type[Classifier], tuple[ArrayField, ...]] = {
    DivisiveClassifier: (
        ArrayField("normals_", "normals_", np.float32, ("member", "cell", "lane")),
        ArrayField("thresholds_", "thresholds_", np.float32, ("member", "cell")),
        ArrayField("children_", "children_", np.uint32, ("member", "cell")),
    ),
    KMeansClassifier: (
        ArrayField("centroids_", "centroids_", np.float32, ("member", "cell", "dimension")),
    ),
    PeanoClassifier: (
        ArrayField("frames_", "transforms_", np.float64, ("member", "dimension", "term")),
        ArrayField("starts_", "interval_starts_", np.int64, ("member", "word", "cell")),
    ),
    LinearCutClassifier: (
        ArrayField("coef_", "coef_", np.float64, ("distance", "variable")),
        ArrayField("cut_", "cut_", np.float64, ("distance",)),
        ArrayField("steepness_", "logit_scale_", np.float64, ("scalar",)),
    ),
}


def get_array_fields(model: Classifier) -> tuple[ArrayField, ...]:
    """The arrays that store `model`, which depend on its class and its `metric`."""
    method_fields = _METHOD_FIELDS[type(model)]
    if not isinstance(model, ClusteringClassifier):
        return method_fields
    metric_fields = _LEARNED_METRIC_FIELDS if model.metric == "learned" else _AFFINE_METRIC_FIELDS
    return _ENSEMBLE_FIELDS + metric_fields + method_fields


def has_valid_arrays(model: Classifier) -> bool:
    """Whether the arrays of a loaded `model` are consistent. Kernels do not check bounds."""
    sizes = {"class": len(model.classes_), "variable": model.n_features_in_, "scalar": 1}
    for field in get_array_fields(model):
        shape = getattr(model, field.attribute).shape
        if len(shape) != len(field.axes):
            return False
        for axis, size in zip(field.axes, shape, strict=True):
            if size == 0 or sizes.setdefault(axis, size) != size:
                return False
    if not isinstance(model, ClusteringClassifier):
        return bool(sizes["distance"] == (1 if sizes["class"] == 2 else sizes["class"]))
    return _has_valid_metric(model, sizes) and _has_valid_partitions(model, sizes)


def _has_valid_metric(model: ClusteringClassifier, sizes: dict[str, int]) -> bool:
    if model.metric == "learned":
        return sizes["knot"] == SEGMENT_COUNT + 1 and sizes["dimension"] <= MAX_DIMENSIONS
    return sizes["dimension"] == sizes["variable"]


def _has_valid_partitions(model: ClusteringClassifier, sizes: dict[str, int]) -> bool:
    if isinstance(model, PeanoClassifier):
        return sizes["term"] == sizes["dimension"] + 1
    if isinstance(model, DivisiveClassifier):
        # A child index above its parent's guarantees that traversal terminates.
        nodes, children = np.arange(sizes["cell"]), model.children_
        valid_mask = (children == 0) | ((children > nodes) & (children < len(nodes) - 1))
        padded_size = sizes["dimension"] + -sizes["dimension"] % BLOCK_LANES_32
        return bool(valid_mask.all()) and sizes["lane"] == padded_size
    return True
