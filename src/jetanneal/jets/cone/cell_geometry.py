"""Square cells of the (y, phi) cylinder. A cell at depth 0 spans 2 pi, and each has 16 children."""

from typing import Any

import numpy as np

from jetanneal.array_types import Float64Array
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline
from jetanneal.kernels.kinematics import TWO_PI

_DIVISIONS = 4
CHILD_COUNT = _DIVISIONS**2
# The cells at this depth are 4e-10 wide.
MAX_DEPTH = 17
# Cells are widened by this, so that rounding cannot lose an axis on an edge. It may be found twice.
CELL_MARGIN = 1e-12

# The lower corner of a cell as y, phi, e^2y, cos phi and sin phi; scalars or vectors.
type Corner = tuple[Any, Any, Any, Any, Any]


def _build_corner(y: Any, phi: Any) -> Corner:
    return y, phi, np.exp(2 * y), np.cos(phi), np.sin(phi)


CELL_SIZES = TWO_PI / _DIVISIONS ** np.arange(MAX_DEPTH + 1.0)
_LOWER_EDGE_OFFSET = _build_corner(-CELL_MARGIN, -CELL_MARGIN)
# Indexed by depth, then by the component of a corner, then by child.
_UPPER_EDGE_OFFSETS = np.stack(_build_corner(*[CELL_SIZES + CELL_MARGIN] * 2), axis=1)
_CHILD_OFFSETS = np.array(
    [
        _build_corner(*size * np.array(np.divmod(range(CHILD_COUNT), _DIVISIONS)))
        for size in CELL_SIZES
    ]
)


@compile_inline
def compute_child_corner(parent: Corner, depth: int, child: int) -> Corner:
    """The corner of one child, at `depth`, of the cell at `parent`."""
    return _add_corners(parent, _get_table_corner(_CHILD_OFFSETS[depth, :, child]))


@compile_inline
def compute_child_corners(parent: Corner, depth: int, first_child: int) -> Corner:
    """As `compute_child_corner`, for a vector of children."""
    offsets = (
        simd.load(_CHILD_OFFSETS, (depth, 0, first_child)),
        simd.load(_CHILD_OFFSETS, (depth, 1, first_child)),
        simd.load(_CHILD_OFFSETS, (depth, 2, first_child)),
        simd.load(_CHILD_OFFSETS, (depth, 3, first_child)),
        simd.load(_CHILD_OFFSETS, (depth, 4, first_child)),
    )
    return _add_corners(parent, offsets)


@compile_inline
def compute_edges(corner: Corner, depth: int) -> tuple[Corner, Corner]:
    """The lower and upper corners of the cell at `corner`, widened by `CELL_MARGIN`."""
    upper_offset = _get_table_corner(_UPPER_EDGE_OFFSETS[depth])
    return _add_corners(corner, _LOWER_EDGE_OFFSET), _add_corners(corner, upper_offset)


@compile_inline
def compute_edge_terms(edges: tuple[Corner, Corner], p: Any) -> Any:
    """Four linear functions of `p`, which are all positive if it points between `edges`."""
    (lower, upper), (plus, minus, px, py) = edges, p
    return (
        plus - lower[2] * minus,
        upper[2] * minus - plus,
        py * lower[3] - px * lower[4],
        px * upper[4] - py * upper[3],
    )


@compile_inline
def _add_corners(a: Corner, b: Corner) -> Corner:
    return (
        a[0] + b[0],
        a[1] + b[1],
        a[2] * b[2],
        a[3] * b[3] - a[4] * b[4],
        a[4] * b[3] + a[3] * b[4],
    )


@compile_inline
def _get_table_corner(values: Float64Array) -> Corner:
    return values[0], values[1], values[2], values[3], values[4]
