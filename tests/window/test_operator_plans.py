"""What the plan says of operators' Pods and budgets, from dumps and with no cluster."""

import json

import pytest

from cockpit.analysis.disruption.operators import operator_of
from cockpit.analysis.disruption.serving import peer_group, runs_once
from cockpit.cli.main import execute
from cockpit.decode.pods import pod as decode_pod
from cockpit.model.objects import HOSTNAME
from tests.analysis.scripted import LONG_AGO, pod_spec, workload
from tests.window.stand_ins import NODES, owned_by

POSTGRES = owned_by("postgresql.cnpg.io/v1", "Cluster", "pg")
CEPH = owned_by("ceph.rook.io/v1", "CephCluster", "ceph")
READY = [{"type": "Ready", "status": "True", "lastTransitionTime": LONG_AGO}]


def thing(api_version, kind, name, owner=(), labels=None, **body):
    metadata = {"name": name, "namespace": "x", "uid": name, "generation": 1, "creationTimestamp": LONG_AGO}
    metadata |= {"labels": labels or {}, "ownerReferences": list(owner)}
    return {**body, "apiVersion": api_version, "kind": kind, "metadata": metadata}


def node(name):
    status = {"allocatable": {"cpu": "8", "memory": "8Gi", "pods": "110"}, "conditions": READY}
    metadata = {"name": name, "uid": name, "labels": {HOSTNAME: name}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {}, "status": status}


def pod(name, host, labels, owner, **spec):
    status = {"phase": "Running", "startTime": LONG_AGO, "conditions": READY}
    return thing("v1", "Pod", name, owner, labels, spec=pod_spec(nodeName=host, **spec), status=status)


def budget(name, labels, pods, owner=(), **rule):
    needed = rule["minAvailable"] if "minAvailable" in rule else pods - rule["maxUnavailable"]
    status = {"observedGeneration": 1, "expectedPods": pods, "currentHealthy": pods}
    status |= {"desiredHealthy": needed, "disruptionsAllowed": pods - needed}
    spec = {"selector": {"matchLabels": labels}, **rule}
    return thing("policy/v1", "PodDisruptionBudget", name, owner, spec=spec, status=status)


def controller(kind, name, labels, spec, replicas, owner=(), **more):
    wanted = workload(kind, name, labels, spec, replicas, **more)["spec"]
    status = {"observedGeneration": 1, "replicas": replicas, "readyReplicas": replicas}
    return thing("apps/v1", kind, name, owner, labels, spec=wanted, status=status)


def stateful_set(name, labels, hosts, roles=()):
    owner, own = owned_by("apps/v1", "StatefulSet", name), dict(enumerate(roles))
    pods = (pod(f"{name}-{n}", host, labels | own.get(n, {}), owner) for n, host in enumerate(hosts))
    return [controller("StatefulSet", name, labels, pod_spec(), len(hosts)), *pods]


def ceph_daemon(name, host, labels):
    spec, hashed = pod_spec(nodeSelector={HOSTNAME: host}), {**labels, "pod-template-hash": "h"}
    return [
        controller("Deployment", name, labels, spec, 1, CEPH, strategy={"type": "Recreate"}),
        controller("ReplicaSet", f"{name}-h", hashed, spec, 1, owned_by("apps/v1", "Deployment", name)),
        pod(f"{name}-h-0", host, hashed, owned_by("apps/v1", "ReplicaSet", f"{name}-h")),
    ]


def ceph_daemons(app, hosts, **labels):
    return [
        each
        for n, host in enumerate(hosts)
        for each in ceph_daemon(
            f"{app}-{n}", host, {"app": app, "id": str(n), "topology-location-host": host, **labels}
        )
    ]


def cloud_native_pg(hosts):
    roles = ({"cnpg.io/instanceRole": "replica" if n else "primary"} for n in range(len(hosts)))
    pods = (pod(f"pg-{n}", hosts[n], role, POSTGRES) for n, role in enumerate(roles))
    return [*pods, budget("pg-primary", {"cnpg.io/instanceRole": "primary"}, 1, POSTGRES, minAvailable=1)]


def zalando(*more):
    master = {"spilo-role": "master"}
    members = stateful_set("pg", {"application": "spilo"}, "ab", [master, {"spilo-role": "replica"}])
    return [*members, budget("postgres-pg-pdb", master, 1, minAvailable=1), *more]


def longhorn():
    labels, owner = {"longhorn.io/node": "a"}, owned_by("longhorn.io/v1beta2", "InstanceManager", "im")
    return [pod("im", "a", labels, owner, restartPolicy="Never"), budget("im-a", labels, 1, minAvailable=1)]


def rook(hosts):
    default = budget("rook-ceph-osd", {"app": "rook-ceph-osd"}, len(hosts), CEPH, maxUnavailable=1)
    return [*ceph_daemons("rook-ceph-osd", hosts), default]


