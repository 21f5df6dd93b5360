"""The geometry of e+e- collisions: w = E, and d = 2 (1 - cos theta), the squared chord."""

import math
from typing import NamedTuple

from jetanneal.array_types import Float32Array
from jetanneal.jets.annealing.geometry.base import (
    Chart,
    Position,
    compute_boltzmann_factor,
    compute_sigma,
    get_position,
)
from jetanneal.jets.annealing.geometry.binning import BinnedPoints, find_window, get_span
from jetanneal.jets.annealing.geometry.grid import FIRST_COLUMN, Grid
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_subroutine
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.simd import LANES_32, Vector

# A particle beyond this many sigma from a node adds less than 6e-12 of max c to it.
_NODE_CUTOFF = 7.2
# The bound on the sum of such terms, as a fraction of max c.
_TRUNCATION_ERROR = 1e-5
type Axes = tuple[Position, Position, Position]


class Sphere(NamedTuple):
    """Points are unit vectors (z, x, y), and the chart is (theta, phi)."""

    beta: float

    def compute_weight(self, energy: float, sin_theta: float) -> float:
        return energy

    def compute_coordinates(self, x: Vector, y: Vector, z: Vector) -> tuple[Vector, Vector, Vector]:
        return z, x, y

    def build_frame(self, points: Float32Array, k: int) -> Axes:
        """The x and y axes under the Householder reflection that maps the far pole to point `k`."""
        z, x, y = get_position(points, k)
        sign = math.copysign(1.0, z)
        scale = 1 / (1 + abs(z))
        along = -sign * x, 1 - scale * x * x, -scale * x * y
        across = -sign * y, -scale * x * y, 1 - scale * y * y
        return (z, x, y), along, across

    def compute_displacements(
        self, frame: Axes, points: Float32Array, i: int
    ) -> tuple[Vector, Vector, Vector]:
        centre, along, across = frame
        z = simd.load(points, (0, i)) - centre[0]
        x = simd.load(points, (1, i)) - centre[1]
        y = simd.load(points, (2, i)) - centre[2]
        return (
            z * along[0] + x * along[1] + y * along[2],
            z * across[0] + x * across[1] + y * across[2],
            z * z + x * x + y * y,
        )

    def compute_distortion_curvature(self, distortion: Vector) -> Vector:
        return 1 - distortion * 0.5

    def retract_step(self, frame: Axes, along: float, across: float) -> Position:
        z = frame[0][0] + along * frame[1][0] + across * frame[2][0]
        x = frame[0][1] + along * frame[1][1] + across * frame[2][1]
        y = frame[0][2] + along * frame[1][2] + across * frame[2][2]
        inverse = 1 / math.sqrt(z * z + x * x + y * y)
        return z * inverse, x * inverse, y * inverse

    def build_chart(self, min_coordinate: float, max_coordinate: float, anchor: Position) -> Chart:
        """For imaginary s, c grows as exp(2 beta (cosh s - 1)); + 2 bounds the higher orders."""
        return Chart(0.0, math.pi, 0.0, math.sqrt(2 * self.beta + 2), 0.0)

    def compute_chart_position(self, position: Position) -> tuple[float, float]:
        z, x, y = position
        return math.atan2(math.sqrt(x * x + y * y), z), math.atan2(y, x)

    def convert_chart_position(self, u: float, phi: float) -> Position:
        return math.cos(u), math.sin(u) * math.cos(phi), math.sin(u) * math.sin(phi)

    def sum_on_grid(self, binned: BinnedPoints, point_terms: Float32Array, grid: Grid) -> float:
        _sum_on_circles(self, binned, point_terms, grid)
        return _TRUNCATION_ERROR

    def replace_beta(self, beta: float) -> Sphere:
        return Sphere(beta)


@compile_subroutine
def _sum_on_circles(
    sphere: Sphere,
    binned: BinnedPoints,
    point_terms: Float32Array,
    grid: Grid,
) -> None:
    """Evaluate c on each circle of latitude. Rows beyond the poles continue c smoothly."""
    points, scratch = binned.points, grid.scratch
    for column in iterate_vector_offsets(0, grid.column_count):
        for lane in range(LANES_32):
            phi = (column + lane) * grid.column_step
            scratch[0, lane], scratch[1, lane] = math.cos(phi), math.sin(phi)
        for row in range(grid.row_count):
            theta = grid.first_row + row * grid.row_step
            x = simd.load(scratch, (0, 0)) * math.sin(theta)
            y = simd.load(scratch, (1, 0)) * math.sin(theta)
            z = x * 0 + math.cos(theta)
            total = x * 0
            centre = math.cos(theta), (simd.lowest(x) + simd.highest(x)) / 2, 0.0
            radius = _NODE_CUTOFF * compute_sigma(sphere) + simd.highest(x) - centre[1]
            window, end = find_window(binned, centre, radius), 0
            for band in range(window.band_count):
                start, end = get_span(binned, window, band, end)
                for i in range(start, end):
                    dz, dx, dy = z - points[0, i], x - points[1, i], y - points[2, i]
                    factor = compute_boltzmann_factor(sphere, dz * dz + dx * dx + dy * dy)
                    total += factor * point_terms[0, i]
            simd.store(grid.nodes, (row, FIRST_COLUMN + column), total)
