"""The reference pages list exactly what the code has. tests/analysis/test_audit.py does so for the rules."""

import re
from pathlib import Path

import pytest

from cockpit.analysis.disruption.operators import OPERATORS
from cockpit.drill import facts, scenario, steps
from cockpit.drill.exercise import load_exercise
from cockpit.engine import COMMANDS
from cockpit.lab.node import images
from widgets import keys

DOCS = Path(__file__).parents[2] / "docs"


def section(page, heading):
    """Returns the text from the heading, or from the title if there is none, to the next heading."""
    text = (DOCS / "reference" / page).read_text(encoding="utf-8")
    return (text.split(f"\n## {heading}\n")[1] if heading else text).split("\n## ")[0]


def tables(text):
    """Returns each table as its rows of cells, without its header."""
    return [
        [re.split(r"(?<!\\)\|", row)[1:-1] for row in table.splitlines()[2:]]
        for table in re.findall(r"(?m)(?:^\|.*\n)+", text)
    ]


def names(table, column=0):
    """Returns the code in a column. What stands in brackets only explains it."""
    return {name for row in table for name in re.findall(r"`([^`]+)`", re.sub(r"\(.*?\)", "", row[column]))}


def example(heading):
    return re.search(r"(?s)```yaml\n(.*?)```", section("scenarios.md", heading))[1]


@pytest.mark.parametrize(
    ("heading", "bound"),
    [
        ("On the panes", keys.KEYS),
        ("On the overview", keys.OVERVIEW_KEYS),
        ("In an exercise", keys.EXERCISE_KEYS),
    ],
)
def test_the_keys(heading, bound):
    (table,) = tables(section("keys.md", heading))
    assert names(table) == {key.label.replace("^", "Ctrl-") for key in bound}


def test_the_commands():
    (table,) = tables(section("commands.md", ""))
    assert names(table, 1) == set(COMMANDS)


def test_the_fields_of_scenarios_and_exercises():
    (common,), (added,) = tables(section("scenarios.md", "")), tables(section("scenarios.md", "Exercises"))
    assert names(common) == {*scenario.FIELDS, *scenario._LESSON_FIELDS}
    assert names(added) - names(common) == set(scenario.EXERCISE_FIELDS)


def test_the_steps():
    (table,) = tables(section("scenarios.md", "Steps"))
    assert names(table) == set(steps.VERBS)


def test_every_setting_of_a_step_is_named():
    text = section("scenarios.md", "Steps") + section("scenarios.md", "Slides")
    text += section("scenarios.md", "Facts") + section("scenarios.md", "Exercises")
    settings = {setting for grammar in steps.GRAMMAR.values() for setting in grammar.readers}
    settings.remove("enabled")  # It is written as a bare `on` or `off`.
    assert settings - set(re.findall(r"`([a-z-]+)[`:]", text)) == set()


def test_the_facts():
    named, of_objects = tables(section("scenarios.md", "Facts"))
    assert names(named, 1) == set(facts.NUMBERS)
    assert names(named, 2) == set(facts.WORDS)
    assert {name.split()[0] for name in names(of_objects)} == set(facts.OBJECT_FACTS)


@pytest.mark.parametrize(("heading", "load"), [("", scenario.load), ("Exercises", load_exercise)])
def test_the_example_files_are_valid(heading, load, tmp_path):
    file = tmp_path / "example.yaml"
    file.write_text(example(heading))
    assert load(str(file))


def test_the_images():
    (table,) = tables(section("lab.md", "Images"))
    assert names(table) == {*(f"demo:{tag}" for tag in images.TAGS), *images._STAND_INS}


def test_the_operators():
    (table,) = tables(section("operators.md", "What the cockpit knows"))
    listed = " ".join(row[0] for row in table)
    assert [operator.name for operator in OPERATORS if operator.name not in listed] == []


def test_the_roles():
    (table,) = tables(section("permissions.md", "Roles"))
    manifests = "".join(file.read_text() for file in (DOCS / "rbac").glob("*.yaml"))
    assert names(table, 1) == set(re.findall(r"(?m)^  name: (\S+)", manifests))
