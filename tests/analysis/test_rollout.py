"""Where a rollout stands and when following it ends, with no server."""

from dataclasses import replace

import pytest

from cockpit.analysis.rollout import RolloutPhase, RolloutProgress, rollout
from cockpit.analysis.rollout_end import RolloutEnding, overwrite_of, rollout_end
from cockpit.journal import events
from cockpit.journal.fold import Fold
from cockpit.journal.upgrade import upgraded
from cockpit.kinds import KINDS
from cockpit.kinds.base import REVISION_HASH
from cockpit.model.action import Verb
from cockpit.model.history import Change, Overwrite, Scaling, StuckCause
from cockpit.model.objects import Notice
from cockpit.model.workload import Condition, Template, Workload, Writer
from cockpit.present.words.rollout import rollout_end_text, stuck_detail
from tests.analysis.build import owner, pod, spec

NOW = 1000
PULLING = {"readiness": "False", "phase": "Pending", "status": "ErrImagePull"}
UNREADY = {"readiness": "False", "readiness_since": NOW - 60}
DONE = {"existing": 2, "updated": 2, "ready": 2, "available": 2}


def followed(kind, pods, warnings=(), **fields):
    """Revision 2 is current. Each Pod is its name, its revision and its fields."""
    workload = Workload(kind, "db", "shop", f"{kind}/db", template=Template(digest="2"), replicas=2, **fields)
    revisions = tuple(
        Workload(
            KINDS[kind].revision_kind,
            str(n),
            uid=f"ReplicaSet/{n}",
            owner=owner(kind, "db"),
            template=Template(digest=str(n)),
            revision=n,
            revision_hash=str(n),
        )
        for n in (1, 2)
    )
    records = tuple(
        pod(
            name,
            "a",
            owner=owner("ReplicaSet", str(n)) if kind == "Deployment" else owner(kind, "db"),
            labels={REVISION_HASH: str(n)},
            **more,
        )
        for name, n, more in pods
    )
    fold = Fold()
    fold.apply(NOW, events.Opened("lab", workload.ref))
    for source, items in {
        "workload": (workload,),
        "revisions": revisions,
        "pods": records,
        "warnings": warnings,
    }.items():
        fold.apply(NOW, events.Listed(source, items))
    return fold


def state_of(kind, pods, **fields):
    return rollout(followed(kind, pods, **fields).snapshot(), NOW)


@pytest.mark.parametrize("kind", [kind.name for kind in KINDS.values() if Verb.UNDO in kind.verbs])
@pytest.mark.parametrize(
    ("pods", "fields", "progress"),
    [
        ([("a", 2, {}), ("b", 2, {})], DONE, RolloutProgress(RolloutPhase.COMPLETE, 2)),
        (
            [("a", 2, {}), ("b", 2, {})],
            DONE | {"observed": False},
            RolloutProgress(RolloutPhase.CONVERGING, 2, 2, 2),
        ),
        ([("a", 2, {}), ("b", 1, {})], {}, RolloutProgress(RolloutPhase.ROLLING, 2, 1, 2)),
        (
            [("a", 2, {}), ("b", 2, {}), ("c", 1, {"deletion": NOW + 5})],
            DONE,
            RolloutProgress(RolloutPhase.OLD_PODS_LEFT, 2, 1),
        ),
        ([("a", 1, {})], {"strategy": "OnDelete"}, RolloutProgress(RolloutPhase.AWAITING_DELETION, 2)),
        ([("a", 1, {})], {"paused": True}, RolloutProgress(RolloutPhase.PAUSED, 2)),
        (
            [("a", 1, PULLING)],
            {"paused": True},
            RolloutProgress(RolloutPhase.STUCK, 2, cause=StuckCause.IMAGE_PULL),
        ),
        (
            [("a", 2, PULLING | {"status": "ImageInspectError"})],
            {},
            RolloutProgress(RolloutPhase.STUCK, 2, cause=StuckCause.IMAGE_PULL),
        ),
        (
            [("a", 2, PULLING), ("b", 1, {})],
            {},
            RolloutProgress(RolloutPhase.STUCK, 2, cause=StuckCause.IMAGE_PULL),
        ),
        ([("a", 2, UNREADY)], {}, RolloutProgress(RolloutPhase.STUCK, 2, cause=StuckCause.READINESS)),
    ],
)
def test_every_kind_has_the_same_phases(kind, pods, fields, progress):
    assert state_of(kind, pods, **fields).progress == progress


def test_only_a_statefulset_waits_for_a_broken_old_pod():
    pods = [("db-0", 2, {}), ("db-1", 1, PULLING)]
    assert state_of("StatefulSet", pods).stuck.must_delete_pod
    assert state_of("Deployment", pods).stuck is None


def test_a_failure_is_held_against_the_template_of_that_very_pod():
    fold = followed("StatefulSet", [("db-1", 2, {}), ("db-10", 1, PULLING)])
    assert fold.snapshot().history.failed_templates == {"1": StuckCause.IMAGE_PULL}


@pytest.mark.parametrize(
    ("about", "message", "cause"),
    [
        ("StatefulSet", 'pods "db-0" is forbidden: exceeded quota: all', StuckCause.QUOTA),
        ("StatefulSet", 'pods "quota-0" is forbidden: violates PodSecurity', StuckCause.CREATION_REFUSED),
        ("DaemonSet", 'pods "db-x" is forbidden: exceeded quota: all', None),
    ],
)
def test_a_refusal_is_told_by_its_own_words_and_kind(about, message, cause):
    notice = Notice("n", about, "FailedCreate", message, NOW)
    assert state_of("StatefulSet", [], warnings=(notice,)).progress.cause is cause


