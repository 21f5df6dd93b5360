"""Recombination schemes: the momentum of a merged pair, by FastJet's conventions."""

import math

import numpy as np

from jetanneal.events.momenta import Momenta
from jetanneal.kernels.decorators import compile_inline, compile_subroutine
from jetanneal.kernels.kinematics import (
    MIN_PT_SQUARED,
    FourMomentum,
    add_momenta,
    compute_p_squared,
    compute_phi,
    compute_pt_squared,
    compute_rapidity,
    wrap_phi,
)

E_SCHEME, _PT_SCHEME, _PT2_SCHEME, _ET_SCHEME, _WTA_PT_SCHEME, _WTA_MODP_SCHEME = range(6)
SCHEMES = {
    "pp": {
        "E": E_SCHEME,
        "pt": _PT_SCHEME,
        "pt2": _PT2_SCHEME,
        "Et": _ET_SCHEME,
        "WTA": _WTA_PT_SCHEME,
    },
    "ee": {"E": E_SCHEME, "WTA": _WTA_MODP_SCHEME},
}
# Keeps winner-takes-all finite for an energy that is negligible beside the pT.
_MIN_EXP_RAPIDITY = 1e-20


@compile_inline
def preprocess_momentum(scheme: int, momenta: Momenta, particle_index: int) -> FourMomentum:
    """The initial momentum: pt and pt2 set E to |p|, and Et rescales |p| to E."""
    i = np.uint64(particle_index)
    p = momenta.px[i], momenta.py[i], momenta.pz[i], momenta.E[i]
    if scheme == _PT_SCHEME or scheme == _PT2_SCHEME:
        return p[0], p[1], p[2], math.sqrt(compute_p_squared(p))
    if scheme == _ET_SCHEME and compute_p_squared(p) > 0:
        scale = p[3] / math.sqrt(compute_p_squared(p))
        return p[0] * scale, p[1] * scale, p[2] * scale, p[3]
    return p


@compile_inline
def sum_visible_energy(scheme: int, momenta: Momenta, start: int, particle_count: int) -> float:
    """The Q of y = d / Q^2. As in FastJet, it is the energy after `preprocess_momentum`."""
    visible_energy = 0.0
    for i in range(particle_count):
        visible_energy += preprocess_momentum(scheme, momenta, start + i)[3]
    return visible_energy


@compile_inline
def recombine_momenta(scheme: int, a: FourMomentum, b: FourMomentum) -> FourMomentum:
    return add_momenta(a, b) if scheme == E_SCHEME else _recombine_by_direction(scheme, a, b)


@compile_subroutine
def _recombine_by_direction(scheme: int, a: FourMomentum, b: FourMomentum) -> FourMomentum:
    """Every scheme except E. The pt, pt2 and Et schemes average rapidity and azimuth."""
    if scheme == _WTA_MODP_SCHEME:
        return _recombine_wta_modp(a, b)
    pt_a, pt_b = _compute_pt(a), _compute_pt(b)
    pt = pt_a + pt_b
    if pt == 0:
        return add_momenta(a, b)
    if scheme == _WTA_PT_SCHEME:
        return _rescale_to_pt(a if pt_a >= pt_b else b, pt)
    if min(pt_a, pt_b) == 0:
        return a if pt_a > 0 else b
    fraction_b = pt_b * pt_b / (pt_a * pt_a + pt_b * pt_b) if scheme == _PT2_SCHEME else pt_b / pt
    y, phi = compute_rapidity(a), compute_phi(a)
    y += fraction_b * (compute_rapidity(b) - y)
    phi += fraction_b * wrap_phi(compute_phi(b) - phi)
    return pt * math.cos(phi), pt * math.sin(phi), pt * math.sinh(y), pt * math.cosh(y)


@compile_inline
def _compute_pt(p: FourMomentum) -> float:
    return math.sqrt(compute_pt_squared(p)) if compute_pt_squared(p) > MIN_PT_SQUARED else 0.0


@compile_inline
def _recombine_wta_modp(a: FourMomentum, b: FourMomentum) -> FourMomentum:
    """The direction and mass of the momentum with the larger |p|, and the sum of |p|."""
    harder = a if compute_p_squared(a) >= compute_p_squared(b) else b
    p_sum = math.sqrt(compute_p_squared(a)) + math.sqrt(compute_p_squared(b))
    scale = p_sum / math.sqrt(compute_p_squared(harder)) if p_sum > 0 else 0.0
    energy = math.sqrt(max(p_sum * p_sum + harder[3] * harder[3] - compute_p_squared(harder), 0.0))
    return harder[0] * scale, harder[1] * scale, harder[2] * scale, energy


@compile_inline
def _rescale_to_pt(p: FourMomentum, pt: float) -> FourMomentum:
    """`p` with transverse momentum `pt`, at the same rapidity, azimuth and |m^2|.

    It uses E + |pz| = mT e^y and E - |pz| = mT e^-y, where y is the rapidity along pz. With a
    negative m^2 treated as 0, y is negative if E + |pz| < pT.
    """
    pt_squared, p_plus = compute_pt_squared(p), p[3] + abs(p[2])
    mass_squared = p_plus * (p[3] - abs(p[2])) - pt_squared
    exp_y = max(p_plus / math.sqrt(pt_squared + max(mass_squared, 0.0)), _MIN_EXP_RAPIDITY)
    mt, scale = math.sqrt(pt * pt + abs(mass_squared)), pt / math.sqrt(pt_squared)
    pz, energy = mt * (exp_y - 1 / exp_y) / 2, mt * (exp_y + 1 / exp_y) / 2
    return p[0] * scale, p[1] * scale, pz if p[2] > 0 else -pz, energy
