"""The block-sparse conjugate gradient solver, compared with a dense float64 solve."""

import itertools

import numba
import numpy as np
import pytest

from jetanneal.jets.annealing.conjugate_gradient import BlockMatrix, solve_conjugate_gradient
from jetanneal.kernels.simd import BLOCK_LANES_32


@numba.njit
def call_solver(matrix, right_hand_side, tolerance):
    return solve_conjugate_gradient(matrix, right_hand_side, tolerance, 100)


def build_system(block_count, density, seed=0):
    """A positive definite matrix, the pairs of its nonzero off-diagonal blocks, and a vector."""
    rng = np.random.default_rng(seed)
    pairs = [p for p in itertools.combinations(range(block_count), 2) if rng.random() < density]
    matrix = np.eye(3 * block_count)
    for block_indices in [*pairs, *zip(range(block_count))]:
        rows = (3 * np.array(block_indices)[:, None] + np.arange(3)).ravel()
        jacobian = rng.normal(size=(3, len(rows)))
        matrix[np.ix_(rows, rows)] += jacobian.T @ jacobian
    return matrix, np.array(pairs, np.int64).reshape(-1, 2), rng.normal(size=len(matrix))


def solve_dense_system(matrix, pairs, vector, tolerance=1e-6):
    """Convert to the solver's padded float32 layout, solve, and remove the padding."""
    block_count = len(vector) // 3
    blocks = np.zeros((block_count, block_count, 4, 4), np.float32)
    blocks[..., :3, :3] = matrix.reshape(block_count, 3, block_count, 3).swapaxes(1, 2)
    blocks = blocks.reshape(block_count, block_count, BLOCK_LANES_32)
    indices = np.arange(block_count)
    quads = np.zeros((block_count + -block_count % 4, 4), np.float32)
    quads[:block_count, :3] = vector.reshape(-1, 3)
    sparse = BlockMatrix(blocks[indices, indices], pairs, blocks[pairs[:, 0], pairs[:, 1]])
    solution = call_solver(sparse, quads.reshape(1, -1), tolerance)[0]
    return solution.reshape(-1, 4)[:block_count, :3].ravel()


@pytest.mark.parametrize("block_count", [1, 2, 3, 4, 5, 17, 60])
@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_solution_equals_numpy_solve(block_count, density):
    matrix, pairs, vector = build_system(block_count, density)
    expected = np.linalg.solve(matrix, vector)
    solution = solve_dense_system(matrix, pairs, vector)
    np.testing.assert_allclose(solution, expected, atol=2e-5 * abs(expected).max())


def test_solution_is_accurate_for_weights_spanning_eight_decades():
    matrix, pairs, vector = build_system(20, 0.2)
    scale = np.repeat(np.geomspace(1, 1e-4, 20), 3)
    matrix, vector = matrix * np.outer(scale, scale), vector * scale
    expected = np.linalg.solve(matrix, vector)
    solution = solve_dense_system(matrix, pairs, vector)
    np.testing.assert_allclose(solution * scale, expected * scale, atol=1e-5)


@pytest.mark.parametrize("tolerance", [0.03, 3e-3])
def test_preconditioned_residual_is_within_tolerance(tolerance):
    matrix, pairs, vector = build_system(30, 0.2)
    residual = vector - matrix @ solve_dense_system(matrix, pairs, vector, tolerance)
    preconditioner = np.linalg.inv(matrix * np.kron(np.eye(30), np.ones((3, 3))))
    assert residual @ preconditioner @ residual <= tolerance**2 * vector @ preconditioner @ vector


def test_zero_right_hand_side_gives_zero_solution():
    matrix, pairs, vector = build_system(6, 0.5)
    assert not solve_dense_system(matrix, pairs, 0 * vector).any()
