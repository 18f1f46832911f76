"""Ordinary changes that a watch must neither call fine by mistake, nor raise an alarm or wait for."""

from dataclasses import replace

import pytest

from cockpit.analysis.watch.outcome import verdict
from cockpit.model.history import HPA_MANAGER
from cockpit.model.objects import Notice
from cockpit.model.watch import WatchEnding
from cockpit.model.workload import Condition
from cockpit.present.report.watch import watch_sections
from cockpit.present.report.watch_document import watch_document
from cockpit.present.words.watch import headline
from tests.analysis.build import node, owner
from tests.watch.test_watcher import START, Story, settled, with_image
from tests.window.test_harm import service
from tests.window.test_plan import deployment, stateful_set

OVER_QUOTA = 'pods "x" is forbidden: exceeded quota: small'


def crashing(pod):
    return replace(pod, readiness="False", status="CrashLoopBackOff", restarts=2)


def without_node(pod):
    return replace(pod, name="new", uid="new", node="", readiness="", phase="Pending", message="no room")


def ended(story):
    """Ends the watch as that of a command that succeeded, and returns its verdict."""
    story.watcher.look(story.cluster, story.now, 0, is_last=True)
    story.watcher.tell(has_command=True, command_ended=START, exit_code=0, ending=WatchEnding.SETTLED)
    return verdict(story.watch)


def report(story):
    return " ".join(text for each in watch_sections(story.watch, story.now) for text in each.sentences)


@pytest.mark.parametrize(
    ("make", "held", "let_go"),
    [
        (deployment, {"paused": True}, {"paused": False}),
        (stateful_set, {"partition": 2}, {"partition": 1}),
        (stateful_set, {"strategy": "OnDelete"}, {"strategy": "RollingUpdate"}),
        (stateful_set, {"strategy": "OnDelete"}, {}),
    ],
)
def test_a_held_rollout_that_is_let_go_on_and_sticks_is_stuck(make, held, let_go):
    workload, first, second = settled(*make("a", "b"))
    workload = replace(workload, updated=0, revision_hash="new", **held)
    story = Story(workload, first, second)
    assert (story.awaited, verdict(story.watch)) == ([], "ok")
    story.at(1, replace(workload, updated=1, ready=1, available=1, **let_go), crashing(second))
    story.at(20)
    assert (story.awaited, ended(story)) == ([], "stuck")


def test_a_new_pod_that_is_ready_and_then_crashes_is_stuck_also_between_its_crashes():
    workload, first, second = settled(*deployment("a", "b"))
    story = Story(workload, first, second)
    (new,) = settled(with_image(workload, "v2"))
    story.at(1, new)
    assert story.awaited == []
    story.at(2, replace(new, ready=1, available=1), crashing(second))
    assert verdict(story.watch) == "stuck"
    story.at(5, new, replace(second, restarts=3, readiness_since=START + 5))
    story.at(9)
    assert story.awaited == ["web"]
    story.at(30)
    assert (story.awaited, ended(story)) == ([], "ok")


@pytest.mark.parametrize(("writer", "expected"), [("kubectl", "stuck"), (HPA_MANAGER, "ok")])
def test_a_scale_up_that_sticks_after_a_release_counts_unless_the_hpa_made_it(writer, expected):
    workload, pod = settled(*deployment("a"))
    story = Story(workload, pod)
    (new,) = settled(with_image(workload, "v2"))
    story.at(1, new)
    story.at(2, replace(new, replicas=2, existing=2, updated=2, replicas_writer=writer), without_node(pod))
    assert story.awaited == ([] if writer == HPA_MANAGER else ["web"])
    assert ended(story) == expected
    assert watch_document(story.watch, story.now)["workloads"][0]["changed"]


def test_a_scale_up_that_sticks_counts_though_a_pod_was_missing_before():
    workload, pod = settled(*deployment("a"))
    workload = replace(workload, replicas=2, existing=2, updated=2)
    story = Story(workload, pod, without_node(pod))
    story.at(1, replace(workload, replicas=5))
    assert ended(story) == "stuck"


def test_what_lacked_pods_before_for_no_known_reason_is_not_waited_for():
    story = Story(*stateful_set("a")[:1], *settled(*deployment("a")))
    assert (story.awaited, ended(story)) == ([], "ok")


def test_a_rollout_that_crashed_before_is_not_held_against_the_watch_that_began_between_two_crashes():
    workload, pod = settled(*deployment("a"))
    new = replace(pod, name="new", uid="new", readiness="False", readiness_since=START, restarts=5)
    story = Story(replace(workload, existing=2), pod, new)
    story.at(3, crashing(new))
    story.at(story.now - START + 1, node("b", cordoned=True))  # This is the change that the command made.
    assert (story.awaited, ended(story)) == ([], "ok")


def test_a_deployment_that_is_created_paused_is_not_waited_for():
    story = Story()
    story.at(1, deployment("a", paused=True, ready=0)[0])
    assert (story.awaited, ended(story)) == ([], "unknown")


def test_a_workload_that_waits_for_a_finalizer_is_not_waited_for():
    workload, pod = settled(*deployment("a"))
    story = Story(workload, pod)
    story.at(1, replace(workload, terminating=True, ready=0, available=0), gone=[pod])
    assert (story.awaited, ended(story)) == ([], "ok")


