"""Tells when a Pod's owner has made another, and the scheduler has given that one a node."""

import asyncio

from cockpit.decode.pods import pod as decode_pod
from cockpit.kinds import workload_ref
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.watch import Relisted, Updated, follow
from cockpit.model.pod import Pod


class ReplacementWatch:
    """Evict the Pod only once `begun` is set, or its replacement would be taken for an older Pod."""

    def __init__(self, client: Client, old: Pod) -> None:
        self._client, self._old = client, old
        self._known: set[str] = set()
        self.begun, self.placed = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        async for event in follow(self._client, path("Pod", self._old.namespace), decode_pod):
            match event:
                case Relisted(pods) if not self.begun.is_set():
                    self._begin(pods)
                case Relisted(pods) if any(map(self._is_placed_replacement, pods)):
                    self.placed.set()
                case Updated(pod) if self._is_placed_replacement(pod):
                    self.placed.set()

    def _begin(self, pods: tuple[Pod, ...]) -> None:
        self._known = {pod.uid for pod in pods}
        if not any(pod.uid == self._old.uid and pod.active for pod in pods):
            self.placed.set()  # another has removed it, and its replacement cannot be told from the rest
        self.begun.set()

    def _is_placed_replacement(self, pod: Pod) -> bool:
        is_new = pod.uid not in self._known and workload_ref(pod) == workload_ref(self._old)
        return is_new and pod.active and pod.node not in ("", self._old.node)
