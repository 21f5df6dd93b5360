"""The role of a column, inferred from the naming conventions of generators and experiments."""

import re
from collections.abc import Collection, Iterable

from jetanneal.errors import SchemaError
from jetanneal.events.coordinates import find_coordinates

EVENT_COLUMNS = ("file", "run", "event", "weight", "other_weights", "n_particles", "skipped")
"""The bookkeeping columns of an output file, which are not input variables for a classifier."""

_ID_SUFFIX = r"[ _.-]?(id|no\.?|nr\.?|num|number|idx|index|#)"
# A structure that describes the event, such as `EventHeader.`, `GenEvtInfo.` or `Generator_`.
_HEADER = r"((gen|mc)?(event|evt)(info|header)?(aux(dyn)?)?|(gen)?info|header|generator)[._]"
_ANY_STRUCTURE = r"([\w.]+\.)?"
# The patterns of each role are in order of precedence.
_PATTERNS_BY_ROLE = {
    "file": ("file",),
    "run": (rf"({_HEADER})?run({_ID_SUFFIX})?", rf"{_ANY_STRUCTURE}run_?num(ber)?"),
    "event": (
        rf"({_HEADER})?(i_?)?(event|evt|ev)({_ID_SUFFIX})?",
        rf"{_ANY_STRUCTURE}(event|evt)_?num(ber)?",
        "entry",
    ),
    "weight": (
        r"(gen(erator)?|mc|(mc[ _]?)?event(header)?|evt)[ _.]?weight|weight_mc(_nosys)?",
        "weight",
        rf"{_HEADER}weight|{_ANY_STRUCTURE}(gen|mc|(mc)?event)_?weight",
        rf"{_ANY_STRUCTURE}mceventweights",
    ),
    "other_weights": ("other_weights",),
    "pdg_id": (r"pdg[ _]?(id|code)?", "pid", "idhep", "id"),
    "status": (r"(gen(erator)?_?)?status(_?code)?", "isthep"),
    "mask": ("mask", "(is_?)?valid"),
    "mass": ("mass", "m"),
    "cross_section": (r"(event\.)?cross_?section",),
    "cross_section_error": (r"(event\.)?cross_?section_?error",),
}


def find_column_name(column_role: str, names: Iterable[str]) -> str | None:
    """The entry of `names` that has `column_role`, matched case-insensitively."""
    patterns = [re.compile(pattern, re.IGNORECASE) for pattern in _PATTERNS_BY_ROLE[column_role]]
    names = list(names)
    return next((name for pattern in patterns for name in names if pattern.fullmatch(name)), None)


def find_column_names(column_roles: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """The column name for each of `column_roles` that occurs in `names`."""
    return {role: name for role in column_roles if (name := find_column_name(role, names))}


def match_column_name(option_name: str, requested_name: str, names: Collection[str]) -> str:
    """The entry of `names` for `requested_name`, in any case, with or without a collection prefix.

    Raises:
        SchemaError: No entry matches. The message names the option `option_name`.
    """
    if requested_name in names:
        return requested_name
    lower_case = requested_name.lower()
    matches = [
        name
        for name in names
        if lower_case == name.lower()
        or lower_case.endswith((f"_{name.lower()}", f".{name.lower()}"))
    ]
    if not matches:
        choices = f"one of {', '.join(names)}" if names else "a column of the file"
        raise SchemaError(f"{option_name}= must be {choices}, not {requested_name!r}")
    return max(matches, key=len)


def find_momentum_columns(names: Collection[str]) -> dict[str, str]:
    """The column name for each momentum coordinate. Without pT, a tower's ET is used for it.

    Raises:
        SchemaError: `names` has no complete set of coordinates.
    """
    has_pt = any(name.lower() == "pt" for name in names)
    original_names = {"pt" if name.lower() == "et" and not has_pt else name: name for name in names}
    try:
        coordinates = find_coordinates(original_names)
    except ValueError as error:
        raise SchemaError(str(error)) from None
    return {coordinate: original_names[name] for coordinate, name in coordinates.items()}


def has_momentum_columns(names: Collection[str]) -> bool:
    """Whether `names` define a momentum. Without an energy or mass, x, y, z are a position."""
    try:
        columns = find_momentum_columns(names)
    except SchemaError:
        return False
    is_position = columns.get("px", "").lower() == "x" and not columns.keys() & {"E", "mass"}
    return not is_position
