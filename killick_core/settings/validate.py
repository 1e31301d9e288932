"""Turning tables into settings, by the types and limits that the dataclasses declare.

Hooks read settings too, and cannot afford to import a validation library.
"""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Literal, get_args, get_origin

Keys = tuple[str, ...]  # a setting's name, split into its sections
Problems = dict[Keys, str | None]  # what is wrong with each, or None if there is no such setting

_BOOLEANS = dict.fromkeys("1 true t yes y on".split(), True)
_BOOLEANS |= dict.fromkeys("0 false f no n off".split(), False)
_LIMITS: dict[str, tuple[Callable[[Any, Any], object], str]] = {
    "ge": (lambda value, limit: value >= limit, "should be at least {}"),
    "gt": (lambda value, limit: value > limit, "should be more than {}"),
    "le": (lambda value, limit: value <= limit, "should be at most {}"),
    "lt": (lambda value, limit: value < limit, "should be less than {}"),
    "min_length": (lambda value, limit: len(value) >= limit, "should hold at least {}"),
    "pattern": (
        lambda value, pattern: re.fullmatch(pattern, value),
        "should be a URL that starts with http:// or https://",
    ),
}


def convert(
    kind: Any, given: Any, problems: Problems, keys: Keys = (), limits: Mapping[str, Any] = {}
) -> Any:
    """`given` as a `kind`. The result is of use only if nothing was added to `problems`."""
    if get_origin(kind) is UnionType:  # only ever `X | None`
        return None if given is None else convert(get_args(kind)[0], given, problems, keys, limits)
    try:
        value = _typed(kind, given, problems, keys)
        for name, (holds, message) in _LIMITS.items():
            if name in limits and not holds(value, limits[name]):
                raise ValueError(message.format(limits[name]))
        return value
    except ValueError as error:
        problems[keys] = str(error)


def _typed(kind: Any, given: Any, problems: Problems, keys: Keys) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (list, tuple):
        _require(isinstance(given, list), 'a list, such as ["a", "b"]')
        return origin(convert(inner[0], item, problems, keys) for item in given)
    if origin is dict or is_dataclass(kind):
        _require(isinstance(given, dict), "a table, which a variable gives as JSON")
        if origin is dict:
            return {key: convert(inner[1], given[key], problems, (*keys, key)) for key in given}
        return _section(kind, given, problems, keys)
    if origin is Literal:
        _require(given in inner, f"one of {', '.join(inner)}")
    elif kind is bool:
        given = _BOOLEANS.get(str(given).lower())
        _require(given is not None, "true or false")
    elif kind in (int, float):
        return _number(kind, given)
    else:
        _require(isinstance(given, kind), "a string")
    return given


def _section(kind: Any, given: dict[str, Any], problems: Problems, keys: Keys) -> Any:
    known, earlier = {field.name: field for field in fields(kind)}, len(problems)
    problems |= {(*keys, name): None for name in given if name not in known}
    values = {
        name: convert(field.type, given[name], problems, (*keys, name), field.metadata)
        for name, field in known.items()
        if name in given
    }
    return kind(**values) if len(problems) == earlier else None


def _number(kind: type, given: Any) -> Any:
    number = math.nan
    with suppress(TypeError, ValueError, OverflowError):
        number = float(given)
    if kind is int:
        _require(number.is_integer(), "an integer")
    _require(math.isfinite(number), "a finite number")
    return kind(number)


def _require(holds: bool, expected: str) -> None:
    if not holds:
        raise ValueError(f"should be {expected}")
