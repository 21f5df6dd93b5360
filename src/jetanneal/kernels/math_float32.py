"""exp and log on float32 vectors, accurate to about 2e-7. Numba does not vectorise its own."""

import math

from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline
from jetanneal.kernels.simd import Vector

# Powers below 2^-40 are flushed to 0, so that their products are not slow denormals.
MIN_EXPONENT = -40.0
# Adding this rounds a float32 to an integer and leaves that integer in its lowest bits.
_INTEGER_BIAS = 1.5 * 2**23
_MANTISSA_BITS = 23
_SQRT_HALF_BITS = 0x3F3504F3


@compile_inline
def exp2(x: Vector) -> Vector:
    """2^x = 2^n 2^f, with a Chebyshev fit for |f| <= 1/2."""
    n = simd.rint(x)
    f = x - n
    # Estrin's scheme: the callers are limited by latency.
    f2 = f * f
    high = (0.24022349 + f * 0.0555038101) + f2 * (0.00966636862 + f * 0.00133813065)
    series = (1 + f * 0.693147181) + f2 * high
    power = simd.reinterpret(series) + (simd.reinterpret(n + _INTEGER_BIAS) << _MANTISSA_BITS)
    return simd.where(x > MIN_EXPONENT, simd.reinterpret(power), 0)


@compile_inline
def log(x: Vector) -> Vector:
    """ln x = n ln 2 + 2 atanh((m - 1) / (m + 1)), for normal x = 2^n m with m near 1."""
    n = (simd.reinterpret(x) - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    m = simd.reinterpret(simd.reinterpret(x) - (n << _MANTISSA_BITS))
    exponent = simd.reinterpret(n + simd.reinterpret(x * 0 + _INTEGER_BIAS)) - _INTEGER_BIAS
    t = (m - 1) / (m + 1)
    t2 = t * t
    return exponent * math.log(2) + t * (2 + t2 * (2 / 3 + t2 * (2 / 5 + t2 * (2 / 7))))