def elasticsearch(needed):
    labels = {"elasticsearch.k8s.elastic.co/cluster-name": "es"}
    owner = owned_by("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "es")
    return [
        *stateful_set("es-data", labels, NODES),
        budget("es-default", labels, 3, owner, minAvailable=needed),
    ]


def strimzi():
    labels = {"strimzi.io/kind": "Kafka", "strimzi.io/name": "k-kafka"}
    brokers = (
        pod(f"k-{host}", host, labels, owned_by("core.strimzi.io/v1", "StrimziPodSet", "k")) for host in NODES
    )
    return [
        *brokers,
        budget("k-kafka", labels, 3, owned_by("kafka.strimzi.io/v1", "Kafka", "k"), minAvailable=2),
    ]


MACHINE = owned_by("kubevirt.io/v1", "VirtualMachineInstance", "vm")
LAUNCHER = pod("launcher", "a", {"kubevirt.io": "virt-launcher"}, MACHINE, restartPolicy="Never")
BLOCKING = budget("rook-ceph-osd-host-a", {"topology-location-host": "a"}, 1, CEPH, maxUnavailable=0)
CLOSED_MONITORS = budget("rook-ceph-mon-pdb", {"app": "rook-ceph-mon"}, 3, maxUnavailable=0)
CRITICAL = budget("postgres-pg-critical-op-pdb", {"application": "spilo"}, 2, maxUnavailable=0)
QUEUE = budget("closed", {"app": "mail"}, 1, owned_by("example.com/v1", "Queue", "mail"), minAvailable=1)
CASES = {
    "cnpg": (cloud_native_pg("abc"), "unknown", "switch over to another instance"),
    "cnpg alone": (cloud_native_pg("a"), "blocked", "no other instance to switch over to"),
    "zalando": (zalando(), "unknown", "switch over to another instance"),
    "zalando with two budgets": (zalando(CRITICAL), "unknown", "keeps the budget"),
    "longhorn": (longhorn(), "unknown", "once the node's volumes have detached"),
    "rook": (rook("abc"), "ok", "rook-ceph-osd-0"),
    "rook with two OSDs here": (rook("aabbcc"), "unknown", "Rook keeps the budget"),
    "rook recovering": (
        [*ceph_daemons("rook-ceph-osd", NODES), BLOCKING],
        "unknown",
        "Rook keeps the budget",
    ),
    "rook changing its budgets": ([*rook("abc"), BLOCKING], "unknown", "Rook keeps the budget"),
    "rook's monitors": (
        [*ceph_daemons("rook-ceph-mon", NODES), CLOSED_MONITORS],
        "unknown",
        "Rook keeps the budget",
    ),
    "rook's file system": (
        ceph_daemons("rook-ceph-mds", "ab", rook_file_system="fs"),
        "ok",
        "rook-ceph-mds-0",
    ),
    "eck green": (elasticsearch(2), "unknown", "cannot see whether ECK calls Elasticsearch x/es healthy"),
    "eck yellow": (elasticsearch(3), "unknown", "ECK keeps the budget"),
    "strimzi": (strimzi(), "unknown", "StrimziPodSet"),
    "kubevirt": ([LAUNCHER], "unknown", "no answer from KubeVirt's webhook"),
    "kubevirt with a budget": (
        [LAUNCHER, budget("kubevirt-1", {"kubevirt.io": "virt-launcher"}, 1, MACHINE, minAvailable=1)],
        "unknown",
        "KubeVirt refuses the eviction, and then moves the Pod",
    ),
    "an operator's only Pod": ([*stateful_set("mail", {"app": "mail"}, "a"), QUEUE], "outage", "x/mail"),
}


@pytest.fixture
def plan(tmp_path, capsys):
    def run(command, objects, *more):
        unrelated = budget(
            "unrelated", {"no": "one"}, 0, minAvailable=0
        )  # Budgets are then known to be whole.
        space = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "x", "uid": "x"}}
        items = [*map(node, NODES), space, unrelated, *objects]
        (tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        execute([command, "a", "--dry-run", "-f", str(tmp_path / "dump.json"), *more])
        printed = capsys.readouterr()
        assert printed.out, printed.err
        return printed.out

    return run


@pytest.mark.parametrize("command", ["maintain", "drain"])
@pytest.mark.parametrize("case", CASES)
def test_an_operators_budget_is_waited_for_and_no_change_to_it_is_offered(plan, command, case):
    objects, verdict, reason = CASES[case]
    if (command, case) == ("drain", "eck green"):  # Only a window asks for the operator's health.
        verdict, reason = "ok", "a can be drained"
    document = json.loads(plan(command, objects, "-o", "json"))
    assert (document["steps"][0] if command == "maintain" else document)["verdict"] == verdict
    text = " ".join(plan(command, objects).split())
    assert reason.lower() in text.lower() and "patch" not in text and "narrow" not in text


def test_a_budget_that_people_keep_for_an_operators_pods_blocks_as_any_other(plan):
    ours = budget("ours", {"app": "rook-ceph-mon"}, 3, maxUnavailable=0)
    text = plan("maintain", [*ceph_daemons("rook-ceph-mon", NODES), ours])
    assert "Blocked" in text and "patch" in text


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("InstanceManager", {"longhorn.io/component": "instance-manager"}),
        ("ShareManager", {"longhorn.io/component": "share-manager"}),
        ("BackingImageManager", {"longhorn.io/component": "backing-image-manager"}),
    ],
)
def test_a_server_that_never_restarts_is_not_work_that_runs_once(kind, labels):
    owner = owned_by("longhorn.io/v1beta2", kind, "one")
    assert not runs_once(decode_pod(pod("one", "a", labels, owner, restartPolicy="Never")))


def test_the_helpers_of_a_database_are_not_its_members():
    labels, hashed = {"cnpg.io/cluster": "pg"}, {"pod-template-hash": "h"}
    join = decode_pod(pod("join", "a", labels, owned_by("batch/v1", "Job", "join"), restartPolicy="Never"))
    assert runs_once(join) and operator_of(join) is None
    for own in (labels, {"strimzi.io/kind": "Kafka", "strimzi.io/name": "k-entity-operator"}):
        helper = decode_pod(
            pod("helper-h-0", "a", own | hashed, owned_by("apps/v1", "ReplicaSet", "helper-h"))
        )
        assert operator_of(helper) is None and peer_group(helper).kind == "Deployment"
