"""Reads an exercise: a scenario with a task, goals, hints and a worked solution."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable

from cockpit.drill import steps
from cockpit.drill.manifests import BUNDLED, Manifests
from cockpit.drill.scenario import EXERCISE_FIELDS, FIELDS, Scenario, ScenarioFile, bundled, find, scenario_in
from cockpit.drill.source import Value, nearest
from cockpit.drill.steps import ScenarioStep
from cockpit.model.exercise import NAMESPACE, ExerciseView, GoalResult
from cockpit.model.text import defused, listing

FOLDER = BUNDLED / "exercises"
LEVELS = ("easy", "medium", "hard")
GOAL_WAIT = 30
_LOOKING = ("wait", "hold", "assert", "pause", "plan-drain")
_ACTING = (
    "probe", "load", "compare", "restart", "drain", "cordon", "uncordon", "stop-node", "start-node", "delete",
)  # fmt: skip
_NOT_IN_SET_UP = ("say", "ask", "metrics", "maintain")
# kubectl at the start of a command, unless that command names a namespace already.
_BARE_KUBECTL = re.compile(
    r"(?:^|(?<=[|;&(]))(\s*kubectl)(?=\s)"
    r"(?!(?:(?! -- )[^|;&(\n])*\s(?:-n|--namespace|-A|--all-namespaces)\b)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Goal:
    text: str
    reason: str
    steps: tuple[ScenarioStep, ...]

    @property
    def acts(self) -> bool:
        return any(step.verb not in _LOOKING for step in self.steps)


@dataclass(frozen=True)
class SolutionLine:
    """A line of the worked solution. It is only ever printed."""

    run: str
    why: str = ""


@dataclass(frozen=True)
class Exercise:
    scenario: Scenario  # Its manifests and steps set the exercise up.
    source: str  # what names it on the command line
    digest: str
    level: str
    task: tuple[str, ...]  # paragraphs
    goals: tuple[Goal, ...]
    hints: tuple[str, ...]
    solution: tuple[SolutionLine, ...]

    @property
    def name(self) -> str:
        return self.scenario.name

    @property
    def title(self) -> str:
        return self.scenario.title

    @property
    def view(self) -> ExerciseView:
        """Returns the exercise as it is shown before any check."""
        goals = tuple(GoalResult(goal.text) for goal in self.goals)
        return ExerciseView(self.title, self.task, goals, all_hints=len(self.hints))


def bundled_exercises() -> dict[str, Traversable]:
    return bundled(FOLDER)


def load_exercise(name: str) -> Exercise:
    """`name` is a file, or a bundled exercise by its name, its number, or its name without the number."""
    return exercise_in(find(name, FOLDER, "exercise"), name)


def exercise_in(file: ScenarioFile, source: str) -> Exercise:
    root = file.root([*FIELDS, *EXERCISE_FIELDS], {})
    given = root.fields()
    for needed in ("task", "goals", "solution", "manifests"):
        if needed not in given:
            raise root.error(f'an exercise needs "{needed}"')
    if not given["manifests"].items():
        raise given["manifests"].error("an exercise needs at least one manifest")
    scenario = scenario_in(root, file, needs_steps=False)
    for step in scenario.steps:
        if step.verb in _NOT_IN_SET_UP:
            raise step.error(f"{step.verb} cannot be among the steps that set an exercise up")
    level = given["level"].text().lower() if "level" in given else ""
    if level not in ("", *LEVELS):
        raise given["level"].error(f'unknown level "{level}". {nearest(level, LEVELS)}')
    if not (solution := tuple(map(_command, given["solution"].items()))):
        raise given["solution"].error("the solution needs at least one kubectl command")
    return Exercise(
        scenario,
        source,
        hashlib.sha256(file.file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:12],
        level,
        _paragraphs(given["task"]),
        _goals(given["goals"], Manifests(file.folder)),
        tuple(map(_sentence, given["hints"].items())) if "hints" in given else (),
        solution,
    )


def _paragraphs(value: Value) -> tuple[str, ...]:
    lines = (defused(" ".join(line.split())) for line in value.text(strict=False).splitlines())
    if not (paragraphs := tuple(filter(None, lines))):
        raise value.error("this is empty; write a sentence here")
    return paragraphs


def _sentence(value: Value) -> str:
    return " ".join(_paragraphs(value))


def _goals(value: Value, manifests: Manifests) -> tuple[Goal, ...]:
    goals: list[Goal] = []
    for item in value.items():
        given = item.fields(("text", "reason", "check"))
        for needed in ("text", "check"):
            if needed not in given:
                raise item.error(f'a goal needs "{needed}"')
        check = steps.read_steps(given["check"], manifests)
        _require_harmless(check)
        steps.check_rounds(check)
        if not any(step.expectations or step.verb in ("drain", "compare") for step in check):
            raise item.error("this goal tests nothing; add a wait, a hold or an assert")
        reason = _sentence(given["reason"]) if "reason" in given else ""
        goal = Goal(_sentence(given["text"]), reason, tuple(map(_with_goals_wait, check)))
        if goals and goals[-1].acts and not goal.acts:
            raise item.error(
                "this goal only looks, so put it before the goals that drain, restart or send requests"
            )
        goals.append(goal)
    if not goals:
        raise value.error("an exercise needs at least one goal")
    return tuple(goals)


def _with_goals_wait(step: ScenarioStep) -> ScenarioStep:
    return replace(step, options={"within": GOAL_WAIT, **step.options}) if step.verb == "wait" else step


def _require_harmless(check: Sequence[ScenarioStep]) -> None:
    """A check must never remove or overwrite the student's work."""
    for step in check:
        if step.verb not in (*_LOOKING, *_ACTING):
            allowed = listing((*_LOOKING, *_ACTING), None)
            raise step.error(
                f"{step.verb} cannot be in a check, which keeps the student's work. Use {allowed}"
            )
        if step.verb == "delete" and step.options["object"] not in ("pod/any", "po/any"):
            raise step.error("a check keeps the student's work, so it may delete only pod/any")
        for setting in ("force", "delete-emptydir-data", "guard"):
            if step.verb in ("drain", "restart") and step.options.get(setting):
                raise step.error(f'a check keeps the student\'s work, so it may not use "{setting}"')


def _command(item: Value) -> SolutionLine:
    given = item.fields(("run", "why")) if item.is_mapping else {"run": item}
    if "run" not in given:
        raise item.error('a line of the solution needs "run"')
    run = "\n".join(map(defused, given["run"].text(strict=False).strip().splitlines()))
    if not run.startswith("kubectl "):
        raise item.error('each line of the solution starts with "kubectl"')
    why = _sentence(given["why"]) if "why" in given else ""
    return SolutionLine(_BARE_KUBECTL.sub(rf"\1 -n {NAMESPACE}", run), why)
