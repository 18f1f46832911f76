"""Says which Pods can safely be evicted, so that a workload that is all on one node is spread again.

A primary stays where it is. So does a Pod that fits nowhere else, that its budget, majority or Service cannot
spare, or whose siblings could not bear the load. A Pod with an emptyDir moves only under
--delete-emptydir-data.
"""

import math
from collections.abc import Iterable

from cockpit.analysis.disruption.changes import cordon, evict, uncordon
from cockpit.analysis.disruption.harm import harm_of_stopping
from cockpit.analysis.disruption.operators import Opens, operator_of
from cockpit.analysis.disruption.play import started
from cockpit.analysis.disruption.pod_plan import DrainOptions, missing_flags
from cockpit.analysis.disruption.roles import is_primary
from cockpit.analysis.disruption.services import role_gaps
from cockpit.analysis.disruption.serving import (
    is_serving,
    members,
    ready_count,
    serving_workload,
    stays_on_node,
)
from cockpit.analysis.disruption.survivor_load import overload
from cockpit.analysis.eviction import Basis, Budgets
from cockpit.analysis.scheduling import as_it_stands
from cockpit.analysis.strategy import Chance
from cockpit.analysis.topology import suits, untolerated
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.window import WindowRules
from cockpit.model.workload import Ref


@record
class Spreading:
    workload: Ref
    node: str
    pods: int
    to_move: tuple[Pod, ...]


def only_node_of(cluster: Cluster, workload: Ref) -> str:
    """Returns the node that has all of a workload's Pods, if it has several and they are all Ready."""
    pods = [pod for pod in members(cluster, workload) if pod.active]
    nodes = {pod.node for pod in pods}
    is_settled = all(is_serving(cluster, pod) and not stays_on_node(pod) for pod in pods)
    return nodes.pop() if len(pods) > 1 and len(nodes) == 1 and is_settled else ""


def crowded_workloads(cluster: Cluster) -> list[Ref]:
    workloads = dict.fromkeys(filter(None, map(serving_workload, cluster.pods)))
    return [workload for workload in workloads if only_node_of(cluster, workload)]


def is_free_to_move(cluster: Cluster, pod: Pod, rules: WindowRules) -> bool:
    """A primary stays, and so does a Pod whose eviction would empty a Service or overload its siblings."""
    if missing_flags(pod, DrainOptions(rules.force, rules.delete_emptydir_data)):
        return False
    if (workload := serving_workload(pod)) and cluster.autoscalers_of(workload):
        ready = ready_count(cluster, workload)
        if overload(cluster, workload, ready, ready - 1):
            return False
    return not (is_primary(cluster, pod) or harm_of_stopping(cluster, pod) or role_gaps(cluster, [pod]))


def cordon_moves_a_primary(cluster: Cluster, node: str) -> bool:
    """True if the node has a primary whose operator answers a cordon with a switchover."""
    return any(
        (operator := operator_of(pod))
        and operator.opens is Opens.AFTER_SWITCHOVER
        and is_primary(cluster, pod)
        for pod in cluster.pods.on_node(node)
    )


def plan_spreading(
    cluster: Cluster, workloads: Iterable[Ref], rules: WindowRules, now: float
) -> list[Spreading]:
    """Each move is played with its node cordoned, and counts only if the replacement fits elsewhere."""
    found, today = [], cluster
    for workload in workloads:
        if not (node := only_node_of(today, workload)):
            continue
        pods, to_move = [pod for pod in members(today, workload) if pod.active], list[Pod]()
        wanted = len(pods) - math.ceil(len(pods) / max(1, _nodes_that_suit(today, pods[0])))
        for pod in sorted(pods, key=lambda pod: pod.name, reverse=True):
            is_allowed = Budgets(today, now).ask(pod) in (Basis.NO_BUDGET, Basis.BUDGET_ALLOWS)
            may_move = len(to_move) < wanted and is_allowed and is_free_to_move(today, pod, rules)
            if may_move and (after := _after_moving(cluster, pod)):
                cluster = after
                to_move.append(pod)
        if to_move:
            found.append(Spreading(workload, node, len(pods), tuple(to_move)))
    return found


def _nodes_that_suit(cluster: Cluster, pod: Pod) -> int:
    open_nodes = (node for node in cluster.nodes if node.ready and not node.cordoned)
    return sum(suits(pod.spec, node) and not untolerated(pod.spec, node) for node in open_nodes)


def _after_moving(cluster: Cluster, pod: Pod) -> Cluster | None:
    node = cluster.node(pod.node)
    ours = [pod.node] if node and not node.cordoned else []
    after = evict(cordon(cluster, ours), [pod], Chance())
    new = as_it_stands(after.cluster, after.created[0])
    if not new.fits or new.node == pod.node or after.preemptions or new.made is None:
        return None
    placed = after.cluster.pods.named(new.made.namespace, new.made.name)
    same_images = placed is not None and placed.spec.images == pod.spec.images
    return (
        uncordon(after.cluster.with_pods(added=[started(placed, True)]), ours)
        if placed and same_images
        else None
    )
