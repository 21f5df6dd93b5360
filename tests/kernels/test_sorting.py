import numpy as np
import pytest

from jetanneal.kernels.decorators import compile_kernel
from jetanneal.kernels.sorting import (
    BinIndex,
    compute_bin,
    compute_sort_indices,
    get_index_range,
    sort_by_bin,
)

EACH_SIZE = pytest.mark.parametrize("size", [0, 1, 2, 255, 256, 257, 1500])


@compile_kernel
def run_sorts(keys, bins, bin_count):
    return compute_sort_indices(keys), sort_by_bin(bins, bin_count)


@EACH_SIZE
def test_sorts_equal_a_stable_argsort(size):
    bins = np.random.default_rng(size).integers(-1, 40, size, np.int32)
    key_order, (bin_order, offsets) = run_sorts(bins.astype(float), bins, 40)
    expected = np.argsort(bins, kind="stable")
    assert key_order.tolist() == expected.tolist()
    assert bin_order.tolist() == expected[bins[expected] >= 0].tolist()
    assert offsets.tolist() == np.searchsorted(bins[bin_order], np.arange(41)).tolist()


@compile_kernel
def find_candidates(values, centre, radius):
    bins = np.empty(len(values), np.int32)
    for i in range(len(values)):
        bins[i] = compute_bin(values[i], -2.0, 5.0, 20)
    order, offsets = sort_by_bin(bins, 20)
    start, stop = get_index_range(BinIndex(offsets, -2.0, 5.0), centre, radius)
    return order[start:stop]


@pytest.mark.parametrize("centre", [-9.0, -2.1, 0.03, 1.99, 9.0])
def test_index_range_includes_every_value_within_the_radius(centre):
    values = np.random.default_rng(0).normal(0, 3, 1000)
    candidates = find_candidates(values, centre, 0.5)
    assert set(np.flatnonzero(abs(values - centre) <= 0.5)) <= set(candidates)
    assert np.all(abs(values[candidates].clip(-2, 2) - np.clip(centre, -2, 2)) <= 0.7)
