"""The guard's judgement, on made-up Snapshots a second apart."""

from dataclasses import replace

import pytest

from cockpit.analysis.guard import ONLY_PROBE, GuardOptions, Judge, Reason, Sight
from cockpit.analysis.release_loss import SERVICE_LAG, Loss
from cockpit.model.history import Change
from cockpit.model.pod import Container, Owner, Pod, PodSpec
from cockpit.model.probing import Counts, Tally, VantagePoint, Via
from cockpit.model.snapshot import Objects, Problem, Snapshot, Sources, TrafficState
from cockpit.model.workload import Template, Workload

RATE, ROLLED_OUT = 20, 5
BAKE_BEGINS = ROLLED_OUT + SERVICE_LAG + 1
PROBED = PodSpec((Container("app", has_readiness=True),))


def pod(revision, ready=True, number=0, **more):
    owner, name = Owner("ReplicaSet", revision, revision), f"{revision}-pod-{number}"
    return Pod(name, uid=name, owner=owner, node="a", readiness=str(ready), **more)


class Release:
    """One replica, whose new Pod has taken over at ROLLED_OUT. A test replaces what goes otherwise."""

    def __init__(self, **others):
        self.pods = lambda at: [pod("old"), pod("new", False)] if at < ROLLED_OUT else [pod("new")]
        self.fields, self.problems, self.lost = lambda at: {}, {}, lambda at: 0
        self.sent, self.baseline, self.reply_timeout = lambda at: RATE * at, Loss(0, 100), 2
        self.options, self.before = GuardOptions(), [pod("old")]
        self.name, self.spec, self.outcome, self.via = "web", PROBED, "http_500", Via.POD
        vars(self).update(others)

    def snapshot(self, at, pods):
        new = [each for each in pods if each.owner.uid == "new"]
        fields = {"strategy": "RollingUpdate", "max_surge": 1, "replicas": 1, **self.fields(at)}
        counts = {"existing": len(pods), "updated": len(new), "available": sum(each.ready for each in pods)}
        workload = Workload(
            "Deployment",
            self.name,
            uid=self.name,
            template=Template(spec=self.spec, digest="new"),
            **fields,
            **counts,
        )
        revisions = tuple(
            Workload("ReplicaSet", name, uid=name, template=Template(digest=name), revision=number)
            for number, name in enumerate(("old", "new"), 1)
        )
        seconds = {second: self.counts(second, second + 1) for second in range(at)}
        where = VantagePoint("", "", via=self.via)
        tally = Tally(where, RATE, -5, plain=self.counts(0, at), seconds=seconds, workload=workload.ref)
        return Snapshot(
            at,
            workload.ref,
            objects=Objects(workload=workload, revisions=revisions, pods=tuple(pods)),
            traffic=TrafficState(tally),
            sources=Sources(problems=self.problems),
        )

    def counts(self, start, end):
        sent, lost = self.sent(end) - self.sent(start), self.lost(end) - self.lost(start)
        return Counts({"ok": sent - lost, self.outcome: lost})

    def sight(self, at):
        return Sight.of(self.snapshot(at, self.pods(at) if at else self.before), at)

    def judged(self):
        found, at = judgement(self)
        return found.reason, at


def judgement(*parts, whole_at=0):
    """Judges a release of one workload for each part, each with a probe of its own."""

    def sight(at):
        each = {part.name: part.sight(at) for part in parts}
        workloads = {ref: one for seen in each.values() for ref, one in seen.workloads.items()}
        tallies = {name: seen.tallies[ONLY_PROBE] for name, seen in each.items()}
        return Sight(at, workloads, tallies, any(seen.stale for seen in each.values()))

    first, before = parts[0], sight(0)
    judge = Judge(before, {part.name: part.baseline for part in parts}, first.options, first.reply_timeout)
    changes = {ref: Change(ref.name, written="new") for ref in before.workloads}
    for at in range(1, 900):
        if found := judge.look(sight(at), changes, at >= whole_at):
            return found, at
    raise AssertionError("it never ends")


