"""What a window's plan says of majorities, Services and Pods that run once, with no cluster."""

from dataclasses import replace
from itertools import permutations

import pytest

from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.harm import Answer, Fall
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.disruption.roles import replicas_go_first, sibling_without_role
from cockpit.analysis.eviction import Basis
from cockpit.analysis.window.plan import safest_order
from cockpit.model.makers import JobRules
from cockpit.model.needs import NamedObject
from cockpit.model.objects import CONTROL_PLANE, Service
from cockpit.model.pod import Owner
from cockpit.model.selector import Selector
from cockpit.model.workload import Template, Workload
from tests.analysis.build import APP, budget, cluster, maker, node, owner, pod, spec
from tests.window.test_plan import NODES, deployment, planned, stateful_set, steps, text

FULL = [node("a", 200), node("b", 100)]  # No Pod can move, as with local disks.


def service(name, **selector):
    return Service(name, "shop", Selector.of(selector))


def falls(plan):
    return [down.fall for step in plan.steps for down in step.down]


def with_roles(*hosts, name="db"):
    """The first member is the primary."""
    workload, *pods = stateful_set(*hosts, name=name)
    roles = ["primary"] + ["replica"] * (len(pods) - 1)
    labelled = (replace(p, labels=p.labels | {"role": role}) for p, role in zip(pods, roles, strict=True))
    return [workload, *labelled, service(name, app=name, role="primary")]


@pytest.mark.parametrize(
    ("budgets", "answer"),
    [([], Answer.OUTAGE), ([budget(3, 2)], Answer.BLOCKED), ([budget(3, 1)], Answer.OK)],
)
def test_two_of_three_members_that_cannot_move_are_an_outage_unless_the_budget_allows_it(budgets, answer):
    plan = planned(*FULL, *stateful_set("a", "a", "b", name="web"), *budgets, nodes="a")
    assert plan.answer is answer
    assert ("would lose its majority" in text(plan)) == (answer is Answer.OUTAGE)


def test_members_that_can_move_keep_their_majority_in_a_window_but_not_in_a_plain_drain():
    records = [*NODES, *stateful_set("a", "a", "b")]
    assert planned(*records).ok
    assert [d.fall for d in plan_drain(cluster(*records), "a", DrainOptions(), 1000).down] == [Fall.MAJORITY]


def test_a_set_that_is_a_member_short_can_spare_no_other_and_a_deployment_has_no_majority():
    workload, *pods = stateful_set("a", "b", "b")
    assert falls(planned(*NODES, workload, *pods[:2], nodes="a")) == [Fall.MAJORITY]
    assert planned(*FULL, *deployment("a", "a", "b"), nodes="a").ok


@pytest.mark.parametrize("label", [CONTROL_PLANE, "node-role.kubernetes.io/etcd"])
def test_the_control_planes_etcd_keeps_its_majority(label):
    nodes = [node(name, labels={label: "true"}) for name in "abcde"]
    static = {"labels": {"component": "etcd"}, "owner": None, "mirror": True}
    pods = [pod(f"etcd-{name}", name, **static) for name in "abcde"]
    whole = planned(*nodes, *pods, parallel=2)
    assert whole.ok and steps(whole, "group") == [1, 2]
    for weakened in (
        [*nodes[:2], replace(nodes[2], readiness="Unknown"), *pods[:3]],
        [*nodes[:3], *pods[:2], replace(pods[2], readiness="False")],
    ):
        assert steps(planned(*weakened, nodes="a"), "down") == [["kube-system/etcd"]]
        assert planned(*weakened, nodes="a", allowed_outages=("kube-system/etcd",)).may_start


@pytest.mark.parametrize(
    "own",
    [
        service("db-0", **{"statefulset.kubernetes.io/pod-name": "db-0"}),
        service("db-0", **{"apps.kubernetes.io/pod-index": "0"}),
        replace(service("db-metrics", role="primary"), metrics_only=True),
    ],
)
def test_a_peer_service_or_one_for_metrics_does_not_count(own):
    workload, first, second = stateful_set("a", "b")
    first = replace(first, labels=first.labels | dict(own.selector.exact_labels))
    assert planned(*NODES, workload, first, second, own).ok


def test_the_service_of_one_of_rooks_monitors_is_a_peer_service():
    records = [*map(node, "abc")]
    for name in "abc":
        workload, member = deployment(name, name=f"rook-ceph-mon-{name}")
        labels = member.labels | {"app": "rook-ceph-mon", "mon": name}
        records += [workload, replace(member, labels=labels), service(workload.name, mon=name)]
    assert falls(planned(*records, nodes="a")) == []


def test_a_preview_pod_is_no_spare_for_the_active_service():
    def of_revision(digest, host):
        labels = APP | {"rollouts-pod-template-hash": digest}
        return pod(f"web-{digest}", host, labels=labels, owner=owner(name=f"web-{digest}"))

    records = [*NODES, of_revision("blue", "a"), of_revision("green", "b")]
    assert planned(*records, service("web", **APP), nodes="a").ok
    plan = planned(*records, service("active", **{"rollouts-pod-template-hash": "blue"}), nodes="a")
    assert falls(plan) == [Fall.LAST_ENDPOINT] and "leave Service active with no endpoint" in text(plan)


