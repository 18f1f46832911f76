"""The one definition of a Pod that serves, and of a workload that is down.

The plans predict this harm, a window's run avoids it, and the observer records it.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum, StrEnum, auto

from cockpit.analysis.disruption.changes import AfterEviction
from cockpit.analysis.doubts import Cause
from cockpit.analysis.owners import Landing, NewPod, is_of_job, replacement
from cockpit.kinds import kind_of, workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref


class Answer(StrEnum):
    """What a plan says of a node. The worst comes first."""

    BLOCKED = "blocked"
    OUTAGE = "outage"
    UNKNOWN = "unknown"
    OK = "ok"


class Fall(Enum):
    """How a workload goes down."""

    LAST_READY_POD = auto()
    PREEMPTED = auto()
    JOB_FAILS = auto()
    JOB_MAY_FAIL = auto()
    LANDS_BACK = auto()  # on the cordoned node, where the work would then stop it


@record
class Down:
    workload: Ref
    fall: Fall
    allowed: bool = False

    @property
    def preventable(self) -> bool:
        """True if a window's run sees this fall coming, and stops before it."""
        return self.fall in (Fall.LAST_READY_POD, Fall.LANDS_BACK)


def worst(answers: Iterable[Answer]) -> Answer:
    return min(answers, key=list(Answer).index, default=Answer.OK)


def stays_on_node(pod: Pod) -> bool:
    """True for the Pods that a drain leaves running: static Pods, and those of a DaemonSet."""
    return pod.mirror or (pod.owner is not None and kind_of(pod.owner).one_pod_per_node and not pod.finished)


def serving_workload(pod: Pod) -> Ref | None:
    """Returns the workload that must keep a Ready Pod. A Job serves nobody, so it has only to survive."""
    if pod.owner is None or pod.mirror or kind_of(pod.owner).runs_to_completion:
        return None
    return workload_ref(pod)


def members(cluster: Cluster, workload: Ref) -> Collection[Pod]:
    return cluster.pods.group(workload_ref, workload).pods


def is_serving(cluster: Cluster, pod: Pod) -> bool:
    """True if the Pod is Ready and its node is up. A Pod on a node that is down can still read Ready."""
    if not pod.healthy:
        return False
    node = cluster.node(pod.node)
    return node.ready if node else "Node" in cluster.unread


def ready_count(cluster: Cluster, workload: Ref) -> int:
    return sum(is_serving(cluster, pod) for pod in members(cluster, workload))


def serving_siblings(cluster: Cluster, pod: Pod, leaving: Collection[str] = ()) -> Iterator[Pod]:
    """Yields the other serving Pods of the Pod's workload, except those whose uid is in `leaving`."""

    def counts(other: Pod) -> bool:
        return other.uid != pod.uid and other.uid not in leaving and is_serving(cluster, other)

    if pod.owner is None:
        return
    yield from filter(counts, cluster.pods.owned_by(pod.owner.uid))
    if workload := workload_ref(pod):  # a Deployment in mid-rollout has Pods of other ReplicaSets too
        yield from (p for p in members(cluster, workload) if p.owner != pod.owner and counts(p))


def is_last_ready(cluster: Cluster, pod: Pod, leaving: Collection[str] = ()) -> bool:
    """True if the Pod serves, and no sibling would once the Pods whose uid is in `leaving` have gone."""
    if not is_serving(cluster, pod) or any(serving_siblings(cluster, pod, leaving)):
        return False
    return serving_workload(pod) is not None


def last_ready_among(cluster: Cluster, pods: Sequence[Pod]) -> dict[Ref, Pod]:
    """Returns the workloads that go down if these Pods stop together, each with one of its Pods."""
    leaving = {pod.uid for pod in pods}
    last = (pod for pod in pods if is_last_ready(cluster, pod, leaving))
    return {ref: pod for pod in last if (ref := workload_ref(pod))}


def falls(before: Cluster, evicted: Sequence[Pod], after: AfterEviction) -> dict[Ref, Fall]:
    """Returns the workloads that go down by these evictions, and by the preemptions that follow them."""
    preempted = [each.victim for each in after.preemptions]
    found = dict.fromkeys(last_ready_among(before, evicted), Fall.LAST_READY_POD)
    without_pods = last_ready_among(before, [*evicted, *preempted]) if preempted else {}
    for victim in preempted:
        ref = workload_ref(victim)
        if ref and ref in without_pods and victim.healthy:
            found[ref] = Fall.PREEMPTED
        elif ref and kind_of(ref).runs_to_completion and not _has_retries_left(after.cluster, victim):
            found[ref] = Fall.JOB_MAY_FAIL
    for new in after.created:
        if (fall := _fall_of_job(new)) and (ref := workload_ref(new.like)):
            found[ref] = Fall.JOB_FAILS if found.get(ref) is Fall.JOB_FAILS else fall
    return found


def _has_retries_left(cluster: Cluster, victim: Pod) -> bool:
    """Only the Jobs whose Pods are evicted are sure to have been read, so no other is known to have any."""
    was_evicted = bool(victim.stands_for) and is_of_job(cluster, victim)
    return was_evicted and _fall_of_job(replacement(cluster, victim)) is None


def _fall_of_job(new: NewPod) -> Fall | None:
    if new.landing is Landing.JOB_FAILS:
        return Fall.JOB_FAILS
    if new.doubt and new.doubt.cause in (Cause.EXIT_CODE, Cause.FAILURES_OF_INDEX):
        return Fall.JOB_MAY_FAIL
    return None


def harmed_by_work_on(cluster: Cluster, nodes: Collection[str], but: Collection[str] = ()) -> list[Ref]:
    """Returns the workloads that cannot spare a Pod that is still on these nodes. `but` are uids to skip."""

    def is_needed(pod: Pod) -> bool:
        if serving_workload(pod) is None:
            return True  # a Job's, whose retries it would use up
        if not is_serving(cluster, pod):
            return False
        for budget in cluster.budgets_of(pod):
            covered = cluster.pods.matching(budget.selector, budget.namespace)
            if sum(is_serving(cluster, p) and p.node not in nodes for p in covered) < budget.needed:
                return True
        return all(other.node in nodes for other in serving_siblings(cluster, pod))

    here = (pod for node in nodes for pod in cluster.pods.on_node(node) if pod.active and pod.uid not in but)
    needed = (pod for pod in here if not stays_on_node(pod) and is_needed(pod))
    return list(dict.fromkeys(filter(None, map(workload_ref, needed))))
