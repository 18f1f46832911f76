"""Decides, just before each eviction, whether a window lets the Pod go now."""

import time
from collections.abc import Collection
from functools import partial

from cockpit.actions.maintenance.evictor import EvictionPolicy
from cockpit.actions.maintenance.gate import Turn
from cockpit.analysis.disruption.harm import (
    Down,
    Fall,
    harm_of_stopping,
    is_allowed_to_stop,
    is_relied_on,
    spares_relied_on,
)
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.analysis.disruption.roles import replicas_go_first, sibling_without_role
from cockpit.analysis.disruption.services import role_gaps_of
from cockpit.analysis.disruption.serving import peer_group, runs_once, stays_on_node
from cockpit.analysis.eviction import Basis
from cockpit.analysis.window.brakes import brakes
from cockpit.analysis.window.consent import PlanDoubt, Uncertain
from cockpit.analysis.window.obstacles import (
    CannotBeSpared,
    ClusterOutOfReach,
    Obstacle,
    PrimaryGoesLast,
    SpareHasFailed,
    WorkMustEnd,
)
from cockpit.analysis.window.pacing import Emptying, pace_obstacle
from cockpit.analysis.window.progress import has_starting_pod
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.decode.pods import pod as decode_pod
from cockpit.kinds import workload_ref
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.model.cluster import Cluster
from cockpit.model.pod import OWN_LABEL, Pod
from cockpit.model.window import Move
from cockpit.present.words.gates import obstacle_text
from cockpit.present.words.pace import awaits_role_text

_CREATION_SECONDS = 2  # Once a Pod has gone, its owner makes a replacement sooner than this, if it can.


