"""The file of an unfinished window."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from cockpit.actions.maintenance.command import missing_variables
from cockpit.actions.maintenance.store import WindowStore
from cockpit.model.errors import BadInput, Refused
from cockpit.model.window import Phase, Work
from cockpit.present.words.window_run import harm_text, state_texts

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_1 = (FIXTURES / "window-format-1.json").read_text(encoding="utf-8")


@pytest.fixture
def store(tmp_path):
    return WindowStore(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_window_that_was_killed_under_format_1_opens_whole(store, encoding):
    store.file.write_text(FORMAT_1, encoding=encoding)
    stored = store.load()
    assert [step.phase for step in stored.window.steps] == [Phase.DONE, Phase.EVICTING]
    assert (stored.options.work, stored.options.rules.fix, len(stored.agreed_surges)) == (
        Work.COMMAND,
        True,
        2,
    )
    assert "Deployment shop/pay has replicas 2 in place of 1." in state_texts(stored.window)
    assert stored.cluster.nodes == {step.node: step.uid for step in stored.window.steps}
    store.save(stored)
    before, after = json.loads(FORMAT_1), json.loads(store.file.read_text())
    assert after["format"] == 2 and before["window"].items() <= after["window"].items()
    assert (after["options"], after["agreed_surges"]) == (before["options"], before["agreed_surges"])
    assert store.load() == stored
    assert store.file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (FORMAT_1[:300], "is damaged"),
        ("[]", "is damaged"),
        (FORMAT_1.replace('"evicting"', '"later"'), "is damaged"),
        (FORMAT_1.replace('"format": 1', '"format": 3'), "Upgrade the cockpit"),
    ],
    ids=["cut", "list", "phase", "newer"],
)
def test_a_file_that_cannot_be_read_is_named_and_kept(store, content, told):
    store.file.write_text(content)
    with pytest.raises(BadInput, match=told):
        store.load()
    assert store.file.read_text() == content


def test_a_command_of_several_lines_is_resumed_as_it_was_given(store):
    store.file.write_text(FORMAT_1)
    stored = store.load()
    stored = replace(stored, options=replace(stored.options, command="cd /srv\n\trm -r cache"))
    store.save(stored)
    assert store.load() == stored


def test_a_window_in_format_2_opens_whole(store):
    store.file.write_bytes((FIXTURES / "window-format-2.json").read_bytes())
    stored = store.load()
    assert stored.cluster.uid and stored.variables == ("VER",) and stored.agreed_doubts
    assert "shop/api had no Ready Pod for 12 s" in harm_text(stored.window)
    store.save(stored)
    assert json.loads(store.file.read_text()) == json.loads((FIXTURES / "window-format-2.json").read_text())


def test_format_1_misses_a_variable_that_the_command_reads_and_does_not_set(monkeypatch):
    monkeypatch.setenv("GIVEN", "")
    command = 'OWN=1; for i in 1 2; do up "$COCKPIT_NODE" ${VER} $OWN $GIVEN $i; done'
    assert missing_variables(command, None) == ["VER"]


def test_one_cockpit_at_a_time_holds_it(store):
    with store.held(), pytest.raises(Refused, match="another cockpit"), store.held():
        pass
