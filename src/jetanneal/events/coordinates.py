"""Momentum coordinates: their field names, and their conversion to px, py, pz and E."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jetanneal.array_types import Float64Array
from jetanneal.errors import SchemaError
from jetanneal.events.momenta import Momenta
from jetanneal.kernels import simd
from jetanneal.kernels.decorators import compile_inline, compile_kernel
from jetanneal.kernels.math_float64 import compute_cos_sin, compute_cosh_sinh
from jetanneal.kernels.simd import LANES_64, Vector

_ALIASES = {
    "px": ("px",),
    "py": ("py",),
    "pz": ("pz",),
    "pt": ("pt",),
    "phi": ("phi",),
    "eta": ("eta",),
    "theta": ("theta",),
    "rapidity": ("rapidity", "rap"),
    "E": ("e", "energy"),
    "mass": ("mass", "m"),
}
# The vector library's names. Beside px or pt in any other record, they are a vertex or a lifetime.
_GEOMETRIC_ALIASES = {"px": "x", "py": "y", "pz": "z", "pt": "rho", "E": "t", "mass": "tau"}
COORDINATE_NAMES = frozenset(alias for aliases in _ALIASES.values() for alias in aliases)
"""The lower-case names that always denote a momentum coordinate."""
_LONGITUDINAL = ("pz", "eta", "theta", "rapidity")
_PZ, _ETA, _RAPIDITY = map(_LONGITUDINAL.index, ("pz", "eta", "rapidity"))


def find_coordinates(fields: Collection[str], *, is_vector: bool = False) -> dict[str, str]:
    """The field that holds each coordinate of one complete set, in any letter case.

    `is_vector` says that the record is one of the vector library's, such as `Momentum4D`.

    Raises:
        SchemaError: `fields` contains no complete set.
    """
    names = {field.lower(): field for field in reversed(list(fields))}
    coordinates = {}
    if is_vector or not ("px" in names or "pt" in names):
        coordinates = {
            key: names[alias] for key, alias in _GEOMETRIC_ALIASES.items() if alias in names
        }
    elif "y" in names and "x" not in names:
        coordinates = {"rapidity": names["y"]}
    coordinates |= {
        coordinate: names[alias]
        for coordinate, aliases in _ALIASES.items()
        for alias in reversed(aliases)
        if alias in names
    }
    transverse = next(
        (pair for pair in (("px", "py"), ("pt", "phi")) if coordinates.keys() >= set(pair)), ()
    )
    longitudinal = [name for name in _LONGITUDINAL if name in coordinates][:1]
    temporal = [name for name in ("E", "mass") if name in coordinates][:1]
    if not transverse or not longitudinal:
        raise SchemaError(
            "particles need the fields px, py, pz or pt, eta (or rapidity), phi, with E or mass "
            f"unless they are massless; these have {', '.join(fields) or 'no fields'}"
        )
    return {name: coordinates[name] for name in (*transverse, *longitudinal, *temporal)}


def convert_to_cartesian(
    fields: Collection[str], read_field: Callable[[str], NDArray[Any]], *, is_vector: bool = False
) -> Momenta:
    """px, py, pz and E from any complete set of coordinates.

    No mass means massless. A negative pT gives a negative energy, which validation rejects.
    """
    coordinates = find_coordinates(fields, is_vector=is_vector)
    values = {name: read_field(field) for name, field in coordinates.items()}
    names, columns = tuple(values), list(values.values())
    if names == Momenta._fields:
        return Momenta.from_columns(*columns)
    n = len(columns[0])
    table = np.zeros((4, n + LANES_64))
    for row, column in zip(table, columns, strict=False):
        row[:n] = column
    _convert_columns(table, "pt" in values, _LONGITUDINAL.index(names[2]), "E" in values)
    return Momenta.from_columns(*table[:, :n])


@compile_kernel
def _convert_columns(
    table: Float64Array, has_pt: bool, longitudinal: int, has_energy: bool
) -> None:
    """In place, on rows in the order of `find_coordinates` that end in a vector of padding."""
    for i in range(0, table.shape[1] - LANES_64, LANES_64):
        px, py = simd.load(table, (0, i)), simd.load(table, (1, i))
        third, fourth = simd.load(table, (2, i)), simd.load(table, (3, i))
        if has_pt:
            pt, (cos, sin) = px, compute_cos_sin(py)
            px, py = pt * cos, pt * sin
        else:
            pt = simd.sqrt(px * px + py * py)
        # A negative mass stands for a negative square.
        mt_squared = pt * pt + fourth * simd.absolute(fourth)
        if longitudinal == _RAPIDITY:
            cosh, sinh = compute_cosh_sinh(third)
            pz = fourth * (sinh / cosh) if has_energy else _compute_clipped_sqrt(mt_squared) * sinh
        else:
            pz = third if longitudinal == _PZ else _compute_pz(pt, third, longitudinal)
        simd.store(table, (0, i), px)
        simd.store(table, (1, i), py)
        simd.store(table, (2, i), pz)
        energy = fourth if has_energy else _compute_clipped_sqrt(mt_squared + pz * pz)
        simd.store(table, (3, i), simd.where(pt < 0, 0.0 - simd.absolute(energy), energy))


@compile_inline
def _compute_pz(pt: Vector, angle: Vector, longitudinal: int) -> Vector:
    if longitudinal == _ETA:
        slope = compute_cosh_sinh(angle)[1]
    else:
        cos, sin = compute_cos_sin(angle)
        slope = cos / sin
    # Without pT the angle is NaN, infinite or a marker, such as Delphes' eta of 999.9.
    return simd.where(pt == 0, 0.0, pt * slope)


@compile_inline
def _compute_clipped_sqrt(square: Vector) -> Vector:
    """0 for a negative square. NaN propagates, to be reported with its event."""
    return simd.sqrt(simd.maximum(0.0, square))
