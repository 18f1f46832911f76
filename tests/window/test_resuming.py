"""What --resume makes of the user's word, and what a colleague finds in the cluster's copy of a window."""

import base64
import json
import random
import uuid
import zlib
from dataclasses import replace
from pathlib import Path

import pytest

from cockpit.actions.maintenance.command import NodeCommand
from cockpit.actions.maintenance.resuming import Amendments, amended
from cockpit.actions.maintenance.shared_copy import packed, unpacked
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.analysis.window.timing import running_seconds
from cockpit.journal.events import Noted
from cockpit.journal.recording import Recorder, read_recording
from cockpit.model.errors import BadInput, Refused
from cockpit.model.window import (
    Awaited,
    Crowded,
    Expect,
    GateState,
    Move,
    NodeStep,
    Phase,
    Touched,
    Versions,
    Window,
    WindowOptions,
    Work,
)
from cockpit.model.workload import Ref
from tests.support import until

PROGRESS_1 = Path(__file__).parents[1] / "fixtures" / "window-progress-format-1.txt"
WEB, NOW = Ref("Deployment", "shop", "web"), 1000


@pytest.fixture
def store(tmp_path):
    return WindowStore(tmp_path)


def at_work(ran_for="there", command="patch", gates=(), **fields):
    """Node a is done, the command for b has begun, and c waits."""
    steps = (
        NodeStep("a", phase=Phase.DONE),
        NodeStep("b", group=1, phase=Phase.WORKING, work_began=105, work_ran_for=ran_for, **fields),
        NodeStep("c", group=2),
    )
    options = WindowOptions(work=Work.COMMAND, command=command, gates=gates)
    window = Window("id", "prod", 100, steps, Work.COMMAND, last_seen=110)
    return StoredWindow(window, options, custodian="here", variables=())


def test_work_that_began_elsewhere_needs_the_users_word(store):
    with pytest.raises(Refused, match="--done b"):
        amended(store, at_work(), Amendments(skip=("c",)), NOW)
    done, redone, skipped = (
        amended(store, at_work(), Amendments(**{word: ("b",)}), NOW).window.step("b")
        for word in ("done", "redo", "skip")
    )
    assert (done.phase, done.work_ended, done.marked_done) == (Phase.RETURNING, NOW, True)
    assert (redone.phase, redone.work_ended, redone.marked_done) == (Phase.REPLACING, None, False)
    assert (skipped.skipped, skipped.work_ended) == (True, None)


def test_work_that_is_known_to_have_failed_or_never_started_needs_none(store):
    for stored in (at_work(exit_code=1), at_work("here")):
        assert amended(store, stored, Amendments(), NOW).window.step("b") == stored.window.step("b")


async def test_a_command_that_was_killed_here_needs_the_users_word_too(store):
    command = NodeCommand(store.work_folder, "b")
    command.start("sleep 600", "")
    try:
        with pytest.raises(Refused, match="still running"):
            amended(store, at_work("here"), Amendments(done=("b",)), NOW)
    finally:
        await until(lambda: (store.work_folder / "b.pid").read_text())
        await command.end()
    with pytest.raises(Refused, match="--redo b"):
        amended(store, at_work("here"), Amendments(), NOW)


@pytest.mark.parametrize(
    ("given", "told"),
    [
        (Amendments(skip=("z",)), "z"),
        (Amendments(skip=("b",), done=("b",)), "only one of"),
        (Amendments(redo=("a",)), "finished with a already"),
        (Amendments(redo=("c",)), "nothing to do again"),
        (Amendments(done=("b",), gates=("true",)), "--resume --exec CMD"),
        (Amendments(done=("b",), command="patch"), "--gate CMD"),
    ],
)
def test_what_cannot_be_meant_or_must_be_given_again_is_refused(store, given, told):
    with pytest.raises(BadInput, match=told):
        amended(store, unpacked(packed(at_work(gates=("check",)))), given, NOW)


def test_options_change_only_where_they_are_given_and_a_past_deadline_is_dropped(store):
    stored = at_work(exit_code=1)
    stored = replace(stored, options=replace(stored.options, until=NOW - 1, gates=("check",)))
    given = Amendments(expect=Expect.REBOOT, timeout=0, allowed_outages=("shop/web",))
    after = amended(store, stored, given, NOW)
    assert (after.options.command, after.options.gates, after.options.until) == ("patch", ("check",), None)
    assert (after.options.expect, after.options.timeout) == (Expect.REBOOT, 0)
    assert after.window.rules.allows_outage(WEB)


def test_the_time_between_a_kill_and_a_resume_is_counted_once_and_not_as_work(store):
    stored = at_work(exit_code=1)
    hold = GateState(Awaited.BRAKES, ("b",), 107, ("It is failing.",))
    stored = replace(stored, window=replace(stored.window, wait=hold))
    window = amended(store, amended(store, stored, Amendments(), NOW), Amendments(), 2 * NOW).window
    assert running_seconds(window, window.began, 2 * NOW + 3) == 13
    assert window.step("b").gates == (replace(hold, opened=110),)


def content_of(text):
    return zlib.decompress(base64.b64decode(text)).decode()


