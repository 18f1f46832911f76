"""How a window empties its nodes: it never evicts a workload's last Ready Pod unless that is allowed."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from cockpit.actions.maintenance.evictor import EvictionPolicy, Evictor
from cockpit.actions.maintenance.gate import Gate, Turn
from cockpit.analysis.disruption import harm
from cockpit.analysis.disruption.pod_plan import DrainOptions, missing_flags
from cockpit.analysis.window.obstacles import (
    ClusterOutOfReach,
    LastReadyPod,
    Obstacle,
    PodStays,
    ReplacementsUnseen,
    UncheckedJob,
)
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.progress import has_starting_pod
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.decode.pods import pod as decode_pod
from cockpit.kinds import kind_of, workload_ref
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.model.errors import Refused
from cockpit.model.history import Eviction, EvictionState
from cockpit.model.pod import OWN_LABEL, Pod
from cockpit.model.window import Awaited, Move
from cockpit.present.words import window_run as words
from cockpit.present.words.gates import obstacle_text
from cockpit.system.tasks import Background


class WindowPolicy(EvictionPolicy):
    at_once = 1  # Each decision counts on knowing of all the evictions before it.
    retry_seconds = 1

    def __init__(self, turn: Turn, plan: StepPlan) -> None:
        self._turn = turn
        self._may_go_down = {down.workload for down in plan.down if down.allowed}
        self._planned = {planned.pod.uid for planned in plan.pods}
        self.evicted: dict[str, Pod] = {}  # by UID

    async def reason_to_stay(self, pod: Pod) -> str:
        if lost := self._turn.live.lost:
            return obstacle_text(ClusterOutOfReach(str(lost[1])))
        if self._is_of_unchecked_job(pod):
            return obstacle_text(UncheckedJob())
        return "" if await self._is_spare(pod) else obstacle_text(LastReadyPod())

    def note_eviction(self, pod: Pod) -> None:
        self.evicted[pod.uid] = pod
        if OWN_LABEL not in pod.labels:
            progress, move = self._turn.progress, Move(pod.namespace, pod.name, workload_ref(pod))
            progress.save_step(pod.node, moves=(*progress.window.step(pod.node).moves, move))

    def _is_of_unchecked_job(self, pod: Pod) -> bool:
        ref = workload_ref(pod)
        if ref is None or not kind_of(ref).runs_to_completion or pod.finished or pod.uid in self._planned:
            return False
        return not self._turn.progress.options.rules.allows_outage(ref)

    async def _is_spare(self, pod: Pod) -> bool:
        cluster, workload = self._turn.live.cluster, harm.serving_workload(pod)
        if workload is None or not harm.is_serving(cluster, pod):
            return True
        if harm.is_last_ready(cluster, pod, self.evicted):
            siblings_leaving = any(
                workload_ref(other) == workload and other.uid in self.evicted
                for other in cluster.pods.on_node(pod.node)
            )
            hopeful = siblings_leaving or has_starting_pod(cluster, workload, self._turn.cluster_time)
            return workload in self._may_go_down and not hopeful
        # An outage must not hang on a watch, which can be behind without our knowing.
        witness = next(harm.serving_siblings(cluster, pod, self.evicted))
        raw = await retry(partial(self._turn.client.find, path("Pod", witness.namespace, witness.name)))
        return raw is not None and decode_pod(raw).healthy


class NodesEmptied(Gate):
    """Has the evictor take the Pods that are on the nodes, and then any that came meanwhile."""

    awaited = Awaited.EVICTIONS

    def __init__(self, turn: Turn, check: WindowPlan, tasks: Background) -> None:
        super().__init__(turn)
        (step,) = check.steps
        self._plan = replace(check.as_drain(step, turn.nodes[0]), pods=step.pods, first=step.first)
        self._policy, self._tasks = WindowPolicy(turn, step), tasks
        self._evicting: asyncio.Future[None] | None = None
        self._evictions: Sequence[Eviction] = ()
        self._taken: set[str] = set()  # These are the UIDs of all the Pods that were given to an evictor.

    async def obstacles(self) -> Sequence[Obstacle]:
        left = [each for each in self._evictions if each.state is not EvictionState.GONE]
        if failed := [each for each in left if each.state is EvictionState.FAILED]:
            raise Refused(obstacle_text(PodStays(failed[0])))
        self._note_gone({each.pod for each in left})
        if self._evicting is None or self._evicting.done():
            if not (pods := await self._pods_to_evict()):
                return [ReplacementsUnseen()] if self._watch_is_behind() else []
            self._taken |= {pod.uid for pod in pods}
            evictor = Evictor(self.turn.client, pods, self._plan, self._take_news, self._policy)
            left = list(evictor.evictions)
            self._evicting = self._tasks.start(evictor.run())
        if left:
            return [PodStays(each) for each in left]
        return [ReplacementsUnseen()]

    def _watch_is_behind(self) -> bool:
        """The next gate would count a Pod as Ready if the window's own watch had not seen it leave."""
        here = (pod for node in self.turn.nodes for pod in self.turn.live.cluster.pods.on_node(node))
        return any(pod.uid in self._taken and not pod.terminating for pod in here)

    def _take_news(self, evictions: tuple[Eviction, ...]) -> None:
        self._evictions = evictions

    async def _pods_to_evict(self) -> list[Pod]:
        """Asks the API server, because the watch may be a moment behind."""
        pods: list[Pod] = []
        for node in self.turn.nodes:
            pods += filter(
                self._must_leave, await read(self.turn.client, "Pod", fieldSelector=f"spec.nodeName={node}")
            )
        rules = self.turn.progress.options.rules
        for pod in pods:
            flags = missing_flags(pod, DrainOptions(rules.force, rules.delete_emptydir_data))
            if flags and not pod.terminating:
                raise Refused(words.needs_flags_text(pod, flags))
        return sorted(pods, key=lambda pod: (pod.namespace, not pod.ready, pod.name))

    def _must_leave(self, pod: Pod) -> bool:
        # Once its containers have ended it is off the node, whatever still holds its record.
        if harm.stays_on_node(pod) or (pod.terminating and pod.finished and pod.finalizers):
            return False
        # A replacement that lands back on the node would be chased for ever.
        return not (pod.owner and any(pod.owner == other.owner for other in self._policy.evicted.values()))

    def _note_gone(self, left: set[str]) -> None:
        for step in self.turn.steps:
            moves = (replace(move, gone=f"{move.namespace}/{move.name}" not in left) for move in step.moves)
            self.turn.progress.save_step(step.node, moves=tuple(moves))
