"""Starts, checks and resets one exercise on one cluster. The commands and the screen both call this."""

import shlex
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from cockpit.drill.exercise import Exercise
from cockpit.drill.exercise_check import Checker, Tell
from cockpit.drill.exercise_setup import ExerciseSetup
from cockpit.drill.runner import Runner
from cockpit.drill.steps import ScenarioStep
from cockpit.engine import Emit, ExerciseStore, LiveEngine, Plan
from cockpit.model.action import Action, Verb
from cockpit.model.errors import BadInput, CockpitError, Unreachable
from cockpit.model.exercise import NAMESPACE, Attempt, CheckResult
from cockpit.model.workload import Ref
from cockpit.present.preview import Preview
from cockpit.present.words import exercise as words
from cockpit.probe.settings import ProbeSettings

Confirm = Callable[[Plan], Awaitable[object]]  # returns only if the plan may go ahead


class ExerciseSession:
    """Steps run on an engine of their own, so they neither see nor stop the student's probe and load."""

    def __init__(self, engine: LiveEngine, exercise: Exercise, settings: ProbeSettings) -> None:
        self._engine, self.exercise, self._settings = engine, exercise, settings
        self._store = ExerciseStore(engine.connection)
        self._left_behind: list[str] = []  # a sentence for each thing that could not be put back

    @property
    def workload(self) -> Ref:
        return ExerciseSetup(self._engine, self.exercise.scenario).workload

    @property
    def _renews_nodes(self) -> bool:
        """Only a plain lab's nodes are ours to reset."""
        return self._engine.lab is not None and self._engine.connection.copy is None

    def take_leftovers(self) -> list[str]:
        """Returns what could not be put back since this was last asked."""
        left = self._left_behind.copy()
        self._left_behind.clear()
        return left

    def command(self, action: str) -> str:
        words = ["cockpit", "exercise", action, self.exercise.source]
        return shlex.join([*words, *(["--lab"] if self._engine.lab else self._engine.flags)])

    async def attempt(self) -> Attempt:
        """Raises unless the namespace holds this exercise, set up in full."""
        held, name = await self._store.read(), self.exercise.name
        if held is None:
            raise BadInput(f"{name} has not been started. To start it: {self.command('start')}")
        if held.exercise != name:
            raise BadInput(words.holds_another_text(held.exercise, name, self.command("reset")))
        if not held.ready:
            raise BadInput(f"{name} is not set up in full. To set it up again: {self.command('reset')}")
        return held

    async def agree_to_start(
        self, confirm: Confirm, afresh: bool = False
    ) -> Callable[[], Awaitable[None]] | None:
        """Asks for consent and returns the work, or returns None if the exercise is under way already."""
        held, exercise = await self._store.read(), self.exercise
        if held and not afresh:
            if held.exercise == exercise.name and held.ready:
                self._land_in_namespace()
                return None
            # On a real cluster every start needs --yes, so there it is no consent to losing work.
            if not self._engine.lab:
                await self.attempt()
        await ExerciseSetup(self._engine, exercise.scenario).validate()
        objects = [manifest.label for manifest in exercise.scenario.manifests]
        effects = words.start_effects(held, objects, self._renews_nodes)
        plan = self._plan("reset" if afresh else "start", [*effects, *self._effects(exercise.scenario.steps)])
        if held or not self._engine.lab:
            await confirm(plan)
        return lambda: self._set_up(held)

    async def _set_up(self, held: Attempt | None) -> None:
        scenario, attempt = self.exercise.scenario, Attempt(self.exercise.name, time.time())
        if held:
            await self._store.remove()
            if self._renews_nodes:
                await self._store.renew_lab_nodes()
            if held.exercise == attempt.exercise:  # Hints and a solution that were read stay read.
                attempt = replace(held, ready=False, busy_until=0)
        await self._store.create(attempt)
        async with self._store.alone(), LiveEngine(self._engine.connection) as engine:
            await engine.read.wait_for_service_account(NAMESPACE)
            setup = ExerciseSetup(engine, scenario)
            runner = Runner(engine, scenario, setup, self._settings)
            first = [ScenarioStep("apply", each.place, {"manifests": [each]}) for each in scenario.manifests]
            async with setup.in_use(self._left_behind):
                for step in (*first, *scenario.steps):
                    try:
                        await runner.take(step)
                    except CockpitError as error:
                        text = words.not_set_up_text(step.place, error, self.command("reset"))
                        raise (BadInput if error.exit_code == BadInput.exit_code else Unreachable)(
                            text
                        ) from None
            await self._store.update(lambda attempt: replace(attempt, ready=True))
        self._land_in_namespace()

    def _land_in_namespace(self) -> None:
        if self._engine.lab:
            self._engine.lab.set_namespace(NAMESPACE)

    async def agree_to_check(self, confirm: Confirm) -> None:
        self._store.require_idle(await self.attempt())
        steps = [step for goal in self.exercise.goals for step in goal.steps]
        await ExerciseSetup(self._engine, replace(self.exercise.scenario, steps=tuple(steps))).validate()
        effects = self._effects(steps)
        plan = self._plan("check", effects)
        if effects and not self._engine.lab:
            await confirm(plan)

    async def check(self, tell: Tell) -> CheckResult:
        exercise = self.exercise
        async with self._store.alone(), LiveEngine(self._engine.connection) as engine:
            checker = Checker(engine, exercise, self._settings, tell, self._left_behind)
            goals = await checker.run()
            now = await self._store.update(lambda attempt: replace(attempt, tries=attempt.tries + 1))
        return CheckResult(
            exercise.name,
            exercise.title,
            exercise.digest,
            goals,
            now.tries,
            now.hints,
            now.solution_seen,
            now.started,
            time.time(),
        )

    async def take_hint(self) -> Attempt:
        await self.attempt()
        most = len(self.exercise.hints)
        return await self._store.update(lambda attempt: replace(attempt, hints=min(attempt.hints + 1, most)))

    async def see_solution(self) -> Attempt:
        await self.attempt()
        return await self._store.update(lambda attempt: replace(attempt, solution_seen=True))

    async def node_notes(self) -> list[str]:
        """Names the nodes that were left alone, and that may be in the exercise's way."""
        return words.cordoned_notes([node.name for node in await self._engine.read.nodes() if node.cordoned])

    def _effects(self, steps: Sequence[ScenarioStep]) -> list[str]:
        verbs = {step.verb for step in steps}
        addresses = {step.options.get("to", "") for step in steps if step.verb in (Verb.PROBE, Verb.LOAD)}
        return words.step_effects(verbs, addresses, None if self._engine.lab else self._settings.image)

    def _plan(self, action: str, effects: Sequence[str]) -> Plan:
        async def consent(_: Emit) -> None:
            """Does nothing. This plan only asks for consent, and the work is done afterwards."""

        preview = Preview(f"{action} exercise {self.exercise.name}", self.exercise.title, tuple(effects))
        plan = Plan.of(preview, Action(), consent)
        self._engine.require_writable(plan)
        return plan
