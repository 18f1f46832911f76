"""What the fold makes of changes from another terminal, of a stuck release, and of a switch of workload."""

from dataclasses import replace

import pytest

from cockpit.cli.recording import bundled_recording
from cockpit.journal import events
from cockpit.journal.fold import Fold
from cockpit.journal.recording import read_recording
from cockpit.model.action import Action, Verb
from cockpit.model.history import Eviction, EvictionState
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.probing import Outcome, Result, VantagePoint
from cockpit.model.workload import Ref
from cockpit.present.panes import PANES
from cockpit.present.panes.bars import header_line, running_notice
from cockpit.present.panes.view import Frame
from cockpit.present.report.outline import answers
from cockpit.present.words.timeline import entry_text
from tests.released.surface import FIXTURES

WEB, API = Ref("Deployment", "shop", "web"), Ref("Deployment", "shop", "api")
NODE, POD = Node("a"), Pod("web-1", "shop", "1", node="a", readiness="True")


@pytest.fixture
def fold():
    started = Fold()
    for event in (
        events.Opened("lab", WEB),
        events.Listed("nodes", (NODE, Node("b"))),
        events.Listed("pods", (POD,)),
        events.ProbeStarted(VantagePoint("svc/web", ""), 1),
    ):
        started.apply(100, event)
    return started


def rounds(fold):
    return [
        (item.label, item.plain.lost, item.plain.requests) for item in fold.snapshot().traffic.tally.rounds
    ]


def evict(fold):
    fold.apply(111, events.Changed("nodes", replace(NODE, cordoned=True)))
    fold.apply(112, events.Changed("pods", replace(POD, evicted=True)))
    fold.apply(113, events.Probed((Result(112.5, Outcome.REFUSED),)))


def test_a_drain_from_elsewhere_takes_over_the_round_of_its_cordon(fold):
    evict(fold)
    assert rounds(fold) == [("baseline", 0, 0), ("drain a (from elsewhere)", 1, 1)]
    assert "drain a (from elsewhere)" in map(entry_text, fold.snapshot().history.timeline)
    assert answers(fold.snapshot())["nodes"][0].startswith("drain a (from elsewhere): lost 1 of 1")


def test_what_happens_during_an_exercises_check_is_not_said_to_come_from_elsewhere(fold):
    fold.apply(110, events.Noted("began", checking=True))
    fold.apply(110, events.Noted("another note"))
    evict(fold)
    fold.apply(114, events.Noted("ended", checking=False))
    fold.apply(115, events.Changed("nodes", Node("b", cordoned=True)))
    assert [write.label for write in fold.snapshot().history.writes] == [
        "cordon a (during the check)",
        "drain a (during the check)",
        "cordon b (from elsewhere)",
    ]


def test_our_own_drain_is_not_taken_for_anothers(fold):
    fold.apply(110, events.WriteBegan("drain a", "", action=Action(Verb.DRAIN, node="a")))
    evict(fold)
    fold.apply(114, events.Changed("nodes", Node("b", cordoned=True)))
    assert [write.label for write in fold.snapshot().history.writes] == [
        "drain a",
        "cordon b (from elsewhere)",
    ]
    assert rounds(fold) == [("baseline", 0, 0), ("drain a", 1, 1)]


def folded(recording, keep=lambda _: True, until=float("inf")):
    fold = Fold()
    for at, event in recording.events:
        if keep(event) and at - recording.events[0][0] < until:
            fold.apply(at, event)
    return fold.snapshot()


def test_a_stop_that_we_did_not_make_costs_what_our_own_did():
    """A real `docker stop`, folded once as recorded and once without the word that we made it."""

    def not_told(event):
        stop = isinstance(event, events.WriteBegan) and event.action.verb in (Verb.STOP_NODE, Verb.START_NODE)
        return not (stop or isinstance(event, events.NodeSwitched))

    ours, theirs = folded(bundled_recording()), folded(bundled_recording(), not_told)
    (made,), (seen,) = ours.traffic.node_tests, theirs.traffic.node_tests
    assert (seen.elsewhere, seen.expected_loss, seen.pods) == (True, made.expected_loss, made.pods)
    assert seen.stopped == pytest.approx(made.stopped, abs=2)
    assert theirs.traffic.tally.rounds[0].plain.lost == ours.traffic.tally.rounds[0].plain.lost
    assert (
        sum(item.plain.requests for item in theirs.traffic.tally.rounds) == ours.traffic.tally.plain.requests
    )
    assert "went silent" in answers(theirs)["nodes"][0]


def test_a_stuck_release_is_reported_as_stuck_and_its_image_is_not_called_ready():
    recording = read_recording(FIXTURES / "recording-format-1-writes.jsonl.gz")
    stuck = [text for text in answers(folded(recording))["updates"] if "stuck" in text]
    assert len(stuck) == 1
    assert stuck[0].startswith(
        "set image web=demo:nope: the rollout got stuck (image pull), and did not complete"
    )
    then = folded(recording, until=9.92)
    assert "3/3 ready  none on demo:nope, 3 on demo:1.6.0" in header_line(then, then.at, 160).plain


def test_a_switch_keeps_the_timeline_the_prober_and_the_drain(fold):
    fold.apply(110, events.WriteBegan("drain a", "", action=Action(Verb.DRAIN, node="a")))
    fold.apply(111, events.Draining((Eviction("shop/web-1", EvictionState.WAITING),)))
    fold.apply(112, events.Opened("lab", API, continues=True))
    fold.apply(113, events.Probed((Result(112.5, Outcome.OK),)))
    snapshot = fold.snapshot()
    assert list(map(entry_text, snapshot.history.timeline))[-2:] == [
        "drain a",
        "switched to Deployment shop/api",
    ]
    assert "drain a: 0 of 1 Pod" in running_notice(snapshot).plain
    assert PANES["Probe"](snapshot, Frame(113, 80, 8)).answer.startswith("deploy/web: 0 of 1 request")


def test_a_prober_on_another_workload_vouches_for_no_update_of_this_one(fold):
    fold.apply(112, events.Opened("lab", API, continues=True))
    fold.apply(113, events.WriteBegan("restart", "", action=Action(Verb.RESTART)))
    fold.apply(114, events.WriteEnded("restart", "restarted", True))
    fold.apply(115, events.Probed((Result(114.5, Outcome.OK),)))
    assert answers(fold.snapshot())["updates"] == ["restart: not measured, as the prober was on deploy/web."]
