"""Momenta as (E + pz, E - pz, px, py), in which a bound on rapidity or azimuth is linear."""

from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.events.momenta import Momenta
from jetanneal.jets.cone.binned_particles import Axis, BinnedParticles
from jetanneal.jets.cone.protojets import Protojets, get_member
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.kernels.kinematics import FourMomentum, add_momenta, compute_phi_simd
from jetanneal.kernels.math_float64 import compute_half_log_ratio


class MomentumAxisScheme(NamedTuple):
    """The rapidity and azimuth of the sum of the members' four-momenta."""

    momenta: Float64Array

    def compute_axis(self, protojets: Protojets, start: int, end: int) -> Axis:
        total = 0.0, 0.0, 0.0, 0.0
        for i in range(start, end):
            total = add_momenta(total, get_momentum(self.momenta, get_member(protojets, i)))
        return compute_momentum_axis(total)


@compile_allocating
def compute_light_cone_momenta(
    momenta: Momenta, start: int, particles: BinnedParticles
) -> Float64Array:
    """A row for each of `particles`, whose event begins at `start` of `momenta`."""
    rows = np.empty((len(particles.source_indices), 4))
    for row in range(len(rows)):
        i = start + particles.source_indices[row]
        rows[row, 0], rows[row, 1] = momenta.E[i] + momenta.pz[i], momenta.E[i] - momenta.pz[i]
        rows[row, 2], rows[row, 3] = momenta.px[i], momenta.py[i]
    return rows


@compile_subroutine
def compute_momentum_axis(p: FourMomentum) -> Axis:
    y = compute_half_log_ratio(simd.splat(p[0]), simd.splat(p[1]))
    return simd.first(y), simd.first(compute_phi_simd(simd.splat(p[2]), simd.splat(p[3])))


@compile_inline
def get_momentum(rows: Float64Array, row: int) -> FourMomentum:
    return rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
