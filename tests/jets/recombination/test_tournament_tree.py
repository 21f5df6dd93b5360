"""The tournament tree against a naive argmin."""

import numpy as np
import pytest

from jetanneal.jets.recombination import tournament_tree
from jetanneal.kernels.decorators import compile_kernel

SUBTREE_COUNT = 4


@compile_kernel
def trace_min_indices(distances, updated_indices, new_distances):
    """The minimum's index in the tree, and in the updated leaf's subtree, after each update.

    A new distance of -1 removes the item. Row 0 describes the initial tree.
    """
    leaf_count = tournament_tree.compute_leaf_count(len(distances))
    tree = np.zeros(2 * leaf_count)
    for i in range(len(distances)):
        tree[leaf_count + i] = tournament_tree.pack_priority_key(leaf_count, i, distances[i])
    tournament_tree.build_tree(tree, leaf_count, len(distances))
    trace = np.zeros((len(updated_indices) + 1, 2), np.int64)
    trace[0, 0] = tournament_tree.get_min_index(tree, leaf_count)
    for i in range(len(updated_indices)):
        index = updated_indices[i]
        key = tournament_tree.pack_priority_key(leaf_count, index, new_distances[i])
        if new_distances[i] == -1:
            key = tournament_tree.EMPTY_KEY
        tournament_tree.update_key(tree, leaf_count, index, key)
        trace[i + 1, 0] = tournament_tree.get_min_index(tree, leaf_count)
        if leaf_count >= SUBTREE_COUNT:
            trace[i + 1, 1] = tournament_tree.get_subtree_min_index(
                tree, leaf_count, index, SUBTREE_COUNT
            )
    return trace


def find_min_index(distances):
    return trace_min_indices(np.array(distances), np.empty(0, np.int64), np.empty(0))[0, 0]


@pytest.mark.parametrize("item_count", [1, 2, 3, 7, 8, 9, 100, 1025])
@pytest.mark.parametrize("has_ties", [False, True])
def test_min_index_equals_argmin_after_each_update(item_count, has_ties):
    rng = np.random.default_rng(item_count)
    exponents = rng.integers(3, size=2000) if has_ties else rng.uniform(-300, 300, 2000)
    distances, new_distances = np.split(10.0**exponents, [item_count])
    new_distances[rng.random(len(new_distances)) < 0.3] = -1
    updated_indices = rng.integers(item_count, size=len(new_distances))

    trace = trace_min_indices(distances, updated_indices, new_distances)

    assert trace[0, 0] == distances.argmin()
    subtree_size = 2 ** (item_count - 1).bit_length() // SUBTREE_COUNT
    for index, distance, actual in zip(updated_indices, new_distances, trace[1:], strict=True):
        distances[index] = np.inf if distance == -1 else distance
        assert actual[0] == distances.argmin()
        if subtree_size:
            start = index - index % subtree_size
            subtree = distances[start : start + subtree_size]
            assert actual[1] == (start + subtree.argmin() if np.isfinite(subtree).any() else 0)


@pytest.mark.parametrize(
    ("distances", "expected"),
    [([1.0, 1e-300, 0.0], 2), ([1.0, 5e-324, 0.0], 1), ([np.inf, np.inf, 1e307], 2)],
)
def test_extreme_distances_preserve_the_index(distances, expected):
    assert find_min_index(distances) == expected


def test_infinite_distance_precedes_a_removed_item():
    trace = trace_min_indices(np.array([1.0, np.inf]), np.array([0]), np.array([-1.0]))
    assert trace[:, 0].tolist() == [0, 1]


@pytest.mark.parametrize(("relative_difference", "expected"), [(1e-13, 0), (3e-13, 999)])
def test_tie_tolerance_is_2e_13_among_1000_items(relative_difference, expected):
    assert find_min_index([1 + relative_difference] * 999 + [1.0]) == expected
