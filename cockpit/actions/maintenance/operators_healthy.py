"""The gate at which a window waits for operators, before each node and after it."""

import time
from collections.abc import Iterable, Sequence

from cockpit.actions.maintenance.gate import Gate, Turn
from cockpit.analysis.disruption.harm import is_allowed_to_stop
from cockpit.analysis.disruption.operator_health import Unhealthy, health_questions, storage_pods
from cockpit.analysis.disruption.serving import members
from cockpit.analysis.window.consent import doubt_about
from cockpit.analysis.window.obstacles import Obstacle
from cockpit.model.cluster import Cluster
from cockpit.model.errors import Refused
from cockpit.model.pod import Pod
from cockpit.model.window import Awaited, GateState
from cockpit.present.words.gates import still_unseen_text
from cockpit.sources.operator_health import unhealthy_operators

_HEALTH_GAP = 1


class GateThatAsksOperators(Gate):
    """An operator that cannot be asked keeps such a gate closed, unless the user has agreed to that doubt."""

    async def unhealthy(self, pods: Iterable[Pod]) -> list[Unhealthy]:
        cluster, progress = self.turn.live.cluster, self.turn.progress
        needed = (pod for pod in pods if not is_allowed_to_stop(progress.options.rules, cluster, pod))
        answers = await unhealthy_operators(self.turn.client, cluster, health_questions(cluster, needed))
        return [a for a in answers if not (a.is_unread and doubt_about(a.question) in progress.agreed_doubts)]

    def give_up_if_due(self, state: GateState, found: list[Obstacle], waited: float) -> None:
        timeout = self.turn.progress.options.timeout
        unseen = [each for each in found if isinstance(each, Unhealthy) and each.is_unread]
        if len(unseen) == len(found) and timeout and waited > timeout:
            self.turn.progress.agree_to([doubt_about(each.question) for each in unseen])
            raise Refused(still_unseen_text(state, timeout, unseen))
        super().give_up_if_due(state, found, waited)


class OperatorsHealthy(GateThatAsksOperators):
    """Each operator with a Pod on the nodes, or with one that the step has moved, says that it is healthy."""

    awaited = Awaited.OPERATOR_HEALTH

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._asked_at = 0.0
        self._unhealthy: list[Unhealthy] = []

    async def obstacles(self) -> Sequence[Obstacle]:
        if time.monotonic() - self._asked_at >= _HEALTH_GAP:
            self._unhealthy = await self.unhealthy(self._pods(self.turn.live.cluster))
            self._asked_at = time.monotonic()
        return self._unhealthy

    def _pods(self, cluster: Cluster) -> list[Pod]:
        pods = [pod for node in self.turn.nodes for pod in cluster.pods.on_node(node)]
        for step in self.turn.steps:
            pods += (pod for each in step.touched for pod in members(cluster, each.workload))
        if any(step.began for step in self.turn.steps):
            pods += storage_pods(cluster)
        return pods
