"""Puts the lab's parts together, and carries out the control socket's commands."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from cockpit.kube.paths import path
from cockpit.lab import estate, workload
from cockpit.lab.control import Command
from cockpit.lab.control_plane import ControlPlane
from cockpit.lab.credentials import LabCredentials
from cockpit.lab.folders import LabFolder
from cockpit.lab.kept.restoring import Restorer
from cockpit.lab.kept.saving import Saver
from cockpit.lab.kept.store import KeptLab, KeptStore
from cockpit.lab.metrics import MetricsApi
from cockpit.lab.net.addresses import MACHINES
from cockpit.lab.net.network import Network
from cockpit.lab.net.service_proxy import ServiceProxy
from cockpit.lab.node import kubelet_api
from cockpit.lab.node.agent import NodeAgent
from cockpit.lab.node.commands import LabWide
from cockpit.lab.settings import Settings
from cockpit.lab.waiting import wait_until
from cockpit.model.errors import Refused, unknown
from cockpit.model.text import count

_MOST_REFUSALS_TOLD = 10


class LabCluster:
    def __init__(self, folder: LabFolder, settings: Settings) -> None:
        self._settings = settings
        self._store = KeptStore(Path(settings.keep)) if settings.keep else None
        if self._store:
            self._store.claim()
        self._kept = self._store.read() if self._store else None
        namespace = self._kept.namespace if self._kept else workload.NAMESPACE
        self._credentials = LabCredentials(folder.root / "pki")
        self.control_plane = ControlPlane(folder, settings, self._credentials, namespace)
        self._client = client = self.control_plane.client
        self.saver = Saver(client, self._store, folder.kubeconfig) if self._store else None
        self.network = Network()
        self.proxy = ServiceProxy(client, self.network, settings.proxy_delay)
        shared = LabWide(self.proxy.route)
        self._agents = {
            machine.name: NodeAgent(client, self.network.hosts[machine.name], folder.root, settings, shared)
            for machine in (() if settings.bare else MACHINES)
        }
        self._metrics = MetricsApi(client, self._agents, settings.metrics_resolution)

    async def start(self, tasks: asyncio.TaskGroup, progress: Callable[[str], None]) -> None:
        """Start the controllers, the nodes and the workload. The API server is running already."""
        tasks.create_task(self.proxy.run())
        if self._store and self._kept:
            await self._go_on_from(self._store, self._kept, tasks, progress)
            return
        self.control_plane.start_controllers(tasks)
        if self._settings.bare:
            progress("starting the controllers")
            await workload.create_namespace(self._client)
            return

        progress("starting the controllers and three nodes")
        await self._start_nodes()
        await workload.create_namespace(self._client)
        await wait_until("the nodes", self._nodes_ready)

        progress("deploying shop/web")
        await workload.deploy(self._client, self.proxy)
        if self._settings.estate:
            progress("deploying the estate")
            await estate.deploy(self._client)
        tasks.create_task(self._metrics.scrape_forever())
        await self._metrics.set_available(True)

    async def _start_nodes(self) -> None:
        self.network.kubelet_port = await kubelet_api.serve(self._agents, self._credentials)
        for agent in self._agents.values():
            await agent.start()
        await self._metrics.register(self._credentials)

    async def _go_on_from(
        self, store: KeptStore, kept: KeptLab, tasks: asyncio.TaskGroup, progress: Callable[[str], None]
    ) -> None:
        """The controllers start last, or they would replace and delete what is not back yet."""
        progress(f"restoring {count(len(kept.objects), 'object')} from {store.file}")
        if self._settings.estate:
            progress("this lab goes on as you left it, so --estate adds nothing to it")
        restorer = Restorer(self._client, kept.objects)
        await restorer.restore_objects()
        await self._start_nodes()
        tasks.create_task(self._metrics.scrape_forever())
        await restorer.wait_for_pods()
        await self._metrics.set_available(True)
        await restorer.restore_judges()
        if restorer.refused:
            for sentence in restorer.refused[:_MOST_REFUSALS_TOLD]:
                progress(sentence)
            lost = count(len(restorer.refused), "object")
            progress(
                f"{lost} could not be restored, so the old file is also kept as {store.set_a_copy_aside()}"
            )
        progress("starting the controllers")
        self.control_plane.start_controllers(tasks)
        await wait_until("the nodes", self._nodes_ready)

    def commands(self) -> dict[str, Command]:
        return {
            "stop_node": lambda name: self._agent(name).stop(),
            "start_node": lambda name: self._agent(name).start(),
            "set_metrics": self._set_metrics,
            "save": self._save,
        }

    async def _save(self) -> None:
        if self.saver is None:
            raise Refused("this lab was not started with --keep")
        await self.saver.save()

    async def _set_metrics(self, available: bool) -> None:
        if self._settings.bare:
            raise Refused("a bare lab has no metrics API")
        await self._metrics.set_available(available)

    def _agent(self, name: str) -> NodeAgent:
        if name not in self._agents:
            raise unknown("node", name, self._agents, "the lab")
        return self._agents[name]

    async def _nodes_ready(self) -> bool:
        """The API server taints every new Node, until the node controller has seen it Ready."""
        nodes = await self._client.list(path("Node"))
        taints = [taint["key"] for node in nodes for taint in node["spec"].get("taints", [])]
        return "node.kubernetes.io/not-ready" not in taints
