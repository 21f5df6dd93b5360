"""Pythia settings: conversion to lines, and the validation that Pythia itself omits."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

type Settings = Mapping[str, Any] | Iterable[str] | str

_SETTING_PATTERN = re.compile(r"\s*([A-Za-z\d][^\s=]*)[\s=]+([^!#\n]*?)\s*([!#].*)?")
_COMMENT_PATTERN = re.compile(r"\s*([!#].*)?")
_BOOLEAN = r"on|off|true|false|yes|no|ok|1|0"
_INTEGER = r"[+-]?\d+"
_FLOAT = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"
_DECAY_MODE = r"on|off|true|false|yes|no|ok|[0-3]"
# A particle code, and optionally the index of one of its decay channels.
_PARTICLE_PREFIX = r"-?\d+:(\d+:)?"
_PARTICLE_VALUE_PATTERNS = {
    "m0|mWidth|mMin|mMax|tau0|bRatio|rescaleBR": _FLOAT,
    "mayDecay|isResonance|isVisible|doForceWidth|doExternalDecay|tauCalc": _BOOLEAN,
    "spinType|chargeType|colType|meMode": _INTEGER,
    "onMode": _DECAY_MODE,
}
_CODE_LIST_NAME = _PARTICLE_PREFIX + r"((on|off|onPos|onNeg)If(Any|All|Match)|products)"
_CHANNEL_NAME = _PARTICLE_PREFIX + r"(one|add)Channel"
# onMode, bRatio, meMode and the codes of the products.
_CHANNEL_VALUE = rf"({_DECAY_MODE}) {_FLOAT} {_INTEGER}( {_INTEGER})+"
_PILEUP_NAME = rf"({_PARTICLE_PREFIX}|(Beams|ParticleDecays|TauDecays|HadronLevel):).*"
# The value of Beams:frameType under which Pythia reads each group of beam settings.
_FRAME_TYPES = {"Beams:e[AB]": 2, "Beams:p[xyz][AB]": 3}


def convert_to_lines(settings: Settings) -> list[str]:
    if isinstance(settings, Mapping):
        return [f"{name} = {_format_value(value)}" for name, value in settings.items()]
    blocks = [settings] if isinstance(settings, str) else settings
    return [line for block in blocks for line in block.splitlines()]


def normalise_line(line: str, database: Any) -> str | None:
    """`line` in the syntax that Pythia reads as meant, or None if its value has the wrong type.

    Pythia itself parses "maybe" as off, "13,6" as 13 and the list "1,2" as 1, and ignores a line
    that starts with punctuation. `database` is its `Settings` object.

    Raises:
        ValueError: `line` sets the random seed.
    """
    match = _SETTING_PATTERN.fullmatch(line)
    if match is None:
        return line if _COMMENT_PATTERN.fullmatch(line) else None
    name, value = match[1], match[2]
    if _is_match("Random:(seed|setSeed)", name):
        raise ValueError(f"settings must not contain {line!r}: pass the random seed as seed=")
    if _is_match(_CODE_LIST_NAME, name):
        codes = _split_list(value, _INTEGER)
        return None if codes is None else f"{name} = {' '.join(codes)}"
    if _is_match(_CHANNEL_NAME, name):
        channel = " ".join(_split_list(value, ".+") or ())
        return f"{name} = {channel}" if _is_match(_CHANNEL_VALUE, channel) else None
    for is_vector, item_pattern in (
        (database.isFVec, _BOOLEAN),
        (database.isMVec, _INTEGER),
        (database.isPVec, _FLOAT),
    ):
        if is_vector(name):
            operator = "+=" if value.startswith("+=") else "="
            items = _split_list(value.removeprefix("+="), item_pattern)
            return None if items is None else f"{name} {operator} {{{','.join(items)}}}"
    return line if _is_match(_find_value_pattern(name, database), value) else None


def require_effective_settings(lines: Iterable[str], database: Any) -> None:
    """Raise `ValueError` if `database` would give empty events, or ignores a beam in `lines`."""
    for name in ("ProcessLevel:all", "PartonLevel:all"):
        if not database.flag(name):
            raise ValueError(
                f"the setting {name} = off leaves events without particles: for bare partons, "
                "turn off PartonLevel:ISR, PartonLevel:FSR, PartonLevel:MPI and HadronLevel:all"
            )
    for line in lines:
        for pattern, frame_type in _FRAME_TYPES.items():
            if _has_name(line, pattern) and database.mode("Beams:frameType") != frame_type:
                raise ValueError(f"the setting {line!r} requires Beams:frameType = {frame_type}")


def select_pileup_lines(lines: Iterable[str]) -> list[str]:
    """The settings that all collisions of an event share: beams, particle data and decays."""
    return [line for line in lines if _has_name(line, _PILEUP_NAME)]


def _format_value(value: object) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"{{{','.join(map(str, value))}}}"
    return str(value)


def _split_list(value: str, item_pattern: str) -> list[str] | None:
    """The items of a list in any brackets, or None unless all of them match `item_pattern`."""
    items = value.strip("[](){} ").replace(",", " ").split()
    return items if items and all(_is_match(item_pattern, item) for item in items) else None


def _find_value_pattern(name: str, database: Any) -> str:
    for is_type, pattern in (
        (database.isFlag, _BOOLEAN),
        (database.isMode, _INTEGER),
        (database.isParm, _FLOAT),
    ):
        if is_type(name):
            return pattern
    for properties, pattern in _PARTICLE_VALUE_PATTERNS.items():
        if _is_match(f"{_PARTICLE_PREFIX}({properties})", name):
            return pattern
    return ".*"


def _has_name(line: str, name_pattern: str) -> bool:
    match = _SETTING_PATTERN.fullmatch(line)
    return match is not None and _is_match(name_pattern, match[1])


def _is_match(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text, re.IGNORECASE) is not None