def test_a_statefulset_whose_pods_a_quota_refuses_is_stuck():
    story, workload = Story(), stateful_set("a")[0]
    story.at(1, workload)
    story.watcher.see_refusals(
        {workload.ref: (Notice("e", "StatefulSet", "FailedCreate", OVER_QUOTA, START),)}
    )
    story.at(2)
    story.at(13)
    assert (story.awaited, ended(story)) == ([], "stuck")
    assert headline(story.watch) == "StatefulSet shop/db is stuck: a quota refuses new Pods."
    assert f"StatefulSet shop/db: {OVER_QUOTA}" in report(story)


def test_a_quota_that_an_old_pod_has_just_freed_is_given_time_for_the_controllers_next_try():
    workload, first, second = settled(*deployment("a", "b"))
    story = Story(workload, first, second)
    refused = {"ReplicaFailure": Condition("True", "FailedCreate", OVER_QUOTA)}
    leaving = replace(second, deletion=START + 31)
    story.at(1, replace(with_image(workload, "v2"), existing=1, available=1, conditions=refused), leaving)
    story.at(31, gone=[leaving])
    story.at(55)
    assert story.awaited == ["web"]
    story.at(80)
    assert (story.awaited, ended(story)) == ([], "stuck")


@pytest.mark.parametrize("is_deleted", [True, False])
def test_what_is_taken_away_and_brought_back_was_down_meanwhile(is_deleted):
    workload, pod = settled(*deployment("a"))
    story = Story(workload, pod, service("web", app="web"))
    if is_deleted:
        story.at(1, gone=[workload, pod])
    else:
        story.at(1, *settled(replace(workload, replicas=0)), gone=[pod])
    story.at(5)
    assert verdict(story.watch) == "ok"
    story.at(6, replace(workload, ready=0, available=0))
    story.at(21, workload, replace(pod, uid="new"))
    assert ended(story) == "harm"
    assert [each.down_seconds for each in (*story.watch.workloads, *story.watch.services)] == [20, 20]
    assert [each.ended - each.began for each in story.watch.incidents] == [20, 20]
    assert {each.followed.kind for each in story.watch.incidents} == {"deleted" if is_deleted else "replicas"}


@pytest.mark.parametrize(("writer", "back_at"), [("keda", 20), ("kubectl", 8 * 3600)])
def test_what_sleeps_until_it_is_needed_or_over_a_night_was_not_down(writer, back_at):
    workload, pod = settled(*deployment("a"))
    story = Story(workload, pod, service("web", app="web"))
    story.at(1, *settled(replace(workload, replicas=0, replicas_writer=writer)), gone=[pod])
    story.at(back_at, replace(workload, replicas_writer=writer), replace(pod, uid="new"))
    assert (ended(story), story.harms) == ("ok", [])


def test_a_service_that_waits_for_a_renamed_workload_had_no_endpoint():
    (old, old_pod), (new, new_pod) = settled(*deployment("a")), settled(*deployment("a", name="web2"))
    story = Story(old, old_pod, service("web", app="web"))
    story.at(1, service("web", app="web2"), new, gone=[old, old_pod])
    story.at(9, new_pod)
    assert ended(story) == "harm" and headline(story.watch).endswith("had no endpoint for 8 s.")


def test_a_service_that_is_deleted_or_left_with_no_endpoint_is_named_and_never_said_to_have_had_one():
    workload, pod = settled(*deployment("a"))
    story = Story(workload, pod, service("old", app="web"), service("idle", app="nothing"))
    story.at(1, service("new", app="wbe"), gone=[service("old", app="web")])
    story.at(3)
    assert ended(story) == "ok"
    assert headline(story.watch) == "No workload went down. Service shop/new is left with no endpoint."
    assert "always had an endpoint" not in report(story)
    assert any(row.endswith("Service shop/old was deleted") for row in story.screen())


def test_a_workload_that_is_scaled_to_zero_is_reported_with_no_ready_pod():
    workload, pod = settled(*deployment("a"))
    story = Story(workload, pod, service("web", app="web"))
    story.at(1, *settled(replace(workload, replicas=0)), gone=[pod])
    assert ended(story) == "ok" and "Service shop/web is left with no endpoint" in headline(story.watch)
    (found,) = watch_document(story.watch, story.now)["workloads"]
    assert (found["fewest_ready"], found["down_seconds"]) == (0, 0)


def test_a_command_in_a_namespace_that_never_had_a_workload_is_not_fine():
    story = Story()
    assert ended(story) == "unknown" and "no workload was found" in headline(story.watch)


def test_a_daemonset_with_no_service_is_reported_with_its_own_counts():
    workload, *pods = settled(*stateful_set("a", "b"))
    workload = replace(workload, kind="DaemonSet", uid="DaemonSet/db")
    first, second = (replace(pod, owner=owner("DaemonSet", "db")) for pod in pods)
    story = Story(workload, first, second)
    new = with_image(workload, "v2")
    story.at(1, new, gone=[first])
    story.at(2, *settled(new, first))
    (found,) = watch_document(story.watch, story.now)["workloads"]
    assert (ended(story), found["ready"], found["fewest_ready"]) == ("ok", 2, 1)
