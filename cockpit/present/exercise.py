"""Draws an exercise: its task, its goals, its hints and its solution."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from cockpit.model.exercise import NAMESPACE, ExerciseView, GoalResult
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, cut, fitted, heading, line, wrapped
from cockpit.present.words import exercise as words

_MARK_WIDTH = len("· not checked ")


def _mark(goal: GoalResult, checking: bool) -> tuple[str, str]:
    if checking:
        return "… checking", WARN
    if goal.met:
        return "✓ met", GOOD
    return ("✗ not met", f"bold {BAD}") if goal.checked else ("· not checked", FAINT)


def _beside(label: str, style: str, rows: Sequence[Text]) -> list[Text]:
    return [line((f"{'' if n else label:<{_MARK_WIDTH}}", style), row) for n, row in enumerate(rows)]


def _text_rows(goal: GoalResult, width: int, checking: bool, most: int | None = None) -> list[Text]:
    rows = wrapped(goal.text, width - _MARK_WIDTH)
    return _beside(*_mark(goal, checking), rows if most is None else cut(rows, most))


def goal_lines(goal: GoalResult, width: int, checking: bool = False) -> list[Text]:
    lines, room = _text_rows(goal, width, checking), width - _MARK_WIDTH
    if goal.reason:
        lines += _beside("  why", FAINT, wrapped(goal.reason, room, WARN))
    if goal.detail:
        lines += _beside("  found" if goal.checked else "", FAINT, wrapped(goal.detail, room, FAINT))
    return lines


def verdict_line(goals: Sequence[GoalResult]) -> Text:
    return Text(words.verdict_text(goals), f"bold {GOOD if all(goal.met for goal in goals) else WARN}")


def hint_lines(taken: Sequence[str], total: int, width: int) -> list[Text]:
    if not total:
        return [Text(words.NO_HINTS)]
    return [
        row
        for number, hint in enumerate(taken, 1)
        for row in _beside(f"Hint {number} of {total}", ACCENT, wrapped(hint, width - _MARK_WIDTH))
    ]


def solution_lines(commands: Iterable[tuple[str, str]], width: int) -> list[Text]:
    """Each command comes with its explanation, which is drawn as a comment so that all can be pasted."""
    lines = []
    for run, why in commands:
        lines += [line(("# ", FAINT), row) for row in wrapped(why, width - 2, FAINT)] if why else []
        lines += [Text(row, ACCENT) for row in run.split("\n")]
    return lines


def task_lines(view: ExerciseView, width: int) -> list[Text]:
    lines = wrapped(view.title, width, "bold")
    for paragraph in view.task:
        lines += wrapped(paragraph, width)
    lines += heading(f"Goals, in namespace {NAMESPACE}")
    for index, goal in enumerate(view.goals):
        lines += goal_lines(goal, width, index == view.checking)
    if view.judged:
        lines += [Text(), verdict_line(view.goals)]
    return [*lines, Text(), *hint_lines(view.hints, view.all_hints, width)] if view.hints else lines


def bar_lines(view: ExerciseView, width: int, most: int) -> list[Text]:
    """Fits the exercise into a few lines. After a failed check, its reason comes before the task."""
    solved = view.judged and all(goal.met for goal in view.goals)
    status = Text(view.status, f"bold reverse {GOOD}" if solved else WARN)
    title = Text(view.title, f"bold {ACCENT}")
    title.truncate(max(1, width - status.cell_len - 1), overflow="ellipsis", pad=True)
    failed = next((g for g in view.goals if not g.met and (g.reason or g.detail)), None)
    why = wrapped(failed.reason or failed.detail, width - _MARK_WIDTH, WARN) if failed else []
    task = wrapped(" ".join(view.task), width)

    room = most - 1
    goals = [_text_rows(goal, width, n == view.checking) for n, goal in enumerate(view.goals)]
    if sum(map(len, goals)) + len(why or task) > room:
        goals = [_text_rows(goal, width, n == view.checking, 1) for n, goal in enumerate(view.goals)]
    shown = list(range(len(goals)))
    if len(goals) > room - 1:  # The goal that the student is at stays in view.
        at = next((n for n, goal in enumerate(view.goals) if not goal.met), len(goals) - 1)
        first = max(0, at + 1 - (room - 1))
        shown = shown[first : first + room - 1]
    room -= sum(len(goals[n]) for n in shown)
    why = cut(why, room)
    lines = [line(title, " ", status), *cut(task, room - len(why))]
    for n in shown:
        lines += goals[n] + (_beside("  why", FAINT, why) if view.goals[n] is failed else [])
    return [fitted(row, width) for row in lines]
