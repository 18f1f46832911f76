"""Serves metrics.k8s.io, from the CPU time and memory that the Pods' processes report.

On macOS a Pod's memory is its peak. While this API is switched off, deleted namespaces stay Terminating, as
they do on a real cluster.
"""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, repeat

from aiohttp import web
from aiohttp.typedefs import Handler

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.lab import https
from cockpit.lab.clock import stamp
from cockpit.lab.credentials import LabCredentials, encoded
from cockpit.lab.node.agent import NodeAgent
from cockpit.lab.node.pod import PodRunner
from cockpit.lab.node.process import Process, ProcessUsage
from cockpit.lab.waiting import wait_until
from cockpit.lab.workload import apply
from cockpit.model.errors import ApiError
from cockpit.model.record import Json
from cockpit.system.tasks import together

GROUP, VERSION = "metrics.k8s.io", "v1beta1"
_API_VERSION = f"{GROUP}/{VERSION}"
_API_SERVICE = f"{VERSION}.{GROUP}"
_SERVICE = {"namespace": "kube-system", "name": "metrics-server"}
_FIRST_PERIODS = (2.0, 2.0)  # so that the autoscaler's first look already finds samples


@dataclass(frozen=True)
class Usage:
    nanocores: int
    memory: int
    at: float
    window: float

    @classmethod
    def between(cls, first: ProcessUsage, second: ProcessUsage) -> "Usage":
        window = second.clock - first.clock
        return cls(round((second.cpu_ns - first.cpu_ns) / window), second.memory, time.time(), window)


