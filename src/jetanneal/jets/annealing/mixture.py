"""The clusters of one event, evaluated under its model: Z, the objective and its derivatives."""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float32Array, Int64Array
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Geometry,
    build_frame,
    compute_boltzmann_factor,
    compute_displacements,
    compute_distortion_curvature,
    compute_sigma,
    get_position,
)
from jetanneal.jets.annealing.geometry.binning import (
    END,
    OFFSET,
    START,
    BinnedPoints,
    find_window,
    get_span,
)
from jetanneal.jets.annealing.model import (
    MixtureModel,
    compute_cutoff_radius,
    compute_partition_function,
)
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, allocate_aligned_zeros, cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.math_float32 import log
from jetanneal.kernels.shuffles import sum_vectors
from jetanneal.kernels.simd import BLOCK_LANES_32

# The columns of `Mixture.derivatives`, in units of sigma: c, its gradient, and the terms of its
# Hessian, which is the matrix of second moments minus `ISOTROPIC_CURVATURE` times the identity.
DUAL_VALUE, ALONG, ACROSS, ISOTROPIC_CURVATURE, ALONG2, MIXED, ACROSS2 = range(7)


class Mixture(NamedTuple):
    clusters: Float32Array
    spans: Int64Array
    """The ranges of points within each cluster's cutoff. `OFFSET` refers to `boltzmann_factors`."""
    span_offsets: Int64Array
    """Cluster k has the rows of `spans` from `span_offsets[k]` up to `span_offsets[k + 1]`."""
    boltzmann_factors: Float32Array
    """G for each cluster and each point in its spans."""
    point_terms: Float32Array
    """For each point: w / Z in row 0, and Z in row 1."""
    derivatives: Float32Array
    """A row for each cluster: c and its derivatives at the cluster's position."""
    objective: float


@compile_allocating
def evaluate_mixture(model: MixtureModel, binned: BinnedPoints, clusters: Float32Array) -> Mixture:
    """Compute the objective and its derivatives for `clusters`."""
    cluster_count = clusters.shape[1]
    max_radius = compute_cutoff_radius(model, 1e-30, 1.0)
    max_span_count = min(int(binned.band_count * max_radius / math.pi) + 2, binned.band_count)
    spans = np.empty((cluster_count * max_span_count + 1, 3), np.int64)
    span_offsets = np.empty(cluster_count + 1, np.int64)
    factors = allocate_aligned(1, _find_spans(model, binned, clusters, spans, span_offsets))
    point_terms = allocate_aligned_zeros(2, binned.points.shape[1])
    derivatives = allocate_aligned(cluster_count, BLOCK_LANES_32)
    mixture = Mixture(clusters, spans, span_offsets, factors, point_terms, derivatives, 0.0)
    objective = _compute_point_terms(model, binned.points, mixture)
    _compute_derivatives(model.geometry, binned.points, mixture)
    return Mixture(clusters, spans, span_offsets, factors, point_terms, derivatives, objective)


@compile_inline
def _find_spans(
    model: MixtureModel,
    binned: BinnedPoints,
    clusters: Float32Array,
    spans: Int64Array,
    span_offsets: Int64Array,
) -> int:
    """Fill `spans` and `span_offsets`, and return the total length of the spans."""
    factor_count = span_count = span_offsets[0] = 0
    for k in range(clusters.shape[1]):
        radius = compute_cutoff_radius(model, binned.min_weight, clusters[WEIGHT, k])
        window, end = find_window(binned, get_position(clusters, k), radius), 0
        for band in range(window.band_count):
            start, end = get_span(binned, window, band, end)
            row = cast_unsigned(span_count)
            spans[row, START], spans[row, END], spans[row, OFFSET] = (
                start,
                end,
                factor_count - start,
            )
            factor_count += end - start
            span_count += end > start
        span_offsets[k + 1] = span_count
    return factor_count


@compile_inline
def get_span_rows(span_offsets: Int64Array, k: int) -> tuple[int, int]:
    """The range of the rows of cluster `k` in a table of spans."""
    return cast_unsigned(span_offsets[cast_unsigned(k)]), cast_unsigned(
        span_offsets[cast_unsigned(k + 1)]
    )


@compile_inline
def get_span_row(spans: Int64Array, row: int) -> tuple[int, int, int]:
    return spans[row, START], spans[row, END], spans[row, OFFSET]


