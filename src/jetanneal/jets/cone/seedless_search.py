"""Find every stable cone, by branch and bound over the position of its axis.

For an axis anywhere in a square cell of the (y, phi) cylinder, each particle is inside the cone,
outside it, or *undecided*. That a sum of light-cone momenta points into the cell is four linear
inequalities, one for each edge. The inside particles and the undecided ones with a positive term
give the maximum of each; unless all four are positive, the cell holds no stable axis. Any other
cell is divided, until so few particles are undecided that all their subsets can be tested.

Sums are built by addition only, so a cone of ghosts is as accurate as a cone of hard particles.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array
from jetanneal.jets.cone.binned_particles import BinnedParticles, compute_axis_distance
from jetanneal.jets.cone.cell_geometry import (
    CELL_MARGIN,
    CELL_SIZES,
    CHILD_COUNT,
    MAX_DEPTH,
    Corner,
    compute_child_corner,
    compute_child_corners,
    compute_edge_terms,
    compute_edges,
)
from jetanneal.jets.cone.light_cone import compute_momentum_axis, get_momentum
from jetanneal.kernels import simd
from jetanneal.kernels.buffers import cast_unsigned, ensure_capacity
from jetanneal.kernels.cancellation import CancellationFlag, is_cancelled
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine
from jetanneal.kernels.kinematics import TWO_PI, FourMomentum, add_momenta, broadcast_momentum
from jetanneal.kernels.simd import LANES_64

_MAX_UNDECIDED = 4
_SUBSET_COUNT = 2**_MAX_UNDECIDED
# 1 if the particle of this row belongs to the subset of this column.
_SUBSET_MEMBERSHIPS = (np.arange(_SUBSET_COUNT) >> np.arange(_MAX_UNDECIDED)[:, None] & 1) * 1.0

_CORNER_FIELDS = ("y", "phi", "exp_2y", "cos_phi", "sin_phi")
# The sum of the inside particles' light-cone momenta.
_SUM_FIELDS = ("plus", "minus", "px", "py")
_CELL_DTYPE = np.dtype(
    [
        *[(name, "f8") for name in (*_CORNER_FIELDS, *_SUM_FIELDS)],
        ("undecided_count", "i8"),
        ("pending_children", "i8"),
    ]
)


class ConeSearch(NamedTuple):
    """The input, then the state of a depth-first search, with a row for each depth."""

    particles: BinnedParticles
    momenta: Float64Array
    """Light-cone momenta. A particle is ignored if its first component or its scale is 0."""
    radius: float
    cells: Any
    undecided_indices: Int32Array
    child_masks: Int32Array
    """For each undecided particle, a bit for each child in which it is inside, then undecided."""


@compile_allocating
def allocate_search(particles: BinnedParticles, momenta: Float64Array, radius: float) -> ConeSearch:
    shape = MAX_DEPTH + 1, len(momenta)
    cells = np.zeros(MAX_DEPTH + 1, _CELL_DTYPE)
    return ConeSearch(
        particles, momenta, radius, cells, np.empty(shape, np.int32), np.empty(shape, np.int32)
    )


@compile_allocating
def find_stable_axes(search: ConeSearch, cancellation_flag: CancellationFlag) -> Float64Array:
    """A row of y and phi for each stable cone. A cone may have several rows."""
    min_y, max_y = _collect_root_particles(search)
    axes, axis_count, root = np.empty((len(search.momenta) + _SUBSET_COUNT, 2)), 0, search.cells[0]
    while min_y <= max_y:
        _set_corner(root, (min_y, -math.pi, math.exp(2 * min_y), -1.0, 0.0))
        _bound_children(search, 0)
        depth = 0
        while depth >= 0 and not is_cancelled(cancellation_flag):
            axes = ensure_capacity(axes, axis_count + _SUBSET_COUNT)
            depth, axis_count = _traverse_cells(search, depth, axes, axis_count, cancellation_flag)
        min_y += TWO_PI
    return axes[:axis_count]


@compile_subroutine
def _collect_root_particles(search: ConeSearch) -> tuple[float, float]:
    """Make all particles undecided at depth 0, and return bounds on the rapidity of an axis."""
    min_y, max_y, count = math.inf, -math.inf, 0
    for i in range(len(search.momenta)):
        if search.momenta[i, 0] > 0 and search.particles.scale[i] > 0:
            min_y, max_y = min(min_y, search.particles.y[i]), max(max_y, search.particles.y[i])
            search.undecided_indices[0, count] = i
            count += 1
    search.cells[0].undecided_count = count
    # The coordinates of merged collinear particles differ slightly from those of their momentum.
    return min_y - search.radius, max_y + search.radius


@compile_subroutine
def _traverse_cells(
    search: ConeSearch,
    depth: int,
    axes: Float64Array,
    axis_count: int,
    cancellation_flag: CancellationFlag,
) -> tuple[int, int]:
    """Continue from `depth` while `axes` has capacity. Returns both new values; -1 at the end."""
    while depth >= 0 and axis_count + _SUBSET_COUNT <= len(axes):
        if search.cells[depth].pending_children == 0 or is_cancelled(cancellation_flag):
            depth -= 1
        elif _enter_next_child(search, depth) <= _MAX_UNDECIDED:
            axis_count = _test_subsets(search, depth + 1, axes, axis_count)
        else:
            depth += 1
            _bound_children(search, depth)
    return depth, axis_count


@compile_subroutine
def _bound_children(search: ConeSearch, depth: int) -> None:
    """Fill `child_masks` at `depth`, and mark as pending each child that can hold a stable axis."""
    row = cast_unsigned(depth)
    cell, half_size = search.cells[row], CELL_SIZES[row + 1] / 2
    half_width, radius_squared = half_size + 2 * CELL_MARGIN, search.radius * search.radius
    for i in range(cell.undecided_count):
        search.child_masks[row, i] = 0
    for child in range(0, CHILD_COUNT, LANES_64):
        corner = compute_child_corners(_get_corner(cell), row + 1, child)
        y, phi, edges = corner[0] + half_size, corner[1] + half_size, compute_edges(corner, row + 1)
        maxima = compute_edge_terms(edges, _get_inside_sum(cell))
        for i in range(cell.undecided_count):
            index = cast_unsigned(search.undecided_indices[row, i])
            dy = simd.absolute(y - search.particles.y[index])
            dphi = simd.absolute(phi - search.particles.phi[index])
            dphi = simd.minimum(dphi, TWO_PI - dphi)
            near_y, near_phi = simd.maximum(dy - half_width, 0), simd.maximum(dphi - half_width, 0)
            far_y, far_phi = dy + half_width, dphi + half_width
            can_be_inside = near_y * near_y + near_phi * near_phi < radius_squared
            is_inside = far_y * far_y + far_phi * far_phi < radius_squared
            terms = compute_edge_terms(edges, get_momentum(search.momenta, index))
            maxima = add_momenta(maxima, _bound_terms(terms, can_be_inside, is_inside))
            inside_bits = simd.bits(is_inside)
            undecided_bits = simd.bits(can_be_inside) ^ inside_bits
            search.child_masks[row, i] |= (inside_bits | undecided_bits << CHILD_COUNT) << child
        cell.pending_children |= _find_positive_lanes(maxima) << child


@compile_inline
def _bound_terms(terms: Any, can_be_inside: Any, is_inside: Any) -> Any:
    """The largest contribution that one particle can make to each inequality."""
    floor = simd.where(is_inside, simd.splat(-math.inf), 0.0)
    return (
        simd.where(can_be_inside, simd.maximum(terms[0], floor), 0.0),
        simd.where(can_be_inside, simd.maximum(terms[1], floor), 0.0),
        simd.where(can_be_inside, simd.maximum(terms[2], floor), 0.0),
        simd.where(can_be_inside, simd.maximum(terms[3], floor), 0.0),
    )


@compile_inline
def _enter_next_child(search: ConeSearch, depth: int) -> int:
    """Make a pending child the cell at `depth` + 1, and return its `undecided_count`."""
    row = cast_unsigned(depth)
    parent, cell = search.cells[row], search.cells[row + 1]
    child = cast_unsigned(simd.first_bit(parent.pending_children))
    parent.pending_children &= parent.pending_children - 1
    _set_corner(cell, compute_child_corner(_get_corner(parent), row + 1, child))
    (plus, minus, px, py), count = _get_inside_sum(parent), 0
    for i in range(parent.undecided_count):
        index = cast_unsigned(search.undecided_indices[row, i])
        mask, p = search.child_masks[row, i] >> child, get_momentum(search.momenta, index)
        weight = float(mask & 1)
        plus, minus = plus + weight * p[0], minus + weight * p[1]
        px, py = px + weight * p[2], py + weight * p[3]
        search.undecided_indices[row + 1, cast_unsigned(count)] = index
        count += mask >> CHILD_COUNT & 1
    cell.plus, cell.minus, cell.px, cell.py = plus, minus, px, py
    # A particle still undecided in the smallest cell is on the edge of the cone, and so outside it.
    cell.undecided_count = count = count if depth + 1 < MAX_DEPTH else 0
    return count


@compile_inline
def _test_subsets(search: ConeSearch, depth: int, axes: Float64Array, axis_count: int) -> int:
    """Append the stable axes of the cell at `depth` to `axes`, and return the new `axis_count`."""
    row = cast_unsigned(depth)
    cell, indices = search.cells[row], search.undecided_indices[row]
    edges, subset_mask = compute_edges(_get_corner(cell), row), 0
    for subset in range(0, _SUBSET_COUNT, LANES_64):
        plus, minus, px, py = broadcast_momentum(_get_inside_sum(cell))
        for i in range(cell.undecided_count):
            p = get_momentum(search.momenta, cast_unsigned(indices[i]))
            weights = simd.load(_SUBSET_MEMBERSHIPS, (i, subset))
            plus, minus = plus + weights * p[0], minus + weights * p[1]
            px, py = px + weights * p[2], py + weights * p[3]
        terms = compute_edge_terms(edges, (plus, minus, px, py))
        subset_mask |= _find_positive_lanes(terms) << subset
    subset_mask &= (1 << (1 << cell.undecided_count)) - 1
    while subset_mask:
        subset, total = simd.first_bit(subset_mask), _get_inside_sum(cell)
        subset_mask &= subset_mask - 1
        for i in range(cell.undecided_count):
            if subset >> i & 1:
                total = add_momenta(total, get_momentum(search.momenta, cast_unsigned(indices[i])))
        axis, inside_subset = compute_momentum_axis(total), 0
        for i in range(cell.undecided_count):
            distance = compute_axis_distance(search.particles, cast_unsigned(indices[i]), axis)
            inside_subset |= (distance < search.radius * search.radius) << i
        axes[axis_count, 0], axes[axis_count, 1] = axis
        axis_count += inside_subset == subset
    return axis_count


@compile_inline
def _find_positive_lanes(terms: Any) -> Any:
    """A bit for each lane in which all four `terms` are positive."""
    return simd.bits(
        simd.minimum(simd.minimum(terms[0], terms[1]), simd.minimum(terms[2], terms[3])) > 0
    )


@compile_inline
def _get_corner(cell: Any) -> Corner:
    return cell.y, cell.phi, cell.exp_2y, cell.cos_phi, cell.sin_phi


@compile_inline
def _set_corner(cell: Any, corner: Corner) -> None:
    cell.y, cell.phi, cell.exp_2y, cell.cos_phi, cell.sin_phi = corner


@compile_inline
def _get_inside_sum(cell: Any) -> FourMomentum:
    return cell.plus, cell.minus, cell.px, cell.py
