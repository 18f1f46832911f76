"""Plays kube-proxy. It follows the EndpointSlices, and lags behind them by a set delay."""

import asyncio
import random
from collections.abc import Iterable
from functools import partial

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.watch import Deleted, Relisted, Updated, follow
from cockpit.lab.net.addresses import LOOPBACK
from cockpit.lab.net.network import Destination, Network
from cockpit.lab.net.service_port import ServiceListener
from cockpit.model.errors import unknown
from cockpit.model.record import Json
from cockpit.system.tasks import together

Backend = tuple[str, int]
Objects = dict[tuple[str, str], Json]  # by namespace and name
Update = Relisted[Json] | Updated[Json] | Deleted[Json]


class ServiceProxy:
    def __init__(self, client: Client, network: Network, delay: float) -> None:
        self._client = client
        self._network = network
        self._delay = delay
        self._services: Objects = {}
        self._slices: Objects = {}
        self._ports: dict[tuple[str, str, int], ServiceListener] = {}
        self._backends: dict[tuple[str, str, int], list[Backend]] = {}
        network.on_change = self._refresh

    async def run(self) -> None:
        await together(
            [
                self._mirror("Service", self._services, 0),
                self._mirror("EndpointSlice", self._slices, self._delay),
            ]
        )

    async def url(self, namespace: str, name: str, port: int) -> str:
        key = (namespace, name, port)
        if key not in self._ports:
            await self._require(*key)
        if key not in self._ports:  # another caller may have come first
            self._backends[key] = self.backends(*key)
            self._ports[key] = ServiceListener(partial(self._routes, key))
        return f"http://{LOOPBACK}:{self._ports[key].port}"

    def backends(self, namespace: str, name: str, port: int) -> list[Backend]:
        ports = self._services.get((namespace, name), {}).get("spec", {}).get("ports", [])
        for offered in ports:
            if offered["port"] == port and offered["protocol"] == "TCP":
                slices = (
                    item
                    for (slice_namespace, _), item in self._slices.items()
                    if slice_namespace == namespace
                    and item["metadata"].get("labels", {}).get("kubernetes.io/service-name") == name
                )
                return choose_backends(slices, offered.get("name", ""))
        return []

    def route(self, caller_namespace: str, host: str, port: int) -> Destination | None:
        """Say where a Pod's connection goes, or return None if the host is not one of the lab's Services."""
        if (key := find_service(self._services, caller_namespace, host)) is None:
            return None
        backends = self.backends(*key, port)
        return self._network.route(*random.choice(backends)) if backends else Destination()

    async def _require(self, namespace: str, name: str, port: int) -> None:
        listed = await self._client.list(path("Service", namespace))
        services = {service["metadata"]["name"]: service for service in listed}
        if name not in services:
            raise unknown("Service", name, services, f"namespace {namespace}")
        ports = [offered["port"] for offered in services[name]["spec"].get("ports", [])]
        if port not in ports:
            raise unknown("port", str(port), map(str, ports), f"Service {name}")

    async def _mirror(self, kind: str, objects: Objects, delay: float) -> None:
        async for update in follow(self._client, path(kind), dict):
            if isinstance(update, Relisted | Updated | Deleted):
                asyncio.get_running_loop().call_later(delay, self._apply, objects, update)

    def _apply(self, objects: Objects, update: Update) -> None:
        if isinstance(update, Relisted):
            objects.clear()
            objects.update((_key(item), item) for item in update.items)
        elif isinstance(update, Updated):
            objects[_key(update.item)] = update.item
        else:
            objects.pop(_key(update.item), None)
        self._backends = {key: self.backends(*key) for key in self._ports}
        self._refresh()

    def _routes(self, key: tuple[str, str, int]) -> list[Destination]:
        return [self._network.route(*backend) for backend in self._backends[key]]

    def _refresh(self) -> None:
        for port in self._ports.values():
            port.refresh()


def find_service(services: Objects, caller_namespace: str, host: str) -> tuple[str, str] | None:
    """Return the namespace and name of the Service that has this DNS name or cluster IP."""
    name, _, domain = host.partition(".")
    namespace, _, suffix = domain.partition(".")
    key = (namespace or caller_namespace, name)
    if key in services and suffix in ("", "svc", "svc.cluster.local", "svc.cluster.local."):
        return None if services[key]["spec"].get("type") == "ExternalName" else key
    return next(
        (key for key, each in services.items() if host and each["spec"].get("clusterIP") == host), None
    )


def choose_backends(slices: Iterable[Json], port_name: str) -> list[Backend]:
    """Return the ready endpoints or, if there are none, those that are terminating but still serve."""
    ready: set[Backend] = set()
    leaving: set[Backend] = set()
    for item in slices:
        for port in item.get("ports") or []:
            if port.get("name", "") != port_name or "port" not in port:
                continue
            for endpoint in item.get("endpoints") or []:
                conditions = endpoint.get("conditions", {})
                if conditions.get("ready", True):
                    ready.add((endpoint["addresses"][0], port["port"]))
                elif conditions.get("serving", True) and conditions.get("terminating"):
                    leaving.add((endpoint["addresses"][0], port["port"]))
    return sorted(ready or leaving)


def _key(item: Json) -> tuple[str, str]:
    return item["metadata"]["namespace"], item["metadata"]["name"]
