"""Rows of numbers without names: the `coordinates` option, and the check of its default."""

import functools
import math
from collections.abc import Collection, Sequence

from jetanneal.errors import SchemaError
from jetanneal.events.coordinates import COORDINATE_NAMES, find_coordinates
from jetanneal.events.momenta import Momenta
from jetanneal.kernels.decorators import compile_kernel, compile_subroutine

SKIPPED_COLUMN = "_"
_PDG_ID_NAMES = ("id", "pid", "pdgid", "pdg_id")
# Enough particles to establish a majority.
_SAMPLE_SIZE = 256
# Float32 rounding gives a massless particle up to 1e-6 of E^2 as its m^2.
_NEGLIGIBLE_MASS_FRACTION = 1e-4
# Reconstruction gives E slightly below |p|, but not E^2 below this fraction of p^2.
_MIN_ENERGY_FRACTION = 0.8
# Another column order fits better if it gives less than this fraction of our m^2.
_BETTER_FIT_FRACTION = 0.25
_MAX_RAPIDITY = 10.0
_COMMON_PDG_IDS = (11.0, 13.0, 22.0, 111.0, 130.0, 211.0, 310.0, 321.0, 2112.0, 2212.0)


def parse_coordinates(
    coordinates: str | Sequence[str], other_names: Collection[str] = ()
) -> tuple[str, ...]:
    """The name of each column, from a value such as "E,px,py,pz" or "pt,y,phi,_".

    Coordinates get their standard names, as "rapidity" for "y", and "id" becomes "pdg_id".

    Raises:
        SchemaError: A name is repeated, or is neither a coordinate nor in `other_names`; or the
            coordinates are incomplete.
    """
    text = coordinates if isinstance(coordinates, str) else ",".join(coordinates)
    return _parse_coordinates(text, tuple(other_names))


@functools.lru_cache
def _parse_coordinates(text: str, other_names: tuple[str, ...]) -> tuple[str, ...]:
    names = text.replace(",", " ").split()
    try:
        standard_names = {field: name for name, field in find_coordinates(names).items()}
    except SchemaError as error:
        raise SchemaError(f"coordinates={text!r} is incomplete: {error}") from None
    standard_names |= {name: "pdg_id" for name in names if name.lower() in _PDG_ID_NAMES}
    for name in names:
        is_known = name in standard_names or name in (SKIPPED_COLUMN, *other_names)
        # A misspelt energy would otherwise make the particles massless.
        if not (is_known or name.lower() in COORDINATE_NAMES):
            raise SchemaError(
                f"coordinates={text!r} has the unknown name {name!r}: write _ to skip a column"
            )
    columns = tuple(standard_names.get(name, name) for name in names)
    for name in columns:
        if name != SKIPPED_COLUMN and columns.count(name) > 1:
            raise SchemaError(f"coordinates={text!r} has {name} more than once")
    return columns


def require_cartesian_rows(momenta: Momenta) -> None:
    """Raise `SchemaError` if most rows of unnamed columns are not px, py, pz, E."""
    if (index := _find_implausible_row(momenta)) >= 0:
        values = ", ".join(f"{column[index]:g}" for column in momenta)
        raise SchemaError(
            f"unnamed columns are read as px, py, pz, E, which most rows contradict (as {values}): "
            "state their order, as in coordinates='E,px,py,pz' or coordinates='pt,eta,phi,mass'"
        )


@compile_kernel
def _find_implausible_row(momenta: Momenta) -> int:
    """The index of an implausible row if they are the majority of a sample, and otherwise -1."""
    px, py, pz, energy = momenta
    # An odd step does not keep to one slot of arrays that are padded to an even length.
    step = len(px) // _SAMPLE_SIZE | 1
    balance, example_index = 0, -1
    for i in range(0, len(px), step):
        if 0 < abs(px[i]) + abs(py[i]) + abs(pz[i]) + abs(energy[i]) < math.inf:
            if _is_implausible(px[i], py[i], pz[i], energy[i]):
                balance += 1
                example_index = i if example_index < 0 else example_index
            else:
                balance -= 1
    return example_index if balance > 0 else -1


@compile_subroutine
def _is_implausible(a: float, b: float, c: float, d: float) -> bool:
    """Whether (a, b, c, d) is far spacelike as px, py, pz, E, or fits another order better."""
    p_squared = a * a + b * b + c * c
    mass_squared = d * d - p_squared
    if abs(mass_squared) <= _NEGLIGIBLE_MASS_FRACTION * d * d:
        return False
    if d * d < _MIN_ENERGY_FRACTION * p_squared:
        return True
    if a <= 0:
        return False
    max_mass_squared = _BETTER_FIT_FRACTION * abs(mass_squared)
    if abs(a * a - b * b - c * c - d * d) < max_mass_squared:  # E, px, py, pz
        return True
    if abs(c) > 2 * math.pi:
        return False
    if abs(d * d - (a * math.cosh(b)) ** 2) < max_mass_squared:  # pt, eta, phi, E
        return True
    is_rapidity = abs(b) < _MAX_RAPIDITY and b != math.floor(b)
    return is_rapidity and mass_squared > d * d / 2 and abs(d) in _COMMON_PDG_IDS  # pt, y, phi, id
