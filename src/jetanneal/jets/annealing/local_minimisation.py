"""Local minimisation of the free energy over the weights and positions of existing clusters."""

import math

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.cluster_updates import merge_close_clusters
from jetanneal.jets.annealing.geometry.base import (
    WEIGHT,
    Geometry,
    build_frame,
    compute_sigma,
    retract_step,
    set_point,
)
from jetanneal.jets.annealing.geometry.binning import BinnedPoints
from jetanneal.jets.annealing.mixture import (
    ACROSS,
    ALONG,
    DUAL_VALUE,
    Mixture,
    compute_residual_norm,
    evaluate_mixture,
)
from jetanneal.jets.annealing.model import MixtureModel
from jetanneal.jets.annealing.newton import compute_newton_steps
from jetanneal.jets.annealing.solver_settings import SolverSettings
from jetanneal.kernels.buffers import allocate_aligned
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_ir_inline

_MAX_NEWTON_STEPS = 16
# An inserted cluster has a small residual norm, but needs about this many steps to gain its weight.
_MIN_STEPS_BEFORE_EXIT = 6
# The trust radius of the quadratic model, in sigma.
_TRUST_RADIUS = 0.7
# Damping is the residual norm times a factor, which decreases after an accepted step and
# increases after a rejected one.
_INITIAL_DAMPING_FACTOR = 0.3
# An increase of the objective below this is float32 rounding error.
_OBJECTIVE_TOLERANCE = 3e-7
# A residual norm below this is float32 rounding error, and shows convergence after any step.
_RESIDUAL_FLOOR = 7e-7
# Above this residual norm, the linear system is solved only to this relative tolerance.
_ROUGH_RESIDUAL, _ROUGH_LINEAR_TOLERANCE = 1e-3, 0.03


@compile_ir_inline
def minimise_locally(
    model: MixtureModel,
    binned: BinnedPoints,
    hessian_points: BinnedPoints,
    clusters: Float32Array,
    settings: SolverSettings,
    cancellation_flag: CancellationFlag,
) -> tuple[Mixture, bool]:
    """Minimise the free energy over `clusters` with EM steps, followed by damped Newton steps.

    Returns:
        The final mixture, and whether it has converged.
    """
    geometry, rule = model.geometry, settings.stopping_rule
    mixture = evaluate_mixture(model, binned, clusters)
    damping_factor, step_norm = max(_INITIAL_DAMPING_FACTOR, settings.min_damping_factor), math.inf
    final_step_count = 0
    for step_index in range(settings.em_step_count + _MAX_NEWTON_STEPS):
        max_residual = _compute_max_residual(mixture)
        is_em_step = step_index < settings.em_step_count
        final_step_count += max_residual < settings.residual_tolerance
        is_final = step_norm < rule.max_step_norm or final_step_count > rule.max_extra_steps
        tolerance = settings.residual_tolerance if is_final else _RESIDUAL_FLOOR
        if max_residual < tolerance or is_cancelled(cancellation_flag):
            return mixture, True
        if (
            max_residual < settings.early_exit_residual
            and step_index > settings.em_step_count + _MIN_STEPS_BEFORE_EXIT
        ):
            break
        if is_em_step:
            steps = _compute_em_steps(mixture, settings.use_over_relaxation)
        else:
            steps = compute_newton_steps(
                model,
                binned,
                hessian_points,
                mixture,
                damping_factor,
                settings.active_set_fraction * max_residual,
                rule.linear_tolerance
                if max_residual < _ROUGH_RESIDUAL
                else _ROUGH_LINEAR_TOLERANCE,
            )
        updated = merge_close_clusters(
            geometry, _apply_steps(geometry, mixture.clusters, steps), settings.merge_distance
        )
        trial = evaluate_mixture(model, binned, updated)
        if is_em_step:
            mixture = trial
        elif trial.objective < mixture.objective + _OBJECTIVE_TOLERANCE:
            mixture, damping_factor = trial, max(damping_factor / 2, settings.min_damping_factor)
            step_norm = _compute_max_norm(steps) if max_residual < rule.max_residual else math.inf
        else:
            damping_factor *= 4
    return mixture, False


@compile_inline
def _compute_max_residual(mixture: Mixture) -> float:
    max_residual = 0.0
    for k in range(len(mixture.derivatives)):
        max_residual = max(max_residual, compute_residual_norm(mixture, k))
    return max_residual


@compile_inline
def _compute_max_norm(steps: Float32Array) -> float:
    max_norm = 0.0
    for i in range(steps.shape[1]):
        max_norm = max(max_norm, abs(steps[0, i]))
    return max_norm


@compile_allocating
def _compute_em_steps(mixture: Mixture, use_over_relaxation: bool) -> Float32Array:
    """The EM update (eqs. 10-12 of the paper): the weight and mean of each cluster's members.

    EM converges slowly, so over-relaxation squares the weight ratio and scales the step by 1.5.
    """
    derivatives = mixture.derivatives
    steps = allocate_aligned(1, 4 * len(derivatives))
    for k in range(len(derivatives)):
        c = derivatives[k, DUAL_VALUE]
        inverse = (1.5 if use_over_relaxation else 1.0) / (c + 1e-30)
        steps[0, 4 * k] = min(c * c - 1, c) if use_over_relaxation else c - 1
        steps[0, 4 * k + 1] = derivatives[k, ALONG] * inverse
        steps[0, 4 * k + 2] = derivatives[k, ACROSS] * inverse
    return steps


@compile_allocating
def _apply_steps(geometry: Geometry, clusters: Float32Array, steps: Float32Array) -> Float32Array:
    """A copy of `clusters` after `steps`, with each displacement limited to the trust radius."""
    updated, sigma = allocate_aligned(4, clusters.shape[1]), compute_sigma(geometry)
    for k in range(clusters.shape[1]):
        relative_weight_change = steps[0, 4 * k]
        along = steps[0, 4 * k + 1]
        across = steps[0, 4 * k + 2]
        scale = sigma * min(1, _TRUST_RADIUS / math.sqrt(along * along + across * across))
        position = retract_step(
            geometry, build_frame(geometry, clusters, k), scale * along, scale * across
        )
        set_point(updated, k, position, clusters[WEIGHT, k] * (1 + relative_weight_change))
    return updated
