"""Probes several Services for the length of a window, from one Pod that keeps off the nodes that are out."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial

from cockpit.actions.maintenance.progress import Progress
from cockpit.analysis.loss import added
from cockpit.engine.connection import Connection
from cockpit.engine.traffic import lab_vantage, require_probe_pod_access
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.writes import delete_object
from cockpit.model.errors import CockpitError
from cockpit.model.probing import Outcome, Result, VantagePoint
from cockpit.model.record import Json
from cockpit.model.window import ServiceLoss, WindowOptions
from cockpit.model.workload import WINDOW_NOTE
from cockpit.present.words import window_run as words
from cockpit.probe import launch, pods
from cockpit.probe.curl import probe_from
from cockpit.probe.run import Run, Vantage
from cockpit.probe.service import Route, route_to_service
from cockpit.probe.settings import DEFAULT_IMAGE, ProbeSettings
from cockpit.system.tasks import background, set_within, together

_TELL_SECONDS, _SAVE_SECONDS = 1, 10
_RETRY_SECONDS = 5
_LAST_REPLIES_SECONDS = 5


def _settings(options: WindowOptions, window_id: str) -> ProbeSettings:
    labels = (*options.probe_labels.items(), (WINDOW_NOTE, window_id))
    image = options.probe_image or DEFAULT_IMAGE
    return ProbeSettings(options.probe_rate, path=options.probe_path, image=image, labels=labels)


def _manifest(routes: Sequence[Route], settings: ProbeSettings) -> Json:
    selectors = tuple(
        s for route in routes if route.namespace == routes[0].namespace for s in route.selectors
    )
    together_rate = replace(settings, rate=settings.rate * len(routes))
    return pods.probe_pod(pods.new_name("probe"), replace(routes[0], selectors=selectors), together_rate)


async def checked_routes(connection: Connection, options: WindowOptions) -> list[Route]:
    """Raises if a Service is not there, or the Pod that sends the requests would be refused."""
    client, settings, routes = connection.client, _settings(options, "none"), []
    for service in options.services:
        namespace, _, name = service.partition("/")
        routes.append(await route_to_service(client, namespace, name, options.probe_path))
    if routes and not connection.lab:
        await require_probe_pod_access(client, routes[0].namespace)
        await launch.create(client, routes[0].namespace, _manifest(routes, settings), dry_run=True)
    return routes


async def remove_probe_pods(client: Client, options: WindowOptions, window_id: str) -> None:
    """Deletes the probe Pods that a killed run of this window has left behind."""
    for namespace in {service.partition("/")[0] for service in options.services[:1]}:
        for name in await client.names(path("Pod", namespace), labelSelector=f"{WINDOW_NOTE}={window_id}"):
            await delete_object(client, path("Pod", namespace, name), {})


class ServiceProbes:
    def __init__(self, connection: Connection, progress: Progress, routes: Sequence[Route]) -> None:
        self._connection, self._progress, self._routes = connection, progress, routes
        self._settings = _settings(progress.options, progress.window.id)
        earlier = {loss.service: loss for loss in progress.window.losses}
        self._losses = {
            service: replace(earlier.get(service, ServiceLoss(service)), workload=route.workload)
            for service, route in zip(progress.options.services, routes, strict=True)
        }
        self._stop, self._flowing = asyncio.Event(), asyncio.Event()
        self._node, self._ending = "", False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Requests flow before the block begins."""
        if not self._routes:
            yield
            return
        async with background() as tasks:
            probing = tasks.start(self._keep_probing())
            tasks.start(self._keep_telling())
            await self._flowing.wait()
            try:
                yield
                self._ending = True
                self._stop.set()
                await asyncio.wait([probing], timeout=_LAST_REPLIES_SECONDS)
            finally:
                self._tell()

    async def leave(self, nodes: Sequence[str]) -> None:
        """Moves the Pod off these nodes, which are cordoned, while nothing is being evicted."""
        if self._node in nodes:
            self._flowing.clear()
            self._stop.set()
            await set_within(self._flowing, pods.START_SECONDS)

    async def _keep_probing(self) -> None:
        has_flowed = False
        while not self._ending:
            self._stop = asyncio.Event()
            try:
                await self._probe()
            except CockpitError as error:
                if not (has_flowed or self._flowing.is_set()):
                    raise
                for service in self._losses:
                    self._note(service, problem=words.probe_gap_text(str(error)))
                await asyncio.sleep(_RETRY_SECONDS)
            has_flowed = True

    async def _probe(self) -> None:
        client, settings, begun = self._connection.client, self._settings, set()

        def started(service: str, where: VantagePoint) -> None:
            self._note(service, proves=where.proves)
            begun.add(service)
            if len(begun) == len(self._routes):
                self._flowing.set()

        async with AsyncExitStack() as stack:
            vantages: list[Vantage]
            if self._connection.lab:
                vantages = [await lab_vantage(self._connection, route, settings) for route in self._routes]
            else:
                manifest = _manifest(self._routes, settings)
                pod = await stack.enter_async_context(
                    launch.running(client, self._routes[0].namespace, manifest)
                )
                self._node = pod.node
                vantages = [partial(probe_from, client, pod, route, settings) for route in self._routes]

            async def probe(service: str, vantage: Vantage) -> None:
                await vantage(Run(partial(started, service), partial(self._count, service), self._stop))

            await together(map(probe, self._progress.options.services, vantages))

    def _count(self, service: str, result: Result) -> None:
        loss = self._losses[service]
        if result.outcome == Outcome.CLIENT_FAULT:
            problem = loss.problem or words.probe_gap_text(f"the prober {result.detail}")
            self._losses[service] = replace(loss, uncounted=loss.uncounted + 1, problem=problem)
            return
        out = ", ".join(step.node for step in self._progress.window.under_way)
        lost, sent = loss.lost_by_group, loss.requests_by_group
        if result.outcome != Outcome.OK:
            lost = lost | {out: lost.get(out, 0) + 1}
        self._losses[service] = replace(
            loss,
            counts=added(loss.counts, [result]),
            lost_by_group=lost,
            requests_by_group=sent | {out: sent.get(out, 0) + 1},
        )

    def _note(self, service: str, proves: str = "", problem: str = "") -> None:
        loss = self._losses[service]
        self._losses[service] = replace(loss, proves=proves or loss.proves, problem=problem or loss.problem)

    def _tell(self) -> None:
        self._progress.tell(losses=tuple(self._losses[name] for name in sorted(self._losses)))

    async def _keep_telling(self) -> None:
        saved: object = None
        while True:
            self._tell()
            # A kill may take some replies with it, but it must not make a lost request forgotten.
            news = sum(loss.counts.lost for loss in self._losses.values()), time.time() // _SAVE_SECONDS
            if news != saved:
                self._progress.save()
                saved = news
            await asyncio.sleep(_TELL_SECONDS)
