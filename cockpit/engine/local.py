"""The engine with no cluster: it runs now, and can send requests to a URL."""

import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import Any, Self

from cockpit.actions.plan import Plan
from cockpit.engine.base import Engine
from cockpit.engine.streams import LoadGenerator, Prober
from cockpit.journal import events
from cockpit.model.action import Verb
from cockpit.probe.settings import ProbeSettings
from cockpit.system.debug_log import log
from cockpit.system.tasks import background, to_the_end, together

EventSink = Callable[[float, events.Event], str | None]  # returns a warning if it has had to give up


class LocalEngine(Engine):
    def __init__(self, record: EventSink | None = None) -> None:
        super().__init__()
        self._sinks = [record] if record else []
        self.recording_path = ""  # Whoever records to a file sets this.
        self._exit = AsyncExitStack()

    async def __aenter__(self) -> Self:
        """A task that crashes ends the block: a dead feed must not leave old data looking fresh."""
        self.tasks = await self._exit.enter_async_context(background())
        self.prober, self.load = Prober(self.emit, self.tasks), LoadGenerator(self.emit, self.tasks)
        self._exit.push_async_callback(self.wind_down)
        return self

    async def __aexit__(self, *failure: Any) -> None:
        await self._exit.__aexit__(*failure)

    async def wind_down(self) -> None:
        await to_the_end(self.stop_traffic())

    async def stop_traffic(self) -> None:
        await together([self.prober.stop(0), self.load.stop(0)])

    def now(self) -> float:
        return time.time()

    def emit(self, event: events.Event) -> None:
        at = time.time()
        if not isinstance(event, events.Pulse | events.Probed):
            log.debug(
                "event %s %s",
                type(event).__name__,
                event.source if isinstance(event, events.AboutSource) else "",
            )
        self.fold.apply(at, event)
        for sink in self._sinks.copy():
            if warning := sink(at, event):
                self._sinks.remove(sink)
                self.fold.apply(at, events.Noted(warning))
        self._changed()

    @contextmanager
    def also_recording_to(self, sink: EventSink) -> Iterator[None]:
        """Gives the sink the events of a window, which make sense without those that came before them."""

        def of_window(at: float, event: events.Event) -> str | None:
            return sink(at, event) if isinstance(event, events.WindowChanged) else None

        self._sinks.append(of_window)
        try:
            yield
        finally:
            with suppress(ValueError):  # It has given up meanwhile.
                self._sinks.remove(of_window)

    def plan_for_url(self, verb: Verb, url: str, settings: ProbeSettings) -> Plan:
        from cockpit.engine.traffic import url_load, url_probe

        if verb is Verb.PROBE:
            return self.prober.plan(url_probe(url, settings))
        return self.load.plan(url_load(url, settings))

    async def perform(self, plan: Plan) -> str:
        return (plan.run and await plan.run(self.emit)) or plan.done
