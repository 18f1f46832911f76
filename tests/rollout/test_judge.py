"""The guard's judgement, on made-up Snapshots a second apart."""

from dataclasses import replace

import pytest

from cockpit.analysis.guard import GuardOptions, Judge, Loss, Reason
from cockpit.model.history import Change
from cockpit.model.pod import Owner, Pod
from cockpit.model.probing import Counts, Tally, VantagePoint
from cockpit.model.snapshot import Objects, Problem, Snapshot, Sources, TrafficState
from cockpit.model.workload import Template, Workload

RATE, ROLLED_OUT = 20, 5


def pod(revision, ready=True, **more):
    owner, name = Owner("ReplicaSet", revision, revision), f"{revision}-pod"
    return Pod(name, uid=name, owner=owner, node="a", readiness=str(ready), **more)


class Release:
    """One replica, whose new Pod has taken over at ROLLED_OUT. A test replaces what goes otherwise."""

    def __init__(self, **others):
        self.pods = lambda at: [pod("old"), pod("new", False)] if at < ROLLED_OUT else [pod("new")]
        self.fields, self.problems, self.lost = lambda at: {}, {}, lambda at: 0
        self.sent, self.baseline, self.reply_timeout = lambda at: RATE * at, Loss(0, 100), 2
        self.options, self.before = GuardOptions(), [pod("old")]
        vars(self).update(others)

    def snapshot(self, at, pods):
        new = [each for each in pods if each.owner.uid == "new"]
        fields = {"strategy": "RollingUpdate", "max_surge": 1, "replicas": 1, **self.fields(at)}
        counts = {"existing": len(pods), "updated": len(new), "available": sum(each.ready for each in pods)}
        workload = Workload(
            "Deployment", "web", uid="web", template=Template(digest="new"), **fields, **counts
        )
        revisions = tuple(
            Workload("ReplicaSet", name, uid=name, template=Template(digest=name), revision=number)
            for number, name in enumerate(("old", "new"), 1)
        )
        plain = Counts({"ok": self.sent(at) - self.lost(at), "timeout": self.lost(at)})
        return Snapshot(
            at,
            workload.ref,
            objects=Objects(workload=workload, revisions=revisions, pods=tuple(pods)),
            traffic=TrafficState(Tally(VantagePoint("", ""), RATE, -5, plain=plain)),
            sources=Sources(problems=self.problems),
        )

    def judged(self):
        judge = Judge(self.snapshot(0, self.before), self.baseline, self.options, self.reply_timeout)
        for at in range(1, 900):
            if found := judge.look(self.snapshot(at, self.pods(at)), at, Change("web", written="new")):
                return found.reason, at
        raise AssertionError("it never ends")


def test_a_good_release_is_kept_after_the_whole_bake():
    assert Release().judged() == (Reason.HEALTHY, ROLLED_OUT + 1 + 60)


@pytest.mark.parametrize(
    ("reason", "release"),
    [
        (Reason.SUPERSEDED, Release(fields=lambda at: {"paused": at == 2})),
        (Reason.SUPERSEDED, Release(fields=lambda at: {"replicas": int(at < 20)})),
        (Reason.STALE, Release(problems={"pods": Problem(0, "forbidden", True)})),
        (Reason.NO_PROBER, Release(sent=lambda at: RATE * min(at, 50))),
        (Reason.NO_PROBER, Release(sent=lambda at: RATE * at // 2)),
        (Reason.BAD_BASELINE, Release(baseline=Loss(30, 100), lost=lambda at: 6 * at)),
        (Reason.TOO_CLOSE, Release(baseline=Loss(1, 100), lost=lambda at: RATE * at // 40)),
    ],
)
def test_what_was_not_seen_is_unknown(reason, release):
    assert release.judged()[0] is reason


def test_results_that_are_read_late_are_waited_for():
    """The prober has a process of its own, and goes on while a busy machine holds the guard up."""
    held_up = range(ROLLED_OUT + 2, ROLLED_OUT + 12)
    release = Release(
        sent=lambda at: RATE * (held_up.start if at in held_up else at), options=GuardOptions(bake=5)
    )
    assert release.judged()[0] is Reason.HEALTHY


def test_one_request_lost_in_the_baseline_does_not_blind_it():
    release = Release(baseline=Loss(1, 100), lost=lambda at: 6 * at, options=GuardOptions(0.005))
    assert release.judged() == (Reason.LOSS, 2)


def test_an_old_pod_that_fails_is_no_reason_to_go_back_to_it():
    crashing = pod("old", False, restarts=3, status="CrashLoopBackOff")
    starting = pod("new", False, phase="Pending")
    assert (
        Release(pods=lambda at: [crashing, starting] if at < 45 else [pod("new")]).judged()[0]
        is Reason.HEALTHY
    )


def test_new_pods_that_stop_serving_are_undone_at_once():
    release = Release(pods=lambda at: [pod("new", at < 20, readiness_since=at)])
    assert release.judged() == (Reason.NONE_READY, 20)


def test_a_slow_start_is_waited_for_as_long_as_there_is_reason_to():
    slow = Release(pods=lambda at: [pod("old"), pod("new", False)])
    assert slow.judged() == (Reason.STUCK, 31)
    slow.before = [pod("old", readiness_since=25)]
    assert slow.judged() == (Reason.STUCK, 76)
    slow.before = [pod("old", restarts=1)]
    assert slow.judged() == (Reason.STUCK, 121)
    slow.options = replace(slow.options, ready_within=200)
    assert slow.judged() == (Reason.STUCK, 201)


def test_timeouts_from_a_planned_outage_do_not_spill_into_the_bake():
    release = Release(
        fields=lambda at: {"strategy": "Recreate"},
        pods=lambda at: [pod("new", at >= ROLLED_OUT)],
        lost=lambda at: RATE * max(0, min(at - 8, ROLLED_OUT)),
        reply_timeout=8,
    )
    assert release.judged()[0] is Reason.HEALTHY


def test_a_recovery_takes_enough_requests():
    found = [loss.shows_recovery(0.005) for loss in (Loss(0, 100), Loss(0, 5), Loss(1, 100), Loss(9, 100))]
    assert found == [True, None, None, False]
