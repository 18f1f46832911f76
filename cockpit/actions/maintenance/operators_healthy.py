"""The gate at which a window waits for operators, before each node and after it."""

import time
from collections.abc import Sequence

from cockpit.actions.maintenance.gate import Gate, Turn
from cockpit.analysis.disruption.harm import is_allowed_to_stop
from cockpit.analysis.disruption.operator_health import Unhealthy, health_questions, storage_pods
from cockpit.analysis.disruption.serving import members
from cockpit.analysis.window.obstacles import (
    Obstacle,
)
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.window import Awaited
from cockpit.sources.operator_health import unhealthy_operators

_HEALTH_GAP = 1


class OperatorsHealthy(Gate):
    """Each operator with a Pod on the nodes, or with one that the step has moved, says that it is healthy."""

    awaited = Awaited.OPERATOR_HEALTH

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._asked_at = 0.0
        self._unhealthy: list[Unhealthy] = []

    async def obstacles(self) -> Sequence[Obstacle]:
        if time.monotonic() - self._asked_at >= _HEALTH_GAP:
            cluster = self.turn.live.cluster
            questions = health_questions(cluster, self._pods(cluster))
            answers = await unhealthy_operators(self.turn.client, cluster, questions)
            # The plan has told the user of an operator that cannot be asked.
            self._unhealthy = [answer for answer in answers if not answer.is_unread]
            self._asked_at = time.monotonic()
        return self._unhealthy

    def _pods(self, cluster: Cluster) -> list[Pod]:
        pods = [pod for node in self.turn.nodes for pod in cluster.pods.on_node(node)]
        for step in self.turn.steps:
            pods += (pod for each in step.touched for pod in members(cluster, each.workload))
        if any(step.began for step in self.turn.steps):
            pods += storage_pods(cluster)
        rules = self.turn.progress.options.rules
        return [pod for pod in pods if not is_allowed_to_stop(rules, cluster, pod)]
