"""A node's agent runs the Pods that the scheduler binds to the node, and can lose power."""

import asyncio
from pathlib import Path

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.watch import Deleted, Relisted, Updated, follow
from cockpit.lab.net.network import Host
from cockpit.lab.node.commands import LabWide
from cockpit.lab.node.heartbeat import Heartbeat
from cockpit.lab.node.pod import PodRunner
from cockpit.lab.settings import Settings
from cockpit.lab.waiting import LoggedTasks
from cockpit.model.record import Json


class NodeAgent:
    def __init__(self, client: Client, host: Host, folder: Path, settings: Settings, lab: LabWide) -> None:
        self.host = host
        self.pods: dict[str, PodRunner] = {}  # by uid
        self._client = client
        self._folder = folder
        self._lab = lab
        self._heartbeat = Heartbeat(client, host.machine, settings.lease_renewal)
        self._tasks = LoggedTasks()
        self._switching = asyncio.Lock()

    async def start(self) -> None:
        async with self._switching:
            if not self.host.powered:
                await self._heartbeat.register()
                self.host.set_power(True)
                self._tasks.start(self._heartbeat.run())
                self._tasks.start(self._follow_pods())

    async def stop(self) -> None:
        async with self._switching:
            if self.host.powered:
                self.host.set_power(False)
                await self._tasks.cancel()
                self.pods.clear()
                self.host.pods.clear()

    async def _follow_pods(self) -> None:
        bound_here = f"spec.nodeName={self.host.machine.name}"
        async for update in follow(self._client, path("Pod"), dict, fieldSelector=bound_here):
            if isinstance(update, Relisted):
                for uid in self.pods.keys() - {pod["metadata"]["uid"] for pod in update.items}:
                    self.pods.pop(uid).remove()
                # Those that have an address go first, so that they keep it.
                for pod in sorted(update.items, key=lambda pod: "podIP" not in pod["status"]):
                    self._take(pod)
            elif isinstance(update, Updated):
                self._take(update.item)
            elif isinstance(update, Deleted) and update.item["metadata"]["uid"] in self.pods:
                self.pods.pop(update.item["metadata"]["uid"]).remove()

    def _take(self, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        if uid in self.pods:
            self.pods[uid].update(pod)
        else:
            self.pods[uid] = PodRunner(self._client, self.host, self._folder, pod, self._tasks, self._lab)
            self._tasks.start(self.pods[uid].run())
