"""The geometry of pp collisions: w = E_T, and d = d_eta^2 + d_phi^2 with d_phi wrapped."""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.geometry.base import (
    Chart,
    Position,
    compute_sigma,
)
from jetanneal.jets.annealing.geometry.binning import BinnedPoints
from jetanneal.jets.annealing.geometry.gauss_transform import compute_gauss_transform
from jetanneal.jets.annealing.geometry.grid import Grid
from jetanneal.kernels import simd
from jetanneal.kernels.kinematics import compute_eta_simd, compute_phi_simd, wrap_phi_simd
from jetanneal.kernels.simd import Vector

# Below this sin(theta), at |eta| near 40, a particle is treated as parallel to the beam.
_MIN_SIN_THETA = 1e-17


class Plane(NamedTuple):
    """Points are (eta, phi, 0)."""

    beta: float

    def compute_weight(self, energy: float, sin_theta: float) -> float:
        return energy * sin_theta if sin_theta > _MIN_SIN_THETA else 0.0

    def compute_coordinates(self, x: Vector, y: Vector, z: Vector) -> tuple[Vector, Vector, float]:
        return compute_eta_simd(x, y, z), compute_phi_simd(x, y), 0.0

    def build_frame(self, points: Float32Array, k: int) -> tuple[float, float]:
        return points[0, k], points[1, k]

    def compute_displacements(
        self, frame: tuple[float, float], points: Float32Array, i: int
    ) -> tuple[Vector, Vector, Vector]:
        d_eta = simd.load(points, (0, i)) - frame[0]
        d_phi = simd.load(points, (1, i)) - frame[1]
        # This has half the latency of wrapping, and most callers need only the distortion.
        abs_d_phi = simd.minimum(simd.absolute(d_phi), math.tau - simd.absolute(d_phi))
        return d_eta, wrap_phi_simd(d_phi), d_eta * d_eta + abs_d_phi * abs_d_phi

    def compute_distortion_curvature(self, distortion: Vector) -> float:
        return 1.0

    def retract_step(self, frame: tuple[float, float], along: float, across: float) -> Position:
        phi = frame[1] + across
        return frame[0] + along, phi - math.tau * np.rint(phi * (1 / math.tau)), 0.0

    def build_chart(self, min_coordinate: float, max_coordinate: float, anchor: Position) -> Chart:
        """Wrapping phi makes c nonsmooth opposite each particle, which creates small local maxima.

        With the phi origin at `anchor`, the same maxima are found for any rotation of the event.
        """
        return Chart(
            min_coordinate,
            max_coordinate,
            np.float64(anchor[1]),
            1 / compute_sigma(self),
            math.exp(-self.beta * math.pi**2),
        )

    def compute_chart_position(self, position: Position) -> tuple[float, float]:
        return position[0], position[1]

    def convert_chart_position(self, u: float, phi: float) -> Position:
        return u, phi - math.tau * (phi > math.pi), 0.0

    def sum_on_grid(self, binned: BinnedPoints, point_terms: Float32Array, grid: Grid) -> float:
        return compute_gauss_transform(self, binned, point_terms, grid)

    def replace_beta(self, beta: float) -> Plane:
        return Plane(beta)
