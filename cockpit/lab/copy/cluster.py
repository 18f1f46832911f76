"""Puts a copy's parts together, and carries out the control socket's commands."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import median

from cockpit.analysis.start_up import start_up_times
from cockpit.decode.pods import pod as decode_pod
from cockpit.kinds import workload_ref
from cockpit.kube.paths import path
from cockpit.lab.control import Command
from cockpit.lab.control_plane import ControlPlane
from cockpit.lab.copy.agenda import Agenda
from cockpit.lab.copy.loader import Loader
from cockpit.lab.copy.network import CopyNetwork
from cockpit.lab.copy.stand_ins import StandIns
from cockpit.lab.credentials import LabCredentials
from cockpit.lab.folders import LabFolder
from cockpit.lab.net.service_proxy import ServiceProxy
from cockpit.lab.settings import Settings
from cockpit.lab.waiting import wait_until
from cockpit.model.copy import Copy
from cockpit.model.errors import Refused
from cockpit.model.pod import Pod
from cockpit.model.record import Json
from cockpit.model.workload import Ref

_CONTROLLED = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "PodDisruptionBudget", "ResourceQuota")
_LONGEST_SETTLING = 300


class CopyCluster:
    def __init__(self, folder: LabFolder, settings: Settings) -> None:
        self._settings = settings
        self._original = json.loads(folder.original.read_text())
        credentials = LabCredentials(folder.root / "pki")
        self.control_plane = ControlPlane(folder, settings, credentials, self._original["namespace"])
        self._client = self.control_plane.client
        self.network, self._agenda = CopyNetwork(), Agenda(may_skip=settings.private)
        self.proxy = ServiceProxy(self._client, self.network, settings.proxy_delay)
        delays = _start_up_delays(self._original["objects"])
        self._stand_ins = StandIns(self._client, self.network, self._agenda, delays)
        self.copy: Copy | None = None

    async def start(self, tasks: asyncio.TaskGroup, progress: Callable[[str], None]) -> None:
        """Load the saved objects, and then start the controllers. The API server is running already."""
        objects, stand_ins = self._original.pop("objects"), self._stand_ins
        progress(f"copying {len(objects):,} objects")
        loader = Loader(self._client, objects, self._original["taken"], stand_ins, progress)
        await loader.load()

        progress("starting the controllers")
        self.control_plane.start_controllers(tasks)
        tasks.create_task(stand_ins.follow_pods())
        if not self._settings.private:
            await self.network.serve()
            tasks.create_task(self.proxy.run())
            tasks.create_task(stand_ins.send_heartbeats(self._settings.lease_renewal))
        await stand_ins.listed.wait()
        tasks.create_task(self._agenda.run())
        await wait_until(
            "the controller manager", lambda: self._client.get(path("ServiceAccount", "default", "default"))
        )
        for kind in loader.kinds_among(_CONTROLLED):
            await wait_until(f"each {kind}'s controller", partial(self._all_seen, kind), _LONGEST_SETTLING)
        self.copy = Copy(
            self._original["origin"],
            (await self._client.get("/version"))["gitVersion"].partition("+")[0].partition("-")[0],
            self._original["version"],
            len(loader.pods),
            len(loader.pods - stand_ins.active_pods),
            len(stand_ins.active_pods - loader.pods),
            tuple(loader.refused),
        )

    def commands(self) -> dict[str, Command]:
        return {
            "stop_node": partial(self._stand_ins.set_power, False),
            "start_node": partial(self._stand_ins.set_power, True),
            "set_metrics": self._set_metrics,
            "pace": self._pace,
        }

    async def _all_seen(self, kind: str) -> bool:
        items = await self._client.list(path(kind), resourceVersion="0")
        if kind == "ResourceQuota":
            return all("hard" in raw["status"] or not raw["spec"].get("hard") for raw in items)
        # A budget that fails to sync gets a condition, and no generation.
        return all(
            raw["status"].get("observedGeneration") or raw["status"].get("conditions") for raw in items
        )

    async def _set_metrics(self, _: bool) -> None:
        raise Refused("a copy has no metrics API")

    async def _pace(self) -> Json:
        return {"idle": self._agenda.idle_seconds, "skips": self._agenda.skips}


def _start_up_delays(objects: list[Json]) -> dict[Ref, float]:
    pods: dict[Ref, list[Pod]] = defaultdict(list)
    for pod in (decode_pod(raw) for raw in objects if raw["kind"] == "Pod"):
        if ref := workload_ref(pod):
            pods[ref].append(pod)
    return {ref: median(took) for ref, members in pods.items() if (took := start_up_times(members))}
