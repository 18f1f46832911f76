"""Words what a lesson says by itself: measured values, a student's answers, another try, and the end."""

from cockpit.model.errors import CockpitError
from cockpit.model.text import clean, count

UNKNOWN = "(unknown)"
GOING_ON = "The lesson goes on, and the screen is live again."
TRYING_AGAIN = "We try the step again."
PLAN_SHOWN = "This is the plan: what a drain of the node would do. Making it changed nothing."
HIDDEN = "(not shown)"


def value_text(value: float | str) -> str:
    """Rounds a number for reading aloud, but never a small one to zero."""
    if isinstance(value, str):
        return clean(value, 300) or "none"
    digits = 1 if abs(value) >= 10 else next((n for n in range(2, 10) if round(value, n)), 1)
    return f"{value:,.{digits}f}".rstrip("0").removesuffix(".")


def outcome_text(answer: str, happened: str, matches: bool | None) -> str:
    answer, happened = answer.rstrip("."), happened.rstrip(".")
    if not happened:
        yours = f"Your answer: {answer}. " if answer else ""
        return f"{yours}What Kubernetes did is not known, or is none of the choices."
    if matches is None:
        return f"The answer: {happened}."
    if not matches:
        return f"Your answer: {answer}. What happened: {happened}."
    if answer == happened:
        return f"Your answer was right: {answer}."
    return f"Your answer, {answer}, was close enough to what happened: {happened}."


def another_try_text(error: CockpitError, place: str) -> str:
    return (
        f"This step did not end as the lesson expects: {str(error).rstrip('.')} ({place}). "
        "The cluster may only be slow. Space tries the step again, and Esc ends the lesson."
    )


def end_text(right: int, compared: int) -> str:
    if not compared:
        return "That is the end of the lesson."
    return f"That is the end of the lesson. You got {right} of {count(compared, 'question')} right."


def not_set_text(path: str) -> str:
    return f"# {path} is not set"


def unread_text(name: str) -> str:
    return f"# {name} does not exist, or could not be read"
