"""One name has one meaning."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_class_name_is_defined_twice():
    places = defaultdict(list)
    for file in (*ROOT.glob("cockpit/**/*.py"), *ROOT.glob("widgets/**/*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(f"{file.relative_to(ROOT)}:{node.lineno}")
    assert "Cluster" in places
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
