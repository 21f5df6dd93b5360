"""The exact maximum over unit vectors n of f(n) = sum |p . n|, by branch and bound.

Directions are covered by cells: triangles on the sphere, or arcs on a circle. f is convex and
homogeneous, so in a cell whose longest edge is L it is at most max f(vertex) / sqrt(1 - L^2 / 3).
Each vertex also gives a lower bound on the maximum: the length of its signed sum
P = sum sign(p . n) p. A cell is bisected until its upper bound does not exceed the best lower
bound, or all its vertices have the same P, in which case f is linear in the cell.
"""

import math

import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.kernels import simd
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.kernels.simd import LANES_64

type Vector3 = tuple[float, float, float]
# Maxima within this relative difference are ties. It is just above the rounding error of the sums.
_TIE_TOLERANCE = 1e-13
# Two bisections halve an edge, so the bound is within _TIE_TOLERANCE at a depth of about 45.
_MAX_CELLS = 128
_DIRECTION, _SIGNED_SUM = range(2)
# f(-n) = f(n), so the initial cells cover only the hemisphere z >= 0, or the half circle y >= 0.
_POLE = (0.0, 0.0, 1.0)
_EQUATOR = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (-1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (1.0, 0.0, 0.0))


@compile_inline
def compute_dot(a: Vector3, b: Vector3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compile_inline
def normalise_vector(a: Vector3) -> Vector3:
    scale = 1 / math.sqrt(compute_dot(a, a))
    return a[0] * scale, a[1] * scale, a[2] * scale


@compile_allocating
def allocate_cell_stack() -> Float64Array:
    """The stack of pending cells, as (cell, vertex, direction or signed sum, axis)."""
    return np.empty((_MAX_CELLS, 3, 2, 3))


@compile_subroutine
def find_thrust_vector(
    p: Float64Array,
    particle_count: int,
    is_planar: bool,
    cells: Float64Array,
    cancellation_flag: CancellationFlag,
) -> Vector3:
    """The signed sum P at the maximum: its length is max f, and its direction is the axis.

    `p` has rows x, y and z, zero-padded after `particle_count` to a multiple of `LANES_64`.
    If `is_planar`, row z must be zero.
    """
    vertex_count, pending_count = (2, 2) if is_planar else (3, 4)
    best = (0.0, 0.0, 0.0)
    for cell in range(pending_count):
        for vertex in range(vertex_count):
            direction = _POLE if vertex == 2 else _EQUATOR[cell + vertex]
            best = _evaluate_vertex(p, particle_count, direction, cells, cell, vertex, best)
    while pending_count and not is_cancelled(cancellation_flag):
        cell = pending_count - 1
        first, second, edge_squared = _find_longest_edge(cells, cell, vertex_count)
        if _is_prunable(cells, cell, vertex_count, edge_squared, best):
            pending_count -= 1
            continue
        a, b = (
            _get_vector(cells, cell, first, _DIRECTION),
            _get_vector(cells, cell, second, _DIRECTION),
        )
        for vertex in range(vertex_count):
            _copy_vertex(cells, cell, vertex, pending_count, vertex)
        midpoint = normalise_vector((a[0] + b[0], a[1] + b[1], a[2] + b[2]))
        best = _evaluate_vertex(p, particle_count, midpoint, cells, cell, first, best)
        _copy_vertex(cells, cell, first, pending_count, second)
        pending_count += 1
    return best


@compile_inline
def _get_vector(cells: Float64Array, cell: int, vertex: int, field: int) -> Vector3:
    return (
        cells[cell, vertex, field, 0],
        cells[cell, vertex, field, 1],
        cells[cell, vertex, field, 2],
    )


@compile_inline
def _copy_vertex(
    cells: Float64Array, cell: int, vertex: int, target_cell: int, target_vertex: int
) -> None:
    for field in range(2):
        for axis in range(3):
            cells[target_cell, target_vertex, field, axis] = cells[cell, vertex, field, axis]


@compile_inline
def _evaluate_vertex(
    p: Float64Array,
    particle_count: int,
    direction: Vector3,
    cells: Float64Array,
    cell: int,
    vertex: int,
    best: Vector3,
) -> Vector3:
    """Store `direction` and its signed sum P at `vertex`; return the longer of P and `best`."""
    sum_x = sum_y = sum_z = simd.splat(0.0)
    for i in range(0, particle_count, LANES_64):
        x, y, z = simd.load(p, (0, i)), simd.load(p, (1, i)), simd.load(p, (2, i))
        projection = x * direction[0] + y * direction[1] + z * direction[2]
        sign = simd.where(projection > 0, simd.splat(1.0), -1.0)
        sum_x, sum_y, sum_z = sum_x + sign * x, sum_y + sign * y, sum_z + sign * z
    signed_sum = simd.total(sum_x), simd.total(sum_y), simd.total(sum_z)
    for axis in range(3):
        cells[cell, vertex, _DIRECTION, axis] = direction[axis]
        cells[cell, vertex, _SIGNED_SUM, axis] = signed_sum[axis]
    return signed_sum if compute_dot(signed_sum, signed_sum) > compute_dot(best, best) else best


@compile_inline
def _find_longest_edge(cells: Float64Array, cell: int, vertex_count: int) -> tuple[int, int, float]:
    """The two vertex indices and the squared length of the longest edge of `cell`."""
    longest = (0, 1, 0.0)
    for second in range(1, vertex_count):
        for first in range(second):
            a, b = (
                _get_vector(cells, cell, first, _DIRECTION),
                _get_vector(cells, cell, second, _DIRECTION),
            )
            edge = (a[0] - b[0], a[1] - b[1], a[2] - b[2])
            longest = (
                (first, second, compute_dot(edge, edge))
                if compute_dot(edge, edge) > longest[2]
                else longest
            )
    return longest


@compile_inline
def _is_prunable(
    cells: Float64Array, cell: int, vertex_count: int, edge_squared: float, best: Vector3
) -> bool:
    """Whether `cell` cannot contain a direction with a longer signed sum than `best`."""
    max_value, is_linear = 0.0, True
    for vertex in range(vertex_count):
        signed_sum = _get_vector(cells, cell, vertex, _SIGNED_SUM)
        max_value = max(
            max_value, compute_dot(signed_sum, _get_vector(cells, cell, vertex, _DIRECTION))
        )
        is_linear &= signed_sum == _get_vector(cells, cell, 0, _SIGNED_SUM)
    return (
        is_linear
        or edge_squared < _TIE_TOLERANCE
        or max_value * max_value <= compute_dot(best, best) * (1 - edge_squared / 3)
    )
