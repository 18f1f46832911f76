"""What the preview of a node's stop says is lost."""

from cockpit.analysis.disruption.node_loss import node_loss
from cockpit.model.cluster import Cluster, Unread
from cockpit.present.words.node_previews import stop_node
from tests.analysis.build import node, owner, pod

NODES = [node("a"), node("b"), node("dead", readiness="Unknown")]


def said(*pods, stopped=(), unread=None):
    preview = stop_node("a", node_loss(Cluster.of([*NODES, *pods], unread), "a", stopped), orderly=False)
    return preview.effects, preview.warnings


def test_a_workload_with_a_ready_pod_elsewhere_stays_up_across_revisions():
    old, new = (
        {"owner": owner(name=f"web-{digest}"), "labels": {"pod-template-hash": digest}} for digest in "12"
    )
    effects, warnings = said(pod("old", "a", **old), pod("new", "b", **new))
    assert effects[0].startswith("1 Pod dies")
    assert effects[1] == "Deployment shop/web loses old, and keeps 1 Ready Pod."
    assert not warnings


def test_only_a_pod_that_can_serve_keeps_a_workload_up():
    down = ("ReplicaSet shop/web goes down: it loses here, and has no Ready Pod elsewhere.",)
    for other in (pod("x", "b", readiness="False"), pod("x", "b", deletion=1), pod("x", "dead")):
        assert said(pod("here", "a"), other)[1] == down
    assert said(pod("here", "a"), pod("x", "b"), stopped={"b"})[1] == down


def test_a_workload_that_is_down_already_is_not_blamed_on_the_stop():
    effects, warnings = said(pod("here", "a", readiness="False"))
    assert "no Ready Pod even now" in effects[1] and not warnings


def test_bare_and_static_pods_are_named_and_finished_ones_are_not():
    static = pod("etcd", "a", mirror=True, owner=owner("Node", "a"))
    effects, warnings = said(pod("bare", "a", owner=None), static, pod("done", "a", phase="Succeeded"))
    assert effects[0].startswith("2 Pods die") and effects[1].endswith("with the node: shop/etcd.")
    assert warnings == ("No controller replaces these Pods: shop/bare.",)


def test_a_node_is_called_empty_only_if_every_pod_could_be_read():
    assert said()[0][0] == "No Pod runs on it."
    effects, warnings = said(unread={"Pod": Unread("pods")})
    assert effects[0].startswith("Its Pods die")
    assert "unknown" in warnings[0] and "you may not list pods across the cluster" in warnings[0]
