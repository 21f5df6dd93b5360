"""Each SIMD primitive against NumPy, in both precisions."""

import runpy

import numpy as np
import pytest

from jetanneal.kernels import simd
from jetanneal.kernels.buffers import allocate_aligned_zeros, ensure_capacity
from jetanneal.kernels.decorators import compile_kernel
from jetanneal.kernels.loops import iterate_vector_offsets
from jetanneal.kernels.shuffles import (
    repeat_first_quad,
    sum_quads,
    sum_vectors,
    transpose_quads,
)

EACH_PRECISION = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def build_operands(dtype, row_count=2):
    lane_count = simd.VECTOR_BYTES // np.dtype(dtype).itemsize
    return np.random.default_rng(0).normal(0, 3, (row_count, lane_count)).astype(dtype)


@compile_kernel
def apply_elementwise(operands, output):
    a, b = simd.load(operands, (0, 0)), simd.load(operands, (1, 0))
    simd.store(output, (0, 0), (a + 2) * b)
    simd.store(output, (1, 0), (1.5 - a) / b)
    simd.store(output, (2, 0), simd.minimum(a, b))
    simd.store(output, (3, 0), simd.maximum(a, 0.5))
    simd.store(output, (4, 0), simd.sqrt(simd.absolute(a)))
    simd.store(output, (5, 0), simd.rint(a))
    simd.store(output, (6, 0), simd.where((a < b) & (a > -1) | (b >= 3), a, 7.0))
    simd.store(output, (7, 0), simd.lane_numbers(a))
    simd.store(output, (8, 0), simd.splat(operands[0, 1]))
    simd.store(output, (9, 0), simd.reinterpret(simd.reinterpret(a) + 1))


@EACH_PRECISION
def test_elementwise_operations_equal_numpy(dtype):
    a, b = operands = build_operands(dtype)
    expected = [
        (a + 2) * b,
        (1.5 - a) / b,
        np.minimum(a, b),
        np.maximum(a, 0.5),
        np.sqrt(abs(a)),
        np.rint(a),
        np.where((a < b) & (a > -1) | (b >= 3), a, 7),
        np.arange(len(a)),
        np.full(len(a), a[1]),
        np.nextafter(a, a * np.inf),
    ]
    output = np.empty((len(expected), len(a)), dtype)
    apply_elementwise(operands, output)
    np.testing.assert_array_equal(output, expected)


@compile_kernel
def apply_reductions(values):
    vector = simd.load(values, 0)
    mask_bits = simd.bits(vector < 0)
    reductions = simd.total(vector), simd.lowest(vector), simd.highest(vector)
    return (
        reductions,
        (simd.first(vector), simd.lane(vector, 3)),
        mask_bits,
        simd.first_bit(mask_bits),
    )


@EACH_PRECISION
def test_reductions_and_masks_equal_numpy(dtype):
    values = build_operands(dtype)[0]
    reductions, lanes, mask_bits, first_bit = apply_reductions(values)
    assert reductions == pytest.approx((values.sum(), values.min(), values.max()), rel=1e-5)
    assert lanes == (values[0], values[3])
    assert mask_bits == sum(1 << int(lane) for lane in np.flatnonzero(values < 0))
    assert first_bit == np.argmax(values < 0)


@compile_kernel
def copy_vector(values, source_index, target_index):
    simd.prefetch(values, 10**9)
    simd.store(values, target_index, simd.load(values, source_index))


def test_unaligned_store_writes_exactly_one_vector():
    values = np.arange(4.0 * simd.LANES_64)
    expected = values.copy()
    expected[3 : 3 + simd.LANES_64] = values[1 : 1 + simd.LANES_64]
    copy_vector(values, 1, 3)
    np.testing.assert_array_equal(values, expected)


@compile_kernel
def apply_shuffles(operands, output):
    a, b = simd.load_block(operands, (0, 0)), simd.load_block(operands, (1, 0))
    c, d = simd.load_block(operands, (2, 0)), simd.load_block(operands, (3, 0))
    simd.store(output, (0, 0), sum_quads(a, b, c, d))
    simd.store(output, (1, 0), repeat_first_quad(a))
    simd.store(output, (2, 0), transpose_quads(a))
    simd.store(output, (3, 0), sum_vectors((a, b, c, d, b, c, d, a, d, d, c, a)))
    a, b, c = simd.load(operands, (0, 0)), simd.load(operands, (1, 0)), simd.load(operands, (2, 0))
    simd.store(output, (4, 0), sum_vectors((a, b, c, c, b, a, a, a, b, c, a, b)))


def test_shuffles_equal_numpy():
    operands = np.random.default_rng(0).normal(0, 3, (4, 16)).astype(np.float32)
    output = np.empty((5, 16), np.float32)
    apply_shuffles(operands, output)
    np.testing.assert_allclose(output[0], operands.reshape(-1, 4).sum(axis=1), atol=1e-5)
    np.testing.assert_array_equal(output[1], np.tile(operands[0, :4], 4))
    np.testing.assert_array_equal(output[2], operands[0].reshape(4, 4).T.ravel())
    block_sums = operands.sum(axis=1)[[0, 1, 2, 3, 1, 2, 3, 0, 3, 3, 2, 0]]
    vector_sums = operands[:, : simd.LANES_32].sum(axis=1)[[0, 1, 2, 2, 1, 0, 0, 0, 1, 2, 0, 1]]
    np.testing.assert_allclose(output[3], np.pad(block_sums, (0, 4)), atol=1e-5)
    np.testing.assert_allclose(output[4], np.pad(vector_sums, (0, 4)), atol=1e-5)


@pytest.mark.parametrize(
    ("features", "expected"), [("+avx2,+avx512f", 64), ("+avx2,-avx512f", 32), ("+neon", 32)]
)
def test_vector_width_follows_numba_cpu_features(features, expected, monkeypatch):
    monkeypatch.setattr("numba.config.CPU_FEATURES", features)
    assert runpy.run_path(simd.__file__)["VECTOR_BYTES"] == expected


@compile_kernel
def mark_vector_offsets(start, stop, visit_counts):
    for offset in iterate_vector_offsets(start, stop):
        visit_counts[offset] += 1


@pytest.mark.parametrize(("start", "stop"), [(0, 0), (5, 2), (0, 1), (3, 35), (16, 97)])
def test_vector_offsets_equal_range(start, stop):
    visit_counts = np.zeros(200, np.int64)
    mark_vector_offsets(start, stop, visit_counts)
    visited = np.repeat(np.arange(200), visit_counts)
    assert visited.tolist() == list(range(start, stop, simd.LANES_32))


@compile_kernel
def allocate_buffers(matrix, row_count):
    return allocate_aligned_zeros(3, 21), ensure_capacity(matrix, row_count)


def test_buffers_are_aligned_and_keep_their_content():
    matrix = np.arange(6.0).reshape(3, 2)
    zeros, resized = allocate_buffers(matrix, 5)
    assert (zeros.shape, zeros.any(), zeros.ctypes.data % simd.BLOCK_BYTES) == ((3, 21), False, 0)
    assert len(resized) >= 5
    np.testing.assert_array_equal(resized[:3], matrix)
    assert np.shares_memory(allocate_buffers(matrix, 3)[1], matrix)
