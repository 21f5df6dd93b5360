"""Peano's curve in any dimension: positions on the curve, and searches among them.

Peano (1890) assigns the base-3 digits of a position t to the axes cyclically. A digit a becomes
2 - a if the preceding digits of the other axes have an odd sum. That preserves each digit's
parity, so the same rule maps a point back to t.

A position is an array of words, most significant first, each of `DIGITS_PER_WORD` digits.
"""

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array, Int64Array
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline, compile_kernel, compile_subroutine
from jetanneal.kernels.simd import Vector

# The largest digit count for which the sum of two words fits in int64.
DIGITS_PER_WORD = 39
WORD_BASE = 3**DIGITS_PER_WORD
# At least 3^6 = 729 steps along each axis.
_MIN_DIGITS_PER_AXIS = 6
# Coordinates are fixed-point fractions, so that tripling them is exact.
_FRACTION_BITS = 52
_FRACTION_MASK = (1 << _FRACTION_BITS) - 1
_BELOW_TWO = np.nextafter(2.0, 0.0)


def compute_word_count(axis_count: int) -> int:
    """The number of words that hold `_MIN_DIGITS_PER_AXIS` digits of each axis."""
    return -(-axis_count * _MIN_DIGITS_PER_AXIS // DIGITS_PER_WORD)


@compile_kernel
def compute_curve_positions(
    point_blocks: Float64Array, transforms: Float64Array, word_count: int
) -> Int64Array:
    """The positions of the points `transform @ (x, 1)`, clipped to the unit cube.

    `point_blocks` has shape (block, axis, lane). The result has shape (transform, word, point).
    """
    block_count, axis_count, lane_count = point_blocks.shape
    words = np.empty((len(transforms), word_count, block_count * lane_count), np.int64)
    states = np.empty((axis_count, lane_count), np.int64)
    for curve in range(len(transforms)):
        for block in range(block_count):
            _transform_to_fixed_point(point_blocks[block], transforms[curve], states)
            digit_sum, axis = simd.splat(np.int64(0)), 0
            for word in range(word_count):
                digits = simd.splat(np.int64(0))
                for _ in range(DIGITS_PER_WORD):
                    digit, digit_sum = _extract_next_digit(states, axis, digit_sum)
                    digits = digits * 3 + digit
                    axis = axis + 1 if axis + 1 < axis_count else 0
                simd.store(words, (curve, word, block * lane_count), digits)
    return words


@compile_inline
def _transform_to_fixed_point(
    points: Float64Array, transform: Float64Array, states: Int64Array
) -> None:
    """Store each coordinate x of the transformed `points` in fixed point: the mantissa of 1 + x."""
    for row in range(len(transform)):
        x = simd.splat(1 + transform[row, len(points)])
        for axis in range(len(points)):
            x += transform[row, axis] * simd.load(points, (axis, 0))
        x = simd.minimum(simd.maximum(x, 1.0), _BELOW_TWO)
        simd.store(states, (row, 0), simd.reinterpret(x) & _FRACTION_MASK)


@compile_inline
def _extract_next_digit(states: Int64Array, axis: int, digit_sum: Vector) -> tuple[Vector, Vector]:
    """Extract the next digit of `axis`. Returns it, and the updated `digit_sum` of all axes.

    A state holds the remaining fraction in its low bits, and the axis's digit sum in its high bits.
    """
    state = simd.load(states, (axis, 0))
    axis_digit_sum, fraction = state >> _FRACTION_BITS, state & _FRACTION_MASK
    tripled = state + fraction + fraction
    simd.store(states, (axis, 0), tripled)
    digit = (tripled >> _FRACTION_BITS) - axis_digit_sum
    return simd.where((digit_sum - axis_digit_sum) & 1 == 0, digit, 2 - digit), digit_sum + digit


def argsort_positions(words: Int64Array) -> Int64Array:
    """The indices of a stable sort of the positions `words`, of shape (word, point)."""
    order = np.argsort(words[0])
    leading_words = words[0, order]
    is_tied = np.r_[False, leading_words[1:] == leading_words[:-1], False]
    tied_indices = np.flatnonzero(is_tied[1:] | is_tied[:-1])
    order[tied_indices] = order[tied_indices][
        np.lexsort((order[tied_indices], *words[::-1, order[tied_indices]]))
    ]
    return order


def compute_midpoints(first: Int64Array, second: Int64Array) -> Int64Array:
    """floor((`first` + `second`) / 2) for multi-word positions."""
    sums = first + second
    for word in range(len(sums) - 1, 0, -1):
        sums[word - 1] += sums[word] // WORD_BASE
        sums[word] %= WORD_BASE
    for word in range(1, len(sums)):
        sums[word] += sums[word - 1] % 2 * WORD_BASE
    return sums // 2


@compile_kernel
def find_curve_intervals(words: Int64Array, starts: Int64Array, point_count: int) -> Int32Array:
    """For each curve and position, the index of the last of the sorted `starts` below it, or 0."""
    interval_indices = np.zeros((len(words), point_count), np.int32)
    for curve in range(len(words)):
        _search_sorted_positions(words[curve], starts[curve], interval_indices[curve])
    return interval_indices


@compile_subroutine
def _search_sorted_positions(
    words: Int64Array, starts: Int64Array, interval_indices: Int32Array
) -> None:
    """Binary searches for all positions in lockstep, branch-free to hide memory latency."""
    remaining = starts.shape[1]
    while remaining > 1:
        half = remaining // 2
        for i in range(len(interval_indices)):
            probe = np.uint32(interval_indices[i] + half)
            word = 0
            while starts[word, probe] == words[word, i] and word + 1 < len(words):
                word += 1
            interval_indices[i] += half * (starts[word, probe] < words[word, i])
        remaining -= half
