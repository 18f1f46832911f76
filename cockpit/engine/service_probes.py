"""Probes several Services for the length of a window, from one Pod that keeps off the nodes that are out."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial

from cockpit.actions.maintenance.progress import Progress
from cockpit.engine.connection import Connection
from cockpit.engine.loss_tally import LossTally
from cockpit.engine.traffic import lab_vantage, require_probe_pod_access
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.writes import delete_object
from cockpit.model.errors import CockpitError, Refused
from cockpit.model.probing import VantagePoint
from cockpit.model.record import Json
from cockpit.model.window import WindowOptions
from cockpit.model.workload import WINDOW_NOTE
from cockpit.present.words import window_run as words
from cockpit.present.words.gates import failing_text
from cockpit.probe import launch, pods
from cockpit.probe.curl import probe_from
from cockpit.probe.run import Run, Vantage
from cockpit.probe.service import Route, route_to_service
from cockpit.probe.settings import DEFAULT_IMAGE, ProbeSettings
from cockpit.sources.live_cluster import LiveCluster
from cockpit.system.tasks import background, set_within, together

_TELL_SECONDS, _SAVE_SECONDS = 1, 10
_RETRY_SECONDS = 5
_LAST_REPLIES_SECONDS = 5
_BASELINE_REQUESTS, _LONGEST_BASELINE, _BASELINE_LOOK = 10, 10, 0.1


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
    def __init__(
        self, connection: Connection, progress: Progress, routes: Sequence[Route], live: LiveCluster
    ) -> None:
        self._connection, self._progress, self._routes = connection, progress, routes
        self._tally = LossTally(connection.client, progress, live, routes)
        self._settings = _settings(progress.options, progress.window.id)
        self._stop, self._flowing = asyncio.Event(), asyncio.Event()
        self._node, self._ending = "", False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The block begins once the first requests have shown how each Service is, also after a resume."""
        if not self._routes:
            yield
            return
        async with background() as tasks:
            probing = tasks.start(self._keep_probing())
            tasks.start(self._keep_telling())
            await self._flowing.wait()
            try:
                await self._await_baseline()
                yield
                self._ending = True
                self._stop.set()
                await asyncio.wait([probing], timeout=_LAST_REPLIES_SECONDS)
            finally:
                self._tally.tell()

    async def _await_baseline(self) -> None:
        """Until then the brake could not tell a Service that is failing from one that works."""
        slowest = _BASELINE_REQUESTS / self._progress.options.probe_rate + _LAST_REPLIES_SECONDS
        enough = time.monotonic() + max(_LONGEST_BASELINE, slowest)
        while time.monotonic() < enough and not self._tally.has_baseline:
            await asyncio.sleep(_BASELINE_LOOK)

    async def require_working(self) -> None:
        """Raises Refused if a Service is failing before the window has changed anything."""
        options = self._progress.options
        for loss in self._tally.losses:
            if loss.failing and not (loss.workload and options.rules.allows_outage(loss.workload)):
                failing = failing_text(loss.service, loss.failing, options.max_loss)
                raise Refused(f"{failing}. The window does not start, and nothing was changed")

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
                for service in self._progress.options.services:
                    self._tally.note(service, problem=words.probe_gap_text(str(error)))
                await asyncio.sleep(_RETRY_SECONDS)
            has_flowed = True

    async def _probe(self) -> None:
        client, settings, begun = self._connection.client, self._settings, set()

        def started(service: str, where: VantagePoint) -> None:
            self._tally.note(service, proves=where.proves)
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
                await vantage(Run(partial(started, service), partial(self._tally.count, service), self._stop))

            await together(map(probe, self._progress.options.services, vantages))

    async def _keep_telling(self) -> None:
        saved: object = None
        while True:
            await self._tally.blame_nodes_that_fell()
            self._tally.tell()
            # A kill may take some replies with it, but it must not make a lost request forgotten.
            news = sum(loss.counts.lost for loss in self._tally.losses), time.time() // _SAVE_SECONDS
            if news != saved:
                self._progress.save()
                saved = news
            await asyncio.sleep(_TELL_SECONDS)
