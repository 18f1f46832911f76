"""Every node and workload of a cluster, each in a line."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from cockpit.analysis.disruption.serving import is_serving
from cockpit.analysis.hpa.diagnosis import awaits_first_sample
from cockpit.analysis.node_contents import node_contents
from cockpit.analysis.rollout import Stuck, is_rolling, past_deadline, trouble
from cockpit.kinds import is_revision, kind_of, with_template
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.availability import Availability
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.history import StuckCause
from cockpit.model.objects import Budget, Node
from cockpit.model.pod import Amounts, Pod
from cockpit.model.record import record
from cockpit.model.watch import NodeAbsence, Watch
from cockpit.model.window_picture import NodeContents
from cockpit.model.workload import Ref, Workload

_MOST_PICTURED = 36  # The rows of more nodes leave no room for a picture of them.
_POOL_LABELS = (
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
)


class Trouble(Enum):
    """What can be wrong with a workload. The worst comes first."""

    NO_READY_POD = auto()
    POD_STUCK = auto()
    PAST_DEADLINE = auto()
    NEW_PODS_NOT_READY = auto()
    SHORT_OF_PODS = auto()
    CHANGE_NOT_SEEN = auto()
    BUDGETS_OVERLAP = auto()
    BUDGET_CLOSED = auto()
    SEVERAL_AUTOSCALERS = auto()
    AUTOSCALER_INACTIVE = auto()
    AT_MAXIMUM = auto()
    PAUSED = auto()


@record
class NodeSummary:
    node: Node
    group: str  # its zone and its pool, as far as it has them
    pods: int | None  # None while not all Pods have been read, like `free`
    free: Amounts | None
    contents: NodeContents | None = None
    absences: tuple[NodeAbsence, ...] = ()  # These have ended, since the overview opened.


@record
class RolloutSummary:
    ready: int  # These count the Pods of the latest template.
    not_ready: int
    old_images: dict[str, str]  # by container, where a Pod still runs another image than the template's


@record
class WorkloadSummary:
    workload: Workload
    ready: int
    autoscalers: tuple[Autoscaler, ...]
    budgets: tuple[Budget, ...]
    rollout: RolloutSummary | None  # None unless one is unfinished
    troubles: tuple[Trouble, ...]
    stuck: Stuck | None
    harmed: tuple[Availability, ...] = ()  # It, its set or its Service was harmed since the overview opened.


@record
class Overview:
    nodes: tuple[NodeSummary, ...]
    workloads: tuple[WorkloadSummary, ...]  # the troubled first
    unread: dict[str, Unread]  # by kind


def overview(
    cluster: Cluster,
    now: float,
    namespace: str | None = None,
    has_pods: bool = True,
    watch: Watch | None = None,
) -> Overview:
    """`now` is on the cluster's clock. Without `has_pods`, they are still being read."""
    all_pods = has_pods and "Pod" not in cluster.unread
    nodes = (_node_summary(cluster, node, all_pods) for node in cluster.nodes)
    shown = (w for w in cluster.workloads if namespace in (None, w.namespace) and not is_revision(w))
    workloads = (_workload_summary(cluster, workload, now, has_pods) for workload in shown)
    if watch:
        absences, harms = _ended_absences(watch), _harms(watch)
        nodes = (
            replace(n, absences=tuple(absences[n.node.name])) if n.node.name in absences else n for n in nodes
        )
        workloads = (
            replace(w, harmed=tuple(harms[w.workload.ref])) if w.workload.ref in harms else w
            for w in workloads
        )
    return Overview(
        tuple(sorted(nodes, key=lambda each: (each.node.control_plane, each.group, each.node.name))),
        tuple(sorted(workloads, key=_rank)),
        cluster.unread,
    )


def _ended_absences(watch: Watch) -> dict[str, list[NodeAbsence]]:
    by_node = defaultdict(list)
    for absence in watch.absences:
        if absence.ended is not None:
            by_node[absence.node].append(absence)
    return by_node


def _harms(watch: Watch) -> dict[Ref, list[Availability]]:
    """A Service or an operator's set has no row, so its harm is given to the workloads behind it."""
    by_workload = defaultdict(list)
    for seen in (*watch.workloads, *watch.services):
        if seen.went_down or seen.majority_lost:
            for ref in dict.fromkeys((seen.behind or seen.workload, *seen.parts)):
                by_workload[ref].append(seen)
    return by_workload


def _rank(each: WorkloadSummary) -> tuple[object, ...]:
    worst = each.troubles[0].value if each.troubles else len(Trouble) + 1
    # What went down comes before the lasting warnings, which may fill a screen.
    if each.harmed:
        worst = min(worst, Trouble.CHANGE_NOT_SEEN.value)
    return worst, each.rollout is None, each.workload.namespace, each.workload.name


