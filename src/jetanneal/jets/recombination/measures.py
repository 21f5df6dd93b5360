"""The distance measures of the recombination algorithms.

A measure is a NamedTuple with a field `limit` and the methods declared below, which define

    d_ij = min(weight_i, weight_j) * separation(place(p_i), place(p_j)) / limit,
    d_iB = weight_i * compute_beam_separation(p_i) / limit.

The closest pair is therefore always a pseudojet and its nearest neighbour by `separation`. For a
measure without a beam distance, `limit` is infinite and d_ij omits the division.

A method whose declaration has a body is optional, and that body is its default.
Users define their own measures, so the member names are public: see docs/algorithms.md.
"""

import math
from typing import Any, NamedTuple

from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline, dispatch_method
from jetanneal.kernels.kinematics import (
    TWO_PI,
    FourMomenta,
    FourMomentum,
    compute_p_squared,
    compute_phi_simd,
    compute_pt_squared,
    compute_rapidity_simd,
)
from jetanneal.kernels.simd import Vector

Measure = Any
type Coordinates = tuple[Vector, ...]
MAX_COORDINATES = 4
# FastJet's bound. An infinite weight times a separation of 0 would be NaN.
_MAX_WEIGHT = 1e300
# The values of `select_vetoed`.
NO_VETO, VETO_FIRST, VETO_SECOND = range(3)


@dispatch_method
def place(measure: Measure, p: FourMomenta) -> Any:
    """Up to four coordinates of `p`. Exactly two must be rapidity and azimuth, and are tiled."""


@dispatch_method
def weight(measure: Measure, p: FourMomentum) -> Any:
    """The momentum-dependent factor of d_ij and d_iB."""


@dispatch_method
def weights_vary(measure: Measure) -> Any:
    """Whether `weight` depends on the momentum. False skips the update of reverse neighbours."""


@dispatch_method
def separation(measure: Measure, one: Coordinates, others: Coordinates) -> Vector:
    """The geometric distance in each lane. It must be symmetric and non-negative."""


@dispatch_method
def freezes(measure: Measure, energy_fraction: float, pair_separation: float) -> Any:
    """Whether the softer pseudojet of the closest pair becomes a final jet instead of merging.

    `energy_fraction` is its energy divided by the visible energy of the event.
    """
    return False


@dispatch_method
def compute_beam_separation(measure: Measure, p: FourMomentum) -> Any:
    """The separation beyond which `p` is closer to the beam. If tiled, it is at most `limit`."""
    return measure.limit


@dispatch_method
def bind_event(measure: Measure, total: FourMomentum) -> Any:
    """The measure, of the same class, for an event whose momenta sum to `total`."""
    return measure


@dispatch_method
def select_vetoed(
    measure: Measure, first: FourMomentum, second: FourMomentum, pair_separation: float
) -> Any:
    """Which pseudojet of the closest pair becomes a final jet instead of merging, if either."""
    return NO_VETO


class GenKtMeasure(NamedTuple):
    """Generalised kt at a hadron collider: weight pT^2p, separation dy^2 + dphi^2, limit R^2."""

    limit: float
    power: float

    def place(self, p: FourMomenta) -> Coordinates:
        return _compute_rapidity_and_phi(p)

    def weight(self, p: FourMomentum) -> float:
        return _compute_weight(compute_pt_squared(p), self.power)

    def weights_vary(self) -> bool:
        return self.power != 0

    def separation(self, one: Coordinates, others: Coordinates) -> Vector:
        return _compute_delta_r_squared(one, others)


class VariableRMeasure(NamedTuple):
    """Variable-R anti-kt: the beam separation is rho^2 / pT^2, from `min_separation` to `limit`.

    The weight is `limit` / pT^2, so that d_ij and d_iB have no division by a radius.
    """

    limit: float
    min_separation: float
    rho_squared: float

    def place(self, p: FourMomenta) -> Coordinates:
        return _compute_rapidity_and_phi(p)

    def weight(self, p: FourMomentum) -> float:
        return self.limit * _compute_weight(compute_pt_squared(p), -1.0)

    def weights_vary(self) -> bool:
        return True

    def separation(self, one: Coordinates, others: Coordinates) -> Vector:
        return _compute_delta_r_squared(one, others)

    def compute_beam_separation(self, p: FourMomentum) -> float:
        radius_squared = self.rho_squared * _compute_weight(compute_pt_squared(p), -1.0)
        return min(max(radius_squared, self.min_separation), self.limit)


