"""A node test's stopwatch, in the Spread pane."""

from rich.text import Text

from cockpit.analysis.stopwatch import NodePhase, laps
from cockpit.model.probing import NodeTest
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import span
from cockpit.present.layout import BAD, FAINT, GOOD, line, notes, table
from cockpit.present.panes.view import Frame
from cockpit.present.words.stopwatch import lap_note, node_loss_texts, windows_text


def stopwatch_lines(test: NodeTest, snapshot: Snapshot, frame: Frame) -> list[Text]:
    every, now = laps(test, snapshot.cluster.settings), frame.now
    badge = (" DOWN ", f"bold reverse {BAD}") if test.back is None else (" BACK ", f"bold reverse {GOOD}")
    title = line(badge, (f" {span((test.back or now) - test.stopped)}", "bold"))
    if not frame.full and frame.height < 11:
        reached = max((lap for lap in every if lap.after is not None), key=lambda lap: lap.after or 0)
        if reached.phase is NodePhase.STOPPED:
            state = "still Ready, routed to"
        else:
            state = f"{reached.phase} at {reached.after:.0f} s"
        coming = next((lap for lap in every if lap.due is not None), None)
        below = f"{coming.phase} {lap_note(coming, test, now)}" if coming else windows_text(test, now)
        return [line(title, f" {state}"), Text(below, FAINT)]
    rows = [
        [
            Text("·" if lap.after is None else f"{lap.after:+.1f} s", "bold"),
            Text(lap.phase, FAINT if lap.after is None else ""),
            Text(lap_note(lap, test, now), FAINT),
        ]
        for lap in every
    ]
    losses = notes(node_loss_texts(test), frame.width, "", "") if frame.full else []  # else in the Probe pane
    return [line(title, f"  {windows_text(test, now)}"), *table(rows), *losses]
