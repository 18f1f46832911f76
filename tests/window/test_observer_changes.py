"""LiveCluster and the observer look only at what changed. Random changes hold them to a full look."""

import random
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from cockpit.analysis.disruption.serving import is_serving
from cockpit.journal.observer import Observer, _served_by
from cockpit.model.admission import Namespace
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.objects import Budget, Node, Service
from cockpit.model.pod import Owner, Pod
from cockpit.model.selector import Selector
from cockpit.model.workload import Workload
from cockpit.sources.live_cluster import LiveCluster, _key
from tests.analysis.build import node, owner
from tests.window.test_plan import deployment

NODES, APPS = "abc", ("web", "db", "agent", "pg", "rook-ceph-mon")
WORKLOADS = {"web": "Deployment", "db": "StatefulSet", "agent": "DaemonSet", "mon-0": "Deployment"}


def random_pod(rng):
    app, number = rng.choice(APPS), rng.randrange(4)
    owners = {
        "web": owner(name=f"web-{number % 2}"),
        "db": owner("StatefulSet", "db"),
        "agent": owner("DaemonSet", "agent"),
        "pg": Owner("Cluster", "pg", "pg", "postgresql.cnpg.io/v1"),
        "rook-ceph-mon": owner(name=f"mon-{number}-{number % 2}"),
    }
    labels = {
        "app": app,
        "pod-template-hash": str(number % 2),
        "role": rng.choice(["primary", *["replica"] * 3]),
    }
    return Pod(
        f"{app}-{number}",
        "shop",
        f"{app}-{number}-{rng.randrange(2)}",
        labels,
        owners[app],
        node=rng.choice(NODES),
        readiness=rng.choice(["True", "True", "True", "False"]),
        deletion=rng.choice([1, *[None] * 9]),
        created=rng.randrange(3),
    )


def random_selector(rng):
    labels = {"app": rng.choice(APPS), "role": rng.choice(["primary", "replica"])}
    return Selector.of({key: value for key, value in labels.items() if rng.random() < 0.7})


def random_record(rng):
    """Returns a kind and a record of it. There are few names, so most records take the place of another."""
    name = rng.choice(list(WORKLOADS))
    others = [
        ("Node", node(rng.choice(NODES), readiness=rng.choice(["True", "True", "True", "Unknown"]))),
        ("Service", Service(rng.choice("xyz"), "shop", random_selector(rng), headless=rng.random() < 0.2)),
        ("PodDisruptionBudget", Budget("x", "shop", Selector.of({"app": "db"}), rng.randrange(4))),
        ("PodDisruptionBudget", Budget("y", "shop", random_selector(rng), rng.randrange(4))),
        (WORKLOADS[name], Workload(WORKLOADS[name], name, "shop", name, replicas=rng.randrange(6))),
        ("Namespace", Namespace("shop", {}, deletion=rng.choice([1, *[None] * 9]))),
    ]
    return ("Pod", random_pod(rng)) if rng.random() < 0.6 else rng.choice(others)


def change_at_random(live, rng):
    kind, item = random_record(rng)
    known = live._items.get(kind, {})
    old = known.get(_key(item))
    if not live.has(kind) or rng.random() < 0.03:
        kept = {key: replace(each) for key, each in known.items() if rng.random() < 0.9}
        if kind == "Node":
            live._readers[kind] = SimpleNamespace(kind=kind, unread=rng.choice([None, Unread("nodes")]))
        live._take_list(kind, kept | {_key(item): item})
        return
    is_deleted = rng.random() < 0.15
    if old and (is_deleted or (kind == "Pod" and old.uid != item.uid)):
        live._take_change(kind, old, deleted=True)
    if not is_deleted:
        live._take_change(kind, item, deleted=False)


def answers(cluster):
    pods = sorted(cluster.pods, key=_key)
    return (
        [pods, cluster.nodes, cluster.workloads, cluster.budgets, cluster.services, cluster.namespaces],
        [sorted(cluster.pods.on_node(name), key=_key) for name in NODES],
        [(cluster.budgets_of(pod), cluster.services_selecting("shop", pod.labels)) for pod in pods],
        [cluster.workload(Workload(kind, name, "shop").ref) for name, kind in WORKLOADS.items()],
        [cluster.service("shop", name) for name in "xyz"],
        [cluster.node(name) for name in NODES],
        cluster.unread,
    )


def with_parts_sorted(told):
    return {each.workload: replace(each, parts=tuple(sorted(each.parts, key=str))) for each in told}


@pytest.mark.parametrize("seed", range(12))
def test_looking_at_what_changed_gives_the_result_of_looking_at_everything(seed, monkeypatch):
    monkeypatch.setattr("cockpit.model.indexes._MOST_EDITS", 8)
    rng, live, now = random.Random(seed), LiveCluster(None), 0.0
    told, told_in_full = [], []
    observer, in_full = Observer(told.append), Observer(told_in_full.append)

    def see(item, deleted):
        if isinstance(item, Pod) and seed % 2:  # A look must be right without `see_pod` too.
            observer.see_pod(item, deleted, now)
            in_full.see_pod(item, deleted, now)

    live.listeners.append(see)
    for look in range(200):
        for _ in range(rng.randrange(4)):
            now += 0.125
            change_at_random(live, rng)
        # No record of this one is shared with the one before, so every Pod counts as changed.
        copies = (replace(item) for items in live._items.values() for item in items.values())
        fresh = Cluster.of(copies, live.copy().unread)
        assert answers(live.cluster) == answers(fresh)
        observer.see_cluster(live.cluster, now, is_last=look == 199)
        in_full.see_cluster(fresh, now, is_last=look == 199)
        records = with_parts_sorted(told)
        assert records == with_parts_sorted(told_in_full)
        told[:] = told_in_full[:] = records.values()
        up = (pod for pod in fresh.pods if is_serving(fresh, pod))
        ready = Counter(ref for pod in up for ref in _served_by(fresh, pod))
        assert {ref: each.ready for ref, each in records.items() if each.ready} == ready
    assert any(each.down_seconds for each in told)


def test_a_look_after_one_pod_has_changed_judges_only_that_pod(monkeypatch):
    live, judged = LiveCluster(None), []
    workload, *pods = deployment(*"a" * 50)
    for kind, items in (("Node", [Node("a")]), ("Deployment", [workload]), ("Pod", pods)):
        live._take_list(kind, {_key(item): item for item in items})
    observer = Observer(lambda _: None)
    observer.see_cluster(live.cluster, 0)
    monkeypatch.setattr("cockpit.journal.observer.is_serving", lambda _, pod: judged.append(pod.name))
    live._take_change("Pod", replace(pods[7], readiness="False"), deleted=False)
    live._take_change("Deployment", replace(workload, ready=49), deleted=False)
    observer.see_cluster(live.cluster, 1)
    assert judged == [pods[7].name]