class EEGenKtMeasure(NamedTuple):
    """Generalised kt at an e+e- collider: weight E^2p, separation 2 (1 - cos theta).

    A pair whose Durham y is at least `y_freeze` is not merged, as in the Cambridge algorithm.
    """

    limit: float
    power: float
    y_freeze: float = math.inf

    def place(self, p: FourMomenta) -> Coordinates:
        return _compute_direction(p)

    def weight(self, p: FourMomentum) -> float:
        return _compute_weight(p[3] * p[3], self.power)

    def weights_vary(self) -> bool:
        return self.power != 0

    def separation(self, one: Coordinates, others: Coordinates) -> Vector:
        return chord_squared(one, others)

    def freezes(self, energy_fraction: float, pair_separation: float) -> bool:
        if self.y_freeze == math.inf:
            return False
        return energy_fraction * energy_fraction * pair_separation >= self.y_freeze


class ValenciaMeasure(NamedTuple):
    """Valencia: as `EEGenKtMeasure`, with the beam separation `limit` * sin^(2 gamma) theta."""

    limit: float
    power: float
    gamma: float

    def place(self, p: FourMomenta) -> Coordinates:
        return _compute_direction(p)

    def weight(self, p: FourMomentum) -> float:
        return _compute_weight(p[3] * p[3], self.power)

    def weights_vary(self) -> bool:
        return self.power != 0

    def separation(self, one: Coordinates, others: Coordinates) -> Vector:
        return chord_squared(one, others)

    def compute_beam_separation(self, p: FourMomentum) -> float:
        p_squared = compute_p_squared(p)
        sin_squared = compute_pt_squared(p) / p_squared if p_squared > 0 else 0.0
        return self.limit * _compute_weight(sin_squared, self.gamma)


class PairMass(NamedTuple):
    """JADE's 2 E_i E_j (1 - cos theta): weight E, separation 2 max(E_i, E_j) (1 - cos theta).

    With both energies in the separation, the softest pseudojet would be the nearest neighbour of
    all others. The coordinates are the unit vector and the energy.
    """

    limit: float = math.inf

    def place(self, p: FourMomenta) -> Coordinates:
        x, y, z = _compute_direction(p)
        return x, y, z, p[3]

    def weight(self, p: FourMomentum) -> float:
        return p[3]

    def weights_vary(self) -> bool:
        return True

    def separation(self, one: Coordinates, others: Coordinates) -> Vector:
        return simd.maximum(one[3], others[3]) * chord_squared(one, others)


@compile_inline
def _compute_weight(scale_squared: float, power: float) -> float:
    if power == -1:
        return min(1 / scale_squared, _MAX_WEIGHT)
    if power == 1:
        return scale_squared
    return 1.0 if power == 0 else min(math.pow(scale_squared, power), _MAX_WEIGHT)


@compile_inline
def _compute_rapidity_and_phi(p: FourMomenta) -> Coordinates:
    return compute_rapidity_simd(p[0], p[1], p[2], p[3]), compute_phi_simd(p[0], p[1])


@compile_inline
def _compute_delta_r_squared(one: Coordinates, others: Coordinates) -> Vector:
    dy, dphi = others[0] - one[0], simd.absolute(others[1] - one[1])
    dphi = simd.minimum(dphi, TWO_PI - dphi)
    return dy * dy + dphi * dphi


@compile_inline
def _compute_direction(p: FourMomenta) -> Coordinates:
    """The unit vector along `p`. As in FastJet, it is the z axis if |p| is 0."""
    p_squared = p[0] * p[0] + p[1] * p[1] + p[2] * p[2]
    scale = simd.where(p_squared > 0, 1 / simd.sqrt(p_squared), 0.0)
    return p[0] * scale, p[1] * scale, simd.where(p_squared > 0, p[2] * scale, 1.0)


@compile_inline
def chord_squared(one: Coordinates, others: Coordinates) -> Vector:
    """The squared distance between unit vectors, which stays accurate at small angles.

    Args:
        one: Coordinates whose first three are a unit vector.
        others: The same, for the other pseudojet in each lane.

    Returns:
        2 (1 - cos theta) in each lane.
    """
    dx, dy, dz = others[0] - one[0], others[1] - one[1], others[2] - one[2]
    return dx * dx + dy * dy + dz * dz
