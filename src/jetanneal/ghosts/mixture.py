"""Ghosts in annealing jets: the converged mixture, evaluated at each ghost."""

import math

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.events.momenta import Momenta
from jetanneal.ghosts.grid import count_ghosts, load_momenta
from jetanneal.jets.annealing.geometry.base import WEIGHT
from jetanneal.kernels import simd
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_inline, compile_kernel
from jetanneal.kernels.kinematics import (
    MIN_PT_SQUARED,
    compute_eta_simd,
    compute_phi_simd,
    wrap_phi_simd,
)
from jetanneal.kernels.simd import LANES_64, Vector


@compile_kernel
def compute_ghost_points(ghosts: Momenta, is_plane: bool) -> Float64Array:
    """A column (eta, phi, 0) or (z, x, y) for each ghost; NaN if its direction has no point."""
    points = np.zeros((3, len(ghosts.px) + 2 * LANES_64))
    for i in range(0, len(ghosts.px), LANES_64):
        px, py, pz, _ = load_momenta(ghosts, i)
        if is_plane:
            has_point = px * px + py * py > MIN_PT_SQUARED
            simd.store(points, (0, i), simd.where(has_point, compute_eta_simd(px, py, pz), np.nan))
            simd.store(points, (1, i), compute_phi_simd(px, py))
        else:
            scale = 1 / simd.sqrt(px * px + py * py + pz * pz)
            simd.store(points, (0, i), pz * scale)
            simd.store(points, (1, i), px * scale)
            simd.store(points, (2, i), py * scale)
    return points


@compile_kernel
def label_by_mixture(
    _momenta: Momenta,
    _offsets: Int64Array,
    cancellation_flag: CancellationFlag,
    ghost_ranges: Int64Array,
    points: Float64Array,
    table: Float64Array,
    cluster_offsets: Int64Array,
    jet_of_cluster: Int32Array,
    _jet_offsets: Int64Array,
    weight_sums: Float64Array,
    beta: float,
    threshold: float,
    is_plane: bool,
) -> Int32Array:
    """The jet of the cluster with the largest q exp(-beta d), if that exceeds `threshold`.

    It compares the costs d - ln(q) / beta, so an infinite `beta` selects the nearest cluster.
    """
    labels, position = np.empty(count_ghosts(ghost_ranges), np.int32), 0
    max_cost = -math.log(threshold) / beta if threshold > 0 else math.inf
    cost_offsets = np.empty(len(table))
    for event_index in range(len(ghost_ranges)):
        first, last = cluster_offsets[event_index], cluster_offsets[event_index + 1]
        for k in range(first, last):
            log_weight = math.log(table[k, WEIGHT] * weight_sums[event_index])
            cost_offsets[k] = -log_weight / beta if beta < math.inf else 0.0
        end = ghost_ranges[event_index, 1]
        for i in range(ghost_ranges[event_index, 0], end, LANES_64):
            if is_cancelled(cancellation_flag):
                return labels
            min_costs, jets = simd.splat(max_cost), simd.splat(-1.0)
            for k in range(first, last):
                costs = _compute_distortions(points, i, table, k, is_plane) + cost_offsets[k]
                jets = simd.where(costs < min_costs, float(jet_of_cluster[k]), jets)
                min_costs = simd.minimum(costs, min_costs)
            for lane in range(min(LANES_64, end - i)):
                labels[position] = simd.lane(jets, lane)
                position += 1
    return labels


@compile_inline
def _compute_distortions(
    points: Float64Array, i: int, table: Float64Array, k: int, is_plane: bool
) -> Vector:
    u, v = simd.load(points, (0, i)) - table[k, 0], simd.load(points, (1, i)) - table[k, 1]
    if is_plane:
        v = wrap_phi_simd(v)
        return u * u + v * v
    w = simd.load(points, (2, i)) - table[k, 2]
    return u * u + v * v + w * w
