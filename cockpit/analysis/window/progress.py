"""What a running window still waits for, told from the cluster as it is.

Where an owner of an unknown kind has only one Pod, the window waits only for a replacement that exists.
"""

import math
from collections.abc import Iterable

from cockpit.analysis.disruption.pace import has_been_ready_long_enough
from cockpit.analysis.disruption.services import endpoints
from cockpit.analysis.disruption.serving import members, ready_count, stays_on_node
from cockpit.analysis.eviction import STARTUP_SECONDS
from cockpit.analysis.rollout import trouble
from cockpit.kinds import kind_of, workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.window import Touched
from cockpit.model.workload import Ref


@record
class Shortfall:
    workload: Ref
    ready: int
    wanted: int
    pod: Pod | None = None  # one that is not Ready, if it has any


def shortfall(cluster: Cluster, workload: Ref, wanted: int) -> Shortfall | None:
    """Returns None if enough Pods are Ready. An HPA may have lowered the spec, and that is then enough."""
    if found := cluster.workload(workload):
        wanted = min(wanted, found.replicas)
    elif kind_of(workload).has_template and workload.kind_key not in cluster.unread:
        return None  # it has been deleted
    ready = ready_count(cluster, workload)
    unready = [pod for pod in members(cluster, workload) if pod.active and not pod.ready]
    if not (unready or kind_of(workload).has_template or wanted > 1):
        return None  # An owner that we do not know may never make another, unless it keeps a set of them.
    newest = max(unready, key=lambda pod: (bool(pod.node), pod.created), default=None)
    return Shortfall(workload, ready, wanted, newest) if ready < wanted else None


def shortfalls(
    cluster: Cluster, touched: Iterable[Touched], now: float, node_is_out: bool
) -> list[Shortfall]:
    """While the node is out, the replacements that the plan could not place are not waited for."""
    found = []
    for each in touched:
        lack = shortfall(cluster, each.workload, each.ready_before)
        if lack is None:
            continue
        planned = node_is_out and lack.wanted - lack.ready <= each.may_wait
        if not planned or has_starting_pod(cluster, each.workload, now):
            found.append(lack)
    return found


def has_starting_pod(cluster: Cluster, workload: Ref, now: float) -> bool:
    """True if a Pod of the workload is on its way to being Ready. `now` is on the cluster's clock."""
    unready = (pod for pod in members(cluster, workload) if pod.active and not pod.ready)
    return any(trouble(pod, now, STARTUP_SECONDS) is None for pod in unready)


def services_without_endpoint(cluster: Cluster, touched: Iterable[Touched]) -> list[Ref]:
    """Returns the Services whose primary has left, and that have a Ready member but no new primary yet."""
    return [
        Ref("Service", service.namespace, service.name, "v1")
        for each in touched
        if each.primary_services and ready_count(cluster, each.workload)
        for service in cluster.services
        if service.namespace == each.workload.namespace and service.name in each.primary_services
        if not endpoints(cluster, service)
    ]


def residents(cluster: Cluster, node: str, now: float = math.inf) -> list[Ref]:
    """Returns the DaemonSets and static Pods that are Ready on a node, and with `now` available too."""
    staying = [pod for pod in cluster.pods.on_node(node) if stays_on_node(pod) and pod.healthy]
    staying = [pod for pod in staying if has_been_ready_long_enough(cluster, pod, now)]
    refs = (Ref("Pod", pod.namespace, pod.name, "v1") if pod.mirror else workload_ref(pod) for pod in staying)
    return [ref for ref in refs if ref]


def missing_residents(cluster: Cluster, node: str, before: Iterable[Ref], now: float) -> list[Ref]:
    back = set(residents(cluster, node, now))
    return [ref for ref in before if ref not in back and not _is_known_to_be_deleted(cluster, ref)]


def _is_known_to_be_deleted(cluster: Cluster, ref: Ref) -> bool:
    return ref.kind != "Pod" and ref.kind_key not in cluster.unread and cluster.workload(ref) is None
