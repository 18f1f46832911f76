"""Says whether a running window must let a Pod stay for now, to keep to its workload's pace."""

from collections.abc import Collection, Mapping, Sequence

from cockpit.analysis.disruption.pace import is_available, pace_limit
from cockpit.analysis.disruption.serving import is_member_of_set, is_serving, members, peer_group
from cockpit.analysis.eviction import STARTUP_SECONDS
from cockpit.analysis.owners import on_node_that_is_down
from cockpit.analysis.rollout import trouble
from cockpit.analysis.window.obstacles import AwaitsSibling
from cockpit.kinds import kind_of, workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.window import Touched


@record
class Emptying:
    """What a step has done so far. Times are on the cluster's clock."""

    began: float
    touched: Sequence[Touched]
    evicted: Mapping[str, Pod]  # The key is the UID.
    just_gone: Collection[str]  # These evicted Pods went so lately that their owners may not have noticed.


def pace_obstacle(cluster: Cluster, pod: Pod, step: Emptying, now: float) -> AwaitsSibling | None:
    """The Pod may go if that keeps to the limit, or if every sibling that can be available is."""
    group, limit = peer_group(pod), pace_limit(cluster, pod)
    if group is None or limit is None or not is_serving(cluster, pod):
        return None
    others = (peer for peer in members(cluster, group) if peer.active and peer.uid != pod.uid)
    peers = [peer for peer in others if peer.uid not in step.evicted]
    unavailable = [peer for peer in peers if not is_available(cluster, peer, now)]
    starting = [peer for peer in unavailable if _is_on_its_way(cluster, peer, now)]
    # A Pod that was in trouble before the step began is not going to recover for our waiting.
    troubled = [peer for peer in unavailable if peer not in starting and _changed_since(peer, step.began)]
    gone = [old for old in step.evicted.values() if peer_group(old) == group]
    workloads = {workload_ref(each) for each in (pod, *gone)}
    touched = [each for each in step.touched if each.workload in workloads]
    available = 1 + sum(workload_ref(peer) in workloads for peer in peers if peer not in unavailable)
    lacking = max(0, sum(_wanted(cluster, each) for each in touched) - available)
    stopping = sum(_is_yet_to_return(cluster, old, step) for old in gone)
    absent = max(stopping, lacking - len(starting) - len(troubled))
    if absent + len(unavailable) < limit.at_once:
        return None
    failed = [peer for peer in troubled if peer.node] if lacking else []
    if starting or failed:
        return AwaitsSibling(group, limit, (starting or failed)[0])
    if lacking > sum(each.may_wait for each in touched):
        return AwaitsSibling(group, limit, next(iter(troubled), None))
    if absent and any(_may_yet_be_replaced(cluster, old, step) for old in gone):
        return AwaitsSibling(group, limit)
    return None


def _is_on_its_way(cluster: Cluster, pod: Pod, now: float) -> bool:
    """A Pod on a node that is down is not, though it may still read Ready."""
    return not (trouble(pod, now, STARTUP_SECONDS) or on_node_that_is_down(cluster, pod))


def _is_yet_to_return(cluster: Cluster, old: Pod, step: Emptying) -> bool:
    """True if the owner makes this evicted Pod again under its name, and has had no chance to."""
    namesake = cluster.pods.named(old.namespace, old.name)
    is_due = namesake.uid == old.uid if namesake else old.uid in step.just_gone
    return is_due and is_member_of_set(old)


def _changed_since(pod: Pod, moment: float) -> bool:
    return max(pod.created, pod.readiness_since) >= int(moment)  # Kubernetes keeps only whole seconds.


def _wanted(cluster: Cluster, touched: Touched) -> int:
    workload = cluster.workload(touched.workload)
    return min(touched.ready_before, workload.replicas) if workload else touched.ready_before


def _may_yet_be_replaced(cluster: Cluster, old: Pod, step: Emptying) -> bool:
    """Kubernetes's controllers replace a Pod at once, if they can. An operator may take any time."""
    still_there = cluster.pods.named(old.namespace, old.name)
    if old.uid in step.just_gone or (still_there and still_there.uid == old.uid):
        return True
    return old.owner is not None and not kind_of(old.owner).replaces_pods
