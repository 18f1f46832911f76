"""Probes an address for the length of a watch, and goes on from a new Pod when its Pod is lost."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import replace

from cockpit.analysis.loss import added
from cockpit.analysis.window.recent_loss import LossBrake
from cockpit.engine.connection import Connection
from cockpit.engine.traffic import RequestSource, probe_source
from cockpit.model.errors import CockpitError
from cockpit.model.probing import Outcome, Result, VantagePoint
from cockpit.model.text import without_secrets
from cockpit.model.watch import BlindSpell
from cockpit.model.window import ServiceLoss
from cockpit.probe.pods import PROBE_POD_SECONDS, START_SECONDS
from cockpit.probe.run import Run
from cockpit.probe.settings import ProbeSettings, names_service
from cockpit.system.tasks import background, set_within

_RETRY_SECONDS = 1
_LAST_REPLIES_SECONDS = 5
_BLIND_SECONDS = 2  # A prober that counts nothing for this long, beyond its pace, has missed something.


class AddressProbe:
    """`address` is a URL, svc/NAME or NAMESPACE/svc/NAME. A Service's name may end in a port."""

    def __init__(
        self, connection: Connection, address: str, namespace: str, settings: ProbeSettings, max_loss: float
    ) -> None:
        if named := re.fullmatch(r"([a-z0-9-]+)/((?i:svc|services?)/.+)", address):
            namespace, address = named.groups()
        self._connection, self._address, self._namespace = connection, address, namespace
        self.settings = replace(settings, outlasts_drain=True, duration=None)
        name = (
            f"{namespace}/svc/{address.partition('/')[2]}"
            if names_service(address)
            else without_secrets(address)
        )
        self.loss = ServiceLoss(name)
        self.where: VantagePoint | None = None
        self.listeners: list[Callable[[Result], None]] = []  # Each is given every request that is counted.
        self.flowing = asyncio.Event()
        self._brake = LossBrake(max_loss, settings.rate)
        self._blind_spells: list[BlindSpell] = []
        self._last_sent, self._problem = 0.0, "the prober sent no request"
        self._has_faltered = False  # The prober has failed since the last request that it counted.
        self._ending, self._must_move = asyncio.Event(), asyncio.Event()
        self._stops: list[asyncio.Event] = []  # There is one for each sender, and the newest comes last.

    @property
    def has_baseline(self) -> bool:
        return self._brake.has_baseline

    async def plan(self) -> RequestSource:
        """Raises if the address cannot be probed. It changes nothing."""
        self._source = await probe_source(self._connection, self._address, self._namespace, self.settings)
        self.loss = replace(self.loss, workload=self._source.workload, path=self._source.path)
        return self._source

    async def keep_up(self) -> None:
        """Raises if the first requests cannot be sent. After `end`, it waits for the last replies."""
        async with background() as tasks:
            senders: list[asyncio.Future[None]] = []
            while not self._ending.is_set():
                self._must_move.clear()
                self._stops.append(asyncio.Event())
                senders = [each for each in senders if not each.done()]
                senders.append(tasks.start(self._send(self._stops[-1])))
                await set_within(self._must_move, PROBE_POD_SECONDS - START_SECONDS)
            for stop in self._stops:
                stop.set()
            await asyncio.wait(senders, timeout=self.settings.timeout + _LAST_REPLIES_SECONDS)

    def leave(self, pod: str) -> None:
        """Starts a new probe Pod, if this one is ours."""
        if self.where and self.where.pod == pod and not self.settings.from_pod:
            self.where = replace(self.where, pod="")
            self._must_move.set()

    def end(self) -> None:
        self._note_silence(time.time() - self.settings.timeout * (1 + self.settings.retries))
        self._ending.set()
        self._must_move.set()

    def take_blind_spells(self) -> list[BlindSpell]:
        spells, self._blind_spells = self._blind_spells, []
        return spells

    async def _send(self, stop: asyncio.Event) -> None:
        def started(where: VantagePoint) -> None:
            self.where, self.loss = where, replace(self.loss, proves=where.proves)
            self._last_sent = self._last_sent or time.time()
            self.flowing.set()
            while self._stops[0] is not stop:  # The old Pod has sent until now, so no moment goes unmeasured.
                self._stops.pop(0).set()

        try:
            source = await self.plan() if self.flowing.is_set() else self._source
            await source.vantage(Run(started, self._count, stop))
        except CockpitError as error:
            if not self.flowing.is_set():
                raise
            self._problem, self._has_faltered = str(error), True
            await set_within(self._ending, _RETRY_SECONDS)
        if stop is self._stops[-1]:
            self._must_move.set()

    def _count(self, result: Result) -> None:
        if result.retrying:
            return
        if result.outcome == Outcome.CLIENT_FAULT:
            self._problem, self._has_faltered = f"the prober {result.detail}", True
            self.loss = replace(self.loss, uncounted=self.loss.uncounted + 1)
            return
        self._note_silence(result.sent)
        self._brake.count(result.outcome != Outcome.OK)
        failing = self.loss.failing or self._brake.failing
        self.loss = replace(self.loss, counts=added(self.loss.counts, [result]), failing=failing)
        for listener in self.listeners:
            listener(result)

    def _note_silence(self, until: float) -> None:
        # A request that times out is counted after later ones, so its own time is no silence.
        late = 0 if self._has_faltered else self.settings.timeout
        if self._last_sent and until - self._last_sent > _BLIND_SECONDS + late + 1 / self.settings.rate:
            self._blind_spells.append(BlindSpell(self._last_sent, self._problem, until, self.loss.service))
        if until > self._last_sent:
            self._last_sent, self._has_faltered = until, False
