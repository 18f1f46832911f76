"""An assertion must not hold for want of knowledge."""

import pytest

from cockpit.drill.facts import NUMBERS, WORDS, FactInputs, expectation
from cockpit.journal import events
from cockpit.journal.fold import Fold
from cockpit.journal.upgrade import upgraded
from cockpit.model.probing import Result, VantagePoint
from cockpit.model.workload import Ref
from cockpit.present.report.outline import answers, details

PROBING = events.ProbeStarted(VantagePoint("here", ""), 20)


def folded(*happened):
    """A word stands for one request with that outcome."""
    fold = Fold()
    for at, event in enumerate([events.Opened("lab", Ref("Deployment", "shop", "web")), *happened]):
        fold.apply(at, events.Probed((Result(at, event),)) if isinstance(event, str) else event)
    return fold.snapshot()


def write(label):
    return upgraded(events.WriteBegan(label, "")), events.WriteEnded(label, "done", True)


def holds(snapshot, fact, text, label=""):
    return expectation(fact, text).holds(FactInputs(snapshot, snapshot.at, round=label))


def test_a_prober_that_broke_proves_nothing():
    assert holds(folded(PROBING, "ok", events.ProbeStopped()), "lost", "0")
    broken = folded(PROBING, "ok", events.ProbeStopped("its Pod was evicted"))
    assert not holds(broken, "lost", "0")
    assert "The prober broke off: its Pod was evicted." in details(broken)[-1].sentences


def test_a_loss_outlives_its_round():
    later = [event for _ in range(210) for event in (*write("restart"), "ok")]
    snapshot = folded(PROBING, *write("undo to revision 1"), "refused", *later)
    assert holds(snapshot, "lost", "1")
    assert (
        answers(snapshot)["updates"][0]
        == "undo to revision 1: not measured, as the prober was off, or too long ago."
    )


def test_one_loss_among_very_many_is_a_loss():
    many = events.Probed((Result(2, "ok"),) * 210_000)
    assert not holds(folded(PROBING, many, "refused"), "loss", "0")


def test_a_label_takes_in_no_longer_label():
    snapshot = folded(PROBING, *write("hook: restart"), "ok", *write("hook removed: restart"), "refused")
    assert holds(snapshot, "lost", "0", "hook")
    assert holds(snapshot, "lost", "1", "hook removed")


@pytest.mark.parametrize(("source", "fact"), [("pods", "unready"), ("budgets", "budgets")])
def test_what_may_not_be_read_is_not_zero(source, fact):
    assert holds(folded(events.Listed(source, ())), fact, "0")
    assert not holds(folded(events.Lost(source, "no", forbidden=True)), fact, "0")


def test_not_contains():
    snapshot = folded(events.Noted("rollout stuck"))
    assert not holds(snapshot, "timeline", "not contains stuck")
    assert holds(snapshot, "timeline", "not contains drain")


def test_a_name_is_not_taken_for_an_update():
    snapshot = folded(*write("delete pod/undo-log-0"), *write("before the restart: scale to 3"))
    assert answers(snapshot)["updates"] == ["No update was made."]


def test_a_fault_of_our_own_is_not_taken_for_an_unknown_fact(monkeypatch):
    monkeypatch.setitem(NUMBERS, "pods", lambda _: [][0])
    with pytest.raises(IndexError):
        holds(folded(), "pods", "0")


@pytest.mark.parametrize("fact", [*NUMBERS, *WORDS])
def test_every_fact_can_be_asked_before_any_data_has_come(fact):
    measured = expectation(fact, "yes" if fact in WORDS else "1").measure(
        FactInputs(folded(events.Lost("pods", "no")), 0)
    )
    assert measured in (None, 0, "", "no", "rolling")
