"""The gate at which a window empties its nodes. `window_policy.py` decides when each Pod may go."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace

from cockpit.actions.maintenance.evictor import Evictor
from cockpit.actions.maintenance.gate import Gate, Turn
from cockpit.actions.maintenance.window_policy import WindowPolicy
from cockpit.analysis.disruption.pod_plan import DrainOptions, missing_flags
from cockpit.analysis.disruption.serving import stays_on_node
from cockpit.analysis.window.obstacles import (
    Obstacle,
    PodStays,
    ReplacementsUnseen,
)
from cockpit.analysis.window.plan import WindowPlan
from cockpit.kube.lists import read
from cockpit.model.errors import Refused
from cockpit.model.history import Eviction, EvictionState
from cockpit.model.pod import Pod
from cockpit.model.window import Awaited, GateState
from cockpit.present.words import window_run as words
from cockpit.present.words.gates import obstacle_text
from cockpit.system.tasks import Background


class NodesEmptied(Gate):
    """Has the evictor take the Pods that are on the nodes, and then any that came meanwhile.

    While a brake holds the evictions, the gate goes by that name, so that it shows as the hold that it is.
    """

    awaited = Awaited.EVICTIONS

    def __init__(self, turn: Turn, check: WindowPlan, tasks: Background) -> None:
        super().__init__(turn)
        (step,) = check.steps
        self._plan = replace(check.as_drain(step, turn.nodes[0]), pods=step.pods, first=step.first)
        self._policy, self._tasks = WindowPolicy(turn, step), tasks
        self._evicting: asyncio.Future[None] | None = None
        self._evictions: Sequence[Eviction] = ()
        self._taken: set[str] = set()  # These are the UIDs of all the Pods that were given to an evictor.
        self._fewest_left, self._last_departure = math.inf, 0.0  # The time is counted from the gate's start.

    async def obstacles(self) -> Sequence[Obstacle]:
        self.awaited = Awaited.EVICTIONS
        left = [each for each in self._evictions if each.state is not EvictionState.GONE]
        if failed := [each for each in left if each.state is EvictionState.FAILED]:
            raise Refused(obstacle_text(PodStays(failed[0])))
        self._note_gone({each.pod for each in left})
        if self._evicting is None or self._evicting.done():
            if not (pods := await self._pods_to_evict()):
                return [ReplacementsUnseen()] if self._watch_is_behind() else self._policy.obstacles_to_work()
            self._taken |= {pod.uid for pod in pods}
            evictor = Evictor(self.turn.client, pods, self._plan, self._take_news, self._policy)
            left = list(evictor.evictions)
            self._evicting = self._tasks.start(evictor.run())
        is_any_to_evict = any(each.state is not EvictionState.TERMINATING for each in left)
        if is_any_to_evict and (held := self._policy.brakes()):
            self.awaited = Awaited.BRAKES
            return held
        if left:
            return [PodStays(each) for each in left]
        return [ReplacementsUnseen()]

    def give_up_if_due(self, state: GateState, found: list[Obstacle], waited: float) -> None:
        """Pods that leave one at a time may take long together, so each of them has the whole timeout."""
        left = sum(isinstance(each, PodStays) for each in found)
        if 0 < left < self._fewest_left:
            self._fewest_left, self._last_departure = left, waited
        super().give_up_if_due(state, found, waited - self._last_departure)

    def _watch_is_behind(self) -> bool:
        """The next gate would count a Pod as Ready if the window's own watch had not seen it leave."""
        here = (pod for node in self.turn.nodes for pod in self.turn.live.cluster.pods.on_node(node))
        return any(pod.uid in self._taken and pod.active for pod in here)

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
            if flags and not (pod.terminating or self._policy.awaits_end_of(pod)):
                raise Refused(words.needs_flags_text(pod, flags))
        return sorted(pods, key=lambda pod: (pod.namespace, not pod.ready, pod.name))

    def _must_leave(self, pod: Pod) -> bool:
        # Once its containers have ended it is off the node, whatever still holds its record.
        if stays_on_node(pod) or (pod.terminating and pod.finished and pod.finalizers):
            return False
        if self._policy.leaves_in_place(pod):
            return False
        # A replacement that lands back on the node would be chased for ever.
        return not (pod.owner and any(pod.owner == other.owner for other in self._policy.evicted.values()))

    def _note_gone(self, left: set[str]) -> None:
        for step in self.turn.steps:
            moves = (replace(move, gone=f"{move.namespace}/{move.name}" not in left) for move in step.moves)
            self.turn.progress.save_step(step.node, moves=tuple(moves))
