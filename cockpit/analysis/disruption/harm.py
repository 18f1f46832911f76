"""The one definition of harm: a workload that is down, has lost its majority, or leaves a Service empty.

The plans predict this harm, a window's run avoids it, and the observer records it.
"""

from collections.abc import Collection, Iterable, Sequence
from enum import Enum, StrEnum, auto
from itertools import islice

from cockpit.analysis.admission import Rule
from cockpit.analysis.budget import needed
from cockpit.analysis.disruption.changes import AfterEviction
from cockpit.analysis.disruption.majority import CONTROL_PLANE_ETCD, etcd_loses_majority, quorum_of
from cockpit.analysis.disruption.services import (
    client_services,
    role_labels,
    services_left_empty,
    spare_endpoint,
)
from cockpit.analysis.disruption.serving import (
    is_serving,
    runs_once,
    serving_siblings,
    serving_workload,
    stays_on_node,
)
from cockpit.analysis.doubts import Cause
from cockpit.analysis.owners import Landing, NewPod, is_of_job, maker_of, replacement
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.window import WindowRules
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
    MAJORITY = auto()
    LAST_ENDPOINT = auto()  # It has other Ready Pods, but one of its Services does not select them.
    PREEMPTED = auto()
    JOB_FAILS = auto()
    JOB_MAY_FAIL = auto()
    WORK_IS_LOST = auto()  # Its Pod runs once, and its work is not known to start again.
    LANDS_BACK = auto()  # on the cordoned node, where the work would then stop it
    STOPS_WITH_NODE = auto()  # It is a DaemonSet, whose Pod a drain leaves on the node.


# A window sees these coming before each eviction, and lets the Pod stay while a sibling may become Ready.
FALLS_BY_EVICTION = (Fall.LAST_READY_POD, Fall.MAJORITY, Fall.LAST_ENDPOINT)


@record
class Down:
    workload: Ref
    fall: Fall
    allowed: bool = False
    service: str = ""  # This Service is left with no endpoint.
    cron_job: str = ""  # This CronJob made the Job, whose own name changes with each run.

    @property
    def name_to_allow(self) -> Ref:
        """This is what the user gives to --allow-outage."""
        if self.cron_job:
            return Ref("CronJob", self.workload.namespace, self.cron_job, "batch/v1")
        return self.workload

    def is_allowed_by(self, rules: WindowRules) -> bool:
        return rules.allows_outage(self.workload) or rules.allows_outage(self.name_to_allow)

    @property
    def preventable(self) -> bool:
        """True if a window's run sees this fall coming, and stops before it."""
        return self.fall in (*FALLS_BY_EVICTION, Fall.LANDS_BACK, Fall.STOPS_WITH_NODE)


def worst(answers: Iterable[Answer]) -> Answer:
    return min(answers, key=list(Answer).index, default=Answer.OK)


def harm_of_stopping(cluster: Cluster, pod: Pod, leaving: Collection[str] = ()) -> Down | None:
    """Returns what goes down if this Pod stops as well as those whose uid is in `leaving`."""
    workload = serving_workload(pod)
    if workload is None or not is_serving(cluster, pod):
        return None
    if not any(serving_siblings(cluster, pod, leaving)):
        return Down(workload, Fall.LAST_READY_POD)
    quorum = quorum_of(cluster, pod)
    if quorum and quorum.is_lost_without({pod.uid, *leaving}):
        return Down(workload, Fall.MAJORITY)
    for service in services_left_empty(cluster, pod, leaving):
        if not role_labels(cluster, service, pod):  # A role's gap cannot be helped, and is told apart.
            return Down(workload, Fall.LAST_ENDPOINT, service=service.name)
    return None


def harms_of_stopping(cluster: Cluster, pods: Sequence[Pod]) -> dict[Ref, Down]:
    """Returns the workloads that go down if these Pods stop together."""
    leaving = {pod.uid for pod in pods}
    return {down.workload: down for pod in pods if (down := harm_of_stopping(cluster, pod, leaving))}


def spares_relied_on(cluster: Cluster, pod: Pod, leaving: Collection[str]) -> list[Pod]:
    """Returns the other Pods that must really be serving, if this one is to stop without harm."""
    spares = list(islice(serving_siblings(cluster, pod, leaving), 1))
    if quorum := quorum_of(cluster, pod):
        staying = [other for other in quorum.serving if other.uid != pod.uid and other.uid not in leaving]
        spares += staying[: quorum.needed]
    for service in client_services(cluster, pod):
        spares += filter(None, [spare_endpoint(cluster, service, pod, leaving)])
    return list({spare.uid: spare for spare in spares}.values())


