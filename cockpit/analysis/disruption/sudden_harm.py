"""Lists every harm that one workload suffers when Pods stop at once, where `harm.py` names only the worst."""

from collections.abc import Collection, Sequence

from cockpit.analysis.disruption.harm import is_below_budget
from cockpit.analysis.disruption.majority import (
    CONTROL_PLANE_ETCD,
    etcd_is_down,
    etcd_loses_majority,
    quorum_of,
    runs_etcd,
)
from cockpit.analysis.disruption.operators import operators_set, serves_own_node_only
from cockpit.analysis.disruption.services import RoleGap, role_gaps, role_labels, services_left_empty
from cockpit.analysis.disruption.serving import (
    is_serving,
    members,
    runs_once,
    serving_siblings,
    serving_workload,
)
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class Minority:
    """A set that needs a majority is left with too few members."""

    group: Ref
    size: int
    left: int
    already: bool = False  # It has too few even before these Pods stop.


@record
class SuddenHarm:
    no_ready_pod: bool = False
    empty_services: tuple[str, ...] = ()  # These have no endpoint, though the workload has Ready Pods.
    minority: Minority | None = None
    below_budget: bool | None = False  # It is None if the budgets could not be read.
    role_gaps: tuple[RoleGap, ...] = ()
    runs_once: bool = False
    serves_own_node_only: bool = False
    operators_set: Ref | None = None  # The other workloads of this set stand in for it.
    left_in_set: int = 0

    @property
    def down(self) -> bool:
        return self.no_ready_pod or bool(self.empty_services)

    @property
    def majority_lost(self) -> bool:
        return self.minority is not None and (self.no_ready_pod or not self.minority.already)


def sudden_harm(
    cluster: Cluster, own: Sequence[Pod], leaving: Collection[str], nodes: Collection[str]
) -> SuddenHarm:
    """`own` are one workload's Pods among those whose uid is in `leaving`.

    Those of them that are not on the lost `nodes` are preempted.
    """
    if not own:
        return SuddenHarm()
    serving = [pod for pod in own if serving_workload(pod) and is_serving(cluster, pod)]
    no_ready_pod = any(not any(serving_siblings(cluster, pod, leaving)) for pod in serving)
    empty = {
        service.name
        for pod in ([] if no_ready_pod else serving)
        for service in services_left_empty(cluster, pod, leaving)
        if not role_labels(cluster, service, pod)
    }
    group = operators_set(own[0])
    peers = members(cluster, group) if group else ()
    gaps = role_gaps(cluster, [pod for pod in peers if pod.uid in leaving] or own)
    return SuddenHarm(
        no_ready_pod,
        tuple(sorted(empty)),
        _minority(cluster, own[0], leaving, no_ready_pod),
        _is_below_budget(cluster, own, nodes),
        tuple(gap for gap in gaps if gap.workload == serving_workload(own[0])),
        runs_once(own[0]),
        serves_own_node_only(own[0]),
        group,
        sum(is_serving(cluster, pod) and pod.uid not in leaving for pod in peers),
    )


def _minority(cluster: Cluster, pod: Pod, leaving: Collection[str], no_ready_pod: bool) -> Minority | None:
    quorum = quorum_of(cluster, pod)
    if quorum is None:
        return None
    already = len(quorum.serving) < quorum.needed
    if not (no_ready_pod or already or quorum.is_lost_without(leaving)):
        return None
    left = sum(member.uid not in leaving for member in quorum.serving)
    return Minority(quorum.group, quorum.size, left, already)


def _is_below_budget(cluster: Cluster, own: Sequence[Pod], nodes: Collection[str]) -> bool | None:
    if preempted := [pod for pod in own if pod.node not in nodes]:
        cluster = cluster.with_pods(removed=preempted)
    one_of_each = {tuple(budget.name for budget in cluster.budgets_of(pod)): pod for pod in own}
    if any(is_below_budget(cluster, pod, nodes) for pod in one_of_each.values()):
        return True
    return None if "PodDisruptionBudget" in cluster.unread else False


def etcd_minority(cluster: Cluster, nodes: Collection[str]) -> Minority | None:
    """Returns what is left of the control plane's etcd, if it loses its majority with these nodes."""
    if not etcd_loses_majority(cluster, nodes):
        return None
    voters = [node for node in cluster.nodes if runs_etcd(cluster, node)]
    staying = [node.name for node in voters if node.ready and node.name not in nodes]
    return Minority(CONTROL_PLANE_ETCD, len(voters), sum(not etcd_is_down(cluster, n) for n in staying))
