"""Changes to the set of clusters: insertion and merging."""

import numpy as np

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Geometry,
    build_frame,
    compute_boltzmann_factor,
    compute_displacements,
    compute_sigma,
    get_position,
    retract_step,
    set_point,
)
from jetanneal.jets.annealing.geometry.binning import BinnedPoints, find_window, get_span
from jetanneal.jets.annealing.mixture import Mixture
from jetanneal.jets.annealing.model import MixtureModel, compute_cutoff_radius
from jetanneal.jets.annealing.neighbours import find_close_pairs, find_nearest_point, index_clusters
from jetanneal.jets.annealing.points import (
    copy_points,
)
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.loops import iterate_vector_offsets

# A cluster within this many sigma of a candidate is its parent, and supplies its weight.
_SPLIT_RANGE = 1.0


@compile_allocating
def insert_clusters(
    model: MixtureModel,
    binned: BinnedPoints,
    mixture: Mixture,
    candidates: Float32Array,
    threshold: float,
) -> Float32Array:
    """Insert a cluster at each of `candidates` where the exact c exceeds `threshold`.

    Its weight is c (c - 1) / sum_x w (G / Z)^2, which is a Newton step for c near 1, and exact for
    an isolated particle. With a parent, the weight is subtracted from the parent's, and G is the
    difference of the two Boltzmann factors.
    """
    geometry = model.geometry
    existing, cluster_count = mixture.clusters, mixture.clusters.shape[1]
    clusters = allocate_aligned(4, cluster_count + candidates.shape[1])
    for k in range(cluster_count):
        set_point(clusters, k, get_position(existing, k), existing[WEIGHT, k])
    split_range = _SPLIT_RANGE * compute_sigma(geometry)
    parents = index_clusters(existing, cluster_count, split_range)
    for candidate in range(candidates.shape[1]):
        parent = find_nearest_point(geometry, parents, candidates, candidate, split_range)[0]
        dual_value, second_derivative = _evaluate_candidate(
            model, binned, mixture, candidates, candidate, parent
        )
        weight = dual_value * (dual_value - 1) / second_derivative
        if parent >= 0:
            weight = min(weight, clusters[WEIGHT, parent])
        if dual_value > threshold and weight > 0:
            if parent >= 0:
                clusters[WEIGHT, parent] -= weight
            set_point(clusters, cluster_count, get_position(candidates, candidate), weight)
            cluster_count += 1
    return copy_points(clusters, cluster_count)


@compile_inline
def _evaluate_candidate(
    model: MixtureModel,
    binned: BinnedPoints,
    mixture: Mixture,
    candidates: Float32Array,
    candidate: int,
    parent: int,
) -> tuple[float, float]:
    """The exact c at a candidate, and sum_x w (G / Z)^2. `parent` is a cluster index or -1."""
    geometry, points = model.geometry, binned.points
    frame = build_frame(geometry, candidates, candidate)
    parent_frame = build_frame(geometry, mixture.clusters, max(parent, 0))
    dual_value = second_derivative = simd.splat(np.float32(0))
    radius = compute_cutoff_radius(model, binned.min_weight, 1.0)
    window, end = find_window(binned, get_position(candidates, candidate), radius), 0
    for band in range(window.band_count):
        start, end = get_span(binned, window, band, end)
        for i in iterate_vector_offsets(start, end):
            distortion = compute_displacements(geometry, frame, points, i)[2]
            factor = compute_boltzmann_factor(geometry, distortion)
            weight_over_z = simd.load(mixture.point_terms, (0, i))
            dual_value += factor * weight_over_z
            if parent >= 0:
                distortion = compute_displacements(geometry, parent_frame, points, i)[2]
                factor -= compute_boltzmann_factor(geometry, distortion)
            z = simd.load(mixture.point_terms, (1, i))
            second_derivative += factor * weight_over_z * factor / z
    return simd.total(dual_value), simd.total(second_derivative)


@compile_allocating
def merge_close_clusters(
    geometry: Geometry, clusters: Float32Array, distance: float
) -> Float32Array:
    """Merge clusters closer than `distance`, and drop those without weight. Modifies `clusters`.

    The certificate does not detect coincident clusters, which would divide one jet into two.
    """
    has_merged = True
    while has_merged:
        clusters, has_merged = _remove_empty_clusters(clusters), False
        pairs = find_close_pairs(geometry, clusters, distance)
        for pair in range(len(pairs)):
            k, other = pairs[pair, 0], pairs[pair, 1]
            if clusters[WEIGHT, k] > 0 and clusters[WEIGHT, other] > 0:
                _merge_pair(geometry, clusters, k, other)
                has_merged = True
    return clusters


@compile_allocating
def _remove_empty_clusters(clusters: Float32Array) -> Float32Array:
    point_count, kept_count = clusters.shape[1], 0
    for k in range(point_count):
        set_point(clusters, kept_count, get_position(clusters, k), clusters[WEIGHT, k])
        kept_count += clusters[WEIGHT, k] > 0
    return clusters if kept_count == point_count else copy_points(clusters, kept_count)


@compile_inline
def _merge_pair(geometry: Geometry, clusters: Float32Array, k: int, other: int) -> None:
    """Move cluster `k` to the weighted mean of the pair, and set the weight of `other` to 0."""
    frame = build_frame(geometry, clusters, k)
    along, across, _ = compute_displacements(geometry, frame, clusters, other)
    weight = clusters[WEIGHT, k] + clusters[WEIGHT, other]
    fraction = np.float64(clusters[WEIGHT, other] / weight)
    position = retract_step(
        geometry, frame, fraction * simd.first(along), fraction * simd.first(across)
    )
    set_point(clusters, k, position, weight)
    clusters[WEIGHT, other] = 0
