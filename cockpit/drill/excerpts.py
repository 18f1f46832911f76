"""Cuts the lines that a slide speaks of out of an object, and writes them as YAML."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from cockpit.model.errors import BadInput
from cockpit.model.record import Json
from cockpit.model.text import clean_lines
from cockpit.present.words import lesson as words

_OBJECT = r"[A-Za-z0-9.]+/[a-z0-9][a-z0-9.-]*"
_PATH = r"[\w-]+(\.[\w-]+)*"
_MAY_BE_SECRET = ("data", "stringData", "binaryData", "env", "args", "command")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@dataclass(frozen=True)
class Excerpt:
    object: str  # as KIND/NAME
    paths: tuple[str, ...]

    @classmethod
    def read(cls, text: str) -> "Excerpt":
        if not re.fullmatch(rf"{_OBJECT}(\s+{_PATH})+", text.strip()):
            raise BadInput('name an object and its fields, like "hpa/web spec.minReplicas spec.metrics"')
        name, *paths = text.split()
        return cls(name, tuple(paths))

    def lines(self, raw: Json | None) -> list[str]:
        if raw is None:
            return [words.unread_text(self.object)]
        paths = [path.split(".") for path in self.paths]
        kept = _kept(without_secret_values(raw), [["kind"], ["metadata", "name"], *paths])
        unset = [words.not_set_text(".".join(path)) for path in paths if not _is_set(raw, path)]
        return [*clean_lines(as_yaml(kept)), *unset]


def _kept(value: Any, paths: Sequence[Sequence[str]]) -> Any:
    """A path goes through every item of a list, and an item keeps its name."""
    if not all(paths):
        return value
    if isinstance(value, list):
        return [_kept(item, [["name"], *paths]) for item in value]
    if not isinstance(value, dict):
        return value
    keys = dict.fromkeys(path[0] for path in paths if path[0] in value)
    return {key: _kept(value[key], [path[1:] for path in paths if path[0] == key]) for key in keys}


def _is_set(value: Any, path: Sequence[str]) -> bool:
    if not path:
        return True
    if isinstance(value, list):
        return any(_is_set(item, path) for item in value)
    return isinstance(value, dict) and path[0] in value and _is_set(value[path[0]], path[1:])


def without_secret_values(value: Any) -> Any:
    """Hides the fields that can hold a password, since a lesson's screen is shown to a room."""
    if isinstance(value, list):
        return [without_secret_values(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: words.HIDDEN if key in (*_MAY_BE_SECRET, _LAST_APPLIED) else without_secret_values(inner)
        for key, inner in value.items()
    }


def as_yaml(value: Any, flow: bool = False) -> str:
    text = yaml.safe_dump(value, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=10_000)
    return text.strip()
