"""Plays every kubelet of a copy. A Pod is only its status here: no image is pulled, and nothing is run.

- A new Pod becomes Ready after the median time that its workload's Pods took, or after 3 s if none shows it.
- A Pod stops 1 s after its preStop sleep, within its grace period.
- A Pod that was not Ready stays so. So does its replacement, if no Pod of that revision was Ready.
- A Pod has no log and no metrics, and a Job's Pod never finishes.
"""

import asyncio
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Network
from itertools import cycle

from cockpit.decode.fields import conditions
from cockpit.decode.pods import pod as decode_pod
from cockpit.kinds import workload_ref
from cockpit.kinds.base import REVISION_HASH
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.watch import Deleted, Relisted, Updated, follow
from cockpit.lab.clock import stamp
from cockpit.lab.copy.agenda import Agenda
from cockpit.lab.copy.network import CopyNetwork
from cockpit.lab.node.heartbeat import healthy_conditions, renew_lease
from cockpit.model.errors import ApiError, CockpitError, unknown
from cockpit.model.pod import Pod
from cockpit.model.record import Json
from cockpit.model.workload import Ref
from cockpit.system.tasks import together

_ADDRESSES = IPv4Network("198.18.0.0/15")  # reserved for tests, and never dialled
_USUAL_START, _EXIT_SECONDS = 3, 1
_AT_ONCE = 12


