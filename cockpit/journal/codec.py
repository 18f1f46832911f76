"""Turns records into JSON values and back, by their type annotations.

Defaults are left out and unknown fields ignored, so a field with a default can be added within a format.
Renaming or removing a class or a field, or changing a default, needs a new format.
"""

import math
from collections.abc import Callable
from dataclasses import MISSING, Field, fields, is_dataclass
from enum import EnumType
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from cockpit.model.text import defused

_TAG = "is"
_LARGEST = 1e30


def _default(field: Field[Any]) -> object:
    return field.default if field.default_factory is MISSING else field.default_factory()


@cache
def _layout(kind: Any) -> list[tuple[str, object, bool]]:
    """Returns each field's name and default, and whether its value must say which class it is."""
    hints = get_type_hints(kind)
    return [(field.name, _default(field), _is_choice(hints[field.name])) for field in fields(kind)]


def _is_choice(hint: Any) -> bool:
    if isinstance(hint, UnionType):
        return sum(map(is_dataclass, get_args(hint))) > 1
    return any(map(_is_choice, get_args(hint)))


def encode(value: Any, tagged: bool = True) -> Any:
    if isinstance(value, tuple):
        return [encode(item, tagged) for item in value]
    if isinstance(value, dict):
        return {key: encode(item, tagged) for key, item in value.items()}
    if not is_dataclass(value):
        return value
    kind: Any = type(value)
    encoded = {_TAG: kind.__name__} if tagged else {}
    for name, default, choice in _layout(kind):
        if (item := getattr(value, name)) != default:
            encoded[name] = encode(item, choice)
    return encoded


@cache
def decoder(hint: Any) -> Callable[[Any], Any]:
    """Raises ValueError, TypeError, KeyError or AttributeError on a value of the wrong shape."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is tuple:
        element = decoder(parts[0])
        return lambda raw: tuple(map(element, _checked(raw, list)))
    if origin is dict:
        value = decoder(parts[1])
        return lambda raw: {defused(key): value(item) for key, item in raw.items()}
    if origin is UnionType:
        return _union([part for part in parts if part is not NoneType], NoneType in parts)
    if isinstance(hint, EnumType):
        return hint
    if is_dataclass(hint):
        build: Any = hint
        members = {name: decoder(member) for name, member in get_type_hints(hint).items()}
        return lambda raw: build(
            **{name: members[name](item) for name, item in raw.items() if name in members}
        )
    return lambda raw: _checked(raw, (int, float) if hint is float else hint)


def _union(kinds: list[Any], optional: bool) -> Callable[[Any], Any]:
    by_name = {kind.__name__: decoder(kind) for kind in kinds}

    def decode(raw: Any) -> Any:
        if raw is None and optional:
            return None
        if len(kinds) == 1:
            name = kinds[0].__name__
        else:
            name = raw[_TAG] if isinstance(raw, dict) else type(raw).__name__
        return by_name[name](raw)

    return decode


def _checked(raw: Any, kind: Any) -> Any:
    if not isinstance(raw, kind) or (isinstance(raw, int | float) and not math.fabs(raw) < _LARGEST):
        raise TypeError(f"unexpected {type(raw).__name__}")
    return defused(raw) if isinstance(raw, str) else raw
