"""Says whether a running window must let a Pod stay for now, to keep to its workload's pace."""

from collections.abc import Collection, Mapping, Sequence

from cockpit.analysis.disruption.pace import is_available, pace_limit
from cockpit.analysis.disruption.serving import is_serving, members, peer_group
from cockpit.analysis.eviction import STARTUP_SECONDS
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
    peers = [
        p for p in members(cluster, group) if p.active and p.uid != pod.uid and p.uid not in step.evicted
    ]
    unavailable = [peer for peer in peers if not is_available(cluster, peer, now)]
    # A Pod that was in trouble before the step began is not going to recover for our waiting.
    returning = [
        p for p in unavailable if _changed_since(p, step.began) or not trouble(p, now, STARTUP_SECONDS)
    ]
    gone = [old for old in step.evicted.values() if peer_group(old) == group]
    touched = [each for each in step.touched if each.workload in map(workload_ref, [pod, *gone])]
    expected = sum(_wanted(cluster, each) for each in touched)
    hopeful = [pod, *returning, *(peer for peer in peers if peer not in unavailable)]
    absent = max(0, expected - sum(workload_ref(p) in {t.workload for t in touched} for p in hopeful))
    if absent + len(unavailable) < limit.at_once:
        return None
    homeless = [peer for peer in returning if not peer.node and trouble(peer, now)]
    if on_its_way := [peer for peer in returning if peer not in homeless]:
        return AwaitsSibling(group, limit, on_its_way[0])
    if absent + len(homeless) > sum(each.may_wait for each in touched):
        return AwaitsSibling(group, limit, next(iter(homeless), None))
    if absent and any(_may_yet_be_replaced(cluster, old, step) for old in gone):
        return AwaitsSibling(group, limit)
    return None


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
