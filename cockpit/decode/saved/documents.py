"""Parses the documents of a YAML or JSON file, and notes the line at which each object begins."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import yaml

from cockpit.model.errors import BadInput
from cockpit.model.shape import RENDER_IT
from cockpit.model.text import clean
from cockpit.system.files import YAML_LOADER, yaml_hint

DEEPEST = 100
MOST_REPEATED = 1_000_000  # values that the aliases of one file stand for

_TEMPLATE = re.compile(r"^[^#\n]*?(\{\{|\{%)", re.MULTILINE)
_KIND = r"""["']?\bkind["']?[ \t]*:[ \t]*["']?(?:(\w+)(?=["',}\s]))?"""
_GAP = re.compile(r"[\s,]*")
_ITEMS = re.compile(r'"items"\s*:\s*\[')
_WORDS = {"": None, "~": None, "null": None}
_WORDS |= dict.fromkeys(("true", "yes", "y", "on"), True) | dict.fromkeys(("false", "no", "n", "off"), False)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Document:
    content: Any
    line: int
    item_lines: list[int] = field(default_factory=list)  # of a List


def kinds_named(text: str) -> set[str]:
    """Finds the kinds in a file that does not parse. A kind that is no plain word is given as "".

    Where a document has no `kind` at its margin, as in JSON, every `kind` in it counts.
    """
    kinds: set[str] = set()
    for document in re.split(r"^---", text, flags=re.MULTILINE):
        kinds.update(re.findall(f"^{_KIND}", document, re.MULTILINE) or re.findall(_KIND, document))
    return kinds


def documents(text: str, name: str) -> Iterator[Document]:
    if re.match(r'\s*(\{\s*"|\[\s*\{\s*")', text):
        try:
            yield from list(_json_documents(text))
            return
        except RecursionError:
            raise _too_deep(name) from None
        except ValueError as error:
            if not re.search(r"^---", text, re.MULTILINE):  # which makes it YAML
                line, problem = getattr(error, "lineno", 1), getattr(error, "msg", "a number is too long")
                raise _invalid(text, name, line, f"not valid JSON, or cut short: {problem}") from None
    try:
        yield from _YamlBuilder(text, name).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"not valid YAML: {clean(error.problem)}{yaml_hint(text, line)}"
        raise _invalid(text, name, line, problem) from None
    except yaml.YAMLError:
        raise BadInput(f"{name} is not YAML or JSON text. If it is compressed, unpack it first") from None


def _line_of(text: str, number: int) -> str:
    return "".join(text.split("\n", number)[number - 1 : number])


def _too_deep(name: str) -> BadInput:
    return BadInput(f"{name} is nested deeper than the limit of {DEEPEST} levels")


def _invalid(text: str, name: str, line: int, problem: str) -> BadInput:
    # A parser often stumbles a line or two after the braces that misled it.
    for number in range(line, max(0, line - 3), -1):
        if _TEMPLATE.match(_line_of(text, number)):
            return BadInput(f"{name}, line {number}: this is a template that is not rendered. {RENDER_IT}")
    return BadInput(f"{name}, line {line}: {problem}")


def _json_documents(text: str) -> Iterator[Document]:
    decoder, counted, line = json.JSONDecoder(), 0, 1

    def line_at(position: int) -> int:
        nonlocal counted, line
        counted, line = position, line + text.count("\n", counted, position)
        return line

    def after_gap(position: int) -> int:
        gap = _GAP.match(text, position)
        return gap.end() if gap else position

    start = after_gap(0)
    while start < len(text):
        content, end = decoder.raw_decode(text, start)
        document = Document(content, line_at(start))
        items = content.get("items") if isinstance(content, dict) else None
        if isinstance(items, list) and (opening := _ITEMS.search(text, start, end)):
            position = after_gap(opening.end())
            while text[position] != "]":
                document.item_lines.append(line_at(position))
                position = after_gap(decoder.raw_decode(text, position)[1])
        yield document
        start = after_gap(end)


@lru_cache(maxsize=4096)
def _plain_value(text: str) -> object:
    """Gives an unquoted value the type that kubectl gives it. A date stays text."""
    if text.lower() in _WORDS and text in (text.lower(), text.upper(), text.title()):
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?0[0-7]{1,17}", text):
        return int(text, 8)
    if re.fullmatch(r"[-+]?[0-9]{1,19}", text):
        return int(text)
    if re.fullmatch(r"[-+]?([0-9]{1,19}\.[0-9]*|\.[0-9]+)", text):
        return float(text)
    return text


class _YamlBuilder:
    """Builds documents from the parser's events.

    PyYAML's own loader forgets the line numbers, and needs ten times the memory.
    """

    def __init__(self, text: str, name: str) -> None:
        self._text, self._name, self._parser = text, name, YAML_LOADER(text)
        self._anchors: dict[str, tuple[Any, int]] = {}  # each one's value, and the number of values in it
        self._values = self._repeated = 0
        self._item_lines: list[int] = []

    def documents(self) -> Iterator[Document]:
        while (event := self._parser.get_event()) is not None:
            if isinstance(event, yaml.NodeEvent):
                self._item_lines = []
                yield Document(self._value(event, 0), _line(event), self._item_lines)

    def _value(self, event: Any, depth: int, is_items: bool = False) -> Any:
        before, self._values = self._values, self._values + 1
        if isinstance(event, yaml.ScalarEvent):
            value: Any = _plain_value(event.value) if event.implicit[0] else _tagged(event)
        elif isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        elif depth > DEEPEST:
            raise _too_deep(self._name)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth)
        else:
            value = []
            while not isinstance(item := self._parser.get_event(), yaml.SequenceEndEvent):
                if is_items:
                    self._item_lines.append(_line(item))
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, f"not valid YAML: *{clean(event.anchor, 60)} has no anchor before it")
        value, size = self._anchors[event.anchor]
        self._values, self._repeated = self._values + size, self._repeated + size
        if self._repeated > MOST_REPEATED:
            raise self._error(
                event, f"its YAML aliases repeat more than the limit of {MOST_REPEATED:,} values"
            )
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(key := self._parser.get_event(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(key, "a key must be a plain word")
            if depth == 0 and key.value == "kind" and "kind" in found:
                raise self._error(key, "a second object begins with no --- line before it")
            value = self._value(self._parser.get_event(), depth + 1, depth == 0 and key.value == "items")
            if key.value != "<<":
                found[key.value] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise self._error(key, "not valid YAML: << can merge only mappings")
                merged = base | merged
        return merged | found if merged else found

    def _error(self, event: Any, problem: str) -> BadInput:
        return _invalid(self._text, self._name, _line(event), problem)


def _tagged(event: Any) -> object:
    """Gives the value of a scalar that has quotes or a tag."""
    return (
        _plain_value(event.value) if (event.tag or "").endswith((":int", ":float", ":bool")) else event.value
    )


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
