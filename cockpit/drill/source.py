"""Reads YAML so that each value knows its file and line, and keeps the type that its author meant."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.resources.abc import Traversable
from typing import Any

import yaml

from cockpit.model.errors import BadInput
from cockpit.model.text import clean, listing
from cockpit.system.files import MIB, read_at_most, text_of, yaml_hint

MOST_BYTES = MIB
MOST_VALUES = 50_000
DEEPEST = 40

_PARAMETER = re.compile(r"\$\$?(?:\{([a-z][\w-]*)\}|([a-z]\w*(?:-\w+)*))")


def nearest(word: str, valid: Collection[str]) -> str:
    if near := get_close_matches(word, valid, 1, 0.5):
        return f'Did you mean "{near[0]}"?'
    return f"Choose from {listing(valid, None)}." if valid else "None is allowed here."


@dataclass(frozen=True)
class Value:
    node: yaml.Node
    file: str
    parameters: Mapping[str, str]

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.node.start_mark.line + 1}"

    def error(self, message: str) -> BadInput:
        return BadInput(f"{self.place}: {clean(message)}")

    def given(self, parameters: Mapping[str, str]) -> "Value":
        return Value(self.node, self.file, {**self.parameters, **parameters})

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    def text(self, strict: bool = True) -> str:
        """Returns the scalar with its parameters filled in. With `strict`, an unknown one is an error."""
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error("expected a single value here; quote it if it holds a colon or brackets")

        def fill(found: re.Match[str]) -> str:
            if found[0].startswith("$$"):
                return found[0][1:]
            name = found[1] or found[2]
            # Manifests have dollars of their own ($patch, shell variables); only a near miss is a typo there.
            if name not in self.parameters and (strict or get_close_matches(name, self.parameters, 1, 0.8)):
                raise self.error(f'unknown parameter "{name}". {nearest(name, self.parameters)}')
            return self.parameters.get(name, found[0])

        if re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", self.node.value):
            raise self.error("a control character is not allowed here")
        return _PARAMETER.sub(fill, self.node.value)

    def items(self) -> list["Value"]:
        if not isinstance(self.node, yaml.SequenceNode):
            raise self.error('expected a list here, with a "-" before each item')
        return [Value(node, self.file, self.parameters) for node in self.node.value]

    def fields(self, valid: Collection[str] | None = None, what: str = "word") -> dict[str, "Value"]:
        if not self.is_mapping:
            raise self.error('expected "name: value" here')
        found: dict[str, Value] = {}
        merged: dict[str, Value] = {}
        for pair in self.node.value:
            key, value = (Value(node, self.file, self.parameters) for node in pair)
            if (name := key.text(strict=False)) == "<<":
                for base in [value] if value.is_mapping else value.items():
                    merged = base.fields(valid, what) | merged
            elif valid is not None and name not in valid:
                raise key.error(f'unknown {what} "{name}". {nearest(name, valid)}')
            elif found.setdefault(name, value) is not value:
                raise key.error(f'"{name}" is given twice')
        return merged | found

    def data(self) -> Any:
        """Converts the value to plain data for the API server."""
        if self.is_mapping:
            return {name: value.data() for name, value in self.fields().items()}
        if not isinstance(self.node, yaml.ScalarNode):
            return [item.data() for item in self.items()]
        text = self.text(strict=False)
        return (
            text
            if self.node.style or (self.node.tag.endswith(":str") and text == self.node.value)
            else _typed(text)
        )


def _typed(text: str) -> object:
    """Makes a number only of text that reads back as typed, so 1.10 stays text. File modes may be octal."""
    if text.lower() in ("true", "false", "null", "~", ""):
        return {"true": True, "false": False}.get(text.lower())
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", text):
        return int(text)
    if re.fullmatch(r"0[0-7]{3}", text):
        return int(text, 8)
    return float(text) if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and repr(float(text)) == text else text


def read_documents(file: Traversable, name: str, parameters: Mapping[str, str]) -> list[Value]:
    content = read_at_most(file, MOST_BYTES, name)
    try:
        nodes = [node for node in yaml.compose_all(content, yaml.SafeLoader) if node.value != ""]
    except RecursionError:
        raise BadInput(f"{name} is nested deeper than the limit of {DEEPEST} levels") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = yaml_hint(text_of(content), line)
        raise BadInput(f"{name}, line {line}: not valid YAML: {clean(error.problem)}{hint}") from None
    except (yaml.YAMLError, ValueError):
        raise BadInput(f"{name} is not readable text; save it as UTF-8, without control characters") from None
    _check_size(nodes, name)
    return [Value(node, name, parameters) for node in nodes]


def _check_size(nodes: list[yaml.Node], name: str) -> None:
    """Refuses a document that is too large or too deep, counting as if every alias were written out."""
    stack = [(node, 1) for node in nodes]
    for _ in range(MOST_VALUES):
        if not stack:
            return
        node, depth = stack.pop()
        here = Value(node, name, {})
        if depth > DEEPEST:
            raise here.error(f"nested deeper than the limit of {DEEPEST} levels")
        if not re.fullmatch(r"tag:yaml\.org,2002:\w+", node.tag):
            raise here.error(f"the tag {node.tag} is not allowed; a scenario holds no code")
        if not isinstance(node, yaml.ScalarNode):
            children = [child for pair in node.value for child in pair] if here.is_mapping else node.value
            stack += [(child, depth + 1) for child in children]
    raise BadInput(
        f"{name} holds more than the limit of {MOST_VALUES:,} values, with its aliases written out"
    )
