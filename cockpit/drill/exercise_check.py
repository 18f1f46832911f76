"""Checks an exercise's goals by what the cluster does, and puts back whatever the check itself changed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from cockpit.analysis.rollout import rollout
from cockpit.drill.exercise import Exercise, Goal
from cockpit.drill.exercise_setup import CheckSetup
from cockpit.drill.runner import Runner
from cockpit.engine import LiveEngine
from cockpit.model.errors import BadInput, CockpitError, Refused
from cockpit.model.exercise import GoalResult
from cockpit.model.snapshot import Snapshot
from cockpit.present.words import exercise as words
from cockpit.probe.settings import ProbeSettings
from cockpit.system.tasks import background

SETTLE_SECONDS = 60
GRACE_SECONDS = 5  # for the later goals, once one has failed

Tell = Callable[[Sequence[GoalResult]], None]  # given the results so far; the next goal is being checked


async def judge_together(
    goals: Sequence[Goal],
    judge: Callable[[Goal], Awaitable[GoalResult]],
    found: Callable[[GoalResult], None],
    grace: float = GRACE_SECONDS,
) -> None:
    """Checks the goals at once, and reports them in order. A failure cuts short only the goals after it."""

    async def one(goal: Goal) -> GoalResult:
        return await judge(goal)

    async with background() as tasks:
        running, failed = [tasks.start(one(goal)) for goal in goals], False
        for goal, task in zip(goals, running, strict=True):
            if not failed:
                await asyncio.wait([task])
            result = task.result() if task.done() else GoalResult(goal.text, detail=words.AFTER_A_FAILURE)
            found(result)
            if not (result.met or failed):
                failed = True
                await asyncio.wait(running, timeout=grace)


class Checker:
    def __init__(
        self,
        engine: LiveEngine,
        exercise: Exercise,
        settings: ProbeSettings,
        tell: Tell,
        left_behind: list[str],
    ) -> None:
        self._engine, self._exercise, self._settings, self._tell = engine, exercise, settings, tell
        self._results: list[GoalResult] = []
        self._left_behind = left_behind

    async def run(self) -> tuple[GoalResult, ...]:
        goals = self._exercise.goals
        self._tell(())
        if looking := [goal for goal in goals if not goal.acts]:
            await self._check(looking)
        for goal in goals[len(looking) :]:
            if all(result.met for result in self._results):
                await self._check([goal])
            else:
                self._found(GoalResult(goal.text, detail=words.AFTER_A_FAILURE))
        return tuple(self._results)

    def _found(self, result: GoalResult) -> None:
        self._results.append(result)
        self._tell(tuple(self._results))

    async def _check(self, goals: Sequence[Goal]) -> None:
        setup, before = CheckSetup(self._engine, self._exercise.scenario), len(self._results)
        try:
            async with setup.in_use(self._left_behind):
                await self._engine.until(self._is_at_rest, SETTLE_SECONDS)
                await judge_together(goals, lambda goal: self._judge(goal, setup), self._found)
        except CockpitError as error:
            for goal in goals[len(self._results) - before :]:
                self._found(GoalResult(goal.text, detail=str(error)))

    def _is_at_rest(self, snapshot: Snapshot) -> bool:
        workload, state = snapshot.objects.workload, rollout(snapshot, self._engine.now())
        return workload is None or workload.paused or state.settled or bool(state.stuck)

    async def _judge(self, goal: Goal, setup: CheckSetup) -> GoalResult:
        runner = Runner(self._engine, self._exercise.scenario, setup, self._settings)
        for step in goal.steps:
            try:
                await runner.take(step)
            except CockpitError as error:
                # The answer is no if something is refused or missing. Any other error gives no answer.
                is_no = error.exit_code in (Refused.exit_code, BadInput.exit_code)
                detail = words.finding_text(error)
                if not is_no or self._engine.snapshot.sources.stale_since is not None:
                    return GoalResult(goal.text, detail=detail)
                return GoalResult(goal.text, False, True, step.options.get("reason", goal.reason), detail)
        return GoalResult(goal.text, True, True)
