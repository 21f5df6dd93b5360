"""A spatial index: points in bands of the second coordinate, and in bins of the first.

The points near a position are a few contiguous spans, one in each band:

    window, end = find_window(binned, position, radius), 0
    for band in range(window.band_count):
        start, end = get_span(binned, window, band, end)
"""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float32Array, Int32Array, Int64Array
from jetanneal.jets.annealing.geometry.base import WEIGHT, Position, get_position, set_point
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, cast_unsigned, round_up_to_lanes
from jetanneal.kernels.decorators import compile_allocating, compile_inline
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.simd import LANES_32
from jetanneal.kernels.sorting import compute_bin, sort_by_bin

_POINTS_PER_BIN = 4
# Each span has a fixed cost, so a band is wide enough that a typical span has this many points,
# and at least this multiple of the typical query radius.
_MIN_SPAN_POINTS, _MIN_BAND_WIDTH = 48, 0.3
# Bands are used only if a typical query excludes more than this many of them.
_MIN_EXCLUDED_BANDS = 2
# The columns of a table of spans. A point's index plus `OFFSET` is its index in per-span storage.
START, END, OFFSET = range(3)


class BinnedPoints(NamedTuple):
    points: Float32Array
    """A point table sorted by bin, and padded with zero-weight copies of the last point."""
    source_indices: Int32Array
    """The index of each point before sorting."""
    bin_offsets: Int32Array
    band_count: int
    """The bands divide the range from -pi to pi, which is periodic."""
    bins_per_band: int
    bins_per_unit: float
    min_coordinate: float
    max_coordinate: float
    min_weight: float


class Window(NamedTuple):
    """A disc, and the bands that it intersects: `wrapped_count` from 0, then from `first_band`."""

    position: Position
    radius: float
    first_band: int
    wrapped_count: int
    band_count: int


@compile_allocating
def sort_points(points: Float32Array, point_count: int, query_radius: float) -> BinnedPoints:
    """Index the first `point_count` points, except those with zero weight.

    Queries of any radius are correct, and those near `query_radius` are fastest.
    """
    min_coordinate, max_coordinate, min_weight = _compute_extrema(points, point_count)
    extent = max(max_coordinate - min_coordinate, 1e-3)
    strip_point_count = point_count * min(2 * query_radius / extent, 1.0)
    band_count = int(
        min(strip_point_count / _MIN_SPAN_POINTS, math.tau / (_MIN_BAND_WIDTH * query_radius))
    )
    excluded_band_count = band_count * (1 - query_radius / math.pi)
    band_count = band_count if excluded_band_count > _MIN_EXCLUDED_BANDS else 1
    bins_per_band = point_count // (_POINTS_PER_BIN * band_count) + 1
    bins_per_unit = (bins_per_band - 0.5) / extent

    bins = np.empty(point_count, np.int32)
    for i in range(point_count):
        band = compute_bin(points[1, i], -math.pi, band_count / math.tau, band_count)
        index = band * bins_per_band + np.int32((points[0, i] - min_coordinate) * bins_per_unit)
        bins[i] = index if points[WEIGHT, i] > 0 else -1
    source_indices, bin_offsets = sort_by_bin(bins, band_count * bins_per_band)
    sorted_count = len(source_indices)
    sorted_points = allocate_aligned(4, round_up_to_lanes(sorted_count))
    for j in range(round_up_to_lanes(sorted_count)):
        i = cast_unsigned(source_indices[cast_unsigned(min(j, sorted_count - 1))])
        point_weight = points[WEIGHT, i] if j < sorted_count else 0.0
        set_point(sorted_points, j, get_position(points, i), point_weight)
    return BinnedPoints(
        sorted_points,
        source_indices,
        bin_offsets,
        band_count,
        bins_per_band,
        bins_per_unit,
        min_coordinate,
        max_coordinate,
        min_weight,
    )


@compile_inline
def _compute_extrema(points: Float32Array, point_count: int) -> tuple[float, float, float]:
    """The range of the first coordinate and the minimum weight, over points with nonzero weight."""
    infinity = simd.splat(np.float32(math.inf))
    minima, maxima, min_weights = infinity, 0 - infinity, infinity
    for i in iterate_vector_offsets(0, point_count):
        coordinate, weight = simd.load(points, (0, i)), simd.load(points, (WEIGHT, i))
        valid_mask = (weight > 0) & (simd.lane_numbers(coordinate) < point_count - i)
        minima = simd.minimum(minima, simd.where(valid_mask, coordinate, infinity))
        maxima = simd.maximum(maxima, simd.where(valid_mask, coordinate, 0 - infinity))
        min_weights = simd.minimum(min_weights, simd.where(valid_mask, weight, infinity))
    return 1.0 * simd.lowest(minima), 1.0 * simd.highest(maxima), 1.0 * simd.lowest(min_weights)


@compile_inline
def find_window(binned: BinnedPoints, position: Position, radius: float) -> Window:
    total = binned.band_count
    if total <= 1:
        return Window(position, radius, 0, 0, total)
    # One period is added, so that truncation rounds down.
    centre, half_width = position[1] + 3 * math.pi, min(radius, math.pi)
    first_band = int((centre - half_width) * (total / math.tau))
    band_count = min(int((centre + half_width) * (total / math.tau)) - first_band + 1, total)
    first_band -= total if first_band >= total else 0
    return Window(position, radius, first_band, max(first_band + band_count - total, 0), band_count)


@compile_inline
def get_span(binned: BinnedPoints, window: Window, band: int, previous_end: int) -> tuple[int, int]:
    """The lane-aligned range of points in one band of `window`, from `previous_end` on."""
    if len(binned.bin_offsets) == 2:
        return 0, round_up_to_lanes(len(binned.source_indices))
    half_length, first_bin = window.radius, 0
    if binned.band_count > 1:
        band += 0 if band < window.wrapped_count else window.first_band - window.wrapped_count
        band_width, first_bin = math.tau / binned.band_count, band * binned.bins_per_band
        distance = abs((band + 0.5) * band_width - math.pi - window.position[1])
        distance = max(min(distance, math.tau - distance) - band_width / 2, 0.0)
        half_length = math.sqrt(max(half_length * half_length - distance * distance, 0.0))
    axis = binned.min_coordinate, binned.bins_per_unit, binned.bins_per_band
    lower_bin = cast_unsigned(first_bin + compute_bin(window.position[0] - half_length, *axis))
    upper_bin = cast_unsigned(first_bin + compute_bin(window.position[0] + half_length, *axis) + 1)
    start = max(binned.bin_offsets[lower_bin] & -LANES_32, previous_end)
    return start, round_up_to_lanes(binned.bin_offsets[upper_bin])


@compile_inline
def intersect_spans(
    spans: Int64Array, j: int, other_spans: Int64Array, m: int
) -> tuple[int, int, int, int]:
    """One step of merging two sorted lists of spans: the common range, and the next `j` and `m`."""
    end, other_end = spans[j, END], other_spans[m, END]
    start = max(spans[j, START], other_spans[m, START])
    return (
        start,
        min(end, other_end),
        cast_unsigned(j + (end <= other_end)),
        cast_unsigned(m + (other_end <= end)),
    )
