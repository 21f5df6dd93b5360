"""Argument validation with uniform error messages."""

import math
from collections.abc import Collection
from numbers import Integral, Real

# Kernels receive counts as int64, and some compare them as float64.
MAX_COUNT = 2**53


def require_number(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    at_most: float = math.inf,
) -> None:
    """Raise unless `value` of parameter `name` is a finite real number within the bounds."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {value}")
    if number <= above:
        raise ValueError(f"{name} must be above {above:g}, not {value}")
    if number < at_least:
        raise ValueError(f"{name} must be at least {at_least:g}, not {value}")
    if number > at_most:
        raise ValueError(f"{name} must be at most {at_most:g}, not {value}")


def require_count(name: str, value: object, *, at_least: int = 1) -> None:
    """Raise unless `value` of parameter `name` is an integer from `at_least` to `MAX_COUNT`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) > MAX_COUNT:
        raise ValueError(f"{name} must be at most {MAX_COUNT:,}, not {value}")
    require_number(name, value, at_least=at_least)


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise unless `value` of parameter `name` is one of `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def require_at_most_one(**arguments: object) -> None:
    """Raise if more than one of `arguments` is not None."""
    names = [name for name, value in arguments.items() if value is not None]
    if len(names) > 1:
        raise ValueError(f"{' and '.join(names)} are mutually exclusive: specify only one")


def require_exactly_one(**arguments: object) -> None:
    """Raise unless exactly one of `arguments` is not None."""
    require_at_most_one(**arguments)
    if all(value is None for value in arguments.values()):
        raise ValueError(f"one of {' or '.join(arguments)} is required")
