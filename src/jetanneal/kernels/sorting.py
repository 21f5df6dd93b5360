"""Stable sorts that compile and run faster in kernels than NumPy's, and a 1-D range index."""

from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.kernels.buffers import cast_unsigned
from jetanneal.kernels.decorators import compile_allocating, compile_inline, compile_subroutine

# Up to this length, vectorised all-pairs ranking beats merging, whose branches are unpredictable.
_RUN_LENGTH = 256


@compile_allocating
def compute_sort_indices(keys: Float64Array) -> Int64Array:
    """The indices that sort `keys` in ascending order. No key may be NaN."""
    n = len(keys)
    order = np.empty(n, np.int64)
    for start in range(0, n, _RUN_LENGTH):
        _sort_run(keys[start : start + _RUN_LENGTH], start, order)
    width = _RUN_LENGTH
    while width < n:
        merged = np.empty(n, np.int64)
        for start in range(0, n, 2 * width):
            middle, end = min(start + width, n), min(start + 2 * width, n)
            _merge_runs(keys, order, start, middle, end, merged)
        order, width = merged, 2 * width
    return order


@compile_subroutine
def _sort_run(run_keys: Float64Array, start: int, order: Int64Array) -> None:
    for i in range(len(run_keys)):
        rank = 0
        for j in range(len(run_keys)):
            rank += (run_keys[j] < run_keys[i]) | ((run_keys[j] == run_keys[i]) & (j < i))
        order[start + rank] = start + i


@compile_subroutine
def _merge_runs(
    keys: Float64Array, order: Int64Array, start: int, middle: int, end: int, merged: Int64Array
) -> None:
    left, right = start, middle
    for index in range(start, end):
        if left == middle or (right < end and keys[order[right]] < keys[order[left]]):
            merged[index] = order[right]
            right += 1
        else:
            merged[index] = order[left]
            left += 1


@compile_allocating
def sort_by_bin(bins: Int32Array, bin_count: int) -> tuple[Int32Array, Int32Array]:
    """A counting sort of the indices of `bins`, without those whose bin is -1.

    Returns:
        `order` and `offsets`, where `order[offsets[b] : offsets[b + 1]]` are the items of bin b.
    """
    offsets = np.zeros(bin_count + 2, np.int32)
    for i in range(len(bins)):
        offsets[cast_unsigned(bins[i] + 2)] += 1
    offsets[1] = 0
    for b in range(bin_count):
        offsets[b + 2] += offsets[b + 1]
    order = np.empty(offsets[bin_count + 1], np.int32)
    for i in range(len(bins)):
        if bins[i] >= 0:
            cursor = cast_unsigned(bins[i] + 1)
            order[cast_unsigned(offsets[cursor])] = i
            offsets[cursor] += 1
    return order, offsets[: bin_count + 1]


class BinIndex(NamedTuple):
    """Equal bins along one coordinate, over items in the order of `sort_by_bin`."""

    offsets: Int32Array
    lower_edge: float
    bins_per_unit: float


@compile_inline
def compute_bin(value: float, lower_edge: float, bins_per_unit: float, bin_count: int) -> int:
    """The bin of `value`. The outermost bins extend to infinity."""
    return cast_unsigned(min(max((value - lower_edge) * bins_per_unit, 0.0), bin_count - 1.0))


@compile_inline
def get_index_range(index: BinIndex, centre: float, radius: float) -> tuple[int, int]:
    """A range of sorted items that includes all within `radius` of `centre`."""
    bin_count = len(index.offsets) - 1
    first_bin = compute_bin(centre - radius, index.lower_edge, index.bins_per_unit, bin_count)
    last_bin = compute_bin(centre + radius, index.lower_edge, index.bins_per_unit, bin_count)
    return index.offsets[first_bin], index.offsets[last_bin + 1]
