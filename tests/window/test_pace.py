"""How fast a window takes a workload's Pods, and how long it says that this takes, with no cluster."""

from dataclasses import replace

import pytest

from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.pace import PaceLimit, PaceRule, pace_limit
from cockpit.analysis.window.pacing import Emptying, pace_obstacle
from cockpit.kinds import workload_ref
from cockpit.model.autoscaler import Autoscaler, AutoscalerStatus, Metric
from cockpit.model.pod import Owner
from cockpit.model.window import Touched
from cockpit.model.workload import Condition
from cockpit.present.window_plan import window_plan_document
from cockpit.present.words.pace import beyond_pace_texts
from tests.analysis.build import budget, cluster, node, pod
from tests.window.test_plan import NODES, WEB, deployment, planned, stateful_set, steps, text

NOW = 1000
STARTING = {"readiness": "False", "created": NOW - 1}
UNPLACED = {"node": "", "phase": "Pending", "readiness": "", "message": "0/2 nodes are available"}
CRASHING = {"readiness": "False", "status": "CrashLoopBackOff"}


def load(percent, resource="cpu", active="True"):
    status = AutoscalerStatus(values=(percent,), conditions={"ScalingActive": Condition(active)})
    return Autoscaler("web", WEB, 1, 20, (Metric("Resource", resource, "Utilization", 70),), status=status)


def ten(**more):
    return deployment(*"ab" * 5, **{"max_unavailable": "50%", **more})


@pytest.mark.parametrize(
    ("records", "limit"),
    [
        (ten(max_unavailable="25%"), PaceLimit(2, PaceRule.ROLLING_UPDATE)),
        (ten(max_unavailable=0), PaceLimit(1, PaceRule.ROLLING_UPDATE)),
        (ten(strategy="Recreate"), None),
        (ten()[1:], PaceLimit(1, PaceRule.NO_ROLLING_UPDATE)),
        ([*ten(), budget(10, 2)], None),
        ([*ten(), load(75)], PaceLimit(2, PaceRule.LOAD)),
        ([*ten(), load(75), budget(10, 2)], PaceLimit(2, PaceRule.LOAD)),
        ([*ten(), load(120)], PaceLimit(1, PaceRule.LOAD)),
        ([*ten(), load(20)], PaceLimit(5, PaceRule.ROLLING_UPDATE)),
        ([*ten(), load(75, "memory")], PaceLimit(5, PaceRule.ROLLING_UPDATE)),
        ([*ten(), load(75, active="False")], PaceLimit(5, PaceRule.ROLLING_UPDATE)),
        ([*stateful_set(*"ababa", name="web"), budget(5, 1)], PaceLimit(1, PaceRule.ONE_MEMBER)),
        ([pod("db-1", "a", owner=Owner("Db", "db", "db", "x.io/v1"))], PaceLimit(1, PaceRule.ONE_MEMBER)),
    ],
)
def test_the_pace_is_that_of_the_budget_or_the_rolling_update_unless_the_load_is_too_high(records, limit):
    seen = cluster(*NODES, *records)
    assert pace_limit(seen, next(iter(seen.pods))) == limit


def test_a_load_that_even_one_pod_fewer_cannot_bear_is_told():
    plan = planned(*NODES, *deployment("a", "b"), load(60))
    assert plan.answer is Answer.UNKNOWN and "would go from 60% to 120% of their cpu request" in text(plan)
    assert planned(*NODES, *deployment("a", "b"), load(50)).ok


def waits_for(first, third=None, may_wait=0, just_gone=False, ready_before=3, **more):
    """db-0 was evicted. Returns what db-1 waits for, given what db-0 and db-2 have become."""
    workload, old, own, other = stateful_set("a", "a", "b", **more)
    pods = [own, replace(other, **(third or {}))]
    if first is not None:
        pods.append(replace(old, **{"uid": "new", "created": NOW - 5, **first}))
    touched = [Touched(workload.ref, ready_before, may_wait)]
    step = Emptying(NOW - 10, touched, {old.uid: old}, [old.uid] if just_gone else [])
    found = pace_obstacle(cluster(*NODES, workload, *pods), own, step, NOW)
    return found and (found.sibling.name if found.sibling else "a new Pod")