def test_a_primary_goes_after_the_replicas_on_its_node_and_its_gap_is_told():
    plan = planned(*NODES, *with_roles("a", "a", "b"), nodes="a")
    assert [each.basis for each in plan.steps[0].pods] == [Basis.PRIMARY_GOES_LAST, Basis.NO_BUDGET]
    assert plan.answer is Answer.UNKNOWN and "No drain can avoid that gap" in text(plan)
    assert planned(*NODES, *with_roles("b", "a", "b"), nodes="a").ok


@pytest.mark.parametrize(
    ("hosts", "gaps"),
    [("ab", {"db", "db-ro"}), ("ba", {"db-ro"}), ("abb", {"db"}), ("baa", set())],
)
def test_the_service_of_the_replicas_has_a_gap_when_its_last_member_moves_or_is_promoted(hosts, gaps):
    plan = planned(*NODES, *with_roles(*hosts), service("db-ro", app="db", role="replica"), nodes="a")
    assert {gap.service for gap in plan.steps[0].role_gaps} == gaps


def test_two_primaries_on_one_node_do_not_wait_for_each_other():
    workload, *pods = stateful_set("a", "a", "a")
    first, second = (replace(each, labels=each.labels | {"leads": each.name[-1]}) for each in pods[:2])
    seen = cluster(*NODES, workload, first, second, pods[2], service("x", leads="0"), service("y", leads="1"))
    assert replicas_go_first(seen, first, [second, pods[2]])
    assert not replicas_go_first(seen, first, [second])


def test_a_member_that_is_back_is_given_time_to_get_its_role():
    workload, primary, replica, to_primary = with_roles("a", "b")
    back = replace(replica, labels={"app": "db"}, readiness_since=995)
    to_replicas = service("db-ro", app="db", role="replica")

    def awaited(*records, now=1000):
        return sibling_without_role(cluster(*NODES, workload, primary, to_primary, *records), primary, now)

    assert awaited(back, to_replicas) == back
    assert awaited(back, to_replicas, now=2000) is None
    assert awaited(replace(back, labels=replica.labels), to_replicas) is None
    assert awaited(back, service("other-ro", app="other", role="replica")) is None


@pytest.mark.parametrize("names", list(permutations("abc")))
def test_nodes_are_ordered_so_that_each_primary_moves_once(names):
    first, second, third = names
    nodes = [*map(node, "abcd")]
    sets = [
        *with_roles(third, second, name="one"),
        *with_roles(second, first, name="two"),
        *with_roles(first, "d", name="three"),
        *with_roles(first, "d", name="four"),
    ]
    assert safest_order(cluster(*nodes, *sets), nodes) == ["d", first, second, third]


def ingress(*hosts):
    own = {"template": Template(APP, spec()), "strategy": "RollingUpdate", "max_unavailable": 1}
    workload = Workload("DaemonSet", "web", "shop", "DaemonSet/web", replicas=len(hosts), **own)
    return [workload, *(pod(f"web-{host}", host, owner=owner("DaemonSet")) for host in hosts)]


@pytest.mark.parametrize("reason", [budget(2, 1), service("web", **APP)])
def test_a_daemon_set_under_a_budget_or_behind_a_service_is_a_workload(reason):
    assert steps(planned(*NODES, *ingress("a", "b"), parallel=2), "group") == [1, 1]
    plan = planned(*NODES, *ingress("a", "b"), reason, parallel=2)
    assert plan.ok and steps(plan, "group") == [1, 2] and plan.at_once == 1
    assert falls(planned(*NODES, *ingress("a"), reason)) == [Fall.STOPS_WITH_NODE]


def test_a_daemon_set_keeps_to_its_budget_or_else_to_its_rolling_update():
    records = [*map(node, "abcd"), *ingress(*"abcd"), service("web", **APP)]
    assert steps(planned(*records, nodes="abcd", parallel=4), "group") == [1, 2, 3, 4]
    assert steps(planned(*records, budget(4, 2), nodes="abcd", parallel=4), "group") == [1, 1, 2, 2]
    assert planned(*records, budget(4, 4)).answer is Answer.OUTAGE


def once(of, **more):
    return pod("step", "a", labels={}, owner=of, spec=spec(never_restarts=True, **more))


@pytest.mark.parametrize(
    ("of", "job", "name"),
    [
        (Owner("Workflow", "build", "uid", "argoproj.io/v1alpha1"), None, "build"),
        (None, None, "step"),
        (Owner("Job", "report", "uid", "batch/v1"), JobRules(backoff_limit=0), "report"),
        (Owner("Job", "tick-29", "uid", "batch/v1"), JobRules(backoff_limit=0, cron_job="tick"), "tick"),
    ],
)
def test_a_pod_that_runs_once_is_waited_for_unless_its_loss_is_allowed(of, job, name):
    step = once(of)
    seen = cluster(*NODES, step, *([maker(step, job=job)] if job else []))
    seen = seen if job else replace(seen, makers={})
    waiting = planned(seen=seen, nodes="a")
    assert (waiting.answer, waiting.steps[0].pods[0].must_finish) == (Answer.UNKNOWN, True)
    assert f"--allow-outage shop/{name}" in text(waiting)
    allowed = planned(seen=seen, nodes="a", force=True, allowed_outages=(f"shop/{name}",))
    assert allowed.may_start and steps(allowed, "pods")[0][0]["verdict"] == "evict"


