"""Ghosts sorted into cells, so that those near a point lie in a few contiguous ranges."""

import math
from typing import NamedTuple

import numpy as np

from jetanneal.array_types import Float64Array, Int32Array
from jetanneal.ghosts.grid import MAX_RAPIDITY, PHI, RAPIDITY
from jetanneal.kernels.decorators import compile_inline, compile_kernel
from jetanneal.kernels.kinematics import TWO_PI
from jetanneal.kernels.simd import LANES_64
from jetanneal.kernels.sorting import compute_bin, sort_by_bin

# In mean ghost spacings. Tall rows give fewer and longer vector loops.
_ROW_HEIGHT, _COLUMN_WIDTH = 3.0, 0.5


class GhostIndex(NamedTuple):
    """Rows divide the rapidity, and columns the azimuth. The outermost rows extend to infinity."""

    start: int
    end: int
    positions: Float64Array
    """The rows RAPIDITY and PHI of the sorted ghosts, padded by one vector."""
    order: Int32Array
    """The original index of each sorted ghost."""
    cell_offsets: Int32Array
    row_count: int
    column_count: int
    min_rapidity: float
    rows_per_unit: float


@compile_kernel
def build_ghost_index(coordinates: Float64Array, start: int, end: int) -> GhostIndex:
    """Index the ghosts in columns `start` to `end` of `coordinates`."""
    rapidities, phis = coordinates[RAPIDITY, start:end], coordinates[PHI, start:end]
    ghost_count, half_length = end - start, 0.1
    for i in range(ghost_count):
        half_length = max(half_length, min(abs(rapidities[i]), MAX_RAPIDITY))
    spacing = math.sqrt(2 * half_length * TWO_PI / max(ghost_count, 1))
    row_count = int(2 * half_length / (_ROW_HEIGHT * spacing)) + 1
    column_count = int(TWO_PI / (_COLUMN_WIDTH * spacing)) + 1
    rows_per_unit, cells = row_count / (2 * half_length), np.empty(ghost_count, np.int32)
    for i in range(ghost_count):
        row = compute_bin(rapidities[i], -half_length, rows_per_unit, row_count)
        cells[i] = row * column_count + compute_bin(
            phis[i], 0.0, column_count / TWO_PI, column_count
        )
    order, cell_offsets = sort_by_bin(cells, row_count * column_count)
    positions = np.zeros((2, ghost_count + LANES_64))
    for i in range(ghost_count):
        index = np.uint32(order[i])
        positions[RAPIDITY, i], positions[PHI, i] = rapidities[index], phis[index]
    return GhostIndex(
        start,
        end,
        positions,
        order,
        cell_offsets,
        row_count,
        column_count,
        -half_length,
        rows_per_unit,
    )


@compile_inline
def compute_row(index: GhostIndex, rapidity: float) -> int:
    return compute_bin(rapidity, index.min_rapidity, index.rows_per_unit, index.row_count)


@compile_inline
def compute_column(index: GhostIndex, phi: float) -> int:
    """The first or last column for a `phi` outside [0, 2 pi]."""
    return compute_bin(phi, 0.0, index.column_count * (1 / TWO_PI), index.column_count)
