"""Draws a watch on the screen: as a pane of its own, and as the timeline at the foot of the overview."""

from rich.text import Text

from cockpit.analysis.watch.outcome import WatchVerdict, verdict
from cockpit.model.text import clock, count
from cockpit.model.watch import Watch
from cockpit.present.layout import ACCENT, BAD, FAINT, WARN, fitted, heading, line, side_by_side
from cockpit.present.panes.view import FOR_EVER, Frame, View
from cockpit.present.report.terminal import account_lines
from cockpit.present.report.watch import watch_period, watch_sections, watch_title
from cockpit.present.watch import Logs, present_lines, timeline_lines
from cockpit.present.words.watch import headline

_TONES = {WatchVerdict.OK: "", WatchVerdict.UNKNOWN: WARN}
_SHOWN_OTHERWISE = ("Outcome", "Changes")  # The answer and the timeline hold what these sections say.
_TWO_COLUMNS, _GAP = 150, 4
_FEWEST_BESIDE, _MOST_TIMELINE_LINES = 10, 300  # The first is for a timeline that has the account beside it.


def _tone(watch: Watch) -> str:
    return _TONES.get(verdict(watch), BAD)


def watch_view(watch: Watch | None, frame: Frame, logs: Logs) -> View:
    """Shows what is changing, what that has cost so far, and the timeline. At the end it shows the report."""
    if watch is None:
        return View("The watch begins once the Pods have been read.", tone=FAINT)
    title, period = watch_title(watch), watch_period(watch, frame.now)
    sections = watch_sections(watch, frame.now)
    if watch.ended:
        return View("", account_lines(title, period, sections, frame.width)[1:], _tone(watch), keeps=FOR_EVER)
    is_wide = frame.width >= _TWO_COLUMNS and not frame.filter
    width = (frame.width - _GAP) // 2 if is_wide else frame.width
    costs = [section for section in sections if section.title not in _SHOWN_OTHERWISE]
    account = account_lines(title, period, costs, width)
    calm, quiet = Text("Nothing is changing or in trouble.", FAINT), Text("Nothing has happened yet.", FAINT)
    present = [*heading("Now"), *(present_lines(watch, frame.now, width, logs) or [calm])]
    most = max(_FEWEST_BESIDE, frame.height - len(present) - 2) if is_wide else _MOST_TIMELINE_LINES
    timeline = [*heading("Timeline"), *(timeline_lines(watch, width, most) or [quiet])]
    if is_wide:
        return View(headline(watch), side_by_side([present + timeline, account], width, _GAP), _tone(watch))
    return View(headline(watch), [*present[1:], *account, *timeline], _tone(watch))


def overview_timeline(watch: Watch, width: int, most: int) -> list[Text]:
    """Returns a rule with the watch's answer in it, and the latest entries, in at most that many lines."""
    lines = [_rule(f"Since {clock(watch.began)}", Text(headline(watch), _tone(watch)), width)]
    if spells := watch.blind_spells:  # Later entries must not push this out of sight.
        last = spells[-1]
        when = f"from {clock(last.began)} " + (f"to {clock(last.ended)}" if last.ended else "on")
        earlier = f", and {count(len(spells) - 1, 'time')} before" if len(spells) > 1 else ""
        lines.append(line((f" ? The cluster could not be seen {when}{earlier}.", WARN)))
    entries = timeline_lines(watch, width - 2, most - len(lines)) if most > len(lines) else []
    return [*lines, *(line(" ", entry) for entry in entries)]


def _rule(title: str, answer: Text, width: int) -> Text:
    start = line(("─ ", FAINT), (title, f"bold {ACCENT}"), (" ─ ", FAINT))
    room = max(1, width - start.cell_len - 2)
    shown = fitted(answer, min(room, answer.cell_len))
    return line(start, shown, (" " + "─" * (room - shown.cell_len + 1), FAINT))