class WindowPolicy(EvictionPolicy):
    at_once = 1  # Each decision counts on knowing of all the evictions before it.
    retry_seconds = 1

    def __init__(self, turn: Turn, plan: StepPlan) -> None:
        self._turn = turn
        self._may_go_down = {down.workload for down in plan.down if down.allowed}
        self._with_gaps = {gap.workload for gap in plan.role_gaps}
        self._planned = {each.pod.uid: each for each in plan.pods if each.verdict is not Verdict.SKIP}
        self._awaited = {uid for uid, each in self._planned.items() if each.basis is Basis.RUNS_ONCE}
        self._last_seen: dict[str, float] = {}  # This is when each evicted Pod was last on its node.
        self.evicted: dict[str, Pod] = {}  # The key is the UID.

    async def reason_to_stay(self, pod: Pod) -> str:
        cluster, now = self._turn.live.cluster, self._turn.cluster_time
        if pod.healthy and (sibling := sibling_without_role(cluster, pod, now)):
            return awaits_role_text(sibling)
        obstacle = await self._obstacle(pod)
        return obstacle_text(obstacle) if obstacle else ""

    def note_eviction(self, pod: Pod) -> None:
        self.evicted[pod.uid], self._last_seen[pod.uid] = pod, time.monotonic()
        if OWN_LABEL not in pod.labels:
            progress, move = self._turn.progress, Move(pod.namespace, pod.name, workload_ref(pod))
            progress.save_step(pod.node, moves=(*progress.window.step(pod.node).moves, move))

    def leaves_in_place(self, pod: Pod) -> bool:
        """An owner that has yet to see its Pod's result would take the Pod's deletion for a failure."""
        is_new = runs_once(pod) and pod.uid not in self._planned
        return pod.finished and (is_new or pod.uid in self._awaited)

    def awaits_end_of(self, pod: Pod) -> bool:
        """True if the Pod runs once, and the plan has not found that its work may be cut short."""
        if pod.active and runs_once(pod) and pod.uid not in self._planned:  # It came after the check.
            rules = self._turn.progress.options.rules
            if not is_allowed_to_stop(rules, self._turn.live.cluster, pod):
                self._awaited.add(pod.uid)
        return pod.active and pod.uid in self._awaited

    def obstacles_to_work(self) -> list[Obstacle]:
        """A DaemonSet's Pod is not evicted but stops with the work, so the work keeps to its pace."""
        cluster, step, now = self._turn.live.cluster, self._emptying(), self._turn.cluster_time
        here = (pod for node in self._turn.nodes for pod in cluster.pods.on_node(node))
        needed = (pod for pod in here if stays_on_node(pod) and is_relied_on(cluster, pod))
        return [obstacle for pod in needed if (obstacle := pace_obstacle(cluster, pod, step, now))]

    async def _obstacle(self, pod: Pod) -> Obstacle | None:
        if lost := self._turn.live.lost:
            return ClusterOutOfReach(str(lost[1]))
        if held := self.brakes():
            return held[0]
        if self.awaits_end_of(pod):
            return WorkMustEnd()
        cluster, planned = self._turn.live.cluster, self._planned.get(pod.uid)
        if planned and planned.moves_live:
            return None
        if self._has_replicas_to_go_first(pod):
            return PrimaryGoesLast()
        down = harm_of_stopping(cluster, pod, self.evicted)
        if down and (down.workload not in self._may_go_down or self._may_get_a_sibling(pod)):
            return CannotBeSpared(down)
        if obstacle := pace_obstacle(cluster, pod, self._emptying(), self._turn.cluster_time):
            return obstacle
        if gap := self._untold_gap(pod):
            return gap
        if down or not (pod.healthy and peer_group(pod)):
            return None
        return await failed_spare(self._turn.client, cluster, pod, self.evicted)

    def _has_replicas_to_go_first(self, pod: Pod) -> bool:
        cluster, group = self._turn.live.cluster, peer_group(pod)
        here = (other for node in self._turn.nodes for other in cluster.pods.on_node(node))
        to_go = (other for other in here if other.uid in self._planned and other.uid not in self.evicted)
        peers = (other for other in to_go if other.uid != pod.uid and other.active)
        return group is not None and replicas_go_first(
            cluster, pod, (p for p in peers if peer_group(p) == group)
        )

    def _untold_gap(self, pod: Pod) -> Obstacle | None:
        """A role's gap opens only where a plan has told of one."""
        cluster, progress = self._turn.live.cluster, self._turn.progress
        for gap in role_gaps_of(cluster, pod, self.evicted):
            is_agreed = PlanDoubt(Uncertain.ROLE_GAP, gap.workload.full_name) in progress.agreed_doubts
            is_told = is_agreed or gap.workload in self._with_gaps or gap.workload in self._may_go_down
            if gap.service and not is_told:
                return CannotBeSpared(Down(gap.workload, Fall.LAST_ENDPOINT, service=gap.service))
        return None

    def brakes(self) -> list[Obstacle]:
        """Returns what holds all evictions now."""
        turn = self._turn
        if any(step.work_began for step in turn.steps):  # Only the work can mend what failed work has broken.
            return []
        return brakes(turn.live.cluster, turn.progress.window, turn.cluster_time)

    def _may_get_a_sibling(self, pod: Pod) -> bool:
        cluster, group = self._turn.live.cluster, peer_group(pod)
        assert group
        here = cluster.pods.on_node(pod.node)
        if any(other.uid in self.evicted and peer_group(other) == group for other in here):
            return True
        return has_starting_pod(cluster, group, self._turn.cluster_time)

    def _emptying(self) -> Emptying:
        turn, now = self._turn, time.monotonic()
        for old in self.evicted.values():
            found = turn.live.cluster.pods.named(old.namespace, old.name)
            if found and found.uid == old.uid:
                self._last_seen[old.uid] = now
        return Emptying(
            min(step.began or 0 for step in turn.steps) + turn.client.clock_offset,
            list({each.workload: each for step in turn.steps for each in step.touched}.values()),
            self.evicted,
            {uid for uid, seen in self._last_seen.items() if now - seen < _CREATION_SECONDS},
        )


async def failed_spare(
    client: Client, cluster: Cluster, pod: Pod, leaving: Collection[str]
) -> Obstacle | None:
    """An outage must not hang on a watch, which can be behind without our knowing."""
    for spare in spares_relied_on(cluster, pod, leaving):
        raw = await retry(partial(client.find, path("Pod", spare.namespace, spare.name)))
        if raw is None or not decode_pod(raw).healthy:
            return SpareHasFailed(spare.name)
    return None
