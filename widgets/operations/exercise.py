"""An exercise on the screen. The student works with the usual keys or with kubectl, and checks with a key."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from rich.text import Text

from cockpit.drill.exercise import Exercise, bundled_exercises, load_exercise
from cockpit.drill.exercise_session import ExerciseSession
from cockpit.engine import OPERATIONS
from cockpit.journal.events import Noted
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput, CockpitError, Unreachable
from cockpit.model.exercise import NAMESPACE, CheckResult, ExerciseView, GoalResult
from cockpit.model.text import clock
from cockpit.present import exercise as draw
from cockpit.present.layout import ACCENT, FAINT, heading, line, notes, wrapped
from cockpit.present.words import exercise as words
from widgets.dialogs.base import Page
from widgets.operations.conversation import Conversation, Row
from widgets.operations.results import save_to_hand_in

T = TypeVar("T")


async def choose(talk: Conversation) -> None:
    await talk.kept(ExerciseKeys).choose()


async def check(talk: Conversation) -> None:
    await talk.kept(ExerciseKeys).check()


async def task(talk: Conversation) -> None:
    await talk.kept(ExerciseKeys).show_task()


async def hint(talk: Conversation) -> None:
    await talk.kept(ExerciseKeys).hint()


async def solution(talk: Conversation) -> None:
    await talk.kept(ExerciseKeys).solution()


async def reset(talk: Conversation) -> None:
    await talk.kept(ExerciseKeys).reset()


async def save(talk: Conversation) -> None:
    await save_to_hand_in(talk, talk.kept(ExerciseKeys).last_result)


async def close(talk: Conversation) -> None:
    await talk.kept(ExerciseKeys).close()


class ExerciseKeys:
    def __init__(self, talk: Conversation) -> None:
        self._talk, self._engine, self._bar = talk, talk.engine, talk.app.exercise_bar
        self._open: ExerciseSession | None = None
        self._work: asyncio.Future[Any] | None = None  # a check or a set-up
        self._notes: list[str] = []
        self.last_result: CheckResult | None = None

    @property
    def _session(self) -> ExerciseSession:
        if self._open is None:
            raise BadInput("no exercise is open; choose one in the palette")
        return self._open

    @property
    def _view(self) -> ExerciseView:
        assert self._bar.view
        return self._bar.view

    def _show(self, view: ExerciseView | None) -> None:
        self._bar.view = view
        self._talk.app.paint()

    def _require_idle(self) -> None:
        if self._work and not self._work.done():
            raise BadInput("wait until the check or the set-up has finished")

    async def _in_background(self, session: ExerciseSession, work: Callable[[], Awaitable[T]]) -> T | None:
        """Returns None if the work was stopped. The engine owns it, so it outlives the screen."""

        async def attempt() -> T | CockpitError:
            try:
                return await work()
            except CockpitError as error:
                return error

        self._talk.release()
        self._work = running = self._engine.tasks.start(attempt())
        await asyncio.wait([running])
        for failure in session.take_leftovers():
            self._talk.app.notify(failure, severity="error", timeout=30, markup=False)
        if running.cancelled():
            return None
        if isinstance(outcome := running.result(), CockpitError):
            raise outcome
        return outcome

    async def choose(self) -> None:
        self._require_idle()
        found = map(load_exercise, bundled_exercises())
        rows: list[Row[Exercise]] = [
            ([each.name, Text(each.level, FAINT), each.title], each) for each in found
        ]
        exercise = await self._talk.pick("Which exercise?", rows, "")
        await self._start(ExerciseSession(self._engine, exercise, self._talk.traffic.settings), afresh=False)

    async def reset(self) -> None:
        self._require_idle()
        await self._start(self._session, afresh=True)

    async def _start(self, session: ExerciseSession, afresh: bool) -> None:
        if work := await session.agree_to_start(self._talk.confirm, afresh):
            self._open = session
            self._show(replace(session.exercise.view, status="Setting it up…"))
            await self._engine.follow(session.workload)
            try:
                await self._in_background(session, work)
            except CockpitError:
                self._show(replace(self._view, status="Not set up: R tries again"))
                raise
        await self._engine.follow(session.workload)  # What came before the start is no part of the exercise.
        await self.open(session, with_task=not afresh)

    async def open(self, session: ExerciseSession, with_task: bool = True, probe: bool = True) -> None:
        """Shows an exercise that is set up, and whose workload the engine follows."""
        self._open, taken = session, (await session.attempt()).hints
        self._show(replace(session.exercise.view, hints=session.exercise.hints[:taken]))
        self._notes, self.last_result = await session.node_notes(), None
        if probe and self._engine.lab:
            await self._start_probe(session)
        if with_task and len(self._talk.app.screen_stack) == 1:
            await self.show_task()

    async def _start_probe(self, session: ExerciseSession) -> None:
        settings = self._talk.traffic.settings
        try:
            plan = await self._engine.plan(
                Verb.PROBE, session.workload, namespace=NAMESPACE, settings=settings
            )
            await self._engine.perform(plan)
        except CockpitError:  # An exercise need not have a Service. The Probe pane says that it is off.
            return

    async def check(self) -> None:
        if self._work and self._view.checking is not None:
            self._work.cancel()
            return
        self._require_idle()
        session = self._session
        await session.agree_to_check(self._talk.confirm)
        blank = session.exercise.view.goals

        def tell(results: Sequence[GoalResult]) -> None:
            goals = (*results, *blank[len(results) :])
            self._show(
                replace(self._view, goals=goals, checking=len(results), status="Checking…", judged=False)
            )

        self._engine.emit(Noted(words.CHECK_BEGAN, checking=True))
        tell(())
        result = None
        try:
            result = self.last_result = await self._in_background(session, lambda: session.check(tell))
        finally:
            self._engine.emit(Noted(words.CHECK_ENDED, checking=False))
            if result is None:
                self._show(replace(self._view, goals=blank, checking=None, status="The check was stopped"))
        if result:
            status = f"{' Solved' if result.solved else 'Not solved'} at {clock(result.checked_at)} "
            self._show(replace(self._view, goals=result.goals, checking=None, status=status, judged=True))

    def _task_lines(self, width: int) -> list[Text]:
        lines = [
            *draw.task_lines(self._view, width),
            *notes(self._notes, width),
            *heading("Press Esc, and then use these keys"),
        ]
        for operation in OPERATIONS.values():
            if key := operation.exercise_key:
                lines.append(line((f"{key.key:>3}  ", f"bold {ACCENT}"), key.help))
        return [
            *lines,
            line(("  !  ", f"bold {ACCENT}"), "Open a shell for kubectl. The other keys work as usual"),
        ]

    async def show_task(self) -> None:
        await self._talk.show(Page(f"Exercise {self._session.exercise.name}", self._task_lines))

    async def hint(self) -> None:
        hints = self._session.exercise.hints
        taken = hints[: (await self._session.take_hint()).hints]
        self._show(replace(self._view, hints=taken))
        more = "Close this and press h for the next hint." if len(taken) < len(hints) else words.LAST_HINT

        def lines(width: int) -> list[Text]:
            return [*draw.hint_lines(taken, len(hints), width), Text(), *wrapped(more, width, FAINT)]

        await self._talk.show(Page("Hints", lines))

    async def solution(self) -> None:
        session = self._session
        if not (await session.attempt()).solution_seen:
            choices = [
                (["No, I will try again"], False),
                (["Yes; a saved result will say that I saw it"], True),
            ]
            if not await self._talk.pick("Show the worked solution?", choices, ""):
                return
            await session.see_solution()
        commands = [(each.run, each.why) for each in session.exercise.solution]
        await self._talk.show(Page("Worked solution", lambda width: draw.solution_lines(commands, width)))

    async def close(self) -> None:
        self._require_idle()
        self._open = None
        self._show(None)
        self._talk.app.notify(
            f"Your work stays in namespace {NAMESPACE}. Choose the exercise again to go on."
        )

    async def wind_down(self) -> None:
        """Stops a check, and waits until it has put everything back."""
        if self._work and not self._work.done():
            self._work.cancel()
            await asyncio.wait([self._work])
        if self._open and (left := self._open.take_leftovers()):
            raise Unreachable("; ".join(left))
