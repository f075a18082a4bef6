"""Checks on constructor arguments, so that all their errors read alike."""

from collections.abc import Collection
from numbers import Integral, Real


def check_integer(
    name: str, value: object, low: int, high: int | None = None, also: str = ""
) -> int:
    """Return `value` as a plain int. `also` names what else the caller accepts."""
    allowed = (
        f"an integer of at least {low}" if high is None else f"an integer from {low} to {high}"
    )
    message = f"'{name}' must be {also and f'{also} or '}{allowed}, got {value!r}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(message)
    if int(value) < low or (high is not None and int(value) > high):
        raise ValueError(message)
    return int(value)


def check_optional_integer(
    name: str, value: object, low: int, high: int | None = None
) -> int | None:
    return None if value is None else check_integer(name, value, low, high, also="None")


def check_choice(name: str, value: object, choices: Collection[str], also: str = "") -> str:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"'{name}' must be {also and f'{also} or '}one of {listed}, got {value!r}")
    return value


def check_flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise TypeError(f"'{name}' must be True or False, got {value!r}")
    return bool(value)


def check_probability(name: str, value: float) -> float:
    if not isinstance(value, Real) or not 0 <= value < 1:
        raise ValueError(f"'{name}' must be a number from 0 up to, but not, 1, got {value!r}")
    return float(value)
