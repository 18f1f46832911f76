"""The one definition of a Pod that serves, and of a workload that is down."""

from collections.abc import Collection, Iterator
from enum import StrEnum

from cockpit.kinds import kind_of, workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.workload import Ref


class Answer(StrEnum):
    """For the whole node. The first that applies."""

    BLOCKED = "blocked"
    OUTAGE = "outage"
    UNKNOWN = "unknown"
    OK = "ok"


def stays_on_node(pod: Pod) -> bool:
    return pod.mirror or (pod.owner is not None and kind_of(pod.owner).one_pod_per_node and not pod.finished)


def serving_workload(pod: Pod) -> Ref | None:
    """The workload that must keep a Ready Pod. A Job serves nobody, so it has only to survive."""
    ref = workload_ref(pod)
    return None if ref is None or pod.mirror or ref.kind == "Job" else ref


def members(cluster: Cluster, workload: Ref) -> list[Pod]:
    # An owner's name begins with its workload's, which is quicker to test.
    return [
        pod
        for pod in cluster.pods.in_namespace(workload.namespace)
        if pod.owner and pod.owner.name.startswith(workload.name) and workload_ref(pod) == workload
    ]


def is_serving(cluster: Cluster, pod: Pod) -> bool:
    """A Pod on a node that is down can still read Ready."""
    node = cluster.node(pod.node)
    return pod.healthy and (node.ready if node else "Node" in cluster.unread)


def ready_count(cluster: Cluster, workload: Ref) -> int:
    return sum(is_serving(cluster, pod) for pod in members(cluster, workload))


def serving_siblings(cluster: Cluster, pod: Pod, leaving: Collection[str] = ()) -> Iterator[Pod]:
    """The other Ready Pods of its workload, less those whose uid is among `leaving`."""

    def counts(other: Pod) -> bool:
        return other.uid != pod.uid and other.uid not in leaving and is_serving(cluster, other)

    if pod.owner and (workload := workload_ref(pod)):
        yield from filter(counts, cluster.pods.owned_by(pod.owner.uid))
        yield from (
            other for other in members(cluster, workload) if other.owner != pod.owner and counts(other)
        )


def is_last_ready(cluster: Cluster, pod: Pod, leaving: Collection[str] = ()) -> bool:
    if serving_workload(pod) is None or not is_serving(cluster, pod):
        return False
    return next(serving_siblings(cluster, pod, leaving), None) is None


def harmed_by_work_on(cluster: Cluster, nodes: Collection[str], but: Collection[str] = ()) -> list[Ref]:
    """Workloads that cannot spare a Pod that is still on these nodes. `but` are uids to pass over."""

    def is_needed(pod: Pod) -> bool:
        if serving_workload(pod) is None:
            return True  # a Job's, whose retries it would use up
        if not is_serving(cluster, pod):
            return False
        for budget in cluster.budgets_of(pod):
            covered = cluster.pods.matching(budget.selector, budget.namespace)
            if sum(other.healthy and other.node not in nodes for other in covered) < budget.needed:
                return True
        return all(other.node in nodes for other in serving_siblings(cluster, pod))

    here = (pod for node in nodes for pod in cluster.pods.on_node(node) if pod.active and pod.uid not in but)
    needed = (pod for pod in here if not stays_on_node(pod) and is_needed(pod))
    return list(dict.fromkeys(filter(None, map(workload_ref, needed))))