def falls(before: Cluster, evicted: Sequence[Pod], after: AfterEviction) -> dict[Ref, Down]:
    """Returns the workloads that go down by these evictions, and by the preemptions that follow them."""
    preempted = [each.victim for each in after.preemptions]
    found = harms_of_stopping(before, evicted)
    with_victims = harms_of_stopping(before, [*evicted, *preempted]) if preempted else {}
    for victim in preempted:
        ref = workload_ref(victim)
        if ref and ref in with_victims and victim.healthy:
            found[ref] = Down(ref, Fall.PREEMPTED)
        elif ref and runs_once(victim) and not _has_retries_left(after.cluster, victim):
            found[ref] = Down(ref, Fall.JOB_MAY_FAIL, cron_job=_cron_job(before, victim))
    for new in after.created:
        fall, ref = fall_of_work(new), workload_ref(new.like)
        if fall and ref and not (ref in found and found[ref].fall is Fall.JOB_FAILS):
            found[ref] = Down(ref, fall, cron_job=_cron_job(before, new.like))
    return found


def _cron_job(cluster: Cluster, pod: Pod) -> str:
    maker = maker_of(cluster, pod)
    return maker.job.cron_job if maker and maker.job else ""


def is_allowed_to_stop(rules: WindowRules, cluster: Cluster, pod: Pod) -> bool:
    """True if the user has named the Pod's workload or CronJob, or the Pod itself where it has no owner."""
    return loss_of(cluster, pod).is_allowed_by(rules)


def loss_of(cluster: Cluster, pod: Pod) -> Down:
    ref = workload_ref(pod) or Ref("Pod", pod.namespace, pod.name, "v1")
    return Down(ref, Fall.WORK_IS_LOST, cron_job=_cron_job(cluster, pod))


def _has_retries_left(cluster: Cluster, victim: Pod) -> bool:
    """Only the Jobs whose Pods are evicted are sure to have been read, so no other is known to have any."""
    was_evicted = bool(victim.stands_for) and is_of_job(cluster, victim)
    return was_evicted and fall_of_work(replacement(cluster, victim)) is None


def fall_of_work(new: NewPod) -> Fall | None:
    """Says what an eviction does to a Pod that runs once. It returns None if the work is known to go on."""
    if new.landing is Landing.JOB_FAILS:
        return Fall.JOB_FAILS
    cause = new.doubt.cause if new.doubt else None
    if cause in (Cause.EXIT_CODE, Cause.FAILURES_OF_INDEX):
        return Fall.JOB_MAY_FAIL
    lacks_an_object = new.refusal is not None and new.refusal.rule is Rule.MISSING_OBJECT
    if (cause is Cause.UNKNOWN_OWNER or lacks_an_object) and runs_once(new.like):
        return Fall.WORK_IS_LOST
    return None


def is_relied_on(cluster: Cluster, pod: Pod) -> bool:
    """False for the Pod of a DaemonSet that has no Service and no budget, as it serves only its own node."""
    if not stays_on_node(pod):
        return True
    return not pod.mirror and bool(cluster.budgets_of(pod) or client_services(cluster, pod))


def is_below_budget(cluster: Cluster, pod: Pod, stopping: Collection[str]) -> bool:
    """True if a budget of the Pod is broken once the `stopping` nodes are down."""
    for budget in cluster.budgets_of(pod):
        covered = [p for p in cluster.pods.matching(budget.selector, budget.namespace) if p.active]
        # Kubernetes cannot work out a share of a DaemonSet, and then leaves the budget's status empty.
        least = needed(budget, len(covered)) if budget.failure else budget.needed
        if sum(is_serving(cluster, p) and p.node not in stopping for p in covered) < least:
            return True
    return False


def harmed_by_work_on(cluster: Cluster, nodes: Collection[str], but: Collection[str] = ()) -> list[Down]:
    """Returns the workloads that cannot spare a Pod that is still on these nodes. `but` are uids to skip."""
    here = [pod for node in nodes for pod in cluster.pods.on_node(node) if pod.active]
    stopping, found = {pod.uid for pod in here}, {}

    def is_needed(pod: Pod) -> bool:
        if runs_once(pod):
            return True
        if not (serving_workload(pod) and is_serving(cluster, pod) and is_relied_on(cluster, pod)):
            return False
        return is_below_budget(cluster, pod, nodes) or bool(harm_of_stopping(cluster, pod, stopping))

    for pod in here:
        if pod.uid not in but and (ref := workload_ref(pod)) and is_needed(pod):
            fall = Fall.STOPS_WITH_NODE if stays_on_node(pod) else Fall.LANDS_BACK
            found[ref] = Down(ref, fall, cron_job=_cron_job(cluster, pod))
    if etcd_loses_majority(cluster, nodes):
        found[CONTROL_PLANE_ETCD] = Down(CONTROL_PLANE_ETCD, Fall.MAJORITY)
    return list(found.values())
