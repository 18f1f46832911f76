"""Reads what the forecasts of many HPAs need, once or again and again."""

import asyncio
import time
from collections.abc import Callable

from cockpit.analysis.hpa.forecast import cold_memory
from cockpit.analysis.hpa.tracker import HpaTracker
from cockpit.engine.connection import Connection
from cockpit.kube import discovery, watch
from cockpit.kube.metrics import Adapters
from cockpit.kube.paths import path
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.errors import CockpitError, unknown
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.sources.autoscalers import read_hpa_inputs
from cockpit.system.tasks import background, set_within

_RETRY_SECONDS = 2


@record
class Observed:
    """Holds all that the forecast of one HPA needs."""

    inputs: HpaInputs
    memory: HpaMemory
    at: float


class Forecasts:
    def __init__(self, connection: Connection, namespace: str | None, name: str | None) -> None:
        self._connection, self._namespace, self._name = connection, namespace, name
        self._settings: ControllerSettings | None = None
        self._trackers: dict[str, HpaTracker] = {}
        self._adapters = Adapters(connection.client)

    async def now(self) -> list[Observed]:
        """Reads the HPAs once, so only their status tells their history. An unknown name is an error."""
        client, namespace = self._connection.client, self._namespace
        found = await self._read()
        if not found and namespace:
            await discovery.require_namespace(client, namespace)
        if not found and self._name:
            known = await discovery.names(client, "HorizontalPodAutoscaler", namespace)
            raise unknown(
                "HPA", self._name, known, f"namespace {namespace}" if namespace else "any namespace"
            )
        now = time.time()
        return [Observed(inputs, cold_memory(inputs, now), now) for inputs in found]

    async def keep_up(self, tell: Callable[[list[Observed] | CockpitError], None]) -> None:
        """Reads the HPAs until it is cancelled. Each gets a tracker, as the HPA in the panes does."""
        written = asyncio.Event()

        async def listen() -> None:
            # The moment at which a status is written gives the phase of the controller's ticks.
            url = path("HorizontalPodAutoscaler", self._namespace)
            async for _ in watch.follow(self._connection.client, url, lambda _: None):
                written.set()

        async with background() as tasks:
            tasks.start(listen())
            while True:
                written.clear()
                asked = time.time()
                try:
                    found = await self._read()
                except CockpitError as error:
                    tell(error)
                    for tracker in self._trackers.values():
                        tracker.lose_sight()
                    await asyncio.sleep(_RETRY_SECONDS)
                    continue
                tell(self._observe(found, asked))
                await asyncio.sleep(time.time() - asked)  # at most half the time is spent asking
                await set_within(
                    written, min([1, *(inputs.settings.sync_period / 8 for inputs in found[:1])])
                )

    async def _read(self) -> list[HpaInputs]:
        self._settings = self._settings or await self._connection.settings()
        return await read_hpa_inputs(
            self._connection.client, self._settings, self._namespace, self._name, self._adapters
        )

    def _observe(self, found: list[HpaInputs], at: float) -> list[Observed]:
        uids = (inputs.autoscaler.uid for inputs in found)
        self._trackers = {uid: self._trackers.get(uid) or HpaTracker() for uid in uids}
        observed = []
        for inputs, tracker in zip(found, self._trackers.values(), strict=True):
            tracker.observe(inputs, at)
            observed.append(Observed(inputs, tracker.memory or cold_memory(inputs, at), at))
        return observed
