"""The overlap matrix sum_x w J J^T, which is the part of the Hessian that couples clusters."""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float32Array, Int64Array
from jetanneal.jets.annealing.conjugate_gradient import BlockMatrix
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Geometry,
    build_frame,
    compute_displacements,
    compute_sigma,
    get_position,
    set_point,
)
from jetanneal.jets.annealing.geometry.binning import (
    END,
    OFFSET,
    START,
    intersect_spans,
)
from jetanneal.jets.annealing.mixture import (
    DUAL_VALUE,
    Mixture,
    get_span_row,
    get_span_rows,
)
from jetanneal.jets.annealing.neighbours import find_close_pairs
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.shuffles import sum_vectors
from jetanneal.kernels.simd import BLOCK_LANES_32, LANES_32, Vector

# The coupling of clusters beyond this many sigma is neglected. Less stalls some dense events.
_COUPLING_RANGE = 6.0
# A point whose w p^2 is below this fraction of the cluster's weight is also neglected.
_MIN_WEIGHT_FRACTION = 1e-7


class _Jacobian(NamedTuple):
    """sqrt(w) J of the active clusters at their significant points, in the layout of `Mixture`."""

    values: Float32Array
    """The three components of a vector of points are adjacent, so offsets are tripled."""
    spans: Int64Array
    span_offsets: Int64Array


@compile_allocating
def compute_overlap_matrix(
    geometry: Geometry, points: Float32Array, mixture: Mixture, active_indices: Int64Array
) -> BlockMatrix:
    """sum_x w J J^T over the active clusters, with J = p(k|x) (1, displacements)."""
    active_count = len(active_indices)
    scale = allocate_aligned(1, points.shape[1])
    for i in iterate_vector_offsets(0, points.shape[1]):
        sqrt_weight = simd.sqrt(simd.load(points, (WEIGHT, i)))
        simd.store(scale, (0, i), sqrt_weight / simd.load(mixture.point_terms, (1, i)))
    clusters = allocate_aligned(4, active_count)
    jacobian = _Jacobian(
        allocate_aligned(1, 3 * mixture.boltzmann_factors.shape[1]),
        np.empty(mixture.spans.shape, np.int64),
        np.empty(active_count + 1, np.int64),
    )
    jacobian.span_offsets[0] = value_count = 0
    for j in range(active_count):
        set_point(clusters, j, get_position(mixture.clusters, active_indices[j]), 1.0)
        value_count = _fill_jacobian(
            geometry, points, mixture, active_indices[j], scale, jacobian, j, value_count
        )

    pairs = find_close_pairs(geometry, clusters, _COUPLING_RANGE * compute_sigma(geometry))
    blocks = allocate_aligned(active_count + len(pairs), BLOCK_LANES_32)
    for row in range(len(blocks)):
        pair = cast_unsigned(row - active_count)
        j, other = (row, row) if row < active_count else (pairs[pair, 0], pairs[pair, 1])
        simd.store(blocks, (row, 0), _compute_overlap_block(jacobian, j, other))
    return BlockMatrix(blocks[:active_count], pairs, blocks[active_count:])


@compile_inline
def _fill_jacobian(
    geometry: Geometry,
    points: Float32Array,
    mixture: Mixture,
    k: int,
    scale: Float32Array,
    jacobian: _Jacobian,
    j: int,
    value_count: int,
) -> int:
    """Append cluster `k` to `jacobian` as its cluster `j`, and return the new `value_count`."""
    frame, q = build_frame(geometry, mixture.clusters, k), mixture.clusters[WEIGHT, k]
    inverse_sigma, span_count = 1 / compute_sigma(geometry), jacobian.span_offsets[j]
    threshold = math.sqrt(_MIN_WEIGHT_FRACTION * q * mixture.derivatives[k, DUAL_VALUE])
    for span in range(*get_span_rows(mixture.span_offsets, k)):
        span_start, span_end, offset = get_span_row(mixture.spans, span)
        start, end = span_end, 0
        for i in iterate_vector_offsets(span_start, span_end):
            value = simd.load(mixture.boltzmann_factors, (0, offset + i)) * simd.load(scale, (0, i))
            is_significant = simd.bits(value > threshold / q) != 0
            start = min(start, i if is_significant else start)
            end = i + LANES_32 if is_significant else end
        for i in iterate_vector_offsets(start, end):
            along, across, _ = compute_displacements(geometry, frame, points, i)
            value = (
                simd.load(mixture.boltzmann_factors, (0, offset + i)) * simd.load(scale, (0, i)) * q
            )
            index = 3 * (value_count - start + i)
            simd.store(jacobian.values, (0, index), value)
            simd.store(jacobian.values, (0, index + LANES_32), value * inverse_sigma * along)
            simd.store(jacobian.values, (0, index + 2 * LANES_32), value * inverse_sigma * across)
        row = jacobian.spans[cast_unsigned(span_count)]
        row[START], row[END], row[OFFSET] = start, end, value_count - start
        span_count, value_count = span_count + (end > start), value_count + max(end - start, 0)
    jacobian.span_offsets[j + 1] = span_count
    return value_count


@compile_inline
def _load_vector_triple(values: Float32Array, offset: int) -> tuple[Vector, Vector, Vector]:
    return (
        simd.load(values, (0, offset)),
        simd.load(values, (0, offset + LANES_32)),
        simd.load(values, (0, offset + 2 * LANES_32)),
    )


@compile_inline
def _compute_overlap_block(jacobian: _Jacobian, k: int, other: int) -> Vector:
    """The block sum_x w J_k J_other^T."""
    values, spans, span_offsets = jacobian
    zero = aa = ab = ac = ba = bb = bc = ca = cb = cc = simd.splat(np.float32(0))
    (j, j_end), (m, m_end) = get_span_rows(span_offsets, k), get_span_rows(span_offsets, other)
    while (j < j_end) & (m < m_end):
        offset, other_offset = spans[j, OFFSET], spans[m, OFFSET]
        start, end, j, m = intersect_spans(spans, j, spans, m)
        for i in iterate_vector_offsets(start, end):
            a, b, c = _load_vector_triple(values, 3 * (offset + i))
            d, e, f = _load_vector_triple(values, 3 * (other_offset + i))
            aa, ab, ac = aa + a * d, ab + a * e, ac + a * f
            ba, bb, bc = ba + b * d, bb + b * e, bc + b * f
            ca, cb, cc = ca + c * d, cb + c * e, cc + c * f
    return sum_vectors((aa, ab, ac, zero, ba, bb, bc, zero, ca, cb, cc, zero))
