"""The positions of new clusters, selected by non-maximum suppression."""

import math

import numpy as np

from jetanneal.array_types import Float32Array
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
    BinnedPoints,
    find_window,
    get_span,
    sort_points,
)
from jetanneal.jets.annealing.model import MixtureModel
from jetanneal.jets.annealing.points import (
    copy_points,
    find_max_index,
)
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned, allocate_aligned_zeros, round_up_to_lanes
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_ir_inline
from jetanneal.kernels.loops import iterate_vector_offsets

# In sigma. This yields about twice the final cluster count: removal is cheaper than insertion.
_SEED_RADIUS = 1.5
# In sigma. Seeds are ranked by the weight within this radius, which is collinear safe.
_DENSITY_RADIUS = 0.02
# As multiples of the background: a seed with less weight, or less density, rarely survives.
_MIN_SEED_WEIGHT, _MIN_SEED_DENSITY = 0.85, 0.1
# The search for the maximum priority keeps an upper bound for each chunk of this many points.
_CHUNK_SIZE = 256


@compile_ir_inline
def select_seeds(
    model: MixtureModel, binned: BinnedPoints, cancellation_flag: CancellationFlag
) -> Float32Array:
    """The densest points, each with the weight around it that the background does not explain."""
    geometry, sigma = model.geometry, compute_sigma(model.geometry)
    densities = _compute_densities(geometry, binned, _DENSITY_RADIUS * sigma)
    min_density = _MIN_SEED_DENSITY * model.background
    seeds = _suppress_non_maxima(
        geometry, binned, densities, min_density, _SEED_RADIUS * sigma, cancellation_flag
    )
    for k in range(seeds.shape[1]):
        seeds[WEIGHT, k] = max(seeds[WEIGHT, k] - _MIN_SEED_WEIGHT * model.background, 0.0)
    return seeds


@compile_ir_inline
def select_candidates(
    geometry: Geometry, peaks: Float32Array, cancellation_flag: CancellationFlag
) -> Float32Array:
    """The highest of `peaks`, whose weights are values of c, in each neighbourhood."""
    radius = _SEED_RADIUS * compute_sigma(geometry)
    binned = sort_points(peaks, peaks.shape[1], radius)
    return _suppress_non_maxima(
        geometry, binned, binned.points[WEIGHT:], 0.0, radius, cancellation_flag
    )


@compile_allocating
def _compute_densities(geometry: Geometry, binned: BinnedPoints, radius: float) -> Float32Array:
    """A collinear-safe density at each point: sum_x w max(1 - d / radius^2, 0)."""
    points = binned.points
    density = allocate_aligned_zeros(1, points.shape[1])
    for j in range(len(binned.source_indices)):
        frame, weight = build_frame(geometry, points, j), points[WEIGHT, j]
        window, end = find_window(binned, get_position(points, j), radius), 0
        for band in range(window.band_count):
            start, end = get_span(binned, window, band, end)
            for i in iterate_vector_offsets(start, end):
                distortion = compute_displacements(geometry, frame, points, i)[2]
                taper = simd.maximum(1 - distortion * (1 / (radius * radius)), 0)
                simd.store(density, (0, i), simd.load(density, (0, i)) + taper * weight)
    return density


@compile_allocating
def _suppress_non_maxima(
    geometry: Geometry,
    binned: BinnedPoints,
    priority: Float32Array,
    min_priority: float,
    radius: float,
    cancellation_flag: CancellationFlag,
) -> Float32Array:
    """Greedily select points by `priority`. Each suppresses the remaining points within `radius`.

    Returns:
        The selected points, each with the total weight of the points that it suppressed.
    """
    points, size = binned.points, binned.points.shape[1]
    remaining, selected = allocate_aligned(1, size), allocate_aligned(4, size)
    for i in iterate_vector_offsets(0, size):
        simd.store(remaining, (0, i), simd.load(priority, (0, i)))
    chunk_count = (size + _CHUNK_SIZE - 1) // _CHUNK_SIZE
    chunk_bounds = allocate_aligned_zeros(1, round_up_to_lanes(chunk_count))
    for chunk in range(chunk_count):
        chunk_bounds[0, chunk] = math.inf
    count = 0
    while count < len(binned.source_indices) and not is_cancelled(cancellation_flag):
        max_index = _find_max_priority(remaining, chunk_bounds)
        if not remaining[0, max_index] > min_priority:
            break
        frame, position = build_frame(geometry, points, max_index), get_position(points, max_index)
        suppressed_weight = simd.splat(np.float32(0))
        window, end = find_window(binned, position, radius), 0
        for band in range(window.band_count):
            start, end = get_span(binned, window, band, end)
            for i in iterate_vector_offsets(start, end):
                near_mask = compute_displacements(geometry, frame, points, i)[2] < radius * radius
                priorities, weights = simd.load(remaining, (0, i)), simd.load(points, (WEIGHT, i))
                suppressed_weight += simd.where(near_mask & (priorities > 0), weights, 0)
                simd.store(remaining, (0, i), simd.where(near_mask, 0, priorities))
        set_point(selected, count, position, simd.total(suppressed_weight))
        count += 1
    return copy_points(selected, count)


@compile_inline
def _find_max_priority(priorities: Float32Array, chunk_bounds: Float32Array) -> int:
    """The index of the maximum. Priorities only decrease, so bounds are updated lazily."""
    size = priorities.shape[1]
    if size <= 4 * _CHUNK_SIZE:
        return find_max_index(priorities, 0, size)
    while True:
        chunk = find_max_index(chunk_bounds, 0, chunk_bounds.shape[1])
        start = chunk * _CHUNK_SIZE
        index = find_max_index(priorities, start, min(start + _CHUNK_SIZE, size))
        if not priorities[0, index] < chunk_bounds[0, chunk]:
            return index
        chunk_bounds[0, chunk] = priorities[0, index]
