"""Notes the moment at which each phase of a node test is first seen."""

from collections.abc import Sequence
from dataclasses import replace

from cockpit.analysis.topology import toleration_seconds
from cockpit.journal.tally import with_streams
from cockpit.model.objects import Lease
from cockpit.model.probing import NodeTest, Outcome, Result
from cockpit.model.snapshot import Snapshot

_SHUTDOWN_SECONDS = 12  # `docker stop` allows 10 s, in which the kubelet may still renew its lease


def begin(node: str, at: float, snapshot: Snapshot) -> NodeTest:
    victims = [pod for pod in snapshot.objects.pods if pod.node == node and pod.active]
    routed = {endpoint.pod: endpoint.node for endpoint in snapshot.objects.endpoints if endpoint.ready}
    tolerations = {pod.name: toleration_seconds(pod) for pod in victims}
    return NodeTest(
        node=node,
        stopped=at,
        pods=tuple(pod.name for pod in victims),
        healthy_before=sum(pod.healthy for pod in snapshot.objects.pods),
        dead_endpoints=sum(host == node for host in routed.values()),
        all_endpoints=len(routed),
        toleration=min((s for s in tolerations.values() if s is not None), default=None),
        tolerations=tolerations,
    )


def is_open(test: NodeTest) -> bool:
    return test.back is None or (bool(test.pods) and test.replaced is None)


def advance(test: NodeTest, snapshot: Snapshot, lease: Lease | None, at: float) -> NodeTest:
    node = next((node for node in snapshot.objects.nodes if node.name == test.node), None)
    if node is None or not is_open(test):
        return test
    renewed = lease.renewed - snapshot.cluster.clock_offset if lease else None
    # A node that is started before anyone noticed never turns NotReady; its lease shows that it is back.
    heard = renewed is not None and renewed > (test.started or test.stopped + _SHUTDOWN_SECONDS)
    down = test.back is None
    back = not down or (node.ready and (test.not_ready is not None or heard))
    healthy = sum(pod.healthy and (back or pod.node != node.name) for pod in snapshot.objects.pods)
    wanted = min(test.healthy_before, snapshot.objects.workload.replicas if snapshot.objects.workload else 0)
    routed = any(endpoint.ready and endpoint.node == node.name for endpoint in snapshot.objects.endpoints)
    tainted = any(taint.effect == "NoExecute" for taint in node.taints)

    def first_seen(known: float | None, happened: bool) -> float | None:
        return at if known is None and happened else known

    return replace(
        test,
        not_ready=first_seen(test.not_ready, down and not node.ready),
        unrouted=first_seen(test.unrouted, down and not routed),
        tainted=first_seen(test.tainted, down and tainted),
        replaced=first_seen(test.replaced, healthy >= wanted),
        back=first_seen(test.back, back),
        last_lease=renewed if renewed is not None and not heard and down else test.last_lease,
    )


def count(test: NodeTest, results: Sequence[Result]) -> NodeTest:
    end = test.failure_end or float("inf")
    inside = [r for r in results if test.stopped <= r.sent < end and r.outcome != Outcome.CLIENT_FAULT]
    return with_streams(test, inside) if inside else test
