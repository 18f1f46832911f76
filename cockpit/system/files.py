"""Reads the user's files within stated limits, so that a wrong file is refused before it fills the memory."""

import json
import os
from importlib.resources.abc import Traversable

import yaml

from cockpit.model.errors import BadInput

MIB = 1 << 20
# The C parser is faster and, like kubectl, takes JSON that is indented with tabs.
YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def for_owner_only(path: str, flags: int) -> int:
    """An `opener` for `open`. A file that it creates can be read by nobody but the user."""
    return os.open(path, flags, 0o600)


def read_at_most(file: Traversable, limit: int, name: str) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}") from None
    if len(content) > limit:
        raise BadInput(f"{name} is larger than the limit of {limit // MIB} MiB")
    return content


def text_of(content: bytes) -> str:
    # Files that were joined with cat have a byte order mark in the middle.
    return content.decode(json.detect_encoding(content), "replace").replace("\ufeff", "")


def yaml_hint(text: str, line: int) -> str:
    """Names what made the parser fail at this line, if it is a character that the user cannot see."""
    lines = text.split("\n", line)[max(0, line - 2) : line]
    if lines and "\t" in lines[-1]:
        return "; indent with spaces, not tabs"
    if any("\u00a0" in each for each in lines):
        return "; this line or the one before has a no-break space, as in text copied from a web page"
    return ""


def check_yaml_size(content: bytes, most_values: int, deepest: int, name: str) -> None:
    """Counts the first document as if every alias were written out, and builds none of it."""
    values = 0
    unclosed: list[tuple[str | None, int]] = []  # each collection's anchor, and the count before it
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(content, YAML_LOADER):
        if isinstance(event, yaml.DocumentEndEvent):
            return
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values))
            sizes[event.anchor] = most_values  # an alias inside its own anchor never ends
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = size = 1 + len(event.value) // 100
            values += size
        if len(unclosed) > deepest:
            raise BadInput(f"{name} is nested deeper than the limit of {deepest} levels")
        if values > most_values:
            raise BadInput(
                f"{name} holds more than the limit of {most_values:,} values, "
                "counting what its YAML aliases repeat"
            )