@pytest.mark.parametrize(("timeout", "is_told"), [(600, True), (7200, False), (0, False)])
def test_the_plan_names_a_grace_period_that_is_longer_than_the_timeout(timeout, is_told):
    plan = replace(planned(*NODES, *deployment("a", "b", template=spec(grace=3600))), timeout=timeout)
    assert ("Deployment shop/web has a grace period of" in text(plan)) == is_told


def test_a_job_with_retries_is_waited_for_if_its_next_pod_could_not_start():
    step, gone = (
        once(Owner("Job", "report", "uid", "batch/v1")),
        (NamedObject("Secret", "key", missing=True),),
    )
    for needs, must_finish in (((), False), (gone, True)):
        plan = planned(*NODES, step, maker(step, job=JobRules(backoff_limit=6), needs=needs), nodes="a")
        assert plan.steps[0].pods[0].must_finish == must_finish


def test_a_drain_does_not_promise_that_a_replacement_without_its_secret_will_be_ready():
    workload, only = deployment("a")
    for missing in (False, True):
        seen = cluster(*NODES, workload, only, maker(only, needs=(NamedObject("Secret", "key", missing),)))
        assert plan_drain(seen, "a", DrainOptions(), 1000).warnings[0].for_good == missing


@pytest.mark.parametrize(("name", "answer"), [("db-primary", Answer.UNKNOWN), ("db-0-external", Answer.OK)])
def test_a_service_that_names_one_pod_is_the_primarys_unless_it_is_numbered(name, answer):
    workload, *pods = stateful_set("a", "b", name="db")
    named = [replace(p, labels=p.labels | {"pod-name": p.name}) for p in pods]
    plan = planned(*NODES, workload, *named, service(name, **{"pod-name": "db-0"}), nodes="a")
    assert plan.answer is answer and ("has a failover" in text(plan)) == (answer is Answer.UNKNOWN)


def test_no_cure_loosens_a_budget_that_keeps_a_majority():
    plan = planned(*FULL, *stateful_set("a", "a", "b", name="web"), budget(3, 2), nodes="a")
    assert plan.answer is Answer.BLOCKED
    assert "Do not loosen the budget" in text(plan) and "patch" not in text(plan)


def test_a_set_that_has_no_majority_to_begin_with_is_not_ok():
    workload, *pods = stateful_set("a", "b", "b", "b", "b")
    broken = [replace(p, readiness="False", status="CrashLoopBackOff") for p in pods[2:]]
    plan = planned(*NODES, workload, *pods[:2], *broken, nodes="a")
    assert plan.answer is Answer.UNKNOWN and "has no majority of Ready members even now" in text(plan)


def one_workload_each(hosts, *labels):
    sets = (stateful_set(host, name=f"member{n}") for n, host in enumerate(hosts))
    pairs = zip(sets, labels, strict=True)
    return [each for (workload, p), own in pairs for each in (workload, replace(p, labels=p.labels | own))]


def test_elasticsearchs_masters_need_a_majority_across_their_stateful_sets():
    master = {
        "elasticsearch.k8s.elastic.co/cluster-name": "es",
        "elasticsearch.k8s.elastic.co/node-master": "true",
    }
    peers = replace(service("es-peers", app="member0"), headless=True)
    assert planned(*NODES, *one_workload_each("abb", *[master] * 3), peers, nodes="a").ok
    assert falls(planned(*FULL, *one_workload_each("aab", *[master] * 3), nodes="a")) == [Fall.MAJORITY]


def test_crunchys_instances_stand_in_for_each_other():
    prefix = "postgres-operator.crunchydata.com"
    labels = [
        {f"{prefix}/cluster": "pg", f"{prefix}/instance": role, f"{prefix}/role": role}
        for role in ("master", "replica")
    ]
    replicas = service("pg-replicas", **{f"{prefix}/role": "replica"})
    plan = planned(*NODES, *one_workload_each("ab", *labels), replicas, nodes="b")
    assert plan.may_start and "selects only replicas" in text(plan)


def test_a_serving_daemon_set_that_names_a_missing_object_is_in_doubt():
    ingress = [pod(f"ingress-{host}", host, owner=owner("DaemonSet", "ingress")) for host in "ab"]
    lacking = maker(ingress[0], needs=(NamedObject("ConfigMap", "routes", missing=True),), is_resident=True)
    plan = planned(*NODES, *ingress, service("ingress", **APP), lacking, nodes="a")
    assert plan.answer is Answer.UNKNOWN and "may not start again" in text(plan) and "routes" in text(plan)
