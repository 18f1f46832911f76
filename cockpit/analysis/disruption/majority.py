"""Says which sets need a majority of their members, and when they lose it.

Nothing in Kubernetes tells whether a StatefulSet votes, so every set of three or more is taken to. A budget
that lets the set fall below its majority is its owner's word that it does not.
"""

from collections.abc import Collection

from cockpit.analysis.budget import needed
from cockpit.analysis.disruption.operators import operators_voters
from cockpit.analysis.disruption.serving import is_member_of_set, is_serving, members
from cockpit.kinds import kind_of, workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.selector import selects
from cockpit.model.workload import Ref

SMALLEST_SET = 3
CONTROL_PLANE_ETCD = Ref("ControlPlane", "kube-system", "etcd", "v1")
_ETCD_ROLE = "node-role.kubernetes.io/etcd"  # k3s and RKE label the nodes, as their etcd may run in no Pod.


@record
class Quorum:
    group: Ref
    size: int
    needed: int  # This is the majority, or less if the set's budget allows less.
    serving: tuple[Pod, ...]

    def is_lost_without(self, leaving: Collection[str]) -> bool:
        """True if the set has enough members now, and has not once the Pods with these uids have stopped."""
        left = sum(pod.uid not in leaving for pod in self.serving)
        return left < self.needed <= len(self.serving)


def majority_of(size: int) -> int:
    return size // 2 + 1


def voting_group(pod: Pod) -> Ref | None:
    if pod.owner is None or not is_member_of_set(pod):
        return None
    if voters := operators_voters(pod):
        return voters
    is_one_deployment_each = kind_of(pod.owner).has_template and not kind_of(pod.owner).keeps_pod_names
    return None if is_one_deployment_each else workload_ref(pod)


def quorum_of(cluster: Cluster, pod: Pod) -> Quorum | None:
    """Returns None unless the Pod is a member of a set of three or more."""
    group = voting_group(pod)
    if group is None:
        return None
    pods = [member for member in members(cluster, group) if not member.finished]
    workload = cluster.workload(group)
    size = workload.replicas if workload else len({member.real_name for member in pods})
    if size < SMALLEST_SET:
        return None
    least = majority_of(size)
    for budget in cluster.budgets_of(pod):
        if all(selects(budget.selector, member.labels) for member in pods):
            least = min(least, max(budget.needed, needed(budget, size)))
    return Quorum(group, size, least, tuple(member for member in pods if is_serving(cluster, member)))


def etcd_loses_majority(cluster: Cluster, stopping: Collection[str]) -> bool:
    """True if the control plane's etcd has three members or more, and needs one on the `stopping` nodes."""
    if not any((node := cluster.node(name)) and runs_etcd(cluster, node) for name in stopping):
        return False
    voters = [node for node in cluster.nodes if runs_etcd(cluster, node)]
    up = [node for node in voters if node.ready and not etcd_is_down(cluster, node.name)]
    left = sum(node.name not in stopping for node in up)
    return len(voters) >= SMALLEST_SET and left < majority_of(len(voters)) <= len(up)


def runs_etcd(cluster: Cluster, node: Node) -> bool:
    return _ETCD_ROLE in node.labels or (node.control_plane and bool(_etcd_pods(cluster, node.name)))


def etcd_is_down(cluster: Cluster, node: str) -> bool:
    return not all(pod.healthy for pod in _etcd_pods(cluster, node))


def _etcd_pods(cluster: Cluster, node: str) -> list[Pod]:
    here = cluster.pods.on_node(node)
    return [pod for pod in here if pod.mirror and pod.labels.get("component") == "etcd"]
