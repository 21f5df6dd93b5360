"""Kernels that build and traverse binary trees, in which each node splits between two poles.

A point x is nearer to pole b than to pole a if (b - a) . x > (b - a) . (a + b) / 2, so a node is a
normal and a threshold. Its children are `children[node]` and the next index; a leaf stores 0.
"""

from typing import Any

import numpy as np

from jetanneal.array_types import Float32Array, Int32Array
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import (
    compile_allocating,
    compile_inline,
    compile_kernel,
    compile_subroutine,
)

# The second pole is the farthest of this many random points, so that poles are distant but differ
# between trees.
_CANDIDATE_COUNT = 4
# Covers single-precision rounding in the triangle inequality.
_BOUND_MARGIN = 1.0001


@compile_kernel
def build_tree(
    points: Float32Array, leaf_size: int, max_depth: int, use_farthest_pair: bool, seed: int
) -> tuple[Float32Array, Float32Array, Any, Int32Array, int]:
    """Returns the normals, thresholds and children, each point's leaf index, and the node count."""
    max_node_count = 2 * len(points)
    normals = np.empty((max_node_count, points.shape[1]), np.float32)
    thresholds, children = np.empty(max_node_count, np.float32), np.empty(max_node_count, np.uint32)
    leaf_indices = np.empty(len(points), np.int32)
    order, scratch_buffer = np.empty(len(points), np.uint32), np.empty(len(points), np.uint32)
    for i in range(len(points)):
        order[i] = i
    node_count = 1
    pending = [(0, 0, len(points), 0)]
    while pending:
        node, start, stop, depth = pending.pop()
        members = order[start:stop]
        first_pole = second_pole = 0
        if len(members) > leaf_size and depth < max_depth:
            if use_farthest_pair:
                first_pole, second_pole = _find_farthest_pair(points, members)
            else:
                first_pole, second_pole, seed = _sample_distant_pair(points, members, seed)
        thresholds[node] = _compute_bisector(points, first_pole, second_pole, normals, node)
        middle = stop
        if first_pole != second_pole:
            middle = start + _partition_members(
                points, members, scratch_buffer, normals, node, thresholds[node]
            )
        if start < middle < stop:
            children[node] = node_count
            pending.append((node_count, start, middle, depth + 1))
            pending.append((node_count + 1, middle, stop, depth + 1))
            node_count += 2
        else:
            children[node] = 0
            for member in members:
                leaf_indices[member] = node
    return normals, thresholds, children, leaf_indices, node_count


@compile_kernel
def find_leaf_indices(
    points: Float32Array, normals: Float32Array, thresholds: Float32Array, children: Any
) -> Int32Array:
    """The leaf index as (tree, point). All points advance in lockstep, to hide memory latency."""
    leaf_indices = np.zeros((len(children), len(points)), np.int32)
    active_indices = np.empty(len(points), np.uint32)
    for tree in range(len(children)):
        node_indices, tree_normals = leaf_indices[tree], normals[tree]
        tree_thresholds, tree_children = thresholds[tree], children[tree]
        active_count = len(points) if tree_children[0] else 0
        for i in range(active_count):
            active_indices[i] = i
        while active_count:
            next_active_count = np.uint64(0)
            for k in range(active_count):
                i = active_indices[k]
                node = np.uint32(node_indices[i])
                node = np.uint32(
                    tree_children[node]
                    + (_compute_dot_product(points, i, tree_normals, node) > tree_thresholds[node])
                )
                node_indices[i], active_indices[next_active_count] = node, i
                next_active_count += np.uint64(tree_children[node] != 0)
            active_count = int(np.int64(next_active_count))
    return leaf_indices


@compile_inline
def _compute_dot_product(points: Float32Array, i: int, normals: Float32Array, node: Any) -> float:
    products = simd.load_block(points, (i, 0)) * simd.load_block(normals, (node, 0))
    for lane in range(simd.BLOCK_LANES_32, points.shape[1], simd.BLOCK_LANES_32):
        products += simd.load_block(points, (i, lane)) * simd.load_block(normals, (node, lane))
    return simd.total(products)


