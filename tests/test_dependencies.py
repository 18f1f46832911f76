"""A package that arrives only as another's dependency can vanish with that one's next release."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def imported(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")[0]


@pytest.mark.parametrize(
    ("folders", "extra"), [(["cockpit", "widgets"], []), (["tests"], PROJECT["optional-dependencies"]["dev"])]
)
def test_every_imported_package_is_declared(folders, extra):
    declared = {re.match(r"[\w-]+", line)[0] for line in PROJECT["dependencies"] + extra}
    modules = {module for folder in folders for module in imported(folder)}
    outside = modules - sys.stdlib_module_names - {"cockpit", "widgets", "tests"}
    providers = packages_distributions()
    assert {providers[module][0].lower().replace("_", "-") for module in outside} <= declared
