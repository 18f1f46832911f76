"""One row of the table is all that a key, a command and a scenario step need."""

import inspect
from pkgutil import resolve_name

import pytest

from cockpit.cli.main import execute
from cockpit.drill.steps import GRAMMAR, GUARD
from cockpit.engine.operations import OPERATIONS, Subject, ValueType
from cockpit.engine.planners import PLANNERS
from cockpit.model.action import Verb
from tests.released.surface import flags
from widgets.keys import KEYS, OVERVIEW_KEYS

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


def test_every_verb_has_a_row_and_a_planner():
    assert (
        {name for name in OPERATIONS if isinstance(name, Verb)} == set(PLANNERS) == set(Verb) - {Verb.OTHER}
    )


@pytest.mark.parametrize(("listed", "field"), [(KEYS, "key"), (OVERVIEW_KEYS, "overview_key")])
def test_every_key_starts_its_operation_and_none_is_taken_twice(listed, field):
    actions = {key.key: key.action for key in listed}
    assert len(actions) == len(listed)
    for name, operation in OPERATIONS.items():
        if shortcut := getattr(operation, field):
            assert actions[shortcut.key] == f"operate('{name}')"


def test_every_dialog_that_the_table_names_takes_what_it_is_given():
    for operation in OPERATIONS.values():
        if operation.dialog:
            dialog = resolve_name(f"widgets.operations.{operation.dialog}")
            on_nodes = operation.subject in (Subject.NODE, Subject.NODES)
            inspect.signature(dialog).bind("talk", *(["nodes"] if on_nodes else []))
        elif operation.key or operation.overview_key or operation.palette:
            assert operation in PLAIN, "the default dialog needs a planner, and a workload or a node"


@pytest.mark.parametrize("words", ["", "--replicas 2 --min 1"])
def test_operations_that_share_a_command_are_told_apart_by_their_flags(words, capsys):
    assert execute(["scale", "web", *words.split()]) == 2
    assert "either --replicas, or --min, --max and --target" in capsys.readouterr().err
