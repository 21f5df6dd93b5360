"""The interface between the solver and a geometry, which `Plane` and `Sphere` implement.

A point table is a float32 array with one column for each point: three rows of coordinates and
one of weights. The distance between two points is at least that of their first two
coordinates, of which the second lies between -pi and pi and is treated as periodic.
"""

import math
from typing import Any, NamedTuple

from jetanneal.array_types import Float32Array
from jetanneal.kernels.decorators import compile_inline, dispatch_method
from jetanneal.kernels.math_float32 import exp2
from jetanneal.kernels.simd import Vector

Geometry = Any
Frame = Any
type Position = tuple[float, float, float]
WEIGHT = 3


class Chart(NamedTuple):
    """The coordinates (u, phi) over which the dual function c is maximised. phi is periodic."""

    min_coordinate: float
    max_coordinate: float
    """The maximum of c lies between these values of u."""
    first_phi: float
    sharpness: float
    """Along either axis, |c(t + is)| <= max c * exp((sharpness * s)^2 / 2)."""
    nonsmoothness_bound: float
    """The bound on |c - s| / max c, for a function s that is smooth in phi."""


@dispatch_method
def compute_weight(geometry: Geometry, energy: float, sin_theta: float) -> Any:
    """A particle's weight before normalisation."""


@dispatch_method
def compute_coordinates(geometry: Geometry, x: Vector, y: Vector, z: Vector) -> Any:
    """The three coordinates of unit vectors."""


@dispatch_method
def build_frame(geometry: Geometry, points: Float32Array, k: int) -> Any:
    """The position of point `k`, with the two axes of its tangent plane."""


@dispatch_method
def compute_displacements(geometry: Geometry, frame: Frame, points: Float32Array, i: int) -> Any:
    """The displacements along both axes and the distortion d, for the vector of points at `i`."""


@dispatch_method
def compute_distortion_curvature(geometry: Geometry, distortion: Vector) -> Any:
    """Half the second derivative of d with respect to the position of the frame."""


@dispatch_method
def retract_step(geometry: Geometry, frame: Frame, along: float, across: float) -> Any:
    """The position on the surface after a step (`along`, `across`) in the tangent plane."""


@dispatch_method
def build_chart(
    geometry: Geometry, min_coordinate: float, max_coordinate: float, anchor: Position
) -> Any:
    """The chart for this range of the first coordinate. Its phi origin may follow `anchor`."""


@dispatch_method
def compute_chart_position(geometry: Geometry, position: Position) -> Any:
    """The inverse of `convert_chart_position`: u, and phi from -pi to pi."""


@dispatch_method
def convert_chart_position(geometry: Geometry, u: float, phi: float) -> Any:
    """The three coordinates of the chart position (`u`, `phi`)."""


@dispatch_method
def sum_on_grid(geometry: Geometry, binned: Any, point_terms: Float32Array, grid: Any) -> Any:
    """Set each node of the zeroed `grid` to c = sum_x (w / Z) exp(-beta d(x, node)).

    Returns:
        A bound on the error at a node, as a fraction of max c.
    """


@dispatch_method
def replace_beta(geometry: Geometry, beta: float) -> Any:
    """The same geometry at inverse temperature `beta`."""


@compile_inline
def compute_sigma(geometry: Geometry) -> float:
    """The standard deviation of exp(-beta d), which is the solver's unit of length."""
    return 1 / math.sqrt(2 * geometry.beta)


@compile_inline
def compute_boltzmann_factor(geometry: Geometry, distortion: Vector) -> Vector:
    """exp(-beta d)."""
    return exp2(distortion * (-geometry.beta / math.log(2)))


@compile_inline
def set_point(points: Float32Array, k: int, position: Position, weight: float) -> None:
    points[0, k], points[1, k], points[2, k] = position
    points[WEIGHT, k] = weight


@compile_inline
def get_position(points: Float32Array, k: int) -> Position:
    return points[0, k], points[1, k], points[2, k]
