"""What `outage`, the preview of a stop and the overview say of majorities, Services and operators' sets."""

import json
from dataclasses import replace

import pytest

from cockpit.analysis.audit import audit
from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.node_loss import node_loss
from cockpit.analysis.disruption.outage import Outages
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.overview import overview
from cockpit.cli.main import execute
from cockpit.model.autoscaler import Autoscaler, AutoscalerStatus, ControllerSettings
from cockpit.model.cluster import Unread
from cockpit.model.objects import CONTROL_PLANE, Service
from cockpit.model.selector import Selector
from cockpit.model.workload import Condition
from cockpit.present.outage import outage_document
from cockpit.present.words.node_previews import stop_node
from cockpit.present.words.overview import drain_text, problems
from tests.analysis.build import APP, budget, cluster, node, owner, pod, spec
from tests.window.test_plan import deployment

NODES = [node(name) for name in "abc"]


def members(hosts, kind="StatefulSet", **more):
    return [pod(f"db-{n}", on, owner=owner(kind, "db"), **more) for n, on in enumerate(hosts)]


def labelled(pods, key, *values):
    return [replace(p, labels=APP | {key: value}) for p, value in zip(pods, values, strict=True)]


def service(**labels):
    return Service("db", "shop", Selector.of(APP | labels))


def lose(*records, lost="a", nodes=NODES, unread=None):
    case = Outages(cluster(*nodes, *records, unread=unread), 1000).of(lost)
    return outage_document([case], 50)["cases"][0]


def verdict(workload):
    return workload["down"], workload["majority_lost"], workload["below_budget"]


def warnings(*records, nodes=NODES, stopped=()):
    return stop_node("a", node_loss(cluster(*nodes, *records), "a", stopped), orderly=False).warnings


def drain(*records):
    return drain_text(plan_drain(cluster(*NODES, *records), "a", DrainOptions(), 1000, one_of=3))


@pytest.mark.parametrize(
    ("records", "expected", "headline"),
    [
        (members("aab"), (False, True, False), "leaves shop/db without a majority"),
        ([*members("aab"), budget(3, 2)], (False, True, True), "leaves shop/db without a majority"),
        ([*members("aab"), budget(3, 1)], (False, False, False), "takes no workload down"),
        (members("aaa"), (True, True, False), "takes down shop/db"),
        (members("abc"), (False, False, False), "takes no workload down"),
        (members("aab", "ReplicaSet"), (False, False, False), "takes no workload down"),
        (
            [*members("ab", "DaemonSet"), budget(2, 2)],
            (False, False, True),
            "takes no workload down, but breaks the budget of shop/db",
        ),
    ],
)
def test_down_majority_and_budget_are_told_apart(records, expected, headline):
    found = lose(*records)
    assert [verdict(each) for each in found["workloads"]] == [expected]
    assert found["headline"] == f"Losing a {headline}."


def test_the_stop_and_the_overview_name_a_lost_majority():
    assert warnings(*members("aab")) == (
        "StatefulSet shop/db loses its majority: 1 of 3 members is left. It loses db-0 and db-1.",
    )
    assert not warnings(*members("abc"))
    assert "loses its majority" in warnings(*members("abc"), stopped=["b"])[0]
    assert drain(*members("aab")) == "as shop/db loses its majority"


def test_a_set_that_has_no_majority_even_now_is_not_called_fine():
    sick = [replace(each, readiness="False") for each in members("abccc")[2:]]
    found = lose(*members("ab"), *sick)
    assert "without a majority" in found["headline"] and "even now" in found["workloads"][0]["text"]


def test_a_preemption_can_cost_a_majority_without_taking_the_set_down():
    urgent = deployment("a", "d", template=spec(priority=100))
    found = lose(*members("abc"), *urgent, nodes=[node("a", 200), *(node(name, 100) for name in "bcd")])
    assert verdict(found["workloads"][0]) == (False, True, False)


def test_a_budget_that_could_not_be_read_is_not_called_unbroken():
    found = lose(*members("abc"), unread={"PodDisruptionBudget": Unread("poddisruptionbudgets")})
    assert found["workloads"][0]["below_budget"] is None


def test_a_service_with_no_endpoint_is_down():
    active = pod("old", "a", owner=owner(name="web-1"), labels=APP | {"pod-template-hash": "1"})
    preview = pod("new", "b", owner=owner(name="web-2"), labels=APP | {"pod-template-hash": "2"})
    records = [active, preview, service(**{"pod-template-hash": "1"})]
    (web,) = lose(*records)["workloads"]
    assert (web["down"], web["ready"]) == (True, 1) and "Service db with no endpoint" in web["text"]
    assert "Service db with no endpoint" in warnings(*records)[0]
    assert drain(*records) == "of Service shop/db"


