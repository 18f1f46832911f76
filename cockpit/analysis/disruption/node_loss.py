"""What is lost at once when a node stops, before Kubernetes has noticed or replaced anything."""

from collections import Counter, defaultdict
from collections.abc import Collection

from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.objects import UNREACHABLE
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class WorkloadLoss:
    workload: Ref
    pods: tuple[Pod, ...]
    ready_left: int

    @property
    def ready_lost(self) -> int:
        return sum(pod.healthy for pod in self.pods)

    @property
    def goes_down(self) -> bool:
        return self.ready_lost > 0 and self.ready_left == 0


@record
class NodeLoss:
    workloads: tuple[WorkloadLoss, ...] = ()
    static: tuple[Pod, ...] = ()
    unowned: tuple[Pod, ...] = ()
    unread: Unread | None = None  # then there may be more than is listed


def toleration_seconds(pod: Pod) -> float | None:
    """How long it stays on a lost node; None is for ever. The first toleration that matches counts."""
    seconds = next((t.seconds for t in pod.spec.tolerations if t.tolerates(UNREACHABLE)), 0)
    return seconds and max(0, seconds)


def node_loss(cluster: Cluster, node: str, stopped: Collection[str] = ()) -> NodeLoss:
    """`stopped` are nodes that are down already, whose Pods may still be reported Ready."""
    dying = sorted(
        (pod for pod in cluster.pods.on_node(node) if not pod.finished),
        key=lambda pod: (pod.namespace, pod.name),
    )
    by_workload: dict[Ref, list[Pod]] = defaultdict(list)
    for pod in dying:
        if not pod.mirror and (ref := workload_ref(pod)):
            by_workload[ref].append(pod)
    dead = {node, *stopped, *(other.name for other in cluster.nodes if not other.ready)}
    left = Counter(workload_ref(pod) for pod in cluster.pods if pod.healthy and pod.node not in dead)
    return NodeLoss(
        tuple(WorkloadLoss(ref, tuple(pods), left[ref]) for ref, pods in by_workload.items()),
        tuple(pod for pod in dying if pod.mirror),
        tuple(pod for pod in dying if not pod.mirror and pod.owner is None),
        cluster.unread.get("Pod"),
    )