class MetricsApi:
    def __init__(self, client: Client, agents: Mapping[str, NodeAgent], resolution: float) -> None:
        self._client = client
        self._agents = agents
        self._resolution = resolution
        self._available = True
        self._pods: dict[str, dict[str, Usage]] = {}  # by Pod uid, then container
        self._nodes: dict[str, Usage] = {}

    async def register(self, credentials: LabCredentials) -> None:
        application = web.Application(middlewares=[self._gate])
        base = f"/apis/{_API_VERSION}"
        application.router.add_get(base, _discovery)
        for route in ("pods", "namespaces/{namespace}/pods", "namespaces/{namespace}/pods/{name}"):
            application.router.add_get(f"{base}/{route}", self._serve_pods)
        for route in ("nodes", "nodes/{name}"):
            application.router.add_get(f"{base}/{route}", self._serve_nodes)
        tls = credentials.metrics.server_context(credentials.front_proxy_authority)
        port = await https.listen(application, tls)

        service = {"type": "ExternalName", "externalName": "localhost"}
        await apply(
            self._client, {"apiVersion": "v1", "kind": "Service", "metadata": _SERVICE, "spec": service}
        )
        registration = {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": _API_SERVICE},
            "spec": {
                "group": GROUP,
                "version": VERSION,
                "groupPriorityMinimum": 100,
                "versionPriority": 100,
                "service": {**_SERVICE, "port": port},
                "caBundle": encoded(credentials.authority),
            },
        }
        await apply(self._client, registration)

    async def set_available(self, available: bool) -> None:
        where = path("APIService", name=_API_SERVICE)
        if available != self._available:
            self._available = available
            # Any change makes the API server check at once, not in up to 30 s.
            note = {"lab.cockpit/switched": stamp(precision="microseconds")}
            await self._client.patch(where, {"metadata": {"annotations": note}})

        async def noticed() -> bool:
            conditions = (await self._client.get(where))["status"].get("conditions", [])
            if any(condition["status"] == "True" for condition in conditions) != available:
                return False
            return not available or bool(await self._client.get(f"/apis/{_API_VERSION}"))

        await wait_until("the metrics API", noticed)

    async def scrape_forever(self) -> None:
        """A rate needs two readings of one process, so a new or restarted container has none at first."""
        before: dict[Process, ProcessUsage] = {}
        for period in chain(_FIRST_PERIODS, repeat(self._resolution)):
            began = time.monotonic()
            processes = [
                container.process
                for agent in self._agents.values()
                for runner in agent.pods.values()
                for container in runner.containers
                if container.process
            ]
            readings = await together(process.read_usage() for process in processes)
            now = {process: reading for process, reading in zip(processes, readings, strict=True) if reading}
            self._store({key: Usage.between(before[key], now[key]) for key in now.keys() & before.keys()})
            before = now
            await asyncio.sleep(began + period - time.monotonic())

    def _store(self, rates: Mapping[Process, Usage]) -> None:
        self._pods, self._nodes = {}, {}
        for name, agent in self._agents.items():
            if not agent.host.powered:
                continue
            pods = {uid: usage for uid, runner in agent.pods.items() if (usage := _pod_usage(runner, rates))}
            self._pods |= pods
            parts = [usage for pod in pods.values() for usage in pod.values()]
            cpu, memory = sum(part.nanocores for part in parts), sum(part.memory for part in parts)
            self._nodes[name] = Usage(cpu, memory, time.time(), self._resolution)

    @web.middleware
    async def _gate(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._available:
            return https.failure(503, "ServiceUnavailable", "the lab's metrics API is switched off")
        if request.query.get("watch") in ("true", "1"):
            return https.failure(405, "MethodNotAllowed", "metrics cannot be watched")
        try:
            return await handler(request)
        except ApiError as error:
            return https.failure(error.code, error.reason, str(error))

    async def _serve_pods(self, request: web.Request) -> web.Response:
        items = []
        for pod in await self._select("Pod", request):
            containers = self._pods.get(pod["metadata"]["uid"])
            if containers and self._agents[pod["spec"]["nodeName"]].host.powered:
                usages = [{"name": name, "usage": _quantities(usage)} for name, usage in containers.items()]
                items.append({**_sample(pod, next(iter(containers.values()))), "containers": usages})
        return _respond("PodMetrics", request, items)

    async def _serve_nodes(self, request: web.Request) -> web.Response:
        items = [
            {**_sample(node, usage), "usage": _quantities(usage)}
            for node in await self._select("Node", request)
            if (usage := self._nodes.get(node["metadata"]["name"]))
        ]
        return _respond("NodeMetrics", request, items)

    async def _select(self, kind: str, request: web.Request) -> list[Json]:
        """Ask the API server for the objects, so that selectors mean exactly what they mean there."""
        name = request.match_info.get("name")
        return await self._client.list(
            path(kind, request.match_info.get("namespace")),
            labelSelector=request.query.get("labelSelector"),
            fieldSelector=f"metadata.name={name}" if name else request.query.get("fieldSelector"),
            resourceVersion="0",
        )


def _pod_usage(runner: PodRunner, rates: Mapping[Process, Usage]) -> dict[str, Usage]:
    """Return each container's usage, or nothing unless every running container has a rate."""
    running = {container.name: container.process for container in runner.containers if container.process}
    if not runner.initialized or not all(process in rates for process in running.values()):
        return {}
    return {name: rates[process] for name, process in running.items()}


def _sample(subject: Json, usage: Usage) -> Json:
    metadata = {
        key: value for key, value in subject["metadata"].items() if key in ("name", "namespace", "labels")
    }
    return {
        "metadata": {**metadata, "creationTimestamp": stamp()},
        "timestamp": stamp(usage.at),
        "window": f"{round(usage.window, 3):g}s",
    }


def _quantities(usage: Usage) -> Json:
    return {"cpu": f"{usage.nanocores}n", "memory": f"{usage.memory // 1024}Ki"}


def _respond(kind: str, request: web.Request, items: list[Json]) -> web.Response:
    if not (name := request.match_info.get("name")):
        return web.json_response(
            {"kind": f"{kind}List", "apiVersion": _API_VERSION, "metadata": {}, "items": items}
        )
    if not items:
        return https.failure(404, "NotFound", f'{kind.lower()}.{GROUP} "{name}" not found')
    return web.json_response({"kind": kind, "apiVersion": _API_VERSION, **items[0]})


async def _discovery(_: web.Request) -> web.Response:
    resources = [
        {"name": name, "singularName": "", "kind": kind, "namespaced": namespaced, "verbs": ["get", "list"]}
        for name, kind, namespaced in (("nodes", "NodeMetrics", False), ("pods", "PodMetrics", True))
    ]
    return web.json_response(
        {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": _API_VERSION, "resources": resources}
    )
