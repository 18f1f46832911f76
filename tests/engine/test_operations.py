"""One row of the table is all that a key, a command and a scenario step need."""

import inspect

import pytest

from cockpit.cli.main import execute
from cockpit.drill.steps import GRAMMAR, GUARD
from cockpit.engine.operations import OPERATIONS, Subject, ValueType
from cockpit.engine.planners import PLANNERS
from cockpit.model.action import Verb
from tests.released.surface import flags
from widgets.keys import KEYS

PLAIN = [o for o in OPERATIONS.values() if o.subject in (Subject.WORKLOAD, Subject.NODE)]


@pytest.mark.parametrize("operation", PLAIN, ids=lambda operation: operation.verb)
def test_its_planner_command_and_step_take_the_same_parameters(operation):
    names = {parameter.name for parameter in operation.parameters}
    inspect.signature(PLANNERS[operation.verb]).bind(
        "on", "subject", **{p.keyword: 0 for p in operation.parameters}
    )
    of_guard = set(GUARD) if operation.can_be_guarded else set()
    assert (
        set(GRAMMAR[operation.verb].readers) - {"node", "label", "expect", "allow-outage"} == names | of_guard
    )
    offered = flags(operation.shares_command or operation.verb)
    assert {
        p.name for p in operation.parameters if f"--{p.name}" in offered or p.type is ValueType.IMAGES
    } == names


def test_every_verb_has_a_row_and_no_key_is_taken_twice():
    assert set(OPERATIONS) == set(PLANNERS) == set(Verb) - {Verb.OTHER}
    keys = [key.key for key in KEYS]
    assert len(set(keys)) == len(keys)
    assert {o.key for o in OPERATIONS.values() if o.key} <= set(keys)


@pytest.mark.parametrize("words", ["", "--replicas 2 --min 1"])
def test_operations_that_share_a_command_are_told_apart_by_their_flags(words, capsys):
    assert execute(["scale", "web", *words.split()]) == 2
    assert "either --replicas, or --min, --max and --target" in capsys.readouterr().err
