"""Makes the text that the commands print."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from cockpit.analysis.stopwatch import Lap
from cockpit.model.probing import NodeTest, Outcome, Tally
from cockpit.model.snapshot import Guide, Snapshot
from cockpit.model.text import clock, count, listing
from cockpit.present.documents import Document
from cockpit.present.layout import (
    ACCENT,
    FAINT,
    GOOD,
    WARN,
    header,
    line,
    notes,
    table,
    wrapped,
    wrapped_table,
)
from cockpit.present.panes import PANES
from cockpit.present.panes.bars import header_line
from cockpit.present.panes.probe import tally_lines
from cockpit.present.panes.timeline import entry_line
from cockpit.present.panes.view import Frame
from cockpit.present.words.amounts import rate_text
from cockpit.present.words.stopwatch import lap_note
from cockpit.present.words.timeline import Topic, topic_of


def status_lines(snapshot: Snapshot, now: float, width: int) -> list[Text]:
    width = min(width, 120)
    lines = [header_line(snapshot, now, width)]
    for name, viewer in PANES.items():
        view = viewer(snapshot, Frame(now, width - 2, 0, full=True, brief=True))
        lines += [Text(), Text(f"{name} ─ {view.answer}", f"bold {view.tone}")]
        lines += (line("  ", row) for row in view.lines)
    return lines


def probe_lines(tally: Tally, now: float, width: int) -> list[Text]:
    title = Text(f"Probed {tally.vantage.name}, at {rate_text(tally.rate)}", "bold")
    return [title, *tally_lines(tally, Frame(now, min(width, 110), 0, full=True, brief=True))]


def load_text(outcomes: Mapping[str, int]) -> str:
    if not outcomes:
        return "The load has ended."
    sent, succeeded = sum(outcomes.values()), outcomes.get(Outcome.OK, 0)
    failures = listing((f"{name}: {n:,}" for name, n in outcomes.items() if name != Outcome.OK), None)
    text = f"The load has ended. {succeeded:,} of {count(sent, 'request')} succeeded"
    return f"{text}; {sent - succeeded:,} did not ({failures})." if failures else f"{text}."


def lap_line(lap: Lap, test: NodeTest, now: float) -> str:
    return f"{lap.after:+7.1f} s  {lap.phase}  {lap_note(lap, test, now) if lap.after else ''}"


def news_lines(snapshot: Snapshot, since: float, *left_out: Topic) -> list[Text]:
    timeline = snapshot.history.timeline
    return [entry_line(entry) for entry in timeline if entry.at > since and topic_of(entry) not in left_out]


def narration_lines(guide: Guide, width: int) -> list[Text]:
    lead, style = ("?", WARN) if guide.question else ("›", ACCENT)
    return wrapped(guide.text, width, f"bold {style}", f"{lead} [{guide.step}/{guide.steps}] ")


def scenario_lines(items: Sequence[Document], width: int) -> list[Text]:
    rows = []
    for item in items:
        remark = count(item["steps"], "step") + (", lab only" if item["lab_only"] else "")
        rows.append([Text(item["name"], "bold"), line(item["title"], Text(f" ({remark})", FAINT))])
    return wrapped_table(rows, width)


def passed_line(scenario: str, assertions: int) -> Text:
    return Text(f"PASSED {scenario}: {count(assertions, 'assertion')}", f"bold {GOOD}")


def forecast_lines(items: Sequence[Document], width: int, watched_at: float | None = None) -> list[Text]:
    if not items:
        return [Text("There are no HPAs here.")]
    if len(items) == 1 and watched_at is None:
        return _one_forecast(items[0], width)
    stamp = "" if watched_at is None else clock(watched_at)
    rows = [
        [stamp, item["namespace"], item["name"], Text(_answer(item), "bold"), item["reason"]]
        for item in items
    ]
    return table(rows if stamp else [header("", "NAMESPACE", "NAME", "NEXT", "REASON"), *rows])


def _one_forecast(item: Document, width: int) -> list[Text]:
    title = f"{item['namespace']}/{item['name']}: " if item["namespace"] else ""
    lines = [Text(title + (item.get("answer") or _calculated(item)), "bold")]
    for number, step in enumerate(item["steps"], 1):
        lines += wrapped(step, width, lead=f"{number:>2}. ")
    lines += notes(item["thresholds"], width, FAINT, "    ") + notes(item.get("notes", []), width, WARN)
    if "settings" in item:
        lines.append(Text(f"    The controller's flags are taken from: {item['settings']}", FAINT))
    return lines


def _calculated(item: Document) -> str:
    current, coming = item["current"], item["next"]
    if coming == current:
        return f"The HPA stays at {count(current, 'replica')}"
    direction = "up" if coming > current else "down"
    return f"The HPA scales {direction} from {current:,} to {count(coming, 'replica')}"


def _answer(item: Document) -> str:
    (low, high), current, coming = item["range"], item["current"], item["next"]
    text = item.get("headline") or (f"stays at {coming}" if coming == current else f"{current} → {coming}")
    if item.get("estimate"):
        return f"{text} (estimate)"
    return f"{text} (may be {low} to {high})" if low != high else text
