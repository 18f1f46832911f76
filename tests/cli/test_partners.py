"""No flag is ignored in silence for want of another."""

import shlex

import pytest

from cockpit.cli.main import parse
from cockpit.cli.parsers import parser_of
from cockpit.cli.partners import PARTNERSHIPS
from cockpit.model.errors import BadInput


@pytest.mark.parametrize(
    ("words", "partner"),
    [
        ("set-image web demo:2 --ready-within 5s", "--guard"),
        ("set-image web demo:2 --max-loss 0", "--guard"),
        ("restart web --rate 5 -H 'A: b'", "--guard"),
        ("stop-node a --retries 2", "--probe svc/web"),
        ("stop-node a --workload web", "--follow"),
        ("maintain a --path /api", "--probe svc/web"),
        ("maintain a --lab-binaries bin", "--rehearse"),
        ("simulate --trace load.csv --since 1d", "--prometheus http://127.0.0.1:1"),
        ("simulate --column 2", "--trace load.csv"),
        ("simulate --max-overload 1", "--tune"),
        ("web --set rate=5", "--scenario 1"),
        ("drain a --fast", "--lab"),
    ],
)
def test_a_flag_is_refused_until_its_partner_is_given(words, partner):
    with pytest.raises(BadInput, match=f"no effect without .*{partner.split()[0]}"):
        parse(shlex.split(words))
    assert parse(shlex.split(f"{words} {partner}"))


def test_a_lab_with_no_screen_refuses_the_screens_flags():
    assert parse(["lab", "--headless", "--fast"]).fast
    with pytest.raises(BadInput, match="leave out --record"):
        parse(["lab", "--headless", "--record", "file"])


def test_every_flag_that_a_guarded_command_adds_needs_the_guard():
    own, unguarded = (
        {action.dest for action in parser_of(command)._actions} for command in ("restart", "resume-rollout")
    )
    actions = parser_of("restart")._option_string_actions
    assert own - unguarded - {"guard"} == {actions[flag].dest for flag in PARTNERSHIPS["restart"][0].flags}


@pytest.mark.parametrize("command", PARTNERSHIPS)
def test_the_table_names_only_flags_that_exist(command):
    named = {flag for flags, partners in PARTNERSHIPS[command] for flag in (*flags, *partners)}
    assert named <= parser_of(command)._option_string_actions.keys()
