"""A shape says which fields of a value are kept, and what type each must have.

It is a dict of shapes, in which a key that ends in ! is required; a list of one shape; or a function.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from cockpit.model.errors import BadInput
from cockpit.model.quantity import milli
from cockpit.model.text import clean, defused, listing, without_credentials

Shape = dict[str, Any] | list[Any] | Callable[[Any], Any]

RENDER_IT = "Render it first, as in: helm template CHART | cockpit check -f -"
_UNRENDERED = re.compile(r"\{\{|\$\{|\$\(")


class Misfit(Exception):
    def __init__(self, problem: str, path: str = "") -> None:
        self.problem, self.path = problem, path

    def __str__(self) -> str:
        return f"{self.path.lstrip('.')} {self.problem}".strip()


def kept(shape: Shape, value: Any) -> Any:
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            raise _not(value, "a mapping")
        found = {}
        for key, inner in shape.items():
            name = key.rstrip("!")
            if (given := value.get(name)) is not None:
                if (result := _at(f".{name}", inner, given)) is not None:
                    found[name] = result
            elif key != name:
                raise Misfit("is missing", f".{name}")
        return found
    if isinstance(shape, list):
        if not isinstance(value, list):
            raise _not(value, "a list")
        items = (_at(f"[{index}]", shape[0], item) for index, item in enumerate(value) if item is not None)
        return [item for item in items if item is not None]
    return shape(value)


def merged(shape: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """Returns a shape that keeps the fields of both. Where they give a field different types, `more` wins."""
    found = dict(shape)
    for key, inner in more.items():
        known = f"{key}!" if f"{key}!" in found else key
        both_have_fields = isinstance(inner, dict) and isinstance(found.get(known), dict)
        found[known] = merged(found[known], inner) if both_have_fields else inner
    return found


def _at(step: str, shape: Shape, value: Any) -> Any:
    try:
        return kept(shape, value)
    except Misfit as misfit:
        raise Misfit(misfit.problem, step + misfit.path) from None


def _not(value: Any, wanted: str) -> Misfit:
    if isinstance(value, dict | list):
        return Misfit(f"must be {wanted}, not a {'list' if isinstance(value, list) else 'mapping'}")
    if _UNRENDERED.search(str(value)):
        return Misfit(f'is "{clean(value, 60)}", so this is a template that is not rendered. {RENDER_IT}')
    shown = f'the text "{clean(value, 60)}"' if isinstance(value, str) else str(value).lower()
    return Misfit(f"must be {wanted}, not {shown}")


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise _not(value, "text in quotes")
    return defused(without_credentials(value)[:2000])


def label(value: Any) -> str:
    """Checks text in which the API server takes no braces, so that braces show an unrendered template."""
    if _UNRENDERED.search(found := text(value)):
        raise _not(value, "a name")
    return found


def name(value: Any) -> str:
    if (found := label(value)) != value or found in ("", ".", "..") or "/" in found:
        raise _not(value, "a valid name")
    return found


def namespace(value: Any) -> str:
    if not re.fullmatch(r"[a-z0-9-]*", found := text(value)):
        raise _not(value, "a name of lower-case letters, digits and hyphens")
    return found


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _not(value, "true or false")
    return value


def integer(value: Any) -> int:
    if type(value) is not int or abs(value) >= 2**63:
        raise _not(value, "a whole number")
    return value


def whole(value: Any) -> int:
    if not 0 <= integer(value) < 2**31:
        raise _not(value, "from 0 to 2,147,483,647")
    return int(value)


def port(value: Any) -> int | str:
    return text(value) if isinstance(value, str) else whole(value)


def whole_or_percent(value: Any) -> int | str:
    if not isinstance(value, str):
        return whole(value)
    if not re.fullmatch(r"[0-9]{1,9}%", value):
        raise _not(value, "a whole number without quotes, or a percentage")
    return value


def quantity(value: Any) -> str:
    try:
        if type(value) in (str, int, float):
            milli(value)
            return str(value)
    except BadInput:
        pass
    raise _not(value, "a quantity like 250m, 2 or 128Mi")


def moment(value: Any) -> str:
    try:
        datetime.fromisoformat(value).timestamp()
    except (TypeError, ValueError, OverflowError):
        raise _not(value, "a time like 2025-03-01T12:00:00Z") from None
    return str(value)


def one_of(*choices: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if value not in choices:
            raise _not(value, listing(choices, None, "or"))
        return str(value)

    return check


def map_of(shape: Shape, empty: object) -> Callable[[Any], dict[str, Any]]:
    """`empty` is what the API server makes of a key with no value."""

    def check(value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _not(value, "a mapping")
        return {text(k): empty if v is None else _at(f".{clean(k, 80)}", shape, v) for k, v in value.items()}

    return check


AMOUNTS = map_of(quantity, "0")
RESOURCES = {"requests": AMOUNTS, "limits": AMOUNTS}
CLAIM_SPEC = {"accessModes": [text], "resources": RESOURCES, "storageClassName": text, "volumeMode": text}
