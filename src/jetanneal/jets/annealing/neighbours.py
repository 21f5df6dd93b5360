"""Neighbour searches among clusters, in a time linear in their number."""

import math

import numpy as np

from jetanneal.array_types import Float32Array, Int64Array
from jetanneal.jets.annealing.geometry.base import (
    Frame,
    Geometry,
    build_frame,
    compute_displacements,
    get_position,
)
from jetanneal.jets.annealing.geometry.binning import (
    BinnedPoints,
    find_window,
    get_span,
    sort_points,
)
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.kernels.loops import iterate_vector_offsets

# Up to this number of clusters, an exhaustive search is faster than sorting.
_MAX_UNSORTED_COUNT = 128
_EXPECTED_NEIGHBOURS = 16
# A multiple of the lane count that fits a signed integer.
_WORD_BITS = 48


@compile_allocating
def index_clusters(clusters: Float32Array, count: int, query_radius: float) -> BinnedPoints:
    """As `sort_points`, but a short table is one bin. Its padding is then undefined."""
    if count > _MAX_UNSORTED_COUNT:
        return sort_points(clusters, count, query_radius)
    indices = np.empty(count + 2, np.int32)
    for k in range(count):
        indices[k] = k
    indices[count], indices[count + 1] = 0, count
    return BinnedPoints(clusters, indices[:count], indices[count:], 1, 1, 0.0, 0.0, 0.0, 0.0)


@compile_allocating
def find_close_pairs(geometry: Geometry, clusters: Float32Array, distance: float) -> Int64Array:
    """A row of two indices for each pair of clusters closer than `distance`."""
    binned = index_clusters(clusters, clusters.shape[1], distance)
    capacity = clusters.shape[1] * _EXPECTED_NEIGHBOURS
    while True:
        pairs = np.empty((capacity + 1, 2), np.int64)
        count = _write_close_pairs(geometry, binned, distance, pairs)
        if count <= capacity:
            return pairs[:count]
        capacity = count


@compile_inline
def _write_close_pairs(
    geometry: Geometry, binned: BinnedPoints, distance: float, pairs: Int64Array
) -> int:
    """Returns the number of pairs. Those that do not fit overwrite the last row."""
    points, source_indices, count = binned.points, binned.source_indices, 0
    for k in range(len(source_indices)):
        frame = build_frame(geometry, points, k)
        window, end = find_window(binned, get_position(points, k), distance), 0
        for band in range(window.band_count):
            start, end = get_span(binned, window, band, end)
            stop = min(end, len(source_indices))
            start = max(start, k + 1)
            while start < stop:
                close_bits = _find_close_bits(geometry, frame, points, start, stop, distance)
                while close_bits:
                    row = cast_unsigned(min(count, len(pairs) - 1))
                    other = source_indices[cast_unsigned(start + simd.first_bit(close_bits))]
                    pairs[row, 0], pairs[row, 1] = source_indices[k], other
                    count += 1
                    close_bits &= close_bits - 1
                start += _WORD_BITS
    return count


@compile_inline
def _find_close_bits(
    geometry: Geometry, frame: Frame, points: Float32Array, start: int, stop: int, distance: float
) -> int:
    """A bit for each of up to `_WORD_BITS` points from `start`: whether it is within `distance`."""
    close_bits, count = 0, min(stop - start, _WORD_BITS)
    for i in iterate_vector_offsets(0, count):
        d = compute_displacements(geometry, frame, points, start + i)[2]
        close_bits |= simd.bits(d < distance * distance) << i
    return close_bits & ((1 << count) - 1)


@compile_inline
def has_neighbour(
    geometry: Geometry, binned: BinnedPoints, queries: Float32Array, k: int, radius: float
) -> bool:
    """Whether a point of `binned` is within `radius` of point `k` of `queries`."""
    frame, close_bits = build_frame(geometry, queries, k), 0
    window, end = find_window(binned, get_position(queries, k), radius), 0
    for band in range(window.band_count):
        start, end = get_span(binned, window, band, end)
        for i in iterate_vector_offsets(start, end):
            d = compute_displacements(geometry, frame, binned.points, i)[2]
            valid_mask = simd.lane_numbers(d) < len(binned.source_indices) - i
            close_bits |= simd.bits((d < radius * radius) & valid_mask)
    return close_bits != 0


@compile_subroutine
def find_nearest_point(
    geometry: Geometry, binned: BinnedPoints, queries: Float32Array, k: int, radius: float
) -> tuple[int, float]:
    """The source index and distance of the point nearest to point `k` of `queries`.

    If there is none within `radius`, the index is -1.
    """
    frame, nearest_index, min_distortion = build_frame(geometry, queries, k), -1, radius * radius
    window, end = find_window(binned, get_position(queries, k), radius), 0
    for band in range(window.band_count):
        start, end = get_span(binned, window, band, end)
        for i in iterate_vector_offsets(start, end):
            d = compute_displacements(geometry, frame, binned.points, i)[2]
            d = simd.where(simd.lane_numbers(d) < len(binned.source_indices) - i, d, math.inf)
            if simd.bits(d < min_distortion):
                min_distortion = simd.lowest(d)
                lane = simd.first_bit(simd.bits(d == min_distortion))
                nearest_index = binned.source_indices[i + lane]
    return nearest_index, math.sqrt(min_distortion)