@pytest.mark.parametrize(("asked", "by"), [(1, "cockpit"), (10, "")])
def test_a_rescale_is_ours_only_if_it_is_the_count_that_we_asked_for(asked, by):
    fold = followed("Deployment", [])
    fold.apply(NOW, upgraded(events.WriteBegan(f"scale to {asked}", "")))
    fold.apply(NOW, events.Changed("workload", replace(fold.snapshot().objects.workload, replicas=1)))
    assert fold.snapshot().history.scalings == (Scaling(NOW, 2, 1, by),)


@pytest.mark.parametrize(
    ("pods", "fields", "unchanged_for", "late", "ending", "ok"),
    [
        ([("a", 2, {})], DONE, 0, False, RolloutEnding.DONE, True),
        ([("a", 2, PULLING)], {}, 5, False, None, None),
        ([("a", 2, PULLING)], {}, 11, False, RolloutEnding.STUCK, False),
        ([("a", 2, UNREADY)], {}, 300, False, None, None),
        ([("a", 2, UNREADY)], {}, 300, True, RolloutEnding.STUCK, False),
        ([("a", 2, {})], {}, 0, True, RolloutEnding.TIMED_OUT, False),
        ([("a", 1, {"deletion": NOW})], DONE, 30, False, None, None),
        ([("a", 1, {"deletion": NOW})], DONE, 41, False, RolloutEnding.DONE, True),
        ([("a", 1, {"deletion": NOW})], DONE, 0, True, RolloutEnding.TIMED_OUT, True),
    ],
)
def test_when_following_ends(pods, fields, unchanged_for, late, ending, ok):
    snapshot = followed("Deployment", pods, **fields).snapshot()
    end = rollout_end(snapshot.objects.workload, rollout(snapshot, NOW), unchanged_for, late)
    assert (end and end.ending, end and end.ok) == (ending, ok)


OURS, ARGO = Writer("cockpit", 100), Writer("argocd-controller", 103)
SET_IMAGE = Change("", images={"app": "demo"}, replaced="1", writer=OURS)


@pytest.mark.parametrize(
    ("change", "digest", "writers", "overwrite"),
    [
        (SET_IMAGE, "2", (OURS,), None),
        (SET_IMAGE, "3", (OURS, ARGO), None),  # another field changed, and our image stayed
        (SET_IMAGE, "1", (ARGO,), Overwrite(ARGO.name, None, "demo", True)),
        (SET_IMAGE, "1", (Writer("helm", 5),), Overwrite("", None, "demo", True)),
        (replace(SET_IMAGE, images={"app": "new"}), "3", (ARGO,), Overwrite(ARGO.name, None, "demo")),
        (replace(SET_IMAGE, template="2"), "3", (OURS, ARGO), Overwrite(ARGO.name, None, "demo")),
        (Change("", replicas=2), "3", (), None),
        (Change("", replicas=5), "3", (), Overwrite("", 2)),
    ],
)
def test_a_change_stands_until_what_it_set_is_gone(change, digest, writers, overwrite):
    template = Template(spec=spec(), digest=digest)
    workload = Workload("Deployment", "db", template=template, replicas=2, template_writers=writers)
    assert overwrite_of(change, workload) == overwrite


@pytest.mark.parametrize(("since_gone", "cause"), [(None, None), (16, None), (18, StuckCause.QUOTA)])
def test_a_quota_that_a_leaving_pod_frees_is_no_stall_until_the_controller_has_tried_again(since_gone, cause):
    full = {"ReplicaFailure": Condition("True", "FailedCreate", 'pods "x" is forbidden: exceeded quota: all')}
    fold, now = followed("Deployment", [("a", 1, {"deletion": NOW + 30})], conditions=full), NOW + 17
    if since_gone:
        fold.apply(now, events.Removed("pods", "a"))
    assert rollout(fold.snapshot(), now + (since_gone or 0)).progress.cause is cause


def test_a_pod_that_will_not_go_stalls_only_what_waits_for_it():
    pods = [("db-0", 1, {}), ("db-1", 1, {"deletion": NOW - 60, "finalizers": ("example.com/hold",)})]
    assert "example.com/hold" in stuck_detail(state_of("StatefulSet", pods).stuck)
    assert state_of("DaemonSet", pods).progress.cause is StuckCause.TERMINATING
    assert state_of("Deployment", pods, strategy="Recreate").progress.cause is StuckCause.TERMINATING
    assert state_of("Deployment", pods).stuck is None


def test_a_broken_pod_below_the_partition_is_named():
    state = state_of("StatefulSet", [("db-0", 1, PULLING), ("db-1", 1, {})], partition=1)
    assert (state.stuck.pod.name, state.stuck.must_delete_pod) == ("db-0", False)


def test_a_timeout_says_when_the_controller_has_not_seen_the_change():
    snapshot = followed("Deployment", [], observed=False).snapshot()
    end = rollout_end(snapshot.objects.workload, rollout(snapshot, NOW), 0, True)
    assert "has not seen the change" in rollout_end_text(end, snapshot.target, 5, "", ())


def test_a_stall_quotes_the_probe_of_that_very_pod():
    notices = (
        Notice("a.1", "Pod", "Unhealthy", "Readiness probe failed: 503", NOW - 5),
        Notice("ab.1", "Pod", "Unhealthy", "Readiness probe failed: 404", NOW),
    )
    stuck = state_of("Deployment", [("a", 2, UNREADY)], warnings=notices).stuck
    assert stuck_detail(stuck).endswith("Readiness probe failed: 503")
