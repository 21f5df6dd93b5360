"""Coordinates of four-momenta (px, py, pz, E): one at a time, or one in each SIMD lane."""

import math

from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline
from jetanneal.kernels.math_float64 import compute_atan2, compute_half_log_ratio
from jetanneal.kernels.simd import Vector

type FourMomentum = tuple[float, float, float, float]
type FourMomenta = tuple[Vector, Vector, Vector, Vector]

TWO_PI = 2 * math.pi
# FastJet's substitute for an infinite rapidity. Adding |pz| keeps such particles distinct.
BEAM_RAPIDITY = 1e5
# A smaller pT^2 has lost precision to underflow, and is treated as 0.
MIN_PT_SQUARED = 1e-300


@compile_inline
def compute_pt_squared(p: FourMomentum) -> float:
    return p[0] * p[0] + p[1] * p[1]


@compile_inline
def compute_p_squared(p: FourMomentum) -> float:
    return compute_pt_squared(p) + p[2] * p[2]


@compile_inline
def add_momenta(a: FourMomentum, b: FourMomentum) -> FourMomentum:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@compile_inline
def broadcast_momentum(p: FourMomentum) -> FourMomenta:
    return simd.splat(p[0]), simd.splat(p[1]), simd.splat(p[2]), simd.splat(p[3])


@compile_inline
def compute_phi(p: FourMomentum) -> float:
    return simd.first(compute_phi_simd(simd.splat(p[0]), simd.splat(p[1])))


@compile_inline
def compute_rapidity(p: FourMomentum) -> float:
    px, py, pz, energy = broadcast_momentum(p)
    return simd.first(compute_rapidity_simd(px, py, pz, energy))


@compile_inline
def wrap_phi(angle: float) -> float:
    """Map `angle` from (-3 pi, 3 pi) into [-pi, pi]."""
    return angle - TWO_PI * (int(angle > math.pi) - int(angle < -math.pi))


@compile_inline
def wrap_phi_simd(angle: Vector) -> Vector:
    """Map `angle`, a float32 or float64 vector, into [-pi, pi]."""
    return angle - TWO_PI * simd.rint(angle * (1 / TWO_PI))


@compile_inline
def compute_phi_simd(px: Vector, py: Vector) -> Vector:
    """The azimuth in [-pi, pi], and 0 where pT is 0."""
    return compute_atan2(py, px)


@compile_inline
def compute_rapidity_simd(px: Vector, py: Vector, pz: Vector, energy: Vector) -> Vector:
    """ln((E + |pz|) / mT) with the sign of pz. A negative m^2 is treated as 0."""
    pt_squared, abs_pz = px * px + py * py, simd.absolute(pz)
    p_plus = energy + abs_pz
    mt_squared = simd.maximum(p_plus * (energy - abs_pz), pt_squared)
    magnitude = compute_half_log_ratio(p_plus * p_plus + MIN_PT_SQUARED, mt_squared)
    beam_rapidity = simd.where(abs_pz > 0, BEAM_RAPIDITY + abs_pz, 0.0)
    magnitude = simd.where(pt_squared > MIN_PT_SQUARED, magnitude, beam_rapidity)
    # As in FastJet, pz = 0 counts as negative, which matters only for E < pT.
    return simd.where(pz > 0, magnitude, 0.0 - magnitude)


@compile_inline
def compute_eta_simd(px: Vector, py: Vector, pz: Vector) -> Vector:
    """ln((|p| + |pz|) / pT) with the sign of pz, for pT > 0."""
    pt_squared = px * px + py * py
    p_plus = simd.sqrt(pt_squared + pz * pz) + simd.absolute(pz)
    magnitude = compute_half_log_ratio(p_plus * p_plus, pt_squared)
    return simd.where(pz < 0, 0.0 - magnitude, magnitude)
