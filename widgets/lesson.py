"""A scenario, guided: it narrates, asks what will happen, and waits for Space."""

import asyncio

from rich.text import Text

from cockpit.drill.runner import Runner
from cockpit.drill.scenario import Scenario, bundled, load
from cockpit.drill.setup import ScenarioSetup
from cockpit.journal.events import Narrated
from cockpit.model.errors import CockpitError, Unreachable
from cockpit.probe.settings import ProbeSettings
from widgets import keys
from widgets.operations.conversation import Conversation


class Lesson:
    def __init__(self, talk: Conversation, settings: ProbeSettings) -> None:
        self._talk, self._engine, self._settings = talk, talk.engine, settings
        self._go = asyncio.Event()
        self._waiting = False
        self._runner: Runner | None = None
        self._running: asyncio.Future[CockpitError | None] | None = None

    async def run(self, scenario: Scenario | None, namespace: str | None) -> None:
        engine, before = self._engine, self._engine.snapshot.target
        if scenario is None:
            choices = [([known.name, known.title], known) for known in map(load, bundled())]
            scenario = await self._talk.pick("Which scenario?", choices, "")
        setup = ScenarioSetup(engine, scenario, namespace)
        plan = await setup.preview(self._settings.image)
        if plan.run:
            if not engine.lab:
                await self._talk.confirm(plan)
            engine.require_writable(plan)
        runner = self._runner = Runner(engine, scenario, setup, self._settings)

        async def attempt() -> CockpitError | None:
            try:
                await runner.run(self._hold_on)
            except CockpitError as error:
                return error
            return None

        # The engine owns it, so that it can still clean up after the screen has closed.
        self._running = engine.tasks.start(attempt())
        await asyncio.wait([self._running])
        engine.emit(Narrated(None))
        if before.name:
            await engine.follow(before)
        self._raise_leftovers()
        if not self._running.cancelled() and (failure := self._running.result()):
            raise failure

    def _raise_leftovers(self) -> None:
        if self._runner and (left := "; ".join(self._runner.left_behind)):
            self._runner = None
            raise Unreachable(left)

    async def _hold_on(self) -> None:
        self._go.clear()
        self._waiting = True
        await self._go.wait()
        self._waiting = False

    def step(self) -> None:
        self._go.set()

    async def end(self) -> None:
        if self._running and not self._running.done():
            self._running.cancel()
            await asyncio.wait([self._running])

    async def wind_down(self) -> None:
        await self.end()
        self._raise_leftovers()

    def hints(self, width: int) -> Text:
        first = ("Space", "go on") if self._waiting else ("…", "watch the panes")
        return keys.hints(
            [first, ("Esc", "end the scenario"), ("P", "projector"), ("^S", "report"), ("?", "help")], width
        )