def _node_summary(cluster: Cluster, node: Node, all_pods: bool) -> NodeSummary:
    pool = next((node.labels[key] for key in _POOL_LABELS if key in node.labels), "")
    group = " ".join(filter(None, [node.zone, pool]))
    if not all_pods:
        return NodeSummary(node, group, None, None)
    requested = cluster.pods.requested_on(node.name)
    free = {name: max(0, amount - requested.get(name, 0)) for name, amount in node.allocatable.items()}
    contents = node_contents(cluster, node, True) if len(cluster.nodes) <= _MOST_PICTURED else None
    return NodeSummary(node, group, requested.get("pods", 0) // 1000, free, contents)


def _workload_summary(cluster: Cluster, workload: Workload, now: float, has_pods: bool) -> WorkloadSummary:
    kind, workload = kind_of(workload), with_template(workload, cluster.owned_by(workload))
    pods = [p for p in cluster.pods.matching(workload.selector, workload.namespace) if kind.owns(workload, p)]
    # Its status can still count a Pod whose node is down.
    ready = min(workload.ready, sum(is_serving(cluster, pod) for pod in pods)) if pods else workload.ready
    stuck = next(filter(None, (trouble(pod, now) for pod in pods)), None) or _held_up(workload, pods)
    autoscalers = cluster.autoscalers_of(workload.ref)
    budgets = cluster.budgets_selecting(workload.namespace, _labels(workload))
    holding = [] if kind.one_pod_per_node else budgets  # A drain evicts no Pod of a DaemonSet.
    rollout = _rollout_summary(cluster, workload, pods) if is_rolling(workload) else None
    new_not_ready = rollout.not_ready if rollout else 0
    statuses = [autoscaler.status for autoscaler in autoscalers if autoscaler.status and workload.replicas]
    failures = [
        condition
        for status in statuses
        for name, condition in status.conditions.items()
        if name in ("AbleToScale", "ScalingActive") and not status.holds(name)
    ]
    if pods or not has_pods:  # Pods that may not be read are not known to be new.
        failures = [each for each in failures if not awaits_first_sample(each, pods, now)]
    found = {
        Trouble.NO_READY_POD: workload.replicas > 0 and ready == 0,
        Trouble.POD_STUCK: stuck is not None,
        Trouble.PAST_DEADLINE: past_deadline(workload),
        Trouble.NEW_PODS_NOT_READY: ready > 0 and new_not_ready > 0,
        Trouble.SHORT_OF_PODS: 0 < ready < workload.replicas - new_not_ready,
        Trouble.CHANGE_NOT_SEEN: not workload.observed,
        Trouble.BUDGETS_OVERLAP: len(holding) > 1,
        Trouble.BUDGET_CLOSED: workload.replicas > 0 and any(not (b.allowed or b.stale) for b in holding),
        Trouble.SEVERAL_AUTOSCALERS: len(autoscalers) > 1,
        Trouble.AUTOSCALER_INACTIVE: bool(failures),
        Trouble.AT_MAXIMUM: any(status.reason("ScalingLimited") == "TooManyReplicas" for status in statuses),
        Trouble.PAUSED: workload.paused,
    }
    troubles = tuple(name for name, applies in found.items() if applies)
    return WorkloadSummary(workload, ready, tuple(autoscalers), tuple(budgets), rollout, troubles, stuck)


def _held_up(workload: Workload, pods: Sequence[Pod]) -> Stuck | None:
    """Returns what the controller reports, where no Pod is there to show the trouble."""
    if workload.promotion and workload.promotion.failure and not past_deadline(workload):
        return Stuck(StuckCause.DEGRADED, message=workload.promotion.failure)
    failure = workload.conditions.get("ReplicaFailure")
    if failure and failure.status == "True" and not any(pod.terminating for pod in pods):
        return Stuck(
            StuckCause.CREATION_REFUSED, message=failure.message
        )  # A Pod that goes may free a quota.
    return None


def _rollout_summary(cluster: Cluster, workload: Workload, pods: Sequence[Pod]) -> RolloutSummary:
    kind, active = kind_of(workload), [pod for pod in pods if pod.active]
    wanted = {container.name: container.image for container in workload.template.spec.apps}
    running = (container for pod in active for container in pod.spec.apps if container.name in wanted)
    old_images = {each.name: each.image for each in running if each.image != wanted[each.name]}
    current = next((each for each in cluster.owned_by(workload) if kind.is_current(workload, each)), None)
    key = kind.revision_key(current or workload) if current or kind.keeps_pod_names else ""
    if key and active:
        new = [pod for pod in active if kind.pod_revision_key(workload, pod) == key]
        ready = sum(is_serving(cluster, pod) for pod in new)
        return RolloutSummary(ready, len(new) - ready, old_images)
    # Nothing at hand tells the new Pods from the old, so those that are not Ready are taken to be new.
    not_ready = sum(not pod.ready for pod in active) if active else max(0, workload.existing - workload.ready)
    if not kind.one_pod_per_node:  # A DaemonSet counts a node as updated only once its old Pod has gone.
        not_ready = min(not_ready, workload.updated)
    return RolloutSummary(max(0, workload.updated - not_ready), not_ready, old_images)


def _labels(workload: Workload) -> dict[str, str]:
    return kind_of(workload).next_pod_labels(workload)
