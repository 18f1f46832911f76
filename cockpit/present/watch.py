"""A watch while it runs: what is changing or in trouble now, and a timeline of what has happened."""

from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from cockpit.analysis.watch import outcome
from cockpit.model.text import clock, count, span
from cockpit.model.watch import Standing, Watch, WorkloadState
from cockpit.model.workload import Ref
from cockpit.present.layout import ACCENT, BAD, FAINT, WARN, cut, heading, line, notes, wrapped
from cockpit.present.words import watch as words
from cockpit.present.words.loss import loss_text
from cockpit.present.words.sentences import capital

Logs = Mapping[Ref, Sequence[str]]  # the last log lines of each workload's failing Pod

_MARKS = {
    Standing.STUCK: ("✗", BAD),
    Standing.SHORT: ("!", WARN),
    Standing.ROLLING: ("→", ACCENT),
    Standing.SCALING: ("→", ACCENT),
    Standing.HELD: ("!", WARN),
}
_FEWEST_IN_TIMELINE, _MOST_PRINTED = 3, 5


def headline_lines(watch: Watch, width: int) -> list[Text]:
    verdict = outcome.verdict(watch)
    tone = "" if verdict in (outcome.WatchVerdict.OK, outcome.WatchVerdict.UNKNOWN) else BAD
    return wrapped(words.headline(watch), width, f"bold {tone}".strip())


def present_lines(watch: Watch, now: float, width: int, logs: Logs) -> list[Text]:
    """Returns only what is changing or in trouble now, the worst first."""
    lines = notes(
        (words.blind_text(each) for each in watch.blind_spells if each.ended is None), width, WARN, "? "
    )
    harms = (
        f"{words.harm_text(each)}, for {span(now - each.began)} now"
        for each in watch.incidents
        if each.ended is None
    )
    lines += notes(harms, width, BAD, "✗ ")
    lines += notes(
        (words.blocked_text(each) for each in watch.blocked_drains if each.ended is None), width, BAD, "✗ "
    )
    active = (state for state in watch.states if not state.is_at_rest)
    for state in sorted(
        active, key=lambda s: (s.was_troubled_before, list(Standing).index(s.standing), s.workload.path)
    ):
        lines += _state_lines(state, logs.get(state.workload, ()), width)
    for absence in (each for each in watch.absences if each.ended is None):
        since = "since before the watch" if absence.was_out_before else f"for {span(now - absence.began)}"
        lines += wrapped(f"Node {absence.node} has been out {since}", width, WARN, "! ")
    return lines


def _state_lines(state: WorkloadState, log: Sequence[str], width: int) -> list[Text]:
    mark, tone = _MARKS[state.standing]
    text = f"{words.state_text(state)} ({state.ready:,} of {state.wanted:,} Ready)"
    detail = words.detail_text(state)
    return [
        *wrapped(text, width, tone, f"{mark} "),
        *(cut(wrapped(detail, width, "", "    "), 2) if detail else ()),
        *(line(("    | ", FAINT), row) for row in log),
    ]


def _happenings(watch: Watch) -> Iterator[tuple[float, str, str]]:
    """Yields the time, the words and the tone of each entry in the timeline."""
    for change in watch.changes:
        yield change.at, capital(words.change_text(change)), ""
    for incident in watch.incidents:
        yield incident.began, words.incident_text(incident), BAD
    for blocked in watch.blocked_drains:
        yield blocked.since, words.blocked_text(blocked), WARN
    for spell in watch.blind_spells:
        yield spell.began, words.blind_text(spell), WARN
    for note in watch.guard.notes if watch.guard else ():
        yield note.at, note.text, ACCENT


def timeline_lines(watch: Watch, width: int, most: int) -> list[Text]:
    """Returns at most that many lines, of the latest whole entries. The newest comes last."""
    lines: list[Text] = []
    for at, text, tone in sorted(_happenings(watch), key=lambda each: each[0])[::-1]:
        entry = wrapped(text, width, tone, f"{clock(at)}  ")
        if len(lines) + len(entry) > most:
            return lines or entry[:most]
        lines[:0] = entry
    return lines


def watch_lines(
    watch: Watch, now: float, width: int, height: int, logs: Logs, printed: Sequence[str] = ()
) -> list[Text]:
    """Lays the whole watch out in that many lines. `printed` is the output of its command."""
    lasted = span((watch.ended or now) - watch.began)
    about = f"Watching {words.scope_text(watch.scope)} on {watch.context}, for {lasted} now."
    if watch.has_command:
        about += f" {words.command_text(watch)}."
    top = [*headline_lines(watch, width), *wrapped(about, width, FAINT)]
    for loss in watch.losses:
        top += wrapped(
            f"Requests lost by {loss.service}: {loss_text(loss.counts)}",
            width,
            BAD if loss.counts.lost else "",
        )
    output = (
        [*heading("The command's output"), *(line(f"  {row}") for row in printed[-_MOST_PRINTED:])]
        if printed
        else []
    )
    room = height - len(top) - len(output) - 4  # Each of the two headings takes two lines.
    calm = [
        Text(f"Nothing is changing or in trouble, among {count(len(watch.workloads), 'workload')}.", FAINT)
    ]
    present = cut(present_lines(watch, now, width, logs) or calm, max(1, room - _FEWEST_IN_TIMELINE))
    timeline = timeline_lines(watch, width, max(1, room - len(present))) or [
        Text("Nothing has happened yet.", FAINT)
    ]
    return [*top, *heading("Now"), *present, *heading("Timeline"), *timeline, *output][:height]


class WatchNews:
    """Tells a watch as a line for each thing that happens, for a pipe or a log file."""

    def __init__(self) -> None:
        self._told: set[tuple[float, str]] = set()
        self._states: dict[Ref, str] = {}
        self._logs: Logs = {}
        self._last: Watch | None = None

    def lines(self, watch: Watch, now: float, logs: Logs) -> list[str]:
        news = self._of_watch(watch, now) if watch is not self._last else []
        for ref, log in logs.items():
            if log and log != self._logs.get(ref):
                news += [
                    f"{clock(now)} The failing Pod of {ref.full_name} last logged:",
                    *(f"    | {row}" for row in log),
                ]
        self._last, self._logs = watch, dict(logs)
        return news

    def _of_watch(self, watch: Watch, now: float) -> list[str]:
        # A burst of lost requests is told once it has stopped growing.
        growing = {each.began for each in watch.incidents if each.lost and now - (each.ended or now) < 5}
        entries = {(at, text) for at, text, _ in _happenings(watch) if at not in growing}
        news = [f"{clock(at)} {text}" for at, text in sorted(entries - self._told)]
        self._told = entries
        for state in watch.states:
            text = f"{words.state_text(state)}. {words.detail_text(state)}".strip()
            if text != self._states.get(state.workload) and state.standing is not Standing.DELETED:
                self._states[state.workload] = text
                news.append(f"{clock(now)} {text}")
        return news
