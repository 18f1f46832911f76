"""The reference pages list exactly what the code has. tests/analysis/test_audit.py does so for the rules."""

import re
from pathlib import Path

import pytest

from cockpit.analysis.disruption.operators import OPERATORS
from cockpit.analysis.window.plan import plan_window
from cockpit.analysis.window.step import Setting
from cockpit.drill import facts, scenario, steps
from cockpit.drill.exercise import load_exercise
from cockpit.engine import COMMANDS, Proposal, UnfinishedWindow
from cockpit.lab.node import images
from cockpit.model.window import WindowOptions, WindowRules
from tests.widgets import night
from tests.widgets.whole_cluster import town
from widgets import keys
from widgets.app import Cockpit
from widgets.live_app import LiveCockpit
from widgets.operations.maintain import plan_dialog
from widgets.operations.resuming import unfinished_dialog
from widgets.replay_app import ReplayCockpit

DOCS = Path(__file__).parents[2] / "docs"
KEY_NAMES = {
    "Space": "space",
    "Esc": "escape",
    "Home": "home",
    "End": "end",
    "←": "left",
    "→": "right",
    "↑": "up",
    "↓": "down",
    "+": "plus",
    "-": "minus",
}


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


def keys_in(text):
    """Returns the keys that the text names, as Textual spells them."""
    return {KEY_NAMES.get(name, name) for name in re.findall(r"`([^`]+)`", text) if name[:2] != "--"}


def keys_bound(app, *actions):
    """Returns the keys that this class itself binds to these actions, or to any if none is named."""
    bindings = [each for each in app.BINDINGS if not actions or each.action in actions]
    return {key for each in bindings for key in each.key.split(",")}


def test_the_keys_of_a_window():
    ((planned, running, stopped),) = tables(section("keys.md", "In a maintenance window"))
    whole, nodes = town(3)
    rules = WindowRules(fix=True, force=True, delete_emptydir_data=True)
    plan = plan_window(whole, nodes[:1], Setting(rules, 1000))
    assert keys_in(planned[1]) == set(
        plan_dialog(Proposal(plan, WindowOptions(rules), {}), "", False)._answers
    )

    assert keys_in(running[1]) == keys_bound(LiveCockpit, "work_is_done", "stop_window", "pause_or_probe")

    found = UnfinishedWindow(night.status(1000).window, WindowOptions(), [], [], False, "")
    assert keys_in(stopped[1]) == set(unfinished_dialog(found, "", 1000)._answers)


def test_the_keys_of_a_lesson():
    bound = keys_bound(LiveCockpit, "step", "review") | keys_bound(Cockpit, "back")
    assert keys_in(section("keys.md", "In a lesson")) == bound


def test_the_live_screen_binds_no_key_that_the_page_lacks():
    headings = ("In a maintenance window", "In a lesson", "In an exercise")
    assert keys_bound(LiveCockpit) - keys_in("".join(section("keys.md", each) for each in headings)) == set()


def test_the_keys_of_a_replay():
    # The page gives Shift in words, and = is the key of + without Shift.
    bound = {key.removeprefix("shift+") for key in keys_bound(ReplayCockpit)} - {"equals_sign"}
    assert keys_in(section("keys.md", "In a replay")) == bound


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
