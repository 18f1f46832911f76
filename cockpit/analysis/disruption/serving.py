"""Says which Pods serve, and which Pods stand in for each other. `harm.py` builds on this."""

from collections.abc import Collection, Iterator

from cockpit.analysis.disruption.operators import (
    SET_KINDS,
    VOTER_KINDS,
    operator_of,
    operators_set,
    operators_voters,
    serves_own_node_only,
)
from cockpit.kinds import kind_of, workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import OWN_LABEL, Pod
from cockpit.model.workload import Ref, group_of, is_operators_group

_INTERCHANGEABLE_KINDS = ("CloneSet", "DaemonSet")  # OpenKruise's, whose Pods hold no state of their own


def stays_on_node(pod: Pod) -> bool:
    """True for the Pods that a drain leaves running: static Pods, and those of a DaemonSet."""
    return pod.mirror or (pod.owner is not None and kind_of(pod.owner).one_pod_per_node and not pod.finished)


def runs_once(pod: Pod) -> bool:
    """True if the Pod does a piece of work and then ends, whoever owns it."""
    if pod.owner and kind_of(pod.owner).runs_to_completion:
        return True
    # Some operators restart their servers themselves, and so ask the kubelet not to.
    return pod.spec.never_restarts and not (pod.mirror or OWN_LABEL in pod.labels or operator_of(pod))


def serving_workload(pod: Pod) -> Ref | None:
    """Returns the workload that must keep a Ready Pod. Work that runs once serves nobody."""
    if pod.owner is None or pod.mirror or runs_once(pod) or serves_own_node_only(pod):
        return None
    return workload_ref(pod)


def is_member_of_set(pod: Pod) -> bool:
    """True for a Pod of a StatefulSet or of an operator, which is taken to hold state of its own."""
    if pod.owner is None:
        return False
    kind = kind_of(pod.owner)
    has_own_controller = not kind.has_template and is_operators_group(group_of(pod.owner.api_version))
    holds_state = kind.keeps_pod_names or (
        has_own_controller and pod.owner.kind not in _INTERCHANGEABLE_KINDS
    )
    return bool(holds_state or operators_set(pod)) and serving_workload(pod) is not None


def members(cluster: Cluster, workload: Ref) -> Collection[Pod]:
    """Returns the Pods of a workload, or of a set that an operator spreads over several workloads."""
    kind = (workload.kind, workload.api_version)
    if kind in SET_KINDS:
        return cluster.pods.group(operators_set, workload).pods
    return cluster.pods.group(operators_voters if kind in VOTER_KINDS else workload_ref, workload).pods


def peer_group(pod: Pod) -> Ref | None:
    """Names the Pods that stand in for this one: those of its operator's set, or else of its workload."""
    workload = serving_workload(pod)
    return workload and (operators_set(pod) or workload)


def is_serving(cluster: Cluster, pod: Pod) -> bool:
    """True if the Pod is Ready and its node is up. A Pod on a node that is down can still read Ready."""
    if not pod.healthy:
        return False
    node = cluster.node(pod.node)
    return node.ready if node else "Node" in cluster.unread


def ready_count(cluster: Cluster, workload: Ref) -> int:
    return sum(is_serving(cluster, pod) for pod in members(cluster, workload))


def serving_siblings(cluster: Cluster, pod: Pod, leaving: Collection[str] = ()) -> Iterator[Pod]:
    """Yields the other serving Pods of the Pod's peer group, except those whose uid is in `leaving`."""

    def counts(other: Pod) -> bool:
        return other.uid != pod.uid and other.uid not in leaving and is_serving(cluster, other)

    if pod.owner is None:
        return
    yield from filter(counts, cluster.pods.owned_by(pod.owner.uid))
    if group := peer_group(pod):  # A Deployment in mid-rollout has Pods of other ReplicaSets too.
        yield from (other for other in members(cluster, group) if other.owner != pod.owner and counts(other))