def test_a_lost_primary_is_a_failover():
    records = [*labelled(members("ab"), "role", "primary", "replica"), service(role="primary")]
    found = lose(*records)
    assert found["headline"] == "Losing a forces a failover of shop/db."
    assert [(each["down"], each["failover"]) for each in found["workloads"]] == [(False, True)]
    assert "It loses its primary" in warnings(*records)[0]
    assert drain(*records) == "as shop/db must fail over"
    assert lose(*records[:2], unread={"Service": Unread("services")})["headline"].startswith("It is unknown")


@pytest.mark.parametrize(("app", "majority_lost"), [("rook-ceph-osd", False), ("rook-ceph-mon", True)])
def test_a_deployment_of_an_operators_set_is_judged_with_the_set(app, majority_lost):
    pods = [pod(f"d{n}", on, owner=owner(name=f"d{n}"), labels={"app": app}) for n, on in enumerate("aab")]
    for each in lose(*pods)["workloads"]:
        assert verdict(each) == (False, majority_lost, False)
        assert f"is part of CephCluster shop/{app}" in each["text"]


def control_plane(*zones):
    nodes = [
        node(name, labels={CONTROL_PLANE: "", "topology.kubernetes.io/zone": zone})
        for name, zone in zip("abc", zones, strict=True)
    ]
    static = {"mirror": True, "labels": {"component": "etcd"}}
    return nodes, [pod(f"etcd-{name}", name, owner=owner("Node", name), **static) for name in "abc"]


def test_nothing_recovers_once_the_control_planes_etcd_has_lost_its_majority():
    nodes, etcd = control_plane("1", "2", "3")
    web = [replace(each, created=100) for each in deployment("a", "c")]
    assert [each["recovery_seconds"] for each in lose(*etcd, *web, nodes=nodes)["workloads"]] == [50]
    plane, stranded = lose(*etcd, *web, nodes=nodes, lost="ab")["workloads"]
    assert (plane["kind"], plane["ready"], *verdict(plane)) == ("ControlPlane", 1, False, True, False)
    assert stranded["recovery_seconds"] is None
    assert "etcd loses its majority" in warnings(*etcd, nodes=nodes, stopped=["b"])[0]


@pytest.mark.parametrize(("zones", "rules"), [("112", ["majority-in-one-zone"]), ("111", []), ("123", [])])
def test_the_audit_finds_the_control_planes_majority_in_one_zone(zones, rules):
    nodes, etcd = control_plane(*zones)
    found = audit(cluster(*nodes, *etcd), ControllerSettings())
    assert [finding.rule for finding in found if not finding.is_gap] == rules


def test_the_replacement_of_a_pod_that_crashes_is_not_said_to_become_ready():
    workload, crashing, well = deployment("a", "b")
    crashing = replace(crashing, readiness="False", status="CrashLoopBackOff")
    (web,) = lose(workload, crashing, replace(well, created=100, readiness_since=112))["workloads"]
    assert web["recovery_seconds"] is None and "may not become Ready" in web["text"]


@pytest.mark.parametrize(
    ("ready_since", "message", "alarms"),
    [(990, "no metrics returned", False), (100, "no metrics returned", True), (990, "missing request", True)],
)
def test_an_hpa_that_awaits_its_first_sample_is_no_problem(ready_since, message, alarms):
    workload, only = deployment("a")
    status = AutoscalerStatus(
        conditions={"ScalingActive": Condition("False", "FailedGetResourceMetric", message)}
    )
    hpa = Autoscaler("web", workload.ref, 1, 3, (), status=status)
    seen = cluster(*NODES, workload, replace(only, readiness_since=ready_since), hpa)
    assert problems(overview(seen, 1000).workloads[0]) == (["its HPA cannot scale it"] if alarms else [])


def test_a_lost_majority_exits_1(tmp_path, capsys):
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    items = [{"apiVersion": "v1", "kind": "Node", "metadata": {"name": n}, "status": status} for n in "ab"]
    of = {"apiVersion": "db.test/v1", "kind": "Database", "name": "db", "uid": "db", "controller": True}
    for n, host in enumerate("aab"):
        metadata = {"name": f"db-{n}", "namespace": "shop", "uid": f"db-{n}", "ownerReferences": [of]}
        placed = {"nodeName": host, "containers": [{"name": "db", "image": "db"}]}
        items.append(
            {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": placed, "status": status}
        )
    (file := tmp_path / "dump.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    )
    assert execute(["outage", "a", "-f", str(file), "-o", "json"]) == 1
    (db,) = json.loads(capsys.readouterr().out)["cases"][0]["workloads"]
    assert (db["down"], db["majority_lost"]) == (False, True)
