"""A tournament tree: the minimum of many distances, under updates of one distance at a time.

The tree is an array with the root at index 1, the children of node i at 2i and 2i + 1, and the
leaves from `leaf_count` on. A key is a distance whose lowest mantissa bits are replaced by its leaf
index, so that a comparison is one branch-free instruction. Distances that are equal in the other
bits (to 2e-13 for 1,000 leaves) are ordered by leaf index.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from jetanneal.array_types import Float64Array
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline

EMPTY_KEY = math.inf
# Only normal, finite floats are guaranteed to preserve their lowest bits.
_MIN_DISTANCE, _MAX_DISTANCE = 1e-307, 1e308


@compile_inline
def compute_leaf_count(item_count: int) -> int:
    """`item_count` rounded up to a power of two, so that all leaves have the same depth."""
    leaf_count = 1
    while leaf_count < item_count:
        leaf_count *= 2
    return leaf_count


@compile_inline
def pack_priority_key(leaf_count: int, leaf_index: int, distance: float) -> float:
    clamped = _select_min(distance if distance > _MIN_DISTANCE else _MIN_DISTANCE, _MAX_DISTANCE)
    bits = np.float64(clamped).view(np.int64) & -leaf_count | leaf_index
    return float(np.int64(bits).view(np.float64))


@compile_inline
def build_tree(tree: Float64Array, leaf_count: int, item_count: int) -> None:
    """Compute the inner nodes from the keys in the first `item_count` leaves."""
    for leaf_index in range(item_count, leaf_count):
        tree[leaf_count + leaf_index] = EMPTY_KEY
    for node in range(leaf_count - 1, 0, -1):
        tree[node] = _select_min(tree[2 * node], tree[2 * node + 1])


@compile_inline
def update_key(tree: Float64Array, leaf_count: int, leaf_index: int, key: float) -> int:
    """Set the key of leaf `leaf_index`, recompute its ancestors, and return `get_min_index`.

    The minimum of the other leaves does not depend on `key`, and a predicted branch selects
    the result, so the CPU can start the caller's next step while it is still computing `key`.
    """
    one, node = np.uint64(1), np.uint64(leaf_count + leaf_index)
    tree[node], min_other_key = key, EMPTY_KEY
    while node > one:
        min_other_key = _select_min(min_other_key, tree[node ^ one])
        node >>= one
        tree[node] = _select_min(key, min_other_key)
    if key < min_other_key:
        _prevent_branch_elimination()
        return int(np.int64(leaf_index))
    return unpack_leaf_index(min_other_key, leaf_count)


@compile_inline
def get_min_index(tree: Float64Array, leaf_count: int) -> int:
    return unpack_leaf_index(tree[1], leaf_count)


@compile_inline
def get_subtree_min_index(
    tree: Float64Array, leaf_count: int, leaf_index: int, subtree_count: int
) -> int:
    """As `get_min_index`, in the one of `subtree_count` equal subtrees that has `leaf_index`.

    The result is 0 if that subtree is empty.
    """
    node = (leaf_count + leaf_index) * subtree_count >> simd.first_bit(leaf_count)
    return unpack_leaf_index(tree[node], leaf_count)


@compile_inline
def unpack_leaf_index(key: float, leaf_count: int) -> int:
    return int(np.float64(key).view(np.int64) & (leaf_count - 1))


@compile_inline
def _select_min(a: float, b: float) -> float:
    """One instruction, unlike `min`, which also handles NaN."""
    return a if a < b else b


@intrinsic
def _prevent_branch_elimination(_typing: Any) -> Any:
    """No instruction, but a side effect, so that LLVM cannot replace a branch by a select."""

    def emit_code(_context: Any, builder: Any, _signature: Any, _values: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return types.void(), emit_code
