"""Each rule of the drain plan, with no server. test_drain.py holds them all to Kubernetes."""

import pytest

from cockpit.analysis.disruption import drain_warnings
from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.drain_warnings import DrainWarning, Harm
from cockpit.analysis.disruption.pod_plan import DrainFlag, DrainOptions, Verdict
from cockpit.analysis.eviction import Basis
from cockpit.analysis.owners import Landing
from cockpit.analysis.placement import Filter, Obstacle
from cockpit.model.cluster import Unread
from cockpit.model.workload import Ref
from cockpit.present import drain_plan as drain_plan_view
from cockpit.present.words.drain import fix_text, not_checked, reason_text
from tests.analysis.build import budget, cluster, node, owner, pod, spec

EVICT, WAIT, BLOCKED, SKIP = Verdict
NODES = (node("a"), node("b"))
CRASHING = {"readiness": "False", "status": "CrashLoopBackOff"}


def plan(*records, unread=None, **options):
    return plan_drain(cluster(*records, unread=unread), "a", DrainOptions(**options), now=1000)


def verdicts(made):
    return [planned.verdict for planned in made.pods]


@pytest.mark.parametrize(
    ("fields", "budgets", "verdict", "basis"),
    [
        ({}, [], EVICT, Basis.NO_BUDGET),
        ({"owner": owner("DaemonSet")}, [budget(1, 1)], SKIP, Basis.DAEMON_SET),
        ({"mirror": True, "owner": None}, [], SKIP, Basis.MIRROR),
        ({"owner": None}, [], BLOCKED, Basis.NEEDS_FLAG),
        ({"spec": spec(empty_dir=True)}, [], BLOCKED, Basis.NEEDS_FLAG),
        ({"spec": spec(empty_dir=True), "phase": "Succeeded"}, [], EVICT, Basis.NOT_RUNNING),
        ({"deletion": 1030}, [budget(1, 1)], EVICT, Basis.NOT_RUNNING),
        ({}, [budget(2, 1)], EVICT, Basis.BUDGET_ALLOWS),
        ({}, [budget(1, 1)], BLOCKED, Basis.BUDGET_SPENT),
        ({}, [budget(2, 0), budget(2, 0, "twin")], BLOCKED, Basis.BUDGETS_OVERLAP),
        ({}, [budget(2, 0, failure="no scale")], BLOCKED, Basis.BUDGET_FAILED),
        ({}, [budget(1, 0, stale=True)], WAIT, Basis.BUDGET_STALE),
        (CRASHING, [budget(1, 1, healthy=0)], BLOCKED, Basis.BUDGET_SPENT),
        (CRASHING, [budget(2, 1, healthy=1)], EVICT, Basis.MET_WITHOUT_IT),
        (CRASHING, [budget(1, 1, healthy=0, always_allow_unhealthy=True)], EVICT, Basis.ALWAYS_ALLOW),
    ],
)
def test_one_pod(fields, budgets, verdict, basis):
    made = plan(*NODES, pod("p", "a", **fields), *budgets)
    (planned,) = made.pods
    assert (planned.verdict, planned.basis) == (verdict, basis)
    assert reason_text(planned)
    assert bool(fix_text(made, planned)) == (verdict is BLOCKED)


def test_each_flag_frees_only_its_own_pods():
    bare = pod("p", "a", owner=None, spec=spec(empty_dir=True))
    assert plan(*NODES, bare, force=True).pods[0].missing_flags == (DrainFlag.DELETE_EMPTYDIR_DATA,)
    (planned,) = plan(*NODES, bare, force=True, delete_emptydir_data=True).pods
    assert (planned.verdict, planned.fits, planned.replacement.landing) == (EVICT, None, Landing.NO_OWNER)


def test_a_budget_refills_only_if_the_replacement_finds_room():
    pods = [pod("p", "a"), pod("q", "a"), budget(2, 1)]
    assert verdicts(plan(*NODES, *pods)) == [EVICT, WAIT]
    made = plan(node("a"), node("b", cpu=50), *pods)
    assert verdicts(made) == [EVICT, BLOCKED]
    assert "no Ready Pod will replace p" in reason_text(made.pods[1])
    assert made.pods[0].replacement.obstacles["b"] == Obstacle(Filter.RESOURCE, "cpu", 100, 50)


def test_replacements_take_room_from_each_other_and_terminating_pods_take_none():
    leaving = pod("old", "b", deletion=1030)
    made = plan(node("a"), node("b", cpu=150), leaving, pod("p", "a"), pod("q", "a"))
    assert [planned.fits for planned in made.pods] == [True, False]
    assert [(warning.harm, warning.pods) for warning in made.warnings] == [
        (Harm.NO_READY_POD, 2),
        (Harm.REPLACEMENTS_PENDING, 1),
    ]


@pytest.mark.parametrize(
    ("kind", "landing"), [("StatefulSet", Landing.AWAITS_NODE), ("ReplicaSet", Landing.PLACED)]
)
def test_on_a_dead_node_a_statefulset_gets_no_replacement(kind, landing):
    (planned,) = plan(node("a", readiness="Unknown"), node("b"), pod("p", "a", owner=owner(kind))).pods
    assert (planned.stays_terminating, planned.replacement.landing) == (True, landing)


def test_two_replicasets_of_one_deployment_are_one_workload():
    def of_revision(name, on):
        return pod(name, on, owner=owner(name=f"web-{name}"), labels={"pod-template-hash": name})

    (warning,) = plan(*NODES, of_revision("old", "a"), of_revision("new", "b")).warnings
    assert warning == DrainWarning(Ref("Deployment", "shop", "web"), Harm.ALL_ON_ONE_NODE, 2, "b")


def test_what_may_not_be_read_is_named_and_not_judged():
    unread = {"Node": Unread("nodes"), "PodDisruptionBudget": Unread("poddisruptionbudgets")}
    made = plan(pod("p", "a"), unread=unread)
    assert (made.pods[0].basis, made.pods[0].fits) == (Basis.BUDGETS_UNREAD, None)
    assert "you may not list nodes across the cluster" in not_checked(made)


def test_every_harm_of_a_drain_can_be_drawn():
    assert set(drain_plan_view._HARM_FATES) == set(drain_warnings.Harm)
