"""Local minimisation of the distortion sum_x w min_k d over a fixed number of centres."""

import math

import numpy as np

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Geometry,
    build_frame,
    compute_displacements,
    compute_distortion_curvature,
    retract_step,
    set_point,
)
from jetanneal.jets.annealing.points import find_max_index
from jetanneal.kernels import simd
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_inline, compile_subroutine
from jetanneal.kernels.simd import LANES_32

# The rows of `workspace`, which has one column for each point.
SCORE, LABEL, DISTORTION, TARGET_LABEL = range(4)
# A point is not reassigned if less than this fraction of its cluster's weight would remain.
_MIN_REMAINING_FRACTION = 1e-3
# The estimate of the remaining decrease: this multiple of the last one, plus this fraction of the
# distortion for Hartigan moves.
_EXTRAPOLATED_STEPS, _MAX_HARTIGAN_DECREASE = 10, 0.05


@compile_subroutine
def run_lloyd_iterations(
    geometry: Geometry,
    points: Float32Array,
    centres: Float32Array,
    workspace: Float32Array,
    tolerance: float,
    best_distortion: float,
    cancellation_flag: CancellationFlag,
) -> float:
    """Run Lloyd iterations to a relative `tolerance`, then Hartigan moves; return the distortion.

    Terminates early if the distortion is not expected to fall below `best_distortion`.
    """
    distortion = distortion_before_move = math.inf
    while True:
        previous, distortion = distortion, _assign_points(geometry, points, centres, workspace)
        decrease, min_decrease = previous - distortion, tolerance * distortion
        expected_decrease = (
            _EXTRAPOLATED_STEPS * decrease + _MAX_HARTIGAN_DECREASE * best_distortion
        )
        if distortion - best_distortion > expected_decrease or is_cancelled(cancellation_flag):
            return distortion
        if not decrease > min_decrease:
            if not (
                distortion < distortion_before_move
                and _apply_hartigan_move(geometry, points, centres, workspace, min_decrease)
            ):
                return distortion
            distortion_before_move = distortion
        _update_centres(geometry, points, centres, workspace)


@compile_inline
def _assign_points(
    geometry: Geometry, points: Float32Array, centres: Float32Array, workspace: Float32Array
) -> float:
    """Label each point with its nearest centre, and return the distortion."""
    total = zero = simd.splat(np.float32(0))
    for i in range(0, points.shape[1], LANES_32):
        min_distortion, label = zero + math.inf, zero
        for k in range(centres.shape[1]):
            d = compute_displacements(geometry, build_frame(geometry, centres, k), points, i)[2]
            label = simd.where(d < min_distortion, k, label)
            min_distortion = simd.minimum(d, min_distortion)
        simd.store(workspace, (LABEL, i), label)
        simd.store(workspace, (DISTORTION, i), min_distortion)
        total += min_distortion * simd.load(points, (WEIGHT, i))
    return simd.total(total)


@compile_inline
def _update_centres(
    geometry: Geometry, points: Float32Array, centres: Float32Array, workspace: Float32Array
) -> None:
    """Move each centre to the mean of its points, and store the curvature as its weight."""
    for k in range(centres.shape[1]):
        frame = build_frame(geometry, centres, k)
        isotropic_curvature = along = across = simd.splat(np.float32(0))
        for i in range(0, points.shape[1], LANES_32):
            w = simd.where(simd.load(workspace, (LABEL, i)) == k, simd.load(points, (WEIGHT, i)), 0)
            displacement = compute_displacements(geometry, frame, points, i)
            isotropic_curvature += w * compute_distortion_curvature(geometry, displacement[2])
            along += w * displacement[0]
            across += w * displacement[1]
        second_derivative = abs(simd.total(isotropic_curvature)) + np.float32(1e-30)
        step_along = simd.total(along) / second_derivative
        step_across = simd.total(across) / second_derivative
        set_point(
            centres,
            k,
            retract_step(geometry, frame, np.float64(step_along), np.float64(step_across)),
            second_derivative,
        )


@compile_inline
def _apply_hartigan_move(
    geometry: Geometry,
    points: Float32Array,
    centres: Float32Array,
    workspace: Float32Array,
    min_decrease: float,
) -> bool:
    """Reassign the point that decreases the distortion most, if by more than `min_decrease`.

    Removal from a cluster of weight W subtracts w d W / (W - w); insertion adds w d W / (W + w).
    On the sphere, W is the norm of the weighted sum of directions, whose rotation is included.
    """
    for i in range(0, points.shape[1], LANES_32):
        w, label = simd.load(points, (WEIGHT, i)), simd.load(workspace, (LABEL, i))
        removal_decrease, insertion_cost, target = w * 0, w * 0 + math.inf, label
        for k in range(centres.shape[1]):
            d = compute_displacements(geometry, build_frame(geometry, centres, k), points, i)[2]
            member_mask, cluster_weight = label == k, centres[WEIGHT, k]
            new_weight = simd.where(member_mask, cluster_weight - w, cluster_weight + w)
            moment = 2 * w * cluster_weight
            rotation_term = moment * (1 - compute_distortion_curvature(geometry, d))
            signed_rotation_term = simd.where(member_mask, rotation_term, 0 - rotation_term)
            new_norm = simd.sqrt(new_weight * new_weight + signed_rotation_term)
            change = moment * d / (new_weight + new_norm)
            removable_mask = simd.absolute(new_weight) > _MIN_REMAINING_FRACTION * cluster_weight
            removal_decrease = simd.where(member_mask & removable_mask, change, removal_decrease)
            improved_mask = (label != k) & (change < insertion_cost)
            insertion_cost = simd.where(improved_mask, change, insertion_cost)
            target = simd.where(improved_mask, k, target)
        simd.store(workspace, (SCORE, i), removal_decrease - insertion_cost)
        simd.store(workspace, (TARGET_LABEL, i), target)
    point = find_max_index(workspace, 0, points.shape[1])
    if not workspace[SCORE, point] > min_decrease:
        return False
    workspace[LABEL, point] = workspace[TARGET_LABEL, point]
    return True
