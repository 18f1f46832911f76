"""Draws a scenario's narration below the panes."""

from enum import Enum, auto

from rich.text import Text

from cockpit.model.snapshot import Guide
from cockpit.model.text import clock
from cockpit.present.layout import ACCENT, FAINT, GOOD, WARN, line, wrapped

_REVIEW = "magenta"


class Moment(Enum):
    WAITING = auto()  # for the teacher, with the panes live
    FROZEN = auto()  # for the teacher, with the panes as they were when it was said
    RUNNING = auto()  # the steps that follow what was said
    REVIEW = auto()


def guide_lines(guide: Guide, width: int, moment: Moment = Moment.WAITING, at: float = 0) -> list[Text]:
    """Draws the lesson's progress bar and the words below it. `at` is the time that the panes show."""
    badge, colour, remark = "", ACCENT, ""
    if moment is Moment.REVIEW:
        badge, colour, remark = "REVIEW", _REVIEW, f"the screen as it was at {clock(at)}"
    elif moment is Moment.RUNNING:
        badge, colour = "WATCH", GOOD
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
    rule.append("━" * done, colour).append("─" * (rest - done), FAINT)
    return [rule, *wrapped(guide.text, width, "bold")]
