"""Says what has gone wrong around a window since it began, whoever caused that. A window holds for these."""

from collections.abc import Sequence

from cockpit.analysis.disruption.serving import members
from cockpit.analysis.rollout import Stuck, is_held, past_deadline, trouble
from cockpit.analysis.window import outcome
from cockpit.analysis.window.obstacles import Obstacle, RolloutIsStuck, ServiceIsFailing, StillHarmed
from cockpit.kinds import is_revision
from cockpit.model.cluster import Cluster
from cockpit.model.history import StuckCause
from cockpit.model.window import Window
from cockpit.model.workload import Ref, Workload


def brakes(cluster: Cluster, window: Window, now: float) -> list[Obstacle]:
    """`now` is on the cluster's clock."""
    harmed = [
        each
        for each in (*window.workloads, *window.services)
        if (each.is_down or each.ready < each.majority) and not outcome.is_agreed(window, each)
    ]
    named = {each.workload for each in harmed}
    found: list[Obstacle] = [StillHarmed(each) for each in harmed if each.behind not in named]
    for ref, stuck in stuck_rollouts(cluster, now).items():
        # A Pod may be waiting for the very node that we have taken out, and then only going on helps.
        is_our_doing = stuck.cause is StuckCause.UNSCHEDULABLE and window.under_way
        if not (ref in window.stuck_before or is_our_doing or outcome.may_go_down(window, ref)):
            found.append(RolloutIsStuck(ref, stuck))
    for loss in window.losses:
        if loss.failing and not (loss.workload and outcome.may_go_down(window, loss.workload)):
            found.append(ServiceIsFailing(loss.service, loss.failing, window.max_loss))
    return found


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
