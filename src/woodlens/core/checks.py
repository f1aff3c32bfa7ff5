"""The checks that result types run on their fields when they are made.

Each takes a frozen dataclass and a field's name, and raises a `UsageError` that names the field. Lists and NumPy
values are stored as tuples and plain numbers, so that results can be hashed, compared and written as JSON.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from woodlens.core.errors import UsageError


def store(result: object, name: str, value: object) -> None:
    """Set a field of a frozen dataclass that is still being made."""
    object.__setattr__(result, name, value)


def check_name(result: object, name: str) -> None:
    value = getattr(result, name)
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"{name} is {value!r}: give it a name")


def check_number(result: object, name: str, least: float = -math.inf, most: float = math.inf) -> None:
    value = getattr(result, name)
    number = _plain_number(name, value)
    if not least <= number <= most:
        allowed = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise UsageError(f"{name} is {number:g}, and must be {allowed}")
    if number is not value:
        store(result, name, number)


def check_positive(result: object, name: str, most: float = math.inf) -> None:
    check_number(result, name)
    if not 0 < (number := getattr(result, name)) <= most:
        limit = f" and at most {most:,}" if most < math.inf else ""
        raise UsageError(f"{name} is {number:g}, and must be above 0{limit}")


def check_items(result: object, name: str, item_type: type = object, *, count: int | None = None) -> None:
    """The field must hold items of one type, and exactly `count` of them if that is given."""
    value = getattr(result, name)
    items = _as_tuple(name, value, count)
    for item in items:
        if not isinstance(item, item_type):
            raise UsageError(f"{name} holds a {type(item).__name__}: give only items of type {item_type.__name__}")
    if items is not value:
        store(result, name, items)


def check_array(result: object, name: str, item_shape: tuple[int, ...], wanted: str) -> None:
    """The field must be an array of numbers, of any length, whose items have this shape. `wanted` says so in words."""
    try:
        array = np.asarray(getattr(result, name))
    except ValueError:
        raise UsageError(f"{name} has rows of different lengths: give {wanted}") from None
    if array.dtype.kind not in "uif" or not array.ndim or array.shape[1:] != item_shape:
        raise UsageError(f"{name} holds {array.dtype} values of shape {array.shape}: give {wanted}")
    store(result, name, array)


def check_choice(result: object, name: str, choices: tuple[str | None, ...]) -> None:
    if (value := getattr(result, name)) not in choices:
        raise UsageError(f"{name} is {value!r}: choose from {', '.join(map(repr, choices))}")


def as_numbers(name: str, value: Any, count: int) -> tuple[Any, ...]:
    return tuple([_plain_number(name, number) for number in _as_tuple(name, value, count)])


def as_span(name: str, value: Any) -> tuple[float, float]:
    start, end = as_numbers(name, value, 2)
    if start > end:
        raise UsageError(f"{name} is [{start:g}, {end:g}], and must be [from, to] with the smaller first")
    return start, end


def _as_tuple(name: str, value: Any, count: int | None) -> tuple[Any, ...]:
    items = value if type(value) is tuple else None
    # A string can be iterated too, but its letters are never what was meant.
    if items is None and not isinstance(value, str | bytes | Mapping):
        with suppress(TypeError):
            items = tuple(value)
    if items is None or count not in (None, len(items)):
        raise UsageError(f"{name} is {value!r}: give a tuple or a list" + (f" of {count} values" if count else ""))
    return items


def _plain_number(name: str, value: Any) -> float:
    try:
        if math.isfinite(value):
            return value if type(value) in (float, int) else value.item() if hasattr(value, "item") else float(value)
    except TypeError, OverflowError:
        pass
    raise UsageError(f"{name} has the value {value!r}: give a finite number")