class StandIns:
    def __init__(
        self, client: Client, network: CopyNetwork, agenda: Agenda, delays: dict[Ref, float]
    ) -> None:
        """`delays` holds the seconds that each workload's Pods took to become Ready."""
        self._client, self._network, self._agenda, self._delays = client, network, agenda, delays
        self._addresses = cycle(map(str, _ADDRESSES.hosts()))
        self._ailing: set[str] = set()  # nodes that report, but not as Ready
        self._pods: dict[str, Pod] = {}
        self._address_of: dict[str, str] = {}
        self._in_hand: set[tuple[str, bool]] = set()  # each Pod's uid, and whether it is being stopped
        self._stay_unready: set[str] = set()
        # For each revision of which no saved Pod was Ready, this holds the status that its new Pods get.
        self._faults: dict[tuple[str, str], Json | None] = {}
        self.listed = asyncio.Event()

    def add_node(self, raw: Json) -> None:
        name, readiness = raw["metadata"]["name"], conditions(raw).get("Ready", {}).get("status")
        self._network.add_host(name, powered=readiness in ("True", "False"))
        if readiness == "False":
            self._ailing.add(name)

    def is_up(self, node: str) -> bool:
        return self._is_powered(node) and node not in self._ailing

    def adopt(self, raw: Json, status: Json) -> Json:
        """Take charge of a Pod that was in the saved cluster, and return what to add to its status."""
        pod = decode_pod(raw | {"status": status})
        if pod.finished:
            return {}
        if not pod.ready:
            self._stay_unready.add(pod.uid)
        if pod.owner and self.is_up(pod.node):
            all_unready = not pod.ready and self._faults.get(_revision(pod), status) is not None
            self._faults[_revision(pod)] = status if all_unready else None
        return self._attach(pod)

    @property
    def active_pods(self) -> set[str]:
        return {uid for uid, pod in self._pods.items() if pod.active}

    async def follow_pods(self) -> None:
        async for update in follow(self._client, path("Pod"), decode_pod):
            self._agenda.note_change()
            match update:
                case Relisted(pods):
                    for uid in self._pods.keys() - {pod.uid for pod in pods}:
                        self._see(uid, None)
                    for pod in pods:
                        self._see(pod.uid, pod)
                    self.listed.set()
                case Updated(pod):
                    self._see(pod.uid, pod)
                case Deleted(pod):
                    self._see(pod.uid, None)

    async def send_heartbeats(self, period: float) -> None:
        turns = asyncio.Semaphore(_AT_ONCE)

        async def beat(raw: Json) -> None:
            name = raw["metadata"]["name"]
            async with turns:
                await renew_lease(self._client, raw, period)
                if self.is_up(name) and conditions(raw).get("Ready", {}).get("status") != "True":
                    await self._report_ready(name)

        while True:
            with suppress(CockpitError):  # the API server is away
                nodes = await self._client.list(path("Node"))
                await together(beat(raw) for raw in nodes if self._is_powered(raw["metadata"]["name"]))
            await asyncio.sleep(period)

    async def set_power(self, on: bool, name: str) -> None:
        if name not in self._network.hosts:
            raise unknown("node", name, self._network.hosts, "the copy")
        self._network.hosts[name].set_power(on)
        if on:
            self._ailing.discard(name)
            await self._report_ready(name)
            for pod in self._pods.values():
                self._tend(pod)

    def _is_powered(self, node: str) -> bool:
        return node in self._network.hosts and self._network.hosts[node].powered

    async def _report_ready(self, node: str) -> None:
        status = {"conditions": healthy_conditions()}
        await self._client.patch(path("Node", None, node, "status"), {"status": status})

    def _see(self, uid: str, pod: Pod | None) -> None:
        self._pods.pop(uid, None)
        if pod:
            self._pods[uid] = pod
            self._tend(pod)
        else:
            self._in_hand -= {(uid, True), (uid, False)}
            self._stay_unready.discard(uid)
            self._network.detach(self._address_of.pop(uid, ""))

    def _tend(self, pod: Pod) -> None:
        if not self.is_up(pod.node) or (pod.uid, pod.terminating) in self._in_hand:
            return
        if pod.terminating:
            sleeps = max(container.pre_stop_seconds or 0 for container in pod.spec.containers)
            self._agenda.after(min(sleeps + _EXIT_SECONDS, pod.spec.grace), partial(self._stop, pod))
        elif pod.active and not pod.ready and pod.uid not in self._stay_unready:
            ref = workload_ref(pod)
            self._agenda.after(
                self._delays.get(ref, _USUAL_START) if ref else _USUAL_START, partial(self._start, pod)
            )
        else:
            return
        self._in_hand.add((pod.uid, pod.terminating))

    def _attach(self, pod: Pod) -> Json:
        if pod.uid not in self._address_of:
            self._address_of[pod.uid] = next(self._addresses)
            self._network.attach(self._address_of[pod.uid], pod.node)
        return {"podIP": self._address_of[pod.uid]}

    async def _start(self, pod: Pod) -> None:
        try:
            if self.is_up(pod.node) and pod.uid in self._pods and not self._pods[pod.uid].terminating:
                if fault := self._faults.get(_revision(pod)):
                    self._stay_unready.add(pod.uid)
                await self._report(pod, (fault or _running(pod)) | self._attach(pod))
        finally:
            self._in_hand.discard((pod.uid, False))

    async def _stop(self, pod: Pod) -> None:
        if not self.is_up(pod.node):
            self._in_hand.discard((pod.uid, True))
            return
        self._network.detach(self._address_of.pop(pod.uid, ""))
        if not pod.finished:
            await self._report(pod, {"phase": "Failed", "conditions": [{"type": "Ready", "status": "False"}]})
        with suppress(ApiError):  # it is gone already
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}}
            await self._client.delete(path("Pod", pod.namespace, pod.name), options)

    async def _report(self, pod: Pod, status: Json) -> None:
        with suppress(ApiError):  # it is gone, or another has its name
            body = {"metadata": {"uid": pod.uid}, "status": status}
            await self._client.patch(path("Pod", pod.namespace, pod.name, "status"), body, "strategic")


def _revision(pod: Pod) -> tuple[str, str]:
    return pod.owner.uid if pod.owner else "", pod.labels.get(REVISION_HASH, "")


def _running(pod: Pod) -> Json:
    now = stamp()
    met = [
        {"type": name, "status": "True", "lastTransitionTime": now}
        for name in ("Initialized", "ContainersReady", "Ready")
    ]
    state = {"ready": True, "started": True, "state": {"running": {"startedAt": now}}}
    statuses = [{"name": each.name, "image": each.image, **state} for each in pod.spec.apps]
    return {"phase": "Running", "startTime": now, "conditions": met, "containerStatuses": statuses}
