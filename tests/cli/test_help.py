import re

import pytest

from cockpit.cli.help import COMMANDS_BY_TASK, TOPICS, WITHOUT_CLUSTER
from cockpit.cli.main import execute, parse
from cockpit.cli.parsers import parser_of
from cockpit.engine import COMMANDS


@pytest.fixture
def shown(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def call(*words):
        assert execute(list(words)) == 0
        return capsys.readouterr().out

    return call


def described_flags(page):
    own = re.split("cluster flags:|more flags:", page)[0]
    spellings = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)", own, re.MULTILINE)
    return [flag for spelling in spellings for flag in spelling.split(", ")]


def test_the_first_page_fits_two_screens_and_begins_with_examples(shown):
    page = shown("--help")
    lines = page.splitlines()
    assert len(lines) <= 48
    assert lines[3] == "examples:" and lines[4].startswith("  cockpit lab ")
    assert page == shown("help") == shown("-h")


def test_the_first_page_names_every_command_once():
    named = [name for rows in COMMANDS_BY_TASK.values() for row in rows for name in row.split(", ")]
    assert sorted([*named, "help", "completion"]) == sorted(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_page_has_examples_before_its_flags(shown, command):
    page = shown(command, "--help")
    assert page == shown("help", command)
    examples = page.split("\n\n")[2]
    assert examples.startswith("examples:\n") and f"\n  cockpit {command}" in examples
    assert ("cockpit help cluster\n" in page) == (command not in WITHOUT_CLUSTER)
    assert "--kubeconfig" not in described_flags(page)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_flag_is_described_on_its_commands_page_or_on_one_that_it_points_to(shown, command):
    actions = parser_of(command)._actions
    assert [action.dest for action in actions if len((action.help or "").split()) < 3] == []
    described = described_flags(shown("help", command or "screen"))
    described += described_flags(shown("help", "cluster"))
    flags = {flag for action in actions for flag in action.option_strings}
    assert set(described) - {"--version"} <= flags
    if command in ("", "lab"):
        for topic in ("screen", "probe", "status"):
            described += described_flags(shown("help", topic))
    assert flags - {"-h", "--help", "--version"} <= set(described)


def test_the_pages_of_the_lab_and_the_screen_are_short_and_point_to_the_other_flags(shown):
    lab, screen = shown("lab", "--help"), shown("help", "screen")
    assert len(lab.splitlines()) <= 60 and len(screen.splitlines()) <= 48
    assert described_flags(lab)[0] == "--fast"
    assert "cockpit help screen\n" in lab
    assert "cockpit help probe\n" in screen and "cockpit help status\n" in screen


@pytest.mark.parametrize("topic", ["", *TOPICS])
def test_only_an_example_may_be_wider_than_the_terminal(shown, topic):
    lines = shown("help", *topic.split()).splitlines()
    examples = ("  cockpit ",) if topic else ()
    assert [line for line in lines if len(line) > 80 and not line.startswith(examples)] == []


def test_a_flag_that_a_page_leaves_out_is_still_accepted():
    assert parse(["scenarios", "--context", "prod"]).context == "prod"


def test_help_on_a_misspelt_command_offers_the_right_one(capsys):
    assert execute(["help", "drian"]) == 2
    assert 'there is no command "drian". Did you mean drain?' in capsys.readouterr().err