def between(start, end, each_second=RATE // 2):
    return lambda at: each_second * (min(max(at, start), end) - start)


def test_a_good_release_is_kept_after_the_whole_bake():
    assert Release().judged() == (Reason.HEALTHY, BAKE_BEGINS + 60)


@pytest.mark.parametrize(
    ("reason", "release"),
    [
        (Reason.SUPERSEDED, Release(fields=lambda at: {"paused": at == 2})),
        (Reason.SUPERSEDED, Release(fields=lambda at: {"replicas": int(at < 20)})),
        (Reason.STALE, Release(problems={"pods": Problem(0, "forbidden", True)})),
        (Reason.NO_PROBER, Release(sent=lambda at: RATE * min(at, 50))),
        (Reason.NO_PROBER, Release(sent=lambda at: RATE * at // 2)),
        (Reason.TOO_CLOSE, Release(baseline=Loss(1, 100), lost=lambda at: RATE * at // 40)),
    ],
)
def test_what_was_not_seen_is_unknown(reason, release):
    assert release.judged()[0] is reason


def test_results_that_are_read_late_are_waited_for():
    """The prober has a process of its own, and goes on while a busy machine holds the guard up."""
    held_up = range(BAKE_BEGINS + 1, BAKE_BEGINS + 11)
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


def test_requests_lost_in_a_planned_outage_do_not_spill_into_the_bake():
    release = Release(
        fields=lambda at: {"strategy": "Recreate"},
        pods=lambda at: [pod("new", at >= ROLLED_OUT)],
        lost=between(0, ROLLED_OUT + 1, RATE),
        outcome="timeout",
        reply_timeout=8,
    )
    assert release.judged()[0] is Reason.HEALTHY


@pytest.mark.parametrize(
    ("baseline", "limit", "rules_out"),
    [
        (Loss(100, 100), 0.01, True),
        (Loss(9, 100), 0.01, True),
        (Loss(3, 3), 0.5, True),
        (Loss(1, 100), 0.01, False),
        (Loss(0, 100), 0, False),
        (Loss(), 0.01, False),
    ],
)
def test_a_baseline_that_fails_rules_out_a_release(baseline, limit, rules_out):
    assert baseline.rules_out_a_release(limit) is rules_out


AS_IT_STOPS = between(ROLLED_OUT - 1, ROLLED_OUT + 2)


@pytest.mark.parametrize(
    ("outcome", "more", "reason", "of_old_pods", "in_doubt"),
    [
        ("refused", {}, Reason.HEALTHY, 30, 0),
        ("timeout", {"options": GuardOptions(0)}, Reason.HEALTHY, 30, 0),
        ("http_502", {"via": Via.THIS_MACHINE}, Reason.HEALTHY, 30, 0),
        ("http_503", {}, Reason.OLD_OR_NEW, 0, 30),
        ("refused", {"spec": PodSpec()}, Reason.OLD_OR_NEW, 0, 30),
        ("http_500", {}, Reason.LOSS, 0, 0),
    ],
)
def test_who_lost_the_requests_that_were_sent_as_an_old_pod_stopped(
    outcome, more, reason, of_old_pods, in_doubt
):
    found, _ = judgement(Release(lost=AS_IT_STOPS, outcome=outcome, **more))
    assert (found.reason, found.of_old_pods, found.in_doubt) == (reason, of_old_pods, in_doubt)


def test_a_request_that_is_lost_just_before_the_watch_tells_of_the_stop_is_the_old_pods():
    found, _ = judgement(Release(lost=between(ROLLED_OUT - 2, ROLLED_OUT), outcome="refused"))
    assert (found.reason, found.of_old_pods) == (Reason.HEALTHY, 20)


def test_new_pods_that_fail_are_undone_early_although_old_ones_stop():
    lost = between(ROLLED_OUT, 900)
    assert Release(lost=lost).judged() == (Reason.LOSS, ROLLED_OUT + 1)
    assert Release(lost=lost, outcome="refused").judged() == (Reason.LOSS, BAKE_BEGINS + 1)


def test_old_pods_are_not_blamed_for_more_than_was_sent_to_them():
    """One of forty Pods is replaced every four seconds, so one has always just stopped."""

    def pods(at):
        return [pod("new" if number < at // 4 else "old", number=number) for number in range(40)]

    release = Release(pods=pods, before=pods(0), fields=lambda at: {"replicas": 40}, outcome="refused")
    release.lost = between(4, 900)
    reason, at = release.judged()
    assert reason is Reason.LOSS and at < 8
    release.lost = lambda at: min(at, 160) // 4
    assert release.judged()[0] is Reason.HEALTHY


def test_a_pod_with_a_hook_loses_nothing_until_the_hook_has_ended():
    hooked = PodSpec((Container("app", has_pre_stop=True, pre_stop_seconds=10),))
    leaving = pod("old", spec=hooked, deletion=ROLLED_OUT + hooked.grace)

    def pods(at):
        return [pod("new"), *([leaving] if at <= ROLLED_OUT + 10 else [])] if at >= ROLLED_OUT else before

    before = [pod("old", spec=hooked)]
    release = Release(pods=pods, before=before, lost=AS_IT_STOPS, outcome="refused")
    assert release.judged()[0] is Reason.LOSS
    release.lost = between(ROLLED_OUT + 10, ROLLED_OUT + 12)
    found, _ = judgement(release)
    assert (found.reason, found.of_old_pods, found.stops[0].has_hook) == (Reason.HEALTHY, 20, True)


def test_a_release_of_several_workloads_is_as_bad_as_its_worst():
    crashing = Release(name="api", pods=lambda at: [pod("old"), pod("new", False, restarts=int(at > 30))])
    crashing.before = [pod("old", readiness_since=25)]
    found, at = judgement(Release(), crashing)
    assert (found.reason, found.workload.name, at) == (Reason.CRASHED, "api", 31)
    found, _ = judgement(Release(), Release(name="api", lost=between(40, 900)))
    assert (found.reason, found.probe) == (Reason.LOSS, "api")


def test_the_bake_begins_only_when_the_whole_release_is_made_and_rolled_out():
    slow = Release(name="api", pods=lambda at: [pod("old"), pod("new", False)] if at < 20 else [pod("new")])
    found, at = judgement(Release(), slow)
    assert (found.reason, at, found.baked) == (Reason.HEALTHY, 20 + SERVICE_LAG + 1 + 60, Loss(0, 2400))
    assert judgement(Release(), whole_at=100)[1] == 100 + 1 + 60


def test_a_recovery_takes_enough_requests():
    found = [loss.shows_recovery(0.005) for loss in (Loss(0, 100), Loss(0, 5), Loss(1, 100), Loss(9, 100))]
    assert found == [True, None, None, False]