def test_the_next_member_goes_only_when_the_last_is_available_again():
    assert waits_for({"uid": "db-0"}) == "a new Pod"  # The watch has yet to show the eviction.
    assert waits_for({"uid": "db-0", "deletion": NOW}) == "a new Pod"
    assert waits_for(None) == "a new Pod"
    assert waits_for(STARTING) == waits_for(CRASHING) == waits_for(UNPLACED) == "db-0"
    assert waits_for({"readiness_since": NOW - 4}, min_ready_seconds=5) == "db-0"
    assert waits_for({"readiness_since": NOW - 4}, min_ready_seconds=3) is None


def test_only_a_member_that_the_plan_could_not_place_is_not_waited_for():
    assert waits_for(UNPLACED, may_wait=1) is None
    assert waits_for(None, may_wait=1) is None
    assert waits_for(None, may_wait=1, just_gone=True) == "a new Pod"
    assert waits_for(STARTING, may_wait=1) == waits_for(CRASHING, may_wait=1) == "db-0"


def test_a_member_that_was_not_ready_before_is_waited_for_only_if_it_can_be():
    assert waits_for({}, STARTING, ready_before=2) == "db-2"
    for trouble in (CRASHING, CRASHING | {"readiness_since": NOW - 1}, UNPLACED | {"created": NOW - 10}):
        assert waits_for({}, trouble, ready_before=2) is None


def test_a_member_that_gets_ready_meanwhile_does_not_stand_in_for_one_that_is_stopping():
    assert waits_for({"uid": "db-0", "deletion": NOW}, ready_before=2) == "a new Pod"


def test_a_member_that_reads_ready_on_a_dead_node_is_not_waited_for():
    workload, own, *others = stateful_set("a", "b", "b", "b", "dead")
    seen = cluster(*NODES, node("dead", readiness="Unknown"), workload, own, *others)
    assert pace_obstacle(seen, own, Emptying(NOW, [Touched(workload.ref, 4)], {}, []), NOW) is None


def test_a_deployment_loses_as_many_at_once_as_its_rolling_update():
    workload, *pods = ten(max_unavailable=2)
    seen, touched = cluster(*NODES, workload, *pods), [Touched(workload_ref(pods[0]), 10)]
    steps_so_far = (Emptying(NOW, touched, {p.uid: p for p in pods[:gone]}, []) for gone in range(3))
    assert [bool(pace_obstacle(seen, pods[-1], step, NOW)) for step in steps_so_far] == [False, False, True]


def test_the_plan_tells_who_sets_the_pace_and_how_long_it_takes():
    workload, *members = stateful_set("a", "a", "b", "b", "b", min_ready_seconds=30)
    slow = [replace(member, created=100, readiness_since=120) for member in members]
    plan = planned(*NODES, workload, *slow, *ten(), nodes="a")
    document = window_plan_document(plan)
    assert [(each["workload"], each["turns"]) for each in document["pace"]] == [("shop/db", 2)]
    assert document["estimated_seconds"] == 3 + 2 * (1 + 20 + 30)
    assert "StatefulSet shop/db sets the pace: it loses one member at a time, in 2 turns" in text(plan)


@pytest.mark.parametrize(("budgets", "turns"), [([], 5), ([budget(12, 7)], 2), ([budget(12, 11)], 10)])
def test_the_estimate_counts_as_many_pods_to_a_turn_as_may_go_together(budgets, turns):
    plan = planned(*NODES, *deployment(*"a" * 10, "b", "b", max_unavailable=2), *budgets, nodes="a")
    assert [number for _, number in plan.pace_setters] == [turns]


def test_nodes_are_not_out_together_if_that_is_beyond_the_pace_and_one_node_that_is_says_so():
    nodes = [*map(node, "abcde")]
    held = [node(name, 100) for name in "abcde"]
    assert steps(planned(*nodes, *stateful_set(*"abcde"), parallel=2), "group") == [1, 1]
    assert steps(planned(*held, *stateful_set(*"abcde"), parallel=2), "group") == [1, 2]
    plan = planned(node("a"), node("b", 200), *deployment(*"aabb", max_unavailable=1), nodes="a")
    assert "2 Pods short until the node is back, though it otherwise loses 1 Pod at a time" in text(plan)
    (step,) = plan.steps
    assert beyond_pace_texts(step) == []
    assert "may run 2 Pods short during the work on a" in beyond_pace_texts(replace(step, pods=()))[0]
