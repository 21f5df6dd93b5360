"""The statistical model of one event: its partition function, normalisation and duality gap.

With the Boltzmann factor G = exp(-beta d), Z(x) = b + sum_k q_k G(x, y_k), and the dual function
is c(y) = sum_x w(x) G(x, y) / Z(x). The objective is sum_k q_k - sum_x w ln Z. The weights w, q_k
and the background b are fractions of the event's total weight.
"""

import math
from typing import NamedTuple

from jetanneal.jets.annealing.geometry.base import Geometry
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline
from jetanneal.kernels.math_float32 import MIN_EXPONENT
from jetanneal.kernels.simd import Vector

# A cluster is truncated where q G is below this fraction of the minimum of Z, and G is below this
# constant. Truncation decreases Z, so the gap remains an upper bound.
_CUTOFF_Z_FRACTION, _MAX_CUTOFF_FACTOR = 2e-3, 1e-6
# Unlike the minimum weight, the background is a typical value of Z, so it needs a larger margin.
_BACKGROUND_MARGIN = 1e-2
# The floor of Z, relative to w and absolute, keeps c finite for a point far from all clusters.
_MIN_RELATIVE_Z, _MIN_Z = 1e-6, 1e-30
# Keeps Z within float32. Any background above 1 gives no clusters.
_MAX_BACKGROUND = 1e30


class MixtureModel(NamedTuple):
    geometry: Geometry
    background: float


@compile_inline
def build_model(geometry: Geometry, threshold: float, weight_sum: float) -> MixtureModel:
    """The model of an event whose weights sum to `weight_sum`, in the unit of `threshold`."""
    return MixtureModel(
        geometry, min(threshold / weight_sum, _MAX_BACKGROUND) if threshold else 0.0
    )


@compile_inline
def compute_partition_function(model: MixtureModel, cluster_sum: Vector, w: Vector) -> Vector:
    """Z at points of weight `w`, from `cluster_sum` = sum_k q_k G."""
    return simd.maximum(cluster_sum + model.background, simd.absolute(w) * _MIN_RELATIVE_Z + _MIN_Z)


@compile_inline
def compute_cutoff_radius(model: MixtureModel, min_weight: float, q: float) -> float:
    """The distance at which a cluster of weight `q` is truncated, given Z >= max(w, b)."""
    min_z = max(min_weight, _BACKGROUND_MARGIN * model.background)
    min_factor = min(min_z * _CUTOFF_Z_FRACTION / q, _MAX_CUTOFF_FACTOR)
    return math.sqrt(-max(math.log(min_factor), MIN_EXPONENT * math.log(2)) / model.geometry.beta)


@compile_inline
def compute_normalisation(model: MixtureModel, cluster_weight: float) -> float:
    """The divisor of the reported q_k, whose sum is `cluster_weight`.

    Without a background, scaling that sum to 1 is an exact minimisation step.
    """
    return 1.0 if model.background else cluster_weight


@compile_inline
def compute_free_energy(model: MixtureModel, objective: float, cluster_weight: float) -> float:
    """F = (objective - 1) / beta after normalisation: -sum_x w ln Z / beta if b is 0."""
    normalisation = compute_normalisation(model, cluster_weight)
    shift = cluster_weight / normalisation - cluster_weight + math.log(normalisation)
    return (objective + shift - 1) / model.geometry.beta


@compile_inline
def compute_gap(
    model: MixtureModel, log_max_dual: float, cluster_weight: float, background_weight: float
) -> float:
    """An upper bound on both beta (F - F_min) and ln max c, after normalisation.

    The dual solution w / (Z max(c, 1)) gives beta (F - F_min) <= ln max(c, 1) + sum_k q_k + B - 1,
    where B = sum_x w b / Z is `background_weight`. Without clusters, B is 1.
    """
    normalisation = compute_normalisation(model, cluster_weight)
    slackness = cluster_weight / normalisation + background_weight - 1 if cluster_weight else 0.0
    return max(log_max_dual + math.log(normalisation), 0.0) + max(slackness, 0.0)
