"""Every node and workload of a cluster, each in a line."""

from enum import Enum, auto

from cockpit.analysis.disruption.serving import is_serving
from cockpit.analysis.hpa.diagnosis import awaits_first_sample
from cockpit.analysis.node_contents import node_contents
from cockpit.analysis.rollout import Stuck, past_deadline, trouble
from cockpit.kinds import is_revision, kind_of
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.objects import Budget, Node
from cockpit.model.pod import Amounts
from cockpit.model.record import record
from cockpit.model.window_picture import NodeContents
from cockpit.model.workload import Workload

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
    SHORT_OF_PODS = auto()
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


@record
class WorkloadSummary:
    workload: Workload
    ready: int
    autoscalers: tuple[Autoscaler, ...]
    budgets: tuple[Budget, ...]
    rolling: bool
    troubles: tuple[Trouble, ...]
    stuck: Stuck | None


@record
class Overview:
    nodes: tuple[NodeSummary, ...]
    workloads: tuple[WorkloadSummary, ...]  # the troubled first
    unread: dict[str, Unread]  # by kind


def overview(cluster: Cluster, now: float, namespace: str | None = None, has_pods: bool = True) -> Overview:
    """`now` is on the cluster's clock. Without `has_pods`, they are still being read."""
    all_pods = has_pods and "Pod" not in cluster.unread
    nodes = (_node_summary(cluster, node, all_pods) for node in cluster.nodes)
    shown = (w for w in cluster.workloads if namespace in (None, w.namespace) and not is_revision(w))
    workloads = (_workload_summary(cluster, workload, now, has_pods) for workload in shown)
    return Overview(
        tuple(sorted(nodes, key=lambda each: (each.node.control_plane, each.group, each.node.name))),
        tuple(sorted(workloads, key=_rank)),
        cluster.unread,
    )


def _rank(each: WorkloadSummary) -> tuple[object, ...]:
    worst = each.troubles[0].value if each.troubles else len(Trouble) + 1
    return worst, not each.rolling, each.workload.namespace, each.workload.name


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
    kind = kind_of(workload)
    pods = [p for p in cluster.pods.matching(workload.selector, workload.namespace) if kind.owns(workload, p)]
    # Its status can still count a Pod whose node is down.
    ready = min(workload.ready, sum(is_serving(cluster, pod) for pod in pods)) if pods else workload.ready
    stuck = next(filter(None, (trouble(pod, now) for pod in pods)), None)
    autoscalers = cluster.autoscalers_of(workload.ref)
    budgets = cluster.budgets_selecting(workload.namespace, _labels(workload))
    holding = [] if kind.one_pod_per_node else budgets  # A drain evicts no Pod of a DaemonSet.
    rolling = kind.rolls and workload.updated < workload.existing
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
        Trouble.SHORT_OF_PODS: 0 < ready < workload.replicas,
        Trouble.BUDGETS_OVERLAP: len(holding) > 1,
        Trouble.BUDGET_CLOSED: workload.replicas > 0 and any(not (b.allowed or b.stale) for b in holding),
        Trouble.SEVERAL_AUTOSCALERS: len(autoscalers) > 1,
        Trouble.AUTOSCALER_INACTIVE: bool(failures),
        Trouble.AT_MAXIMUM: any(status.reason("ScalingLimited") == "TooManyReplicas" for status in statuses),
        Trouble.PAUSED: workload.paused,
    }
    troubles = tuple(name for name, applies in found.items() if applies)
    return WorkloadSummary(workload, ready, tuple(autoscalers), tuple(budgets), rolling, troubles, stuck)


def _labels(workload: Workload) -> dict[str, str]:
    return kind_of(workload).next_pod_labels(workload)
