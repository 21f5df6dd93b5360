"""The solver's settings in each outer iteration: tolerances and damping increase over time."""

import math
from typing import NamedTuple

from jetanneal.jets.annealing.geometry.base import compute_sigma
from jetanneal.jets.annealing.model import MixtureModel
from jetanneal.kernels.decorators import compile_inline

# Far below `MAX_GAP`, so that jet energies are stable where the minimum is ill-conditioned.
_RESIDUAL_TOLERANCE, _INSERTION_TOLERANCE = 2e-5, 2e-5
# On a grid, the minimisation ends here if clusters are likely to be inserted afterwards.
_FIRST_GRID_TOLERANCE, _GRID_TOLERANCE = 1e-3, 1e-4
# Nearly all events converge in these iterations. Later ones relax the tolerances, up to a factor
# that still meets `MAX_GAP`.
_STRICT_ITERATIONS, _MAX_TOLERANCE_FACTOR, _RELAXATION_RATE = 5, 20, 1.5
RELAXED_ITERATION = _STRICT_ITERATIONS + math.ceil(
    math.log(_MAX_TOLERANCE_FACTOR, _RELAXATION_RATE)
)
"""From this iteration on, a gap below `MAX_GAP` is sufficient without convergence."""
# EM steps never increase the objective, even for small weights. The initial ones are over-relaxed.
# A background leaves fewer surplus seeds for them to remove.
_EM_STEPS, _INITIAL_EM_STEPS, _INITIAL_EM_STEPS_WITH_BACKGROUND = 5, 3, 2
_MIN_DAMPING_FLOOR, _MAX_DAMPING_FLOOR = 0.1, 3.0
# A larger fraction concentrates the steps on the clusters that determine the gap.
_ACTIVE_SET_FRACTION, _RELAXED_ACTIVE_SET_FRACTION = 0.05, 0.25
# In sigma. A large distance avoids slow convergence; a small one admits true close pairs.
_MAX_MERGE_DISTANCE, _MIN_MERGE_DISTANCE = 0.25, 0.08
# Where c is nonsmooth, a minimum can have closer pairs. They are admitted only as a fallback.
_FALLBACK_ITERATION, _FALLBACK_MERGE_DISTANCE = 30, 0.02


class StoppingRule(NamedTuple):
    """An ill-conditioned minimum can be distant despite a small gradient.

    Convergence therefore also requires a last Newton step that is short and accurate.
    """

    max_step_norm: float
    max_residual: float
    """A step from a larger residual norm omits nearly converged clusters, so it is no evidence."""
    max_extra_steps: int
    """The limit on the steps that follow a residual norm below the tolerance."""
    linear_tolerance: float
    """The relative tolerance of the linear solver near the minimum."""


# A dense event has directions in which F is flat to float32 precision, so its steps stay long.
_SPARSE_RULE, _DENSE_RULE = StoppingRule(1e-2, 2e-4, 4, 3e-3), StoppingRule(3e-2, 1e-3, 1, 3e-2)


class SolverSettings(NamedTuple):
    stopping_rule: StoppingRule
    em_step_count: int
    use_over_relaxation: bool
    min_damping_factor: float
    active_set_fraction: float
    """A Newton step moves the clusters near those above this fraction of the maximum residual."""
    merge_distance: float
    residual_tolerance: float
    """The local minimisation converges when the residual norm of each cluster is below this."""
    early_exit_residual: float
    """Below this residual norm, it may end without convergence."""
    insertion_threshold: float
    """A cluster is inserted where c exceeds this."""


@compile_inline
def compute_solver_settings(
    model: MixtureModel, iteration: int, rounding_error: float, is_dense: bool, is_on_grid: bool
) -> SolverSettings:
    """`rounding_error` is the relative error of c, which is a lower limit for each tolerance."""
    relaxation = _RELAXATION_RATE ** max(iteration - _STRICT_ITERATIONS, 0)
    tolerance_factor = min(relaxation, _MAX_TOLERANCE_FACTOR)
    min_merge_distance = (
        _MIN_MERGE_DISTANCE if iteration < _FALLBACK_ITERATION else _FALLBACK_MERGE_DISTANCE
    )
    grid_tolerance = _FIRST_GRID_TOLERANCE if iteration == 0 else _GRID_TOLERANCE
    initial_em_steps = _INITIAL_EM_STEPS_WITH_BACKGROUND if model.background else _INITIAL_EM_STEPS
    return SolverSettings(
        _DENSE_RULE if is_dense else _SPARSE_RULE,
        initial_em_steps if iteration == 0 else _EM_STEPS if relaxation > 1 else 0,
        iteration == 0,
        min(_MIN_DAMPING_FLOOR * relaxation, _MAX_DAMPING_FLOOR),
        _ACTIVE_SET_FRACTION if iteration < RELAXED_ITERATION else _RELAXED_ACTIVE_SET_FRACTION,
        max(_MAX_MERGE_DISTANCE * 0.5**iteration, min_merge_distance)
        * compute_sigma(model.geometry),
        _RESIDUAL_TOLERANCE * tolerance_factor + rounding_error,
        grid_tolerance if is_on_grid else 0.0,
        1 + _INSERTION_TOLERANCE * tolerance_factor + rounding_error,
    )
