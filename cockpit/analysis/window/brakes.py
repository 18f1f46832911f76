"""Says what has gone wrong around a window since it began, whoever caused that. A window holds for these."""

from collections.abc import Sequence

from cockpit.analysis.disruption.changes import uncordon
from cockpit.analysis.disruption.serving import members, stays_on_node
from cockpit.analysis.placement import NodeFilter
from cockpit.analysis.rollout import Stuck, is_held, past_deadline, trouble
from cockpit.analysis.window import outcome
from cockpit.analysis.window.obstacles import Obstacle, RolloutIsStuck, ServiceIsFailing, StillHarmed
from cockpit.kinds import is_revision
from cockpit.model.availability import Availability
from cockpit.model.cluster import Cluster
from cockpit.model.history import StuckCause
from cockpit.model.window import Window
from cockpit.model.workload import Ref, Workload


def brakes(cluster: Cluster, window: Window, now: float) -> list[Obstacle]:
    """`now` is on the cluster's clock."""

    def is_excused(workload: Ref) -> bool:
        return outcome.may_go_down(window, workload) or waits_for_our_node(cluster, window, workload)

    harmed = [
        each
        for each in (*window.workloads, *window.services)
        if each.is_down or each.ready < each.majority
        if not (is_excused(each.behind or each.workload) or _is_in_failover(window, each))
    ]
    named = {each.workload for each in harmed}
    found: list[Obstacle] = [StillHarmed(each) for each in harmed if each.behind not in named]
    for ref, stuck in stuck_rollouts(cluster, now).items():
        if not (ref in window.stuck_before or is_excused(ref)):
            found.append(RolloutIsStuck(ref, stuck))
    for loss in window.losses:
        if loss.failing and not (loss.workload and is_excused(loss.workload)):
            found.append(ServiceIsFailing(loss.service, loss.failing, window.max_loss))
    return found


def _is_in_failover(window: Window, seen: Availability) -> bool:
    """A step ends only once there is a primary again, so a later gap is not that step's."""
    return outcome.is_announced_gap(window.under_way if seen.selects_primary else window.steps, seen)


def waits_for_our_node(cluster: Cluster, window: Window, workload: Ref) -> bool:
    """True if all that the workload lacks is a node that the window has out. Only going on helps it then."""
    ours = [step.node for step in window.under_way if window.has_cordoned(step.node)]
    unready = [pod for pod in members(cluster, workload) if pod.active and not pod.ready]
    if not (ours and unready) or any(pod.node or not pod.message for pod in unready):
        return False
    leaving = [pod for node in ours for pod in cluster.pods.on_node(node) if not stays_on_node(pod)]
    afterwards = uncordon(cluster.with_pods(removed=leaving), ours)
    nodes = [node for node in afterwards.nodes if node.name in ours]
    # A running window does not watch volumes, so a Pod's claims are taken to suit the node.
    return any(any(NodeFilter(afterwards, pod).open_nodes(nodes)) for pod in unready)


def rollouts_under_way(cluster: Cluster) -> Sequence[Workload]:
    """Returns the workloads that have Pods of an earlier template, and whose controller is replacing them."""
    rolling = (each for each in cluster.workloads if each.existing > each.updated or past_deadline(each))
    return [each for each in rolling if not (is_revision(each) or is_held(each) or each.kind == "ReplicaSet")]


def stuck_rollouts(cluster: Cluster, now: float) -> dict[Ref, Stuck]:
    found = {}
    for workload in rollouts_under_way(cluster):
        stuck = next(filter(None, (trouble(pod, now) for pod in members(cluster, workload.ref))), None)
        if stuck is None and past_deadline(workload):
            stuck = Stuck(StuckCause.DEADLINE, message=workload.conditions["Progressing"].message)
        if stuck:
            found[workload.ref] = stuck
    return found
