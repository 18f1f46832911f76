"""A lesson runs a scenario on the screen. It narrates, and waits for Space. The left arrow looks back."""

import asyncio
from dataclasses import replace

from rich.text import Text

from cockpit.drill.runner import Runner
from cockpit.drill.scenario import Scenario, bundled, load
from cockpit.drill.setup import ScenarioSetup
from cockpit.drill.slides import Slide
from cockpit.journal.events import Narrated
from cockpit.model.errors import CockpitError, Unreachable
from cockpit.model.lesson import AnswerField, ShownChange
from cockpit.model.snapshot import Snapshot
from cockpit.present.panes.guide import Asides, Moment
from widgets import keys
from widgets.operations.conversation import Conversation
from widgets.progress_line import showing_progress
from widgets.stage import LessonStage


async def choose_and_teach(talk: Conversation) -> None:
    choices = [([known.name, known.title], known) for known in map(load, bundled())]
    talk.teach(await talk.pick("Which scenario?", choices, ""))


class Lesson:
    def __init__(self, talk: Conversation) -> None:
        self._talk, self._engine, self._settings = talk, talk.engine, talk.traffic.settings
        self.stage = LessonStage(talk.app)
        self._told: list[tuple[Slide, Snapshot]] = []
        self._reviewed: int | None = None  # an index into those
        self._go = asyncio.Event()
        self._waiting = False
        self._while_running = Asides()
        self._runner: Runner | None = None
        self._running: asyncio.Future[CockpitError | None] | None = None

    async def run(self, scenario: Scenario, namespace: str | None) -> None:
        engine, before = self._engine, self._engine.snapshot.target
        setup = ScenarioSetup(engine, scenario, namespace)
        async with showing_progress(self._talk.app):
            plan = await setup.preview(self._settings.image)
        if plan.run:
            if not engine.lab:
                await self._talk.confirm(plan)
            engine.require_writable(plan)
        runner = self._runner = Runner(engine, scenario, setup, self._settings)

        async def attempt() -> CockpitError | None:
            try:
                await runner.run(self.present, self._show_change, guided=True)
            except CockpitError as error:
                return error
            return None

        # The engine owns it, so that it can still clean up after the screen has closed.
        self._running = engine.tasks.start(attempt())
        await asyncio.wait([self._running])
        engine.emit(Narrated(None))
        self.stage.clear()
        if before.name:
            await engine.follow(before)
        self._raise_leftovers()
        if failure := runner.unmended if self._running.cancelled() else self._running.result():
            raise failure

    def _raise_leftovers(self) -> None:
        if self._runner and (left := "; ".join(self._runner.left_behind)):
            self._runner = None
            raise Unreachable(left)

    async def present(self, slide: Slide) -> str:
        """Shows a slide until the teacher goes on from it. Returns the answer that was typed, if any."""
        latest = self._engine.snapshot
        self._told.append((slide, replace(slide.held or latest, scenario=latest.scenario)))
        self._go.clear()
        self._waiting = True
        if self._reviewed is None:  # a review is not cut short
            self._show_the_present()
        await self._go.wait()
        answer = self._told[-1][0].asides.answer
        return answer.typed if answer else ""

    def _show_change(self, change: ShownChange) -> None:
        self._while_running = replace(self._while_running, changes=(change,))
        if not self.reviewing:
            self.stage.show_asides(self._while_running)

    @property
    def _open_answer(self) -> AnswerField | None:
        return self._told[-1][0].asides.answer if self._waiting and not self.reviewing else None

    def takes_key(self, key: str) -> bool:
        """Gives the key to the question on the screen. Returns False if the key is no part of an answer."""
        if not (answer := self._open_answer):
            return False
        if key == "enter" and answer.typed:
            self.forward()
            return True
        if not (changed := answer.after_key(key)):
            return False
        slide, then = self._told[-1]
        asides = replace(slide.asides, answer=changed)
        self._told[-1] = replace(slide, asides=asides), then
        self.stage.show_asides(asides)
        return True

    @property
    def _last_past(self) -> int:
        """Gives the index of the latest slide that the lesson has gone on from."""
        return len(self._told) - 1 - self._waiting

    def forward(self) -> None:
        if self._reviewed is None:
            if self._waiting:
                self._waiting, self._while_running = False, Asides(self._told[-1][0].asides.answer)
                self._go.set()
                self._show_the_present()
        elif self._reviewed < self._last_past:
            self._review(self._reviewed + 1)
        else:
            self._show_the_present()

    def back(self) -> None:
        earlier = self._last_past if self._reviewed is None else self._reviewed - 1
        if earlier >= 0:
            self._review(earlier)

    def _review(self, index: int) -> None:
        self._reviewed = index
        self.stage.show(*self._told[index], Moment.REVIEW)

    def _show_the_present(self) -> None:
        self._reviewed = None
        if not self._waiting:
            self.stage.clear(Moment.RUNNING, self._while_running)
            return
        slide, then = self._told[-1]
        self.stage.show(slide, then, Moment.FROZEN if slide.held else Moment.WAITING)

    def leave_review(self) -> None:
        if self.reviewing:
            self._show_the_present()

    def go_live(self) -> None:
        """Leaves a review or a frozen screen: nobody should act on a picture of the past."""
        self.leave_review()
        self.stage.thaw()

    @property
    def reviewing(self) -> bool:
        return self._reviewed is not None

    async def end(self) -> None:
        if self._running and not self._running.done():
            self._running.cancel()
            await asyncio.wait([self._running])

    async def wind_down(self) -> None:
        await self.end()
        self._raise_leftovers()

    def _ways_on(self) -> list[tuple[str, str]]:
        if not self._waiting:
            return [("…", "watch the panes")]
        if answer := self._open_answer:
            digits = f"1-{len(answer.choices)}" if answer.choices else "0-9"
            return [(digits, "answer"), ("Space", "go on" if answer.typed else "go on without")]
        return [("Space", "try again" if self._runner and self._runner.unmended else "go on")]

    def hints(self, width: int) -> Text:
        escape = "end the scenario" if self.stage.at_rest else "back"
        if self.reviewing:
            first, escape = [("→", "forward"), ("←", "further back")], "leave the review"
        else:
            first = self._ways_on()
            first += [("←", "review")] if self._last_past >= 0 else []
        return keys.hints(
            [*first, ("Esc", escape), ("P", "projector"), ("^S", "report"), ("?", "help")], width
        )
