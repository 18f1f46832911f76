"""The timeline under the panes, and the line above them."""

from rich.text import Text

from cockpit.analysis.loss import burst_entry
from cockpit.model.snapshot import Entry, Guide, Snapshot
from cockpit.model.text import clock, span
from widgets.views.common import (
    ACCENT,
    BAD,
    FAINT,
    FOR_EVER,
    GOOD,
    WARN,
    Frame,
    View,
    line,
    short,
    wrapped,
)

_TOPICS = {"loss": f"bold {BAD}", "action": f"bold {ACCENT}", "hpa": WARN, "node": WARN, "endpoint": FAINT}


def entries(snapshot: Snapshot) -> list[Entry]:
    bursts = map(burst_entry, snapshot.tally.bursts if snapshot.tally else ())
    return sorted([*snapshot.timeline, *bursts], key=lambda entry: entry.at)


def entry_line(entry: Entry) -> Text:
    return line((f"{clock(entry.at)} ", FAINT), (entry.text, _TOPICS.get(entry.topic, "")))


def timeline_view(snapshot: Snapshot, frame: Frame) -> View:
    every = entries(snapshot)
    if frame.full:
        return View(
            "newest first",
            [row for entry in reversed(every) for row in wrapped(entry_line(entry), frame.width)],
            keeps=FOR_EVER,
        )
    if frame.height < 5:
        every = [entry for entry in every if entry.topic != "endpoint"]
    shown = every[-frame.height :] if frame.height else []
    # A loss is the news that matters most, so Pod churn does not push it out at once.
    loss = next((entry for entry in reversed(every) if entry.topic == "loss"), None)
    if loss and loss not in shown and frame.now - loss.at < (60 if len(shown) > 1 else 20):
        shown = [loss, *shown[1:]]
    lines = [entry_line(entry) for entry in shown] or [Text("Nothing has happened yet.", FAINT)]
    return View("", lines, keeps=0 if loss and frame.now - loss.at < 60 else FOR_EVER)


def header_line(snapshot: Snapshot, now: float, width: int, mode: str = "live") -> Text:
    workload, since = snapshot.workload, snapshot.stale_since
    right = line()
    if snapshot.load:
        left_to_run = f" {span(snapshot.load.until - now)}" if width >= 110 else ""
        right.append(f"load {snapshot.load.rate:g}/s{left_to_run}  ", WARN)
    right.append("readonly  " * snapshot.readonly, ACCENT)
    right.append(*((f" stale {span(now - since)} ", f"bold reverse {BAD}") if since else (mode, GOOD)))
    right.append(f"  {clock(now)} ")
    left = line((f" {short(snapshot.context, max(12, width // 4))} ", f"bold reverse {ACCENT}"))
    parts: list[tuple[str, str]] = (
        [(f"{snapshot.target.namespace}/{snapshot.target}", "bold")] if snapshot.target.name else []
    )
    if workload:
        parts.append(
            (
                f"{workload.ready}/{workload.replicas} ready",
                GOOD if workload.ready >= workload.replicas else WARN,
            )
        )
    if since:
        parts.append((next(p.message for p in snapshot.problems.values() if p.since == since), BAD))
    elif workload:
        parts.append((workload.template.spec.images, ""))
    for text, style in parts:
        left.append("  ").append(text, style)
    for note in ("real control plane, simulated nodes", "simulated nodes") if snapshot.lab else ():
        if len(left) + len(note) + len(right) + 3 <= width:
            left.append(f"  {note}", FAINT)
            break
    left.truncate(max(0, width - len(right) - 1), overflow="ellipsis", pad=True)
    return line(left, " ", right)


def guide_lines(guide: Guide, width: int) -> list[Text]:
    """The narration bar of a scenario."""
    badge = " WHAT WILL HAPPEN? " if guide.question else f" {guide.step}/{guide.steps} "
    text = line((badge, f"bold reverse {WARN if guide.question else ACCENT}"), " ", (guide.text, "bold"))
    return wrapped(text, width)