@compile_inline
def _compute_point_terms(model: MixtureModel, points: Float32Array, mixture: Mixture) -> float:
    """Fill `boltzmann_factors` and `point_terms`, and return the objective."""
    geometry, point_terms, objective = model.geometry, mixture.point_terms, 0.0
    for k in range(mixture.clusters.shape[1]):
        frame, q = build_frame(geometry, mixture.clusters, k), mixture.clusters[WEIGHT, k]
        for span in range(*get_span_rows(mixture.span_offsets, k)):
            start, end, offset = get_span_row(mixture.spans, span)
            for i in iterate_vector_offsets(start, end):
                distortion = compute_displacements(geometry, frame, points, i)[2]
                simd.store(mixture.boltzmann_factors, (0, offset + i), distortion)
        # One loop would be slower: its dependency chain is too long for the CPU to overlap.
        for span in range(*get_span_rows(mixture.span_offsets, k)):
            start, end, offset = get_span_row(mixture.spans, span)
            for i in iterate_vector_offsets(start, end):
                distortion = simd.load(mixture.boltzmann_factors, (0, offset + i))
                factor = compute_boltzmann_factor(geometry, distortion)
                simd.store(mixture.boltzmann_factors, (0, offset + i), factor)
                simd.store(point_terms, (1, i), simd.load(point_terms, (1, i)) + factor * q)
        objective += q
    for i in iterate_vector_offsets(0, points.shape[1]):
        w = simd.load(points, (WEIGHT, i))
        z = compute_partition_function(model, simd.load(point_terms, (1, i)), w)
        simd.store(point_terms, (0, i), w / z)
        simd.store(point_terms, (1, i), z)
        objective -= simd.total(w * log(z))
    return objective


@compile_inline
def _compute_derivatives(geometry: Geometry, points: Float32Array, mixture: Mixture) -> None:
    zero, scale = simd.splat(np.float32(0)), 1 / compute_sigma(geometry)
    for k in range(mixture.clusters.shape[1]):
        frame = build_frame(geometry, mixture.clusters, k)
        dual_value = along = across = curvature = along2 = mixed = across2 = zero
        for span in range(*get_span_rows(mixture.span_offsets, k)):
            start, end, offset = get_span_row(mixture.spans, span)
            for i in iterate_vector_offsets(start, end):
                x, y, distortion = compute_displacements(geometry, frame, points, i)
                factor = simd.load(mixture.boltzmann_factors, (0, offset + i))
                term = factor * simd.load(mixture.point_terms, (0, i))
                x_term, y_term = term * x, term * y
                dual_value, along, across = dual_value + term, along + x_term, across + y_term
                curvature += term * compute_distortion_curvature(geometry, distortion)
                along2, mixed, across2 = (
                    along2 + x_term * x,
                    mixed + x_term * y,
                    across2 + y_term * y,
                )
        first_order = dual_value, along * scale, across * scale, curvature
        second_order = along2 * scale**2, mixed * scale**2, across2 * scale**2, zero
        simd.store(mixture.derivatives, (k, 0), sum_vectors(first_order + second_order))


@compile_inline
def compute_residual_norm(mixture: Mixture, k: int) -> float:
    """The norm of (c - 1, grad c) at cluster `k`, which is 0 at a stationary point."""
    row = mixture.derivatives[cast_unsigned(k)]
    excess = row[DUAL_VALUE] - 1
    return math.sqrt(excess * excess + row[ALONG] * row[ALONG] + row[ACROSS] * row[ACROSS])


@compile_inline
def compute_memberships(mixture: Mixture, k: int, offset: int, i: int) -> simd.Vector:
    """p(k | x) for the vector of points at `i`, in the span of cluster `k` that has `offset`."""
    factor = simd.load(mixture.boltzmann_factors, (0, offset + i))
    return factor * mixture.clusters[WEIGHT, k] / simd.load(mixture.point_terms, (1, i))


@compile_inline
def compute_total_weight(clusters: Float32Array) -> float:
    total = 0.0
    for k in range(clusters.shape[1]):
        total += clusters[WEIGHT, k]
    return total


@compile_inline
def compute_background_weight(model: MixtureModel, mixture: Mixture) -> float:
    """sum_x w b / Z: the fraction of the event's weight that the background explains."""
    total = 0.0
    for i in iterate_vector_offsets(0, mixture.point_terms.shape[1]):
        total += simd.total(simd.load(mixture.point_terms, (0, i)))
    return total * model.background