@compile_inline
def _compute_squared_distance(points: Float32Array, i: int, others: Float32Array, j: int) -> float:
    squares = simd.splat_block(np.float32(0))
    for lane in range(0, points.shape[1], simd.BLOCK_LANES_32):
        offset = simd.load_block(points, (i, lane)) - simd.load_block(others, (j, lane))
        squares += offset * offset
    return simd.total(squares)


@compile_subroutine
def _compute_bisector(
    points: Float32Array, first_pole: int, second_pole: int, normals: Float32Array, node: int
) -> float:
    """Store the normal of the plane that bisects the two poles, and return its threshold."""
    for lane in range(0, points.shape[1], simd.BLOCK_LANES_32):
        normal = simd.load_block(points, (second_pole, lane)) - simd.load_block(
            points, (first_pole, lane)
        )
        simd.store(normals, (node, lane), normal)
    return (
        _compute_dot_product(points, first_pole, normals, node)
        + _compute_dot_product(points, second_pole, normals, node)
    ) / 2


@compile_subroutine
def _partition_members(
    points: Float32Array,
    members: Any,
    scratch_buffer: Any,
    normals: Float32Array,
    node: int,
    threshold: float,
) -> int:
    """Move the `members` nearer to the first pole to the front, branch-free; return their count."""
    near_count = far_count = np.uint64(0)
    for k in range(len(members)):
        member = members[k]
        is_far = np.uint64(_compute_dot_product(points, member, normals, node) > threshold)
        members[near_count] = scratch_buffer[far_count] = member
        near_count += np.uint64(1) - is_far
        far_count += is_far
    for k in range(far_count):
        members[near_count + k] = scratch_buffer[k]
    return int(np.int64(near_count))


@compile_subroutine
def _sample_distant_pair(points: Float32Array, members: Any, seed: int) -> tuple[int, int, int]:
    """Two distant points and the next seed. Sampling continues while all candidates coincide."""
    first_pole = second_pole = -1
    max_distance = 0.0
    for draw_index in range(len(members) + _CANDIDATE_COUNT):
        # Knuth's 64-bit linear congruential generator. Its low bits have short periods.
        seed = seed * 6364136223846793005 + 1442695040888963407
        candidate = int(np.int64(members[((seed >> 33) & 0x7FFFFFFF) * len(members) >> 31]))
        if first_pole < 0:
            first_pole = second_pole = candidate
        distance = _compute_squared_distance(points, first_pole, points, candidate)
        if distance > max_distance:
            second_pole, max_distance = candidate, distance
        if draw_index >= _CANDIDATE_COUNT and max_distance > 0:
            break
    return first_pole, second_pole, seed


@compile_allocating
def _find_farthest_pair(points: Float32Array, members: Any) -> tuple[int, int]:
    """The exact farthest pair, pruned by |a - b| <= |a - centre| + |b - centre|."""
    centre = np.zeros((1, points.shape[1]), np.float32)
    for member in members:
        for axis in range(points.shape[1]):
            centre[0, axis] += points[member, axis] / len(members)
    radii = np.empty(len(members))
    max_radius_index = 0
    for k in range(len(members)):
        radii[k] = _compute_squared_distance(points, members[k], centre, 0) ** 0.5 * _BOUND_MARGIN
        if radii[k] > radii[max_radius_index]:
            max_radius_index = k
    first_pole = second_pole = 0
    max_distance = 0.0
    for offset in range(len(members)):
        k = (max_radius_index + offset) % len(members)
        if 2 * radii[k] <= max_distance:
            continue
        for other in range(len(members)):
            if radii[k] + radii[other] > max_distance:
                distance = (
                    _compute_squared_distance(points, members[k], points, members[other]) ** 0.5
                )
                if distance > max_distance:
                    first_pole, second_pole, max_distance = members[k], members[other], distance
    return first_pole, second_pole
