"""The elementary functions against NumPy's."""

import numpy as np

from jetanneal.kernels import math_float32, math_float64, simd
from jetanneal.kernels.decorators import compile_kernel
from jetanneal.kernels.kinematics import wrap_phi_simd

VALUE_COUNT = 32_000


@compile_kernel
def apply_float32_functions(exponents, positives):
    output = np.empty((2, len(exponents)), np.float32)
    for i in range(0, len(exponents), simd.LANES_32):
        simd.store(output, (0, i), math_float32.exp2(simd.load(exponents, i)))
        simd.store(output, (1, i), math_float32.log(simd.load(positives, i)))
    return output


def test_float32_functions_are_accurate_to_rounding():
    rng = np.random.default_rng(0)
    exponents = rng.uniform(-60, 60, VALUE_COUNT).astype(np.float32)
    positives = (10 ** rng.uniform(-30, 30, VALUE_COUNT)).astype(np.float32)
    powers, logarithms = apply_float32_functions(exponents, positives)
    expected = np.where(exponents > math_float32.MIN_EXPONENT, np.exp2(exponents, dtype=float), 0)
    np.testing.assert_allclose(powers, expected, rtol=3e-7)
    np.testing.assert_allclose(logarithms, np.log(positives, dtype=float), rtol=2e-7, atol=2e-7)


@compile_kernel
def apply_float64_functions(x, y):
    output = np.empty((7, len(x)))
    for i in range(0, len(x), simd.LANES_64):
        a, b = simd.load(x, i), simd.load(y, i)
        cos, sin = math_float64.compute_cos_sin(a)
        cosh, sinh = math_float64.compute_cosh_sinh(a)
        angle = math_float64.compute_atan2(a, b)
        logarithm = math_float64.compute_half_log_ratio(a * a, b * b)
        for row, values in enumerate((cos, sin, cosh, sinh, angle, logarithm, wrap_phi_simd(a))):
            simd.store(output, (row, i), values)
    return output


def test_float64_functions_are_accurate_to_rounding():
    x, y = np.random.default_rng(1).uniform(-20, 20, (2, VALUE_COUNT))
    expected = [np.cos(x), np.sin(x), np.cosh(x), np.sinh(x), np.arctan2(x, y)]
    expected += [np.log(abs(x / y)), np.angle(np.exp(1j * x))]
    np.testing.assert_allclose(apply_float64_functions(x, y), expected, rtol=5e-15, atol=5e-15)
