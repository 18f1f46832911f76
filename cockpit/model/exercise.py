"""Defines what the cluster remembers of an exercise, and what a check of it finds."""

from cockpit.model.record import record

NAMESPACE = "exercise"


@record
class Attempt:
    """One student's go at one exercise. It is kept on the Namespace, so every process sees the same."""

    exercise: str
    started: float = 0
    ready: bool = False  # False until the exercise is set up in full
    tries: int = 0
    hints: int = 0
    solution_seen: bool = False
    busy_until: float = 0  # on the cluster's clock, while a check or a set-up is running


@record
class GoalResult:
    text: str
    met: bool = False
    checked: bool = False
    reason: str = ""  # the author's own sentence
    detail: str = ""  # what was measured, or why nothing was


@record
class CheckResult:
    exercise: str
    title: str
    digest: str  # of the exercise's file
    goals: tuple[GoalResult, ...]
    tries: int
    hints: int
    solution_seen: bool
    started: float
    checked_at: float

    @property
    def solved(self) -> bool:
        return bool(self.goals) and all(goal.met for goal in self.goals)


@record
class ExerciseView:
    """Holds what the student is shown of an exercise."""

    title: str
    task: tuple[str, ...]
    goals: tuple[GoalResult, ...]
    hints: tuple[str, ...] = ()  # those that were taken
    all_hints: int = 0
    checking: int | None = None  # the index of the goal that is being checked
    status: str = ""  # what is under way, or when the goals were checked
    judged: bool = False  # True once a check has run to its end
