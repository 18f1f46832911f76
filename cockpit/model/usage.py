"""Describes what Pods use, and what is requested of each node. CPU is in millicores, and memory in bytes."""

from collections.abc import Iterable
from dataclasses import field

from cockpit.model.pod import Pod
from cockpit.model.record import record


@record
class PodUsage:
    cpu: int = 0
    memory: int = 0


@record
class Requests:
    cpu: int = 0
    memory: int = 0
    pods: int = 0

    def plus(self, pods: Iterable[Pod]) -> "Requests":
        held = [pod.room_held() for pod in pods if not pod.finished]
        return Requests(
            self.cpu + sum(room.get("cpu", 0) for room in held),
            self.memory + sum(room.get("memory", 0) for room in held) // 1000,
            self.pods + len(held),
        )


@record
class UsageState:
    pods: dict[str, PodUsage] = field(default_factory=dict)
    others: dict[str, Requests] = field(default_factory=dict)  # by node, of the Pods that are not followed
    others_problem: str = ""