def test_no_command_and_no_output_goes_into_the_cluster():
    gate = GateState(Awaited.GATE_COMMANDS, ("b",), 0, output=("hush",))
    stored = at_work(command="hush", gates=("hush",), last_lines=("hush",))
    steps = tuple(replace(step, gates=(gate,)) for step in stored.window.steps)
    window = replace(stored.window, steps=steps, wait=gate, crowded=(Crowded(WEB, "a", 2, "hush"),))
    options = replace(stored.options, folder="/hush", probe_image="hush")
    stored = replace(stored, window=window, options=options, variables=("hush",), recording="/hush")
    assert "hush" not in content_of(packed(stored))


def test_progress_in_format_1_opens_whole():
    stored = unpacked(PROGRESS_1.read_text())
    assert [step.phase for step in stored.window.steps] == [Phase.DONE, Phase.EVICTING]
    assert stored.options.work is Work.COMMAND and stored.window.has_cordoned(stored.window.steps[1].node)
    assert json.loads(content_of(packed(stored))) == json.loads(content_of(PROGRESS_1.read_text()))


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"format": 1', '"format": 2', "Upgrade the cockpit"),
        ('"node": "rig-worker"', '"node": "../x"', "name is not valid"),
        ('"kind": "Node"', '"kind": "Secret"', "no window makes"),
        ('"began": 1', '"began": 99999999991', "out of range"),
        ('"steps": [', '"steps": [7, ', "is damaged"),
    ],
)
def test_progress_that_no_cockpit_wrote_is_refused(old, new, told):
    tampered = content_of(PROGRESS_1.read_text()).replace(old, new)
    with pytest.raises(BadInput, match=told):
        unpacked(base64.b64encode(zlib.compress(tampered.encode())).decode())


@pytest.mark.parametrize("text", ["", "é", "AAAA", PROGRESS_1.read_text()[:200]], ids=range(4))
def test_progress_that_is_not_even_packed_is_refused(text):
    with pytest.raises(BadInput, match="is damaged"):
        unpacked(text)


@pytest.mark.parametrize("done", [0, 2500, 4999])
def test_a_window_over_5000_nodes_fits_in_an_annotation(done):
    chance = random.Random(0)

    def step(number):
        name = f"ip-10-{chance.randrange(256)}-{chance.randrange(256)}-{number}.eu-west-1.compute.internal"
        uid, seconds = str(uuid.UUID(int=chance.getrandbits(128))), 60 * chance.random()
        planned = NodeStep(
            name, uid, number, verdict="ok", planned_pods=chance.randrange(40), planned_seconds=seconds
        )
        if number > done:
            return planned
        return replace(
            planned,
            phase=Phase.DONE if number < done else Phase.EVICTING,
            moves=tuple(Move("shop", f"web-{chance.getrandbits(40):x}", WEB) for _ in range(2)),
            touched=(Touched(WEB, 9, fewest_ready=8),),
            began=1.8e9 + number * 300 * chance.random(),
            boot_id=uid[::-1],
            rebooted=True,
            versions_after=Versions("6.8.0", "v1.34.3"),
        )

    steps = tuple(map(step, range(5000)))
    text = packed(StoredWindow(Window("id", "prod", 0, steps), WindowOptions()))
    window = unpacked(text).window
    assert len(text) < 256 * 1024 and window.step(steps[done].node) == steps[done]
    assert [(s.node, s.phase, s.rebooted) for s in window.steps] == [
        (s.node, s.phase, s.rebooted) for s in steps
    ]


def test_a_recording_is_continued_after_a_kill_in_mid_line_and_beside_its_first_writer(tmp_path):
    file = tmp_path / "night.jsonl"
    with Recorder(file) as first:
        first(1, Noted("one"))
        with file.open("a") as cut:
            cut.write('[2,{"is":"No')
        with Recorder(file, append=True) as second:
            second(3, Noted("two"))
        first(4, Noted("three"))
    assert [event.text for _, event in read_recording(file).events] == ["one", "two", "three"]


def test_only_a_recording_is_appended_to(tmp_path):
    file = tmp_path / "night.jsonl"
    with pytest.raises(BadInput, match="cannot continue"):
        Recorder(file, append=True)
    file.write_text("someone's notes")
    with pytest.raises(BadInput, match="no longer the recording"):
        Recorder(file, append=True)
    assert file.read_text() == "someone's notes"


@pytest.mark.parametrize("code", [137, 143])
def test_a_command_that_a_signal_ended_needs_the_users_word(store, code):
    store.work_folder.mkdir()
    (store.work_folder / "b.pid").touch()
    (store.work_folder / "b.exit").write_text(str(code))
    for stored in (at_work("here"), at_work(exit_code=code)):
        with pytest.raises(Refused, match="--done b"):
            amended(store, stored, Amendments(), NOW)


def test_a_drill_that_has_passed_a_node_takes_no_command(store):
    steps = (NodeStep("a", phase=Phase.DONE, work_began=1, work_ended=1), NodeStep("b", group=1))
    drill = StoredWindow(Window("id", "prod", 0, steps, Work.NOTHING), WindowOptions(work=Work.NOTHING))
    with pytest.raises(BadInput, match="is a drill"):
        amended(store, drill, Amendments(command="patch"), NOW)


@pytest.mark.parametrize(("asked_by", "until"), [("", None), ("ops", NOW + 60)])
def test_a_deadline_for_which_the_window_paused_does_not_stop_it_again(store, asked_by, until):
    window = Window("id", "prod", 0, (NodeStep("a"),), paused=True, pause_asked_by=asked_by)
    paused = StoredWindow(window, WindowOptions(until=NOW + 60))
    assert amended(store, paused, Amendments(), NOW).options.until == until
