"""One damped Newton step on the weights and positions of an active set of clusters."""

import math

import numpy as np

from jetanneal.array_types import Float32Array, Int64Array
from jetanneal.jets.annealing.conjugate_gradient import solve_conjugate_gradient
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Geometry,
    compute_sigma,
    get_position,
    set_point,
)
from jetanneal.jets.annealing.geometry.binning import (
    BinnedPoints,
)
from jetanneal.jets.annealing.mixture import (
    ACROSS2,
    ALONG2,
    ISOTROPIC_CURVATURE,
    MIXED,
    Mixture,
    compute_residual_norm,
    evaluate_mixture,
)
from jetanneal.jets.annealing.model import MixtureModel
from jetanneal.jets.annealing.neighbours import has_neighbour, index_clusters
from jetanneal.jets.annealing.overlap import compute_overlap_matrix
from jetanneal.kernels.buffers import allocate_aligned, allocate_aligned_zeros, cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_ir_inline
from jetanneal.kernels.simd import BLOCK_LANES_32

# The active set includes the neighbours of unconverged clusters within this many sigma.
_ACTIVE_SET_RADIUS = 3.5
# A system with more clusters than this is a union of many local ones, of which a few are always
# ill-conditioned. Its iterations are limited, and later steps with a smaller active set finish.
_LARGE_ACTIVE_SET, _MAX_LINEAR_ITERATIONS, _MAX_LARGE_LINEAR_ITERATIONS = 256, 100, 12
# Keeps the block of a single-particle cluster invertible in float32.
_MIN_DAMPING = 1e-5


@compile_ir_inline
def compute_newton_steps(
    model: MixtureModel,
    binned: BinnedPoints,
    hessian_points: BinnedPoints,
    mixture: Mixture,
    damping_factor: float,
    active_set_threshold: float,
    linear_tolerance: float,
) -> Float32Array:
    """A quad for each cluster: its relative weight change, and its displacement in sigma.

    The Hessian is sum_x w J J^T, approximated on `hessian_points`, plus a block-diagonal term. Each
    cluster is damped by its own residual norm, so that slow convergence stays local.
    """
    geometry = model.geometry
    active_indices = _find_active_clusters(geometry, mixture, active_set_threshold)
    coarse_mixture = mixture
    if len(hessian_points.source_indices) < len(binned.source_indices):
        coarse_mixture = evaluate_mixture(model, hessian_points, mixture.clusters)
    hessian = compute_overlap_matrix(
        geometry, hessian_points.points, coarse_mixture, active_indices
    )
    gradient = allocate_aligned_zeros(1, BLOCK_LANES_32 * ((len(active_indices) + 3) // 4))
    for j in range(len(active_indices)):
        k = active_indices[j]
        q = mixture.clusters[WEIGHT, k]
        damping = damping_factor * compute_residual_norm(mixture, k) + _MIN_DAMPING
        _regularise_diagonal_block(hessian.diagonal, j, mixture.derivatives[k], damping, q)
        for axis in range(3):
            gradient[0, 4 * j + axis] = q * (mixture.derivatives[k, axis] - (axis == 0))
    is_large = len(active_indices) > _LARGE_ACTIVE_SET
    max_iterations = _MAX_LARGE_LINEAR_ITERATIONS if is_large else _MAX_LINEAR_ITERATIONS
    solution = solve_conjugate_gradient(hessian, gradient, linear_tolerance, max_iterations)
    steps = allocate_aligned_zeros(1, 4 * len(mixture.derivatives))
    for j in range(len(active_indices)):
        for axis in range(3):
            steps[0, 4 * active_indices[j] + axis] = solution[0, 4 * j + axis]
    return steps


@compile_inline
def _regularise_diagonal_block(
    blocks: Float32Array, j: int, derivatives: Float32Array, damping: float, q: float
) -> None:
    """Add the damping, and q |A| for the Hessian A of c: |A| = (A^2 + |det A|) / trace |A|.

    The exact term is -q A. The two are equal at the minimum, where each cluster is at a maximum of
    c; elsewhere |A| keeps the matrix positive definite.
    """
    block = blocks[j]
    a = np.float64(derivatives[ALONG2]) - derivatives[ISOTROPIC_CURVATURE]
    c = np.float64(derivatives[ACROSS2]) - derivatives[ISOTROPIC_CURVATURE]
    b = np.float64(derivatives[MIXED])
    determinant = abs(a * c - b * b)
    scale = q / math.sqrt(a * a + 2 * b * b + c * c + 2 * determinant + 1e-30)
    block[0] += q * damping
    block[5] += q * damping + scale * (a * a + b * b + determinant)
    block[10] += q * damping + scale * (c * c + b * b + determinant)
    block[6] += scale * b * (a + c)
    block[9] = block[6]


@compile_allocating
def _find_active_clusters(
    geometry: Geometry, mixture: Mixture, active_set_threshold: float
) -> Int64Array:
    """The indices of clusters with a residual norm above the threshold, and their neighbours."""
    clusters, cluster_count = mixture.clusters, len(mixture.derivatives)
    radius = _ACTIVE_SET_RADIUS * compute_sigma(geometry)
    unconverged, unconverged_count = allocate_aligned(4, cluster_count), 0
    for k in range(cluster_count):
        set_point(unconverged, cast_unsigned(unconverged_count), get_position(clusters, k), 1.0)
        unconverged_count += compute_residual_norm(mixture, k) > active_set_threshold
    binned = index_clusters(unconverged, unconverged_count, radius)
    active_indices, active_count = np.empty(cluster_count, np.int64), 0
    for k in range(cluster_count):
        active_indices[cast_unsigned(active_count)] = k
        active_count += has_neighbour(geometry, binned, clusters, k, radius)
    return active_indices[:active_count]
