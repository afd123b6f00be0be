"""Checks on the arguments that several variations share."""

import math
import numbers

import numpy as np

from dmc2gym.common import checks


def number(name: str, value: object) -> float:
    """A finite one."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, got {value!r}.")
    return float(value)


def fraction(name: str, value: object) -> float:
    checked = number(name, value)
    if not 0 <= checked <= 1:
        raise ValueError(f"{name} must be from 0 to 1, got {value!r}.")
    return checked


def ends(name: str, given: object, unit: str) -> list[object]:
    """The two of a range `(low, high)`. A single value is both."""
    found = list(given) if isinstance(given, list | tuple | np.ndarray) else [given, given]
    if len(found) != 2:
        raise TypeError(f"{name} must be a range of {unit} (low, high) or one, got {given!r}.")
    return found


def check_order(name: str, low: float, high: float) -> None:
    if low > high:
        raise ValueError(f"The range of {name} runs backwards. Give ({high}, {low}).")


def count_or_none(name: str, value: object) -> int | None:
    return None if value is None else checks.integer(name, value, 1)
