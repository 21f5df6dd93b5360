"""Elementary functions of float64 vectors, branch-free and accurate to rounding.

libm evaluates one value at a time, which would be a fifth of a clustering's time.
"""

import math

from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline
from jetanneal.kernels.simd import Vector

_MANTISSA_BITS = 52
# Adding an integer to the bits of this float adds that integer to its value.
_INTEGER_BIAS = 1.5 * 2**_MANTISSA_BITS
_TAN_PI_8 = math.tan(math.pi / 8)
# The rounding error of math.pi.
_PI_REMAINDER = math.sin(math.pi)
# The hyperbolic functions saturate here, at 5e303, so that their ratio remains 1.
_MAX_EXPONENT = 700.0
# Taylor coefficients, highest power first. At pi / 2 the next term is below 1e-19.
_EVEN_COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(22, -1, -2))
_ODD_COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(23, 0, -2))
# 1/3 + z/5 + z^2/7 + ..., interpolated at Chebyshev nodes for z from -tan^2(pi/8) to 0.041.
_ATANH_COEFFICIENTS = (
    0.3333333333333337,
    0.20000000000002977,
    0.14285714285434473,
    0.11111111099862325,
    0.0909090934459218,
    0.07692320105569538,
    0.06666716318345144,
    0.058789991385926915,
    0.05200548190640749,
    0.042666872017060896,
    0.02346138669662827,
)


@compile_inline
def compute_cos_sin(x: Vector) -> tuple[Vector, Vector]:
    """With x = n pi + r, the results are (-1)^n cos r and (-1)^n sin r."""
    n = simd.rint(x * (1 / math.pi))
    # The clip acts only where x is too large to have a fractional digit.
    r = _clip_magnitude((x - n * math.pi) - n * _PI_REMAINDER, math.pi / 2 + 1e-6)
    sign = 1 - 2 * simd.absolute(n - 2 * simd.rint(n * 0.5))
    even, odd = _evaluate_taylor_series(0.0 - r * r)
    return sign * even, sign * r * odd


@compile_inline
def compute_cosh_sinh(x: Vector) -> tuple[Vector, Vector]:
    """By the addition theorems, with x = n ln 2 + r."""
    x = _clip_magnitude(x, _MAX_EXPONENT)
    n = simd.rint(x * (1 / math.log(2)))
    r = x - n * math.log(2)
    exponent_bits = simd.reinterpret(n + _INTEGER_BIAS) << _MANTISSA_BITS
    half_bits = simd.reinterpret(simd.splat(0.5))
    half_power = simd.reinterpret(half_bits + exponent_bits)
    half_inverse = simd.reinterpret(half_bits - exponent_bits)
    cosh_n, sinh_n = half_power + half_inverse, half_power - half_inverse
    even, odd = _evaluate_taylor_series(r * r)
    return cosh_n * even + sinh_n * r * odd, sinh_n * even + cosh_n * r * odd


@compile_inline
def compute_atan2(y: Vector, x: Vector) -> Vector:
    """atan2(y, x), and 0 where both are 0."""
    abs_x, abs_y = simd.absolute(x), simd.absolute(y)
    smaller, larger = simd.minimum(abs_x, abs_y), simd.maximum(abs_x, abs_y)
    # Above pi / 8, rotate by pi / 4 into the range of the series.
    is_rotated = smaller > _TAN_PI_8 * larger
    numerator = simd.where(is_rotated, smaller - larger, smaller)
    t = numerator / simd.where(is_rotated, smaller + larger, larger)
    rotation = simd.where(is_rotated, simd.splat(math.pi / 4), 0.0)
    angle = _evaluate_atanh_series(t, 0.0 - t * t) + rotation
    angle = simd.where(abs_y > abs_x, math.pi / 2 - angle, angle)
    angle = simd.where(x < 0, math.pi - angle, angle)
    return simd.where(larger > 0, simd.where(y < 0, 0.0 - angle, angle), 0.0)


@compile_inline
def compute_half_log_ratio(a: Vector, b: Vector) -> Vector:
    """ln(a / b) / 2 = k ln(2) / 2 + atanh((a - 2^k b) / (a + 2^k b)), with 2^k b near a."""
    rounding_offset = 1 << (_MANTISSA_BITS - 1)
    k = (simd.reinterpret(a) - simd.reinterpret(b) + rounding_offset) >> _MANTISSA_BITS
    b = simd.reinterpret(simd.reinterpret(b) + (k << _MANTISSA_BITS))
    biased_k = simd.reinterpret(simd.reinterpret(simd.splat(_INTEGER_BIAS)) + k)
    s = (a - b) / (a + b)
    return _evaluate_atanh_series(s, s * s) + (biased_k - _INTEGER_BIAS) * (math.log(2) / 2)


@compile_inline
def _clip_magnitude(x: Vector, limit: float) -> Vector:
    """Clip `x` to [-limit, limit]. NaN propagates."""
    return simd.maximum(-limit, simd.minimum(limit, x))


@compile_inline
def _evaluate_taylor_series(z: Vector) -> tuple[Vector, Vector]:
    """cosh r and sinh(r) / r for z = r^2; cos r and sin(r) / r for z = -r^2."""
    even = odd = simd.splat(0.0)
    for i in range(len(_EVEN_COEFFICIENTS)):
        even, odd = even * z + _EVEN_COEFFICIENTS[i], odd * z + _ODD_COEFFICIENTS[i]
    return even, odd


@compile_inline
def _evaluate_atanh_series(t: Vector, z: Vector) -> Vector:
    """t (1 + z/3 + z^2/5 + ...): atanh(t) for z = t^2, and atan(t) for z = -t^2.

    Estrin's scheme keeps the dependency chain short.
    """
    c, z2 = _ATANH_COEFFICIENTS, z * z
    z4 = z2 * z2
    low = (c[0] + c[1] * z) + (c[2] + c[3] * z) * z2
    middle = (c[4] + c[5] * z) + (c[6] + c[7] * z) * z2
    high = (c[8] + c[9] * z) + c[10] * z2
    return t + t * z * (low + middle * z4 + high * (z4 * z4))
