"""The map of the code names only files, layers and Python names that exist."""

import re
import tomllib
from pathlib import Path

from tests.docs.test_links import prose
from tests.docs.test_reference import names, tables

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "architecture.md"
# The later sections also quote Kubernetes's own names.
MAP = prose(PAGE).partition("\n## How a drain is planned\n")[0]


def spans(text):
    return set(re.findall(r"`([^`]+)`", text))


def test_every_path_exists():
    paths = {span for span in spans(prose(PAGE)) if re.fullmatch(r"[a-z]+(/\w+)+(\.py)?", span)}
    assert "analysis/guard.py" in paths
    assert {
        path for path in paths if not ((ROOT / path).exists() or (ROOT / "cockpit" / path).exists())
    } == set()


def test_every_class_and_function_exists():
    source = "".join(
        file.read_text(encoding="utf-8")
        for package in ("cockpit", "widgets", "tests/analysis")
        for file in (ROOT / package).rglob("*.py")
    )
    named = {span for span in spans(MAP) if re.fullmatch(r"[A-Z]\w+|[a-z]+(_[a-z]+)+", span)}
    foreign = {"Text", "create_task"}
    defined = set(re.findall(r"(?m)^\s*(?:class |def |async def )?(\w+)(?:[(:\[]| =)", source))
    assert "Fold" in named
    assert named - foreign - defined == set()


def test_the_layers_are_those_that_the_linter_enforces():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (layers,) = (contract["layers"] for contract in contracts if contract["type"] == "layers")
    table = tables(MAP.partition("\n## Layers\n")[2])[0]
    assert [name for row in table for name in names([row])] == " | ".join(layers).split(" | ")
