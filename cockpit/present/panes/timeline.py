"""Draws the timeline under the panes."""

from rich.text import Text

from cockpit.model.history import Entry, Happened
from cockpit.model.snapshot import Check, Snapshot
from cockpit.model.text import clock
from cockpit.present.layout import ACCENT, BAD, FAINT, WARN, line, wrapped
from cockpit.present.panes.view import FOR_EVER, Frame, View
from cockpit.present.words.timeline import Topic, entry_text, topic_of

_LATEST, _MORE = 2, 10  # entries
_STYLES = {
    Topic.FAILURE: f"bold {BAD}",
    Topic.WRITE: f"bold {ACCENT}",
    Topic.HPA: WARN,
    Topic.NODE: WARN,
    Topic.ENDPOINT: FAINT,
}


def entries(snapshot: Snapshot) -> list[Entry]:
    tally = snapshot.traffic.tally
    bursts = (Entry(burst.start, Happened.REQUESTS_LOST, burst) for burst in (tally.bursts if tally else ()))
    return sorted([*snapshot.history.timeline, *bursts], key=lambda entry: entry.at)


def entry_line(entry: Entry) -> Text:
    return line((f"{clock(entry.at)} ", FAINT), (entry_text(entry), _STYLES.get(topic_of(entry), "")))


def timeline_view(snapshot: Snapshot, frame: Frame) -> View:
    every = entries(snapshot)
    if frame.full:
        return View(
            "The newest comes first",
            [row for entry in reversed(every) for row in wrapped(entry_line(entry), frame.width)],
            keeps=FOR_EVER,
        )
    if (guide := snapshot.scenario.guide) and guide.panes:  # A lesson's own tests mean nothing to its class.
        every = [entry for entry in every if not (isinstance(entry.about, Check) and entry.about.ok)]
    wants = max(1, min(len(every), _LATEST))
    more = min(len(every) - wants, _MORE) if every else 0
    if frame.height < 5:
        every = [entry for entry in every if topic_of(entry) is not Topic.ENDPOINT]
    shown = every[-frame.height :] if frame.height else []
    # A loss is the news that matters most, so Pod churn does not push it out at once.
    loss = next((entry for entry in reversed(every) if topic_of(entry) is Topic.FAILURE), None)
    if loss and loss not in shown and frame.now - loss.at < (60 if len(shown) > 1 else 20):
        shown = [loss, *shown[1:]]
    lines = [entry_line(entry) for entry in shown] or [Text("Nothing has happened yet.", FAINT)]
    return View("", lines, wants=wants, more=more, keeps=0 if loss and frame.now - loss.at < 60 else FOR_EVER)
