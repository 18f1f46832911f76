"""Draws a scenario's narration below the panes."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import groupby

from rich.text import Text

from cockpit.model.lesson import AnswerField, ShownChange
from cockpit.model.record import record
from cockpit.model.snapshot import Guide
from cockpit.model.text import clock, count
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, flowed, line, wrapped

_REVIEW = "magenta"
_MOST_CHANGES = 3
_MOST_PLACES = 3  # in a manifest, for each change
_INDENT = " " * 8


class Moment(Enum):
    WAITING = auto()  # for the teacher, with the panes live
    FROZEN = auto()  # for the teacher, with the panes as they were when it was said
    RUNNING = auto()  # the steps that follow what was said
    REVIEW = auto()


@record
class Asides:
    """Holds what a guided lesson shows below its narration."""

    answer: AnswerField | None = None
    outcome: str = ""  # compares an earlier answer with what happened
    matches: bool | None = None
    changes: tuple[ShownChange, ...] = ()
    failed: bool = False


def guide_lines(
    guide: Guide, width: int, moment: Moment = Moment.WAITING, at: float = 0, asides: Asides | None = None
) -> list[Text]:
    """Draws the lesson's progress bar and the words below it. `at` is the time that the panes show."""
    asides = asides or Asides()
    lines = [_rule(guide, width, moment, at, asides.failed)]
    if asides.outcome:
        mark, colour = {True: ("✓ ", GOOD), False: ("× ", WARN), None: ("", ACCENT)}[asides.matches]
        lines += wrapped(asides.outcome, width, f"bold {colour}", mark)
    lines += wrapped(guide.text, width, "bold")
    if asides.answer:
        lines += _answer_lines(asides.answer, width, moment in (Moment.WAITING, Moment.FROZEN))
    return [*lines, *change_lines(asides.changes, width)]


def _rule(guide: Guide, width: int, moment: Moment, at: float, failed: bool) -> Text:
    badge, colour, remark = "", ACCENT, ""
    if moment is Moment.REVIEW:
        badge, colour, remark = "REVIEW", _REVIEW, f"the screen as it was at {clock(at)}"
    elif moment is Moment.RUNNING:
        badge, colour = "WATCH", GOOD
    elif failed:
        badge, colour = "NOT AS EXPECTED", BAD
    elif guide.question:
        badge, colour = "WHAT WILL HAPPEN?", WARN
    if moment is Moment.FROZEN:
        remark = f"the screen is frozen at {clock(at)}; the cluster goes on"
    place = f"Step {guide.step} of {guide.steps}" if guide.step else "Scenario"
    rule = line((f" {' · '.join(filter(None, [place, badge]))} ", f"bold reverse {colour}"), " ")
    if remark:
        rule.append(f"{remark} ", colour)
    rest = max(0, width - len(rule))
    done = rest * guide.step // max(guide.steps, 1)
    return rule.append("━" * done, colour).append("─" * (rest - done), FAINT)


def _answer_lines(answer: AnswerField, width: int, is_open: bool) -> list[Text]:
    chosen = f"bold reverse {WARN}"
    if not is_open:
        if not answer.typed:
            return []
        given = answer.choices[int(answer.typed) - 1] if answer.choices else answer.typed
        return wrapped(f"Your answer: {given}", width, WARN)
    if not answer.choices:
        return [line(("Type a number: ", WARN), (f" {answer.typed}_ ", chosen))]
    entries = [
        line((f"[{key}] {text} ←", chosen))
        if str(key) == answer.typed
        else line((f"[{key}]", f"bold {WARN}"), f" {text}  ")
        for key, text in enumerate(answer.choices, 1)
    ]
    return [part for row in flowed(entries, width, " ") for part in wrapped(row, width)]


def change_lines(changes: Sequence[ShownChange], width: int) -> list[Text]:
    """Draws each change as its command, with the manifest's lines below it."""
    changes = list(dict.fromkeys(changes))  # A repeat makes the same change again.
    hidden = len(changes) - _MOST_CHANGES
    lines = [Text(f"After {count(hidden, 'earlier change')}:", FAINT)] if hidden > 0 else []
    for change in changes[-_MOST_CHANGES:]:
        lines += wrapped(change.command, width, ACCENT, "Ran:  $ " if change.made else "Next: $ ")
        places = [(within, list(rows)) for within, rows in groupby(change.lines, lambda row: row.within)]
        for within, rows in places[:_MOST_PLACES]:
            fields = [
                line((f"- {row.text}", f"bold {BAD}") if row.removed else (f"+ {row.text}", f"bold {GOOD}"))
                for row in rows
            ]
            together = flowed([Text(within), *fields], width - len(_INDENT))
            lines += [line(_INDENT, row) for row in together]
        if len(places) > _MOST_PLACES:
            lines[-1].append("  …", FAINT)
    return lines
