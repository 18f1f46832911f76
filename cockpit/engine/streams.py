"""Runs the prober and the load in the background, and turns them into events."""

from __future__ import annotations

import asyncio
import time
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from cockpit.actions.plan import Emit, Plan
from cockpit.journal import events
from cockpit.model.action import Action, Verb
from cockpit.model.errors import CockpitError, InternalError, Refused
from cockpit.model.probing import Load, Result, VantagePoint
from cockpit.model.text import without_secrets
from cockpit.probe.run import Run
from cockpit.system.debug_log import log_failure
from cockpit.system.tasks import Background

if TYPE_CHECKING:  # it would bring exec and WebSockets onto the start-up path
    from cockpit.engine.traffic import RequestSource

_BATCH_SECONDS = 0.2
AFTER_INTERRUPT = 0.3  # the patience that Ctrl-C leaves


class Stream(ABC):
    """Runs one source of requests at a time in the background."""

    verb: Verb

    def __init__(self, emit: Emit, tasks: Background) -> None:
        self._emit, self._tasks = emit, tasks
        self._task: asyncio.Future[None] | None = None
        self._stop, self._started = asyncio.Event(), asyncio.Event()
        self._failure: CockpitError | None = None
        self._cancelled = False

    @property
    def running(self) -> bool:
        return self._task is not None and not self._task.done()

    def plan(self, source: RequestSource) -> Plan:
        async def run(_: Emit) -> None:
            await self._start(source)

        more = {"writes": source.writes, "opens_round": False, "workload": source.workload}
        return Plan.of(source.preview, Action(self.verb), run, **more)

    async def _start(self, source: RequestSource) -> None:
        """Returns once requests flow."""
        await self.stop()
        self._stop, self._started, self._failure = asyncio.Event(), asyncio.Event(), None
        self._cancelled = False
        self._task = self._tasks.start(self._run(source))
        self._task.add_done_callback(lambda _: self._started.set())
        await self._started.wait()
        if self._task.cancelled():
            raise Refused("it was stopped before it began")
        if self._failure:
            raise self._failure

    async def finished(self) -> None:
        if self._task:
            await asyncio.wait([self._task])
        if self._failure:
            raise self._failure

    async def stop(self, patience: float | None = None) -> None:
        """Requests in flight have `patience` seconds to end; the rest are reported as not counted."""
        if self._task is None or not self.running:
            return
        self._stop.set()
        if self._started.is_set() and patience != 0:
            await asyncio.wait([self._task], timeout=patience)
        if not self._cancelled:  # a second cancellation would break off its clean-up
            self._cancelled = True
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self, source: RequestSource) -> None:
        def started(where: VantagePoint) -> None:
            self._began(source, where)
            self._started.set()

        try:
            await source.vantage(Run(started, self._report, self._stop))
        except CockpitError as error:
            self._failure = error
        except Exception as error:  # nobody may be awaiting us, and a silent end would pass for no loss
            log_failure(error)
            self._failure = InternalError(error, "sending requests")
        finally:
            if self._started.is_set():
                self._ended(str(self._failure or ""))

    @abstractmethod
    def _began(self, source: RequestSource, where: VantagePoint) -> None: ...

    @abstractmethod
    def _report(self, result: Result) -> None: ...

    @abstractmethod
    def _ended(self, problem: str) -> None: ...


class Prober(Stream):
    verb = Verb.PROBE

    def __init__(self, emit: Emit, tasks: Background) -> None:
        super().__init__(emit, tasks)
        self._batch: list[Result] = []

    def _began(self, source: RequestSource, where: VantagePoint) -> None:
        self._emit(events.ProbeStarted(where, source.settings.rate))

    def _report(self, result: Result) -> None:
        if not self._batch:
            asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._flush)
        self._batch.append(result)

    def _flush(self) -> None:
        batch, self._batch = self._batch, []
        if batch:
            self._emit(events.Probed(tuple(batch)))

    def _ended(self, problem: str) -> None:
        self._flush()
        self._emit(events.ProbeStopped(problem))


class LoadGenerator(Stream):
    verb = Verb.LOAD

    def __init__(self, emit: Emit, tasks: Background) -> None:
        super().__init__(emit, tasks)
        self.outcomes: dict[str, int] = {}  # of a load that is sent from this machine

    def _began(self, source: RequestSource, where: VantagePoint) -> None:
        settings, self.outcomes = source.settings, {}
        self._emit(
            events.LoadChanged(
                Load(
                    settings.rate,
                    without_secrets(settings.path) or "/",
                    time.time() + (settings.duration or 0),
                )
            )
        )

    def _report(self, result: Result) -> None:
        self.outcomes[result.outcome] = self.outcomes.get(result.outcome, 0) + 1

    def _ended(self, problem: str) -> None:
        self._emit(events.LoadChanged(None))
        if problem:
            self._emit(events.Noted(f"the load failed: {problem}"))
