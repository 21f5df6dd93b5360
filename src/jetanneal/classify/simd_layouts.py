"""Zero-padded memory layouts of points for SIMD kernels."""

from typing import Any

import numpy as np

from jetanneal.array_types import Float32Array
from jetanneal.kernels import simd


def pad_to_lanes(values: Float32Array) -> Float32Array:
    """Copy `values`, with the last axis padded to a multiple of `BLOCK_LANES_32`."""
    *leading_shape, size = values.shape
    padded = np.zeros((*leading_shape, size + -size % simd.BLOCK_LANES_32), np.float32)
    padded[..., :size] = values
    return padded


def transpose_to_blocks(points: Float32Array, block_size: int, dtype: type) -> Any:
    """Copy `points` of shape (point, axis) to shape (block, axis, `block_size`)."""
    padded: Any = np.zeros((len(points) + -len(points) % block_size, points.shape[1]), dtype)
    padded[: len(points)] = points
    return padded.reshape(-1, block_size, points.shape[1]).transpose(0, 2, 1).copy()
