"""Runs one Pod from its binding to its final deletion, and keeps its status up to date."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.lab.clock import stamp
from cockpit.lab.net.network import Destination, Host
from cockpit.lab.node import status
from cockpit.lab.node.commands import LabWide, surroundings_of
from cockpit.lab.node.container import LabContainer, Role, Sandbox
from cockpit.lab.node.events import PodEvents
from cockpit.lab.node.log import ContainerLog
from cockpit.lab.node.shell.surroundings import Surroundings
from cockpit.lab.waiting import LoggedTasks
from cockpit.model.errors import ApiError, CockpitError
from cockpit.model.record import Json
from cockpit.system.tasks import together

_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


class PodRunner:
    def __init__(
        self, client: Client, host: Host, folder: Path, pod: Json, node_tasks: LoggedTasks, lab: LabWide
    ) -> None:
        self.pod = pod
        self._client = client
        self._host = host
        self._lab = lab
        self._deadline = math.inf  # when the grace period ends, on the monotonic clock
        self._ending = asyncio.Event()
        self._ending_since = math.inf
        self._dirty = asyncio.Event()
        self._removed = False
        self._done = pod["status"].get("phase") in status.TERMINAL_PHASES
        self._published: Json | None = None
        self._start_time = pod["status"].get("startTime") or stamp()
        sandbox = Sandbox(
            pod["metadata"]["name"],
            pod["spec"]["restartPolicy"],
            pod["spec"]["terminationGracePeriodSeconds"],
            folder,
            PodEvents(client, pod, node_tasks),
            self.locate,
            self._changed,
            self._surroundings,
        )
        self.containers = [LabContainer(spec, role, sandbox) for spec, role in _container_specs(pod)]
        self._address = None if self._done else host.attach(self.locate, pod["status"].get("podIP"))
        reported = [
            *pod["status"].get("initContainerStatuses", []),
            *pod["status"].get("containerStatuses", []),
        ]
        earlier = {each["name"]: each for each in reported}
        for container in self.containers:
            if container.name in earlier:
                container.resume(earlier[container.name])
        self.update(pod)

    @property
    def initialized(self) -> bool:
        return status.is_initialized(self.containers)

    def update(self, pod: Json) -> None:
        # The answer to our own patch can overtake the watch.
        if int(pod["metadata"]["resourceVersion"]) < int(self.pod["metadata"]["resourceVersion"]):
            return
        self.pod = pod
        if "deletionTimestamp" in pod["metadata"]:
            self._end_within(pod["metadata"].get("deletionGracePeriodSeconds", 0))
        for container, (spec, _) in zip(self.containers, _container_specs(pod), strict=True):
            container.update(spec)
        self._dirty.set()

    def remove(self) -> None:
        """Stop the containers at once, as the Pod is gone from the API server, perhaps by force."""
        self._removed = True
        self._end_within(0)
        self._dirty.set()

    def locate(self, port: int) -> Path | None:
        """Return the socket that answers on a port. A container that declares the port comes first."""
        owners = [each for each in self.containers if each.role != "init" and each.answers_on(port)]
        owners.sort(key=lambda each: (not each.declares(port), each.role != "main"))
        process = owners[0].process if owners else None
        return process.socket_path if process and process.listening else None

    def _route(self, host: str, port: int) -> Destination | None:
        """In a Pod, `localhost` is the Pod itself, and never the computer that runs the lab."""
        if host in ("localhost", "127.0.0.1"):
            return Destination(self._host, self.locate(port))
        return self._lab.route(self.pod["metadata"]["namespace"], host, port)

    def _surroundings(self, spec: Json, log: ContainerLog) -> Surroundings:
        addresses = {"podIP": self._address, "hostIP": self._host.machine.address}
        return surroundings_of(self.pod | {"status": addresses}, spec, log, self._route, self._lab.pace)

    async def run(self) -> None:
        """Cancelling this is a power cut: the processes die and the API server is told nothing."""
        tasks = LoggedTasks()
        try:
            if not self._done:
                publishing = tasks.start(self._keep_publishing())
                await self._live(tasks)
                publishing.cancel()
                self._detach()
                self._done = True
                await self._insist(self._publish)
            while "deletionTimestamp" not in self.pod["metadata"] and not self._removed:
                self._dirty.clear()
                await self._dirty.wait()
            await self._insist(self._delete)
        finally:
            self._detach()
            await tasks.cancel()

    async def _live(self, tasks: LoggedTasks) -> None:
        starting = tasks.start(self._start_in_order(tasks))
        await self._ending.wait()
        starting.cancel()
        sidecars = [container for container in self.containers if container.role == "sidecar"]
        others = [container for container in self.containers if container not in sidecars]
        await together(container.stop(lambda: self._deadline) for container in others)
        for sidecar in reversed(sidecars):
            await sidecar.stop(lambda: self._deadline)

    async def _start_in_order(self, tasks: LoggedTasks) -> None:
        self._changed()
        for container in self.containers:
            tasks.start(container.run())
            if container.role != "main":
                await container.unblocks_next.wait()

    def _end_within(self, grace: float) -> None:
        if not self._ending.is_set():
            self._ending.set()
            self._ending_since = time.monotonic()
            for container in self.containers:
                container.forbid_restart()
        self._deadline = min(self._deadline, self._ending_since + grace)

    def _changed(self) -> None:
        self._dirty.set()
        self._host.changed()
        if not self._ending.is_set() and status.outcome(self.containers):
            self._end_within(self.pod["spec"]["terminationGracePeriodSeconds"])

    def _detach(self) -> None:
        if self._address and self._host.pods.get(self._address) == self.locate:
            del self._host.pods[self._address]

    async def _keep_publishing(self) -> None:
        while True:
            await self._dirty.wait()
            self._dirty.clear()
            await self._insist(self._publish)

    async def _insist(self, write: Callable[[], Awaitable[None]]) -> None:
        """Retry a write for as long as the API server is away and the Pod exists."""
        while not self._removed:
            try:
                await write()
                return
            except CockpitError as error:
                if isinstance(error, ApiError) and error.code in (404, 409, 422):  # gone, or replaced
                    _log.warning("%s: %s", self.pod["metadata"]["name"], error)
                    return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _publish(self) -> None:
        wanted = status.pod_status(self.pod, self.containers, self._done)
        node_address = self._host.machine.address
        wanted |= {"startTime": self._start_time, "hostIP": node_address, "hostIPs": [{"ip": node_address}]}
        if self._address:
            wanted |= {"podIP": self._address, "podIPs": [{"ip": self._address}, {"$patch": "replace"}]}
        if wanted != self._published:
            patch = {"metadata": {"uid": self.pod["metadata"]["uid"]}, "status": wanted}
            pod = await self._client.patch(self._path("status"), patch, "strategic", fieldManager="kubelet")
            self._published = wanted
            self.update(pod)

    async def _delete(self) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": self.pod["metadata"]["uid"]}}
        await self._client.delete(self._path(), options)

    def _path(self, subresource: str | None = None) -> str:
        return path("Pod", self.pod["metadata"]["namespace"], self.pod["metadata"]["name"], subresource)


def _container_specs(pod: Json) -> list[tuple[Json, Role]]:
    """Return the Pod's containers in the order in which they start."""
    specs: list[tuple[Json, Role]] = [
        (spec, "sidecar" if spec.get("restartPolicy") == "Always" else "init")
        for spec in pod["spec"].get("initContainers", [])
    ]
    return specs + [(spec, "main") for spec in pod["spec"]["containers"]]
