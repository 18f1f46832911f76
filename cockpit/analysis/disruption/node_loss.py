"""What is lost at once when a node stops, before Kubernetes has noticed or replaced anything."""

from collections import defaultdict
from collections.abc import Collection

from cockpit.analysis.disruption.changes import lose
from cockpit.analysis.disruption.serving import is_serving, ready_count
from cockpit.analysis.disruption.sudden_harm import Minority, SuddenHarm, etcd_minority, sudden_harm
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class WorkloadLoss:
    workload: Ref
    pods: tuple[Pod, ...]
    ready_lost: int
    ready_left: int
    harm: SuddenHarm = SuddenHarm()

    @property
    def goes_down(self) -> bool:
        return self.harm.down


@record
class NodeLoss:
    workloads: tuple[WorkloadLoss, ...] = ()
    static: tuple[Pod, ...] = ()
    unowned: tuple[Pod, ...] = ()
    unread: Unread | None = None  # then there may be more than is listed
    etcd: Minority | None = None  # The control plane's etcd loses its majority.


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
    before = lose(cluster, stopped)
    leaving, losses = {pod.uid for pod in dying}, []
    for ref, pods in by_workload.items():
        lost, harm = sum(is_serving(before, pod) for pod in pods), sudden_harm(before, pods, leaving, [node])
        losses.append(WorkloadLoss(ref, tuple(pods), lost, ready_count(before, ref) - lost, harm))
    return NodeLoss(
        tuple(losses),
        tuple(pod for pod in dying if pod.mirror),
        tuple(pod for pod in dying if not pod.mirror and pod.owner is None),
        cluster.unread.get("Pod"),
        etcd_minority(before, [node]),
    )
